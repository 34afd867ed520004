"""Derivatives at ties, at bounds, and where a textbook formula overflows, cancels or divides by zero."""

import cmath
import math

import numpy as np
import pytest
from checking import assert_right

import s2sad
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.reductions import product_of_other_rows
from s2sad.templates.special import lgamma_derivative, sinc_derivative

INF, NAN = np.inf, np.nan

KINKS = {
    "maximum": (lambda x: np.sum(np.maximum(x, 1.0)), [0.0, 1.0, 2.0], [0, 0.5, 1]),
    "max": (np.max, [2.0, 1.0, 2.0], [0.5, 0, 0.5]),
    "max with initial": (lambda x: np.max(x[1:], initial=x[0]), [2.0, 2.0, 1.0, 2.0], [1 / 3, 1 / 3, 0, 1 / 3]),
    "max with where": (lambda x: np.max(x, where=[True, False], initial=0), [2.0, 2.0], [1, 0]),
    "running max": (lambda x: np.maximum.accumulate(x)[-1], [1.0, 2.0, 0.0, 2.0, 2.0], [0, 1 / 3, 0, 1 / 3, 1 / 3]),
    "builtin max": (lambda x: max(x[0], x[1]), [2.0, 2.0], [1, 0]),
    "clip on its bounds": (lambda x: np.sum(np.clip(x[2:], x[0], x[1])), [0.0, 1.0, 0.0, 1.0], [0, 0, 1, 1]),
    "clip with crossed bounds": (lambda x: np.clip(x[0], x[1], x[2]), [1.0, 2.0, 1.0], [0, 0, 1]),
    "abs": (lambda x: np.sum(np.abs(x)), [0.0, -1.0], [0, -1]),
    "hypot": (lambda x: np.hypot(x[0], x[1]) + math.hypot(x[0], x[1], x[1]) + np.hypot.reduce(x), [0.0, 0.0], [0, 0]),
    "std of equal values": (np.std, [2.0, 2.0], [0, 0]),
    "power": (lambda x: x[0] ** 0 + x[0] ** x[1], [0.0, 2.0], [0, 0]),
    "median": (np.median, [1.0, 1.0, 1.0], [0, 1, 0]),
    "quantile at its ends": (lambda x: np.sum(np.quantile(x[2:], x[:2])), [0.0, 1.0, 1.0, 2.0, 5.0], [2, 6, 1, 0, 1]),
    "interp on its knots": (lambda x: np.sum(np.interp(x, [0, 1, 2], [0, 1, 4])), [0.0, 1.0, 2.0, 3.0], [1, 3, 3, 0]),
    "logaddexp of nothing": (lambda x: np.exp(np.logaddexp(x[0] - INF, x[1] - INF)), [1.0, 2.0], [0, 0]),
    "nan_to_num of a NaN slope": (lambda x: np.sum(np.nan_to_num(x * np.array([NAN, 2.0]))), [1.0, 1.0], [0, 2]),
}

