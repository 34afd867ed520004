"""Exponentials, logarithms, and circular and hyperbolic functions."""

import cmath
import math

import numpy as np

from s2sad.registry import elementwise
from s2sad.templates import Array


@elementwise(np.exp, math.exp, cmath.exp)
def exp(x: Array, /, *, y: Array) -> Array:
    return y


@elementwise(np.exp2, math.exp2)
def exp2(x: Array, /, *, y: Array) -> Array:
    return math.log(2) * y


@elementwise(np.log, math.log, cmath.log)
def log(x: Array, /) -> Array:
    return 1 / x


@elementwise(np.log2, math.log2)
def log2(x: Array, /) -> Array:
    return 1 / math.log(2) / x


@elementwise(np.log10, math.log10, cmath.log10)
def log10(x: Array, /) -> Array:
    return 1 / math.log(10) / x


@elementwise(np.log1p, math.log1p)
def log1p(x: Array, /) -> Array:
    return 1 / (1 + x)


@elementwise(np.sin, math.sin, cmath.sin)
def sin(x: Array, /) -> Array:
    return np.cos(x)


@elementwise(np.cos, math.cos, cmath.cos)
def cos(x: Array, /) -> Array:
    return -np.sin(x)


@elementwise(np.tanh, math.tanh, cmath.tanh)
def tanh(x: Array, /, *, y: Array) -> Array:
    return 1 - y * y
