import numpy as np
from checking import real

from s2sad.templates import moments
from samples import sample

T, A, V = real(2, 3, 2), real(2, 4), real(4)
MASK = np.array([[True, False, True, True], [False, True, True, True]])
HOLES = np.where(MASK, 0.0, np.nan)
SPREADS = [np.var, np.std, np.nanvar, np.nanstd]

sample(SPREADS, lambda f, a: (f(a, 1, None), f(a, 1, None, None, 1, True)), A)
sample(SPREADS, lambda f, t: (f(t), f(t, 1, ddof=1), f(t, axis=(2, 0), correction=1, keepdims=True)), T)
sample(SPREADS, lambda f, a: (f(a, 1, where=MASK), f(a, 1, mean=0.5 * a[:, :1])), A)
sample([np.nanvar, np.nanstd], lambda f, a: (f(a + HOLES), f(a + HOLES, 1, ddof=1, keepdims=True)), A)
sample(np.average, lambda f, a, v: (f(a), f(a, 1, v), f(a, 0, a * v, keepdims=True), f(v, weights=[1, 2, 3, 4])), A, V)
sample(np.average, lambda f, a, v: (f(a, 0, returned=True), f(a, -1, v, True)), A, V)
sample(np.average, lambda f, t, w: (f(t, (1, 0), w), f(w.T, (1, 0), w * w)), T, real(3, 2))
sample([np.cov, np.corrcoef], lambda f, a, v: (f(a), f(a.T, rowvar=False), f(a[0], v), f(v), f(a, v)), A, V)
sample(np.cov, lambda f, a: (f(a, bias=True), f(a, ddof=2), f(a, fweights=[1, 2, 1, 3])), A)
sample(np.cov, lambda f, a, w: (f(a, aweights=w), f(a, None, True, False, 0, [1, 2, 1, 3], w)), A, V, complex_too=False)
sample(moments.within_unit, None, 0.5 * A)
sample(SPREADS, lambda f, a: f(a, 1, None, None, 1, True), A)
