"""scipy.stats: power transforms.

SciPy's code takes the logarithm as a case of its own, in which the power has no slope. These formulas are smooth there.
"""

from typing import Any

import numpy as np
from scipy import special, stats

from s2sad.registry import composite
from s2sad.templates import Array
from s2sad.templates.special_cases import Cases, refuse_at


@composite(stats.yeojohnson, when=lambda x, lmbda=None: lmbda is not None, real=True)
def yeojohnson(x: Array, lmbda: Array = None) -> Array:
    x = np.asarray(x) * 1.0
    upper, lower = np.where(x >= 0, x, 0), np.where(x >= 0, 0, -x)
    return np.where(x >= 0, special.boxcox1p(upper, lmbda), -special.boxcox1p(lower, 2 - lmbda))


@composite(stats.yeojohnson_llf, real=True)
def yeojohnson_llf(lmb: Array, data: Array) -> Array:
    data = np.asarray(data) * 1.0
    count = len(data)
    if count == 0:
        return np.float64("nan")
    variance = np.var(yeojohnson(data, lmb), 0)
    variance = np.where(variance < np.finfo(variance.dtype).smallest_normal, 0, variance)
    sign = np.where(data >= 0, np.ones_like(data), -1)
    log_variance = special.xlogy(np.ones_like(variance), variance)
    return (lmb - 1) * np.sum(sign * np.log1p(sign * data), 0) - count / 2 * log_variance


@composite(stats.boxcox_llf, real=True)
def boxcox_llf(lmb: Array, data: Array) -> Array:
    data = np.asarray(data)
    count = len(data)
    if count == 0:
        return np.float64("nan")
    # In this unit no power overflows.
    unit = np.max(data, 0) if lmb > 0 else np.min(data, 0)
    log_variance = np.log(np.var(special.boxcox(data / unit, lmb), 0)) + 2 * lmb * np.log(unit)
    return (lmb - 1) * np.sum(np.log(data), 0) - count / 2 * log_variance


def logarithmic(lmb: Array, data: Array, **options: Any) -> Cases:
    yield lmb, lmb == 0


def logarithmic_or_zero(lmb: Array, data: Array, **options: Any) -> Cases:
    yield lmb, min(abs(lmb), abs(lmb - 2)) <= np.finfo(np.result_type(np.asarray(data), 1.0)).eps
    yield data, np.equal(data, 0)


refuse_at(logarithmic, "a power of 0, when it is given options,", stats.boxcox_llf)
refuse_at(logarithmic_or_zero, "a power of 0 or 2 or a datum of 0, when it is given options,", stats.yeojohnson_llf)
