"""scipy.stats: the distributions on an interval or a circle."""

import math

import numpy as np
from scipy import special, stats

from s2sad.templates import Array
from s2sad.templates.scipy_stats import (
    Continuous,
    Density,
    WithMoments,
    between,
    double,
    family,
    positive,
    quiet_log,
)
from s2sad.templates.scipy_stats_unbounded import LOG_ROOT_TWO_PI


@family(stats.uniform)
class Uniform(WithMoments):
    def bounds(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def log_density(self, z: Array) -> Array:
        return np.where(np.isnan(z), np.nan, 0.0)

    def lower_tail(self, z: Array) -> Array:
        return z

    def upper_tail(self, z: Array) -> Array:
        return 1 - z

    def lower_quantile(self, q: Array) -> Array:
        return q

    def upper_quantile(self, q: Array) -> Array:
        return 1 - q

    def summaries(self) -> Array:
        return 0.5, 1 / 12, 0.0


@family(stats.beta)
class Beta(WithMoments):
    def __init__(self, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.place(loc, scale, positive(double(a)), positive(double(b)))

    def bounds(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def log_density(self, z: Array) -> Array:
        a, b = self.shapes
        return special.xlogy(a - 1, z) + special.xlog1py(b - 1, -z) - special.betaln(a, b)

    def lower_tail(self, z: Array) -> Array:
        return special.betainc(*self.shapes, z)

    def upper_tail(self, z: Array) -> Array:
        return special.betaincc(*self.shapes, z)

    def lower_quantile(self, q: Array) -> Array:
        return special.betaincinv(*self.shapes, q)

    def upper_quantile(self, q: Array) -> Array:
        return special.betainccinv(*self.shapes, q)

    def summaries(self) -> Array:
        a, b = self.shapes
        n = a + b
        entropy = special.betaln(a, b) - (a - 1) * special.psi(a) - (b - 1) * special.psi(b) + (n - 2) * special.psi(n)
        return a / n, a * b / (n * n * (n + 1)), entropy


def log_normal_mass(low: Array, high: Array) -> Array:
    """log(ndtr(high) - ndtr(low)), mirrored into the left tail, where log_ndtr keeps its digits."""
    near, far = np.where(low > 0, -low, high), np.where(low > 0, -high, low)
    return special.log_ndtr(near) + quiet_log(-special.expm1(special.log_ndtr(far) - special.log_ndtr(near)))


@family(stats.truncnorm)
class TruncatedNormal(Continuous):
    def __init__(self, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> None:
        low, high = double(a), double(b)
        self.place(loc, scale, np.where(low < high, low, np.nan), high)

    def bounds(self) -> tuple[Array, Array]:
        low, high = self.shapes
        return low, high

    def log_density(self, z: Array) -> Array:
        return -0.5 * z * z - LOG_ROOT_TWO_PI - log_normal_mass(*self.shapes)

    def log_lower_tail(self, z: Array) -> Array:
        low, high = self.shapes
        return log_normal_mass(low, np.maximum(z, low)) - log_normal_mass(low, high)

    def log_upper_tail(self, z: Array) -> Array:
        low, high = self.shapes
        return log_normal_mass(np.minimum(z, high), high) - log_normal_mass(low, high)

    def lower_tail(self, z: Array) -> Array:
        return np.exp(self.log_lower_tail(z))

    def upper_tail(self, z: Array) -> Array:
        return np.exp(self.log_upper_tail(z))

    def quantile(self, below: Array, above: Array) -> Array:
        low, high = self.shapes
        side = np.where(np.isnan(low), np.nan, np.where(low > 0, -1.0, 1.0))
        ends = np.stack(np.broadcast_arrays(special.log_ndtr(side * low), special.log_ndtr(side * high), below)[:2])
        weights = np.stack(np.broadcast_arrays(above, below, low)[:2])
        return side * special.ndtri_exp(special.logsumexp(ends, 0, weights))

    def lower_quantile(self, q: Array) -> Array:
        return self.quantile(q, 1 - q)

    def upper_quantile(self, q: Array) -> Array:
        return self.quantile(1 - q, q)


@family(stats.vonmises)
class VonMises(Density):
    def __init__(self, kappa: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.kappa = between(double(kappa), 0.0, np.inf)
        self.place(loc, scale, self.kappa)

    def log_density(self, z: Array) -> Array:
        # i0e has a kink at 0 that cancels against abs(kappa), but not against kappa.
        return self.kappa * np.cos(z) - np.abs(self.kappa) - np.log(2 * math.pi * special.i0e(self.kappa))
