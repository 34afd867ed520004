"""Choices between values, element by element."""

from typing import Any

import numpy as np

from s2sad.registry import composite, elementwise, helper, method
from s2sad.templates import Array


def shares(first: Array, second: Array, y: Array) -> Array:
    """The partials of a choice between two, which split a tie equally."""
    chosen = np.equal(first, y).astype(np.result_type(np.real(y)))
    share = chosen - 0.5 * chosen * np.equal(second, y)
    return share, 1 - share


@elementwise(np.maximum, np.minimum, np.fmax, np.fmin)
def extreme(a: Array, b: Array, /, *, y: Array) -> Array:
    return shares(a, b, y)


@elementwise(np.where, wrt=("x", "z"), inert=("condition",))
def where(condition: Array, x: Array, z: Array, /) -> Array:
    return np.not_equal(condition, 0), np.logical_not(condition)


@composite(np.where)
def where_true(condition: Array, /) -> Array:
    return np.nonzero(condition)


@elementwise(np.heaviside, wrt=("at_zero",), inert=("x",))
def heaviside(x: Array, at_zero: Array, /) -> Array:
    return np.equal(x, 0)


@elementwise(np.clip)
def clip(a: Array, a_min: Array, a_max: Array) -> Array:
    """On a bound the derivative goes to `a`. Where the bounds cross, the upper one wins."""
    if a_min is None and a_max is None:
        return 1, 0, 0
    if a_max is None:
        return np.greater_equal(a, a_min), np.less(a, a_min), 0
    if a_min is None:
        return np.less_equal(a, a_max), 0, np.greater(a, a_max)
    inside = np.greater_equal(a, a_min) & np.less_equal(a, a_max)
    return inside, np.less(a, a_min) & np.less_equal(a_min, a_max), np.greater(np.maximum(a, a_min), a_max)


@composite(np.clip)
def clip_by_keyword(a: Array, *, min: Array = None, max: Array = None) -> Array:
    return np.clip(a, min, max)


@method("clip")
def clip_method(a: Array, min: Array = None, max: Array = None, out: Array = None) -> Array:
    return np.clip(a, min, max, out=out)


def copies(copy: Any = True, **others: Any) -> bool:
    return copy is True


@elementwise(np.nan_to_num, wrt=("x", "nan", "posinf", "neginf"), real=True, when=copies)
def nan_to_num(x: Array, /, copy: bool = True, nan: Array = 0.0, posinf: Array = None, neginf: Array = None) -> Array:
    return np.isfinite(x), np.isnan(x), np.equal(x, np.inf), np.equal(x, -np.inf)


@helper
def replaced(x: Array, nan: Array, high: Array, low: Array) -> Array:
    return np.nan_to_num(x, True, nan, high, low)


@elementwise(replaced)
def replaced_partials(x: Array, nan: Array, high: Array, low: Array) -> Array:
    return nan_to_num(x)


@composite(np.nan_to_num)
def nan_to_num_by_parts(
    x: Array, copy: bool = True, nan: Array = 0.0, posinf: Array = None, neginf: Array = None
) -> Array:
    result = np.array(x) if copy else np.asarray(x)
    for part in (result.real, result.imag) if np.iscomplexobj(result) else (result,):
        if np.issubdtype(part.dtype, np.inexact):
            largest = np.finfo(part.dtype).max
            high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
            part[...] = replaced(part, nan, high, low)
    return result[()] if result.ndim == 0 else result


@composite(np.real_if_close)
def real_if_close(a: Array, tol: float = 100) -> Array:
    a = np.asarray(a)
    if not np.iscomplexobj(a):
        return a
    bound = tol * np.finfo(a.dtype).eps if tol > 1 else tol
    return a.real if np.all(np.abs(a.imag) < bound) else a
