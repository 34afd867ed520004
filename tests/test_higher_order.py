"""Jacobians, Hessians and derivatives of derivatives, on both paths."""

import dataclasses
import math

import numpy as np
import pytest
import stepwise
from cases import core
from checking import assert_right, real
from numpy.testing import assert_allclose

import s2sad
from s2sad import derivative, grad, hessian, hvp, jacobian, jvp, linear_transpose, linearize, vjp

X, V = np.array([0.3, 0.7, 1.1]), np.array([1.0, -2.0, 0.5])


def stencil(x):
    return np.sin(x[1:]) * x[:-1]


def stencil_jacobian(x):
    n = len(x)
    return np.eye(n - 1, n) * np.sin(x[1:, None]) + np.eye(n - 1, n, 1) * (np.cos(x[1:]) * x[:-1])[:, None]


def cubic(x):
    y = x.copy()
    for i in range(1, len(y)):
        y[i] = y[i] * x[i - 1]
    return y[1] * y[2] + np.sum(x**3)


def cubic_hessian(x):
    a, b, c = x
    return np.diag(6 * x) + np.array([[0, 2 * b * c, b * b], [2 * b * c, 2 * a * c, 2 * a * b], [b * b, 2 * a * b, 0]])


def test_jacobians_of_wide_and_tall_functions(options):
    assert_allclose(jacobian(stencil, **options)(X), stencil_jacobian(X))
    tall = jacobian(lambda x: np.outer(x, np.arange(4.0)), **options)(X)
    assert_allclose(tall, np.eye(3)[:, None, :] * np.arange(4.0)[:, None])
    assert jacobian(lambda a: a.T, **options)(np.ones((2, 3))).shape == (3, 2, 2, 3)
    assert jacobian(lambda x: x[:0], **options)(X).shape == (0, 3)
    assert jacobian(stencil, **options)(X.astype(np.float32)).dtype == np.float32
    assert_allclose(jacobian(stencil, **options)(np.arange(3)), stencil_jacobian(np.arange(3.0)))


@pytest.mark.parametrize("rows", [2, 5])
def test_the_primal_runs_once(rows, options, capsys):
    def noisy(x):
        print("ran")
        return np.ones((rows, 3)) @ x**2

    value, found = s2sad.value_and_jacobian(noisy, **options)(X)
    assert capsys.readouterr().out == "ran\n"
    assert_allclose(value, np.full(rows, X @ X))
    assert_allclose(found, np.tile(2 * X, (rows, 1)))


@dataclasses.dataclass
class Model:
    weights: np.ndarray
    bias: float
    layers: int


def test_jacobians_of_trees(options):
    def f(model, scale):
        return {"y": model.weights * model.bias * scale, "total": (model.bias**2, "label")}

    found = jacobian(f, (0, "scale"), **options)(Model(X, 2.0, 1), scale=3.0)
    (by_model, by_scale), ((total_by_model, total_by_scale), label) = found["y"], found["total"]
    assert_allclose(by_model.weights, 6 * np.eye(3))
    assert_allclose(by_model.bias, 3 * X)
    assert_allclose(by_scale, 2 * X)
    assert (by_model.layers, label, total_by_model.bias, total_by_scale) == (None, None, 4, 0)


def test_derivative(options):
    value, (first, second) = s2sad.value_and_derivative(lambda t: (np.exp(1j * t * X), t**2), **options)(2)
    assert_allclose(first, 1j * X * value[0])
    assert second == 4
    with pytest.raises(TypeError, match="scalar"):
        derivative(stencil, **options)(X)


