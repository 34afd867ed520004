import numpy as np
import scipy.linalg

from s2sad.templates.scipy_linalg_structured import levinson
from samples import sample
from samples.matrices import COLUMNS, STACK, VECTOR, WIDE, signed

LEADING = VECTOR + np.array([5.0, 0.0, 0.0])


def convolutions(f, v):
    return [f(v, n, mode) for n in (2, 5) for mode in ("full", "same", "valid")]


sample(scipy.linalg.block_diag, lambda f, a, v, s: (f(a, v, s), f(*[a, a]), f(STACK, a)), WIDE, VECTOR, 0.7)
sample([scipy.linalg.toeplitz, scipy.linalg.hankel], lambda f, c, r: (f(c), f(c, r)), VECTOR, signed(4))
sample(scipy.linalg.toeplitz, None, WIDE, VECTOR)
sample([scipy.linalg.circulant, scipy.linalg.fiedler, scipy.linalg.companion], lambda f, a: (f(a), f(a[0])), WIDE)
sample(scipy.linalg.convolution_matrix, lambda f, v: (convolutions(f, v), convolutions(f, v[:3])), signed(4))
sample(scipy.linalg.leslie, None, VECTOR, signed(2))
sample(scipy.linalg.diagsvd, lambda f, s: (f(s, 3, 4), f(s, 5, 3)), VECTOR)
sample(scipy.linalg.khatri_rao, None, COLUMNS, WIDE.T)
sample(
    [scipy.linalg.solve_toeplitz, scipy.linalg.matmul_toeplitz],
    lambda f, c, r, b: (f((c, r), b), f(np.real(c), b[:, 0])),
    LEADING,
    VECTOR,
    COLUMNS,
)
sample(
    scipy.linalg.solve_circulant,
    lambda f, c, b: (f(c, b), f(c, b[:, 0]), f(c, b.T, baxis=1, outaxis=-1)),
    LEADING,
    COLUMNS,
)
sample(scipy.linalg.matmul_toeplitz, lambda f, c, r, x: f((c, r), x), WIDE, VECTOR, COLUMNS)
sample(levinson, lambda f, c, r, b: f(np.stack([c, 2 * c]), r, b), LEADING, VECTOR, COLUMNS)
