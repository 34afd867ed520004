"""Lazy and sparse derivatives, and SciPy's solvers driven by them."""

import numpy as np
import pytest
import scipy.sparse
from checking import real
from numpy.testing import assert_allclose
from scipy import integrate, optimize
from scipy.sparse import linalg

import s2sad
from s2sad.backends import Backend

A, X = real(4, 3), np.array([0.3, 0.7, 1.1])
J = A * np.cos(X)


def wave(x):
    return A @ np.sin(x)


def rosenbrock(x):
    return np.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def diffusion(u):
    change = -2 * u - u**3
    change[1:] += u[:-1]
    change[:-1] += u[1:]
    return change


def tridiagonal(n):
    return scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(n, n))


def test_products(options):
    lazy, v, w = s2sad.lazy_jacobian(wave, **options)(X), real(3), real(4) + 1j * real(4, seed=1)
    assert (lazy.shape, lazy.T.shape, lazy.dtype) == ((4, 3), (3, 4), np.float64)
    for found, expected in [
        (lazy @ v, J @ v),
        (lazy @ v.tolist(), J @ v),
        (lazy @ (1j * v), 1j * J @ v),
        (w @ lazy, w @ J),
        (A.T @ lazy, A.T @ J),
        (lazy @ A.T, J @ A.T),
        ((np.float64(2) * lazy * 1j).H @ w, -2j * J.T @ w),
        ((-lazy / 2).T.todense(), -J.T / 2),
        (lazy.matvec(v[:, None]), J @ v[:, None]),
        (lazy.rmatvec(w), J.T @ w),
    ]:
        assert_allclose(found, expected, strict=True)
    with pytest.raises(ValueError, match=r"shape \(4, 3\) cannot multiply"):
        lazy @ w


@pytest.mark.parametrize("x", [X, X + 0.2j])
def test_complex_matrices(x):
    lazy, dense = s2sad.lazy_jacobian(lambda x: (1 + 2j) * wave(x), holomorphic=True)(x), (1 + 2j) * A * np.cos(x)
    for found, expected in [(lazy, dense), (lazy.T, dense.T), (lazy.H, dense.conj().T), (lazy.H.T, dense.conj())]:
        v = (1 - 1j) * real(expected.shape[1])
        assert_allclose(found @ v, expected @ v)
        assert_allclose(found.todense(), expected)


def test_products_with_values_like_the_input():
    params = {"a": A, "x": X}
    lazy = s2sad.lazy_hessian(lambda p: np.sum((p["a"] @ p["x"]) ** 2))(params)
    assert lazy.shape == (15, 15)
    product = lazy @ params
    assert_allclose(product["x"], 6 * A.T @ A @ X)
    assert_allclose(lazy @ np.concatenate([A.ravel(), X]), np.concatenate([product["a"].ravel(), product["x"]]))
    assert_allclose(s2sad.lazy_jacobian(lambda a: a.T**2)(A) @ A, 2 * A.T**2)
    assert_allclose(s2sad.lazy_derivative(lambda t: t * t * X)(3.0) @ 2.0, 12 * X)


def test_krylov_solvers():
    x, b = np.linspace(1.0, 1.1, 30), real(30)
    lazy, dense = s2sad.lazy_hessian(rosenbrock)(x), optimize.rosen_hess(x)
    dense_shifted, shifted = dense + 50 * np.eye(30), s2sad.lazy_hessian(lambda x: rosenbrock(x) + 25 * x @ x)(x)
    assert_allclose(linalg.cg(shifted, b, rtol=1e-12)[0], np.linalg.solve(dense_shifted, b), rtol=1e-8)
    assert_allclose(linalg.eigsh(lazy, 1)[0], np.linalg.eigvalsh(dense)[-1:])
    found = linalg.lsqr(s2sad.lazy_jacobian(wave)(X), b[:4], atol=1e-14, btol=1e-14, iter_lim=50)[0]
    assert_allclose(found, np.linalg.lstsq(J, b[:4])[0], rtol=1e-7)


def test_minimize_and_least_squares():
    found = optimize.minimize(
        rosenbrock, np.zeros(8), jac=s2sad.grad(rosenbrock), hessp=s2sad.hvp(rosenbrock), method="trust-ncg", tol=1e-9
    )
    assert_allclose(found.x, 1, atol=1e-7)

    def residuals(p, t, y):
        return p[0] * np.exp(-p[1] * t) - y

    t = np.linspace(0, 3, 40)
    found = optimize.least_squares(residuals, [1.0, 0.1], s2sad.jacobian(residuals), args=(t, 2.5 * np.exp(-1.3 * t)))
    assert_allclose(found.x, [2.5, 1.3], rtol=1e-7)


def test_bdf_with_a_sparse_jacobian():
    def rate(t, u):
        return 100 * diffusion(u)

    start, settings = np.sin(np.linspace(0, np.pi, 60)), {"rtol": 1e-9, "atol": 1e-11}
    sparse = s2sad.jacobian(rate, 1, sparsity=tridiagonal(60))
    found = integrate.solve_ivp(rate, (0, 1), start, "BDF", jac=sparse, **settings)
    assert found.njev > 0
    assert_allclose(found.y[:, -1], integrate.solve_ivp(rate, (0, 1), start, "DOP853", **settings).y[:, -1], rtol=1e-6)


class Counting(Backend):
    passes = 0

    def pushforward(self, f, primals, tangents):
        self.passes += 1
        return s2sad.jvp(f, primals, tangents)[1]

    def pullback(self, f, primals, cotangent):
        self.passes += 1
        return s2sad.vjp(f, *primals)[1](cotangent)


def test_a_tridiagonal_jacobian_takes_three_passes():
    u, backend = real(100_000), Counting()
    expected = tridiagonal(u.size) - scipy.sparse.diags_array(3 + 3 * u**2)
    for each in (None, backend):
        found = s2sad.jacobian(diffusion, sparsity=tridiagonal(u.size), backend=each)(u)
        assert isinstance(found, scipy.sparse.sparray)
        assert abs(found - expected).max() < 1e-14
    assert backend.passes == 3


def test_a_full_row_and_column_take_a_pass_each():
    def arrow(x):
        y = x**2 * x[0]
        y[0] = np.sum(x**3)
        return y

    x, backend = real(50), Counting()
    dense = s2sad.jacobian(arrow)(x)
    assert_allclose(s2sad.jacobian(arrow, sparsity=dense != 0, backend=backend)(x).toarray(), dense)
    assert backend.passes == 3


def test_a_sparse_hessian(options):
    x = real(40)
    value, gradient, found = s2sad.value_grad_and_hessian(rosenbrock, sparsity=tridiagonal(40), **options)(x)
    assert_allclose([value, *gradient], [optimize.rosen(x), *optimize.rosen_der(x)])
    assert_allclose(found.toarray(), optimize.rosen_hess(x))


def test_bad_patterns():
    with pytest.raises(ValueError, match=r"sparsity has shape \(3, 3\), but the derivative has shape \(4, 3\)"):
        s2sad.jacobian(wave, sparsity=np.eye(3))(X)
    with pytest.raises(ValueError, match="nonzero entries where sparsity says"):
        s2sad.jacobian(wave, sparsity=np.eye(4, 3))(X)
    with pytest.raises(ValueError, match="nonzero entries where sparsity says"):
        s2sad.jacobian(np.sqrt, sparsity=np.diag([1, 0]))(np.array([0.0, 1.0]))
    with pytest.raises(TypeError, match="must be a matrix"):
        s2sad.jacobian(wave, sparsity="tridiagonal")
