"""scipy.signal: the values at which the source of a function without a formula loses a derivative."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal

from s2sad.templates import Array
from s2sad.templates.special_cases import Cases, refuse_at
from s2sad.templates.trimming import zeros_at_ends

NEGLIGIBLE = 1e-14


def leading_zeros(b: Array, a: Array) -> Cases:
    denominator = np.ravel(a)
    if np.any(denominator):
        leading = denominator[np.argmax(denominator != 0)]
        # Rows may differ in length.
        is_nested = any(map(np.ndim, b)) if isinstance(b, list | tuple) else np.ndim(b) > 1
        for row in b if is_nested else [b]:
            numerator = np.ravel(row)[:-1]
            yield numerator, np.cumsum(np.abs(numerator / leading) > NEGLIGIBLE) == 0


def zeros_of_both(end: str) -> Callable[..., Cases]:
    def cases(b: Array, a: Array, *others: Any, **options: Any) -> Cases:
        yield from zeros_at_ends(b, end)
        yield from zeros_at_ends(a, end)

    return cases


def zeros_of_direct_term(end: str) -> Callable[..., Cases]:
    def cases(r: Array, p: Array, k: Array, *others: Any, **options: Any) -> Cases:
        yield from zeros_at_ends(k, end)

    return cases


def unit_cutoff(b: Array, a: Array, wo: Array = 1.0) -> Cases:
    yield wo, np.equal(wo, 1)


refuse_at(unit_cutoff, "a cutoff of 1", signal.lp2hp)
refuse_at(leading_zeros, "a leading coefficient of 0", signal.normalize)
refuse_at(zeros_of_both("f"), "a leading coefficient of 0", signal.residue, signal.bilinear)
refuse_at(zeros_of_both("b"), "a last coefficient of 0", signal.residuez)
refuse_at(zeros_of_direct_term("f"), "a leading coefficient of 0", signal.invres)
refuse_at(zeros_of_direct_term("b"), "a last coefficient of 0", signal.invresz)
own_trim_zeros = getattr(sys.modules.get("scipy.signal._polyutils"), "_trim_zeros", None)
refuse_at(zeros_at_ends, "a leading coefficient of 0", own_trim_zeros)
