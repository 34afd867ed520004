"""Pseudoinverses and least squares. The rank that a cutoff leaves is constant nearby."""

from typing import Any

import numpy as np

from s2sad.registry import constant, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.guards import may_hold, unless
from s2sad.templates.linalg import residual_tangent
from s2sad.templates.matrices import as_columns, dagger, from_columns, hermitian_from
from s2sad.templates.singular_values import singular_values_tangent


@helper
def kept_by(inverse: Array, a: Array) -> Array:
    """Which singular values of a are in its pseudoinverse."""
    return np.arange(min(a.shape[-2:])) < np.rint(np.sum(inverse.mT * a, axis=(-2, -1)).real)[..., None]


@helper
def truncation_term(d: Array, a: Array, inverse: Array) -> Array:
    """What the tangent of dagger(inverse) gains where the singular values that were cut off are not zero."""
    kept = kept_by(inverse, a)
    if not may_hold(~kept):
        return np.zeros_like(d, np.result_type(d, inverse))
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    across = kept[..., None] != kept[..., None, :]
    large = np.where(across, np.maximum(s[..., None], s[..., None, :]), 1)
    ratio = np.where(across, np.minimum(s[..., None], s[..., None, :]), 0) / large
    coupling = u.conj().mT @ d @ vh.conj().mT
    return u @ ((ratio * coupling + coupling.conj().mT) * ratio / ((1 - ratio**2) * large**2)) @ vh


@helper
def zeros_at_full_rank(d: Array, a: Array, inverse: Array) -> Array:
    reason = "a pseudoinverse whose rank is not full can be differentiated only once"
    return unless(np.zeros_like(d), ~kept_by(inverse, a), reason)


@linear(zeros_at_full_rank, inert=("a", "inverse"))
def zeros_at_full_rank_adjoint(d: Array, a: Array, inverse: Array, *, dy: Array) -> Array:
    return zeros_at_full_rank(dy, a, inverse)


def truncation_term_adjoint(d: Array, a: Array, inverse: Array, *, dy: Array) -> Array:
    return truncation_term(dy, a, inverse), zeros_at_full_rank(dy, a, inverse)


@general(truncation_term, wrt=("d", "a"), inert=("inverse",), adjoint=truncation_term_adjoint)
def truncation_term_tangent(d: Array, a: Array, inverse: Array, *, dd: Array, da: Array = None) -> Array:
    change = truncation_term(dd, a, inverse)
    return change if da is None else change + zeros_at_full_rank(da, a, inverse)


def pseudoinverse_tangent(a: Array, y: Array, da: Array) -> Array:
    truncation = truncation_term(da, a, y)
    if a.shape[-2] < a.shape[-1]:
        return dagger(_tall_pseudoinverse_tangent(dagger(a), dagger(y), dagger(da)) + truncation)
    return _tall_pseudoinverse_tangent(a, y, da) + dagger(truncation)


def _tall_pseudoinverse_tangent(a: Array, y: Array, da: Array) -> Array:
    """Grouped so that no product is square in the long side."""
    outside_range = dagger(da) - dagger(da) @ a @ y
    turn = dagger(y @ da) @ y
    return y @ dagger(y) @ outside_range + turn - y @ a @ turn - y @ da @ y


@general(np.linalg.pinv, inert=("rcond", "rtol"))
def pinv(a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None, y: Array, da: Array) -> Array:
    if hermitian:
        return pseudoinverse_tangent(hermitian_from(a, True), y, hermitian_from(da, True))
    return pseudoinverse_tangent(a, y, da)


@helper
def cutoff_for_rank(a: Array, rank: int) -> float:
    """The rcond with which pinv keeps this many singular values."""
    if rank == min(a.shape):
        return 0.0
    s = np.linalg.svd(a, compute_uv=False)
    return float((s[rank - 1] + s[rank]) / (2 * s[0])) if rank else 1.0


constant(cutoff_for_rank, example=lambda a, rank: 0.0)


def least_squares_tangent(a: Array, b: Array, x: Array, rank: int, da: Array, db: Array) -> Any:
    """The tangents of the solution and of each column's squared residual."""
    inverse = np.linalg.pinv(a, cutoff_for_rank(a, rank))
    residual, change = as_columns(b - a @ x, b), residual_tangent(da, db, x, b)
    if da is not None:
        turn = dagger(da) @ (dagger(inverse) @ as_columns(x, b))
        dx = inverse @ (change + dagger(inverse) @ (dagger(da) @ residual) - a @ turn) + turn
        dx = dx + dagger(truncation_term(da, a, inverse)) @ as_columns(b, b)
    else:
        dx = inverse @ change
    return from_columns(dx, b), 2 * np.real(np.sum(np.conjugate(residual) * change, axis=0))


@general(np.linalg.lstsq, wrt=("a", "b"), inert=("rcond",))
def lstsq(a: Array, b: Array, rcond: Any = None, *, y: Any, da: Array = None, db: Array = None) -> Any:
    x, residuals, rank, s = y
    dx, dresiduals = least_squares_tangent(a, b, x, rank, da, db)
    return dx, dresiduals[: residuals.size], 0.0, np.zeros_like(s) if da is None else singular_values_tangent(a, s, da)
