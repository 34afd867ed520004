"""Library calls with arguments that no template was written for: each is right or refused, and none hangs."""

import numpy as np
import pytest
from checking import assert_right, is_too_new, real
from numpy.testing import assert_allclose, assert_array_equal

import s2sad

X, Z = real(3), real(3, 3) + 1j * real(3, 3, seed=1)
RIGHT = {
    "the dtype of a magnitude": (lambda z: np.abs(z, dtype=np.float64), Z),
    "the dtype of ldexp": (lambda x: np.ldexp(x, np.arange(3), dtype=float), X),
    "an option that was not given": (lambda z: np.max(z.real, 1, keepdims=np._NoValue, where=np._NoValue), Z),
    "an array without axes": (lambda x: np.multiply(x[0], x[1], out=...), X),
    "no order of fields": (lambda x: np.sort(x, order=None) * np.partition(x, 1, order=None)[1], X),
    "falling knots": (lambda x: np.interp([0.1, 1.5, 3.0], [2.0, 1.2, 0.7], x, x[1] ** 2), X),
    "knots out of order": (lambda x: np.interp(np.arange(8) / 2.1, [0, 2, 1, 0.3, 2.5, 3.1], np.r_[x, x * x]), X),
    "a histogram of nothing": (lambda x: np.histogram(x[:0], 2, weights=x[:0])[1] * x, X),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right(name):
    f, argument = RIGHT[name]
    if is_too_new(f, (argument,)):
        pytest.skip("it needs a newer NumPy")
    assert_right(f, argument)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("function", [np.cumprod, np.prod, np.multiply.accumulate])
def test_a_product_that_drops_imaginary_parts_is_refused(function):
    with pytest.raises(s2sad.DifferentiationError):
        s2sad.vjp(lambda z: function(z[0], dtype=float), Z)


WITH_INFINITY = np.array([[np.inf, 1, 2], [3, 4, 5], [6, 7, 8]])


def test_singular_values_of_an_infinity_have_no_finite_gradient():
    try:
        np.linalg.svdvals(WITH_INFINITY)
    except np.linalg.LinAlgError:
        pytest.skip("this LAPACK rejects the plain call")
    assert np.isnan(s2sad.grad(lambda a: np.linalg.norm(a, "nuc"))(WITH_INFINITY)).all()


def test_nor_has_its_determinant_a_finite_curvature():
    with np.errstate(all="ignore"):
        assert np.isnan(s2sad.hvp(np.linalg.det)(WITH_INFINITY, np.ones((3, 3)))).all()


def test_exprel_far_beyond_overflow():
    special = pytest.importorskip("scipy.special")
    x = np.array([1e300, np.inf, -1e300])
    assert_array_equal(s2sad.jvp(special.exprel, (x,), (np.ones(3),))[1], [np.inf, np.inf, 0])


@pytest.mark.parametrize("name", ["orth", "null_space"])
def test_a_basis_for_each_matrix_of_a_stack(name):
    function, stack = getattr(pytest.importorskip("scipy.linalg"), name), real(2, 2, 3)

    def projections(a):
        return function(a) @ np.swapaxes(function(a), 1, 2) * a[0, 0, 0]

    if is_too_new(projections, (stack,)):
        pytest.skip("it needs a newer SciPy")
    assert_allclose(s2sad.vjp(function, stack)[0], function(stack))
    assert_right(projections, stack)


def test_a_rule_that_cannot_take_a_rank_is_refused():
    linalg = pytest.importorskip("scipy.linalg")
    if is_too_new(linalg.lu_factor, (X,)):
        pytest.skip("it needs a newer SciPy")
    with pytest.raises(s2sad.DifferentiationError, match=r"test_unusual_arguments.py:\d+"):
        s2sad.vjp(lambda x: linalg.lu_factor(x)[0], X, strict=True)
