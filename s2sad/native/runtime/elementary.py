"""Elementary functions with no branch and no table, so that the loops which call them vectorise.

Each reduces its argument to a short interval and sums a Taylor series there. float32 is computed in float64, from a
shorter series. docs/jit.md gives the accuracy of each.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from s2sad.native.runtime.lowering import lowered, primitive, same
from s2sad.native.runtime.machine import bits_of, choose, doubt, fma, from_bits, is_single, magnitude, root, with_sign
from s2sad.native.runtime.values import Code, Value

ROUNDER = 1.5 * 2.0**52
"""Adding it rounds to an integer, and leaves that integer in the low bits."""
LN2 = (0.6931471805599453, 2.3190468138462996e-17)
HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
"""Each term is the rounding error of those before it."""
LARGEST_ANGLE = 2.0**40
SMALLEST_NORMAL = 2.0**-1022
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(2, 14))
LOG_SERIES = tuple(2 / n for n in range(3, 23, 2))
SIN_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(3, 19, 2))
COS_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(2, 20, 2))


@primitive
def series(code: Code, x: Value, coefficients: tuple[float, ...], like: Value) -> Value:
    """A polynomial, cut short if the result is to be of single precision. Its even and odd halves run side by side."""
    coefficients = coefficients[: len(coefficients) // 2 + 1] if is_single(code, like) else coefficients
    square = Value(x.type, code.builder.fmul(x.llvm, x.llvm))
    halves = []
    for half in (coefficients[::2], coefficients[1::2]):
        total = code.value(half[-1])
        for coefficient in half[-2::-1]:
            total = code.intrinsic("fma", total, square, coefficient)
        halves.append(total)
    return code.intrinsic("fma", halves[1], x, halves[0])


@lowered(same)
def clamped(x: Any, low: float, high: float) -> Any:
    return choose(x < low, low, choose(x > high, high, x))


@lowered(same)
def reduced_expm1(x: Any, doublings: Any, like: Any) -> Any:
    """exp(x) / 2**doublings - 1"""
    r = fma(doublings, -LN2[1], fma(doublings, -LN2[0], x))
    return fma(r * r, series(r, EXP_SERIES, like), r)


@lowered(same)
def exp(x: Any) -> Any:
    wide = clamped(np.float64(x), -746.0, 710.0)
    rounded = fma(wide, 1 / LN2[0], ROUNDER)
    doublings = bits_of(rounded) - bits_of(ROUNDER)
    # Two factors reach the subnormal numbers and infinity, which one exponent field cannot.
    half = doublings >> 1
    scaled = (1.0 + reduced_expm1(wide, rounded - ROUNDER, x)) * from_bits(half + 1023 << 52)
    return scaled * from_bits(doublings - half + 1023 << 52)


@lowered(same)
def expm1(x: Any) -> Any:
    wide = clamped(np.float64(x), -40.0, 710.0)
    rounded = fma(wide, 1 / LN2[0], ROUNDER)
    half_scale = from_bits(bits_of(rounded) + 1022 << 52)
    result = 2.0 * fma(half_scale, reduced_expm1(wide, rounded - ROUNDER, x), half_scale - 0.5)
    return choose(magnitude(wide) < 2.0**-54, wide, result)


@lowered(same)
def tanh(x: Any) -> Any:
    twice = 2.0 * clamped(magnitude(np.float64(x)), 0.0, 20.0)
    rounded = fma(twice, 1 / LN2[0], ROUNDER)
    scale = from_bits(bits_of(rounded) + 1023 << 52)
    grown = fma(scale, reduced_expm1(twice, rounded - ROUNDER, x), scale - 1.0)
    return with_sign(x.dtype(grown) / x.dtype(grown + 2.0), x)


@lowered(same)
def corrected_log(x: Any, correction: Any, like: Any) -> Any:
    """log(x) + correction, for a correction that is below the last place of x."""
    tiny = x < SMALLEST_NORMAL
    bits = bits_of(choose(tiny, x * 2.0**54, x))
    exponent = bits - bits_of(math.sqrt(0.5)) >> 52
    f = from_bits(bits - (exponent << 52)) - 1.0
    k = from_bits(bits_of(ROUNDER) + exponent) - choose(tiny, ROUNDER + 54.0, ROUNDER)
    # log(1 + f) = 2 atanh(s) = f - s * (f - tail)
    s = f / (2.0 + f)
    tail = s * s * series(s * s, LOG_SERIES, like)
    half_square = 0.5 * f * f
    result = fma(k, LN2[0], f - (half_square - fma(s, half_square + tail, fma(k, LN2[1], correction))))
    return choose((x > 0.0) & (x < math.inf), result, choose(x == 0.0, -math.inf, choose(x < 0.0, math.nan, x)))


@lowered(same)
def log(x: Any) -> Any:
    return corrected_log(np.float64(x), 0.0, x)


@lowered(same)
def log1p(x: Any) -> Any:
    wide = np.float64(x)
    rounded = 1.0 + wide
    return choose(rounded == 1.0, wide, corrected_log(rounded, (wide - (rounded - 1.0)) / rounded, x))


@lowered(same)
def turned_sine(x: Any, quarters: int, like: Any) -> Any:
    """sin(x + quarters * pi / 2)"""
    doubt((magnitude(x) > LARGEST_ANGLE) & (magnitude(x) < math.inf))
    rounded = fma(x, 1 / HALF_PI[0], ROUNDER)
    turns, quadrant = rounded - ROUNDER, bits_of(rounded) + quarters
    r = fma(turns, -HALF_PI[2], fma(turns, -HALF_PI[1], fma(turns, -HALF_PI[0], x)))
    square = r * r
    sine = fma(r * square, series(square, SIN_SERIES, like), r)
    cosine = fma(square, series(square, COS_SERIES, like), 1.0)
    return from_bits(bits_of(choose(quadrant & 1 == 0, sine, cosine)) ^ ((quadrant & 2) << 62))


@lowered(same)
def sin(x: Any) -> Any:
    return choose(x == 0.0, x, turned_sine(np.float64(x), 0, x))


@lowered(same)
def cos(x: Any) -> Any:
    return turned_sine(np.float64(x), 1, x)


@lowered(same)
def complex_exp(z: Any) -> Any:
    size = exp(z.real)
    doubt(not ((size < math.inf) & (magnitude(z.imag) < math.inf)))
    return complex(size * cos(z.imag), size * sin(z.imag))


@lowered(same)
def hypot(a: Any, b: Any) -> Any:
    x, y = magnitude(np.float64(a)), magnitude(np.float64(b))
    large, small = (x > 2.0**500) | (y > 2.0**500), (x < 2.0**-500) & (y < 2.0**-500)
    scale = choose(large, 2.0**-600, choose(small, 2.0**600, 1.0))
    x, y = x * scale, y * scale
    length = root(fma(x, x, y * y)) * choose(large, 2.0**600, choose(small, 2.0**-600, 1.0))
    return choose((x == math.inf) | (y == math.inf), math.inf, length)
