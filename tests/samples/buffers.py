import numpy as np
from checking import real

from s2sad.templates import buffers, checks
from samples import sample

A = real(2, 3)

sample([buffers.snapshot, buffers.owned, buffers.private_copy, buffers.promoted, buffers.distinct], None, A)
sample(buffers.box, None, 0.7)
sample(buffers.cast, lambda f, a: f(a, np.complex128), A)
sample([checks.as_array, checks.as_number], None, A)
sample(buffers.derivative_like, lambda f, d, x: (f(d, x), f(d[0], x[1])), real(3), real(3, seed=1), complex_too=False)
sample(buffers.direction_like, lambda f, x, d: f(x, d, "d") * 1, real(3), real(3, seed=1), complex_too=False)


def added_to(f, a, d):
    total = a * d
    f(total, d)
    return total


sample(buffers.add_to, added_to, real(3), real(3, seed=1), complex_too=False)
sample(buffers.references, lambda f, a: np.array(f([a[0] * 1, a[1] * 2])), A, complex_too=False)
sample(buffers.reached_by, lambda f, a: np.array(f([row * 1 for row in a], a[:1])), A, complex_too=False)
