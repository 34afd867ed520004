"""Sums, means and extremes along axes."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, linear, reduction
from s2sad.templates import Array, Axes
from s2sad.templates.broadcast import with_axes_kept

METHODS.update(sum=np.sum, mean=np.mean, max=np.max, min=np.min)


def count(a: Array, axis: Axes) -> int:
    """How many elements go into each result."""
    if axis is None:
        return np.size(a)
    total = 1
    for each in axis if isinstance(axis, tuple) else (axis,):
        total = total * np.shape(a)[each]
    return total


@linear(np.sum)
def sum(a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, dy: Array) -> Array:
    return np.broadcast_to(with_axes_kept(dy, axis, keepdims), np.shape(a))


@linear(np.mean)
def mean(a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, dy: Array) -> Array:
    return np.broadcast_to(with_axes_kept(dy / count(a, axis), axis, keepdims), np.shape(a))


@reduction(np.max, np.min, np.amax, np.amin)
def extreme(a: Array, axis: Axes = None, *, keepdims: bool = False, y: Array) -> Array:
    ties = np.equal(a, y).astype(np.result_type(np.real(y)))
    return ties / np.sum(ties, axis, keepdims=True)
