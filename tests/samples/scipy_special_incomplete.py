import numpy as np
from checking import real
from scipy import special

from s2sad.templates import scipy_special_incomplete
from samples import sample

SHAPES, OTHERS = np.array([[0.3], [2.0], [30.0]]), np.array([[1.0], [0.6], [21.0]])
X, UNIT = np.array([0.2, 2.5, 28.0, 36.0]), real(3, low=0.1, high=0.9)
REAL = {"complex_too": False}

sample([special.gammainc, special.gammaincc, special.chdtr, special.chdtrc], None, SHAPES, X, **REAL)
sample([special.gammaincinv, special.gammainccinv, special.chdtri], None, SHAPES, UNIT, **REAL)
sample([special.stdtr], None, SHAPES, np.array([-3.0, -0.2, 0.0, 1.5]), **REAL)
sample([special.stdtrit], None, SHAPES + 1, UNIT, **REAL)
sample([special.betainc, special.betaincc, special.betaincinv, special.betainccinv], None, SHAPES, OTHERS, UNIT, **REAL)
sample([special.fdtr, special.fdtrc, special.fdtri], None, SHAPES, OTHERS + 1, UNIT, **REAL)
sample([special.pdtr, special.pdtrc], lambda f, mean: f([0, 1, 4], mean), UNIT, **REAL)
sample([special.bdtr, special.bdtrc], lambda f, p: f([0, 1, 4], 4, p), UNIT, **REAL)
sample(scipy_special_incomplete.gammainc_by_shape, None, SHAPES, X, **REAL)
sample(scipy_special_incomplete.log_gamma_moment, lambda f, a, x: (f(a, x, 2), f(a, x, 3)), SHAPES, X, **REAL)
