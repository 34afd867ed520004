"""Linear operations on many directions at once.

Each formula gets the number of directions and the rank of one result, and then the operation's own arguments.
"""

import operator
from typing import Any

import numpy as np

from s2sad.registry import Function
from s2sad.templates import Array, Axes, Shape, buffers, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.ufunc_methods import spread_over_segments

EVERY = slice(None)


class Many:
    """An operand that has a first axis of directions."""

    array: Array


def aligned(x: Any, rank: int) -> Array:
    """In a form that broadcasts against directions of this rank."""
    if not isinstance(x, Many):
        return x
    missing = rank + 1 - np.ndim(x.array)
    return x.array[(EVERY,) + (None,) * missing] if missing else x.array


def spread(x: Any, count: int) -> Array:
    return x.array if isinstance(x, Many) else np.broadcast_to(x, (count, *np.shape(x)))


def repeated(x: Array, count: int) -> Array:
    return np.copy(spread(x, count))


def pointwise(function: Function, count: int, rank: int, *args: Any) -> Array:
    return function(*[aligned(arg, rank) for arg in args])


def converted(function: Any, count: int, rank: int, x: Many) -> Array:
    return buffers.cast(x.array, np.dtype(function).type)


def measured(function: Function, count: int, rank: int, x: Many) -> Any:
    return function(x.array[0])


def for_each(index: Any) -> tuple[Any, ...]:
    return (EVERY, *index) if isinstance(index, tuple) else (EVERY, index)


def item(function: Function, count: int, rank: int, a: Many, index: Any) -> Array:
    """One element is a copy, but one from each direction would be a view."""
    places = for_each(index)
    is_view = rank or any([part is ... for part in places])
    return a.array[places] if is_view else np.copy(a.array[places])


def write(function: Function, count: int, rank: int, a: Many, index: Any, value: Any) -> None:
    places = for_each(index)
    value = aligned(value, np.ndim(a.array[places]) - 1)
    if function is syntax.increment:
        a.array[places] += value
    elif function is syntax.decrement:
        a.array[places] -= value
    elif function is syntax.store:
        a.array[places] = value
    else:
        function(a.array, places, value)


def from_the_end(axis: Axes, rank: int) -> Any:
    if isinstance(axis, tuple):
        return tuple([each % rank - rank for each in axis])
    return tuple([each - rank for each in range(rank)]) if axis is None else axis % rank - rank


def reduced(function: Function, count: int, rank: int, a: Many, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return function(a.array, from_the_end(axis, np.ndim(a.array) - 1), keepdims=keepdims)


def along_axis(function: Function, count: int, rank: int, a: Many, *args: Any, axis: int) -> Array:
    return function(a.array, *args, axis=from_the_end(axis, rank))


def over_segments(function: Function, count: int, rank: int, d: Many, indices: Any, shape: Shape, axis: int) -> Array:
    return function(d.array, indices, (count, *shape), from_the_end(axis, rank))


def rolled(function: Function, count: int, rank: int, a: Many, shift: Any, axis: Axes = None) -> Array:
    if axis is None:
        return np.reshape(np.roll(np.reshape(a.array, (count, -1)), shift, -1), np.shape(a.array))
    return np.roll(a.array, shift, from_the_end(axis, rank))


def expanded(function: Function, count: int, rank: int, a: Many, axis: Axes) -> Array:
    return np.expand_dims(a.array, from_the_end(axis, rank))


def joined(function: Function, count: int, rank: int, arrays: Any, axis: int = 0) -> Array:
    return function([spread(each, count) for each in arrays], from_the_end(axis, rank))


def listed(function: Function, count: int, rank: int, items: Any) -> Array:
    if isinstance(items, Many):
        return np.copy(items.array)
    if not isinstance(items, list | tuple):
        return spread(items, count)
    return np.stack([listed(function, count, rank - 1, each) for each in items], 1)


def broadcast(function: Function, count: int, rank: int, a: Many, shape: Shape) -> Array:
    return np.broadcast_to(aligned(a, rank), (count, *shape))


def summed_down(function: Function, count: int, rank: int, d: Many, shape: Shape) -> Array:
    extra = np.ndim(d.array) - 1 - rank
    return unbroadcast(np.sum(d.array, tuple(range(1, extra + 1))) if extra else d.array, (count, *shape))


def reshaped(function: Function, count: int, rank: int, a: Many, shape: Shape = -1) -> Array:
    return np.reshape(a.array, (count, *np.shape(np.reshape(a.array[0], shape))))


def transposed(function: Function, count: int, rank: int, a: Many) -> Array:
    return np.transpose(a.array, (0, *range(rank, 0, -1)))


def product(function: Function, count: int, rank: int, a: Any, b: Any) -> Array:
    if isinstance(a, Many):
        return a.array @ b
    return b.array @ np.transpose(a) if np.ndim(b.array) == 2 else a @ b.array


FORMULAS: dict[Any, Function] = {
    **dict.fromkeys((float, complex, np.float32, np.float64, np.complex64, np.complex128), converted),
    **dict.fromkeys((np.shape, np.size, len, np.result_type), measured),
    **dict.fromkeys((syntax.item, syntax.gather), item),
    **dict.fromkeys((syntax.store, syntax.increment, syntax.decrement, np.add.at), write),
    **dict.fromkeys((np.sum, np.mean), reduced),
    **dict.fromkeys((np.cumsum, np.diff, np.flip, np.repeat, np.fft.fft, np.fft.ifft), along_axis),
    **dict.fromkeys((np.concatenate, np.stack), joined),
    **dict.fromkeys((np.reshape, np.ravel), reshaped),
    **dict.fromkeys((np.matmul, operator.matmul), product),
    **dict.fromkeys((np.copy, np.matrix_transpose, np.conjugate, np.real, np.imag, np.ldexp), pointwise),
    **dict.fromkeys((buffers.snapshot, buffers.owned, buffers.box, buffers.private_copy), pointwise),
    **dict.fromkeys((buffers.cast, buffers.promoted, buffers.distinct, syntax.updated), pointwise),
    np.array: listed,
    np.roll: rolled,
    np.expand_dims: expanded,
    np.broadcast_to: broadcast,
    np.transpose: transposed,
    unbroadcast: summed_down,
    spread_over_segments: over_segments,
}
