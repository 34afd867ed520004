import scipy.linalg

from samples import sample
from samples.eigen import SPIRAL
from samples.matrices import OTHER, SQUARE, STACK, signed

HERMITIAN = [scipy.linalg.eigh, scipy.linalg.eigvalsh]
TRIDIAGONAL = [scipy.linalg.eigh_tridiagonal, scipy.linalg.eigvalsh_tridiagonal]


def by_default(f, a):
    """The default driver may flip an eigenvector's sign between nearby matrices, which the square hides."""
    (w, v), (other_w, other_v) = f(a), f(a * 1, lower=False, overwrite_a=True)
    return w, v * v, other_w, other_v * other_v


sample(scipy.linalg.eigh, by_default, STACK)
sample(scipy.linalg.eigvalsh, lambda f, a: (f(a), f(a * 1, lower=False, overwrite_a=True)), STACK)
sample(HERMITIAN, lambda f, a: f(a[0], driver="evd"), STACK)
sample(HERMITIAN, lambda f, a: (f(a, subset_by_index=[1, 2]), f(a, subset_by_index=(0, 0))), SQUARE)
sample(HERMITIAN, lambda f, a, b: (f(a, b), f(a, b, lower=False), f(a, b, subset_by_index=[1, 1])), SQUARE, OTHER)
for matrix in (SQUARE, SPIRAL):
    sample([scipy.linalg.eig, scipy.linalg.eigvals], lambda f, a: (f(a), f(a * 1, overwrite_a=True)), matrix)
    sample(scipy.linalg.eig, lambda f, a: (f(a, left=True), f(a, None, True, False)), matrix)
sample(scipy.linalg.eigvals, None, SQUARE, OTHER)
sample([scipy.linalg.eig, scipy.linalg.eigvals], lambda f, a: f(a, homogeneous_eigvals=True), SPIRAL, complex_too=False)
sample(
    TRIDIAGONAL,
    lambda f, d, e: (f(d, e), f(d, e, select="i", select_range=(1, 2))),
    signed(4),
    signed(3),
    complex_too=False,
)
