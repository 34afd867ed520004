import numpy as np
from checking import real
from scipy import special

from samples import sample

X, UNIT, WIDE = real(3), real(3, low=0.1, high=0.6), np.array([-7.0, -0.4, 0.0, 0.9])
DEGREES = np.array([0, 1, 4])
REAL = {"complex_too": False}

sample(special.hyp0f1, lambda f, z: f(1.5, z), X)
# For a complex argument, SciPy 1.13 itself gives 1 unless the series ends.
sample(special.hyp1f1, lambda f, z: f([0, 0.5, -2], 1.5, z), X, complex_too=special.hyp1f1(0.5, 1.5, 0.5j) != 1)
sample(special.hyp2f1, lambda f, z: f(0.5, [0, 0.5, -2], 1.5, z), UNIT)
sample(special.hyperu, lambda f, x: f(0.5, 1.3, x), X, **REAL)
sample([special.exp1, special.expi, special.sici, special.shichi, special.spence], None, X)
sample(special.expn, lambda f, x: f(DEGREES, x), X, **REAL)
sample([special.ellipk, special.ellipe], None, WIDE, **REAL)
sample(special.ellipkm1, None, X, **REAL)
sample([special.ellipkinc, special.ellipeinc], None, np.array([[-0.4], [5.0]]), WIDE, **REAL)
sample(special.ellipj, lambda f, u: f(u, UNIT), X, **REAL)
sample([special.eval_legendre, special.eval_chebyt, special.eval_chebyu], lambda f, x: f(DEGREES, x), X)
sample([special.eval_hermite, special.eval_hermitenorm], lambda f, x: f(DEGREES, x), X, **REAL)
sample(special.eval_laguerre, lambda f, x: f(DEGREES, x), X)
sample([special.eval_gegenbauer, special.eval_genlaguerre], lambda f, x: f(DEGREES, 0.7, x), X)
sample(special.eval_jacobi, lambda f, x: f(DEGREES, 0.7, 1.2, x), X)
