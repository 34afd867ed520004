"""Rules that users give: custom_jvp, custom_vjp, templates and stop_gradient."""

import ctypes
import ctypes.util
import functools

import numpy as np
import pytest
from checking import assert_right
from numpy.testing import assert_allclose

import s2sad
from s2sad import DifferentiationError, custom_jvp, custom_vjp, grad, hessian, jacobian, jvp, rules, stop_gradient

X = np.array([0.3, 0.7, 1.1])
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
for name in ("j0", "j1", "sinh", "cosh"):
    getattr(LIBM, name).restype, getattr(LIBM, name).argtypes = ctypes.c_double, [ctypes.c_double]


@custom_jvp
def softplus(x):
    return np.log(1 + np.exp(x))


@softplus.defjvp
def softplus_rule(primals, tangents):
    (x,), (dx,) = primals, tangents
    return softplus(x), (1 - 1 / (1 + np.exp(x))) * dx


@custom_vjp
def clipped(x, limit):
    return x


clipped.defvjp(lambda x, limit: (x, limit), lambda limit, dy: (np.clip(dy, -limit, limit), None))


@custom_vjp
def product(a, b):
    return np.sin(a) * b


def product_forward(a, b):
    return product(a, b), (np.cos(a), np.sin(a), b)


def product_backward(residuals, dy):
    cos, sin, b = residuals
    dy *= 1.0
    return dy * cos * b, np.sum(dy * sin)


product.defvjp(product_forward, product_backward)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_forward_rule_serves_both_modes_and_every_order(options):
    assert grad(softplus, **options)(1000.0) == 1
    assert jvp(softplus, (1000.0,), (2.0,), **options)[1] == 2
    assert_right(lambda x: softplus(x**2) * x, X, **options)
    slope = 1 / (1 + np.exp(-X))
    assert_allclose(hessian(lambda x: np.sum(softplus(x)), **options)(X), np.diag(slope * (1 - slope)))
    assert grad(grad(grad(softplus)), **options)(0.0) == pytest.approx(0)


def test_the_rule_is_used_at_every_level(options):
    @custom_jvp
    def f(x):
        return x

    f.defjvp(lambda primals, tangents: (f(primals[0]), 3 * f(primals[0]) * tangents[0]))
    assert grad(grad(grad(f)), **options)(2.0) == 54
    assert grad(lambda x: grad(lambda y: y * f(x))(1.0), **options)(2.0) == 6


def test_a_backward_rule(options):
    assert_allclose(grad(lambda x: np.sum(clipped(x, 1.0) ** 2), **options)(X), [0.6, 1, 1])
    assert_allclose(
        jacobian(lambda x: np.tile(product(x, 2.0), 2), **options)(X), np.tile(np.diag(2 * np.cos(X)), (2, 1))
    )
    assert_allclose(hessian(lambda x: np.sum(product(x, 2.0)), **options)(X), np.diag(-2 * np.sin(X)))

    def overwrites(a, b):
        a = a * 1
        y = product(a, b)
        a[:] = y * y
        y += a
        return y

    assert_right(overwrites, X, 2.0, wrt=(0, 1))


def test_rules_with_trees_keywords_and_other_arguments(options):
    @functools.partial(custom_vjp, nondiff_argnums=(0,))
    def f(scale, p, power=2):
        return {"y": scale(p["x"]) ** power, "n": 3}

    f.defvjp(
        lambda scale, p, power: (f(scale, p, power), power),
        lambda scale, power, d: ({"x": scale(power * d["y"])}, None),
    )
    assert grad(lambda x: f(lambda v: 10 * v, {"x": x}, 3)["y"], **options)(1.0) == 30
    assert grad(lambda x: f(abs, p={"x": x})["y"])(1.0) == 2


