import numpy as np
from checking import real

from samples import sample

A, LONG = real(2, 4), real(40)
AXIS = 0


def with_repeats(f, a):
    values, first, inverse, counts = f(a[:, [1, 0, 1, 3]], True, True, True)
    return values[inverse] * counts[inverse] + first[0]


sample(np.sort, lambda f, a: (f(a), f(a, AXIS, "heapsort"), f(a, axis=None, stable=True), f([a[0, 0], 1.0])), A)
sample(np.sort_complex, None, A)
sample(np.partition, lambda f, a: (f(a, 2), f(a, [0, -1], AXIS), f(a, 5, axis=None)), A)
sample(np.partition, lambda f, v: f(v, 17), LONG)
sample(np.unique, lambda f, a: (f(a), f(a[[1, 0, 1]], axis=0), f(a, return_counts=True)[0]), A)
sample(np.unique, with_repeats, A)
sample(np.union1d, lambda f, a: f(a, a[0] * 2), A)
sample([np.unique_counts, np.unique_inverse, np.unique_all], lambda f, a: f(a[[0, 1, 0]]).values * f(a)[-1].size, A)
sample([np.setdiff1d, np.intersect1d], lambda f, a: (f(a, a[0]), f(a, a[1, 1:], assume_unique=True)), A)
