"""Making, copying and converting arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, composite, constant, helper, linear, method, view
from s2sad.templates import Array, Shape
from s2sad.templates.positions import as_ndarray
from s2sad.templates.shapes import at_least_vector, with_leading_axes


def example_of_zeros(shape: Shape, dtype: Any = float, order: str = "C", **options: Any) -> Array:
    return np.zeros((1,) * np.size(shape), dtype)


def example_of_eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *others: Any, **options: Any) -> Array:
    return np.zeros((1, 1), dtype)


constant(np.zeros, np.ones, np.empty, example=example_of_zeros)
constant(np.zeros_like, np.ones_like, np.empty_like)
constant(np.eye, np.tri, example=example_of_eye)
constant(np.identity, example=lambda n, dtype=None: np.identity(1, dtype))


@linear(np.array, sequence=True)
def array(object: Any, dtype: Any = None, *, order: str = "K", subok: bool = False, dy: Array) -> Array:
    return dy


@view(np.asarray, np.asanyarray, aliasing=Aliasing.SOMETIMES, sequence=True, by_layout=True)
def asarray(a: Any, dtype: Any = None, order: str | None = None, *, dy: Array) -> Array:
    return dy


def converted(convert: Any, a: Any, dtype: Any, order: str | None) -> Array:
    """Calls np.array or np.asarray without the arguments that are at their defaults."""
    if order is not None and order != "K":
        return convert(a, dtype, order=order)
    return convert(a) if dtype is None else convert(a, dtype)


def copied_if(copy: Any, a: Any, dtype: Any, order: str | None) -> Array:
    if isinstance(copy, np._CopyMode):
        copy = None if copy is np._CopyMode.IF_NEEDED else copy is np._CopyMode.ALWAYS
    if copy:
        return converted(np.array, a, dtype, order)
    result = converted(np.asarray, a, dtype, order)
    if copy is not None and result is not a:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return result


@composite(np.array)
def array_with_options(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: Any = None,
) -> Array:
    return with_leading_axes(copied_if(copy, object, dtype, order), ndmin)


@composite(np.asarray, np.asanyarray)
def asarray_with_options(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    return copied_if(copy, a, dtype, order)


@composite(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    return at_least_vector(np.asarray(a, dtype, order="C"))


@composite(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None) -> Array:
    return at_least_vector(np.asarray(a, dtype, order="F"))


@composite(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> Array:
    a = converted(np.asarray, a, dtype, order)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


@helper
def meets(a: Array, requirements: Any) -> bool:
    return np.require(a, requirements=requirements) is a


@helper
def required_order(requirements: Any) -> str:
    orders = {flag[0].upper() for flag in requirements or ()} & {"C", "F"}
    if len(orders) > 1:
        raise ValueError('Cannot specify both "C" and "F" order')
    return orders.pop() if orders else "A"


constant(meets, example=lambda a, requirements: True)
constant(required_order, example=lambda requirements: "")


@composite(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Array:
    requirements = tuple(requirements or ())
    order = required_order(requirements)
    a = converted(np.asarray, a, dtype, None if order == "A" else order)
    return a if meets(a, requirements) else np.copy(a, order)  # type: ignore[call-overload]


@composite(np.fromiter)
def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1) -> Array:
    values = np.array(list(iter), dtype)
    if count > len(values):
        raise ValueError("iterator too short")
    return values if count < 0 else values[:count]


@linear(np.copy)
def copy(a: Array, order: str = "K", subok: bool = False, *, dy: Array) -> Array:
    return dy


@method("copy")
def copy_method(a: Array, order: str = "C") -> Array:
    return a if np.isscalar(a) else np.copy(a, order=order)  # type: ignore[call-overload]


@method("astype")
def astype_method(
    a: Array, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
) -> Array:
    if casting != "unsafe" and not np.can_cast(a.dtype, dtype, casting):
        raise TypeError(f"Cannot cast array data according to the rule {casting!r}")
    dtype = float if dtype is None else dtype
    result = converted(np.array, a, dtype, order) if copy else converted(np.asarray, a, dtype, order)
    return result[()] if np.isscalar(a) else result


@composite(np.astype)
def astype(x: Array, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    return astype_method(x, dtype, copy=copy)


@composite(np.full)
def full(shape: Shape, fill_value: Array, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Array:
    dtype = np.result_type(as_ndarray(fill_value)) if dtype is None else dtype
    filled = np.empty(shape, dtype) if order == "C" else np.empty(shape, dtype, order)
    filled[...] = fill_value
    return filled


@composite(np.full_like)
def full_like(a: Array, fill_value: Array, dtype: Any = None, *others: Any, **options: Any) -> Array:
    filled = np.empty_like(a, dtype, *others, **options)
    filled[...] = fill_value
    return filled
