import numpy as np
from checking import real

from samples import sample

INSIDE, OUTSIDE = real(3, low=0.2, high=0.9), np.array([-1.7, 0.4, 2.3])
UNARY = [getattr(np.emath, name) for name in ("sqrt", "log", "log2", "log10", "arcsin", "arccos", "arctanh")]

for x in (INSIDE, OUTSIDE):
    sample(UNARY, None, x)
    sample([np.emath.logn, np.emath.power], None, x, INSIDE - 0.5)