def test_hessians(options):
    value, gradient, second = s2sad.value_grad_and_hessian(cubic, **options)(X)
    assert_allclose([value, *gradient], [cubic(X), *grad(cubic)(X)])
    assert_allclose(second, cubic_hessian(X))
    assert_allclose(hvp(cubic, **options)(X, V), cubic_hessian(X) @ V)
    assert_allclose(jacobian(grad(cubic), **options)(X), cubic_hessian(X))
    assert_allclose(grad(lambda x: grad(cubic)(x) @ V, **options)(X), cubic_hessian(X) @ V)
    assert_allclose(hessian(lambda x: x**3, **options)(X)[1], np.diag([0, 6 * X[1], 0]))


def test_hessians_with_other_arguments_and_aux(options):
    def f(a, x, power=3):
        return a * np.sum(x**power), {"mean": np.mean(x)}

    ((value, aux), blocks) = s2sad.value_and_hessian(f, (0, 1), has_aux=True, **options)(2.0, X, power=2)
    assert (value, aux) == (f(2.0, X, 2)[0], {"mean": np.mean(X)})
    assert blocks[0][0] == 0
    assert_allclose([blocks[0][1], blocks[1][0]], [2 * X, 2 * X])
    assert_allclose(blocks[1][1], 4 * np.eye(3))
    product, aux = hvp(lambda x, a: f(a, x), has_aux=True, **options)(X, V, 2.0)
    assert_allclose(product, 12 * X * V)


def test_the_hessian_of_real_through_complex(options):
    (x,) = core.real_through_complex.case.args
    a, b, w, zero = *(np.diag(part) for part in x.reshape(3, 3)), np.zeros((3, 3))
    closed_form = 2 * np.block([[w, zero, a], [zero, w, b], [a, b, zero]])
    assert_allclose(hessian(core.real_through_complex, **options)(x), closed_form, rtol=1e-14, atol=0)


def test_hessians_at_zero_and_at_an_exact_fit(options):
    assert_allclose(hessian(lambda x: np.linalg.norm(x) ** 2, **options)(np.zeros(2)), 2 * np.eye(2))
    assert hessian(lambda x: abs(1j * x) ** 2, **options)(0.0) == 2
    assert_allclose(hessian(lambda x: np.sum((np.log(x) - np.log(X)) ** 2), **options)(X), np.diag(2 / X**2))


def bell(r):
    return -np.exp(-(r**2))


def square_within_reach(x):
    r = np.linalg.norm(x, 2)
    return r * r if r < 1 else r


def square_of_what_was_replaced(x):
    r = np.abs(x)
    r[:] = 2 * x
    return np.sum(r**2) / 4


SQUARES = {
    "hypot": lambda x: np.hypot(x[0], x[1]) ** 2,
    "math.hypot": lambda x: np.square(math.hypot(x[0], x[1], 0)),
    "std": lambda x: np.std(np.concatenate([x, -x]), ddof=2) ** 2,
    "np.square": lambda x: np.sum(np.square(np.abs(1j * x))),
    "product": lambda x: np.sum(abs(x) * abs(x)),
    "root in a helper": lambda x: bell(np.sqrt(x @ x)),
    "in a branch": square_within_reach,
    "replaced": square_of_what_was_replaced,
}


@pytest.mark.parametrize("name", SQUARES)
def test_the_square_of_a_magnitude_is_smooth_at_zero(name, options):
    assert_allclose(hvp(SQUARES[name], **options)(np.zeros(2), V[:2]), 2 * V[:2])


def test_the_square_of_a_magnitude_keeps_its_dtype_and_its_nans():
    def squares(x, n):
        return np.hypot(x, 2) ** 2, np.hypot(x, n) ** 2, np.abs(n) ** 2.0, np.sqrt(x - 1) ** 2

    x, n = X.astype(np.float32), np.array([1, 2, 2**40])
    with np.errstate(invalid="ignore"):
        values, _ = jvp(lambda x: jvp(squares, (x, n), (x, None))[0], (x,), (x,), strict=True)
        for value, plain in zip(values, squares(x, n), strict=True):
            assert_allclose(value, plain, rtol=1e-6, strict=True)


