"""Polynomials as arrays of coefficients."""

from typing import Any

import numpy as np

from s2sad.registry import OneOf, composite, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.calculus import as_vector
from s2sad.templates.guards import unless


@composite(np.polyval)
def polyval(p: Array, x: Array) -> Array:
    x = np.asarray(x)
    value = np.zeros_like(x)
    for coefficient in np.asarray(p):
        value = value * x + coefficient
    return value


def lowest_terms(dy: Array, like: Array) -> Array:
    return dy[len(dy) - len(like) :] if np.ndim(like) else dy[-1]


@linear(np.polyadd, wrt=("a1", "a2"))
def polyadd(a1: Array, a2: Array, *, dy: Array) -> Array:
    return lowest_terms(dy, a1), lowest_terms(dy, a2)


@linear(np.polysub, wrt=("a1", "a2"))
def polysub(a1: Array, a2: Array, *, dy: Array) -> Array:
    return lowest_terms(dy, a1), -lowest_terms(dy, a2)


@helper
def of_full_degree(derivative: Array, coefficients: Array, is_short: bool) -> Array:
    """NumPy drops leading zeros, so the least change in one would change the length of the result."""
    reason = "the leading coefficient of this polynomial is 0, so its degree is about to change"
    return unless(np.array(derivative), is_short and np.size(coefficients) > 1 and coefficients[0] == 0, reason)


@linear(of_full_degree, inert=("coefficients",))
def of_full_degree_adjoint(derivative: Array, coefficients: Array, is_short: bool, *, dy: Array) -> Array:
    return of_full_degree(dy, coefficients, is_short)


@general(np.polymul, wrt=("a1", "a2"))
def polymul(a1: Array, a2: Array, *, y: Array, da1: Array = None, da2: Array = None) -> Array:
    is_short = len(y) < np.size(a1) + np.size(a2) - 1
    tangent: Array = 0 if da1 is None else np.convolve(of_full_degree(da1, a1, is_short), a2)
    if da2 is not None:
        tangent = tangent + np.convolve(a1, of_full_degree(da2, a2, is_short))
    return lowest_terms(tangent, y)


@composite(np.polyder)
def polyder(p: Array, m: int = 1) -> Array:
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    p = np.asarray(p)
    for _ in range(int(m)):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@composite(np.polyint)
def polyint(p: Array, m: int = 1, k: Array = None) -> Array:
    p, constants = np.asarray(p), np.zeros(1) if k is None else np.ravel(k)
    if m < 0 or 1 != len(constants) < m:
        raise ValueError("the order of an integral must be positive, and k a scalar or one constant for each order")
    for i in range(int(m)):
        p = np.concatenate((p / np.arange(len(p), 0, -1), constants[i % len(constants), None]))
    return p


@composite(np.poly)
def poly(seq_of_zeros: Array) -> Array:
    zeros = np.asarray(seq_of_zeros)
    zeros = np.linalg.eigvals(zeros) if zeros.ndim == 2 else as_vector(zeros)
    if len(zeros) == 0:
        return 1.0
    coefficients = np.ones(1, np.result_type(zeros, 1.0))
    for zero in zeros:
        coefficients = np.convolve(coefficients, np.array([1, -zero], coefficients.dtype))
    if np.iscomplexobj(zeros) and np.all(np.sort(zeros) == np.sort(np.conjugate(zeros))):
        return np.copy(coefficients.real)
    return coefficients


def example_of_roots(p: Array) -> OneOf:
    roots = np.ones(1, np.result_type(p, 1.0))
    return OneOf(roots, roots * 1j, np.ones(1))


@general(np.roots, example=example_of_roots)
def roots(p: Array, *, y: Array, dp: Array) -> Array:
    powers = np.vander(y, len(p))
    return chain(powers @ of_full_degree(dp, p, len(y) < len(p) - 1), -1 / (powers[:, 1:] @ np.polyder(p)))


@general(np.vander)
def vander(x: Array, N: int | None = None, increasing: bool = False, *, y: Array, dx: Array) -> Array:
    rising = y if increasing else y[:, ::-1]
    powers = np.arange(y.shape[1])
    tangent = dx[:, None] * (powers * rising[:, np.maximum(powers - 1, 0)])
    return tangent if increasing else tangent[:, ::-1]


@composite(np.polyfit)
def polyfit(
    x: Array, y: Array, deg: int, rcond: Any = None, full: bool = False, w: Array = None, cov: Any = False
) -> Array:
    x, y, order = np.asarray(x) + 0.0, np.asarray(y) + 0.0, int(deg) + 1
    if order < 1:
        raise ValueError("expected deg >= 0")
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    basis, columns = np.vander(x, order), (..., *(None,) * (y.ndim - 1))
    if w is not None:
        w = np.asarray(w) + 0.0
        basis, y = np.asarray(basis * w[:, None], basis.dtype), np.asarray(y * w[columns], y.dtype)
    scale = np.sqrt(np.sum(basis * basis, 0))
    basis = basis / scale
    solution, residuals, rank, singular_values = np.linalg.lstsq(basis, y, rcond)
    coefficients = solution / scale[columns]
    if full:
        return coefficients, residuals, rank, singular_values, rcond
    if not cov:
        return coefficients
    unscaled = np.linalg.inv(basis.T @ basis) / (scale[:, None] * scale)
    if cov == "unscaled":
        return coefficients, unscaled[columns]
    if len(x) <= order:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    return coefficients, unscaled[columns] * (residuals / (len(x) - order))
