import numpy as np
from checking import real

from s2sad.templates import trimming
from samples import sample

sample(np.polydiv, None, real(4), real(3, seed=1))
sample(trimming.dropped_slope, lambda f, s: f(s) + s, 0.7)
sample([trimming.checked_remainder, trimming.unless_short], lambda f, p: f(p, False), real(2))
