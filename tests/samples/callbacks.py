import numpy as np
from checking import real

from samples import sample

T, A = real(2, 3, 2), real(2, 3)
AXIS = 1


def scaled(row, factor, *, shift=0.0):
    return np.outer(row, row[:2]) * factor + shift


def by_region(f, a, s):
    low = np.real(a) < 1
    pieces = [lambda x, k: k * x**2, lambda x, k: np.sin(x), 2.0]
    return f(a + 0j, [low, np.real(a) > 1.3], pieces, s), f(a[0], low[0], [np.exp]), f(s, True, [np.sin, 0])


sample(np.apply_along_axis, lambda f, t: (f(np.sum, AXIS, t), f(np.sort, 0, t), f(np.sin, -1, t[0, 0])), T)
sample(np.apply_along_axis, lambda f, t, s: (f(scaled, 1, t, s, shift=s), f(lambda v: [v[0], s], 0, t[0])), T, 0.7)
sample(np.apply_over_axes, lambda f, t: (f(np.sum, t, [0, -1]), f(np.mean, t, 1)), T)
sample(np.fromfunction, lambda f, a: f(lambda i, j, k: a[i, j] * (i + k), (2, 2), dtype=int, k=2), A)
sample(np.piecewise, by_region, A, 0.7)


@np.vectorize
def huber(x, scale=1.0):
    return x * x if abs(x) < 1 else scale * x


def with_square(x, y):
    return x * y, x * x


sample(
    np.vectorize, lambda f, a, s: (f(lambda x: s * x, [complex])(a), f(with_square)(a, y=a[0]), f(np.sin)(s)), A, 0.7
)
sample(np.vectorize.__call__, lambda f, a: (huber(a), huber(a, scale=a[0])), A)
