import numpy as np
from checking import real
from scipy import stats

from samples import sample

REAL = {"complex_too": False}

sample(stats.yeojohnson, lambda f, x, power: (f(x, power), f(x, power + 2)), np.array([-0.7, 0, 1.5]), 0.0, **REAL)
sample(stats.boxcox_llf, lambda f, power, x: (f(power, x), f(power + 1.5, x[:, 0])), 0.0, real(4, 2), **REAL)
sample(stats.yeojohnson_llf, lambda f, power, x: (f(power, x), f(power + 2, x[:, 0])), 0.0, real(4, 2) - 1, **REAL)
