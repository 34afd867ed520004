"""Library code that treats one value as a case of its own is right there, or refused."""

import numpy as np
import pytest
from checking import assert_right
from numpy.polynomial import Polynomial, legendre, polynomial, polyutils

import s2sad

interpolate, signal, stats = (pytest.importorskip(f"scipy.{name}") for name in ("interpolate", "signal", "stats"))
pytestmark = pytest.mark.filterwarnings("ignore:Badly conditioned")
DATA = np.array([0.5, 1.0, 3.0])
SLOW = pytest.mark.exhaustive


def assert_refused(function, x):
    with pytest.raises(s2sad.DifferentiationError, match=r"a case of its own|drops the leading zeros"):
        s2sad.grad(function)(x)


def test_forward_mode_refuses_only_a_direction_that_moves_the_zero():
    def function(c):
        return np.poly1d(c)(2.0)

    point = (np.array([0.0, 1.0]),)
    assert s2sad.jvp(function, point, point)[1] == 1
    with pytest.raises(s2sad.DifferentiationError, match="a case of its own"):
        s2sad.jvp(function, point, (np.ones(2),))


@pytest.mark.parametrize(
    "function",
    [
        lambda t: np.poly1d([t, 1])(2.0),
        pytest.param(lambda t: np.sum(signal.bilinear([t, 1], [2, 1])[0]), marks=SLOW),
        pytest.param(lambda t: np.sum(signal.invres([1], [2], [t])[0]), marks=SLOW),
        lambda t: np.sum(np.polydiv([1, 0, 1 + t, 2], [1, 0, 1])[1]),
        lambda t: (Polynomial([1, t]) + 1)(2.0),
        lambda t: np.sum(polyutils.trimcoef([t])),
        lambda t: np.sum(legendre.legmulx([t])),
        lambda t: np.sum(polynomial.polyint([t])),
        lambda t: np.sum(polynomial.polyline(1, t)),
        pytest.param(lambda t: np.sum(signal.normalize([t, 1], [2, 1])[0]), marks=SLOW),
        pytest.param(lambda t: interpolate.BarycentricInterpolator([0, 1, 2], DATA)(t), marks=SLOW),
        lambda t: stats.pearson3.logpdf(0.3, t),
        lambda t: np.sum(signal.lp2hp([1], [1, 2, 1], t + 1)[1]),
        lambda t: stats.pmean(DATA, t),
        lambda t: stats.iqr(DATA, scale=t + 1),
        lambda t: stats.power_divergence(DATA, lambda_=t)[0],
        pytest.param(lambda t: stats.truncpareto.mean(t + 1, 3), marks=SLOW),
        pytest.param(lambda t: stats.kappa4.logpdf(0.3, t, 0.2), marks=SLOW),
        pytest.param(lambda t: stats.genextreme.mean(t), marks=SLOW),
        pytest.param(lambda t: stats.gennorm.cdf(0.0, 1.5, loc=t), marks=SLOW),
    ],
)
def test_refused_at_zero(function):
    assert_refused(function, 0.0)


@pytest.mark.parametrize("name", ["boxcox_llf", "yeojohnson_llf"])
def test_likelihood_of_a_power_with_options(name):
    likelihood = getattr(stats, name)
    if "axis" not in (likelihood.__kwdefaults__ or ()):
        pytest.skip("this SciPy has no options")
    assert_refused(lambda t: likelihood(t, DATA, axis=0), 0.0)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: np.poly1d([0, t, 1])(2.0),
        lambda t: np.polydiv([1, 0, 0.5 + t, 2], [1, 0, 1])[0],
        pytest.param(lambda t: (Polynomial([t, 1]) - Polynomial([0, 1]))(2.0), marks=SLOW),
    ],
)
def test_a_constant_may_be_at_a_special_value(function):
    assert_right(function, 0.5)


def test_a_line_is_compiled():
    def curvature(off, scl):
        return s2sad.hessian(lambda c: np.sum(legendre.legline(c[0], c[1]) ** 2), strict=True)(np.array([off, scl]))

    np.testing.assert_array_equal(curvature(1.0, 3.0), 2 * np.eye(2))
    with pytest.raises(s2sad.DifferentiationError, match="a case of its own"):
        curvature(1.0, 0.0)
    assert s2sad.grad(lambda off, scl: np.sum(polynomial.polyline(off, scl=scl)), strict=True)(1.0, 0.0) == 1


def test_polynomial_functions_give_a_poly1d_for_one():
    assert_right(lambda x: np.polyder(np.poly1d(x))(2.0) + np.sum((np.polymul(np.poly1d(x), [1, 2]) * x).coeffs), DATA)


def test_yeojohnson_likelihood_at_a_datum_of_zero():
    gradient = s2sad.grad(stats.yeojohnson_llf, 1)(0.5, DATA - 1)
    np.testing.assert_allclose(gradient, s2sad.grad(stats.yeojohnson_llf, 1)(0.5, DATA - 1 - 1e-12))


def test_second_order_away_from_special_values():
    assert s2sad.grad(s2sad.grad(lambda t: np.poly1d([t * t, 1])(2.0)))(1.0) == 4
    assert s2sad.grad(s2sad.grad(lambda t: np.polydiv([t * t, 0, 1], [1, 2])[1][0]))(1.0) == 8