def test_rules_around_compiled_code(options):
    @custom_jvp
    def bessel(x):
        return LIBM.j0(x)

    @custom_vjp
    def sinh(x):
        return LIBM.sinh(x)

    bessel.defjvp(lambda primals, tangents: (bessel(*primals), -LIBM.j1(primals[0]) * tangents[0]))
    sinh.defvjp(lambda x: (sinh(x), x), lambda x, dy: (LIBM.cosh(x) * float(dy),))
    assert_right(lambda x: bessel(x * x) * x, 0.8, **options)
    assert_right(lambda x: sinh(x * x) * x, 0.8)


def test_rules_can_be_native():
    gradient = grad(lambda x: np.sum(product(softplus(x), 2.0)), jit=True)
    assert_allclose(gradient(X), 2 * np.cos(softplus(X)) / (1 + np.exp(-X)))
    assert gradient.explain(X).splitlines()[0].endswith(": native")


def test_bad_rules():
    def closes_over(a):
        f = custom_jvp(lambda x: a * x)
        f.defjvp(lambda primals, tangents: (a * primals[0], a * tangents[0]))
        return f(a)

    with pytest.raises(DifferentiationError, match="not one of the arguments that its rule covers"):
        grad(closes_over)(2.0)
    f = custom_jvp(lambda x: x)
    with pytest.raises(DifferentiationError, match="has no rule yet"):
        grad(f)(2.0)
    f.defjvp(lambda primals, tangents: (primals[0], np.clip(tangents[0], -1, 1)))
    with pytest.raises(DifferentiationError, match="not linear in its tangents"):
        grad(f)(2.0)

    def rounds(primals, tangents):
        whole = np.zeros(len(tangents[0]), int)
        whole[:] = 30 * tangents[0]
        return primals[0], whole * tangents[0]

    f.defjvp(rounds)
    with pytest.raises(DifferentiationError, match="not linear in its tangents"):
        grad(lambda x: np.sum(f(x)))(X)

    def writes(x):
        tail = x[1:]
        tail *= 2
        return x * 1

    h = custom_vjp(writes)
    h.defvjp(lambda x: (writes(x), None), lambda _, dy: (dy,))
    with pytest.raises(DifferentiationError, match="writes an argument"):
        grad(lambda x: np.sum(h(x) * x))(X)
    g = custom_vjp(lambda x: x)
    g.defvjp(lambda x: (x, None), lambda _, dy: dy)
    with pytest.raises(TypeError, match="must return a tuple"):
        grad(g)(2.0)
    g.defvjp(lambda x: (x, None), lambda _, dy: (dy[:2],))
    with pytest.raises(ValueError, match=r"backward rule's result\[0\] has shape \(2,\)"):
        grad(lambda x: np.sum(g(x)))(X)


@pytest.mark.parametrize("kind", [custom_vjp, custom_jvp])
@pytest.mark.parametrize("jit", [False, True])
def test_code_that_is_not_compiled_may_read_an_argument_but_not_write_it(kind, jit, options):
    def with_rule(unseen):
        f = kind(lambda x, y: (unseen(x, y), 2 * x)[1])
        if kind is custom_vjp:
            f.defvjp(lambda x, y: (f(x, y), None), lambda _, dy: (2 * dy, 0 * dy))
        else:
            f.defjvp(lambda primals, tangents: (f(*primals), 2 * tangents[0]))
        return grad(lambda x, y: np.sum(f(x, y) * x) + np.nansum(y), jit=jit, **options)

    other = np.where(X.min() < X, X, np.nan)
    np.testing.assert_allclose(with_rule(eval("lambda x, y: x.sum()"))(X, other), 4 * X)
    for name in "xy":
        with pytest.raises(DifferentiationError, match="writes an argument"):
            with_rule(eval(f"lambda x, y: {name}.fill(2.0)"))(X, other)
    assert np.nanmax(other) == X.max()


def test_stop_gradient(options):
    def f(x):
        frozen = stop_gradient({"x": x, "first": x[0], "n": 2})
        return np.sum(x**2 * frozen["x"]) * frozen["n"] + frozen["first"]

    assert_allclose(grad(f, **options)(X), 4 * X**2)
    assert_allclose(hessian(f, **options)(X), np.diag(4 * X))


