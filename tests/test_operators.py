"""The interface: how grad, value_and_grad, jvp and vjp are called, and what they give back."""

import collections
import dataclasses
import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import s2sad
from s2sad import grad, jvp, value_and_grad, vjp

X = np.array([0.5, -1.0, 2.0])


def weighted(x, w, scale=2.0, *, shift=0.0):
    return scale * np.sum(w * (x - shift) ** 2)


def test_decorator_with_and_without_arguments():
    @grad
    def plain(x):
        """Cubed."""
        return x**3

    @grad(argnums=(0, 1))
    def both(x, y):
        return x * y**2

    assert (plain(2.0), plain.primal(2.0), plain.__name__, plain.__doc__) == (12.0, 8.0, "plain", "Cubed.")
    assert both(2.0, 3.0) == (9.0, 12.0)


def test_methods_count_arguments_after_self():
    class Model:
        def __init__(self, data):
            self.data = data

        @grad
        def slope(self, w):
            return np.sum((w - self.data) ** 2)

        def loss(self, w):
            return np.sum(w * self.data)

        __call__ = loss

    model = Model(X)
    assert_allclose(model.slope(2 * X), 2 * X)
    assert model.slope.primal(X) == 0
    assert_allclose(grad(model.loss)(X), X)
    model.data = 3 * X
    assert_allclose(grad(model)(X), 3 * X)


def test_argnums_by_name_position_and_default():
    assert_allclose(grad(weighted, "w")(X, w=X), 2 * X**2)
    assert_allclose(grad(weighted, -1)(X, X), 2 * X**2)
    assert grad(weighted, "scale")(X, X) == grad(weighted, 2)(X, X) == np.sum(X**3)
    shift, x = grad(weighted, ("shift", 0))(X, X, shift=1.0)
    assert_allclose(x, 4 * X * (X - 1))
    assert shift == pytest.approx(-x.sum())


def test_star_arguments_partials_and_ufuncs():
    assert grad(lambda *xs: xs[0] * xs[2], 2)(2.0, 3.0, 4.0) == 2.0
    assert_allclose(grad(functools.partial(weighted, w=X, scale=1.0))(X), 2 * X**2)
    assert grad(np.sin)(0.3) == np.cos(0.3)


def test_two_lambdas_on_one_line():
    square, cube = (lambda x: x**2), (lambda x: x**3)
    assert (grad(square)(3.0), grad(cube)(3.0)) == (6.0, 27.0)


def test_has_aux():
    def f(x):
        residual = x - 1
        return np.sum(residual**2), {"residual": residual, "label": "fit"}

    gradient, aux = grad(f, has_aux=True)(X)
    assert_allclose(gradient, 2 * (X - 1))
    assert_array_equal(aux["residual"], X - 1)
    (value, aux), _ = value_and_grad(f, has_aux=True)(X)
    assert (value, aux["label"]) == (5.25, "fit")
    assert_allclose(vjp(f, X, has_aux=True)[1](1.0)[0], gradient)
    assert jvp(f, (X,), (X,), has_aux=True)[1] == pytest.approx(gradient @ X)


Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True)
class Layer:
    weights: np.ndarray
    depth: int = 2


class Plain:
    def __init__(self, gain):
        self.gain, self.name = gain, "plain"


def test_a_gradient_mirrors_its_argument():
    def f(p):
        return np.sum(p["layer"].weights * p["pair"].a) * p["plain"].gain + abs(p["pair"].b[0]) * p["layer"].depth

    pair = Pair(np.float32(2), [3 + 4j, True, np.arange(2)])
    g = grad(f)({"layer": Layer(X.astype(np.float32)), "pair": pair, "plain": Plain(0.5), "unused": np.ones((2, 1))})
    assert (type(g["layer"]), g["layer"].weights.dtype, g["layer"].depth) == (Layer, np.float32, None)
    assert (type(g["pair"]), type(g["pair"].a), type(g["plain"].gain), g["plain"].name) == (
        Pair,
        np.float32,
        float,
        None,
    )
    assert g["pair"].b == [pytest.approx(1.2 + 1.6j), None, None]
    assert_array_equal(g["unused"], np.zeros((2, 1)), strict=True)


def test_a_long_list_stays_a_loop():
    def f(values):
        total = 0.0
        for i in range(1, len(values)):
            total += values[i] * values[i - 1]
        return total

    gradient = grad(f)
    assert gradient([1.0] * 500) == [1.0, *[2.0] * 498, 1.0]
    assert gradient.source([1.0] * 500) == gradient.source([1.0] * 40)


def test_integers_are_promoted():
    assert_array_equal(grad(lambda x: np.sum(x**2))(np.arange(3)), [0.0, 2.0, 4.0], strict=True)
    assert repr(grad(lambda x: 1 / x)(2)) == "-0.25"


