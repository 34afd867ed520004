"""Repeating, rolling, inserting and deleting elements."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, general, helper, linear
from s2sad.templates import Array, Axes, Shape
from s2sad.templates.broadcast import example_of_shape
from s2sad.templates.positions import example_of_axis_or_flat, example_of_same_rank, positions_in, sent_back, tiny

METHODS.update(repeat=np.repeat)


@helper
def tile_sum(d: Array, shape: tuple[int, ...], reps: Any) -> Array:
    """Sum over the copies that np.tile made."""
    sizes = (1,) * (np.ndim(d) - len(shape)) + shape
    counts = (1,) * (np.ndim(d) - np.size(reps)) + (tuple(reps) if np.ndim(reps) else (reps,))
    copies = np.reshape(d, [length for pair in zip(counts, sizes, strict=True) for length in pair])
    return copies.sum(tuple(range(0, copies.ndim, 2))).reshape(shape)


@linear(tile_sum, example=lambda d, shape, reps: example_of_shape(d, shape))
def tile_sum_adjoint(d: Array, shape: tuple[int, ...], reps: Any, *, dy: Array) -> Array:
    return np.tile(dy, reps)


@linear(np.tile, example=lambda A, reps: tiny(A, max(np.ndim(A), np.size(reps))))
def tile(A: Array, reps: Any, *, dy: Array) -> Array:
    return tile_sum(dy, np.shape(A), reps)


@linear(np.repeat, example=lambda a, repeats, axis=None: example_of_axis_or_flat(a, repeats, axis))
def repeat(a: Array, repeats: Any, axis: int | None = None, *, dy: Array) -> Array:
    return sent_back(dy, np.repeat(positions_in(np.shape(a)), repeats, axis), np.shape(a))


@linear(np.resize, example=lambda a, new_shape: example_of_shape(a, new_shape))
def resize(a: Array, new_shape: Shape, *, dy: Array) -> Array:
    return sent_back(dy, np.resize(positions_in(np.shape(a)), new_shape), np.shape(a))


def opposite(shift: Any) -> Any:
    """An unsigned one would wrap, and `int` would fetch one from a GPU."""
    if isinstance(shift, int):
        return -shift
    return -np.int64(shift) if np.isscalar(shift) else -np.asarray(shift, int)  # type: ignore[arg-type]


@linear(np.roll, example=example_of_same_rank)
def roll(a: Array, shift: Any, axis: Axes = None, *, dy: Array) -> Array:
    return np.roll(dy, tuple([opposite(each) for each in shift]) if isinstance(shift, tuple) else opposite(shift), axis)


@linear(np.delete, example=lambda arr, obj, axis=None: example_of_axis_or_flat(arr, obj, axis))
def delete(arr: Array, obj: Any, axis: int | None = None, *, dy: Array) -> Array:
    return sent_back(dy, np.delete(positions_in(np.shape(arr)), obj, axis), np.shape(arr))


def insert_adjoint(arr: Array, obj: Any, values: Array, axis: int | None = None, *, dy: Array) -> Any:
    old = np.insert(positions_in(np.shape(arr)), obj, np.full(np.shape(values), -1), axis)
    new = np.insert(np.full(np.shape(arr), -1), obj, positions_in(np.shape(values)), axis)
    return sent_back(dy, old, np.shape(arr)), sent_back(dy, new, np.shape(values))


@general(
    np.insert,
    wrt=("arr", "values"),
    adjoint=insert_adjoint,
    example=lambda arr, obj, values, axis=None: example_of_axis_or_flat(arr, obj, axis),
)
def insert(arr: Array, obj: Any, values: Array, axis: Any = None, *, y: Array, darr: Array, dvalues: Array) -> Array:
    # The values take the dtype of the array, and the tangent of a complex array may be real.
    return np.insert(np.asarray(darr, y.dtype), obj, dvalues, axis)