SIGN = -1.0


def test_templates_for_compiled_functions(options, monkeypatch):
    j0, j1 = np.frompyfunc(LIBM.j0, 1, 1), np.vectorize(LIBM.j1, [float])

    def bessel(x):
        return np.asarray(j0(x), float)[()]

    gradient = grad(lambda x: np.sum(bessel(x)), **options)
    with pytest.raises(DifferentiationError):
        gradient(X)

    @rules.elementwise(bessel)
    def partial(x):
        return SIGN * j1(x)

    assert_right(lambda x: bessel(x * x), X, **options)
    assert_allclose(gradient(X), -j1(X))
    monkeypatch.setitem(globals(), "SIGN", 2.0)
    assert_allclose(gradient(X), 2 * j1(X))


def test_templates_for_a_numba_function(options):
    numba = pytest.importorskip("numba")

    @numba.njit
    def running_total(x):
        return np.cumsum(x)

    @rules.linear(running_total)
    def adjoint(x, *, dy):
        return running_total(dy[::-1].copy())[::-1]

    assert_right(lambda x: running_total(x**2) * x, X, **options)
    assert_allclose(
        s2sad.hvp(lambda x: np.sum(running_total(x) ** 2), **options)(X, X),
        grad(lambda x: np.sum(np.cumsum(x) ** 2))(X),
    )


def test_a_template_applies_to_the_function_that_an_operator_is_given(options):
    def scale(x, k=2.0):
        return x * k

    gradient = grad(scale, **options)
    assert gradient(1.0) == 2
    rules.elementwise(scale)(lambda x, k=2.0: (7.0, 5.0))
    assert gradient(1.0) == jacobian(scale, **options)(1.0) == jvp(scale, (1.0,), (1.0,), **options)[1] == 7
    assert grad(scale, "k", **options)(1.0) == grad(scale, 1, **options)(1.0) == 5
    with pytest.raises(AssertionError):
        s2sad.check_grads(scale, (1.0,), order=1)


class Settings:
    gain = 3.0


def test_a_template_sees_changes_behind_its_helpers(monkeypatch):
    def gain():
        return Settings.gain

    def amplify(x):
        return Settings.gain * x

    rules.elementwise(amplify)(lambda x: gain() + 0 * x)
    gradient = grad(lambda x: amplify(x) + amplify(1.0) * x)
    assert gradient(2.0) == 6
    monkeypatch.setattr(Settings, "gain", 4.0)
    assert gradient(2.0) == 8


def test_a_template_may_write_its_own_arrays(options):
    def flipped(x):
        return np.concatenate([[0.0], -2 * x[1:]])

    @rules.linear(flipped)
    def adjoint(x, *, dy):
        negated = -dy
        negated[0] = 0
        return 2 * negated

    assert_right(lambda x: flipped(x**2) + x, X, **options)


def test_a_linear_template_that_keeps_the_shape_need_not_be_elementwise(options):
    def backwards(x):
        return x[::-1].copy()

    rules.linear(backwards, broadcasts=True)(lambda x, *, dy: backwards(dy))
    assert_allclose(jacobian(lambda x: backwards(x * x), **options)(X), np.diag(2 * X)[::-1])


def test_a_function_that_cannot_have_a_template():
    with pytest.raises(TypeError, match="wrap it in a Python one"):
        rules.constant(LIBM.j0)


def test_emit_says_that_it_reads_the_source_of_a_function_with_a_template(project):
    source = "from s2sad import rules\n\ndef double(x):\n    return 2 * x\n\nrules.elementwise(double)(lambda x: 2)"
    project.write("model.py", source)
    done = project.s2sad("emit", "model.py:double", "--args", "f64")
    assert "def grad_double" in done.stdout and "has a rule, but is read from its source" in done.stderr
