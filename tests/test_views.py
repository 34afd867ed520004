"""A function that returns a view sees and passes on later writes, and one that copies does neither."""

import functools
import re

import numpy as np
import pytest
from checking import assert_right, real
from numpy.lib.stride_tricks import sliding_window_view

import s2sad

AXIS = 1

WRITABLE = {
    "array": lambda a: np.array(a),
    "array_if_needed": lambda a: np.array(a, copy=None, ndmin=3),
    "asarray": lambda a: np.asarray(a),
    "asarray_in_order": lambda a: np.asarray(a, order="F"),
    "ascontiguousarray": lambda a: np.ascontiguousarray(a),
    "asfortranarray": lambda a: np.asfortranarray(a),
    "require": lambda a: np.require(a, requirements="C"),
    "require_ownership": lambda a: np.require(a, requirements="O"),
    "trim_zeros": lambda a: np.trim_zeros(a[0]),
    "astype": lambda a: a.astype(float),
    "astype_if_needed": lambda a: a.astype(float, copy=False),
    "reshape": lambda a: a.reshape(-1),
    "reshape_by_columns": lambda a: a.reshape(-1, order="F"),
    "reshape_by_layout": lambda a: a.reshape(-1, order="A"),
    "ravel": lambda a: a.ravel(),
    "ravel_by_layout": lambda a: a.ravel("K"),
    "flatten": lambda a: a.flatten(),
    "flat_slice": lambda a: a.flat[1:5],
    "transpose_by_keyword": lambda a: np.transpose(a=a),
    "rollaxis": lambda a: np.rollaxis(a, 1),
    "squeeze": lambda a: a[:1].squeeze(),
    "expand_dims": lambda a: np.expand_dims(a, AXIS),
    "atleast_1d": lambda a: np.atleast_1d(a),
    "atleast_1d_of_a_number": lambda a: np.atleast_1d(a[0, 0]),
    "atleast_2d": lambda a: np.atleast_2d(a[0]),
    "atleast_3d": lambda a: np.atleast_3d(a, a[0])[1],
    "broadcast_arrays": lambda a: np.broadcast_arrays(a, a[0])[0],
    "flip": lambda a: np.flip(a, AXIS),
    "rot90": lambda a: np.rot90(a),
    "split": lambda a: np.split(a, 3)[0],
    "split_at_run_time": lambda a: np.array_split(a, AXIS + 1, AXIS)[0],
    "hsplit": lambda a: np.hsplit(a, [2])[0],
    "einsum_diagonal": lambda a: np.einsum("ii->i", a),
    "einsum_transpose": lambda a: np.einsum("ji", a),
    "einsum_sum": lambda a: np.einsum("ij->j", a[:1]),
    "view": lambda a: a.view(),
    "meshgrid": lambda a: np.meshgrid(a[0], a[1], sparse=True)[0],
    "meshgrid_without_copy": lambda a: np.meshgrid(a[0], a[1], sparse=True, copy=False)[0],
    "diag_of_a_vector": lambda a: np.diag(a[0]),
    "take": lambda a: np.take(a, 0, axis=0),
    "hstack": lambda a: np.hstack([a]),
    "block": lambda a: np.block(a),
    "r_": lambda a: np.r_[a],
    "pad": lambda a: np.pad(a, 0),
    "tile": lambda a: np.tile(a, 1),
    "roll": lambda a: np.roll(a, 0),
    "resize": lambda a: np.resize(a, 4),
    "delete": lambda a: np.delete(a, [], 0),
    "tensordot": lambda a: np.tensordot(a, 1.0, 0),
}
READ_ONLY = {
    "diagonal": lambda a: a.diagonal(),
    "diag": lambda a: np.diag(a),
    "diag_of_a_flip": lambda a: np.diag(a[::-1, ::-1], -1),
    "broadcast_to": lambda a: np.broadcast_to(a[0], (2, 3)),
    "broadcast_arrays": lambda a: np.broadcast_arrays(a, a[0])[1],
    "windows": lambda a: sliding_window_view(a, (2, 2)),
}
LAYOUTS = {
    "rows": lambda x: np.sin(x[:, :3]),
    "columns": lambda x: np.sin(x[:, :3]).T,
    "strided": lambda x: np.sin(x)[::-1, 1:],
}


def cases(functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions.keys())


def source_written(function, layout, x):
    a = layout(x)
    result = function(a)
    before = result * result
    a *= x[:, 1:]
    return before, result * result


