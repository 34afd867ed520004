"""Sorting, and taking elements by position."""

import numpy as np

from s2sad.registry import composite
from s2sad.templates import Array


@composite(np.sort)
def sort(a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    a, axis = (np.ravel(a), -1) if axis is None else (np.asarray(a), axis)
    return np.take_along_axis(a, np.argsort(a, axis, kind="stable"), axis)
