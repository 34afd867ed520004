"""Broadcasting, its reversal, and the product of the chain rule."""

from typing import Any

import numpy as np

from s2sad.registry import Aliasing, elementwise, helper, view
from s2sad.templates import Array, Axes, Shape


@helper
def has_nan(*values: Array) -> bool:
    for value in values:
        if getattr(value, "ndim", 0):
            flat = value.ravel("K")
            flat = flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat
            value = flat[flat.argmax()] if flat.size else 0  # The quickest search: argmax stops at a NaN.
        if value != value:
            return True
    return False


@helper
def chain(a: Array, b: Array) -> Array:
    """a * b, where an exact zero in either factor beats inf or NaN."""
    product = a * b
    if isinstance(product, float):
        clean = product == product
    else:  # On a GPU the search would make the host wait.
        clean = type(product).__module__ != "cupy" and not has_nan(product)
    return product if clean else np.where((a == 0) | (b == 0), 0, product)[()]


@elementwise(chain)
def chain_partials(a: Array, b: Array) -> Array:
    return b, a


@helper
def sum_along(a: Array, axis: Any, keepdims: bool = False) -> Array:
    """np.sum, which is several times slower than a product or einsum where the last axis is short."""
    if a.size < 4000 or a.shape[-1] > 32 or a.dtype.char not in "dD":
        return a.sum(axis, keepdims=keepdims)
    axes = [each % a.ndim for each in (axis if isinstance(axis, tuple) else [axis])]
    if axes == [a.ndim - 1] and a.flags.c_contiguous:
        total = (a.reshape(-1, a.shape[-1]) @ np.ones_like(a, shape=a.shape[-1])).reshape(a.shape[:-1])
    else:
        total = np.einsum(a, range(a.ndim), [each for each in range(a.ndim) if each not in axes])
    return np.expand_dims(total, tuple(axes)) if keepdims else total


@helper
def unbroadcast(d: Array, shape: Shape) -> Array:
    """Sum over the axes that broadcasting added or stretched."""
    if getattr(d, "shape", None) == shape or np.shape(d) == shape:
        return d
    axes = [-i for i in range(1, np.ndim(d) + 1) if i > len(shape) or shape[-i] == 1]
    return (sum_along(d, tuple(axes)) if axes else np.copy(d)).reshape(shape)[()]


@helper
def joint_shape(a: Shape, b: Shape) -> Shape:
    """The shape of an elementwise result, or the exception that computing it would give."""
    try:
        return a if a == b else np.broadcast_shapes(a, b)
    except ValueError:
        return (np.broadcast_to(0, a) + np.broadcast_to(0, b)).shape


def example_of_shape(a: Array, shape: Shape) -> Array:
    return np.ones((1,) * np.size(shape), np.result_type(a))


@view(unbroadcast, aliasing=Aliasing.SOMETIMES, example=lambda d, shape: example_of_shape(d, shape)[()])
def unbroadcast_adjoint(d: Array, shape: Shape, *, dy: Array) -> Array:
    return np.broadcast_to(dy, np.shape(d))


@view(np.broadcast_to, read_only=True, example=lambda array, shape: example_of_shape(array, shape))
def broadcast_to(array: Array, shape: Shape, *, dy: Array) -> Array:
    return unbroadcast(dy, np.shape(array))


def with_axes_kept(reduced: Array, axis: Axes, keepdims: bool) -> Array:
    """The result of a reduction, in a shape that broadcasts against its input."""
    return reduced if keepdims or axis is None or np.isscalar(reduced) else np.expand_dims(reduced, axis)
