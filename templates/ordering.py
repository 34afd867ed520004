"""Sorting, and taking elements by position."""

import numpy as np

from s2sad.registry import composite, linear
from s2sad.templates import Array


@linear(np.take_along_axis, example=lambda arr, indices, axis=-1: arr)
def take_along_axis(arr: Array, indices: Array, axis: int = -1, *, dy: Array) -> Array:
    positions = np.take_along_axis(np.arange(arr.size).reshape(arr.shape), indices, axis)
    darr = np.zeros(arr.size, dy.dtype)
    np.add.at(darr, positions, dy)
    return darr.reshape(arr.shape)


@composite(np.sort)
def sort(a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    a, axis = (np.ravel(a), -1) if axis is None else (np.asarray(a), axis)
    return np.take_along_axis(a, np.argsort(a, axis, kind="stable"), axis)
