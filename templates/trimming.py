"""Where NumPy drops zeros from the ends of an array, or of a polynomial's coefficients."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial, polyutils

from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates.special_cases import ADVICE, Cases, refuse_at

SERIES = {"poly": polynomial, "cheb": chebyshev, "leg": legendre, "lag": laguerre, "herm": hermite, "herme": hermite_e}
SHORT_REMAINDER = "polydiv drops the leading zeros of this remainder, and their derivative with them"


def zeros_at_ends(filt: Array, trim: str = "fb", axis: Any = None) -> Cases:
    filt = np.asarray(filt)
    if filt.ndim > 1:
        yield filt, filt == 0
    if filt.ndim == 1 and "f" in trim.lower():
        yield filt, np.cumsum(filt != 0) == 0
    if filt.ndim == 1 and "b" in trim.lower():
        yield filt, np.cumsum(filt[::-1] != 0)[::-1] == 0


def highest_zeros(seq: Array) -> Cases:
    if len(seq) > 1 and seq[-1] == 0:
        yield from zeros_at_ends(seq[1:], "b")


def zero_series(c: Array, tol: float = 0) -> Cases:
    yield c, tol == 0 and not np.any(c)


def zero_slope(off: Array, scl: Array) -> Cases:
    yield scl, scl == 0


def zero_integrand(c: Array, m: int = 1, k: Array = (), lbnd: Array = 0, scl: Array = 1, axis: int = 0) -> Cases:
    if m > 0 and np.shape(np.atleast_1d(c))[axis] == 1 and not np.any(np.multiply(c, scl)):
        yield np.multiply(c, scl), True
        yield np.ravel(k)[: m - 1], np.ravel(k)[: m - 1] == 0


refuse_at(zeros_at_ends, "a zero at the end of an array", np.trim_zeros)
refuse_at(highest_zeros, "a highest coefficient of 0", polyutils.trimseq)
refuse_at(zero_series, "a series that is 0", polyutils.trimcoef)
for prefix, module in SERIES.items():
    refuse_at(zero_series, "a series that is 0", getattr(module, f"{prefix}mulx"))
    refuse_at(zero_integrand, "a series that is 0", getattr(module, f"{prefix}int"))
    refuse_at(zero_slope, "a slope of 0", getattr(module, f"{prefix}line"))


@recorded(np.polydiv)
def polydiv(recorder: Any, u: Array, v: Array) -> Any:
    """The quotient is right in any case."""
    from s2sad.general import callbacks

    quotient, remainder = recorder.step_through(np.polydiv._implementation, (u, v), {})  # type: ignore[attr-defined]
    if np.size(np.asarray(remainder)) < min(np.size(np.asarray(u)), np.size(np.asarray(v)) - 1):
        callbacks.spoil(recorder, [np.asarray(remainder)], SHORT_REMAINDER, ADVICE)
    return quotient, remainder
