"""np.pad, in each of its modes."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear, view
from s2sad.templates import Array, Shape
from s2sad.templates.checks import namespace
from s2sad.templates.positions import as_ndarray, example_of_same_rank, positions_in, section, sent_back
from s2sad.templates.shapes import is_column_major


@helper
def listed_pairs(widths: Any, ndim: int) -> list[list[int]]:
    """Two widths for each axis. They are broadcast as lists, since on a GPU an array would have to be fetched."""
    if isinstance(widths, dict):
        by_axis = {axis % ndim: width for axis, width in widths.items()}
        widths = [by_axis.get(axis, 0) for axis in range(ndim)]
    elif np.ndim(widths) < 2:
        widths = [widths]
    rows = [[int(each) for each in row] if np.ndim(row) else [int(row)] for row in widths]
    pairs = [row * 2 if len(row) == 1 else row for row in rows]
    return pairs * ndim if len(pairs) == 1 else pairs


@helper
def pad_pair(widths: Any, ndim: int, axis: int) -> tuple[int, int]:
    pairs = listed_pairs(widths, ndim)
    if [len(pair) for pair in pairs] != [2] * ndim:
        raise ValueError(f"{widths} does not give two widths for each of {ndim} axes")
    return pairs[axis][0], pairs[axis][1]


constant(pad_pair, example=lambda widths, ndim, axis: (1, 1))


@helper
def unpadded(padded: Array, pad_width: Any) -> Array:
    pairs = zip(listed_pairs(pad_width, np.ndim(padded)), np.shape(padded), strict=True)
    return namespace(padded).asanyarray(padded)[(*(slice(before, n - after) for (before, after), n in pairs), ...)]


@view(unpadded, example=example_of_same_rank)
def unpadded_adjoint(padded: Array, pad_width: Any, *, dy: Array) -> Array:
    return np.pad(dy, pad_width)


def in_mode(*modes: str, reflect: str = "even") -> dict[str, Any]:
    def matches(mode: Any = "constant", reflect_type: Any = "even", **others: Any) -> bool:
        return mode in modes and reflect_type == reflect

    return {"when": matches, "example": example_of_same_rank}


@linear(np.pad, **in_mode("constant"))
def pad_with_zeros(array: Array, pad_width: Any, mode: str = "constant", *, dy: Array) -> Array:
    return unpadded(dy, pad_width)


def pad_with_values_adjoint(
    array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Array, dy: Array
) -> Any:
    shape = np.shape(constant_values)
    positions = np.pad(np.full(np.shape(array), -1), pad_width, constant_values=positions_in(shape))
    return unpadded(dy, pad_width), sent_back(dy, positions, shape)


@general(np.pad, wrt=("array", "constant_values"), adjoint=pad_with_values_adjoint, **in_mode("constant"))
def pad_with_values(
    array: Array,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Array,
    y: Array,
    darray: Array,
    dconstant_values: Array = None,
) -> Array:
    if dconstant_values is None:
        return np.pad(darray, pad_width)
    # The values take the dtype of the array, and the tangent of a complex array may be real.
    return np.pad(np.asarray(darray, y.dtype), pad_width, constant_values=dconstant_values)


@composite(np.pad, **in_mode("empty"))
def pad_with_anything(array: Array, pad_width: Any, mode: str) -> Array:
    return np.pad(array, pad_width)


@linear(np.pad, **in_mode("edge", "reflect", "symmetric", "wrap"))
def pad_with_copies(array: Array, pad_width: Any, mode: Any, *, reflect_type: str = "even", dy: Array) -> Array:
    return sent_back(dy, np.pad(positions_in(np.shape(array)), pad_width, mode), np.shape(array))


@helper
def odd_reflection(shape: Shape, axis: int, widths: tuple[int, int], mode: Any) -> tuple[Array, Array]:
    """Each padded element mixes its mirror image and both ends. Gives those three positions, and their weights."""
    length = shape[axis]
    roles = np.zeros((3, length), np.int64)
    roles[0, 1:-1], roles[1, 0], roles[2, -1] = 1, 1, length > 1
    weights = np.pad(roles, [(0, 0), widths], mode, reflect_type="odd")
    mirrored = np.pad(np.arange(length), widths, mode)
    return np.stack(np.broadcast_arrays(mirrored, 0, length - 1)), weights


constant(odd_reflection, example=lambda *args: (np.ones((1, 1), int), np.ones((1, 1), np.int64)))


@general(np.pad, **in_mode("reflect", "symmetric", reflect="odd"))
def pad_with_odd_reflection(array: Array, pad_width: Any, mode: str, *, reflect_type: str, darray: Array) -> Array:
    for axis in list(range(np.ndim(array))):
        positions, weights = odd_reflection(np.shape(array), axis, pad_pair(pad_width, np.ndim(array), axis), mode)
        mixed = np.swapaxes(darray, axis, -1)[..., positions] * weights.astype(array.dtype)
        darray = np.swapaxes(np.sum(mixed, -2), axis, -1)
    return darray


def statistic(a: Array, axis: int, mode: str) -> Array:
    reduce: Any = np.max if mode == "maximum" else np.min if mode == "minimum" else np.mean
    found = np.median(a, axis, keepdims=True) if mode == "median" else reduce(a, axis, keepdims=True)
    return np.round(found).astype(a.dtype) if a.dtype.kind in "biu" else found


@composite(np.pad, **in_mode("maximum", "minimum", "mean", "median"))
def pad_with_statistic(array: Array, pad_width: Any, mode: str, *, stat_length: Any = None) -> Array:
    array = as_ndarray(array)
    by_columns = is_column_major(array)
    for axis in list(range(array.ndim)):
        widths = pad_pair(pad_width, array.ndim, axis)
        if stat_length is None:
            first = last = statistic(array, axis, mode)
        else:
            head, tail = pad_pair(stat_length, array.ndim, axis)
            first = statistic(section(array, axis, None, head), axis, mode)
            last = statistic(section(array, axis, max(array.shape[axis] - tail, 0), None), axis, mode)
        before, after = np.repeat(first, widths[0], axis), np.repeat(last, widths[1], axis)
        array = np.concatenate([before, array, after], axis)
    return np.asfortranarray(array) if by_columns else array


def ramp(end: Array, edge: Array, width: int, axis: int) -> Array:
    return np.linspace(end, edge, width, endpoint=False, dtype=edge.dtype, axis=axis)


@composite(np.pad, **in_mode("linear_ramp"))
def pad_with_ramps(array: Array, pad_width: Any, mode: str, *, end_values: Array = 0) -> Array:
    array = as_ndarray(array)
    by_columns = is_column_major(array)
    ends = np.broadcast_to(end_values, (array.ndim, 2))
    for axis in list(range(array.ndim)):
        widths = pad_pair(pad_width, array.ndim, axis)
        before = ramp(ends[axis, 0], np.take(array, 0, axis), widths[0], axis)
        after = ramp(ends[axis, 1], np.take(array, -1, axis), widths[1], axis)
        array = np.concatenate([before, array, np.flip(after, axis)], axis)
    return np.asfortranarray(array) if by_columns else array
