"""Singular matrices and repeated eigenvalues: the derivative is right where it exists, and refused elsewhere."""

import numpy as np
import pytest
import scipy.linalg
from checking import assert_right, real

import s2sad

ROTATION = np.linalg.qr(real(3, 3))[0]
REPEATED = ROTATION @ np.diag([1.0, 1.0, 3.0]) @ ROTATION.T
WEIGHTS = real(3, 3, seed=1)
RANK_ONE, RANK_TWO = np.outer([1.0, 2.0, 4.0], [1.0, -1.0, 0.5]), np.arange(1.0, 10.0).reshape(3, 3)
JORDAN = np.array([[2.0, 1.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 5.0]])


def assert_refused(function, x):
    direction = real(*x.shape, seed=2)
    with pytest.raises(s2sad.DifferentiationError, match=r"test_degenerate\.py"):
        s2sad.grad(function, strict=True)(x)
    with pytest.raises(s2sad.DifferentiationError, match=r"test_degenerate\.py"):
        s2sad.jvp(function, (x,), (direction,), strict=True)


@pytest.mark.parametrize("a", [np.eye(3), REPEATED], ids=["identity", "rotated"])
@pytest.mark.parametrize(
    "spectrum",
    [
        lambda a: np.linalg.eigh(a)[0],
        lambda a: np.linalg.eigvalsh(a),
        lambda a: np.linalg.eig(a).eigenvalues,
        lambda a: np.linalg.eigvals(a),
        lambda a: np.linalg.svd(a)[1],
        lambda a: np.linalg.svdvals(a),
        lambda a: scipy.linalg.eigh(a, 2 * np.eye(3))[0],
        lambda a: scipy.linalg.svd(a)[1],
    ],
)
def test_repeated_values_whose_vectors_go_unused(spectrum, a):
    assert_right(lambda a: np.real(np.sum(np.exp(spectrum(a)))), a, strict=True)


@pytest.mark.parametrize("vector", [lambda a: np.linalg.eigh(a)[1][:, -1], lambda a: np.linalg.svd(a)[2][0]])
def test_the_vector_of_a_single_value_among_repeated_ones(vector):
    assert_right(lambda x: np.sum(vector(np.outer(x, x) + np.eye(3)) ** 2 * WEIGHTS[0]), real(3), strict=True)


def logarithm(a):
    w, v = np.linalg.eigh(a)
    return (v * np.log(w)) @ v.T


