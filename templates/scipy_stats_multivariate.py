"""scipy.stats: the multivariate normal and Dirichlet distributions."""

from typing import Any

import numpy as np
from scipy import special, stats

from s2sad.registry import composite, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.scipy_stats import double

NORMAL, FROZEN_NORMAL = type(stats.multivariate_normal), type(stats.multivariate_normal())
DIRICHLET = type(stats.dirichlet)


@helper
def centred_normal_logpdf(x: Array, cov: Array, allow_singular: bool) -> Array:
    try:
        return np.reshape(stats.multivariate_normal.logpdf(x, np.zeros(len(cov)), cov), x.shape[:-1])[()]
    except np.linalg.LinAlgError as error:
        if allow_singular:
            raise NotDifferentiable("a normal density has no derivative where its covariance is singular") from error
        raise


def from_lower_triangle(a: Array) -> Array:
    return np.tril(a) + np.tril(a, -1).T


@general(centred_normal_logpdf, wrt=("x", "cov"), example=lambda x, cov, allow_singular: np.sum(x, -1))
def centred_normal_tangent(
    x: Array, cov: Array, allow_singular: bool, *, dx: Array = None, dcov: Array = None
) -> Array:
    precision = np.linalg.inv(from_lower_triangle(cov))
    pull = x @ precision
    tangent = 0.0 if dx is None else -np.sum(pull * dx, -1)
    if dcov is None:
        return tangent
    change = from_lower_triangle(dcov)
    return tangent + 0.5 * (np.sum((pull @ change) * pull, -1) - np.sum(precision * change))


@helper
def normal_by_scipy(mean: Array, cov: Array, allow_singular: bool) -> Any:
    return stats.multivariate_normal(mean, cov, allow_singular)


class MultivariateNormal:
    def __init__(self, mean: Array = None, cov: Array = 1, allow_singular: bool = False) -> None:
        cov = double(1 if cov is None else cov)
        if mean is None:
            self.mean = np.zeros(np.shape(cov)[0] if np.ndim(cov) == 2 else 1)
        else:
            self.mean = np.atleast_1d(double(mean))
        self.dim = np.size(self.mean)
        if np.ndim(self.mean) != 1:
            raise ValueError("Array 'mean' must be a vector.")
        self.cov = np.array(cov) if np.ndim(cov) >= 2 else np.diag(cov) if np.ndim(cov) == 1 else cov * np.eye(self.dim)
        self.allow_singular = allow_singular

    def as_original(self) -> Any:
        return normal_by_scipy(self.mean, self.cov, self.allow_singular)

    def __getattr__(self, name: str) -> Any:
        """Whatever has no formula here is SciPy's, and is refused if a parameter varies."""
        return getattr(self.as_original(), name)

    def logpdf(self, x: Array) -> Array:
        x = np.atleast_1d(double(x))
        if np.ndim(x) == 1:
            x = x[:, None] if self.dim == 1 else x[None, :]
        return np.squeeze(centred_normal_logpdf(x - self.mean, self.cov, self.allow_singular))[()]

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    def entropy(self) -> Array:
        return self.dim / 2 - centred_normal_logpdf(np.zeros(self.dim), self.cov, self.allow_singular)


def unseeded(seed: Any = None, **others: Any) -> bool:
    """A distribution with a generator of its own has a state, which only SciPy's object keeps."""
    return seed is None


@composite(NORMAL.__call__, when=unseeded)
def freeze_normal(self: Any, mean: Array = None, cov: Array = 1, allow_singular: bool = False, seed: Any = None) -> Any:
    return MultivariateNormal(mean, cov, allow_singular)


@composite(NORMAL.logpdf)
def normal_logpdf(self: Any, x: Array, mean: Array = None, cov: Array = 1, allow_singular: bool = False) -> Array:
    return MultivariateNormal(mean, cov, allow_singular).logpdf(x)


@composite(NORMAL.pdf)
def normal_pdf(self: Any, x: Array, mean: Array = None, cov: Array = 1, allow_singular: bool = False) -> Array:
    return MultivariateNormal(mean, cov, allow_singular).pdf(x)


@composite(NORMAL.entropy)
def normal_entropy(self: Any, mean: Array = None, cov: Array = 1) -> Array:
    return MultivariateNormal(mean, cov).entropy()


@composite(FROZEN_NORMAL.logpdf)
def frozen_normal_logpdf(self: Any, x: Array) -> Array:
    return MultivariateNormal(self.mean, self.cov, True).logpdf(x)


@helper
def dirichlet_log_density(x: Array, alpha: Array) -> Array:
    return np.reshape(stats.dirichlet.logpdf(x, alpha), x.shape[1:])[()]


@general(dirichlet_log_density, wrt=("x", "alpha"), example=lambda x, alpha: np.sum(x, 0))
def dirichlet_tangent(x: Array, alpha: Array, *, dx: Array = None, dalpha: Array = None) -> Array:
    tangent = 0.0 if dx is None else np.sum(chain(dx.T, chain(alpha - 1, 1 / x.T)), -1)
    if dalpha is None:
        return tangent
    return tangent + np.sum(chain(dalpha, np.log(x.T) + special.psi(np.sum(alpha)) - special.psi(alpha)), -1)


@composite(DIRICHLET.logpdf)
def dirichlet_logpdf(self: Any, x: Array, alpha: Array) -> Array:
    x, alpha = np.asarray(double(x)), np.asarray(double(alpha))
    if len(x) == len(alpha) - 1:
        x = np.concatenate([x, 1 - np.sum(x, 0, keepdims=True)])
    log_density = dirichlet_log_density(x, alpha)
    return log_density if np.ndim(x) == 1 else np.squeeze(log_density)[()]


@composite(DIRICHLET.pdf)
def dirichlet_pdf(self: Any, x: Array, alpha: Array) -> Array:
    return np.exp(dirichlet_logpdf(self, x, alpha))


@helper
def dirichlet_by_scipy(alpha: Array) -> Any:
    return stats.dirichlet(alpha)


class Dirichlet:
    def __init__(self, alpha: Array) -> None:
        self.alpha = double(alpha)

    def as_original(self) -> Any:
        return dirichlet_by_scipy(self.alpha)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.as_original(), name)

    def logpdf(self, x: Array) -> Array:
        return dirichlet_logpdf(self, x, self.alpha)

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))


@composite(DIRICHLET.__call__, when=unseeded)
def freeze_dirichlet(self: Any, alpha: Array, seed: Any = None) -> Any:
    return Dirichlet(alpha)
