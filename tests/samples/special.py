import math

import numpy as np
from checking import real

from s2sad.templates import special
from samples import sample

WIDE = np.append(real(6, low=-4.0, high=4.0), [0.0, 0.1])

for x in (2.7, -1.4):
    sample([math.erf, math.erfc, math.gamma, math.lgamma], None, x, complex_too=False)
    sample(special.lgamma_derivative, lambda f, x: (f(x, 1), f(x, 2), f(x, 3)), x, complex_too=False)
sample(np.sinc, None, WIDE)
sample(np.i0, None, WIDE, complex_too=False)
sample(special.sinc_derivative, lambda f, x: (f(x, 1), f(x, 2), f(x, 3)), WIDE)
sample(special.i0_derivative, lambda f, x: (f(x, 1), f(x, 2), f(x, 3)), WIDE, complex_too=False)
