"""scipy.stats: power transforms.

SciPy's code takes the logarithm as a case of its own, in which the power has no slope. These formulas are smooth there.
"""

import numpy as np
from scipy import special, stats

from s2sad.registry import composite
from s2sad.templates import Array


@composite(stats.yeojohnson, when=lambda x, lmbda=None: lmbda is not None, real=True)
def yeojohnson(x: Array, lmbda: Array = None) -> Array:
    x = np.asarray(x) * 1.0
    upper, lower = np.where(x >= 0, x, 0), np.where(x >= 0, 0, -x)
    return np.where(x >= 0, special.boxcox1p(upper, lmbda), -special.boxcox1p(lower, 2 - lmbda))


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