def test_complex_arguments(options):
    z = X + 1j * V
    for operator in (jacobian, hessian):
        with pytest.raises(TypeError, match=r"holomorphic=True.*jvp or vjp"):
            operator(lambda z: np.sum(z**3), **options)(z)
    assert_allclose(jacobian(stencil, holomorphic=True, **options)(z), stencil_jacobian(z))
    assert_allclose(jacobian(lambda z: np.sum(z**3), holomorphic=True, **options)(z), 3 * z**2)
    assert_allclose(hessian(lambda z: np.sum(z**3), holomorphic=True, **options)(z), np.diag(6 * z))
    assert_allclose(jacobian(lambda x: np.sum(np.exp(1j * x)), **options)(X), 1j * np.exp(1j * X))
    for function in (np.conj, np.abs, lambda z: np.sum(z.real)):
        with pytest.raises(ValueError, match="not holomorphic"):
            jacobian(function, holomorphic=True, **options)(z)


def test_any_order(options):
    f = lambda x: math.sin(2 * x)  # noqa: E731
    for order, operator in enumerate([grad, derivative, grad, derivative], 1):
        f = operator(f, **options)
        assert f(0.3) == pytest.approx(2**order * math.sin(0.6 + order * math.pi / 2))


def test_the_levels_are_not_confused(options):
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0), **options)(1.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(x), **options)(3.0) == 6
    assert derivative(lambda x: x * derivative(lambda y: x + y)(x), **options)(2.0) == 1
    assert grad(lambda x: jvp(lambda y: x * y * y, (x,), (x,))[1], **options)(2.0) == 24


def descend(rate, x):
    for _ in range(3):
        x = x - rate * grad(cubic)(x)
    return np.sum(x**2)


def newton_step(x):
    return x - np.linalg.solve(hessian(cubic)(x), grad(cubic)(x))


def pulled_twice(x, w):
    y, pull = vjp(stencil, x)
    x = x * 2
    return pull(w * y)[0] * x + pull(y)[0]


def pushed_and_transposed(x, v):
    y, push = linearize(stencil, x)
    return linear_transpose(push, x)(push(v) * y)[0]


def overwritten_after_linearising(x, v):
    x, v = x * 1, v * 1
    _, push = linearize(stencil, x)
    x[:] = 0
    first = push(v)
    v[:] = v**2
    return first * push(v)


def with_aux(x):
    gradient, aux = grad(lambda y: (np.sum(y**3 * x), y * x), has_aux=True)(x)
    return gradient * aux


def inner_writes_its_arguments(x, scratch):
    def f(y, scratch):
        y *= y
        scratch[:] = y * scratch
        return np.sum(scratch * y)

    return grad(f)(x, scratch) * x * scratch


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("function", "args"),
    [
        (descend, (0.01, X)),
        (newton_step, (X,)),
        (pulled_twice, (X, V[:2])),
        (pushed_and_transposed, (X, V)),
        (overwritten_after_linearising, (X, V)),
        (with_aux, (X,)),
        (inner_writes_its_arguments, (X, V)),
    ],
)
def test_functions_that_differentiate(function, args, options):
    assert_right(function, *args, wrt=tuple(range(len(args))), **options)


def test_a_hessian_whose_adjoint_is_updated_in_place(options):
    def f(x):
        y = x * 2
        return np.sum(np.sin(x[1:] * y[:-1])) + np.mean(np.sin(y))

    assert_allclose(hessian(f, **options)(X), [hvp(f)(X, unit) for unit in np.eye(3)])
    assert_right(grad(f), X)


def test_a_hessian_through_a_view_of_one_element(options):
    def f(x):
        y = np.cos(x)
        y[0] = y[2, ...]
        return np.sum(np.sin(x + y))

    assert_allclose(hessian(f, **options)(X), [hvp(f)(X, unit) for unit in np.eye(3)])