STABLE = {
    "tanh": (np.tanh, 900.0, 0.0),
    "expm1": (np.expm1, -100.0, math.exp(-100)),
    "arcsinh": (np.arcsinh, 1e200, 1e-200),
    "arccosh": (np.arccosh, 1e200, 1e-200),
    "arccosh near 1": (np.arccosh, 1 + 2.0**-40, 1 / math.sqrt(2.0**-40 * (2 + 2.0**-40))),
    "arcsin near 1": (np.arcsin, 1 - 2.0**-40, 1 / math.sqrt(2.0**-40 * (2 - 2.0**-40))),
    "logaddexp far below": (lambda x: np.logaddexp(x, 1000.0), 0.0, 0.0),
    "arctan2": (lambda x: np.arctan2(x, 1e-200), 1e-200, 5e199),
    "hypot": (lambda x: np.hypot(x, 4e200), 3e200, 0.6),
    "logaddexp of large numbers": (lambda x: np.logaddexp(x, 1e18), 1e18, 0.5),
    "logaddexp at -inf": (lambda x: np.logaddexp(x, -INF), -INF, 0.5),
    "logaddexp beside -inf": (lambda x: np.logaddexp(x, -INF), 3.0, 1.0),
    "logaddexp.reduce at -inf": (lambda x: np.logaddexp.reduce([x, -INF]), -INF, 0.5),
    "sinc at 0": (np.sinc, 0.0, 0.0),
    "sinc near 0": (np.sinc, 1e-9, -(math.pi**2) / 3 * 1e-9),
    "prod of a tiny factor": (lambda x: np.prod([x, 1e-200, 3.0]), 1e-200, 3e-200),
    "cumprod past a zero": (lambda x: np.cumprod([2.0, x, 3.0])[-1], 0.0, 6.0),
    "fmod where the quotient rounds up": (lambda x: math.fmod(1.0, x), 0.1, -9.0),
    "asin on its cut": (lambda x: cmath.asin(x).imag, 2.0, 1 / math.sqrt(3)),
    "acosh on its cut": (lambda x: cmath.acosh(x).real, -2.0, -1 / math.sqrt(3)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", KINKS)
def test_kink(name):
    function, x, gradient = KINKS[name]
    assert_right(function, np.array(x), expect=np.array(gradient, float), strict=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", STABLE)
def test_slope_keeps_its_digits(name):
    function, x, slope = STABLE[name]
    assert s2sad.grad(function, strict=True)(x) == pytest.approx(slope, rel=1e-12, abs=0)
    assert s2sad.jvp(function, (x,), (1.0,), strict=True)[1] == pytest.approx(slope, rel=1e-12, abs=0)


def test_curvature_of_sinc_at_zero():
    assert s2sad.grad(lambda x: sinc_derivative(x, 1))(0.0) == pytest.approx(-(math.pi**2) / 3, rel=1e-14)


def test_hessian_of_prod_at_zeros():
    _, product = s2sad.jvp(
        lambda x: product_of_other_rows(x), (np.array([0.0, 0.0, 3.0]),), (np.array([1.0, 2.0, 5.0]),)
    )
    np.testing.assert_array_equal(product, [6.0, 3.0, 0.0])


def test_special_functions_agree_with_scipy():
    special = pytest.importorskip("scipy.special")
    for x in (-1e6 - 0.25, -2.5, 1e-8, 0.3, 7.0, 1e9):
        assert s2sad.grad(math.lgamma)(x) == pytest.approx(special.digamma(x), rel=1e-10)
    for x in (1e-8, 0.3, 7.0, 1e9):
        assert s2sad.grad(lambda x: lgamma_derivative(x, 1))(x) == pytest.approx(special.polygamma(1, x), rel=1e-13)
    x = np.array([-700.0, -30.0, 0.0, 1e-9, 2.0])
    np.testing.assert_allclose(s2sad.jvp(np.i0, (x,), (np.ones(5),))[1], special.i1(x), rtol=1e-13)


@pytest.mark.parametrize("function", [np.roots, lambda p: np.polymul(p, [1.0, 2.0])])
def test_a_leading_zero_that_numpy_drops_is_refused(function):
    with pytest.raises((NotDifferentiable, s2sad.DifferentiationError), match="leading coefficient"):
        s2sad.grad(lambda p: np.sum(function(p)).real)(np.array([0.0, 1.0, 2.0]))


@pytest.mark.parametrize("ufunc", [np.maximum, np.minimum, np.fmax, np.fmin])
def test_updates_of_one_element_share_a_tie_equally(ufunc):
    def f(a, b):
        ufunc.at(a, [0, 0, 0], b)
        return 4 * a[0]

    assert [each.tolist() for each in s2sad.grad(f, (0, 1))(np.ones(1), np.ones(3))] == [[1], [1, 1, 1]]
