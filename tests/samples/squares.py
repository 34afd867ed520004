import numpy as np
from checking import real

from s2sad.templates import squares
from samples import sample

sample(squares.square_of, lambda f, a: (f(np.abs, a), f(np.std, a, axis=0)), real(2, 3))
