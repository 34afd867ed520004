"""scipy.stats: the distributions on the whole real line."""

import math

import numpy as np
from scipy import special, stats

from s2sad.templates import Array
from s2sad.templates.scipy_special_incomplete import student_log_density
from s2sad.templates.scipy_stats import Continuous, Density, WithMoments, double, family, positive, quiet_log

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Symmetric(Continuous):
    def upper_tail(self, z: Array) -> Array:
        return self.lower_tail(-z)

    def log_upper_tail(self, z: Array) -> Array:
        return self.log_lower_tail(-z)

    def upper_quantile(self, q: Array) -> Array:
        return -self.lower_quantile(q)


@family(stats.norm)
class Normal(Symmetric, WithMoments):
    def log_density(self, z: Array) -> Array:
        return -0.5 * z * z - LOG_ROOT_TWO_PI

    def lower_tail(self, z: Array) -> Array:
        return special.ndtr(z)

    def log_lower_tail(self, z: Array) -> Array:
        return special.log_ndtr(z)

    def lower_quantile(self, q: Array) -> Array:
        return special.ndtri(q)

    def summaries(self) -> Array:
        return 0.0, 1.0, 0.5 + LOG_ROOT_TWO_PI


@family(stats.t)
class Student(Symmetric):
    def __init__(self, df: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.df = positive(double(df))
        self.place(loc, scale, self.df)

    def log_density(self, z: Array) -> Array:
        return student_log_density(self.df, z)

    def lower_tail(self, z: Array) -> Array:
        return special.stdtr(self.df, z)

    def lower_quantile(self, q: Array) -> Array:
        inside = np.where(self.where_valid(q == 1), np.inf, special.stdtrit(self.df, q))
        return np.where(self.where_valid(q == 0), -np.inf, inside)


@family(stats.cauchy)
class Cauchy(Symmetric):
    def log_density(self, z: Array) -> Array:
        return -math.log(math.pi) - 2 * np.log(np.hypot(1.0, z))

    def lower_tail(self, z: Array) -> Array:
        return np.arctan2(1.0, -z) / math.pi

    def lower_quantile(self, q: Array) -> Array:
        return np.where(q == 1, np.inf, -special.cotdg(180 * q))


@family(stats.laplace)
class Laplace(Symmetric, WithMoments):
    def log_density(self, z: Array) -> Array:
        return -np.abs(z) - math.log(2)

    def lower_tail(self, z: Array) -> Array:
        # abs(z) would give a slope of 0 at the centre, where this function is smooth.
        tail = 0.5 * np.exp(np.where(z > 0, -z, z))
        return np.where(z > 0, 1 - tail, tail)

    def lower_quantile(self, q: Array) -> Array:
        return np.where(q > 0.5, -quiet_log(2 - 2 * q), quiet_log(2 * q))

    def summaries(self) -> Array:
        return 0.0, 2.0, 1 + math.log(2)


@family(stats.logistic)
class Logistic(Symmetric, WithMoments):
    def log_density(self, z: Array) -> Array:
        return special.log_expit(z) + special.log_expit(-z)

    def lower_tail(self, z: Array) -> Array:
        return special.expit(z)

    def log_lower_tail(self, z: Array) -> Array:
        return special.log_expit(z)

    def lower_quantile(self, q: Array) -> Array:
        return special.logit(q)

    def summaries(self) -> Array:
        return 0.0, math.pi**2 / 3, 2.0


@family(stats.gumbel_r)
class Gumbel(WithMoments):
    def log_density(self, z: Array) -> Array:
        return -z - np.exp(-z)

    def lower_tail(self, z: Array) -> Array:
        return np.exp(-np.exp(-z))

    def log_lower_tail(self, z: Array) -> Array:
        return -np.exp(-z)

    def upper_tail(self, z: Array) -> Array:
        return -special.expm1(-np.exp(-z))

    def lower_quantile(self, q: Array) -> Array:
        return -quiet_log(-quiet_log(q))

    def upper_quantile(self, q: Array) -> Array:
        return -quiet_log(-special.log1p(-q))

    def summaries(self) -> Array:
        return np.euler_gamma, math.pi**2 / 6, np.euler_gamma + 1


@family(stats.skewnorm)
class SkewNormal(Density):
    def __init__(self, a: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.skew = double(a)
        self.place(loc, scale, self.skew)

    def log_density(self, z: Array) -> Array:
        return math.log(2) - 0.5 * z * z - LOG_ROOT_TWO_PI + special.log_ndtr(self.skew * z)


@family(stats.genlogistic)
class GeneralisedLogistic(Density):
    """SciPy's density is written with abs(z), and so has no slope at 0."""

    is_frozen_by_scipy = True

    def __init__(self, c: Array, loc: Array = 0, scale: Array = 1) -> None:
        self.shape = positive(double(c))
        self.place(loc, scale, self.shape)

    def log_density(self, z: Array) -> Array:
        return np.log(self.shape) + self.shape * special.log_expit(z) + special.log_expit(-z)
