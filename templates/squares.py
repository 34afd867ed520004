"""The squares of magnitudes, which are smooth at 0 where the magnitudes are not."""

import math
import operator
from typing import Any

import numpy as np

from s2sad.registry import composite
from s2sad.templates import Array, Axes
from s2sad.templates.buffers import cast, promoted
from s2sad.templates.complex import abs2


def norm_squared(x: Array, ord: None = None, axis: Axes = None, keepdims: bool = False) -> Array:
    return np.sum(abs2(promoted(x)), axis, keepdims=keepdims)


def as_dtype(x: Array, dtype: Any) -> Array:
    return x if np.result_type(x) == dtype else cast(x, dtype)


def hypot_squared(a: Array, b: Array) -> Array:
    dtype = np.result_type(a, b, 1.0)
    return np.add(as_dtype(a, dtype) ** 2, as_dtype(b, dtype) ** 2)


def as_float(x: Array) -> Any:
    return x if type(x) is float else float(x)


def python_hypot_squared(a: float, b: float) -> Any:
    a, b = as_float(a), as_float(b)
    return a * a + b * b


def python_abs_squared(x: float) -> Any:
    return abs2(float(x))


def root_squared(x: Array) -> Array:
    """The sign is 1, or NaN where the root is."""
    return x * np.sign(1 + np.abs(np.sqrt(x)))


def python_root_squared(x: float) -> Any:
    return as_float(x) * float(np.sign(1 + math.sqrt(x)))


SQUARES: dict[Any, Any] = dict.fromkeys((np.absolute, np.fabs, abs, operator.abs), abs2)
"""`f(x) ** 2` is compiled as the function given here."""
SQUARES |= {np.hypot: hypot_squared, math.hypot: python_hypot_squared, np.linalg.norm: norm_squared}
SQUARES |= {np.std: np.var, np.nanstd: np.nanvar, math.fabs: python_abs_squared}
SQUARES_OF_ROOTS: dict[Any, Any] = {np.sqrt: root_squared, math.sqrt: python_root_squared}
"""These are slower than the plain square, and so are kept for derivatives beyond the first."""
MAGNITUDES = {*SQUARES, *SQUARES_OF_ROOTS, np.linalg.vector_norm, np.linalg.matrix_norm, math.dist}
"""With the composites that may end in one of those."""


def square_of(function: Any, /, *args: Any, **kwargs: Any) -> Array:
    """One primitive for the general path, so that the compiler sees the magnitude together with its square."""
    return function(*args, **kwargs) ** 2


composite(square_of)(square_of)
