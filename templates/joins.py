"""Joining and splitting arrays."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, helper, linear
from s2sad.templates import Array
from s2sad.templates.positions import as_ndarray, section, tiny
from s2sad.templates.shapes import at_least_matrix, at_least_vector, at_least_volume, with_leading_axes


def like_sequence(parts: Any, arrays: Any) -> Any:
    """The adjoint of a sequence of arrays, which may have been given as the rows of one array."""
    return np.stack(parts) if isinstance(arrays, np.ndarray) else parts


def has_axis(axis: Any = 0, **others: Any) -> bool:
    return axis is not None and not getattr(getattr(axis, "kind", None), "optional", False)


def example_of_concatenate(arrays: Any, /, axis: int = 0, **options: Any) -> Array:
    return np.concatenate([tiny(a) for a in arrays], axis, **options)


@linear(np.concatenate, sequence=True, when=has_axis, example=example_of_concatenate)
def concatenate(arrays: Any, /, axis: int = 0, *, dtype: Any = None, casting: str = "same_kind", dy: Array) -> Any:
    parts, start = [], 0
    for a in arrays:
        stop = start + np.shape(a)[axis]
        parts.append(section(dy, axis, start, stop))
        start = stop
    return like_sequence(parts, arrays)


@linear(np.concatenate, sequence=True, when=lambda axis, **others: axis is None)
def concatenate_flat(arrays: Any, /, axis: None, *, dtype: Any = None, casting: str = "same_kind", dy: Array) -> Any:
    parts, start = [], 0
    for a in arrays:
        stop = start + np.size(a)
        parts.append(np.reshape(dy[start:stop], np.shape(a))[()])
        start = stop
    return like_sequence(parts, arrays)


@composite(np.concatenate, when=lambda axis, **others: axis is not None)
def concatenate_either_way(arrays: Any, /, axis: int | None) -> Array:
    return np.concatenate(arrays, None) if axis is None else np.concatenate(arrays, int(axis))


def example_of_stack(arrays: Any, axis: int = 0, **options: Any) -> Array:
    return np.stack([tiny(a) for a in arrays], axis, **options)


@linear(np.stack, sequence=True, example=example_of_stack)
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None, casting: str = "same_kind", dy: Array) -> Array:
    return dy if axis == 0 else np.moveaxis(dy, axis, 0)


@composite(np.hstack)
def hstack(tup: Any, **options: Any) -> Array:
    arrays = [at_least_vector(a) for a in tup]
    return np.concatenate(arrays, **options) if np.ndim(arrays[0]) == 1 else np.concatenate(arrays, 1, **options)


@composite(np.vstack)
def vstack(tup: Any, **options: Any) -> Array:
    return np.concatenate([at_least_matrix(a) for a in tup], **options)


@composite(np.dstack)
def dstack(tup: Any) -> Array:
    return np.concatenate([at_least_volume(a) for a in tup], 2)


def as_columns(a: Array) -> Array:
    a = at_least_vector(a)
    return a[:, None] if np.ndim(a) == 1 else a


@composite(np.column_stack)
def column_stack(tup: Any) -> Array:
    return np.concatenate([as_columns(a) for a in tup], 1)


@composite(np.append)
def append(arr: Array, values: Array, axis: int | None = None) -> Array:
    return np.concatenate((as_ndarray(arr), as_ndarray(values)), axis)


def nesting(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("np.block takes nested lists, not tuples")
    return 1 + nesting(blocks[0]) if isinstance(blocks, list) else 0


def assembled(blocks: Any, depth: int, ndim: int) -> Array:
    if depth == 0:
        return with_leading_axes(as_ndarray(blocks), ndim)
    return np.concatenate([assembled(inner, depth - 1, ndim) for inner in blocks], -depth)


def highest_rank(blocks: Any) -> int:
    if not isinstance(blocks, list):
        return np.ndim(blocks)
    ndim = highest_rank(blocks[0])
    for inner in blocks:
        ndim = max(ndim, highest_rank(inner))
    return ndim


@composite(np.block)
def block(arrays: Any) -> Array:
    depth = nesting(arrays)
    return assembled(arrays, depth, max(depth, highest_rank(arrays))) if depth else np.array(arrays, order="C")


@helper
def section_bounds(length: int, count: int, equal: bool, i: int) -> tuple[int, int]:
    """Where a part of a split begins and ends. The first ones take what is left over."""
    if equal and length % count:
        raise ValueError("array split does not result in an equal division")
    size, extra = divmod(length, count)
    return i * size + min(i, extra), (i + 1) * size + min(i + 1, extra)


constant(section_bounds, example=lambda length, count, equal, i: (0, 1))


def sections(a: Array, indices_or_sections: Any, axis: int, equal: bool) -> list[Array]:
    # Each loop is over a list, not a range, so that it unrolls if the number of parts is known.
    a = as_ndarray(a)
    if not isinstance(indices_or_sections, list | tuple | range) and np.ndim(indices_or_sections) == 0:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        return [section(a, axis, *section_bounds(a.shape[axis], count, equal, i)) for i in list(range(count))]
    cuts = [0, *indices_or_sections, a.shape[axis]]
    return [section(a, axis, cuts[i], cuts[i + 1]) for i in list(range(len(cuts) - 1))]


@composite(np.split)
def split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    return sections(ary, indices_or_sections, axis, True)


@composite(np.array_split)
def array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    return sections(ary, indices_or_sections, axis, False)


@composite(np.hsplit)
def hsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    return sections(ary, indices_or_sections, 1 if np.ndim(ary) > 1 else 0, True)


@composite(np.vsplit)
def vsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return sections(ary, indices_or_sections, 0, True)


@composite(np.dsplit)
def dsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    if np.ndim(ary) < 3:
        raise ValueError("dsplit only works on arrays of 3 or more dimensions")
    return sections(ary, indices_or_sections, 2, True)


if hasattr(np, "unstack"):

    @composite(np.unstack)
    def unstack(x: Array, /, *, axis: int = 0) -> Any:
        parts = np.moveaxis(x, axis, 0)
        # A tuple of run-time length can carry a derivative only in arrays, not in numbers.
        return list(parts) if parts.ndim == 1 and parts.dtype.kind in "fc" else tuple(parts)
