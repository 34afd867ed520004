"""Writes through index arrays and overlapping views, with NumPy's meaning."""

import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.transfers import apart_from, on_device


def without_masks(index: Any) -> tuple[Any, ...]:
    parts: list[Any] = []
    for part in index if isinstance(index, tuple) else (index,):
        part = on_device(part, None if len(part) else int) if isinstance(part, list | tuple) else part
        is_mask = isinstance(part, cupy.ndarray) and part.dtype == bool and part.ndim
        parts += cupy.nonzero(part) if is_mask else [part]
    return tuple(parts)


def selection(a: Any, mask: Any, found: tuple[Any, ...]) -> tuple[Any, ...]:
    """The index that `nonzero` has found for a mask, if the mask fits the array."""
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"a boolean index of shape {mask.shape} does not match an array of shape {a.shape}")
    return found


def last_writes(shape: tuple[int, ...], index: Any) -> tuple[Any, Any]:
    """The number of each write through an index, and the number of the last one to the same place."""
    index, last = without_masks(index), cupy.empty(shape, numpy.uint64)
    selected = last[index].shape
    order = cupy.arange(math.prod(selected), dtype=numpy.uint64).reshape(selected)
    last[index] = 0
    cupy.maximum.at(last, index, order)
    return order, last[index]


def surviving(shape: tuple[int, ...], index: Any) -> Any:
    order, last = last_writes(shape, index)
    return order == last


def write_in_order(a: Any, index: Any, value: Any) -> None:
    """`a[index] = value`. CuPy lets any of the writes to one place win, so each is given the value of the last."""
    if isinstance(value, list | tuple) or numpy.ndim(value):
        _, last = last_writes(a.shape, index)
        value = on_device(value)
        value = value.reshape(value.shape[max(value.ndim - last.ndim, 0) :])
        value = cupy.broadcast_to(value, last.shape).ravel()[last.astype(numpy.int64)]
    a[without_masks(index)] = apart_from(value, a)


def add_at(a: Any, index: Any, value: Any) -> None:
    """CuPy adds atomically, and has no atomic sum of complex numbers."""
    index, value = without_masks(index), apart_from(on_device(value), a)
    if a.dtype.kind != "c":
        cupy.add.at(a, index, value)
        return
    cupy.add.at(a.real, index, value.real)
    if value.dtype.kind == "c":
        cupy.add.at(a.imag, index, value.imag)


def may_overlap_itself(array: Any) -> bool:
    reach = array.itemsize
    for stride, length in sorted((abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1):
        if stride < reach:
            return True
        reach += stride * (length - 1)
    return False


def cells_of(view: Any) -> tuple[Any, Any]:
    """The memory that a view spans as a flat array, and the position there of each of its elements."""
    steps = [stride // view.itemsize for stride in view.strides]
    reach = [(length - 1) * step for length, step in zip(view.shape, steps, strict=True)]
    first = -sum(each for each in reach if each < 0)
    positions = cupy.full((), first, numpy.int64)
    for length, step in zip(view.shape, steps, strict=True):
        positions = positions[..., None] + cupy.arange(length) * step
    return cupy.ndarray((sum(map(abs, reach)) + 1,), view.dtype, view.data - first * view.itemsize), positions


def add_into(view: Any, d: Any) -> None:
    """view += d, also where elements of the view overlap."""
    if view.size and may_overlap_itself(view):
        add_at(*cells_of(view), d)
    else:
        view += d
