import numpy as np
from checking import real
from scipy import stats

from s2sad.templates import scipy_stats
from samples import sample

X, UNIT = real(3), real(3, low=0.1, high=0.9)
REAL = {"complex_too": False}
CONTINUOUS = stats.rv_continuous
PRIOR = stats.gamma(2.0, scale=1.5)


def methods(base, names):
    return [getattr(base, name) for name in names.split()]


sample(scipy_stats.positive, None, X, **REAL)
sample(scipy_stats.between, lambda f, p: f(p, 0.0, 1.0), UNIT, **REAL)
sample(
    methods(CONTINUOUS, "pdf logpdf cdf logcdf sf logsf ppf isf interval"),
    lambda f, x, a, scale: (f(stats.gamma, x, a, -0.1, scale), f(stats.norm, x[0], scale=scale)),
    *(UNIT, X, 1.3),
    **REAL,
)
sample(CONTINUOUS.logpdf, lambda f, x: (f(stats.norm, x=x, loc=[1, 2, 3]), PRIOR.logpdf(x)), X, **REAL)
sample(methods(CONTINUOUS, "mean var std entropy median"), lambda f, a, s: f(stats.gamma, a, scale=s), X, 1.3, **REAL)
sample(
    methods(stats.rv_discrete, "pmf logpmf cdf logcdf sf logsf"),
    lambda f, p: (f(stats.poisson, np.arange(3), p), f(stats.binom, k=2, n=5, p=p)),
    UNIT,
    **REAL,
)
sample(methods(CONTINUOUS, "__call__ freeze"), lambda f, x, a: f(stats.gamma, a, scale=2.0).logpdf(x), X, 1.3, **REAL)
sample(CONTINUOUS.__call__, lambda f, x: x * f(stats.t, 5.0, scale=2.0).var(), X, **REAL)
