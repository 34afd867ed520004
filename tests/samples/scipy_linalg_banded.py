import numpy as np
import scipy.linalg

from samples import sample
from samples.matrices import signed

BANDS, B = signed(4, 5) + np.array([[0.0], [6.0], [0.0], [0.0]]), signed(5, 2)


def half(ab, lower):
    """The lower or upper bands of a positive definite matrix."""
    bands = np.concatenate([np.real(ab[1:2]), ab[2:]])
    return bands if lower else bands[::-1]


sample(
    scipy.linalg.solve_banded,
    lambda f, ab, b: (f((2, 1), ab, b), f((1, 1), ab[:3], b[:, 0] * 1, False, True)),
    BANDS,
    B,
)
sample(scipy.linalg.solve_banded, lambda f, ab, b: f((2, 1), np.stack([ab, ab * ab]), b), BANDS, B)
sample(
    scipy.linalg.solveh_banded,
    lambda f, ab, b: (f(half(ab, False), b), f(half(ab, True)[:2], b[:, 0] * 1, overwrite_b=True, lower=True)),
    BANDS,
    B,
)
sample(scipy.linalg.cholesky_banded, lambda f, ab: (f(half(ab, False)), f(half(ab, True), True, True)), BANDS)
sample(
    scipy.linalg.cho_solve_banded,
    lambda f, ab, b: (f((half(ab, False), False), b), f((half(ab, True), True), b[:, 0] * 1, True)),
    BANDS,
    B,
)
sample(
    [scipy.linalg.eig_banded, scipy.linalg.eigvals_banded],
    lambda f, ab: (f(half(ab, False)), f(half(ab, True), True, overwrite_a_band=True, select="i", select_range=(1, 2))),
    BANDS,
)
