import numpy as np
from checking import real

from s2sad.templates import calculus
from samples import sample

A, V, LONG, GRID = real(3, 4), real(4), real(7), np.cumsum(real(4, seed=1))
POINTS = np.array([0.1, 1.65, 1.9, 2.8, 9.0])
REAL = {"complex_too": False}

sample(calculus.diff_transpose, lambda f, a: (f(a, (4, 4), 0), f(a, (3, 5), -1)), A)
sample(np.diff, lambda f, a: (f(a), f(a, axis=0), f(a, 2), np.diff(a, 0), f(a, 4, 0)), A)
sample(np.diff, lambda f, a, s: (f(a, prepend=s), f(a, 2, 0, append=a[:1], prepend=0)), A, 0.7)
sample(np.diff, lambda f, a, n: f(a, n), A, 2)
sample(np.ediff1d, lambda f, a: (f(a), f(a, a[0], 0.5), f(a, to_begin=[a[0, 0], 1])), A)
sample(np.gradient, lambda f, a: (f(a), f(a[0]), f(a, 0.5, edge_order=2), f(a, axis=(1,))), A)
sample(np.gradient, lambda f, a, h, x: (f(a, h, x), f(a.T, x, axis=0, edge_order=2)), A, 0.7, GRID, **REAL)
TRAPEZOID = [vars(np)[name] for name in ("trapezoid", "trapz") if name in vars(np)]
sample(TRAPEZOID, lambda f, a, x: (f(a), f(a, x), f(a.T, x, axis=0), f(a, a * x, axis=0), f(x, dx=x[0])), A, GRID)
sample(np.interp, lambda f, x, xp, fp: (f(x, xp, fp), f(x[2], xp, fp), f(x, xp[:1], fp[:1])), POINTS, GRID, V, **REAL)
sample(np.interp, lambda f, x, v: (f(x, GRID, v, v[1], 2.0), f(x[0], [1, 2], v[:2], right=v[3])), POINTS, V, **REAL)
sample(np.interp, lambda f, x, xp, fp, p: f(x, xp, fp, period=p), POINTS, GRID, V, 3.7, **REAL)
sample(np.interp, lambda f, fp: f(POINTS, GRID, fp), V)
for mode in ("full", "same", "valid"):
    sample([np.convolve, np.correlate], lambda f, a, v, m: (f(a, v, m), f(v, a, m), f(v[1:], a, m)), LONG, V, mode)
sample(np.convolve, None, 0.7, V)
sample(np.unwrap, lambda f, a, period: (f(9 * a), f(9 * a, axis=0, period=period)), A, 3.0, **REAL)
