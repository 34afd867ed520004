"""debug=True names the line and the operation that spoilt a derivative. Each culprit's line ends with `# here`."""

import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import s2sad
from s2sad import backends, grad

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.array([0.0, 1.0, 4.0])
DATA = np.array([1.0, np.nan, 2.0])


def assert_blames(what, derivative, *args):
    with pytest.raises(FloatingPointError) as caught:
        derivative(*args)
    heading, text = str(caught.value).splitlines()[:2]
    assert re.fullmatch(rf"{re.escape(__file__)}:\d+: {re.escape(what)}, which spoils the derivative", heading)
    assert text.endswith("# here")
    return str(caught.value)


def steep(x):
    y = np.sqrt(x)  # here
    return np.sum(3 * y)


def outside_the_domain(x):
    y = np.log(x - 0.5)  # here
    return np.sum(np.sin(y) * x)


def overflows_in_a_loop(x):
    for _ in range(4):
        x = x + 1
        x[1:] = np.exp(x[1:])  # here
    return np.sum(x**2)


def drops_one_and_keeps_another(x):
    first = np.log(x - 0.5)
    second = np.arccos(x / 2)  # here
    both = first * second
    return np.sum(np.where(x > 0.5, both, 0.0))


def spoils_another_element(x):
    y = np.sqrt(x - 0.5)
    z = np.log(1.5 - y)  # here
    return np.sum(z[1:] ** 2)


def drops_the_nan_of_the_same_call(x):
    y = np.sqrt(x - 1)  # here
    return np.sum(np.where(x >= 1, y, 0.0))


def overwrites_the_first(x):
    y = np.log(x)
    y[0] = 1.0
    y[2] = x[1] / x[0]  # here
    return y @ y


def on_scalars(x):
    total = 0.0
    for each in x:
        total += math.sqrt(each)  # here
    return total


def without_a_derivative(x):
    weights = np.zeros(3)
    weights[:] = np.log(X - 2)  # here
    weights *= 2
    return np.sum(-weights.cumsum()[::-1] * x)


def from_the_data(x):
    unused = np.where(np.isnan(DATA), 0.0, DATA * x)
    used = x - DATA  # here
    return np.sum(unused + used**2)


def on_the_general_path(x):
    def terms():
        yield x[1] * 2
        yield 1 / x[0]  # here

    try:
        return sum(terms())
    except KeyError:
        return 0.0


def of_a_complex_number(x):
    z = np.sqrt(x * 1j)  # here
    return np.sum(z.real)


def in_single_precision(x):
    y = np.exp(30 * x.astype(np.float32))  # here
    return np.sum(np.stack([y, y]))


def through_another_domain(x):
    y = np.sqrt(x - 0.5)  # here
    return np.sum(np.arccosh(y + 2))


@s2sad.custom_vjp
def badly_ruled(x):
    return 2 * x


badly_ruled.defvjp(lambda x: (2 * x, x), lambda x, dy: (dy / x,))


def by_a_rule(x):
    return np.sum(badly_ruled(x) ** 2 + badly_ruled(x))  # here


CULPRITS = {
    steep: "the derivative of numpy.sqrt gave inf",
    outside_the_domain: "numpy.log gave NaN",
    overflows_in_a_loop: "numpy.exp gave inf",
    drops_one_and_keeps_another: "numpy.arccos gave NaN",
    spoils_another_element: "numpy.log gave NaN",
    drops_the_nan_of_the_same_call: "the derivative of numpy.sqrt gave inf",
    overwrites_the_first: "the operator / gave inf",
    on_scalars: "the derivative of math.sqrt gave inf",
    without_a_derivative: "numpy.log gave NaN",
    from_the_data: "the operator - was given NaN",
    on_the_general_path: "the operator / gave inf",
    of_a_complex_number: "the derivative of numpy.sqrt gave NaN",
    in_single_precision: "numpy.exp gave inf",
    through_another_domain: "numpy.sqrt gave NaN",
    by_a_rule: "the derivative of badly_ruled gave inf",
}


@pytest.mark.parametrize("function", CULPRITS, ids=lambda function: function.__name__)
def test_the_culprit_is_named(function):
    assert_blames(CULPRITS[function], grad(function, debug=True), X)
    assert_allclose(X, [0, 1, 4])


