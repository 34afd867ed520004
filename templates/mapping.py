"""Functions that apply the user's function along axes, as the loops that they are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.registry import composite
from s2sad.templates import Array


def over_rows(function: Callable[[Array], Array], rows: Array) -> Array:
    if rows.ndim == 1:
        return np.array(function(rows))
    if len(rows) == 0:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    results = [over_rows(function, row) for row in rows]
    return np.array(results, results[0].dtype)


@composite(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Array], axis: int, arr: Array, *args: Any, **kwargs: Any) -> Array:
    arr = np.asarray(arr)
    results = over_rows(lambda row: func1d(row, *args, **kwargs), np.moveaxis(arr, axis, -1))
    added = tuple(range(results.ndim - arr.ndim + 1))
    if len(added) == 0:
        return results
    return np.moveaxis(results, tuple([arr.ndim - 1 + i for i in added]), tuple([axis % arr.ndim + i for i in added]))


@composite(np.apply_over_axes)
def apply_over_axes(func: Callable[..., Array], a: Array, axes: Any) -> Array:
    value = np.asarray(a)
    for axis in (axes,) if np.ndim(axes) == 0 else axes:
        result = func(value, axis % value.ndim)
        value = result if result.ndim == value.ndim else np.expand_dims(result, axis % value.ndim)
    return value
