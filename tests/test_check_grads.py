"""s2sad.check_grads."""

import numpy as np
import pytest
from checking import real

import s2sad
from s2sad import check_grads

X = real(3)


def through_a_generator(x):
    return sum(v**3 for v in (lambda: (yield from x))())


@pytest.mark.parametrize(
    ("f", "args", "options"),
    [
        (lambda x, n, p: np.sin(x * p["a"]) ** n, (X, 2, {"a": 0.7, "name": "text"}), {}),
        (lambda z: np.abs(z) ** 3, (X + 1j,), {}),
        (lambda x: np.sum(np.exp(x)), (X.astype(np.float32),), {}),
        (lambda x: x**5, (0.7,), {"order": 3}),
        (lambda x: 3 * x[0] - x[1], (X,), {}),
        (lambda x: np.sum(np.sin(x) ** 2 + np.cos(x) ** 2), (X,), {}),
        (lambda x: np.sum(x - x.mean()), (X,), {}),
        (lambda x, y: (np.sum(x * x) * abs(y), "aux"), (X, 0.0), {"has_aux": True, "argnums": "x", "strict": True}),
        (through_a_generator, (X,), {}),
    ],
    ids=["containers", "complex", "float32", "third", "linear", "constant", "zero", "options", "general"],
)
def test_right_derivatives_pass(f, args, options):
    assert check_grads(f, args, **options) is None


@pytest.mark.parametrize("scale", [1.0, 1e-20])
def test_a_wrong_rule_is_named_by_argument_and_entry(scale):
    @s2sad.custom_vjp
    def f(a, x):
        return scale * a * np.sum(x**2)

    def backward(residuals, d):
        a, x = residuals
        return scale * d * np.sum(x**2), scale * d * 2 * a * x * np.array([1.0, 1.001, 1.0])

    f.defvjp(lambda a, x: (f(a, x), (a, x)), backward)
    with pytest.raises(AssertionError, match=r"order 1 of f .*\n  x\[1\]: reverse mode gives"):
        check_grads(f, (0.5, X))


def test_a_rule_that_is_wrong_only_at_second_order():
    @s2sad.custom_jvp
    def f(x):
        return np.sin(x)

    f.defjvp(lambda p, t: (f(p[0]), np.cos(s2sad.stop_gradient(p[0])) * t[0]))
    check_grads(f, (X,), order=1)
    with pytest.raises(AssertionError, match="order 2 of f"):
        check_grads(f, (X,))


def test_a_kink_confirms_nothing():
    with pytest.raises(AssertionError, match="do not settle"):
        check_grads(lambda x: abs(x), (0.0,))


@pytest.mark.parametrize(
    ("args", "order", "error", "cause"),
    [(X, 1, TypeError, "as a tuple"), ((X,), 0, ValueError, "order"), ((2,), 1, ValueError, "no float")],
)
def test_bad_usage(args, order, error, cause):
    with pytest.raises(error, match=cause):
        check_grads(lambda x: 1.5 * x, args, order)
