"""Powers and roots."""

import cmath
import math
import operator
from typing import Any

import numpy as np

from s2sad.registry import composite, elementwise, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.checks import NotDifferentiable


@helper
def real_power(base: Array, exponent: Array) -> Array:
    """base ** exponent, which Python would make complex for a negative float."""
    power = base**exponent
    if type(power) is complex:
        raise NotDifferentiable("a negative Python float to a fractional power is complex: use complex(base)")
    return power


@helper
def repeated_product(a: Array, exponent: int) -> Array:
    """a ** exponent for a whole exponent, many times faster than NumPy's power."""
    if exponent < 0:
        return repeated_product(1 / a, -exponent)
    if exponent == 1:
        return a
    half = repeated_product(a, exponent // 2)
    return half * half * a if exponent % 2 else half * half


@elementwise(np.power, operator.pow, math.pow, np.float_power, real_power)
def power(base: Array, exponent: Array, /, *, y: Array) -> Array:
    # A partial that is not asked for is never computed, so there is no log(base) unless the exponent varies.
    return _by_base(base, exponent), _by_exponent(base, y)


def _by_base(base: Array, exponent: Array) -> Array:
    # Subtracting a float keeps an unsigned exponent from wrapping at 0.
    return chain(exponent, base ** (exponent - 1 if isinstance(exponent, int) else exponent - 1.0))


def _by_exponent(base: Array, y: Array) -> Array:
    return chain(y, np.log(base + 0j if np.iscomplexobj(y) else base))


@elementwise(np.square)
def square(x: Array, /) -> Array:
    return 2 * x


@elementwise(np.sqrt, math.sqrt, cmath.sqrt)
def sqrt(x: Array, /, *, y: Array) -> Array:
    return 0.5 / y


@elementwise(np.cbrt, math.cbrt)
def cbrt(x: Array, /, *, y: Array) -> Array:
    return 1 / (3 * y * y)


@elementwise(np.hypot, math.hypot)
def hypot(a: Array, b: Array, /, *, y: Array) -> Array:
    return chain(a, 1 / y), chain(b, 1 / y)


def length_of(coordinates: Any) -> float:
    length = 0.0
    for coordinate in coordinates:
        length = math.hypot(length, coordinate)
    return length


@composite(math.hypot)
def hypot_of_any_number(*coordinates: float) -> float:
    return length_of(coordinates)


@composite(math.dist)
def dist(p: Any, q: Any, /) -> float:
    return length_of([float(a) - float(b) for a, b in zip(p, q, strict=True)])
