from checking import real
from scipy import stats

from samples import sample

X, WEIGHTS = real(5, 2), real(5)
REAL = {"complex_too": False}

sample(stats.entropy, lambda f, p, q: (f(q), f(p, q[:, None], 2), f(p, axis=1, keepdims=True)), X, WEIGHTS, **REAL)
sample([stats.zscore, stats.sem], lambda f, x: (f(x), f(x, None, 2)), X, **REAL)
sample(stats.gmean, lambda f, x, w: (f(x, 1), f(x, weights=w[:, None] + 0 * x)), X, WEIGHTS, **REAL)
sample([stats.skew, stats.kurtosis], lambda f, x: (f(x), f(x, None, bias=False)), X, **REAL)