def test_a_loop_that_starts_from_none(options):
    def f(x):
        last, count = None, 0
        while count < 2:
            count += 1
            last = np.sin(x) * count
        return last[0] ** 2

    assert_right(lambda x: jvp(f, (x,), (V,))[1], X, **options)
    assert_right(grad(f), X, **options)


def test_long_lists():
    def f(items):
        return np.sum(np.array(items) ** 3) + items[0] * items[1]

    items = real(20).tolist()
    expected = 6 * np.array(items) + (np.arange(20) < 2)
    assert_allclose(hvp(f)(items, [1.0] * 20), expected)
    with stepwise.forced():
        assert_allclose(hvp(f)(items, [1.0] * 20), expected)
    assert_allclose(np.sum(hessian(f)(items), 1), expected)


def test_recursion():
    def power(x, n):
        return 1.0 if n == 0 else x * power(x, n - 1)

    assert hessian(power)(2.0, 5) == 160


def test_linearize_does_not_run_the_function_again(options, capsys):
    def f(x, a):
        print("ran")
        return np.sum(np.exp(a * x))

    x, a = np.array([1.0, 2.0]), np.array([2.0, 3.0])
    point = x.copy()
    value, push = linearize(lambda x: f(x, a), point, **options)
    point[:] = np.nan
    assert value == np.sum(np.exp(a * x))
    assert_allclose([push(np.eye(2)[0]), push(np.eye(2)[1])], a * np.exp(a * x), rtol=1e-14)
    assert_allclose(linear_transpose(push, x)(2.0), [2 * a * np.exp(a * x)], rtol=1e-10)
    assert_allclose(grad(lambda v: push(v) ** 2)(x), 2 * push(x) * a * np.exp(a * x))
    assert capsys.readouterr().out == "ran\n"


def test_a_pullback_can_be_differentiated():
    _, pull = vjp(stencil, X)
    assert_right(lambda w: pull(w**2)[0], V[:2])


def test_linear_transpose(options):
    matrix = real(2, 3) + 1j * real(2, 3, seed=1)
    transposed = linear_transpose(lambda x, c: matrix @ np.cumsum(x) + c, np.zeros(3, complex), 0.0, **options)
    by_x, by_c = transposed(np.array([1, 1j]))
    assert_allclose(by_x, np.cumsum((matrix.conj().T @ [1, 1j])[::-1])[::-1])
    assert by_c == 1


@pytest.mark.filterwarnings("ignore:the result of")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + 1,
        lambda x: x * x,
        lambda x: np.abs(x),
        lambda x: np.maximum(x, 0),
        lambda x: np.clip(x, -1e6, 1e6),
        lambda x: x + 1e-12 * x**2,
        lambda x: np.sort(x),
        lambda x: math.log(x[0]),
        lambda x: x if x[0] > 0 else 2 * x,
    ],
)
def test_only_a_linear_function_has_a_transpose(function):
    with pytest.raises(s2sad.DifferentiationError, match=r"test_higher_order.py:\d+: this function is not linear"):
        linear_transpose(function, X)


@pytest.mark.parametrize("name", ["pendulum", "heat"])
def test_native_second_derivatives(name):
    def pendulum(p):
        angle, speed = p[1], p[2]
        for _ in range(20):
            speed -= 0.1 * (np.sin(angle) + p[0] * speed)
            angle += 0.1 * speed
        return angle**2

    def heat(u):
        for _ in range(3):
            u[1:] += 0.1 * u[:-1] ** 2
        return np.sum(u**2)

    function = locals()[name]
    assert_allclose(hvp(function, jit=True)(X, V), hessian(function)(X) @ V)
    assert hvp(function, jit=True).explain(X, V).splitlines()[0].endswith(": native")


def test_a_native_jacobian():
    assert_allclose(jacobian(stencil, jit=True)(X), stencil_jacobian(X))
    assert jacobian(stencil, jit=True).explain(X).endswith(": native")
