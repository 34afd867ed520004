import cmath
import operator

import numpy as np
from checking import real

from s2sad.templates.complex import abs2, real_like
from samples import sample

A = real(2, 3, low=-1.0, high=1.0)

sample([np.conjugate, np.real, np.imag, np.absolute, abs, operator.abs, abs2, np.sign], None, A)
sample(np.fabs, None, A, complex_too=False)
sample(["conj", "conjugate"], lambda f, a: getattr(a, f)(), A)
sample(real_like, None, A, real(2, 3))
sample(np.angle, lambda f, a: (f(a + 2j), f(a + 2j, deg=True)), A)
sample(cmath.phase, None, 0.7)
sample(complex, lambda f, x, y: (f(x, y), f(x)), 0.7, -0.4)
