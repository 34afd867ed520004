import numpy as np
from checking import real

from s2sad.templates import buffers, checks
from samples import sample

A = real(2, 3)

sample([buffers.snapshot, buffers.owned, buffers.private_copy, buffers.promoted, buffers.distinct], None, A)
sample(buffers.box, None, 0.7)
sample(buffers.cast, lambda f, a: f(a, np.complex128), A)
sample([checks.as_array, checks.as_number], None, A)
