import numpy as np
from checking import real
from scipy import stats

from s2sad.templates import scipy_stats_multivariate as multivariate
from samples import sample

X, MEAN, COV = real(2, 3), real(3), real(3, 3) + 3 * np.eye(3)
REAL = {"complex_too": False}
NORMAL, DIRICHLET = stats.multivariate_normal, stats.dirichlet
PRIOR = NORMAL(MEAN, COV)


def normal_forms(f, x, mean, cov):
    return (
        f(NORMAL, x, mean, cov),
        f(NORMAL, x[0], cov=cov, allow_singular=True),
        f(NORMAL, x, mean, cov[0]),
        f(NORMAL, x[:1], mean, cov[0, 0]),
        f(NORMAL, x[0], mean[0], cov[0, 0]),
    )


def dirichlet_forms(f, x, alpha):
    return f(DIRICHLET, (x / x.sum(1, keepdims=True)).T, alpha), f(DIRICHLET, x[0, :2] / 4, alpha)


sample(multivariate.centred_normal_logpdf, lambda f, x, cov: f(x, cov, False), X, COV, **REAL)
sample([multivariate.NORMAL.pdf, multivariate.NORMAL.logpdf], normal_forms, X, MEAN, COV, **REAL)
sample(multivariate.NORMAL.entropy, lambda f, cov: f(NORMAL, cov=cov), COV, **REAL)
sample(multivariate.NORMAL.__call__, lambda f, x, mean, cov: f(NORMAL, mean, cov).pdf(x), X, MEAN, COV, **REAL)
sample(multivariate.FROZEN_NORMAL.logpdf, lambda f, x: (f(PRIOR, x), PRIOR.pdf(x)), X, **REAL)
sample(multivariate.dirichlet_log_density, lambda f, x, alpha: f(x / x.sum(), alpha), X[0], MEAN, **REAL)
sample([multivariate.DIRICHLET.pdf, multivariate.DIRICHLET.logpdf], dirichlet_forms, X, MEAN, **REAL)
sample(multivariate.DIRICHLET.__call__, lambda f, x, alpha: f(DIRICHLET, alpha).pdf(x / x.sum()), X[0], MEAN, **REAL)
