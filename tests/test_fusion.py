"""Fused loop nests give what NumPy gives, without its temporaries, on any number of threads."""

import tracemalloc

import numpy as np
import pytest
import scipy.special
from checking import assert_right, real
from fuzz import tiers
from numpy.testing import assert_allclose, assert_array_equal
from test_native import assert_same_natively

from s2sad import grad, value_and_grad, vjp
from s2sad.native.runtime import calling, threads

A = real(3, 3) + 3 * np.eye(3)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", [0, 4, 73])
def test_a_random_program(seed, tmp_path):
    said = tiers.compare(seed, tmp_path, jit=True)
    assert "runs on NumPy" not in said.partition("\n")[0] and not calling.not_compilable


def shifts_and_diagonals(a):
    tall = a[:, :2]
    total = np.trace(a @ a) + np.sum(np.diag(a[0]) @ a) + np.sum(np.diagonal(tall) ** 2) + np.sum(np.diag(tall.T) ** 3)
    total += np.sum(np.flip(a, 0) * np.triu(a, 1) * np.tril(a)) + np.sum(np.diff(a, axis=0) ** 2)
    return total + np.sum(np.roll(a, -3, 1) * np.roll(a, 7, 0) * np.eye(3, k=1) * np.arange(1, 4))


def statistics(a):
    total = np.var(a) + np.sum(np.std(a, axis=0, ddof=1) ** 3) + np.einsum("ij,ji->", a, a)
    return total + np.sum(np.einsum("ij,kj,k->ki", a, a[:2], a[0, :2]) ** 2 * a[1:])


def other_functions(a):
    powers = a**2.5 + a**-3 + a**-0.5 + a**1.7 + 2.0**a + a ** a[0]
    return np.sum(powers * np.arctan(a) + np.log10(a) * scipy.special.expit(a) + np.logaddexp(a, 1) + np.tan(a / 9))


def linear_algebra(a):
    stack = np.stack([a, a.T @ a])
    total = np.sum(np.linalg.inv(stack) @ a[0]) + np.sum(np.linalg.det(stack) ** -1.0) + np.linalg.slogdet(-a)[1]
    return total + np.sum(np.linalg.solve(a, a[0] ** 2) * (a[1] @ stack)) + np.sum(np.linalg.solve(stack, a.T))


@pytest.mark.exhaustive
@pytest.mark.parametrize("function", [shifts_and_diagonals, statistics, other_functions])
def test_the_rules_agree_with_numpy(function):
    assert_same_natively(function, A)


@pytest.mark.exhaustive
def test_linear_algebra_on_tiny_large_and_singular_matrices():
    native, plain = value_and_grad(linear_algebra, jit=True), value_and_grad(linear_algebra)
    for a in (A, A[::-1], real(12, 12) + 3 * np.eye(12)):
        assert native.explain(a).endswith(": native")
        for got, expected in zip(native(a), plain(a), strict=True):
            assert_allclose(got, expected, 1e-10)
    with pytest.raises(np.linalg.LinAlgError):
        native(np.ones((3, 3)))


def pairwise(points):
    gaps = points[:, None, :] - points[None, :, :]
    return np.sum(np.exp(-np.sum(gaps**2, axis=-1)))


def test_pairwise_arrays_are_never_made():
    gradient, points = grad(pairwise, jit=True), real(600, 3)
    assert_allclose(gradient(points), grad(pairwise)(points), 1e-10, 1e-10)
    tracemalloc.start()
    gradient(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < peak < 600 * 600 * 8 / 2


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    gradient, points, found = value_and_grad(pairwise, jit=True), real(700, 3), []
    for count in (1, 2, 5):
        monkeypatch.setattr(threads.thread_count, "value", count)
        found.append(np.append(*gradient(points)))
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])


def test_a_bad_index_in_any_chunk_raises():
    gradient, rows = grad(lambda x, rows: np.sum(np.sin(x[rows])), jit=True), np.arange(400_000) % 7 - 3
    assert_allclose(gradient(real(4), rows), np.cos(real(4)) * np.bincount(rows % 4))
    rows[-5] = 4
    with pytest.raises(IndexError, match="index 4 is out of bounds"):
        gradient(real(4), rows)


def test_a_huge_angle_is_left_to_numpy():
    x = np.array([0.5, 1e300])
    assert_array_equal(grad(lambda x: np.sum(np.sin(x)), jit=True)(x), np.cos(x))


def test_steps_allocate_nothing(monkeypatch):
    from numba.core.runtime import _nrt_python, rtsys

    def stepping(a, steps):
        state = np.eye(3)
        for _ in range(steps):
            state = np.tanh(np.linalg.inv(a + state) @ a)
        return np.sum(state)

    gradient, counts = grad(stepping, jit=True), []
    assert_allclose(gradient(A, 50), grad(stepping)(A, 50))
    _nrt_python.memsys_enable_stats()
    for steps in (50, 500):
        before = rtsys.get_allocation_stats()
        gradient(A, steps)
        after = rtsys.get_allocation_stats()
        counts.append(after.alloc - before.alloc)
        assert after.free - before.free == counts[-1]
    _nrt_python.memsys_disable_stats()
    assert 0 < counts[0] == counts[1]


