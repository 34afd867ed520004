"""The algorithms that a GPU has in the place of the host's, so as not to wait, give what the host's give."""

import collections
import importlib
import math

import numpy as np
import pytest
from check_templates import assert_same_to_second_order
from checking import real
from helpers import EVERYTHING, STAND_IN, assert_same, cupy, sent, traffic
from scipy import linalg, signal, sparse
from scipy.spatial import distance

import s2sad
from s2sad.templates.ufunc_methods import ASSOCIATIVE, FOLDED

UFUNCS = (*ASSOCIATIVE, *FOLDED) if EVERYTHING else (np.fmax, np.hypot, np.divide)


def assert_same_both_ways(f, *args, tolerance=1e-9, **options):
    def both(args):
        value, pullback = s2sad.vjp(f, *args, **options)
        return value, pullback(value), s2sad.jvp(f, args, args, **options)[1]

    assert_same(both(sent(args)), both(args), tolerance)


SQUARE = real(3, 3) - 1
EXPONENTS = {
    "small": 1e-9 * SQUARE,
    "zero": 0 * SQUARE,
    "large": 40 * SQUARE,
    "rotation": 100j * (SQUARE + SQUARE.T),
    "decayed": SQUARE - 70 * np.eye(3),
    "stiff": np.array([[-3000.0, 3000.0], [0.0, -1.0]]),
    "far from normal": np.array([[1.0, 1e8], [0.0, -1.0]]),
    "stack": np.stack([1e-3 * SQUARE, 30 * SQUARE]),
    "one entry": np.array([[0.7]]),
}


@pytest.mark.parametrize("name", EXPONENTS)
def test_expm(name):
    assert_same_both_ways(linalg.expm, EXPONENTS[name], strict=True)


def test_expm_keeps_the_digits_of_slow_and_of_decayed_modes():
    rates = np.array([-1e12, -60.0, -1.0, 1e-3])
    value, tangent = s2sad.jvp(lambda r: np.diag(linalg.expm(np.diag(r))), sent((rates,)), sent((np.ones(4),)))
    np.testing.assert_allclose([value.get(), tangent.get()], [np.exp(rates)] * 2, rtol=1e-12)


def test_expm_in_other_ways(options):
    assert_same_both_ways(linalg.expm, SQUARE.astype(np.float32), tolerance=1e-5, **options)
    assert_same_both_ways(lambda a: a * linalg.expm(np.eye(3, k=1, dtype=int)), SQUARE, **options)
    with pytest.raises(np.linalg.LinAlgError):
        s2sad.vjp(linalg.expm, sent(SQUARE[:2]), **options)


def test_expm_to_second_order_and_beside_a_nan():
    assert_same_to_second_order(linalg.expm, 4 * SQUARE)
    found = s2sad.vjp(linalg.expm, sent(np.stack([9 * SQUARE, np.nan * SQUARE])))[0]
    assert_same(found[0], linalg.expm(9 * SQUARE))


@pytest.mark.parametrize("ufunc", UFUNCS)
def test_reduceat_over_any_segments(ufunc):
    generator = np.random.default_rng(0)

    def f(a, starts):
        return ufunc.reduceat(a, starts, 1)

    for length in (1, 2, 3, 8, 13):
        a, starts = np.round(generator.uniform(-2, 2, (2, length))) + 0.5, generator.integers(length, size=9)
        value, pullback = s2sad.vjp(f, *sent((a, starts)), argnums=(0,), strict=True)
        expected, on_host = s2sad.vjp(f, a, starts, argnums=(0,))
        assert_same((value, pullback(value)), (f(a, starts), on_host(expected)))
        np.testing.assert_allclose(expected, f(a, starts))


@pytest.mark.parametrize("ufunc", [each for each in UFUNCS if each is not np.subtract])
def test_at_with_any_repeats(ufunc):
    generator = np.random.default_rng(1)

    def f(a, b, places):
        ufunc.at(a, places, b)
        return a

    for count in (0, 1, 2, 11):
        a, b = (np.round(generator.uniform(-2, 2, (n, 2))) + 0.5 for n in (4, count))
        places = generator.integers(-3, 3, count)
        value, pullback = s2sad.vjp(f, *sent((a, b, places)), argnums=(0, 1), strict=True)
        expected, on_host = s2sad.vjp(f, a, b, places, argnums=(0, 1))
        assert_same((value, pullback(value)), (f(a.copy(), b, places), on_host(expected)))
        np.testing.assert_allclose(expected, f(a.copy(), b, places))


def by_groups(a):
    b = a.copy()
    np.multiply.at(b, [0, 0, 2], a[:3] + 1)
    return b[:2] * np.maximum.reduceat(a, [0, 3]) * np.divide.reduceat(a, [1, 0])


def test_segments_to_second_order_and_of_narrow_integers():
    assert_same_to_second_order(by_groups, real(5))
    assert_same_both_ways(lambda a: a * np.multiply.reduceat(np.full(4, 99, np.int8), [0]), real(2))


def test_segments_in_other_dtypes(options):
    assert_same_both_ways(by_groups, real(5).astype(np.float32), tolerance=1e-5, **options)
    assert_same_both_ways(lambda a: np.multiply.reduceat(a, [0, 3]), real(5) + 1j, **options)


def test_what_overflows_or_is_nan_outside_a_segment_does_not_reach_it():
    def f(a):
        return np.sum(np.multiply.reduceat(a, [0, 3, 4, 5])[::3]) + np.logaddexp.reduceat(a, [6])[0]

    a = np.array([2.0, 0.0, 3.0, np.nan, np.inf, 1e200, 1e-200, 5.0])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(s2sad.grad(f)(sent(a)).get(), s2sad.grad(f)(a), rtol=1e-12)