def result_written(function, layout, x):
    a = layout(x)
    result = function(a)
    result *= result + x[0, 0]
    return a * a, result


@pytest.mark.exhaustive
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS.keys())
@cases(WRITABLE)
def test_writes_reach_both_or_neither(function, layout):
    def both(x):
        return source_written(function, layout, x), result_written(function, layout, x)

    assert_right(both, real(3, 4), strict=True)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS.keys())
@cases(READ_ONLY)
def test_read_only_views_see_writes(function, layout):
    assert_right(functools.partial(source_written, function, layout), real(3, 4), strict=True)


def test_a_diagonal_cannot_be_written():
    function = functools.partial(result_written, np.diagonal, LAYOUTS["rows"])
    with pytest.raises(ValueError, match="read-only"):
        s2sad.vjp(function, real(3, 4), strict=True)


@cases(LAYOUTS)
def test_flat_writes_any_layout(function):
    def written(x):
        a = function(x)
        a.flat[::4] += x[0, 0]
        a.flat[-2] = a.flat[1] * a.flat[2]
        a.flat[[3, 5, 3]] = x[1, :2]
        b = a * a
        b.flat = a[0, :2]
        return a * b, sum(value * value for value in a.flat), np.sum(a.flat)

    assert_right(written, real(3, 4), strict=True)


def test_parts_of_a_split_are_written_in_a_loop():
    def scaled(x, count):
        a = x * x
        for i, part in enumerate(np.split(a, count, axis=1)):
            part *= x[0, i]
        return a

    assert_right(scaled, real(3, 4), 2, strict=True)


def test_complex_numbers_viewed_as_pairs():
    def written(x):
        a = x * x
        z = a.view(complex)
        z *= z[0, 0] + 1j
        z.view(float)[1, 1] = x[2, 2]
        return a, z * z

    assert_right(written, real(3, 4), strict=True)


def test_a_view_of_the_bits_is_refused():
    with pytest.raises(s2sad.DifferentiationError, match="view"):
        s2sad.grad(lambda x: np.sum(x.view(np.int64).view(float)), strict=True)(real(3))


def test_apply_along_axis_passes_views():
    def square_first(row):
        row[0] *= row[1]
        return row

    def applied(x):
        a = x * x
        return np.apply_along_axis(square_first, 1, a), a

    assert_right(applied, real(2, 3, 2), strict=True)


def test_an_open_mesh_sees_its_indices_change():
    def picked(x):
        rows = np.array([0, 1])
        index = np.ix_(rows, [2, 0])
        before = x[index]
        rows[0] = 2
        return before * x[index]

    assert_right(picked, real(3, 4), strict=True)


def assigned_from_itself(M):
    M.reshape(-1)[2:10:2] = M.T[0]
    return np.sum(np.sin(M))


def copied_from_itself(M):
    np.copyto(M.reshape(-1)[2:10:2], M.T[0])
    return np.sum(np.sin(M))


def copied_from_itself_in_part(M):
    np.copyto(M.reshape(-1)[2:10:2], M.T[0], where=M[0] > 0)
    return np.sum(np.sin(M))


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("function", [assigned_from_itself, copied_from_itself, copied_from_itself_in_part])
def test_an_assignment_that_reads_back_its_own_writes_is_refused(function, strict):
    with pytest.raises(s2sad.DifferentiationError, match="reads back its own writes"):
        s2sad.grad(function, strict=strict)(real(4, 4))


def test_elements_of_a_broadcast_of_a_written_array(options):
    def f(x):
        y = x * 1
        z = np.broadcast_to(y, (2, 3))
        y[0] = y[1] * y[2]
        return z[1, 0] ** 2 + np.sum(z[[0, 1], [1, 1]] ** 3) + np.sum(np.sin(z[z > 0]))

    assert_right(f, real(3), **options)


def test_only_a_read_only_view_is_indexed_through_a_copy():
    def f(a, b):
        a, b, views, total = a * 1, b * 1, [], 0.0
        for i in range(len(a)):
            a[i, 0] = a[i, 1] * np.sum(np.diagonal(b))
            a, b = b, a
        for view in (np.diagonal(a), b[0]):
            for _ in range(len(a)):
                views.append(view)
        for view in views:
            total += view[1] ** 2
        return total

    args = real(3, 3), real(3, 3, seed=1)
    assert_right(f, *args, wrt=(0, 1), strict=True)
    assert re.search(r" da\w*\[i, 1] \+= ", s2sad.grad(f).source(*args))
