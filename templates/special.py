"""The special functions that NumPy and the math module offer without SciPy.

Where a derivative has no closed form, a helper computes it to any order, and is its own partial one order up.
"""

import math

import numpy as np

from s2sad.registry import elementwise, helper
from s2sad.templates import Array


@elementwise(math.erf)
def erf(x: float, /) -> Array:
    return 2 / math.sqrt(math.pi) * np.exp(-(x * x))


@elementwise(math.erfc)
def erfc(x: float, /) -> Array:
    return -erf(x)


@helper
def lgamma_derivative(x: float, order: int) -> float:
    x = float(x)
    if x < 0:
        # By reflection. Each derivative of the cotangent is a polynomial in the cotangent.
        in_cotangent = np.array([1.0, 0.0])
        for _ in range(order - 1):
            in_cotangent = np.convolve([-1.0, 0.0, -1.0], np.polyder(in_cotangent))
        cotangent = 1 / np.tan(math.pi * math.remainder(x, 1))
        mirrored = (-1) ** (order - 1) * lgamma_derivative(1 - x, order)
        return float(mirrored - math.pi**order * np.polyval(in_cotangent, cotangent))
    # Step up to where Stirling's series is exact to double precision.
    steps = np.arange(math.ceil(15 + order - x) if x < 15 + order else 0)
    far = np.float64(x + steps.size)
    total = -np.log(far) if order == 1 else math.factorial(order - 2) / far ** (order - 1)
    total += math.factorial(order - 1) * (0.5 / far**order + np.sum((x + steps) ** -order))
    for k, bernoulli in enumerate((1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6), 1):
        total += bernoulli * math.factorial(2 * k + order - 2) / math.factorial(2 * k) / far ** (2 * k + order - 1)
    return float((-1) ** order * total)


@elementwise(lgamma_derivative, wrt=("x",))
def next_lgamma_derivative(x: float, order: int) -> float:
    return lgamma_derivative(x, order + 1)


@elementwise(math.lgamma)
def lgamma(x: float, /) -> float:
    return lgamma_derivative(x, 1)


@elementwise(math.gamma)
def gamma(x: float, /, *, y: float) -> float:
    return y * lgamma_derivative(x, 1)


@helper
def sinc_derivative(x: Array, order: int) -> Array:
    """By Taylor's series near 0, where the quotient rule cancels, and by that rule elsewhere."""
    angle = np.pi * np.asarray(x)
    small = np.abs(angle) < 1 + order / 2
    near, far = np.where(small, angle, 0), np.where(small, 1, angle)
    square, series = near * near, 0.0
    for power in range(order % 2 + 2 * (10 + order), -1, -2):
        series = series * square + (-1) ** ((power + order) // 2) / ((power + order + 1) * math.factorial(power))
    sine, cosine = np.sin(far), np.cos(far)
    quotient = sine / far
    for k in range(1, order + 1):
        sine, cosine = cosine, -sine
        quotient = (sine - k * quotient) / far
    return np.pi**order * np.where(small, series * near if order % 2 else series, quotient)


@elementwise(sinc_derivative, wrt=("x",))
def next_sinc_derivative(x: Array, order: int) -> Array:
    return sinc_derivative(x, order + 1)


@elementwise(np.sinc)
def sinc(x: Array) -> Array:
    return sinc_derivative(x, 1)


@helper
def i0_derivative(x: Array, order: int) -> Array:
    """By the power series, whose terms all have one sign."""
    wide = np.asarray(x, np.float64)
    first = (order + 1) // 2
    term = math.comb(2 * first, first) / 4**first * wide ** (order % 2)
    total, square = term, wide * wide
    largest = min(np.max(np.abs(np.nan_to_num(wide)), initial=0), np.log(np.finfo(float).max) + 10)
    for k in range(first + 1, first + 20 + int(largest)):
        term = term * (square * ((2 * k - 1) / (2 * k * (2 * k - order) * (2 * k - order - 1))))
        total = total + term
    return total.astype(np.result_type(x, 1.0))


@elementwise(i0_derivative, wrt=("x",))
def next_i0_derivative(x: Array, order: int) -> Array:
    return i0_derivative(x, order + 1)


@elementwise(np.i0)
def i0(x: Array) -> Array:
    return i0_derivative(x, 1)
