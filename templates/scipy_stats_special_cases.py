"""scipy.stats: the values at which the source of a distribution without a formula loses a derivative."""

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


refuse_at(zero_shapes, "a shape of 0", *methods(stats.kappa4, "_logpdf", "_logcdf", "_ppf"))
refuse_at(zero_shapes_of_support, "a shape of 0", *methods(stats.kappa4, "_get_support"))
refuse_at(nearly_normal, "a skew near 0", *methods(stats.pearson3, "_preprocess"))
refuse_at(nearly_gumbel, "a shape near 0", *methods(stats.genextreme, "_stats"))
for each in (stats.gennorm, stats.dweibull):
    refuse_at(centre, "the centre", *methods(each, "_cdf", "_sf"))
    refuse_at(median, "the centre", *methods(each, "_ppf", "_isf"))
