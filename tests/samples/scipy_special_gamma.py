import numpy as np
from checking import real
from scipy import special

from s2sad.templates import scipy_special_gamma
from samples import sample

ROW, COLUMN, SIGNED = real(3), real(2, 1), np.array([-2.6, -0.4, 1.3])

sample([special.gamma, special.rgamma, special.psi], None, SIGNED)
sample(special.rgamma, None, np.array([-3.0, -1.0, 0.0, 0.5, 1.0]), complex_too=False)
sample(special.loggamma, None, ROW)
sample([special.gammaln, special.factorial], None, SIGNED, complex_too=False)
sample(scipy_special_gamma.complex_zeta, lambda f, q: f(3, q + 0.5j), SIGNED)
sample([special.zeta, special.polygamma], lambda f, x: (f(2, x), f([2, 3, 4], x)), ROW, complex_too=False)
sample(special.multigammaln, lambda f, a: (f(a, 3), f(a[0], 2)), ROW + 1, complex_too=False)
sample([special.poch, special.binom, special.comb], None, ROW + 2, COLUMN, complex_too=False)
sample([special.beta, special.betaln], None, ROW, COLUMN, complex_too=False)
