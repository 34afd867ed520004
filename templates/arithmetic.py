"""Sums, products, quotients and selections, element by element."""

import math
import operator

import numpy as np

from s2sad.registry import composite, elementwise
from s2sad.templates import Array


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


@elementwise(np.positive, operator.pos, float, np.float32, np.float64, np.complex64, np.complex128)
def same(x: Array, /) -> Array:
    return 1


@elementwise(np.reciprocal)
def reciprocal(x: Array, /, *, y: Array) -> Array:
    return -(y * y)


@elementwise(np.remainder, operator.mod)
def remainder(a: Array, b: Array, /) -> Array:
    return 1, -np.floor_divide(a, b)


@composite(divmod, np.divmod)
def quotient_and_remainder(a: Array, b: Array, /) -> Array:
    return a // b, a % b


@elementwise(math.fabs)
def fabs(x: Array, /) -> Array:
    return np.sign(x)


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
