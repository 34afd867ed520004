"""Joining and repeating arrays."""

from typing import Any

import numpy as np

from s2sad.registry import composite, helper, linear
from s2sad.templates import Array


def along(axis: int, index: Any) -> Any:
    """An index that applies to one axis."""
    return (slice(None),) * axis + (index,) if axis >= 0 else (..., index) + (slice(None),) * (-1 - axis)


def along_fixed_axis(axis: Any = 0, **others: Any) -> bool:
    return isinstance(axis, int)


def fits(arrays: Any) -> Any:
    return [np.ones((1,) * np.ndim(a), np.result_type(a)) for a in arrays]


@linear(np.concatenate, sequence=True, when=along_fixed_axis, example=lambda a, axis=0: np.concatenate(fits(a), axis))
def concatenate(arrays: Any, /, axis: int = 0, *, dy: Array) -> Any:
    parts, start = [], 0
    for a in arrays:
        stop = start + np.shape(a)[axis]
        parts.append(dy[along(axis, slice(start, stop))])
        start = stop
    return parts


@linear(np.stack, sequence=True, example=lambda arrays, axis=0: np.stack(fits(arrays), axis))
def stack(arrays: Any, axis: int = 0, *, dy: Array) -> Array:
    return dy if axis == 0 else np.moveaxis(dy, axis, 0)


@composite(np.hstack)
def hstack(tup: Any) -> Array:
    arrays = [np.reshape(a, -1) if np.ndim(a) == 0 else a for a in tup]
    return np.concatenate(arrays) if np.ndim(arrays[0]) == 1 else np.concatenate(arrays, 1)


@helper
def tile_sum(dy: Array, shape: tuple[int, ...], reps: Any) -> Array:
    """Sum over the copies that np.tile made."""
    sizes = (1,) * (dy.ndim - len(shape)) + shape
    counts = (1,) * (dy.ndim - np.size(reps)) + tuple(np.ravel(reps))
    copies = dy.reshape([length for pair in zip(counts, sizes, strict=True) for length in pair])
    return copies.sum(tuple(range(0, copies.ndim, 2))).reshape(shape)


@linear(np.tile)
def tile(A: Array, reps: Any, *, dy: Array) -> Array:
    return tile_sum(dy, np.shape(A), reps)
