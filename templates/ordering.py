"""Sorting, partitioning, and finding distinct values."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper
from s2sad.templates import Array
from s2sad.templates.positions import as_ndarray, example_of_axis_or_flat

# NumPy does not export the classes of these results.
UniqueCounts: Any = type(np.unique_counts([0]))
UniqueInverse: Any = type(np.unique_inverse([0]))
UniqueAll: Any = type(np.unique_all([0]))


@general(np.sort, example=lambda a, axis=-1, *others, **options: example_of_axis_or_flat(a, None, axis))
def sort(a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None, da: Array) -> Array:
    return np.take_along_axis(da, np.argsort(a, axis, kind="stable"), axis)


@composite(np.sort_complex)
def sort_complex(a: Array) -> Array:
    ordered = np.sort(a)
    narrow = ordered.dtype.kind in "iu" and ordered.dtype.itemsize <= 2
    return ordered if np.iscomplexobj(ordered) else ordered.astype(np.complex64 if narrow else np.complex128)


@helper
def origins(a: Array, shuffled: Array, axis: int | None) -> Array:
    """Where each element was before it was moved along an axis. Equal ones are taken to have kept their order."""
    ranks = np.argsort(np.argsort(shuffled, axis, kind="stable"), axis)
    return np.take_along_axis(np.argsort(a, axis, kind="stable"), ranks, axis)


constant(origins, example=lambda a, shuffled, axis: np.zeros_like(shuffled, np.intp))


@general(np.partition, example=lambda a, kth, axis=-1, kind=None: example_of_axis_or_flat(a, kth, axis))
def partition(a: Array, kth: Any, axis: int | None = -1, kind: str = "introselect", *, y: Array, da: Array) -> Array:
    # np.argpartition may order each part differently from np.partition.
    return np.take_along_axis(da, origins(a, y, axis), axis)


@helper
def occurrences(ar: Array, axis: int | None, equal_nan: bool) -> tuple[Array, ...]:
    """Of the distinct values: the first place of each, the one at each place, and the count of each."""
    return np.unique(ar, True, True, True, axis, equal_nan=equal_nan)[1:]


constant(occurrences)


@composite(np.unique)
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    found = occurrences(ar, axis, equal_nan)
    values = np.take(ar, found[0], axis)
    asked = [part for part, wanted in zip(found, (return_index, return_inverse, return_counts), strict=True) if wanted]
    return (values, *asked) if asked else values


@composite(np.unique_counts)
def unique_counts(x: Array, /) -> Any:
    return UniqueCounts(*np.unique(x, return_counts=True, equal_nan=False))


@composite(np.unique_inverse)
def unique_inverse(x: Array, /) -> Any:
    return UniqueInverse(*np.unique(x, return_inverse=True, equal_nan=False))


@composite(np.unique_all)
def unique_all(x: Array, /) -> Any:
    return UniqueAll(*np.unique(x, True, True, True, equal_nan=False))


@composite(np.setdiff1d)
def setdiff1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    values = np.ravel(ar1) if assume_unique else np.unique(ar1)
    return np.compress(~np.isin(values, ar2), values)


@composite(np.intersect1d)
def intersect1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    values, others = np.unique(ar1), as_ndarray(ar2)
    return np.asarray(np.compress(np.isin(values, others), values), np.result_type(values, others))


@composite(np.union1d)
def union1d(ar1: Array, ar2: Array) -> Array:
    return np.unique(np.concatenate((ar1, ar2), axis=None))
