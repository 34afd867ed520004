import cmath
import math

import numpy as np
from checking import real

from s2sad.templates import transcendental
from samples import sample

A, ROW, UNIT = real(2, 3), real(3), real(2, 3, low=-0.9, high=0.9)
ON_THE_LINE = "exp sin cos tan sinh cosh tanh asin acos atan asinh atanh".split()  # noqa: SIM905

sample([getattr(np, name) for name in (*ON_THE_LINE, "exp2", "expm1", "log1p")], None, UNIT)
sample([getattr(math, name) for name in (*ON_THE_LINE, "exp2", "expm1", "log1p")], None, -0.4, complex_too=False)
sample([getattr(cmath, name) for name in ON_THE_LINE], None, -0.4)
sample([np.log, np.log2, np.log10, np.acosh], None, 1 + A)
sample([np.asin, np.acos, np.asinh, np.acosh], None, np.array([2 + 1j, -2 + 1j, -1 - 2j, 1 - 2j]))
sample([math.log, math.log2, math.log10, math.acosh], None, 1.7, complex_too=False)
sample([cmath.log, cmath.log10, cmath.acosh, cmath.polar], None, 1.7)
sample([math.log, math.atan2, cmath.rect], None, 0.7, 2.6, complex_too=False)
sample(cmath.log, None, 0.7, 2.6)
sample([np.logaddexp, np.logaddexp2, np.arctan2, transcendental.log_ratio], None, UNIT, ROW - 1, complex_too=False)
sample(transcendental.share_of_odds, None, UNIT)
