import numpy as np

from s2sad.templates import least_squares
from samples import sample
from samples.matrices import COLUMNS, SQUARE, STACK, TALL, VECTOR, WIDE, signed

GRADED = TALL * [1.0, 0.7, 0.1]
"""A cutoff of 0.3 drops one singular value, which is far from zero."""

sample(
    np.linalg.pinv,
    lambda f, tall, wide: (f(tall), f(wide, 1e-9), f(tall @ wide[:, :3].T @ wide, rtol=1e-9)),
    TALL,
    WIDE,
)
sample(np.linalg.pinv, lambda f, a: (f(a[:, :2]), f(a, hermitian=True)), STACK)
sample(np.linalg.lstsq, lambda f, a, b: (f(a, b), f(a, b[:, 0], None), f(a.T, b[:3]), f(TALL, b)), TALL, signed(5, 2))
sample(np.linalg.lstsq, lambda f, a, b: f(a @ a.T, b, rcond=1e-9)[0], COLUMNS, VECTOR)
sample(np.linalg.pinv, lambda f, a: (f(a, 0.3), f(a.T, 0.3)), GRADED)
sample(np.linalg.lstsq, lambda f, a, b: f(a, b, 0.3), GRADED, signed(5))
sample(least_squares.truncation_term, lambda f, d: f(d, GRADED, np.linalg.pinv(GRADED, 0.3)), TALL)
sample(
    [least_squares.truncation_term, least_squares.zeros_at_full_rank],
    lambda f, a: a + f(a, a, np.linalg.inv(a)),
    SQUARE,
)
