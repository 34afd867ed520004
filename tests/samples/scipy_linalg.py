import numpy as np
import scipy.linalg

from s2sad.templates.scipy_linalg import STRUCTURES
from samples import sample
from samples.matrices import COLUMNS, SQUARE, STACK, TALL, VECTOR, WIDE, signed

PIVOTED = STACK[:, [2, 0, 1]]


def with_real_diagonal(a):
    return a - np.eye(3) * (a - np.real(a))


def solved_as(assume_a):
    def call(f, a, b):
        a = with_real_diagonal(a)
        return f(a, b, assume_a=assume_a), f(a, b[:, 0], True, assume_a=assume_a)

    return call


def inverted_as(assume_a):
    return lambda f, a: [f(with_real_diagonal(a), assume_a=assume_a, lower=lower) for lower in (False, True)]


def triangular(f, a, b):
    return [f(a, b, trans, lower, unit) for trans in ("N", 1, "C") for lower, unit in ((False, True), (True, False))]


def with_lu(f, a, b):
    factors = scipy.linalg.lu_factor(a)
    return f(factors, b), f(factors, b[:, 0], 1), f(factors, b, trans=2, overwrite_b=False)


for structure in STRUCTURES:
    sample(scipy.linalg.solve, solved_as(structure), SQUARE, COLUMNS)
    if structure in (None, "gen", "sym", "her", "pos", "upper triangular", "lower triangular"):
        sample(scipy.linalg.inv, inverted_as(structure), SQUARE)
sample(
    scipy.linalg.solve,
    lambda f, a, b: (f(a, b, transposed=True), f(a, b, assume_a="upper triangular", transposed=True)),
    SQUARE,
    VECTOR,
    complex_too=False,
)
sample([scipy.linalg.solve, scipy.linalg.solve_triangular], lambda f, a, v: (f(a, v), f(a[0], a)), STACK, VECTOR)
sample(
    [scipy.linalg.solve, scipy.linalg.solve_triangular], lambda f, a, v: f(a, v * 1, overwrite_b=True), SQUARE, VECTOR
)
sample(scipy.linalg.solve_triangular, triangular, SQUARE, COLUMNS)
for matrix in (SQUARE, STACK):
    sample(
        scipy.linalg.cho_solve,
        lambda f, c, b: (f((with_real_diagonal(c), True), b), f((with_real_diagonal(c), False), b[:, 0], False)),
        matrix,
        COLUMNS,
    )
    sample([scipy.linalg.inv, scipy.linalg.det], lambda f, a: (f(a), f(a * 1, True)), matrix)
sample(scipy.linalg.lu_solve, with_lu, PIVOTED[0], COLUMNS)
sample(scipy.linalg.lu_solve, with_lu, PIVOTED, COLUMNS)
sample(scipy.linalg.pinv, lambda f, tall, wide: (f(tall), f(wide, rtol=1e-9, return_rank=True)), TALL, WIDE)
sample(scipy.linalg.pinvh, lambda f, a: (f(a), f(a, lower=False, return_rank=True)), SQUARE)
sample(
    scipy.linalg.lstsq,
    lambda f, a, b: (f(a, b), f(a, b[:, 0]), f(a.T, b[:3, 0]), f(a * 1, b, overwrite_a=True, lapack_driver="gelsy")[0]),
    TALL,
    signed(5, 2),
)
sample(scipy.linalg.norm, lambda f, a: (f(a), f(a[0]), f(a, 1), f(a, axis=0, keepdims=True)), TALL)
sample(scipy.linalg.solve, None, 2.0, 3.0)
