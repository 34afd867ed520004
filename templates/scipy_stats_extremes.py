"""scipy.stats: the distributions of extreme values.

SciPy's code takes a shape of 0 as a case of its own, in which the shape has no slope. These formulas are smooth there.
"""

import sys

import numpy as np
from scipy import special, stats

from s2sad.templates import Array
from s2sad.templates.scipy_stats import Continuous, double, family, quiet_log
from s2sad.templates.scipy_stats_positive import Lifetime

FAR = sys.float_info.max


def log_ratio(z: Array, c: Array) -> Array:
    """log1p(c * z) / c."""
    log = special.log1p(c * z)
    near = np.abs(log) < 1
    return np.where(near, z / special.exprel(np.where(near, log, 0)), log / np.where(near, 1, c))


class Extreme(Continuous):
    is_frozen_by_scipy = True

    def __init__(self, c: Array, loc: Array = 0, scale: Array = 1) -> None:
        shape = double(c)
        self.shape = np.where(np.isfinite(shape), shape, np.nan)[()]
        self.place(loc, scale, self.shape)

    def end(self, has_one: Array, otherwise: float) -> Array:
        """1 / c, where the support ends on that side."""
        return np.where(has_one, 1 / np.where(has_one, self.shape, 1), otherwise)


@family(stats.genpareto)
class GeneralisedPareto(Extreme, Lifetime):
    def bounds(self) -> tuple[Array, Array]:
        return 0.0, -self.end(self.shape < 0, -FAR)

    def log_density(self, z: Array) -> Array:
        is_flat_end = (self.shape == -1) & (z == 1)
        return (self.shape + 1) * self.log_upper_tail(np.where(is_flat_end, 0, z))

    def log_upper_tail(self, z: Array) -> Array:
        return -log_ratio(z, self.shape)

    def at_hazard(self, hazard: Array) -> Array:
        return -special.boxcox(np.exp(-hazard), -self.shape)

    def lower_quantile(self, q: Array) -> Array:
        return -special.boxcox1p(-q, -self.shape)


@family(stats.genextreme)
class GeneralisedExtreme(Extreme):
    def bounds(self) -> tuple[Array, Array]:
        return self.end(self.shape < 0, -FAR), self.end(self.shape > 0, FAR)

    def log_density(self, z: Array) -> Array:
        at_end = self.shape * z == 1
        t = log_ratio(-np.where(at_end, 0, z), self.shape)
        return np.where(at_end, np.where(self.shape == 1, 0, -np.inf), (1 - self.shape) * t - np.exp(t))

    def log_lower_tail(self, z: Array) -> Array:
        return -np.exp(log_ratio(-z, self.shape))

    def lower_tail(self, z: Array) -> Array:
        return np.exp(self.log_lower_tail(z))

    def upper_tail(self, z: Array) -> Array:
        return -special.expm1(self.log_lower_tail(z))

    def lower_quantile(self, q: Array) -> Array:
        return -special.boxcox(-quiet_log(q), self.shape)

    def upper_quantile(self, q: Array) -> Array:
        return -special.boxcox(-special.log1p(-q), self.shape)
