import numpy as np

from s2sad.templates import factorisations
from samples import sample
from samples.matrices import SQUARE, STACK, TALL, WIDE

sample(np.linalg.cholesky, lambda f, a: (f(a), f(a, upper=True), f(a[0])), STACK)
for matrix in (SQUARE, TALL, WIDE, STACK[..., :2]):
    sample(np.linalg.qr, lambda f, a: (f(a), f(a, "complete"), f(a, mode="r")), matrix)
sample(factorisations.inverse_of_factor, None, SQUARE)
