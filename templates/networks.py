"""The functions of s2sad.nn."""

from typing import Any

import numpy as np

from s2sad.registry import constant, helper, linear
from s2sad.templates import Array, Shape

Pair = int | tuple[int, int]
"""For the height and the width, or one number for both."""


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)), without overflow."""
    positive = np.real(x) >= 0
    small = np.exp(np.where(positive, -x, x))
    return np.where(positive, 1.0, small) / (1 + small)


def exp10(x: Array) -> Array:
    """10 ** x."""
    return np.power(10.0, x)


@helper
def tiling(small: Shape, large: Shape) -> tuple[int, ...]:
    """For each axis, the number of copies and then the length of one."""
    padded = (1,) * (len(large) - len(small)) + tuple(small)
    if len(padded) > len(large) or any(whole % part if part else whole for part, whole in zip(padded, large)):  # noqa: B905
        raise ValueError(f"the shape {large} is not a whole number of copies of the shape {small}")
    return tuple(n for part, whole in zip(padded, large, strict=True) for n in (whole // part if part else 1, part))


@helper
def tile_as(x: Array, like: Array) -> Array:
    """A new array with the shape of `like`, made of copies of x. This includes broadcasting."""
    tiles = tiling(np.shape(x), np.shape(like))
    one = np.reshape(x, [1 if axis % 2 == 0 else length for axis, length in enumerate(tiles)])
    return np.broadcast_to(one, tiles).copy().reshape(np.shape(like))[()]


@helper
def sum_as(x: Array, like: Array) -> Array:
    """The transpose of tile_as: the sum of the parts of x that have the shape of `like`."""
    tiles = tiling(np.shape(like), np.shape(x))
    return np.sum(np.reshape(x, tiles), tuple(range(0, len(tiles), 2))).reshape(np.shape(like))[()]


def example_like(x: Array, like: Array) -> Array:
    return np.ones(np.shape(like), np.result_type(x))[()]


@linear(tile_as, inert=("like",), example=example_like)
def tile_as_adjoint(x: Array, like: Array, *, dy: Array) -> Array:
    return sum_as(dy, x)


@linear(sum_as, inert=("like",), example=example_like)
def sum_as_adjoint(x: Array, like: Array, *, dy: Array) -> Array:
    return tile_as(dy, x)


@helper
def height_and_width(sizes: Any) -> tuple[int, int]:
    """With no array, which on a GPU would have to be fetched."""
    sizes = sizes.tolist() if hasattr(sizes, "tolist") else sizes
    sizes = list(sizes) if np.ndim(sizes) else [sizes]
    if len(sizes) not in (1, 2):
        raise ValueError(f"{sizes} is neither one size nor a height and a width")
    return sizes[0], sizes[-1]


@helper
def geometry(shape: Shape, window: Pair, stride: Pair, padding: Pair) -> Any:
    """The window, the stride, the padding and the number of places for the window, each as (height, width)."""
    window, stride, padding = map(height_and_width, (window, stride, padding))
    if len(shape) < 2 or min(window + stride) < 1 or min(padding) < 0:
        raise ValueError("this needs an image, a positive window and stride, and a padding that is not negative")
    places = tuple((n + 2 * p - w) // s + 1 for n, w, s, p in zip(shape[-2:], window, stride, padding, strict=True))
    if min(places) < 1:
        raise ValueError(f"a window of {window} does not fit in an image of {shape[-2:]} with a padding of {padding}")
    return window, stride, padding, places


constant(geometry, example=lambda *_: ((1, 1),) * 4)


@helper
def unwrap(x: Array, window: Pair, stride: Pair = 1, padding: Pair = 0) -> Array:
    """im2col: each window of (..., C, H, W) as a column of (..., C * window height * window width, places)."""
    (height, width), (down, across), (top, left), (rows, columns) = geometry(x.shape, window, stride, padding)
    padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(top, top), (left, left)]) if top or left else x
    result = np.empty_like(x, shape=(*x.shape[:-2], height, width, rows, columns), order="C")
    for i, j in np.ndindex(height, width):
        result[..., i, j, :, :] = padded[..., i : i + down * rows : down, j : j + across * columns : across]
    return result.reshape(*x.shape[:-3], (x.shape[-3] if x.ndim > 2 else 1) * height * width, rows * columns)


@helper
def wrap(columns: Array, shape: Shape, window: Pair, stride: Pair = 1, padding: Pair = 0) -> Array:
    """The transpose of unwrap: images of this shape, with each column added back into its window."""
    (height, width), (down, across), (top, left), (rows, count) = geometry(shape, window, stride, padding)
    expected = (*shape[:-3], (shape[-3] if len(shape) > 2 else 1) * height * width, rows * count)
    if columns.shape != expected:
        raise ValueError(f"images of shape {tuple(shape)} have columns of shape {expected}, not {columns.shape}")
    parts = columns.reshape(*shape[:-2], height, width, rows, count)
    padded = np.zeros_like(columns, shape=(*shape[:-2], shape[-2] + 2 * top, shape[-1] + 2 * left), order="C")
    for i, j in np.ndindex(height, width):
        padded[..., i : i + down * rows : down, j : j + across * count : across] += parts[..., i, j, :, :]
    return padded[..., top : top + shape[-2], left : left + shape[-1]].copy() if top or left else padded


@linear(unwrap, example=lambda x, *_, **__: np.ones((1,) * max(x.ndim - 1, 2), x.dtype))
def unwrap_adjoint(x: Array, window: Pair, stride: Pair = 1, padding: Pair = 0, *, dy: Array) -> Array:
    return wrap(dy, np.shape(x), window, stride, padding)


@linear(wrap, example=lambda columns, shape, *_, **__: np.ones((1,) * len(shape), columns.dtype))
def wrap_adjoint(
    columns: Array, shape: Shape, window: Pair, stride: Pair = 1, padding: Pair = 0, *, dy: Array
) -> Array:
    return unwrap(dy, window, stride, padding)


def conv2d(x: Array, weights: Array, stride: Pair = 1, padding: Pair = 0) -> Array:
    """The cross-correlation of images (N, C, H, W) with filters (O, C, height, width), as (N, O, rows, columns)."""
    if np.ndim(x) != 4 or np.ndim(weights) != 4 or x.shape[1] != weights.shape[1]:
        raise ValueError(
            f"conv2d needs shapes (N, C, H, W) and (O, C, h, w), not {np.shape(x)} and {np.shape(weights)}"
        )
    filters, channels, height, width = weights.shape
    rows, columns = geometry(x.shape, (height, width), stride, padding)[3]
    products = np.reshape(weights, (filters, channels * height * width)) @ unwrap(x, (height, width), stride, padding)
    return np.reshape(products, (x.shape[0], filters, rows, columns))
