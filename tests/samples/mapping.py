import numpy as np
from checking import real

from samples import sample

T = real(2, 3, 2)

sample(np.apply_along_axis, lambda f, t: (f(np.cumsum, 1, t), f(np.sum, -1, t), f(np.outer, 0, t, t[0, 0])), T)
sample(np.apply_along_axis, lambda f, t, s: f(lambda row, power: s * row**power, 0, t[0], power=2), T, 0.7)
sample(np.apply_over_axes, lambda f, t: (f(np.sum, t, [0, -1]), f(np.cumprod, t, 1)), T)
