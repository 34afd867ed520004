"""Broadcasting, its reversal, and the product of the chain rule."""

import numpy as np

from s2sad.registry import Aliasing, elementwise, helper, view
from s2sad.templates import Array, Axes, Shape


@helper
def chain(a: Array, b: Array) -> Array:
    """a * b, where an exact zero in either factor beats inf or NaN."""
    product = a * b
    probe = np.vdot(product, product) if getattr(product, "ndim", 0) else product
    return product if probe == probe else np.where((a == 0) | (b == 0), 0, product)[()]


@elementwise(chain)
def chain_partials(a: Array, b: Array) -> Array:
    return b, a


@helper
def unbroadcast(d: Array, shape: Shape) -> Array:
    """Sum over the axes that broadcasting added or stretched."""
    if np.shape(d) == shape:
        return d
    axes = [-i for i in range(1, d.ndim + 1) if i > len(shape) or shape[-i] == 1] if np.ndim(d) else []
    return np.sum(d, tuple(axes)).reshape(shape)[()]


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