def step(x):
    return 0 if x < 1 else x


VECTORIZED = {
    "a closure": lambda a: np.vectorize(lambda x: math.exp(x * a[0, 0]) if x > 1 else -x)(a),
    "a list and a number": lambda a: np.vectorize(lambda x, n, c: x**n + c)(a, [1, -2, 3], 0.5),
    "otypes": lambda a: np.vectorize(lambda x: (x, 2), "Df")(a),
    "an unused argument": lambda a: np.vectorize(lambda x, y: 2 * x)(a[0], a),
    "the first element decides": lambda a: np.vectorize(step)(np.sort(a * a, None)[::-1]),
    "no kernel": lambda a: np.vectorize(lambda x: np.sum(x * np.arange(3)))(a),
}


@pytest.mark.parametrize("name", VECTORIZED)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_vectorize(name, dtype, options):
    a = real(2, 3).astype(dtype)
    assert_same(s2sad.vjp(VECTORIZED[name], sent(a), **options)[0], VECTORIZED[name](a), 1e-6)
    assert_same_both_ways(VECTORIZED[name], a, tolerance=1e-6, **options)


def test_vectorize_gives_integers_if_the_first_result_is_one():
    assert_same_both_ways(lambda a: a * np.vectorize(step)(a), np.array([0.5, 2.5]))


def cube_or_sine(x):
    return x**3 if x > 1 else np.sin(x)


def test_vectorize_to_second_order():
    assert_same_to_second_order(lambda a: np.vectorize(cube_or_sine)(a), real(2, 3))


@pytest.mark.parametrize("library", [np, cupy], ids=["numpy", "cupy"])
def test_vectorize_waits_for_nothing(library, options):
    a, f, made = real(2, 3), cube_or_sine, library.vectorize(cube_or_sine)
    gradient, on_gpu = s2sad.grad(lambda a: np.sum(made(a) * library.vectorize(f)(a)), **options), sent(a)
    with traffic():
        found = gradient(on_gpu)
    assert_same(found, s2sad.grad(lambda a: np.sum(np.vectorize(f)(a) ** 2))(a))


@np.vectorize
def halved_below_one(x):
    while x > 1:
        x = x / 2
    return x


def test_vectorize_stays_a_kernel_after_code_that_is_not_compiled():
    made, calls = np.vectorize(cube_or_sine), collections.deque()

    def f(a):
        calls.append(len(calls))
        return np.sum(made(a) * halved_below_one(a))

    gradient, a = s2sad.grad(f, strict=True), sent(real(2, 3))
    with traffic():
        found = gradient(a)
    assert_same(found, gradient(real(2, 3)))


def test_vectorize_of_nothing_needs_otypes(options):
    for nothing in (real(0, 2), sent(real(0, 2))):
        assert s2sad.vjp(lambda a: a * np.vectorize(step, "d")(a), nothing, **options)[0].shape == (0, 2)
        with pytest.raises(ValueError, match="size 0"):
            s2sad.vjp(lambda a: np.vectorize(step)(a), nothing, **options)


def test_under_cupys_names_sections_are_not_checked_and_distances_stay():
    filters, distances = (importlib.import_module(f"cupyx.scipy.{name}") for name in ("signal", "spatial.distance"))

    def total(sosfilt, distance):
        def f(x, sos):
            return distance.euclidean(sosfilt(sos, x), x) + distance.minkowski(x, x * x, 2)

        return s2sad.value_and_grad(f, (0, 1), strict=True)

    x, sos = real(7), signal.butter(4, 0.3, output="sos")
    expected, is_leading = total(signal.sosfilt, distance)(x, sos), np.arange(6) == 3
    expected[1][1][:, 3] = 0
    args = sent((x, sos + is_leading))
    with traffic():
        found = total(filters.sosfilt, distances)(*args)
    assert_same(found, (np.float64(expected[0]), expected[1]))
    if not STAND_IN:
        assert_same(filters.sosfilt(*args[::-1]), signal.sosfilt(sos, x))


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_a_product_with_diagonals_ignores_what_overhangs(shape):
    theirs = importlib.import_module("cupyx.scipy.sparse")
    data, offsets = real(3, 4), np.array([-2, 0, 3])
    data[2, 0] = np.nan

    def f(x, y, matrix):
        return np.sum(np.sin(matrix @ x)) + np.sum((y @ matrix) ** 2)

    gradient, args = s2sad.grad(f, (0, 1)), (real(shape[1], 2), real(shape[0]))
    on_gpu = (*sent(args), theirs.dia_array(sent((data, offsets)), shape=shape))
    with traffic():
        found = gradient(*on_gpu)
    assert_same(found, gradient(*args, sparse.dia_array((data, offsets), shape=shape).tocsr()))


@pytest.mark.parametrize("name", ["triu_indices", "tril_indices"])
def test_the_positions_of_a_triangle(name):
    from s2sad.cuda.runtime.library import np as on_gpu

    for args in [(0,), (1, 1), (4,), (3, -1, 5), (5, 2, 3), (3, 9), (3, -9), (2, 0, 0)]:
        assert_same(getattr(on_gpu, name)(*args), getattr(np, name)(*args))
        assert [each.tolist() for each in getattr(on_gpu, name)(*args)] == np.array(getattr(np, name)(*args)).tolist()


def test_a_number_written_through_a_mask_still_needs_a_mask_that_fits():
    def f(a, mask):
        a[mask] = a[0, 0]
        return np.sum(a * a)

    with pytest.raises(IndexError, match="boolean index"):
        s2sad.grad(f)(*sent((SQUARE, np.array([True]))))
