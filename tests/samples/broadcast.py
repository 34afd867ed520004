import numpy as np
from checking import real

from s2sad.templates import broadcast
from samples import sample

A, COLUMN = real(2, 3), real(2, 1)

sample(broadcast.chain, None, A, COLUMN)
sample(broadcast.unbroadcast, lambda f, a: (f(a, (2, 1)), f(a, (3,)), f(a, (2, 3))), A)
sample(np.broadcast_to, lambda f, column: f(column, (4, 2, 3)), COLUMN)