def squared_by_svd(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return (u * s**2) @ vh


def rebuilt_by_svd(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return (u * s) @ vh


def exponential(a):
    w, v = np.linalg.eig(a)
    return np.real((v * np.exp(w)) @ np.linalg.inv(v))


def twice_the_same(z):
    size = np.abs(z)
    return size * size


@pytest.mark.parametrize(
    "square",
    [lambda z: np.square(np.abs(z)), lambda z: np.power(abs(z), 2), lambda z: np.abs(z) * np.abs(z), twice_the_same],
)
def test_a_squared_magnitude_is_smooth_however_it_is_written(square):
    np.testing.assert_array_equal(s2sad.hessian(lambda x: np.sum(square(x * (1 + 1j))))(np.zeros(2)), 4 * np.eye(2))


@pytest.mark.parametrize("a", [np.eye(3), np.diag([1.0, 1.0, 2.0]), REPEATED], ids=["identity", "diagonal", "rotated"])
@pytest.mark.parametrize("function", [logarithm, squared_by_svd, exponential])
def test_the_vectors_of_repeated_values_are_refused(function, a):
    assert_refused(lambda a: np.sum(function(a) * WEIGHTS), a)


def test_vectors_that_are_read_and_multiplied_by_zero_are_refused():
    assert_refused(lambda a: logarithm(a)[1, 0], np.eye(3))


def test_the_long_vectors_of_a_zero_singular_value_are_refused():
    assert_refused(lambda a: np.sum(rebuilt_by_svd(a) * WEIGHTS[:, :2]), RANK_ONE[:, :2])


def test_a_cutoff_that_drops_repeated_values():
    assert_right(lambda a: (np.linalg.pinv(a, 0.5), np.linalg.lstsq(a, WEIGHTS, 0.5)[0]), REPEATED, strict=True)


def test_the_null_vector_of_an_exact_fit():
    assert_right(lambda a: np.linalg.svd(a, full_matrices=False)[2][-1] ** 2, RANK_ONE[:, :2], strict=True)


def test_a_null_space_has_a_gradient_but_its_basis_has_none():
    def projector(a):
        basis = scipy.linalg.null_space(a)
        return np.sum(basis @ basis.T * WEIGHTS)

    def by_formula(a):
        return np.sum((np.eye(3) - a.T @ a / np.sum(a * a)) * WEIGHTS)

    np.testing.assert_allclose(s2sad.grad(projector)(real(1, 3)), s2sad.grad(by_formula)(real(1, 3)))
    with pytest.raises(s2sad.DifferentiationError, match="basis of a null space"):
        s2sad.jvp(projector, (real(1, 3),), (real(1, 3, seed=1),))
    with pytest.raises(s2sad.DifferentiationError, match="basis of a null space"):
        s2sad.grad(lambda a: np.linalg.svd(a)[2][2, 1])(real(1, 3))


@pytest.mark.parametrize("a", [np.eye(3), REPEATED], ids=["identity", "rotated"])
@pytest.mark.parametrize("function", [scipy.linalg.expm, scipy.linalg.logm, scipy.linalg.sqrtm, scipy.linalg.polar])
def test_matrix_functions_are_smooth_at_repeated_values(function, a):
    assert_right(lambda a: function(a), a, strict=True)


@pytest.mark.parametrize("a", [RANK_ONE, RANK_TWO, np.zeros((3, 3)), 1j * RANK_TWO, np.stack([RANK_TWO, REPEATED])])
@pytest.mark.parametrize("det", [np.linalg.det, scipy.linalg.det])
def test_singular_determinant(det, a):
    assert_right(lambda a: det(a) + np.sum(a), a, strict=True)


@pytest.mark.parametrize(
    ("function", "a"),
    [
        (lambda a: np.linalg.slogdet(a)[1], RANK_ONE),
        (lambda a: np.sum(np.linalg.qr(a)[0] * WEIGHTS), RANK_ONE),
        (lambda a: np.max(np.abs(np.linalg.eigvals(a))), JORDAN),
        (lambda a: np.max(np.abs(np.linalg.eigvals(a))), ROTATION @ JORDAN @ ROTATION.T),
        (lambda a: np.sum(scipy.linalg.polar(a)[0] * WEIGHTS), RANK_ONE),
        (lambda a: np.sum(np.real(scipy.linalg.logm(a))), -REPEATED),
    ],
)
def test_no_derivative(function, a):
    assert_refused(function, a)


@pytest.mark.parametrize("order", [None, 1, 2, np.inf, "fro", "nuc"])
def test_matrix_norm_at_zero(order):
    zero = np.zeros((3, 3))
    assert_right(lambda a: np.linalg.norm(a, order), zero, expect=zero, strict=True)


@pytest.mark.parametrize("order", [None, 1, 2, 3, 1.5, np.inf])
def test_vector_norm_at_zero(order):
    zero = np.zeros((2, 3))
    assert_right(lambda a: np.sum(np.linalg.norm(a, order, axis=1)), zero, expect=zero, strict=True)


@pytest.mark.parametrize(
    "square",
    [
        lambda a: np.linalg.norm(a) ** 2,
        lambda a: np.linalg.norm(a, "fro") ** 2,
        lambda a: np.sum(np.linalg.norm(a, 2, axis=1) ** 2),
        lambda a: np.linalg.vector_norm(a) ** 2,
        lambda a: scipy.linalg.norm(a) ** 2,
    ],
)
def test_a_squared_norm_is_a_sum_of_squares(square):
    source = s2sad.grad(square).source(np.zeros((3, 3)))
    assert "linalg.norm(" not in "".join(line.partition("#")[0] for line in source.splitlines())


def test_permission_to_overwrite_is_declined():
    def solved(a, b):
        return np.sum(scipy.linalg.solve(a, b, overwrite_a=True, overwrite_b=True))

    a, b = np.asfortranarray(REPEATED), real(3)
    gradient = s2sad.grad(solved, 1, strict=True)(a, b)
    np.testing.assert_array_equal(a, REPEATED)
    np.testing.assert_array_equal(b, real(3))
    np.testing.assert_allclose(gradient, np.linalg.solve(REPEATED.T, np.ones(3)))
