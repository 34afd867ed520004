"""Functions and methods that write their argument, in terms of item assignment."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, constant, helper, method
from s2sad.templates import Array, Shape
from s2sad.templates.checks import check_assignment, check_casting
from s2sad.templates.elements import unravelled, write_in_turn
from s2sad.templates.positions import positions_in
from s2sad.templates.shapes import at_least_vector

METHODS.update(put=np.put)


@composite(np.copyto)
def copyto(dst: Array, src: Array, casting: str = "same_kind", where: Array = True) -> None:
    src = np.array(src) if isinstance(src, list | tuple) else src
    if casting != "unsafe":
        check_casting(src, dst)
    if where is not True:
        check_assignment(dst, ..., src)
        src = np.where(where, src, dst)
    dst[...] = src


def fill_masked(a: Array, mask: Array, number: Array) -> None:
    """`a[mask] = number`, whose adjoint would make a GPU search the mask. Writing the zeros checks that it fits."""
    number = np.copy(number)
    a[mask] = 0
    if mask.size:
        a[...] = np.where(mask[(..., *(None,) * (a.ndim - mask.ndim))], number, a)


@method("fill")
def fill(a: Array, value: Array) -> None:
    a[...] = value


@helper
def diagonal_places(shape: Shape, wrap: bool) -> tuple[Array, ...]:
    if len(shape) < 2:
        raise ValueError("array must be at least 2-d")
    if len(shape) > 2 and len(set(shape)) > 1:
        raise ValueError("All dimensions of input must be of equal length")
    return (
        unravelled(shape, slice(0, None, shape[1] + 1))
        if wrap and len(shape) == 2
        else np.diag_indices(min(shape), len(shape))
    )


constant(diagonal_places, example=lambda shape, wrap: (np.zeros(1, np.intp),) * len(shape))


@composite(np.fill_diagonal)
def fill_diagonal(a: Array, val: Array, wrap: bool = False) -> None:
    write_in_turn(a, diagonal_places(a.shape, wrap), val)


@helper
def put_places(shape: Shape, indices: Any, mode: Any) -> tuple[Array, ...]:
    return np.unravel_index(np.take(positions_in(shape), np.ravel(indices).astype(np.intp), mode=mode), shape)


constant(put_places, example=lambda shape, indices, mode: (np.zeros(1, np.intp),) * len(shape))


@composite(np.put)
def put(a: Array, ind: Any, v: Array, mode: str = "raise") -> None:
    a = at_least_vector(a)
    write_in_turn(a, put_places(a.shape, ind, mode), v)


@composite(np.put_along_axis, when=lambda axis, **others: axis is not None)
def put_along_axis(arr: Array, indices: Array, values: Array, axis: int) -> None:
    arr[unravelled(arr.shape, np.take_along_axis(positions_in(arr.shape), indices, axis))] = values


@composite(np.place)
def place(arr: Array, mask: Array, vals: Array) -> None:
    arr = at_least_vector(arr)
    write_in_turn(arr, np.nonzero(np.reshape(mask, arr.shape)), vals)


@composite(np.putmask)
def putmask(a: Array, /, mask: Array, values: Array) -> None:
    chosen = np.reshape(mask, a.shape) != 0
    if np.size(values):
        repeated = values if np.isscalar(values) else np.resize(values, a.shape)
        a[...] = np.where(chosen, np.asarray(repeated, a.dtype), a)


@method("sort")
def sort(a: Array, axis: int = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None) -> None:
    a[...] = np.sort(a, axis)


@method("partition")
def partition(a: Array, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
    a[...] = np.partition(a, kth, axis)


def set_part(a: Array, name: str, value: Any) -> None:
    """Assignment to `a.real`, `a.imag` or `a.flat`."""
    if name != "flat":
        getattr(a, name)[...] = value
    elif np.size(value):
        a[...] = np.resize(value, a.shape)
