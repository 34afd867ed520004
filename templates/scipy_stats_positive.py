"""scipy.stats: the distributions on a half line."""

import math

import numpy as np
from scipy import special, stats

from s2sad.templates import Array
from s2sad.templates.scipy_stats import Continuous, Formula, WithMoments, double, family, positive, quiet_log
from s2sad.templates.scipy_stats_unbounded import LOG_ROOT_TWO_PI


class Positive(Continuous):
    def bounds(self) -> tuple[Array, Array]:
        return 0.0, None


@family(stats.gamma)
class Gamma(Positive, WithMoments):
    def __init__(self, a: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.shape = positive(double(a))
        self.place(loc, scale, self.shape)

    def log_density(self, z: Array) -> Array:
        return special.xlogy(self.shape - 1, z) - z - special.gammaln(self.shape)

    def lower_tail(self, z: Array) -> Array:
        return special.gammainc(self.shape, z)

    def upper_tail(self, z: Array) -> Array:
        return special.gammaincc(self.shape, z)

    def lower_quantile(self, q: Array) -> Array:
        return special.gammaincinv(self.shape, q)

    def upper_quantile(self, q: Array) -> Array:
        return special.gammainccinv(self.shape, q)

    def summaries(self) -> Array:
        a = self.shape
        return a, a, a + special.gammaln(a) + (1 - a) * special.psi(a)


@family(stats.chi2)
class ChiSquared(Gamma):
    def __init__(self, df: Array, loc: Array = 0, scale: Array = 1) -> None:
        super().__init__(double(df) / 2, loc, 2 * double(scale))


@family(stats.invgamma)
class InverseGamma(Positive):
    def __init__(self, a: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.shape = positive(double(a))
        self.place(loc, scale, self.shape)

    def excludes_bounds(self) -> bool:
        return True

    def log_density(self, z: Array) -> Array:
        return -(self.shape + 1) * quiet_log(z) - 1 / z - special.gammaln(self.shape)

    def lower_tail(self, z: Array) -> Array:
        return special.gammaincc(self.shape, 1 / z)

    def upper_tail(self, z: Array) -> Array:
        return special.gammainc(self.shape, 1 / z)

    def lower_quantile(self, q: Array) -> Array:
        return np.exp(-quiet_log(special.gammainccinv(self.shape, q)))

    def upper_quantile(self, q: Array) -> Array:
        return np.exp(-quiet_log(special.gammaincinv(self.shape, q)))


@family(stats.lognorm)
class LogNormal(Positive, WithMoments):
    def __init__(self, s: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.sigma = positive(double(s))
        self.place(loc, scale, self.sigma)

    def excludes_bounds(self) -> bool:
        return True

    def log_density(self, z: Array) -> Array:
        return -0.5 * (quiet_log(z) / self.sigma) ** 2 - quiet_log(z) - np.log(self.sigma) - LOG_ROOT_TWO_PI

    def lower_tail(self, z: Array) -> Array:
        return special.ndtr(quiet_log(z) / self.sigma)

    def upper_tail(self, z: Array) -> Array:
        return special.ndtr(-quiet_log(z) / self.sigma)

    def log_lower_tail(self, z: Array) -> Array:
        return special.log_ndtr(quiet_log(z) / self.sigma)

    def log_upper_tail(self, z: Array) -> Array:
        return special.log_ndtr(-quiet_log(z) / self.sigma)

    def lower_quantile(self, q: Array) -> Array:
        return np.exp(self.sigma * special.ndtri(q))

    def upper_quantile(self, q: Array) -> Array:
        return np.exp(-self.sigma * special.ndtri(q))

    def summaries(self) -> Array:
        v = self.sigma**2
        return np.exp(v / 2), np.exp(v) * special.expm1(v), 0.5 + LOG_ROOT_TWO_PI + np.log(self.sigma)


class Lifetime(Positive):
    """A subclass gives `log_upper_tail`, and its inverse in terms of the cumulative hazard."""

    at_hazard: Formula

    def lower_tail(self, z: Array) -> Array:
        return -special.expm1(self.log_upper_tail(z))

    def upper_tail(self, z: Array) -> Array:
        return np.exp(self.log_upper_tail(z))

    def lower_quantile(self, q: Array) -> Array:
        return self.at_hazard(-special.log1p(-q))

    def upper_quantile(self, q: Array) -> Array:
        return self.at_hazard(-quiet_log(q))


@family(stats.expon)
class Exponential(Lifetime, WithMoments):
    def log_density(self, z: Array) -> Array:
        return -z

    def log_upper_tail(self, z: Array) -> Array:
        return -z

    def at_hazard(self, hazard: Array) -> Array:
        return hazard

    def summaries(self) -> Array:
        return 1.0, 1.0, 1.0


@family(stats.weibull_min)
class Weibull(Lifetime, WithMoments):
    def __init__(self, c: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.shape = positive(double(c))
        self.place(loc, scale, self.shape)

    def log_density(self, z: Array) -> Array:
        return np.log(self.shape) + special.xlogy(self.shape - 1, z) - z**self.shape

    def log_upper_tail(self, z: Array) -> Array:
        return np.where(np.isnan(self.shape), np.nan, -(z**self.shape))  # 1 ** nan is 1

    def at_hazard(self, hazard: Array) -> Array:
        return np.exp(quiet_log(hazard) / self.shape)

    def summaries(self) -> Array:
        c = self.shape
        mean = special.gamma(1 + 1 / c)
        return mean, special.gamma(1 + 2 / c) - mean**2, np.euler_gamma * (1 - 1 / c) - np.log(c) + 1


@family(stats.rayleigh)
class Rayleigh(Weibull):
    def __init__(self, loc: Array = 0, scale: Array = 1) -> None:
        super().__init__(2.0, loc, math.sqrt(2) * double(scale))


@family(stats.pareto)
class Pareto(Lifetime):
    def __init__(self, b: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.shape = positive(double(b))
        self.place(loc, scale, self.shape)

    def bounds(self) -> tuple[Array, Array]:
        return 1.0, None

    def log_density(self, z: Array) -> Array:
        return np.log(self.shape) - (self.shape + 1) * quiet_log(z)

    def log_upper_tail(self, z: Array) -> Array:
        return -self.shape * quiet_log(z)

    def at_hazard(self, hazard: Array) -> Array:
        return np.exp(hazard / self.shape)


@family(stats.halfnorm)
class HalfNormal(Positive, WithMoments):
    def log_density(self, z: Array) -> Array:
        return math.log(2) - 0.5 * z * z - LOG_ROOT_TWO_PI

    def lower_tail(self, z: Array) -> Array:
        return special.erf(z / math.sqrt(2))

    def upper_tail(self, z: Array) -> Array:
        return special.erfc(z / math.sqrt(2))

    def lower_quantile(self, q: Array) -> Array:
        return math.sqrt(2) * special.erfinv(q)

    def upper_quantile(self, q: Array) -> Array:
        return math.sqrt(2) * special.erfcinv(q)

    def summaries(self) -> Array:
        return math.sqrt(2 / math.pi), 1 - 2 / math.pi, 0.5 + LOG_ROOT_TWO_PI - math.log(2)


@family(stats.halfcauchy)
class HalfCauchy(Positive):
    def log_density(self, z: Array) -> Array:
        return math.log(2 / math.pi) - np.log1p(z * z)

    def lower_tail(self, z: Array) -> Array:
        return 2 / math.pi * np.arctan(z)

    def upper_tail(self, z: Array) -> Array:
        return 2 / math.pi * np.arctan2(1.0, z)

    def lower_quantile(self, q: Array) -> Array:
        return special.tandg(90 * q)

    def upper_quantile(self, q: Array) -> Array:
        return special.cotdg(90 * q)


@family(stats.f)
class VarianceRatio(Positive):
    def __init__(self, dfn: Array, dfd: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.place(loc, scale, positive(double(dfn)), positive(double(dfd)))

    def log_density(self, z: Array) -> Array:
        m, n = self.shapes
        powers = special.xlogy(m / 2 - 1, z) - special.xlog1py((m + n) / 2, m * z / n)
        return powers + m / 2 * np.log(m / n) - special.betaln(m / 2, n / 2)

    def lower_tail(self, z: Array) -> Array:
        return special.fdtr(*self.shapes, z)

    def upper_tail(self, z: Array) -> Array:
        return special.fdtrc(*self.shapes, z)

    def lower_quantile(self, q: Array) -> Array:
        return np.where(self.where_valid(q == 0), 0.0, special.fdtri(*self.shapes, q))

    def upper_quantile(self, q: Array) -> Array:
        return self.lower_quantile(1 - q)