@pytest.mark.exhaustive
def test_an_axis_of_length_one_is_broadcast_natively():
    gradient = grad(lambda x, y: np.sum(np.sin(x * y)), (0, 1), jit=True)
    for x, y in [(real(3, 1), real(3, 4)), (real(3, 4), real(3, 4))]:
        assert gradient.explain(x, y).endswith(": native")
        assert_allclose(gradient(x, y)[1], x * np.cos(x * y))


@pytest.mark.exhaustive
def test_the_rest_is_native_around_a_call_that_is_not():
    def f(x):
        for _ in range(3):
            x = np.sin(x) + 0.1 * x**2
        return np.sum(np.abs(np.fft.fft(x)) ** 3)

    gradient = grad(f, jit=True)
    assert_allclose(gradient(real(8)), grad(f)(real(8)))
    assert "partly native" in gradient.explain(real(8)) and "np.fft.fft(x)" in gradient.explain(real(8))


def test_a_pullback_finishes_on_numpy_where_its_kernel_cannot():
    def f(a):
        for _ in range(2):
            a = a * a
        return np.linalg.det(a) * a

    singular = np.array([[1.0, 2.0], [1.0, 2.0]])
    assert_allclose(vjp(f, singular, jit=True)[1](singular), vjp(f, singular)[1](singular))


def test_side_effects_happen_once_though_a_kernel_fails(capsys):
    def f(x, n):
        print("once")
        total = 0.0
        for i in range(n):
            total += x[i] ** 2
        return total

    gradient = grad(f, jit=True)
    assert_allclose(gradient(real(3), 3), 2 * real(3))
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        gradient(real(3), 4)
    assert capsys.readouterr().out == "once\n" * 2
    assert "partly native" in gradient.explain(real(3), 3)


def test_a_read_only_argument_is_not_written():
    def f(x):
        x[1:] *= 2.0
        return np.sum(x**2)

    x = real(3).copy()
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        grad(f, jit=True)(x)


def test_a_broadcast_view_sees_later_writes():
    def f(x):
        y = np.sin(x) * x + 1.0
        rows = np.broadcast_to(y, (2, 3))
        y[1:] *= np.cos(y[:-1]) + x[1:]
        return np.sum(np.sin(rows) * rows + 2.0)

    assert_right(f, real(3), jit=True)


def test_short_rows_run_as_one_only_where_they_adjoin():
    def f(x, width):
        return np.sum(np.tanh(x[1:, :width]) * x[:-1, :width] ** 2)

    native, plain = value_and_grad(f, jit=True), value_and_grad(f)
    for x, width in [(real(50, 3), 3), (real(50, 3), 2), (real(1, 3), 3), (real(60_000, 2), 2)]:
        for got, expected in zip(native(x, width), plain(x, width), strict=True):
            assert_allclose(got, expected, 1e-12)


def test_a_carried_array_may_shrink_or_grow():
    def f(x):
        grown = x[:1]
        for _ in range(3):
            x = np.sin(x[1:]) * x[:-1]
            grown = np.concatenate([grown, x])
        return np.sum(x) + np.sum(grown**2)

    assert_same_natively(f, real(6))


def test_a_dtype_that_depends_on_values_is_kept():
    def f(x):
        root = np.emath.sqrt(x)
        return np.sin(root) * root + 2.0 * root

    for x in (real(3), -real(3)):
        value, pullback = vjp(f, x, jit=True)
        assert value.dtype == f(x).dtype
        assert_allclose(pullback(np.ones_like(value)), vjp(f, x)[1](np.ones_like(value)))


def springs(points, starts, ends):
    return np.sum(np.sqrt(np.sum((points[starts] - points[ends]) ** 2, axis=1)))


def test_gathered_rows_are_not_stored_and_are_still_checked():
    points, starts = real(7, 3), np.arange(5000) % 7
    args, native = (points, starts, (starts + 1) % 7 - 7), grad(springs, jit=True)
    assert_allclose(native(*args), grad(springs)(*args), atol=1e-13 * len(starts))
    tracemalloc.start()
    native(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points[starts].nbytes
    with pytest.raises(IndexError):
        native(points, starts, starts + 1)


def test_an_index_is_checked_where_its_element_is_not_used():
    def f(x, rows):
        return np.sum(np.where(rows < 2, x[rows], 0.0)) + np.sum(x[rows + 1][:1])

    native = value_and_grad(f, jit=True)
    assert_array_equal(native(np.ones(4), np.array([0, 2]))[1], [1, 1, 0, 0])
    for rows in ([0, 3], [0, -5]):
        with pytest.raises(IndexError):
            native(np.ones(4), np.array(rows))


def contractions(a):
    stack = np.stack([a, a * a])
    total = np.sum(np.einsum("kj,ij->ik", a[:2], a * a) * a[:, 1:]) + np.sum(np.einsum("ji,jk->ik", a, a[:, :1]) ** 2)
    return total + np.sum(np.sin(np.einsum("bji,bjk->bik", stack, stack[:, :, 1:]) / 50))


def test_an_einsum_that_is_a_matrix_product_goes_to_the_library():
    assert "matmul(" in grad(contractions, jit=True).source(A)
    assert_same_natively(contractions, A)


def test_a_part_of_a_complex_product():
    assert_same_natively(lambda x: np.sum(np.abs(np.exp(1j * x) + 1) + (2j * x + x).imag), real(3))
