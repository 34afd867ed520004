"""Where NumPy drops zeros from the ends of a polynomial's coefficients."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial, polyutils

from s2sad.registry import composite, constant, elementwise, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.guards import unless
from s2sad.templates.special_cases import Cases, refuse_at, source_of

SERIES = {"poly": polynomial, "cheb": chebyshev, "leg": legendre, "lag": laguerre, "herm": hermite, "herme": hermite_e}


def zeros_at_ends(filt: Array, trim: str = "fb") -> Cases:
    filt = np.ravel(filt)
    if "f" in trim.lower():
        yield filt, np.cumsum(filt != 0) == 0
    if "b" in trim.lower():
        yield filt, np.cumsum(filt[::-1] != 0)[::-1] == 0


def leading_coefficients(self: np.poly1d, c_or_r: Array, r: bool = False, variable: Any = None) -> Cases:
    if not (r or isinstance(c_or_r, np.poly1d)):
        yield from zeros_at_ends(c_or_r, "f")


def highest_zeros(seq: Array) -> Cases:
    if len(seq) > 1 and seq[-1] == 0:
        yield from zeros_at_ends(seq[1:], "b")


def zero_series(c: Array, tol: float = 0) -> Cases:
    yield c, tol == 0 and not np.any(c)


def zero_slope(off: Array, scl: Array) -> Cases:
    yield scl, scl == 0


@helper
def dropped_slope(scl: Array) -> Array:
    return 0.0


@helper
def unless_flat(scl: Array) -> Array:
    return unless(0.0, scl == 0, "this line treats a slope of 0 as a case of its own, and loses the derivative there")


constant(unless_flat, example=dropped_slope)


@elementwise(dropped_slope)
def dropped_slope_partial(scl: Array) -> Array:
    return unless_flat(scl)


def line_with_slope(source: Any, off: Array, scl: Array) -> Array:
    return source(off, scl) if scl != 0 else source(off + dropped_slope(scl), scl)


def zero_integrand(c: Array, m: int = 1, k: Array = (), lbnd: Array = 0, scl: Array = 1, axis: int = 0) -> Cases:
    if m > 0 and np.shape(np.atleast_1d(c))[axis] == 1 and not np.any(np.multiply(c, scl)):
        yield np.multiply(c, scl), True
        yield np.ravel(k)[: m - 1], np.ravel(k)[: m - 1] == 0


refuse_at(leading_coefficients, "a leading coefficient of 0", np.poly1d.__init__)
refuse_at(highest_zeros, "a highest coefficient of 0", polyutils.trimseq)
refuse_at(zero_series, "a series that is 0", polyutils.trimcoef)
for prefix, module in SERIES.items():
    refuse_at(zero_series, "a series that is 0", getattr(module, f"{prefix}mulx"))
    refuse_at(zero_integrand, "a series that is 0", getattr(module, f"{prefix}int"))
    refuse_at(zero_slope, "a slope of 0", getattr(module, f"{prefix}line"), compiled=line_with_slope)


@helper
def checked_remainder(remainder: Array, is_short: bool) -> Array:
    return np.array(remainder)


@helper
def unless_short(d: Array, is_short: bool) -> Array:
    reason = "polydiv drops the leading zeros of this remainder, and their derivative with them"
    return unless(np.array(d), is_short, reason)


@linear(unless_short, example=lambda d, is_short: d)
def unless_short_adjoint(d: Array, is_short: bool, *, dy: Array) -> Array:
    return unless_short(dy, is_short)


@general(checked_remainder)
def remainder_tangent(remainder: Array, is_short: bool, *, dremainder: Array) -> Array:
    return unless_short(dremainder, is_short)


_divide = source_of(np.polydiv)


@composite(np.polydiv)
def polydiv(u: Array, v: Array) -> Any:
    """The quotient is right in any case."""
    quotient, remainder = _divide(u, v)
    is_short = np.size(np.asarray(remainder)) < min(np.size(np.asarray(u)), np.size(np.asarray(v)) - 1)
    if isinstance(remainder, np.poly1d):
        return quotient, np.poly1d(checked_remainder(remainder.coeffs, is_short))
    return quotient, checked_remainder(remainder, is_short)
