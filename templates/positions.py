"""The adjoint of any function that only moves elements.

Applied to an array of positions, such a function tells where each element of its result came from. The adjoint
sends each element of `dy` back there.
"""

import math
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, composite, constant, helper, linear, view
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import example_of_shape
from s2sad.templates.devices import add_at


def as_ndarray(a: Any) -> Array:
    """np.asarray, which leaves no trace in generated code where it has nothing to do."""
    return a if isinstance(a, np.ndarray) else np.asarray(a)


def tiny(a: Any, ndim: int | None = None) -> Array:
    """For examples: one element of the same dtype, by default with the same rank."""
    return np.ones((1,) * (np.ndim(a) if ndim is None else ndim), np.asarray(a).dtype)


def example_of_same_rank(a: Array, *others: Any, **options: Any) -> Array:
    return tiny(a)


def example_of_axis_or_flat(a: Array, selection: Any, axis: int | None = None) -> Array:
    return tiny(a, 1 if axis is None else max(np.ndim(a), 1))


@helper
def positions_in(shape: Shape, xp: Any = np) -> Array:
    return xp.arange(math.prod(shape)).reshape(shape)


constant(positions_in, example=lambda shape: example_of_shape(0, shape))


@helper
def sent_back(d: Array, positions: Array, shape: Shape) -> Array:
    """Zeros, with each element of d added at its flat position. One at position -1 is dropped."""
    total = np.zeros_like(d, shape=math.prod(shape) + 1)
    add_at(total, np.ravel(positions), np.ravel(d))
    return total[:-1].reshape(shape)[()]


@linear(sent_back, example=lambda d, positions, shape: example_of_shape(d, shape)[()])
def sent_back_adjoint(d: Array, positions: Array, shape: Shape, *, dy: Array) -> Array:
    return np.take(np.pad(np.ravel(dy), (0, 1)), positions)


@helper
def refitted(d: Array, shape: Shape) -> Array:
    """Sum along each axis where the shape has length 1, and stretch along each axis where d has."""
    if np.shape(d) == shape:
        return d
    return np.broadcast_to(np.sum(d, tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True), shape)


@view(refitted, aliasing=Aliasing.SOMETIMES, read_only=True, example=lambda d, shape: d)
def refitted_adjoint(d: Array, shape: Shape, *, dy: Array) -> Array:
    return refitted(dy, np.shape(d))


def along(axis: int, index: Any) -> Any:
    """An index that applies to one axis."""
    return (slice(None),) * axis + (index,) if axis >= 0 else (..., index) + (slice(None),) * (-1 - axis)


def is_fixed(number: Any) -> bool:
    """For `when`: an integer that is known at compile time."""
    return isinstance(number, int | np.integer)


@helper
def section(a: Array, axis: int, start: Any, stop: Any) -> Array:
    """A slice along one axis."""
    return np.swapaxes(np.swapaxes(a, 0, axis)[start:stop], 0, axis)


@composite(section, when=lambda axis, **others: is_fixed(axis))
def section_of_fixed_axis(a: Array, axis: int, start: Any, stop: Any) -> Array:
    return a[along(axis, slice(start, stop))]


@composite(section)
def section_of_any_axis(a: Array, axis: int, start: Any, stop: Any) -> Array:
    return np.swapaxes(np.swapaxes(a, 0, axis)[start:stop], 0, axis)


def matches(left: Array, right: Array) -> tuple[Array, Array]:
    """All pairs of positions at which the two arrays are equal."""
    order = np.argsort(right, kind="stable")
    low, high = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    counts = high - low
    ends, pairs = np.cumsum(counts), np.arange(int(np.sum(counts)))
    i = np.searchsorted(ends, pairs, "right")
    return i, order[pairs - (ends - counts - low)[i]]
