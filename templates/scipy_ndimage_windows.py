"""Sliding a kernel over an array, and extending an array past its edges. scipy.signal's filters use these too."""

from typing import Any

import numpy as np

from s2sad.registry import helper, linear, multilinear
from s2sad.templates import Array


@helper
def sliding_sum(a: Array, kernel: Array) -> Array:
    """The sum of a[i + k] * kernel[k] over k, for each i where the kernel fits."""
    if a.ndim == 1:
        return np.convolve(a, kernel[::-1], "valid")
    total = np.zeros(np.subtract(a.shape, kernel.shape) + 1, np.result_type(a, kernel))
    if kernel.size <= total.size:
        for k in np.ndindex(kernel.shape):
            total += kernel[k] * a[tuple(map(slice, k, np.add(k, total.shape)))]
    else:
        for i in np.ndindex(total.shape):
            total[i] = np.sum(kernel * a[tuple(map(slice, i, np.add(i, kernel.shape)))])
    return total


@multilinear(sliding_sum)
def sliding_sum_transposes(a: Array, kernel: Array, *, dy: Array) -> Array:
    return full_convolution(dy, kernel), sliding_sum(a, dy)


def full_convolution(a: Array, kernel: Array) -> Array:
    reach = np.array(np.shape(kernel)) - 1
    return sliding_sum(extended(a, reach, reach, "constant"), np.flip(kernel))


@helper
def padding_mode(mode: str) -> Any:
    """NumPy's name for a boundary mode of scipy.ndimage."""
    return {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "grid-mirror": "symmetric"}.get(
        mode, mode.removeprefix("grid-")
    )


@helper
def extended(a: Array, before: Array, after: Array, mode: str) -> Array:
    return np.pad(a, np.transpose([before, after]), padding_mode(mode))


@helper
def folded(a: Array, before: Array, after: Array, mode: str) -> Array:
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
def extended_adjoint(a: Array, before: Array, after: Array, mode: str, *, dy: Array) -> Array:
    return folded(dy, before, after, mode)


@linear(folded, example=lambda a, before, after, mode: a)
def folded_adjoint(a: Array, before: Array, after: Array, mode: str, *, dy: Array) -> Array:
    return extended(dy, before, after, mode)


def with_border(a: Array, before: Array, after: Array, mode: str, fill: Array) -> Array:
    """The array extended as in scipy.ndimage. The constant mode uses `fill`; None is 0."""
    larger = extended(a, before, after, mode)
    if fill is None or padding_mode(mode) != "constant":
        return larger
    return np.where(extended(np.ones(np.shape(a), bool), before, after, mode), larger, fill)


def along_axis(kernel: Array, axis: int, like: Array) -> Array:
    """A kernel of one axis, with the rank of `like`."""
    return np.moveaxis(np.reshape(kernel, (-1,) + (1,) * (np.ndim(like) - 1)), 0, axis)
