"""scipy.stats: the values at which the source of a function without a formula loses a derivative."""

from typing import Any

import numpy as np
from scipy import stats

from s2sad.templates import Array
from s2sad.templates.special_cases import Cases, refuse_at


def methods(distribution: Any, *names: str) -> list[Any]:
    return [vars(type(distribution)).get(name) for name in names]


def zero_shapes(self: Any, x: Array, *shapes: Array) -> Cases:
    for shape in shapes:
        yield shape, shape == 0


def zero_shapes_of_support(self: Any, *shapes: Array) -> Cases:
    yield from zero_shapes(self, None, *shapes)


def nearly_normal(self: Any, x: Array, skew: Array) -> Cases:
    yield skew, np.abs(skew) < 1.6e-5


def nearly_gumbel(self: Any, c: Array) -> Cases:
    """Below this SciPy takes the kurtosis, and further down the other moments, to be constant."""
    yield c, np.abs(c) <= 1e-14**0.23


def centre(self: Any, x: Array, *shapes: Array) -> Cases:
    yield x, x == 0


def median(self: Any, q: Array, *shapes: Array) -> Cases:
    yield q, q == 0.5


def order_as_shape(self: Any, n: int, b: Array, c: Array) -> Cases:
    yield b, b == n


def flat_to_the_end(self: Any, n: int, c: Array, d: Array) -> Cases:
    yield d, (d == 0) | (d == 1)


def geometric(a: Array, p: Array, **options: Any) -> Cases:
    yield p, p == 0


def named_divergence(
    f_obs: Array, f_exp: Array = None, ddof: int = 0, axis: int = 0, lambda_: Any = None, **options: Any
) -> Cases:
    yield lambda_, lambda_ in (-1, 0, 1)


def unit_scale(x: Array, axis: Any = None, rng: Any = None, scale: Any = 1.0, *args: Any, **options: Any) -> Cases:
    yield scale, not isinstance(scale, str) and scale == 1


refuse_at(unit_scale, "a scale of 1", stats.iqr)
refuse_at(geometric, "a power of 0", stats.pmean)
refuse_at(named_divergence, "a power of -1, 0 or 1", stats.power_divergence)
refuse_at(order_as_shape, "a shape equal to the moment's order", *methods(stats.truncpareto, "_munp"))
refuse_at(flat_to_the_end, "a shape of 0 or 1", *methods(stats.trapezoid, "_munp"))
refuse_at(zero_shapes, "a shape of 0", *methods(stats.genpareto, "_munp"))
refuse_at(zero_shapes, "a shape of 0", *methods(stats.kappa4, "_logpdf", "_logcdf", "_ppf"))
refuse_at(zero_shapes_of_support, "a shape of 0", *methods(stats.kappa4, "_get_support"))
refuse_at(nearly_normal, "a skew near 0", *methods(stats.pearson3, "_preprocess"))
refuse_at(nearly_gumbel, "a shape near 0", *methods(stats.genextreme, "_stats"))
for each in (stats.gennorm, stats.dweibull):
    refuse_at(centre, "the centre", *methods(each, "_cdf", "_sf"))
    refuse_at(median, "the centre", *methods(each, "_ppf", "_isf"))
