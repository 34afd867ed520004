import numpy as np

from s2sad.templates import eigen
from samples import sample
from samples.matrices import SQUARE, STACK, signed

SPIRAL = 0.3 * signed(3, 3) + np.array([[1.0, -3.0, 0.0], [1.5, 1.0, 0.0], [0.0, 0.0, 3.0]])

sample([np.linalg.eigh, np.linalg.eigvalsh], lambda f, a: (f(a), f(a, "U"), f(a[0])), STACK)
for matrix in (SQUARE, SPIRAL, STACK):
    sample([np.linalg.eig, np.linalg.eigvals], None, matrix)
sample(eigen.dual_basis, lambda f, v: f(v, np.arange(3.0)), SQUARE)
