import numpy as np
from checking import real

from s2sad.templates import positions
from samples import sample

A = real(2, 3)
AXIS = -1

sample(positions.sent_back, lambda f, a: f(a, np.array([[3, -1, 0], [3, 1, 3]]), (2, 2)), A)
sample(positions.refitted, lambda f, a: (f(a, (2, 3)), f(a, (1, 3)), f(a[:1], (4, 1))), A)
sample(positions.section, lambda f, a: (f(a, 1, 1, None), f(a, -2, None, 1), f(a, AXIS, 0, 2)), A)
