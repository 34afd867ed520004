"""Operations on scalars, with Python's and NumPy's meaning.

Native code never imitates an exception of Python's or NumPy's. Where a plain call would raise, or would need an
integer of more than 64 bits, it raises whatever comes to hand, and the call is made again on NumPy.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from s2sad.native.runtime import elementary, sizes
from s2sad.native.runtime.lowering import independent, integer, lowered, same
from s2sad.native.runtime.machine import (
    HAS_MAXIMUM,
    address_of,
    array_at,
    choose,
    doubt,
    float_maximum,
    float_minimum,
    letter_of,
    magnitude,
    quotient,
    rarely,
    reordered_sum,
    root,
)

for _function in sizes.LENGTHS:
    lowered(integer)(_function)
for _check in sizes.CHECKS:
    lowered()(_check)


def _real(z: Any) -> Any:
    return getattr(z, "underlying_float", z)


@lowered(same)
def chain_product(a: Any, b: Any) -> Any:
    """a * b, where an exact zero in either factor beats inf or NaN."""
    product = a * b
    if rarely((product.real != product.real) | (product.imag != product.imag)):
        product = choose((a == a.dtype(0)) | (b == b.dtype(0)), a.dtype(0), product)
    return product


@lowered()
def require(condition: bool) -> None:
    if not condition:
        raise ValueError("a plain call raises here")


@lowered(same)
def finite(value: Any) -> Any:
    if not (magnitude(value.real) < math.inf and magnitude(value.imag) < math.inf):
        raise ArithmeticError("Python may raise where this is not finite")
    return value


@lowered(same)
def divisor(value: Any) -> Any:
    if value == value.dtype(0):
        raise ZeroDivisionError("division by zero")
    return value


@lowered(same)
def exact(value: Any) -> Any:
    if magnitude(value) >= 2.0**53:
        raise OverflowError("an integer is too large for a float")
    return value


@lowered()
def require_64_bits(estimate: float) -> None:
    if not magnitude(estimate) < 9.2e18:
        raise OverflowError("an integer needs more than 64 bits")


@lowered(integer)
def integer_add(a: int, b: int) -> int:
    require_64_bits(np.float64(a) + np.float64(b))
    return a + b


@lowered(integer)
def integer_subtract(a: int, b: int) -> int:
    require_64_bits(np.float64(a) - np.float64(b))
    return a - b


@lowered(integer)
def integer_multiply(a: int, b: int) -> int:
    require_64_bits(np.float64(a) * np.float64(b))
    return a * b


@lowered(integer)
def integer_power(a: int, b: int) -> int:
    require(b >= 0)
    result = 1
    while b > 0:
        result = integer_multiply(result, a) if b & 1 else result
        b >>= 1
        a = integer_multiply(a, a) if b > 0 else a
    return result


@lowered(integer)
def truncated(value: Any) -> Any:
    require_64_bits(np.float64(value))
    return np.int64(value)


@lowered(same)
def whole_power(x: Any, exponent: int) -> Any:
    """For a constant exponent other than 0, LLVM folds the loops into a short chain of products."""
    if letter_of(x) == "f":
        x = 1 / x if exponent < 0 else x
    exponent = abs(exponent)
    while exponent & 1 == 0:
        x, exponent = x * x, exponent >> 1
    result = x
    while exponent > 1:
        x, exponent = x * x, exponent >> 1
        result = result * x if exponent & 1 else result
    return result


@lowered(same)
def half_power(x: Any, halves: int) -> Any:
    """x ** (halves / 2). Unlike a root, a power takes -0 and -inf for positive."""
    x = choose((x == 0) | (x == -math.inf), magnitude(x), x)
    x = root(x) if abs(halves) == 1 else root(x) * whole_power(x, abs(halves) >> 1)
    return 1 / x if halves < 0 else x


@lowered(_real)
def angle(z: Any) -> Any:
    return np.arctan2(z.imag, z.real)


@lowered(same)
def complex_divide(a: Any, b: Any) -> Any:
    """Smith's algorithm, which is NumPy's."""
    if b.real == 0 and b.imag == 0:
        return complex(a.real / magnitude(b.real), a.imag / magnitude(b.real))
    if magnitude(b.real) >= magnitude(b.imag):
        ratio = b.imag / b.real
        scale = 1 / (b.real + b.imag * ratio)
        return complex((a.real + a.imag * ratio) * scale, (a.imag - a.real * ratio) * scale)
    ratio = b.real / b.imag
    scale = 1 / (b.imag + b.real * ratio)
    return complex((a.real * ratio + a.imag) * scale, (a.imag * ratio - a.real) * scale)


@lowered(_real)
def complex_abs(z: Any) -> Any:
    return elementary.hypot(z.real, z.imag)


@lowered(same)
def complex_sign(z: Any) -> Any:
    size = complex_abs(z)
    doubt(size == math.inf)
    return complex(z.real / size, z.imag / size) if size != 0 else z.dtype(0)


@lowered(same)
def conjugate(z: Any) -> Any:
    return complex(z.real, -z.imag) if letter_of(z) == "c" else z


@lowered(_real)
def squared_size(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag if letter_of(z) == "c" else z * z


@lowered(same)
def larger(a: Any, b: Any) -> Any:
    return choose((a >= b) | (a != a), a, b)


@lowered(same)
def smaller(a: Any, b: Any) -> Any:
    return choose((a <= b) | (a != a), a, b)


@lowered(same)
def log_difference(a: Any, b: Any) -> Any:
    return choose(a == b, a.dtype(0), a - b)


@lowered(same)
def sigmoid(log_odds: Any) -> Any:
    return 1 / (1 + elementary.exp(-log_odds))


@lowered(same)
def logaddexp(a: Any, b: Any) -> Any:
    return larger(a, b) + elementary.log1p(elementary.exp(-magnitude(log_difference(a, b))))


@lowered(integer)
def clamped_index(index: int, low: int, high: int) -> Any:
    return choose(index < low, low, choose(index > high, high, index))


@lowered(integer)
def looked_up(index: int, length: int) -> Any:
    """An index from an array, into an axis that is not empty."""
    index += choose(index < 0, length, 0)
    doubt((index < 0) | (index >= length))
    return choose((index < 0) | (index >= length), 0, index)


@lowered(same)
def running_sum(total: Any, term: Any) -> Any:
    if letter_of(total) == "c":
        return complex(reordered_sum(total.real, term.real), reordered_sum(total.imag, term.imag))
    return reordered_sum(total, term) if letter_of(total) == "f" else total + term


@lowered(same)
def running_max(best: Any, term: Any) -> Any:
    return float_maximum(best, term) if HAS_MAXIMUM and letter_of(best) == "f" else larger(best, term)


@lowered(same)
def running_min(best: Any, term: Any) -> Any:
    return float_minimum(best, term) if HAS_MAXIMUM and letter_of(best) == "f" else smaller(best, term)


@lowered(inline=False)
def fold_chunks(combine: Any, partial: Any) -> None:
    """Combine the results of all chunks into the first, always in the same order."""
    chunks = partial.shape[0]
    if chunks > 1:
        rows = array_at(address_of(partial), (chunks, quotient(partial.size, chunks)), partial.dtype)
        for chunk in range(1, chunks):
            for k in independent(rows.shape[1]):
                rows[0, k] = combine(rows[0, k], rows[chunk, k])
