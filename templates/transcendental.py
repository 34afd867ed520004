"""Exponentials, logarithms, and circular and hyperbolic functions."""

import cmath
import math

import numpy as np

from s2sad.registry import composite, elementwise, helper
from s2sad.templates import Array


@elementwise(np.exp, math.exp, cmath.exp)
def exp(x: Array, /, *, y: Array) -> Array:
    return y


@elementwise(np.exp2, math.exp2)
def exp2(x: Array, /, *, y: Array) -> Array:
    return math.log(2) * y


@elementwise(np.expm1, math.expm1)
def expm1(x: Array, /) -> Array:
    # y + 1 would lose every digit for very negative x.
    return np.exp(x)


@elementwise(np.log, math.log, cmath.log)
def log(x: Array, /) -> Array:
    return 1 / x


@composite(math.log)
def log_to_base(x: float, base: float, /) -> float:
    return math.log(x) / math.log(base)


@composite(cmath.log)
def complex_log_to_base(x: complex, base: complex, /) -> complex:
    return cmath.log(x) / cmath.log(base)


@elementwise(np.log2, math.log2)
def log2(x: Array, /) -> Array:
    return 1 / math.log(2) / x


@elementwise(np.log10, math.log10, cmath.log10)
def log10(x: Array, /) -> Array:
    return 1 / math.log(10) / x


@elementwise(np.log1p, math.log1p)
def log1p(x: Array, /) -> Array:
    return 1 / (1 + x)


@helper
def log_ratio(a: Array, b: Array) -> Array:
    """a - b for two logarithms, which is 0 where both are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.where(a == b, 0, a - b)[()]


@elementwise(log_ratio)
def log_ratio_partials(a: Array, b: Array) -> Array:
    return 1, -1


@helper
def share_of_odds(log_odds: Array) -> Array:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


@elementwise(share_of_odds)
def share_of_odds_partial(log_odds: Array, *, y: Array) -> Array:
    return y * share_of_odds(-log_odds)


@elementwise(np.logaddexp)
def logaddexp(a: Array, b: Array, /) -> Array:
    ratio = log_ratio(a, b)
    return share_of_odds(ratio), share_of_odds(-ratio)


@elementwise(np.logaddexp2)
def logaddexp2(a: Array, b: Array, /) -> Array:
    ratio = math.log(2) * log_ratio(a, b)
    return share_of_odds(ratio), share_of_odds(-ratio)


@elementwise(np.sin, math.sin, cmath.sin)
def sin(x: Array, /) -> Array:
    return np.cos(x)


@elementwise(np.cos, math.cos, cmath.cos)
def cos(x: Array, /) -> Array:
    return -np.sin(x)


@elementwise(np.tan, math.tan, cmath.tan)
def tan(x: Array, /, *, y: Array) -> Array:
    return 1 + y * y


@elementwise(np.sinh, math.sinh, cmath.sinh)
def sinh(x: Array, /) -> Array:
    return np.cosh(x)


@elementwise(np.cosh, math.cosh, cmath.cosh)
def cosh(x: Array, /) -> Array:
    return np.sinh(x)


@elementwise(np.tanh, math.tanh, cmath.tanh)
def tanh(x: Array, /, *, y: Array) -> Array:
    return 1 - y * y


# For complex numbers the inverse functions differentiate through their result, which lies on the right side of each
# branch cut. For real ones the factored forms keep their digits near 1.


@elementwise(np.arcsin, math.asin, cmath.asin)
def arcsin(x: Array, /, *, y: Array) -> Array:
    return 1 / (np.cos(y) if np.iscomplexobj(y) else np.sqrt((1 - x) * (1 + x)))


@elementwise(np.arccos, math.acos, cmath.acos)
def arccos(x: Array, /, *, y: Array) -> Array:
    return -1 / (np.sin(y) if np.iscomplexobj(y) else np.sqrt((1 - x) * (1 + x)))


@elementwise(np.arctan, math.atan, cmath.atan)
def arctan(x: Array, /) -> Array:
    return 1 / (1 + x * x)


@elementwise(np.arcsinh, math.asinh, cmath.asinh)
def arcsinh(x: Array, /, *, y: Array) -> Array:
    return 1 / np.cosh(y)


@elementwise(np.arccosh, math.acosh, cmath.acosh)
def arccosh(x: Array, /, *, y: Array) -> Array:
    return 1 / np.sinh(y)


@elementwise(np.arctanh, math.atanh, cmath.atanh)
def arctanh(x: Array, /) -> Array:
    return 1 / ((1 - x) * (1 + x))


@elementwise(np.arctan2, math.atan2)
def arctan2(rise: Array, run: Array, /) -> Array:
    # The sum of squares would overflow or vanish long before its root does.
    radius = np.hypot(rise, run)
    return run / radius / radius, -(rise / radius / radius)


@composite(cmath.polar)
def polar(z: complex, /) -> tuple[float, float]:
    return abs(complex(z)), cmath.phase(z)


@composite(cmath.rect)
def rect(r: float, phi: float, /) -> complex:
    return complex(r * math.cos(phi), r * math.sin(phi))
