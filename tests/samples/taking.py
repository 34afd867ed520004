import numpy as np
from checking import real

from samples import sample

A, V = real(2, 3), real(3)
AXIS, PLACES, MASK = 1, np.array([[2, 0, 2], [1, 1, 0]]), np.array([[True, False, True], [False, False, True]])

sample(np.take, lambda f, a: (f(a, 4), f(a, PLACES, AXIS), f(a, -1, axis=0), f(a, [True, False]), f(a[0], 1, 0)), A)
sample(np.take, lambda f, a: (f(a, [7, -9], mode="wrap"), f(a, [[-1, 5]], 1, mode="clip")), A)
sample(np.take_along_axis, lambda f, a: (f(a, PLACES, AXIS), f(a[:1], PLACES, -1), f(a, PLACES[0], None)), A)
sample(np.compress, lambda f, a: (f([False, True], a, axis=0), f(MASK[0], a), f(a[0] * MASK[0], a, AXIS)), A)
sample("compress", lambda f, a: a.compress(MASK[0], axis=1), A)
sample(np.extract, lambda f, a: f(MASK, a), A)
sample(np.choose, lambda f, a, s: (f(PLACES, [a, s, a[0]]), f([1, 0, 1], a), f(PLACES, (s, 2.0), mode="clip")), A, 0.7)
sample(np.select, lambda f, a, s: (f([MASK, PLACES == 1], [a, s], a[0]), f([MASK[0]], [a]), f(MASK, a, s)), A, 0.7)
sample(np.ix_, lambda f, a: (a[f([1, 1, 0], MASK[0])], a[f(range(2), PLACES[0])], a[f([], (1,))]), A)
sample(np.take, lambda f, a: (f(a, [7], None, None, "wrap"), f(a, 0, 1, np.empty(2, a.dtype))), A)
sample(np.trim_zeros, lambda f, v: (f(np.pad(v, 2)), f(np.pad(v, 1), "f"), f(np.pad(v, 1), "B"), f(0 * v, "f")), V)
