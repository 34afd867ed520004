import numpy as np
from checking import real

from s2sad.templates import polynomials
from samples import sample

A, P, Q, GRID = real(2, 3), real(4), real(3), np.cumsum(real(5))


def ordered_roots(f, p):
    roots = f(p)
    return roots[np.argsort(roots.real + roots.imag)]


sample(np.polyval, lambda f, p, a: (f(p, a), f(p, a[0, 0]), f([2, p[0], 1], a)), P, A)
sample([np.polyadd, np.polysub, np.polymul], lambda f, p, q: (f(p, q), f(q, p), f(p, q[0]), f([0, 1, 2], q)), P, Q)
sample(polynomials.of_full_degree, lambda f, p, q: f(p, q, True), P, Q)
sample(np.polyder, lambda f, p: (f(p), f(p, 2)), P)
sample(np.polyint, lambda f, p: (f(p), f(p, 2, p[0]), f(p, 2, k=p[1:3])), P)
sample(np.poly, lambda f, q: (f(q), f([q[0] + 1j, np.conj(q[0] + 1j)])), Q)
sample(np.poly, None, real(3, 3))
sample(np.roots, ordered_roots, P)
sample(np.roots, ordered_roots, np.array([1.0, -3.0, 1.0, 0.0]))
sample(np.vander, lambda f, p: (f(p), f(p, 3, increasing=True), f(p, 1)), P)
sample(np.polyfit, lambda f, x, y: (f(x, y[:, 0], 2), f(x, y, 1, w=y[:, 0] ** 2)), GRID, real(5, 2), complex_too=False)
sample(
    np.polyfit,
    lambda f, x, y: (f(x, y, 1, cov=True), f(x, y, 1, cov="unscaled"), f(x, y, 2, full=True)[:2]),
    GRID,
    real(5),
    complex_too=False,
)
