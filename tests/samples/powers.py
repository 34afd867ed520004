import cmath
import math
import operator

import numpy as np
from checking import real

from s2sad.templates import powers
from samples import sample

A, ROW = real(2, 3), real(3)

sample([np.power, operator.pow, np.float_power], lambda f, a, row: (f(a, row), f(-a, 3), f(2, row)), A, ROW)
sample([math.pow, powers.real_power], None, 1.7, -0.6, complex_too=False)
sample([np.square, np.sqrt], None, A)
sample(cmath.sqrt, None, 0.7)
sample([math.sqrt, math.cbrt], None, 0.7, complex_too=False)
sample(np.cbrt, None, A - 1, complex_too=False)
sample(np.hypot, None, A - 1, ROW, complex_too=False)
sample(math.hypot, lambda f, x, y: (f(x, y), f(x), f(x, y, 2.0)), -0.6, 1.7, complex_too=False)
sample(math.dist, lambda f, a: (f(a[0], a[1]), f((a[0, 0], 1), [2.0, a[1, 1]])), A, complex_too=False)