def test_through_a_solver():
    brentq = pytest.importorskip("scipy.optimize").brentq

    def root(x):
        shift = np.sqrt(x[0])  # here
        return brentq(lambda t: t**3 - shift - 1, 0, 5)

    assert_blames(CULPRITS[steep], grad(root, debug=True), X)


OPERATORS = {
    "value_and_grad": lambda x: s2sad.value_and_grad(steep, debug=True)(x)[1],
    "checkpoint": lambda x: grad(steep, debug=True, checkpoint=True, strict=True)(x),
    "forward": lambda x: grad(steep, debug=True, backend=backends.Forward())(x),
    "jvp": lambda x: s2sad.jvp(steep, (x,), (np.ones(3),), debug=True)[1],
    "vjp": lambda x: s2sad.vjp(steep, x, debug=True)[1](1.0)[0],
    "linearize": lambda x: s2sad.linearize(steep, x, debug=True)[1](np.ones(3)),
    "jacobian": lambda x: s2sad.jacobian(steep, debug=True)(x),
    "lazy": lambda x: s2sad.lazy_gradient(steep, debug=True)(x).todense()[0],
}


@pytest.mark.parametrize("name", OPERATORS)
def test_each_operator(name):
    expected = 1.5 / np.sqrt(X + 1)
    assert_allclose(OPERATORS[name](X + 1), np.sum(expected) if name in ("jvp", "linearize") else expected)
    assert_blames(CULPRITS[steep], OPERATORS[name], X)


def test_second_derivatives():
    def curved(x):
        y = x**1.5  # here
        return np.sum(y)

    assert_allclose(grad(curved, debug=True)(X), 1.5 * np.sqrt(X))
    second = "the derivative of the derivative of the operator ** gave inf"
    assert_blames(second, s2sad.hessian(curved, debug=True), X)
    assert_blames(second, s2sad.hvp(curved, debug=True), X, np.ones(3))
    assert_blames("numpy.log gave NaN", s2sad.hessian(outside_the_domain, debug=True), X)


@pytest.mark.exhaustive
def test_native_code_is_checked_on_every_call():
    gradient = grad(steep, debug=True, jit=True)
    assert "native" in gradient.explain(X + 1)
    for _ in range(2):
        assert_allclose(gradient(X + 1), 1.5 / np.sqrt(X + 1))
    assert_blames(CULPRITS[steep], gradient, X)


def test_the_calls_that_led_there():
    def outer(x):
        return 2 * steep(x)

    assert "in outer\n    return 2 * steep(x)" in assert_blames(CULPRITS[steep], grad(outer, debug=True), X)


@pytest.mark.parametrize("jit", [False, True])
def test_side_effects_happen_once(jit, capsys):
    rng, twin = np.random.default_rng(0), np.random.default_rng(0)

    def noisy(x):
        print("called")
        return steep(x * rng.random())

    gradient = grad(noisy, debug=True, jit=jit)
    assert_blames(CULPRITS[steep], gradient, X)
    assert_allclose(gradient(X + 1), 1.5 * np.sqrt(twin.random(2)[1] / (X + 1)))
    assert capsys.readouterr().out == "called\n" * 2


def test_what_never_reaches_the_gradient_is_no_error():
    def masked(x):
        return np.sum(np.where(x > 0, x * np.log(x), 0.0)) + np.nan, np.nan

    expected = [0, 1, 1 + math.log(4)]
    assert_allclose(grad(masked, has_aux=True, debug=True)(X)[0], expected)
    assert_allclose(s2sad.jacobian(masked, has_aux=True, debug=True)(X)[0], expected)
    assert_allclose(s2sad.vjp(masked, X, has_aux=True, debug=True)[1](1.0)[0], expected)


def test_a_cotangent_that_holds_nan():
    with pytest.raises(FloatingPointError, match=r"(?s)derivative of numpy\.sin was given NaN.*cotangent"):
        s2sad.vjp(lambda x: np.sin(x), X, debug=True)[1](DATA)
    with pytest.raises(FloatingPointError, match=r"(?s)no single operation.*cotangent"):
        s2sad.vjp(lambda x: x, X, debug=True)[1](DATA)


def test_what_it_does_not_change():
    assert np.isinf(grad(steep)(X)[0])
    with pytest.raises(s2sad.DifferentiationError):
        grad(on_the_general_path, debug=True, strict=True)(X)
    with pytest.raises(TypeError, match="not those of FiniteDifference"):
        grad(steep, debug=True, backend=backends.FiniteDifference())
