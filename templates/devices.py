"""Spellings that mean the same on NumPy and CuPy arrays, for finished code and for helpers."""

import math
from typing import Any

import numpy as np

from s2sad.registry import helper
from s2sad.templates import Array, Shape
from s2sad.templates.checks import namespace


@helper
def unshared(element: Any) -> Any:
    """On a GPU a single element is a view, which a later write would change."""
    return element.copy() if type(element).__module__ == "cupy" and not element.ndim else element


@helper
def is_scalar(value: Any) -> bool:
    """On a GPU a scalar is an array with no axes."""
    return not value.ndim if type(value).__module__ == "cupy" else np.isscalar(value)


@helper
def is_array(value: Any) -> bool:
    return bool(value.ndim) if type(value).__module__ == "cupy" else isinstance(value, np.ndarray)


@helper
def of_type(scalar: Any, cls: Any) -> Any:
    """cls(scalar), which would fetch a scalar from a GPU."""
    return scalar.astype(cls) if type(scalar).__module__ == "cupy" else cls(scalar)


@helper
def fetched(scalar: Any) -> Any:
    """The gradient of a scalar is on the host, as that scalar is."""
    return scalar.get()[()] if type(scalar).__module__ == "cupy" else scalar


@helper
def array_of(xp: Any, items: Any, dtype: Any = None) -> Array:
    """xp.array. CuPy's takes no list that mixes its scalars with Python's."""
    if xp is np or not (isinstance(items, list | tuple) and items):
        return xp.array(items, dtype)
    return xp.stack([array_of(xp, item, dtype) for item in items])


@helper
def add_at(a: Array, index: Any, value: Array) -> None:
    """np.add.at, which on a GPU takes no complex numbers."""
    xp = namespace(a)
    if xp is np or a.dtype.kind != "c":
        xp.add.at(a, index, value)
    else:
        xp.add.at(a.real, index, value.real)
        xp.add.at(a.imag, index, value.imag)


@helper
def numbered_writes(xp: Any, shape: Shape, index: Any) -> tuple[Array, Array]:
    """The number of each write through an index, and the number of the last one to the same place."""
    last = xp.zeros(shape, np.uint64)
    selected = last[index].shape
    order = xp.arange(math.prod(selected), dtype=np.uint64).reshape(selected)
    if xp is np:
        last[index] = order
    else:  # There any of the writes to one place may win.
        xp.maximum.at(last, index, order)
    return order, last[index]


@helper
def is_last_write(xp: Any, shape: Shape, index: Any) -> Array:
    return xp.equal(*numbered_writes(xp, shape, index))


@helper
def assign_in_order(xp: Any, a: Array, index: Any, value: Array) -> None:
    """a[index] = value, where the last write to a place wins."""
    if xp is not np:
        value, (_, last) = xp.asarray(value), numbered_writes(xp, a.shape, index)
        value = value.reshape(value.shape[max(value.ndim - last.ndim, 0) :])
        value = xp.broadcast_to(value, last.shape).ravel()[last]
    a[index] = value


@helper
def of_real_signal(half: Array, n: int | None = None, axis: int = -1) -> Array:
    """NumPy ignores the imaginary parts that no real signal's spectrum has. What cuFFT makes of them is undefined."""
    if isinstance(half, np.ndarray) or half.dtype.kind != "c":
        return half
    n, half = 2 * (half.shape[axis] - 1) if n is None else n, half.copy()
    half.imag.swapaxes(0, axis)[: n // 2 + 1 : n if n % 2 else n // 2] = 0
    return half


@helper
def solve_stacks(a: Array, b: Array) -> Array:
    """np.linalg.solve, which on a GPU broadcasts no stacks."""
    if b.ndim > 1:
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = (np.broadcast_to(each, stack + each.shape[-2:]) for each in (a, b))
    return np.linalg.solve(a, b)
