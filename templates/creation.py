"""Making, copying and converting arrays."""

from typing import Any

import numpy as np

from s2sad.registry import Aliasing, composite, constant, linear, method, no_derivative, view
from s2sad.templates import Array, Shape


def example_of_zeros(shape: Shape, dtype: Any = float, order: str = "C") -> Array:
    return np.zeros((1,) * np.size(shape), dtype)


constant(np.zeros, np.ones, np.empty, example=example_of_zeros)
constant(np.zeros_like, np.ones_like, np.empty_like, np.eye, np.identity)
no_derivative(np.arange)


@linear(np.array, sequence=True)
def array(object: Any, dtype: Any = None, *, order: str = "K", dy: Array) -> Array:
    return dy


@view(np.asarray, np.asanyarray, aliasing=Aliasing.SOMETIMES, sequence=True, by_layout=True)
def asarray(a: Any, dtype: Any = None, order: str | None = None, *, dy: Array) -> Array:
    return dy


@linear(np.copy)
def copy(a: Array, order: str = "K", *, dy: Array) -> Array:
    return dy


@method("copy")
def copy_method(a: Array, order: str = "C") -> Array:
    return a if np.isscalar(a) else np.copy(a, order=order)  # type: ignore[call-overload]


@method("astype")
def astype_method(a: Array, dtype: Any, order: str = "K", *, copy: bool = True) -> Array:
    convert: Any = np.array if copy else np.asarray
    converted = convert(a, dtype) if order == "K" else convert(a, dtype, order=order)
    return converted[()] if np.isscalar(a) else converted


@composite(np.astype)
def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
    return astype_method(x, dtype, copy=copy)


@composite(np.full)
def full(shape: Shape, fill_value: Array, dtype: Any = None) -> Array:
    filled = np.empty(shape, np.result_type(np.asarray(fill_value)) if dtype is None else dtype)
    filled[...] = fill_value
    return filled


@composite(np.full_like)
def full_like(a: Array, fill_value: Array, dtype: Any = None) -> Array:
    filled = np.empty_like(a, dtype)
    filled[...] = fill_value
    return filled
