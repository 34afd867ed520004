import numpy as np

from samples import sample
from samples.matrices import SQUARE, STACK, TALL, VECTOR

VECTOR_ORDERS = (0, 1, 2, 3, 0.5, -1, 2.0, np.inf, -np.inf)
MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)

sample(np.linalg.norm, lambda f, a: (f(a), f(a, axis=1), f(a, None, (2, 0), True), f(a[0, 0, 0])), STACK)
sample(np.linalg.norm, lambda f, a: (f(a) ** 2, f(a, axis=-1) ** 2, f([a[0, 0], a[1, 1]])), SQUARE)
sample(np.linalg.norm, lambda f, v: [f(v, p) for p in VECTOR_ORDERS], VECTOR)
sample(np.linalg.norm, lambda f, a: [(f(a, p), f(a, p, keepdims=True)) for p in MATRIX_ORDERS], TALL)
sample(np.linalg.norm, lambda f, a: (f(a, 1, (2, 0), True), f(a, 2, (1, 2)), f(a, 3, 1, True)), STACK)
for order in (1.0, 2.0, 2.5):
    sample(np.linalg.norm, None, VECTOR, order, complex_too=False)
sample(np.linalg.vector_norm, lambda f, a: (f(a), f(a, axis=(0, 1, 2)), f(a, axis=(0, 2), ord=3, keepdims=True)), STACK)
sample(np.linalg.matrix_norm, lambda f, a: (f(a), f(a[0]), f(a, ord=-2, keepdims=True)), STACK)
sample(np.linalg.cond, lambda f, a: [f(a, p) for p in (None, *MATRIX_ORDERS)], STACK)
