import numpy as np

from s2sad.templates import linalg
from samples import sample
from samples.matrices import COLUMNS, OTHER, SQUARE, STACK, VECTOR, signed

FOUR = signed(4, 4) + 4 * np.eye(4)


def with_power_at_run_time(f, a):
    return [f(a, n) for n in range(-2, a.shape[-1] + 3)]


sample(np.linalg.solve, lambda f, a, v, b: (f(a, v), f(a, b), f(a, VECTOR), f(SQUARE, b)), SQUARE, VECTOR, COLUMNS)
sample(np.linalg.solve, lambda f, a, v, b: (f(a, v), f(a, b), f(a[0], a), f(a[:, None], a)), STACK, VECTOR, COLUMNS)
for matrix in (SQUARE, STACK):
    sample([np.linalg.inv, linalg.inverse_of_regular, np.linalg.det, np.linalg.slogdet, linalg.cofactors], None, matrix)
sample(linalg.cofactors_tangent, lambda f, da: f(da, SQUARE + 1j * OTHER), OTHER)
sample(np.linalg.tensorsolve, lambda f, a: (f(a.reshape(4, 2, 2), a[0]), f(a.reshape(2, 2, 4), a[1], (0, 1))), FOUR)
sample(np.linalg.tensorinv, lambda f, a: (f(a.reshape(2, 2, 4)), f(a.reshape(4, 2, 2), ind=1)), FOUR)
sample(np.linalg.matrix_power, lambda f, a: (f(a, 0), f(a, 1), f(a, 2), f(a, 6), f(a, -3)), 0.2 * STACK)
sample(np.linalg.matrix_power, lambda f, a: sum(with_power_at_run_time(f, a)), 0.2 * SQUARE)
sample(np.linalg.multi_dot, lambda f, a, v: (f([a, a.T, a]), f((v, a, v)), f([a, a, v])), SQUARE, VECTOR)
sample([np.linalg.matmul, np.linalg.cross, np.linalg.vecdot], None, STACK, SQUARE)
sample(np.linalg.tensordot, lambda f, a, b: (f(a, b), f(a, b, axes=1)), STACK, SQUARE)
sample(np.linalg.outer, None, VECTOR, signed(2))
sample(np.linalg.matrix_transpose, None, STACK)
sample([np.linalg.trace, np.linalg.diagonal], lambda f, a: (f(a), f(a, offset=-1)), STACK)
