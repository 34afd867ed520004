import numpy as np
from checking import real

from samples import sample

A, V = real(2, 3), real(3)
COUNT = 4

sample(np.arange, lambda f, a, h: (f(a, 3), f(0, 2, h), f(a, 2 + a, step=h), f(3 * a) * h), 0.4, 0.7, complex_too=False)
sample([np.linspace, np.logspace, np.geomspace], lambda f, s, v: (f(s, 2, COUNT), f(s, v, 3, False, axis=-1)), 0.7, V)
sample([np.linspace, np.logspace, np.geomspace], lambda f, s: (f(1, s, 1), f(s, [2, s], num=2, dtype=complex)), 0.7)
sample(np.linspace, lambda f, s, v: (f(s, 2.0, COUNT, retstep=True), f(s, v, 2, False, True, None, 1)), 0.7, V)
sample(np.logspace, lambda f, s, v: (f(0, s, 3, base=v[0]), f(s, 1, 2, base=v), f(v, s, 2, base=v, axis=1)), 0.7, V)
sample(np.meshgrid, lambda f, a, v: (f(a, v), f(v), f(v, a[:, 0], v[0], indexing="ij")), A, V)
sample(np.meshgrid, lambda f, a, v: (f(a, v, v, sparse=True), f(a, v, copy=False)), A, V)
sample(np.mgrid.__getitem__, lambda f, s: (np.mgrid[s:2:3j], np.mgrid[:2, s:2:0.5, 0:s:2j]), 0.7, complex_too=False)
sample(np.ogrid.__getitem__, lambda f, s: (np.ogrid[0:2:s], np.ogrid[:2, s:2:3j]), 0.7, complex_too=False)
sample(np.s_.__getitem__, lambda f, a: (a[np.s_[1:, ::2]], a[np.s_[: len(a) - 1]]), A)
sample(np.index_exp.__getitem__, lambda f, a: a[np.index_exp[1:] + np.index_exp[::2, None]], A)
sample(np.r_.__getitem__, lambda f, a, s: (np.r_[s, a[0], 1, [s, 2], 0:2, 0:1:3j], np.r_[a, a], np.r_[s]), A, 0.7)
sample(np.r_.__getitem__, lambda f, a: (np.r_["-1", a, a], np.r_["0,2", a, a[0]], np.r_["1,3,0", a[0], 0:3]), A)
sample(np.c_.__getitem__, lambda f, a, s: (np.c_[a, a[:, 0], [s, 1]], np.c_[s, 1], np.c_[a[0]]), A, 0.7)
