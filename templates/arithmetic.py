"""Sums, products, quotients and remainders, element by element."""

import math
import operator
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, composite, elementwise, general, helper, linear, view
from s2sad.templates import Array
from s2sad.templates.broadcast import chain, unbroadcast


@elementwise(np.add, operator.add)
def add(a: Array, b: Array, /) -> Array:
    return 1, 1


@elementwise(np.subtract, operator.sub)
def subtract(a: Array, b: Array, /) -> Array:
    return 1, -1


@elementwise(np.multiply, operator.mul)
def multiply(a: Array, b: Array, /) -> Array:
    return b, a


@elementwise(np.divide, operator.truediv)
def divide(a: Array, b: Array, /, *, y: Array) -> Array:
    return 1 / b, -(y / b)


@elementwise(np.negative, operator.neg)
def negative(x: Array, /) -> Array:
    return -1


@elementwise(np.positive, operator.pos, float)
def same(x: Array, /) -> Array:
    return 1


INTEGER_TYPES = (np.bool_, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)


@view(np.float32, np.float64, np.complex64, np.complex128, *INTEGER_TYPES, aliasing=Aliasing.SOMETIMES, broadcasts=True)
def scalar_type(x: Array, /, *, dy: Array) -> Array:
    """Called on an array that has its dtype already, a scalar type returns that array."""
    return dy


@elementwise(np.reciprocal)
def reciprocal(x: Array, /, *, y: Array) -> Array:
    return -(y * y)


@elementwise(np.remainder, operator.mod)
def remainder(a: Array, b: Array, /) -> Array:
    return 1, -np.floor_divide(a, b)


@composite(divmod, np.divmod)
def quotient_and_remainder(a: Array, b: Array, /) -> Array:
    return a // b, a % b


@elementwise(np.fmod, math.fmod, math.remainder)
def signed_remainder(a: Array, b: Array, /, *, y: Array) -> Array:
    # The quotient is recovered from the result, because a / b can round across a whole number.
    return 1, np.rint((y - a) / b)


@general(np.modf, math.modf)
def modf(x: Array, /, *, dx: Array) -> Array:
    return dx, chain(0.0, dx)


@general(np.frexp, math.frexp)
def frexp(x: Array, /, *, y: Array, dx: Array) -> Array:
    return np.ldexp(dx, -y[1]), 0


@linear(np.ldexp, math.ldexp, broadcasts=True)
def ldexp(x: Array, exponent: Array, /, *, dy: Array) -> Array:
    return unbroadcast(np.ldexp(np.real(dy), exponent), np.shape(x))


@elementwise(np.deg2rad, np.radians, math.radians)
def radians(x: Array, /) -> Array:
    return math.pi / 180


@elementwise(np.rad2deg, np.degrees, math.degrees)
def degrees(x: Array, /) -> Array:
    return 180 / math.pi


@elementwise(math.fabs)
def fabs(x: Array, /) -> Array:
    return np.sign(x)


@elementwise(np.copysign, math.copysign, wrt=("x",), inert=("sign",))
def copysign(x: Array, sign: Array, /, *, y: Array) -> Array:
    return np.sign(x) * np.sign(y)


@elementwise(np.nextafter, math.nextafter, wrt=("x",), inert=("towards",))
def nextafter(x: Array, towards: Array, /) -> Array:
    return 1


@helper
def exact_sum(values: Array) -> float:
    return math.fsum(values)


@linear(exact_sum)
def exact_sum_adjoint(values: Array, *, dy: Array) -> Array:
    return np.broadcast_to(dy, np.shape(values))


@composite(math.fsum)
def fsum(seq: Any, /) -> float:
    return exact_sum(seq if isinstance(seq, np.ndarray) else np.array([float(item) for item in seq]))
