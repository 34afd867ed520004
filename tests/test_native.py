"""jit=True keeps the meaning of a plain call, where Numba's own differs."""

import gc
import importlib.util
import math
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from checking import assert_right, real
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import grad, value_and_grad

X = real(4)
GAIN = 2.0


def assert_same_natively(function, *args):
    native = value_and_grad(function, jit=True)
    with np.errstate(all="ignore"):
        (value, gradient), (plain, expected) = native(*args), value_and_grad(function)(*args)
    assert native.explain(*args).splitlines()[0].endswith(": native")
    assert (type(value), np.result_type(gradient)) == (type(plain), np.result_type(expected))
    tolerance = 20 * np.finfo(np.result_type(gradient)).eps
    assert_allclose(value, plain, tolerance)
    assert_allclose(gradient, expected, tolerance)


def overlapping(x):
    y = x.copy()
    y[1:] += y[:-1]
    y[::-1] *= y
    return np.sum(y * x)


def single_precision(x):
    total = 0.0
    for v in x:
        total += 0.1 * v**2
    return total * np.mean(x * 0.1)


def not_finite(x):
    return np.sum(np.where(x > 0, np.sqrt(x) * np.log(x), 0.0)) + np.max(np.maximum(x, -1.0)) + 1 / (1 / x[0])


def integer_division(x, n):
    return x * (-n // 4) + x * x * (-n % 4) + x / n + x**3 * 2**-n


def masks_and_positions(x):
    y = np.zeros(3)
    y[np.array([0, 2, 0])] = x[:3] ** 2
    y[y > 0] *= 2.0
    np.add.at(y, np.array([1, 1]), x[2:])
    return y @ y


def growing_list(x):
    states = [x]
    for _ in range(3):
        states.append(np.sin(states[-1] * x))
    return np.sum(np.array(states) ** 2)


def branches_in_nested_loops(x):
    total = 0.0
    for i in range(len(x)):
        if x[i] > 0.7:
            j = 0
            while j < i:
                total += np.sum(np.sin(x * x[j])) * x[i]
                j += 1
    return total


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("function", "args"),
    [
        (overlapping, (X,)),
        (single_precision, (X.astype(np.float32),)),
        (not_finite, (np.array([0.0, -1.0, 2.0]),)),
        (not_finite, (np.array([1.0, np.nan, np.inf]),)),
        (integer_division, (0.7, 7)),
        (masks_and_positions, (X,)),
        (growing_list, (X,)),
        (branches_in_nested_loops, (X,)),
    ],
)
def test_agrees_with_numpy(function, args):
    assert_same_natively(function, *args)


def test_both_modes_and_a_pullback_with_stacks():
    def f(x):
        for i in range(1, len(x)):
            x[i] *= np.sin(x[i - 1])
        return x

    assert_right(f, X, jit=True)


def test_large_integers_are_pythons():
    def f(x, n):
        product = 1
        for i in range(1, n):
            product *= i
        return x * (product % 1_000_003)

    gradient = grad(f, jit=True)
    assert [gradient(1.0, n) for n in (10, 40)] == [math.factorial(n - 1) % 1_000_003 for n in (10, 40)]
    assert gradient.explain(1.0, 10).endswith("native")
    assert "more than 64 bits" in gradient.explain(1.0, 40)


def test_shapes_that_do_not_broadcast_raise():
    with pytest.raises(ValueError, match=r"\(4,\) \(3,\)"):
        grad(lambda x, y: np.sum(x * y), jit=True)(X, X[:3])


def test_a_variable_that_was_never_set_is_no_number():
    def f(x, n):
        for _ in range(n):
            y = x * x
        return y + x

    assert grad(f, jit=True)(3.0, 1) == 7.0
    with pytest.raises(UnboundLocalError):
        grad(f, jit=True)(3.0, 0)


def test_a_new_size_or_global_does_not_recompile(monkeypatch):
    event = pytest.importorskip("numba.core.event")
    gradient = grad(lambda x: GAIN * np.sum(x**2), jit=True)
    gradient(X)
    monkeypatch.setitem(globals(), "GAIN", 5.0)
    with event.install_recorder("numba:compile") as compiled:
        assert_array_equal(gradient(np.ones(9)), np.full(9, 10.0))
    assert not compiled.buffer


def test_explain_gives_the_line_that_is_not_native():
    def f(x):
        noise = np.random.normal()
        return np.sum(x) * noise

    np.random.seed(0)
    assert_array_equal(grad(f, jit=True)(X), np.full(4, np.random.RandomState(0).normal()))
    explanation = grad(f, jit=True).explain(X)
    assert "runs on NumPy" in explanation and "noise = np.random.normal()" in explanation


def test_without_numba_it_names_the_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    with pytest.raises(ImportError, match=r"s2sad\[jit\]"):
        grad(np.sin, jit=True)


def test_a_kernel_that_raises_keeps_no_array():
    def f(x, rows, steps):
        y = np.cos(x)
        for _ in range(steps):
            y = np.sin(y) * x
            y[rows] = 0.0
        return np.sum(y)

    native, x = grad(f, jit=True), np.ones(10_000)
    assert native.explain(x, np.array([1]), 3).endswith(": native")
    with pytest.raises(IndexError):
        native(x, np.array([len(x)]), 3)
    tracemalloc.start()
    with pytest.raises(IndexError):
        native(x, np.array([len(x)]), 3)
    argument = weakref.ref(x)
    del x
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert argument() is None and held < 40_000


def test_a_list_that_becomes_an_array_still_grows():
    def listed(x):
        return np.sum(np.array([np.sin(item) for item in x]) * x)

    assert_same_natively(listed, real(4))
