import numpy as np
from checking import real

from s2sad.templates import repeats
from samples import sample

A, V = real(2, 3), real(2)
AXIS, COUNTS = 1, np.array([2, 0, 1])

sample(np.tile, lambda f, a: (f(a, 2), f(a, (2, 1, 2)), f(a[0, 0], [3]), f(a, 0)), A)
sample(repeats.tile_sum, lambda f, a: f(a, (3,), (2, 1)), A)
sample(np.repeat, lambda f, a: (f(a, 2), f(a, [0, 3], axis=0), f(a, COUNTS, AXIS), f(a[0, 0], 2)), A)
sample(np.resize, lambda f, a: (f(a, (4, 4)), f(a, 4)), A)
sample(np.roll, lambda f, a: (f(a, 2), f(a, -1, AXIS), f(a, (1, 2), axis=(0, 1)), f(a, np.uint8(1), 1)), A)
sample(np.delete, lambda f, a: (f(a, 4), f(a, [0, -1], AXIS), f(a, np.s_[::2], 1), f(a, [True, False], axis=0)), A)
sample(np.insert, lambda f, a, v: (f(a + 0j, 2, v), f(a + 0j, 1, v, AXIS), f(a + 0j, [2, 0], v[0], axis=1)), A, V)
sample(np.insert, lambda f, v: (f(v, 0, 1.0), f(v, slice(0, 2), [v[1], 2.0]), f([1j, 2.0], 1, v)), V)
