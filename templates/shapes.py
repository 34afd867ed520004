"""Views that rearrange axes."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from s2sad.registry import ATTRIBUTES, METHODS, Aliasing, constant, helper, method, view
from s2sad.templates import Array, Axes, Shape
from s2sad.templates.broadcast import example_of_shape

ATTRIBUTES.update(T=np.transpose, mT=np.matrix_transpose)
METHODS.update(ravel=np.ravel, swapaxes=np.swapaxes)


def in_fixed_order(order: Any = "C", **others: Any) -> bool:
    """The orders A and K depend on the layout, which a tangent need not share."""
    return order in ("C", "F")


MAY_COPY: dict[str, Any] = {"aliasing": Aliasing.SOMETIMES, "by_layout": True, "when": in_fixed_order}


@view(np.reshape, example=lambda a, shape, order="C": example_of_shape(a, shape), **MAY_COPY)
def reshape(a: Array, /, shape: Shape, order: Any = "C", *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a)) if order == "C" else np.reshape(dy, np.shape(a), order=order)


@method("reshape")
def reshape_method(a: Array, *shape: Any, order: Any = "C") -> Array:
    shape = shape[0] if len(shape) == 1 else shape
    return np.reshape(a, shape) if order == "C" else np.reshape(a, shape, order=order)


@view(np.ravel, **MAY_COPY)
def ravel(a: Array, order: Any = "C", *, dy: Array) -> Array:
    return reshape(a, -1, order, dy=dy)


@method("flatten")
def flatten(a: Array, order: Any = "C") -> Array:
    return np.copy(np.ravel(a, order))


@helper
def inverse_permutation(axes: Any) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=lambda i: int(axes[i]) % len(axes)))


constant(inverse_permutation)


@view(np.transpose)
def transpose(a: Array, axes: Any = None, *, dy: Array) -> Array:
    return np.transpose(dy) if axes is None else np.transpose(dy, inverse_permutation(tuple(axes)))


@method("transpose")
def transpose_method(a: Array, *axes: Any) -> Array:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes) if axes else np.transpose(a)


@view(np.matrix_transpose)
def matrix_transpose(x: Array, /, *, dy: Array) -> Array:
    return np.matrix_transpose(dy)


@view(np.swapaxes)
def swapaxes(a: Array, axis1: int, axis2: int, *, dy: Array) -> Array:
    return np.swapaxes(dy, axis1, axis2)


@view(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any, *, dy: Array) -> Array:
    return np.moveaxis(dy, destination, source)


@view(np.expand_dims)
def expand_dims(a: Array, axis: Any, *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a))


def example_of_windows(x: Array, window_shape: Shape, axis: Axes = None) -> Array:
    return sliding_window_view(x, (1,) * np.size(window_shape), axis)


@view(sliding_window_view, read_only=True, example=example_of_windows)
def windows(x: Array, window_shape: Shape, axis: Axes = None, *, dy: Array) -> Array:
    positions = sliding_window_view(np.arange(x.size).reshape(x.shape), window_shape, axis)
    dx = np.zeros(x.size, dy.dtype)
    np.add.at(dx, positions, dy)
    return dx.reshape(x.shape)
