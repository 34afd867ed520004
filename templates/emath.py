"""numpy.emath: functions whose result turns complex when an argument leaves the real domain."""

from typing import Any

import numpy as np

from s2sad.registry import composite
from s2sad.templates import Array


def widened(x: Array, outside: Array) -> Array:
    if np.iscomplexobj(x):
        return x
    return np.asarray(x, np.result_type(x, np.complex64)) if np.any(outside) else x


def define_beyond_zero(function: Any, ufunc: np.ufunc) -> None:
    @composite(function)
    def beyond_zero(x: Array) -> Array:
        x = np.asarray(x)
        return ufunc(widened(x, x < 0))


def define_beyond_one(function: Any, ufunc: np.ufunc) -> None:
    @composite(function)
    def beyond_one(x: Array) -> Array:
        x = np.asarray(x)
        return ufunc(widened(x, np.abs(x) > 1))


each: np.ufunc
for each in (np.sqrt, np.log, np.log2, np.log10):
    define_beyond_zero(getattr(np.emath, each.__name__), each)
for each in (np.arcsin, np.arccos, np.arctanh):
    define_beyond_one(getattr(np.emath, each.__name__), each)


@composite(np.emath.logn)
def logn(n: Array, x: Array) -> Array:
    return np.emath.log(x) / np.emath.log(n)


@composite(np.emath.power)
def power(x: Array, p: Array) -> Array:
    x, p = np.asarray(x), np.asarray(p)
    return np.power(widened(x, x < 0), p * 1.0 if np.any(p < 0) else p)
