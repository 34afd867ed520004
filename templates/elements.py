"""An array's elements in another guise: flat, ndenumerate, item, tolist and view."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.registry import ATTRIBUTES, METHODS, Aliasing, composite, constant, helper, linear, method, view
from s2sad.templates import Array, Shape
from s2sad.templates.checks import namespace
from s2sad.templates.positions import as_ndarray, tiny
from s2sad.templates.shapes import at_least_vector


@helper
def unravelled(shape: Shape, index: Any) -> tuple[Array, ...]:
    """The index into an array of this shape that names the same elements as a flat index."""
    size = math.prod(shape)
    if isinstance(index, slice):
        return np.unravel_index(np.arange(*index.indices(size)), shape)
    return np.unravel_index(range(size)[index] if np.isscalar(index) else np.arange(size)[index], shape)  # type: ignore[call-overload]


def example_of_unravelled(shape: Shape, index: Any) -> tuple[Array, ...]:
    index = index[0] if isinstance(index, tuple) else index
    ndim = 1 if index is ... or isinstance(index, slice) else np.ndim(index)
    return (np.zeros((1,) * ndim, np.intp)[()],) * len(shape)


constant(unravelled, example=example_of_unravelled)


def write_in_turn(a: Array, places: tuple[Array, ...], values: Array) -> None:
    """Writes the values in flat order, and starts them again when they run out."""
    if np.isscalar(values):
        a[places] = values
    elif np.size(values):
        a[places] = np.resize(values, np.shape(places[0]))


class FlatElements:
    """What `a.flat` stands for. It is not np.ravel(a), which may be a copy, and whose slices are views."""

    def __init__(self, base: Any) -> None:
        self.base = base

    def __len__(self) -> int:
        return np.size(self.base)

    def __getitem__(self, index: Any) -> Any:
        return self.base[unravelled(self.base.shape, index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        write_in_turn(self.base, unravelled(self.base.shape, index), value)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.ravel(self.base)

    def copy(self) -> Any:
        return self.base.flatten()


def flat(a: Array) -> FlatElements:
    return FlatElements(at_least_vector(a))


def itemsize(a: Array) -> int:
    return np.result_type(a).itemsize


def nbytes(a: Array) -> int:
    return np.size(a) * itemsize(a)


@helper
def strides_of(a: Array) -> Any:
    return a.strides


@helper
def device_of(a: Array) -> Any:
    return a.device


constant(strides_of, device_of)
ATTRIBUTES.update(flat=flat, itemsize=itemsize, nbytes=nbytes, strides=strides_of, device=device_of)


@method("__array_namespace__")
def array_namespace(a: Array, *, api_version: str | None = None) -> Any:
    return np


def index_at(shape: Shape, position: int) -> tuple[int, ...]:
    index: tuple[int, ...] = ()
    for length in reversed(shape):
        index, position = (position % length, *index), position // length
    return index


@composite(np.ndindex)
def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    shape = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    if any(length < 0 for length in shape):
        raise ValueError("negative dimensions are not allowed")
    return map(lambda position: index_at(shape, position), range(math.prod(shape)))


@composite(np.ndenumerate)
def ndenumerate(arr: Array) -> Iterator[tuple[tuple[int, ...], Array]]:
    arr = as_ndarray(arr)
    return map(lambda index: (index, arr[index]), np.ndindex(arr.shape))


@helper
def python_number(a: Array) -> Any:
    return namespace(a).asanyarray(a).item()


@linear(python_number, example=lambda a: tiny(a).item())
def python_number_adjoint(a: Array, *, dy: Array) -> Array:
    return dy if np.ndim(a) == 0 else np.reshape(dy, np.shape(a))


@method("item")
def item(a: Array, *index: Any) -> Any:
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if len(index) == 0:
        return python_number(a)
    return python_number(a[index] if len(index) > 1 or np.ndim(a) == 1 else a[unravelled(a.shape, index[0])])


@helper
def nested_lists(a: Array) -> Any:
    return np.asanyarray(a).tolist()


@composite(nested_lists, when=lambda a: getattr(getattr(a, "kind", None), "ndim", None) is not None)
def nested_lists_of_known_depth(a: Array) -> Any:
    return python_number(a) if np.ndim(a) == 0 else [nested_lists(row) for row in a]


METHODS.update(tolist=nested_lists)


@helper
def reinterpreted(a: Array, old: Any, new: Any) -> Array:
    """The same bytes under another dtype. A derivative is first given the dtype and the layout that allow it."""
    a = np.asarray(a, old)
    return (a if a.ndim == 0 or a.strides[-1] == a.itemsize else np.ascontiguousarray(a)).view(new)


@view(reinterpreted, aliasing=Aliasing.SOMETIMES, by_layout=True, example=lambda a, old, new: np.ones(np.shape(a), new))
def reinterpreted_adjoint(a: Array, old: Any, new: Any, *, dy: Array) -> Array:
    return reinterpreted(dy, new, old)


@helper
def are_paired(old: Any, new: Any) -> bool:
    """Complex numbers are pairs of reals. Any other view of a float's bits has no derivative."""
    return {np.dtype(old), np.dtype(new)} in ({np.dtype(real), np.dtype(real.upper())} for real in "fd")


constant(are_paired, example=lambda old, new: True)


@method("view")
def view_method(a: Array, dtype: Any = None) -> Array:
    if dtype is None or dtype is np.ndarray or a.dtype == dtype:
        return a if np.isscalar(a) else a[...]
    return reinterpreted(a, a.dtype, dtype) if are_paired(a.dtype, dtype) else np.ndarray.view(a, dtype)
