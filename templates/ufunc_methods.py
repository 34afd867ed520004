"""The methods that every ufunc of two arguments has, in terms of the ufunc itself.

The reductions and running results that have a faster formula are in reductions.py and scans.py.
"""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, helper, linear
from s2sad.templates import Array, Shape
from s2sad.templates.scans import axis_back, axis_first
from s2sad.templates.syntax import example_item

ASSOCIATIVE = (np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.logaddexp, np.logaddexp2, np.hypot)
FOLDED = (np.subtract, np.divide)
PAIRWISE = (np.power, np.float_power, np.remainder, np.fmod, np.arctan2, np.copysign)


def define_outer(ufunc: np.ufunc) -> None:
    @composite(ufunc.outer)
    def outer(a: Array, b: Array, /) -> Array:
        return ufunc(np.asarray(a)[(..., *(None,) * np.ndim(b))], np.asarray(b))


def define_accumulate(ufunc: np.ufunc) -> None:
    @composite(ufunc.accumulate)
    def accumulate(array: Array, /, axis: int = 0) -> Array:
        rows = axis_first(np.asarray(array), axis)
        results = np.array(rows, np.result_type(ufunc(rows[:0], rows[:0])))
        for k in range(1, len(rows)):
            results[k] = ufunc(results[k - 1], rows[k])
        return axis_back(results, axis)


def along_one_axis(axis: Any = 0, **others: Any) -> bool:
    return axis is not None and not isinstance(axis, tuple)


def define_reduce(ufunc: np.ufunc) -> None:
    @composite(ufunc.reduce, when=along_one_axis)
    def reduce(array: Array, /, axis: int = 0, *, keepdims: bool = False) -> Array:
        if np.shape(array)[axis] == 0:
            raise ValueError("zero-size array to a reduction operation which has no identity")
        last = np.copy(axis_first(ufunc.accumulate(array, axis), axis)[-1])
        return np.expand_dims(last, axis) if keepdims else last[()]


@helper
def segment_stops(starts: Array, length: int) -> Array:
    """Where each segment of reduceat ends. One whose successor does not lie beyond it has a single element."""
    if np.any((starts < 0) | (starts >= length)):
        raise IndexError(f"an index of reduceat is out of bounds for an axis of length {length}")
    return np.maximum(np.append(starts[1:], length), starts + 1).astype(np.intp)


@helper
def segment_members(starts: Array, length: int) -> tuple[Array, Array]:
    """The position of each element of each segment, and the number of that segment."""
    sizes = segment_stops(starts, length) - starts
    owners = np.repeat(np.arange(starts.size), sizes)
    return np.arange(owners.size) + (starts + sizes - np.cumsum(sizes))[owners], owners


constant(segment_stops, example=lambda starts, length: np.zeros(1, np.intp))
constant(segment_members, example=lambda starts, length: (np.zeros(1, np.intp), np.zeros(1, np.intp)))


def example_of_reduceat(a: Array, indices: Array, axis: int = 0, dtype: Any = None) -> Array:
    return np.add.reduceat(a, [0], axis, dtype)


@linear(np.add.reduceat, example=example_of_reduceat)
def add_reduceat(a: Array, /, indices: Array, axis: int = 0, dtype: Any = None, *, dy: Array) -> Array:
    members, owners = segment_members(np.asarray(indices, np.intp), np.shape(a)[axis])
    total = np.zeros(np.shape(a), dy.dtype)
    np.add.at(axis_first(total, axis), members, axis_first(dy, axis)[owners])
    return total


def define_reduceat(ufunc: np.ufunc) -> None:
    @composite(ufunc.reduceat)
    def reduceat(array: Array, /, indices: Array, axis: int = 0) -> Array:
        rows, starts = axis_first(np.asarray(array), axis), np.asarray(indices, np.intp)
        stops = segment_stops(starts, len(rows))
        return axis_back(np.array([ufunc.reduce(rows[starts[k] : stops[k]]) for k in range(len(starts))]), axis)


@helper
def rounds_of_updates(shape: Shape, indices: Any) -> tuple[Array, Array, Array, Array]:
    """Sorts the updates through an index into rounds, in none of which an element occurs twice.

    Gives the flat positions that the index selects, the order of the updates, their coordinates in that order, and
    the bounds of the rounds.
    """
    selected = np.asarray(np.arange(np.prod(shape, dtype=int)).reshape(shape)[indices])
    by_position = np.argsort(selected, axis=None, kind="stable")
    positions = selected.ravel()[by_position]
    repeats = np.arange(positions.size) - np.searchsorted(positions, positions)
    by_round = np.argsort(repeats, kind="stable")
    coordinates = np.array(np.unravel_index(positions[by_round], shape))
    return selected, by_position[by_round], coordinates, np.append(0, np.cumsum(np.bincount(repeats)))


def example_of_rounds(shape: Shape, indices: Any) -> tuple[Array, Array, Array, Array]:
    selected = np.asarray(example_item(np.zeros((1,) * len(shape), np.intp), indices))
    return selected, np.zeros(1, np.intp), np.zeros((1, 1), np.intp), np.zeros(1, np.intp)


constant(rounds_of_updates, example=example_of_rounds)


def define_at(ufunc: np.ufunc) -> None:
    @composite(ufunc.at)
    def at(a: Array, indices: Any, b: Array, /) -> None:
        selected, order, coordinates, bounds = rounds_of_updates(a.shape, indices)
        values = np.ravel(np.broadcast_to(b, selected.shape))[order]
        for k in range(len(bounds) - 1):
            turn = slice(bounds[k], bounds[k + 1])
            places = tuple([coordinates[axis, turn] for axis in tuple(range(a.ndim))])
            a[places] = ufunc(a[places], values[turn])


for each in (np.add, *ASSOCIATIVE, *FOLDED, *PAIRWISE):
    define_outer(each)
for each in (np.hypot, *FOLDED):
    define_accumulate(each)
for each in FOLDED:
    define_reduce(each)
for each in (*ASSOCIATIVE, *FOLDED):
    define_reduceat(each)
for each in (np.divide, *ASSOCIATIVE, *PAIRWISE):
    define_at(each)
