import numpy as np
import scipy.linalg

from s2sad.templates import scipy_linalg_matrix_functions
from samples import sample
from samples.matrices import COLUMNS, OTHER, SQUARE, STACK, signed

SMALL = signed(2, 2) + 3 * np.eye(2)


def riccati(f, a, b, s):
    q, r = a @ np.conjugate(a).T + np.eye(3), np.conjugate(b).T @ b + np.eye(2)
    return f(a, b, q, r), f(a, b, q, r, s=0.1 * s)


for matrix in (0.2 * SQUARE, 0.2 * STACK):
    sample([scipy.linalg.expm, scipy.linalg.logm, scipy.linalg.sqrtm], None, matrix)
sample([scipy.linalg.cosm, scipy.linalg.sinm, scipy.linalg.tanm], None, 0.1 * SQUARE)
sample([scipy.linalg.coshm, scipy.linalg.sinhm, scipy.linalg.tanhm], None, 0.1 * SQUARE)
sample([scipy_linalg_matrix_functions.off_the_cut, scipy_linalg_matrix_functions.regular_root], None, SQUARE)
sample(scipy.linalg.expm_frechet, lambda f, a, e: (f(a, e), f(a, e, compute_expm=False)), 0.2 * SQUARE, OTHER)
sample(scipy.linalg.fractional_matrix_power, lambda f, a: (f(a, 0.3), f(a, -1.5)), SQUARE)
sample(scipy.linalg.fractional_matrix_power, None, SQUARE, 0.7, complex_too=False)
sample(scipy_linalg_matrix_functions.if_solved, lambda f, a: f(a, 0 * a, abs(a)), SQUARE)
sample(scipy.linalg.solve_sylvester, None, SQUARE, SMALL, COLUMNS)
sample([scipy.linalg.solve_continuous_lyapunov, scipy.linalg.solve_discrete_lyapunov], None, 0.08 * SQUARE, OTHER)
sample(
    [scipy.linalg.solve_continuous_are, scipy.linalg.solve_discrete_are],
    riccati,
    0.2 * SQUARE,
    COLUMNS,
    signed(3, 2, seed=1),
)
