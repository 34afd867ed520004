"""The shortcuts of NumPy code change no result, and lose no exception."""

import re
import tracemalloc

import numpy as np
import pytest
from checking import real
from fuzz import tiers
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import grad, hvp, jvp, value_and_grad, vjp
from s2sad.templates import quick


def gradient_function(function, *args):
    source = grad(function).source(*args)
    return source[source.index("def grad_") : re.search("def (guarded_|check_arguments)", source).start()]


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(20))
def test_a_random_program(seed, tmp_path):
    tiers.compare(seed, tmp_path, jit=False)


def test_a_gradient_has_neither_guards_nor_the_value():
    text = gradient_function(lambda x: np.sum(np.tanh(np.sin(x)) ** 2), real(3))
    assert "chain(" not in text and "xp.sum" not in text and ".sum()" not in text


def test_zero_times_infinity_is_still_zero():
    def f(x):
        return np.sum(np.where(x > 0, np.sqrt(np.abs(x)) * x, 0.0))

    x = np.array([0.0, 4.0])
    assert_array_equal(grad(f)(x), [0.0, 3.0])
    assert jvp(f, (x,), (np.ones(2),))[1] == 3.0
    value, gradient = value_and_grad(f)(x)
    assert value == 8.0
    assert_array_equal(gradient, [0.0, 3.0])
    assert_array_equal(vjp(f, x)[1](1.0)[0], [0.0, 3.0])


def test_value_and_grad_multiplies_plainly_and_keeps_every_bit_of_the_value():
    def f(x, rows):
        points = np.roll(x, 2, axis=0)[rows]
        return np.sum(np.exp(np.sin(np.tanh(np.sum((points[:, None] - x) ** 5, axis=2)))))

    args = real(60, 3), np.arange(50) % 7
    source = value_and_grad(f).source(*args)
    assert "chain(" not in source[: source.index("def guarded_")]
    assert value_and_grad(f)(*args)[0] == f(*args)


def test_a_pullback_that_meets_nan_does_not_run_the_function_again(capsys):
    def f(x):
        print("once")
        y = x.copy()
        for i in range(2):
            y[i] = np.sqrt(y[i]) * x[i]
        return y

    _, pullback = vjp(f, np.array([0.0, 4.0]))
    for _ in range(2):
        assert_array_equal(pullback(np.array([0.0, 2.0]))[0], [0.0, 6.0])
    assert capsys.readouterr().out == "once\n"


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


@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (3, 4)])
def test_rolls(shape):
    x = real(*shape)
    for shift, axis in ((0, 0), (-1, 1), (7, 0), (-9, 1)):
        assert_array_equal(quick.rolled(x, shift, axis), np.roll(x, shift, axis), strict=True)
    found = grad(lambda x, w: np.sum(np.roll(x, 5, axis=-1) * w + np.roll(x, 1) * w))(x, x)
    assert_allclose(found, np.roll(x, -5, -1) + np.roll(x, -1))


def test_rows_are_checked():
    gradient = grad(lambda table, rows: np.sum(table[rows] ** 2))
    assert_array_equal(gradient(np.ones((3, 2)), np.array([-1, 2])), [[0, 0], [0, 0], [4, 4]])
    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 3"):
        gradient(np.ones((3, 2)), np.array([3]))


def test_pairs_of_points_change_their_layout_only_where_it_cannot_be_seen():
    def hidden(x, y):
        return np.sum(np.exp(-np.sum((x[:, None, :] - y) ** 2, axis=2)))

    def seen(x, y):
        return np.sum((x[:, None, :] - y).ravel("K")[::3] ** 2)

    x, y = real(40, 3), real(50, 3)
    d = x[:, None] - y
    assert "pairwise_difference" in gradient_function(hidden, x, y)
    assert_allclose(grad(hidden)(x, y), np.sum(-2 * d * np.exp(-np.sum(d**2, 2, keepdims=True)), 1))
    assert_allclose(grad(seen)(x, y), 2 * np.sum(d, 1) * [1, 0, 0])
    with pytest.raises(ValueError, match=r"shapes \(40,1,3\) \(50,2\)"):
        grad(hidden)(x, real(50, 2))


def solve_first(a, b):
    return np.sum(np.sin(np.linalg.solve(a, b))) + np.linalg.slogdet(a)[1]


def solve_last(a, b):
    return np.linalg.slogdet(a)[1] + np.sum(np.sin(np.linalg.solve(a, b)))


@pytest.mark.parametrize("f", [solve_first, solve_last])
def test_an_inverse_serves_the_adjoint_of_a_solve(f):
    a, b = real(4, 4) + 3 * np.eye(4), real(4)
    text, x = gradient_function(f, a, b), np.linalg.solve(a, b)
    assert text.count("xp.linalg.") == 1
    assert_allclose(grad(f)(a, b), np.linalg.inv(a).T - np.outer(np.linalg.solve(a.T, np.cos(x)), x))
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        grad(f)(real(4, 3), b)


def test_constant_factors_are_gathered_only_if_every_product_has_them():
    x = real(3)
    assert_allclose(grad(lambda x: np.sum(np.sqrt(x**2 + x[::-1] ** 2)))(x), 2 * x / np.hypot(x, x[::-1]))
    assert_allclose(
        grad(lambda x: np.sum(np.sqrt(x**2 + np.exp(x))))(x), (x + np.exp(x) / 2) / np.sqrt(x**2 + np.exp(x))
    )


def test_a_hessian_vector_product_does_not_add_up_the_gradient():
    def f(x):
        return np.sum(np.sum((x[:, None] - x[None]) ** 2, axis=2) ** 2)

    x, v = real(40, 3), np.cos(real(40, 3))
    source = hvp(f).source(x, v)
    assert source[: source.index("def guarded_")].count("] += ") == 1
    d, dv = x[:, None] - x, v[:, None] - v
    expected = 8 * np.sum(2 * np.sum(d * dv, 2, keepdims=True) * d + np.sum(d * d, 2, keepdims=True) * dv, 1)
    assert_allclose(hvp(f)(x, v), expected)


def test_an_unneeded_choice_leaves_only_the_check_of_its_shapes():
    def f(x, a, b):
        return np.sum(np.where(a > 1, np.sin(np.sin(x)), b))

    assert "xp.where" not in gradient_function(f, real(3), real(3), real(3))
    x = real(1)
    assert_allclose(grad(f)(x, np.array([2.0]), real(4)), 4 * np.cos(np.sin(x)) * np.cos(x))
    with pytest.raises(ValueError, match="could not be broadcast"):
        grad(f)(x, real(3), real(4))


def test_scalars_are_divided_directly_and_never_by_pythons_zero():
    def f(x, k):
        return np.sin(np.sin(np.divide(x, k))) + abs(1j * x) ** 2

    text = gradient_function(f, 1.0, 2.0)
    assert "abs2" not in text and "np.float64(1.0)" not in text
    with np.errstate(divide="ignore"):
        assert grad(lambda x, k: np.sin(np.sin(k)) * np.log(x))(0.0, 1.0) == np.inf
