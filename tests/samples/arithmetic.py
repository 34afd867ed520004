import math
import operator

import numpy as np
from checking import real

from s2sad.templates import arithmetic
from samples import sample

A, ROW, WIDE = real(2, 3), real(3), real(2, 3, low=-7.0, high=7.0)

sample([np.add, np.subtract, np.multiply, np.divide], None, A, ROW)
sample([operator.add, operator.sub, operator.mul, operator.truediv], None, 0.7, ROW)
sample([np.negative, operator.neg, np.positive, operator.pos, np.reciprocal], None, A)
sample([float, np.float64, np.complex128], None, 0.7, complex_too=False)
sample([np.float64, np.complex128], None, A, complex_too=False)
sample([np.float32, np.complex64], lambda f, a: (f(a), f(a[0, 0])), A.astype(np.float32), complex_too=False)
sample([*arithmetic.INTEGER_TYPES], lambda f, a: a * f(3 * a) * f(a[0, 0]), A, complex_too=False)
sample([np.remainder, operator.mod, np.fmod, divmod, np.divmod, np.copysign], None, WIDE, -ROW, complex_too=False)
sample([math.fmod, math.remainder, math.copysign, math.nextafter, np.nextafter], None, -5.3, 1.4, complex_too=False)
sample([np.modf, np.frexp, np.deg2rad, np.radians, np.rad2deg, np.degrees], None, WIDE, complex_too=False)
sample([math.modf, math.frexp, math.radians, math.degrees, math.fabs], None, -5.3, complex_too=False)
sample(np.ldexp, lambda f, row: f(row, [[2], [-1]]), ROW, complex_too=False)
sample(math.ldexp, lambda f, x: f(x, 3), 0.7, complex_too=False)
sample([math.fsum, arithmetic.exact_sum], None, ROW, complex_too=False)
sample(math.fsum, lambda f, row: (f(x * x for x in row), f([row[0], 1])), ROW, complex_too=False)
