import operator

import numpy as np
from checking import real

from s2sad.templates import products
from samples import sample

T, A, V = real(2, 3, 3), real(2, 3), real(3)
COUNT, AXIS = 2, 1


def by_rank(f, t, v):
    return [f(a, b) for a in (v, t[0], t) for b in (v * v, t[1], t * t)]


def of_rank(t, k):
    return t[0, 0, 0] if k == 0 else t[0, 0] if k == 1 else t[1] if k == 2 else t


def transposed_by_run_time_rank(f, t):
    total = 0
    for i in range(t.size - 9):
        a, b = of_rank(t, 1 + i // 3 % 3), of_rank(t * t, 1 + i % 3)
        total = total + np.sum(np.sin(0.2 * f(np.cos(0.2 * a @ b), a, b)))
    return total


def by_run_time_rank(f, t):
    total = 0
    for i in range(t.size - 2):
        total = total + np.sum(np.sin(0.2 * f(of_rank(t, i // 4), of_rank(t * t, i % 4))))
    return total


sample([np.matmul, operator.matmul, np.dot, np.inner], by_rank, T, V)
sample(np.dot, by_run_time_rank, T)
sample([products.dot_left, products.dot_right], lambda f, t, a: (f(a @ t[0], a, t[0]), f(t, a[0, 0], t * t)), T, A)
sample([products.matmul_left, products.matmul_right], transposed_by_run_time_rank, T)
sample(np.matmul, lambda f, t: f(t[:, None], t), T)
sample([np.dot, np.inner, np.outer, np.kron], lambda f, s, v: (f(s, v), f(v, 2.0), f(s, s), f([s, 1, 2], v)), 0.7, V)
sample([np.outer, np.kron], lambda f, a, v: (f(a, v), f(v, a), f(a, a.T)), A, V)
sample(np.vdot, lambda f, a, b: (f(a, b), f(a[0, 0], 2.0)), A, real(3, 2))
sample(np.vecdot, lambda f, a, v: (f(a, v), f(v, v), f(a.T, v, axis=0), f(a.T, a.T, axis=0, keepdims=True)), A, V)
sample(np.tensordot, lambda f, t, a: (f(a, t), f(t, a, 0), f(a, t, COUNT), f(a, t[0], axes=1), f(a, a)), T, A)
sample(np.tensordot, lambda f, t, a: (f(t, a, ([2, 0], [1, 0])), f(t, a, [AXIS, -1]), f(a, a, ((), ()))), T, A)
sample(np.cross, lambda f, a, v: (f(a, v), f(v, [0, 1, v[0]]), f(a.T, v, axisa=0, axisc=0), f(a.T, v, axis=0)), A, V)
sample(products.cross_left, lambda f, a: f(a, a * a, (1, 3)), A)

if np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0":
    sample(np.cross, lambda f, a, v: (f(a[:, :2], v[:2]), f(a[:, :2], v), f(a, v[:2]), f(a[0, :2], v[1:])), A, V)
if hasattr(np, "matvec"):
    sample(np.matvec, lambda f, t, a: (f(t, a), f(t, a[0])), T, A)
    sample(np.vecmat, lambda f, t, a: (f(a, t), f(a[0], t[0])), T, A)
sample([np.dot, np.outer], lambda f, a: f(a[:, :1], a[:1], np.empty_like(a)), A)
sample(products.as_matrix, lambda f, t: (f(t, 0), f(t, 2)), T)
