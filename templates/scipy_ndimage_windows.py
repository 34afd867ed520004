"""Sliding a kernel over an array, and extending an array past its edges. scipy.signal's filters use these too.

Lengths are tuples of integers: on a GPU an array of them would have to be fetched.
"""

from typing import Any

import numpy as np

from s2sad.registry import constant, helper, linear, multilinear
from s2sad.templates import Array, Shape


@helper
def sliding_sum(a: Array, kernel: Array) -> Array:
    """The sum of a[i + k] * kernel[k] over k, for each i where the kernel fits."""
    if a.ndim == 1:
        return np.convolve(a, kernel[::-1], "valid")
    total = np.zeros([n - k + 1 for n, k in zip(a.shape, kernel.shape, strict=True)], np.result_type(a, kernel))
    if kernel.size <= total.size:
        for k in np.ndindex(kernel.shape):
            total += kernel[k] * a[tuple([slice(j, j + n) for j, n in zip(k, total.shape, strict=True)])]
    else:
        for i in np.ndindex(total.shape):
            total[i] = np.sum(kernel * a[tuple([slice(j, j + n) for j, n in zip(i, kernel.shape, strict=True)])])
    return total


@multilinear(sliding_sum)
def sliding_sum_transposes(a: Array, kernel: Array, *, dy: Array) -> Array:
    return full_convolution(dy, kernel), sliding_sum(a, dy)


@helper
def reach_after(shape: Shape, before: Shape | None = None) -> Shape:
    """How far a kernel reaches towards the end of each axis. Without `before`, from its first element."""
    return tuple([n - 1 - (0 if before is None else before[k]) for k, n in enumerate(shape)])


constant(reach_after, example=lambda shape, before=None: shape)


def full_convolution(a: Array, kernel: Array) -> Array:
    reach = reach_after(np.shape(kernel))
    return sliding_sum(extended(a, reach, reach, "constant"), np.flip(kernel))


@helper
def padding_mode(mode: str) -> Any:
    """NumPy's name for a boundary mode of scipy.ndimage."""
    return {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "grid-mirror": "symmetric"}.get(
        mode, mode.removeprefix("grid-")
    )


@helper
def extended(a: Array, before: Shape, after: Shape, mode: str) -> Array:
    return np.pad(a, list(zip(before, after, strict=True)), padding_mode(mode if a.size else "constant"))


@helper
def folded(a: Array, before: Shape, after: Shape, mode: str) -> Array:
    """Add each border back onto the elements that it copies."""
    for axis, (left, right) in enumerate(zip(before, after, strict=True)):
        rows = np.moveaxis(a, axis, 0)
        stop = len(rows) - right
        inner = rows[left:stop].copy(order="K")
        if padding_mode(mode) != "constant":
            sources = np.pad(np.arange(len(inner)), (left, right), padding_mode(mode))
            np.add.at(inner, sources[:left], rows[:left])
            np.add.at(inner, sources[stop:], rows[stop:])
        a = np.moveaxis(inner, 0, axis)
    return a


@linear(extended, example=lambda a, before, after, mode: a)
def extended_adjoint(a: Array, before: Shape, after: Shape, mode: str, *, dy: Array) -> Array:
    return folded(dy, before, after, mode)


@linear(folded, example=lambda a, before, after, mode: a)
def folded_adjoint(a: Array, before: Shape, after: Shape, mode: str, *, dy: Array) -> Array:
    return extended(dy, before, after, mode)


def with_border(a: Array, before: Shape, after: Shape, mode: str, fill: Array) -> Array:
    """The array extended as in scipy.ndimage. The constant mode uses `fill`; None is 0."""
    larger = extended(a, before, after, mode)
    if fill is None or padding_mode(mode) != "constant":
        return larger
    return np.where(extended(np.ones(np.shape(a), bool), before, after, mode), larger, fill)


def along_axis(kernel: Array, axis: int, like: Array) -> Array:
    """A kernel of one axis, with the rank of `like`."""
    return np.moveaxis(np.reshape(kernel, (-1,) + (1,) * (np.ndim(like) - 1)), 0, axis)
