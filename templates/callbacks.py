"""Functions that build an array by calling a function of the user's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.registry import composite
from s2sad.templates import Array, Shape, object_of
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.positions import as_ndarray


def collect(results: list[Array], function: Callable[[Array], Array], a: Array) -> None:
    """Calls the function on a view of each row. Its results are copied, because it may use one array for them all."""
    if np.ndim(a) == 1:
        results.append(np.array(function(a)))
    else:
        for part in a:
            collect(results, function, part)


@composite(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Array], axis: int, arr: Array, *args: Any, **kwargs: Any) -> Array:
    rows = np.moveaxis(as_ndarray(arr), axis, -1)
    if 0 in rows.shape[:-1]:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    results: list[Array] = []
    collect(results, lambda row: func1d(row, *args, **kwargs), rows)
    first = results[0]
    stacked = np.reshape(np.array(results, first.dtype), rows.shape[:-1] + first.shape)
    for _ in list(range(first.ndim)):
        stacked = np.moveaxis(stacked, -1, axis % rows.ndim)
    return stacked


@composite(np.apply_over_axes)
def apply_over_axes(func: Callable[[Array, int], Array], a: Array, axes: Any) -> Array:
    ndim = np.ndim(a)
    for given in axes if np.ndim(axes) else (axes,):
        axis = given + ndim if given < 0 else given
        a = func(a, axis)
        a = a if np.ndim(a) == ndim else np.expand_dims(a, axis)
        if np.ndim(a) != ndim:
            raise ValueError("function is not returning an array of the correct shape")
    return a


@composite(np.fromfunction)
def fromfunction(function: Callable[..., Array], shape: Shape, *, dtype: Any = float, **kwargs: Any) -> Array:
    grid = np.indices(shape, dtype)
    return function(*[grid[axis] for axis in list(range(len(shape)))], **kwargs)


@composite(np.piecewise)
def piecewise(x: Array, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    x = as_ndarray(x)
    single = np.isscalar(condlist) or (np.ndim(condlist[0]) == 0 and x.ndim > 0)
    conditions = np.array([condlist] if single else condlist, bool)
    if len(funclist) - len(conditions) not in (0, 1):
        raise ValueError("piecewise takes one function for each condition, and at most one more")
    y = np.zeros_like(x)
    for i, piece in enumerate(funclist):
        chosen = conditions[i] if i < len(conditions) else ~np.any(conditions, 0)
        if not callable(piece):
            y[chosen] = piece
        elif (values := x[chosen]).size:
            y[chosen] = piece(values, *args, **kw)
    return y


def first_types(call: Callable[..., Any], columns: list[Array]) -> Any:
    first = call(*[column[0] for column in columns])
    return [np.asarray(part).dtype for part in (first if isinstance(first, tuple) else (first,))]


def outputs(call: Callable[..., Any], otypes: Any, given: Any, arrays: Any, columns: list[Array]) -> Any:
    """A GPU's kernels take the arguments as they were given."""
    results = [call(*[column[i].item() for column in columns]) for i in range(arrays[0].size)]
    if len(otypes) == 1:
        return np.reshape(np.array(results, otypes[0]), arrays[0].shape)
    found = [np.array([result[k] for result in results], dtype) for k, dtype in enumerate(otypes)]
    return tuple(np.reshape(output, arrays[0].shape) for output in found)


def mapped(pyfunc: Any, otypes: Any, args: tuple[Array, ...], kwargs: dict[str, Array]) -> Any:
    given = (*args, *kwargs.values())
    arrays = np.broadcast_arrays(*given)
    columns = [np.ravel(a) for a in arrays]

    def call(*values: Array) -> Any:
        return pyfunc(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

    if otypes is None:
        if arrays[0].size == 0:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        otypes = first_types(call, columns)
    return outputs(call, otypes, given, arrays, columns)


@composite(np.vectorize)
def vectorize(pyfunc: Callable[..., Any], otypes: Any = None) -> Callable[..., Any]:
    return lambda *args, **kwargs: mapped(pyfunc, otypes, args, kwargs)


def maps_every_argument(self: Any, **others: Any) -> bool:
    function = object_of(self)
    return hasattr(function, "pyfunc") and not (function.signature or function.excluded or function.cache)


@composite(np.vectorize.__call__, when=maps_every_argument)
def call_vectorized(self: Any, *args: Array, **kwargs: Array) -> Any:
    if self.signature is not None or self.cache or self.excluded:
        raise NotDifferentiable("np.vectorize is used with a signature, a cache or excluded arguments")
    return mapped(self.pyfunc, self.otypes, args, kwargs)