@pytest.mark.parametrize("dtype", [np.float16, np.longdouble])
def test_rare_precisions_stay(dtype):
    assert_array_equal(grad(lambda x: np.mean(3 * x * x))(X.astype(dtype)), (2 * X).astype(dtype), strict=True)


def test_one_array_passed_twice():
    a, b = grad(lambda x, y: np.sum(x + y), (0, 1))(X, X)
    a += 1
    assert_array_equal(b, np.ones(3))


def test_gradients_of_a_mean_can_be_written():
    gradient = grad(np.mean)(X)
    gradient[0] = 5
    assert_allclose(gradient, [5, 1 / 3, 1 / 3])


def test_none_marks_an_inactive_leaf():
    def f(p, q):
        return {"sum": p[0] * p[1] * q, "count": 3}

    value, tangent = jvp(f, ((2.0, 3.0), 4.0), ((None, 1.0), None))
    assert (value, tangent) == ({"sum": 24.0, "count": 3}, {"sum": 8.0, "count": None})
    assert jvp(f, ((2.0, 3.0), 4.0), ((1.0, None), None))[1]["sum"] == 12.0
    assert jvp(f, ((2.0, 3.0), 4.0), (None, None))[1]["sum"] == 0.0


def test_vjp_takes_every_argument_by_default():
    _, pullback = vjp(lambda x, y: (x * y, x), X, 2.0)
    dx, dy = pullback((np.ones(3), None))
    assert_array_equal(dx, [2, 2, 2])
    assert dy == X.sum()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: grad(lambda x: x * 2)(X), TypeError, "real scalar.*vjp"),
        (lambda: grad(lambda x: x * 1j)(1.0), TypeError, "real scalar.*vjp"),
        (lambda: grad(lambda x: (x, x))(1.0), TypeError, "real scalar.*vjp"),
        (lambda: grad(lambda x: None)(1.0), TypeError, "real scalar"),
        (lambda: grad(lambda x: x if x[0] > 0 else x[0])(X), TypeError, "real scalar.*vjp"),
        (lambda: grad(lambda x: x, has_aux=True)(1.0), TypeError, "pair"),
        (lambda: grad(weighted, 5)(X, X), ValueError, "argnums 5 is out of range"),
        (lambda: grad(weighted, "v")(X, X), ValueError, "'v'.*x, w, scale"),
        (lambda: grad(weighted, (0, "x"))(X, X), ValueError, "twice"),
        (lambda: grad(weighted, 1.5), TypeError, "argnums must be"),
        (lambda: grad(weighted, X), TypeError, "argnums must be"),
        (lambda: grad(np.sin)(X), TypeError, "but the function returns"),
        (lambda: grad(weighted)("1.5", X), TypeError, "'x'.*string"),
        (lambda: grad(weighted)(X, "1.5"), TypeError, "string .'1.5'. is used where a number"),
        (lambda: grad(weighted)(True, X), TypeError, "'x'.*bool"),
        (lambda: grad(weighted)(np.array(["a"]), X), TypeError, "'x'"),
        (lambda: grad(weighted)(np.ma.array(X), X), TypeError, "MaskedArray"),
        (lambda: grad(weighted)(X), TypeError, "missing.*'w'"),
        (lambda: grad(3.0), TypeError, "only a function"),
        (lambda: jvp(np.sin, (X,), (np.ones(2),)), ValueError, r"shape \(2,\).*\(3,\)"),
        (lambda: jvp(np.sin, (X,), (1j * X,)), TypeError, "complex128"),
        (lambda: jvp(np.sin, X, X), TypeError, "tuples"),
        (lambda: jvp(np.sin, (X,), (X, X)), ValueError, "1 primals but 2 tangents"),
        (lambda: jvp(lambda p: p[0], ((X, X),), ((X,),)), ValueError, "structure"),
        (lambda: vjp(np.sin, X)[1](1.0), ValueError, r"cotangent has shape \(\)"),
        (lambda: vjp(lambda x: (x, x), X)[1]((X,)), ValueError, "2 items"),
        (lambda: grad(eval("lambda x: x * x"))(1.0), s2sad.DifferentiationError, "no source"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_explain_lists_each_function():
    def inner(x):
        return np.sin(x)

    def outer(x):
        return np.sum(inner(x))

    first, second = grad(outer).explain(X).splitlines()
    assert "outer (" in first and first.endswith(": compiled")
    assert "inner (" in second and "compiled" in second


def test_a_parameter_whose_tangent_would_be_named_by_a_keyword(options):
    def f(el, ef, el_):
        return el * el * ef + el_

    assert s2sad.jvp(f, (2.0, 3.0, 1.0), (1.0, 0.5, 7.0), **options) == (13.0, 21.0)
    assert s2sad.grad(f, (0, 1, 2), **options)(2.0, 3.0, 1.0) == (12.0, 4.0, 1.0)
