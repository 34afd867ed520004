"""The methods that every ufunc of two arguments has, in terms of the ufunc itself.

The reductions and running results that have a faster formula are in reductions.py and scans.py.
"""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear
from s2sad.templates import Array, Shape
from s2sad.templates.folds import EXTREMES, over_ranges
from s2sad.templates.positions import positions_in, sent_back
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
def segment_bounds(indices: Array, length: int) -> tuple[Array, Array]:
    """Where the segments of reduceat start and stop. One whose successor does not lie beyond it has one element."""
    starts = np.array(indices, np.intp)
    if np.any((starts < 0) | (starts >= length)):
        raise IndexError(f"an index of reduceat is out of bounds for an axis of length {length}")
    return starts, np.maximum(np.append(starts[1:], length), starts + 1).astype(np.intp)


constant(segment_bounds, example=lambda indices, length: (np.zeros(1, np.intp), np.zeros(1, np.intp)))


@helper
def spread_over_segments(d: Array, indices: Array, shape: Shape, axis: int) -> Array:
    """Zeros, with each row of d added to every row of its segment."""
    (starts, stops), total = segment_bounds(indices, shape[axis]), np.zeros(shape, d.dtype)
    sizes = stops - starts
    rows, into = d.repeat(sizes, axis).swapaxes(axis, 0), total.swapaxes(axis, 0)
    if (starts[1:] > starts[:-1]).all():
        into[len(into) - len(rows) :] = rows
    else:
        np.add.at(into, np.arange(len(rows)) + np.repeat(starts + sizes - np.cumsum(sizes), sizes), rows)
    return total


@linear(spread_over_segments, example=lambda d, indices, shape, axis: d)
def spread_over_segments_adjoint(d: Array, indices: Array, shape: Shape, axis: int, *, dy: Array) -> Array:
    return np.add.reduceat(dy, indices, axis)


def example_of_reduceat(a: Array, indices: Array, axis: int = 0, dtype: Any = None) -> Array:
    return np.add.reduceat(a, [0], axis, dtype)


@linear(np.add.reduceat, example=example_of_reduceat)
def add_reduceat(a: Array, /, indices: Array, axis: int = 0, dtype: Any = None, *, dy: Array) -> Array:
    return spread_over_segments(dy, indices, np.shape(a), axis)


def in_dtype_of_reduction(ufunc: np.ufunc, array: Array) -> Array:
    nothing = np.zeros(0, np.asarray(array).dtype)
    return np.asarray(array, np.result_type(np.prod(nothing) if ufunc is np.multiply else ufunc(nothing, nothing)))


def define_reduceat(ufunc: np.ufunc) -> None:
    @composite(ufunc.reduceat, on_gpu=True)
    def at_once(array: Array, /, indices: Array, axis: int = 0) -> Array:
        rows = np.moveaxis(in_dtype_of_reduction(ufunc, array), axis, -1)
        starts, stops = segment_bounds(indices, rows.shape[-1])
        return np.moveaxis(over_ranges(ufunc, rows[..., starts], rows, starts + 1, stops), -1, axis)

    @composite(ufunc.reduceat)
    def in_turn(array: Array, /, indices: Array, axis: int = 0) -> Array:
        """A lone element stays as it is, where `hypot.reduce` would drop its sign."""
        rows = axis_first(in_dtype_of_reduction(ufunc, array), axis)
        starts, stops = segment_bounds(indices, len(rows))
        results = rows[starts]
        for k in range(len(starts)):
            if stops[k] - starts[k] > 1:
                results[k] = ufunc.reduce(rows[starts[k] : stops[k]])
        return axis_back(results, axis)


@helper
def rounds_of_updates(shape: Shape, indices: Any) -> tuple[Array, Array, Array, list[int]]:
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
    bounds = np.searchsorted(repeats[by_round], np.arange(int(np.max(repeats, initial=-1)) + 2))
    return selected, by_position[by_round], coordinates, bounds.tolist()


def example_of_rounds(shape: Shape, indices: Any) -> tuple[Array, Array, Array, list[int]]:
    selected = np.asarray(example_item(np.zeros((1,) * len(shape), np.intp), indices))
    return selected, np.zeros(1, np.intp), np.zeros((1, 1), np.intp), [0]


constant(rounds_of_updates, example=example_of_rounds)


def in_rounds(ufunc: np.ufunc, a: Array, indices: Any, b: Array) -> None:
    selected, order, coordinates, bounds = rounds_of_updates(a.shape, indices)
    values = np.ravel(np.broadcast_to(b, selected.shape))[order]
    for k in range(len(bounds) - 1):
        turn = slice(bounds[k], bounds[k + 1])
        places = tuple([coordinates[axis, turn] for axis in tuple(range(a.ndim))])
        a[places] = ufunc(a[places], values[turn])


@helper
def extremes_at(a: Array, places: Array, values: Array, largest: bool) -> Array:
    """What maximum.at or minimum.at makes of a vector."""
    result = a.copy()
    (np.maximum.at if largest else np.minimum.at)(result, places, values)
    return result


@general(extremes_at, wrt=("a", "values"), example=lambda a, places, values, largest: a)
def extremes_at_tangent(
    a: Array, places: Array, values: Array, largest: bool, *, y: Array, da: Array, dvalues: Array
) -> Array:
    stays, wins = (a == y) | np.isnan(a), (values == y[places]) | np.isnan(values)
    count = stays + sent_back(wins.astype(y.dtype), places, a.shape)
    return (np.where(stays, da, 0) + sent_back(np.where(wins, dvalues, 0), places, a.shape)) / count


def all_at_once(ufunc: np.ufunc, a: Array, indices: Any, b: Array) -> None:
    """The updates of one element meet at the number of the last, so the work does not grow with the array."""
    old, last = a[indices], np.empty(a.shape, np.intp)
    last[indices] = positions_in(np.shape(old))
    places, values = np.ravel(last[indices]), np.ravel(np.broadcast_to(b, np.shape(old)))
    if ufunc in (np.maximum, np.minimum) and a.dtype.kind == "f":
        new = extremes_at(np.ravel(old), places, values.astype(a.dtype), ufunc is np.maximum)[places]
    else:
        order, dtype = np.argsort(places, kind="stable"), np.result_type(a, values)
        low, high = [np.searchsorted(places[order], places, side) for side in ("left", "right")]
        new = over_ranges(ufunc, np.ravel(old).astype(dtype), values[order].astype(dtype), low, high)
    a[indices] = np.reshape(new, np.shape(old))


def define_at(ufunc: np.ufunc) -> None:
    """Rounds keep NumPy's order of operations, but share a tie unequally and make a GPU wait for their number."""

    def at_once(a: Array, indices: Any, b: Array, /) -> None:
        if a.dtype.kind == "c" or (a.dtype.kind == "f" and not np.iscomplexobj(b)):
            all_at_once(ufunc, a, indices, b)
        else:
            in_rounds(ufunc, a, indices, b)

    def in_turn(a: Array, indices: Any, b: Array, /) -> None:
        in_rounds(ufunc, a, indices, b)

    if ufunc not in (*EXTREMES, *PAIRWISE):
        composite(ufunc.at, on_gpu=True)(at_once)
    composite(ufunc.at)(at_once if ufunc in EXTREMES else in_turn)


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
