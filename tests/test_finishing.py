"""The shortcuts of NumPy code change no result, and lose no exception."""

import tracemalloc

import numpy as np
import pytest
from checking import real
from fuzz import tiers
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import grad, jvp, value_and_grad, vjp


def gradient_function(function, *args):
    source = grad(function).source(*args)
    return source[source.index("def grad_") : source.index("def check_arguments")]


@pytest.mark.parametrize("seed", range(20))
def test_a_random_program(seed, tmp_path):
    tiers.compare(seed, tmp_path, jit=False)


def test_a_gradient_has_neither_guards_nor_the_value():
    text = gradient_function(lambda x: np.sum(np.tanh(np.sin(x)) ** 2), real(3))
    assert "chain(" not in text and "xp.sum" not in text


def test_zero_times_infinity_is_still_zero():
    def f(x):
        return np.sum(np.where(x > 0, np.sqrt(np.abs(x)) * x, 0.0))

    x = np.array([0.0, 4.0])
    assert_array_equal(grad(f)(x), [0.0, 3.0])
    assert jvp(f, (x,), (np.ones(2),))[1] == 3.0


def test_an_unneeded_value_still_checks_its_shapes():
    def f(x, y):
        return np.sum(np.sin(x) + y**2)

    assert "y ** 2" not in gradient_function(f, real(3), real(3))
    with pytest.raises(ValueError, match=r"could not be broadcast together with shapes \(3,\) \(4,\)"):
        grad(f)(real(3), real(4))
    assert_allclose(grad(f)(real(1), real(4)), 4 * np.cos(real(1)))


def test_a_long_chain_frees_its_adjoints():
    def f(x):
        a = x + 1
        b = a - x * 0.5
        c = b + a * 0.5
        d = c - b * 0.5
        e = d + c * 0.5
        g = e - d * 0.5
        return np.sum(g**2)

    x, both = real(100_000), value_and_grad(f)
    both(x)
    tracemalloc.start()
    both(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6.5 * x.nbytes


def test_an_update_in_place_spares_what_a_pullback_needs_again():
    def f(x):
        y = np.exp(x)
        return y * y + y

    _, pullback = vjp(f, real(3))
    for _ in range(2):
        assert_allclose(pullback(np.ones(3))[0], 2 * np.exp(2 * real(3)) + np.exp(real(3)))


def test_an_invariant_array_is_made_once():
    def f(a, steps):
        for _ in range(steps):
            a = np.sin(a) + 0.1 * np.eye(2)
        return np.sum(a)

    text = gradient_function(f, real(2, 2), 3)
    assert text.index("xp.eye(2)") < text.index("for ")


@pytest.mark.parametrize("shape", [(50, 40, 3), (4, 5, 3)])
def test_fast_sums_and_powers(shape):
    def f(x, w):
        return np.sum(np.sum((x * w) ** 5, axis=1) ** -2)

    x, w = real(*shape), real(shape[1], 1)
    totals = np.sum((x * w) ** 5, axis=1, keepdims=True)
    assert_allclose(grad(f, 1)(x, w), np.sum(-10 * totals**-3.0 * x**5 * w**4, (0, 2))[:, None])


def test_many_repeated_rows_are_added_up():
    table, rows = real(5, 3), np.arange(150) % 4 - 1
    counts = np.bincount(rows % 5, minlength=5)[:, None]
    assert_allclose(grad(lambda table: np.sum(np.sin(table[rows])))(table), counts * np.cos(table))


def test_an_unneeded_composite_still_raises():
    with pytest.raises(ValueError, match="mismatch"):
        grad(lambda x, a, b: np.sum(x**2) + np.dot(a, b))(real(2), real(3), real(4))
