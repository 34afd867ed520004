import numpy as np

from samples import sample
from samples.matrices import SQUARE, STACK, TALL, WIDE, signed


def determined_parts(f, a):
    u, s, vh = f(a)
    return u[..., : s.shape[-1]], s, vh[..., : s.shape[-1], :]


for matrix in (SQUARE, TALL, WIDE, STACK[..., :2], signed(7, 2), signed(3, 4)):
    sample(np.linalg.svd, lambda f, a: (f(a, False), determined_parts(f, a), f(a, compute_uv=False)), matrix)
    sample(np.linalg.svdvals, None, matrix)
sample(np.linalg.svd, lambda f, a: (f(a), f(a.T)), signed(3, 4), complex_too=False)
sample(
    np.linalg.svd, lambda f, a: (f(a, hermitian=True), f(a, compute_uv=False, hermitian=True)), SQUARE - 5 * np.eye(3)
)
