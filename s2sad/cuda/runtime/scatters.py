"""Writes through index arrays and overlapping views, with NumPy's meaning."""

import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.transfers import NotDifferentiable, apart_from, asked_once, holds_any, on_device

SIGN_BIT = numpy.uint64(1 << 63)


def _listed(part: Any) -> Any:
    """A list as an array, which stays on the host if all of it is there."""
    if not isinstance(part, list | tuple):
        return part
    return on_device(part) if holds_any(part, cupy.ndarray) else numpy.array(part, None if part else int)


def _axes_of_mask(part: Any) -> int:
    return part.ndim if isinstance(part, cupy.ndarray | numpy.ndarray) and part.dtype == bool else 0


def _axes_taken(part: Any) -> int:
    is_flag = isinstance(part, bool) or getattr(part, "dtype", None) == numpy.dtype(bool)
    return _axes_of_mask(part) if is_flag or part is None or part is ... else 1


def _require_fit(a: Any, mask: Any, axis: int) -> None:
    lengths = a.shape[axis : axis + mask.ndim]
    if len(lengths) < mask.ndim or any(0 != n != m for n, m in zip(mask.shape, lengths, strict=True)):
        raise IndexError(f"a boolean index of shape {mask.shape} does not match an array of shape {a.shape}")


def selection(a: Any, index: Any) -> tuple[Any, ...]:
    """The same index, with positions on the device in the place of its masks and lists."""
    parts, axis = [*map(_listed, index if isinstance(index, tuple) else (index,))], 0
    found: list[Any] = []
    for part in parts:
        if _axes_of_mask(part):
            _require_fit(a, part, axis)
            found += asked_once(cupy.nonzero, part) if isinstance(part, cupy.ndarray) else part.nonzero()
        else:
            found.append(part)
        axis += a.ndim - sum(map(_axes_taken, parts)) if part is ... else _axes_taken(part)
    return tuple(on_device(part) if isinstance(part, numpy.ndarray) else part for part in found)


def fill_where(a: Any, mask: Any, number: Any) -> None:
    """`a[mask] = number`, for which the host need not know how many elements that is."""
    _require_fit(a, mask, 0)
    if mask.size:
        cupy.copyto(a, on_device(number, a.dtype), "no", mask.reshape(mask.shape + (1,) * (a.ndim - mask.ndim)))


def last_writes(shape: tuple[int, ...], index: Any) -> tuple[Any, Any]:
    """The number of each write through an index, and the number of the last one to the same place."""
    last = cupy.empty(shape, numpy.uint64)
    index = selection(last, index)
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
    index = selection(a, index)
    if isinstance(value, list | tuple) or numpy.ndim(value):
        _, last = last_writes(a.shape, index)
        value = on_device(value)
        value = value.reshape(value.shape[max(value.ndim - last.ndim, 0) :])
        value = cupy.broadcast_to(value, last.shape).ravel()[last.astype(numpy.int64)]
    a[index] = apart_from(value, a)


def add_at(a: Any, index: Any, value: Any) -> None:
    """CuPy adds atomically, and has no atomic sum of complex numbers."""
    index, value = selection(a, index), apart_from(on_device(value), a)
    if a.dtype.kind != "c":
        cupy.add.at(a, index, value)
        return
    cupy.add.at(a.real, index, value.real)
    if value.dtype.kind == "c":
        cupy.add.at(a.imag, index, value.imag)


def _in_order_as_integers(x: Any) -> Any:
    """A NaN comes last."""
    bits = cupy.where(cupy.isnan(x), math.nan, x.astype(float)).view(numpy.uint64)
    return cupy.where(bits >= SIGN_BIT, ~bits, bits | SIGN_BIT)


def extreme_at(sign: int, a: Any, index: Any, value: Any) -> None:
    """CuPy's atomic maximum and minimum of floats skip a NaN, and round float64 to float32."""
    index, value, best = selection(a, index), on_device(value), cupy.empty(a.shape, numpy.uint64)
    if a.dtype.kind != "f" or value.dtype.kind == "c":
        raise NotDifferentiable("on CuPy arrays maximum.at and minimum.at take only real floats")
    best[index] = _in_order_as_integers(sign * a[index])
    cupy.maximum.at(best, index, _in_order_as_integers(sign * value.astype(float)))
    found = best[index]
    a[index] = sign * cupy.where(found >= SIGN_BIT, found ^ SIGN_BIT, ~found).view(float).astype(a.dtype)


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
