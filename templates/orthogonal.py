"""The series of numpy.polynomial, whose coefficients run from the lowest degree up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial

from s2sad.registry import composite
from s2sad.templates import Array


def coefficients_and_points(c: Array, x: Array, tensor: bool) -> tuple[Array, Array]:
    c = np.asarray(c) + 0.0
    c, x = c if np.ndim(c) else np.ravel(c), x if np.isscalar(x) else np.asarray(x)
    return c[(..., *(None,) * np.ndim(x))] if tensor and c.ndim > 1 else c, x


@composite(polynomial.polyval)
def polyval(x: Array, c: Array, tensor: bool = True) -> Array:
    c, x = coefficients_and_points(c, x, tensor)
    value = c[-1] + x * 0
    for coefficient in c[-2::-1]:
        value = coefficient + value * x
    return value


def define_series(value: Any, vander: Any, recurrence: Callable[[int, Array], tuple[Array, Array]]) -> None:
    """`recurrence(k, x)` gives a and b such that P[k + 1] = a * P[k] - b * P[k - 1]."""
    if value is not None:

        @composite(value)
        def clenshaw(x: Array, c: Array, tensor: bool = True) -> Array:
            c, x = coefficients_and_points(c, x, tensor)
            total = c[-1] + x * 0
            higher = total * 0
            for k in range(len(c) - 2, -1, -1):
                total, higher = c[k] + recurrence(k, x)[0] * total - recurrence(k + 1, x)[1] * higher, total
            return total

    @composite(vander)
    def basis(x: Array, deg: int) -> Array:
        if deg < 0:
            raise ValueError("deg must be non-negative")
        x = (np.asarray(x) if np.ndim(x) else np.ravel(x)) + 0.0
        columns, lower = [np.ones_like(x)], np.zeros_like(x)
        for k in range(deg):
            a, b = recurrence(k, x)
            current = columns[k]
            columns.append(a * current - b * lower)
            lower = current
        return np.stack(columns, -1)


define_series(None, polynomial.polyvander, lambda k, x: (x, 0))
define_series(chebyshev.chebval, chebyshev.chebvander, lambda k, x: ((2 if k else 1) * x, 1))
define_series(legendre.legval, legendre.legvander, lambda k, x: ((2 * k + 1) / (k + 1) * x, k / (k + 1)))
define_series(hermite.hermval, hermite.hermvander, lambda k, x: (2 * x, 2 * k))
define_series(hermite_e.hermeval, hermite_e.hermevander, lambda k, x: (x, k))
define_series(laguerre.lagval, laguerre.lagvander, lambda k, x: ((2 * k + 1 - x) / (k + 1), k / (k + 1)))
