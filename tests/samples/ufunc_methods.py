import numpy as np
from checking import real

from s2sad.templates.folds import shared
from s2sad.templates.ufunc_methods import ASSOCIATIVE, FOLDED, PAIRWISE, extremes_at, spread_over_segments
from samples import sample

A, ROW, V = real(3, 2), real(2), real(5)


def updated(f, a, row):
    result = a.copy()
    f(result, [2, 0, 2], row)
    f(result, ([0, 1, 0], 1), row[0])
    return result


def over_segments(f, a, v):
    return f(v, [0, 3, 1]), f(-v, [2, 0]), f(a, []), f(a, [0, 2]), f(a.T, np.array([1, 2]), axis=-1)


sample(spread_over_segments, lambda f, a: (f(a, [0, 3, 1], (5, 2), 0), f(a, [1, 2], (3, 4), -1)), A)
sample(extremes_at, lambda f, v, row: f(v, np.array([3, 3]), row + 0.3, True), V, ROW, complex_too=False)
sample(
    shared, lambda f, v: f(np.maximum(v, v[::-1]), v, v[::-1], (v > v[::-1]) + (v == v[::-1]) / 2), V, complex_too=False
)
for ufunc in (np.add, *ASSOCIATIVE, *FOLDED, *PAIRWISE):
    options = {"complex_too": ufunc in (np.add, np.subtract, np.multiply, np.divide)}
    sample(ufunc.outer, lambda f, a, row: (f(a, row), f(row[0], row * 1.7)), A, ROW, **options)
    if ufunc not in PAIRWISE:
        sample(ufunc.reduceat, over_segments, A, V, **options)
    if ufunc in (np.hypot, *FOLDED):
        sample(ufunc.accumulate, lambda f, a: (f(a), f(a, -1), f(a[0])), A, **options)
    if ufunc in FOLDED:
        sample(ufunc.reduce, lambda f, a: (f(a), f(a, -1, keepdims=True), f(a[0])), A, **options)
    if ufunc not in (np.add, np.subtract):
        sample(ufunc.at, updated, A, ROW, complex_too=False)
