import numpy as np
import scipy.linalg

from s2sad.templates import scipy_linalg_factorisations
from samples import sample
from samples.matrices import SQUARE, STACK, TALL, WIDE, signed

PIVOTED = STACK[:, [2, 0, 1]]

sample(scipy.linalg.cholesky, lambda f, a: (f(a), f(a[0] * 1, True, overwrite_a=True)), STACK)
sample(
    scipy.linalg.cho_factor, lambda f, a: (f(a), f(a, True), np.tril(f(a * 1, lower=True, overwrite_a=True)[0])), SQUARE
)
for matrix in (PIVOTED, TALL, WIDE):
    if scipy.linalg.lu_factor(matrix)[1].ndim == matrix.ndim - 1:
        sample(scipy.linalg.lu_factor, lambda f, a: (f(a), f(a * 1, True)), matrix)
    sample(scipy.linalg.lu, lambda f, a: (f(a), f(a * 1, True, True), f(a, p_indices=True)), matrix)
    sample(scipy.linalg.qr, lambda f, a: (f(a), f(a, mode="economic", pivoting=True), f(a * 1, True, mode="r")), matrix)
    sample(scipy.linalg.rq, lambda f, a: (f(a), f(a * 1, True, mode="economic")), matrix)
    sample(
        scipy.linalg.svd,
        lambda f, a: (f(a, False), f(a * 1, False, True, True, lapack_driver="gesvd"), f(a, compute_uv=False)),
        matrix,
    )
    sample(scipy.linalg.svdvals, lambda f, a: (f(a), f(a * 1, overwrite_a=True)), matrix)
    sample(scipy.linalg.polar, lambda f, a: (f(a), f(a, "left")), matrix)
sample([scipy_linalg_factorisations.whole_basis, scipy_linalg_factorisations.determined], None, TALL)
sample(scipy.linalg.orth, None, TALL)
sample(scipy.linalg.null_space, None, signed(3, 4), complex_too=False)
sample(scipy.linalg.orthogonal_procrustes, None, TALL, signed(5, 3, seed=1))
sample(scipy_linalg_factorisations.of_full_rank, lambda f, a: f(a, np.ones(3)), SQUARE)
