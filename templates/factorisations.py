"""Triangular factorisations: Cholesky and QR."""

from typing import Any

import numpy as np

from s2sad.registry import general, helper
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.fft import resized
from s2sad.templates.matrices import dagger, hermitian_from, hermitian_from_adjoint, like_first, lower_half


def cholesky_tangent(y: Array, da: Array, lower: bool) -> Array:
    factor = y if lower else dagger(y)
    inverse = np.linalg.inv(factor)
    change = factor @ lower_half(inverse @ hermitian_from(da, lower) @ dagger(inverse))
    return change if lower else dagger(change)


def cholesky_pullback(y: Array, dy: Array, lower: bool) -> Array:
    factor, change = (y, dy) if lower else (dagger(y), dagger(dy))
    inverse = np.linalg.inv(factor)
    return hermitian_from_adjoint(dagger(inverse) @ lower_half(dagger(factor) @ change) @ inverse, lower)


def cholesky_adjoint(a: Array, /, *, upper: bool = False, y: Array, dy: Array) -> Array:
    return cholesky_pullback(y, dy, not upper)


@general(np.linalg.cholesky, adjoint=cholesky_adjoint)
def cholesky(a: Array, /, *, upper: bool = False, y: Array, da: Array) -> Array:
    return cholesky_tangent(y, da, not upper)


@helper
def inverse_of_factor(r: Array) -> Array:
    """The inverse of an upper triangular factor, whose columns must be independent."""
    if np.any(abs(r.diagonal(0, -2, -1)) <= np.finfo(r.dtype).eps ** 0.9 * abs(r).sum(-2)):
        raise NotDifferentiable("the factors have no derivative, because the leading columns are linearly dependent")
    return np.linalg.inv(r)


@general(inverse_of_factor, example=like_first)
def inverse_of_factor_tangent(r: Array, *, y: Array, dr: Array) -> Array:
    return -(y @ dr @ y)


def qr_tangent(q: Array, r: Array, da: Array) -> Any:
    """For the reduced factors. The diagonal of r stays real."""
    count = q.shape[-1]
    scaled = da[..., :count] @ inverse_of_factor(r[..., :count])
    coupling = dagger(q) @ scaled
    turn = lower_half(coupling) - dagger(lower_half(coupling))
    return scaled + q @ (turn - coupling), np.triu(dagger(q) @ da - turn @ r)


def complete_qr_tangent(q: Array, r: Array, da: Array) -> Any:
    """q is a product of `count` reflections, so q - I keeps that rank. This fixes how the other columns turn."""
    count = min(da.shape[-2], da.shape[-1])
    leading, rest = q[..., :count], q[..., count:]
    dleading, dr = qr_tangent(leading, r[..., :count, :], da)
    z = leading[..., count:, :] @ np.linalg.pinv(leading[..., :count, :] - np.eye(count, dtype=q.dtype))
    across = dagger(rest) @ dleading
    within = across @ dagger(z) - z @ dagger(across) - z @ (dagger(leading) @ dleading) @ dagger(z)
    drest = rest @ within - leading @ dagger(across)
    return np.concatenate([dleading, drest], -1), np.concatenate([dr, np.zeros_like(r[..., count:, :])], -2)


def qr_adjoint(a: Array, mode: str = "reduced", *, y: Any, dy: Any) -> Array:
    (q, r), dq, dr = y, dy[0], np.triu(dy[1])
    coupling = dagger(q) @ dq
    turn = coupling - dr @ dagger(r)
    scaled = dq + q @ (lower_half(turn - dagger(turn)) - coupling)
    return q @ dr + resized(scaled @ dagger(inverse_of_factor(r[..., : q.shape[-1]])), a.shape)


@general(np.linalg.qr, when=lambda mode="reduced", **others: mode == "reduced", adjoint=qr_adjoint)
def qr(a: Array, mode: str = "reduced", *, y: Any, da: Array) -> Any:
    return qr_tangent(y[0], y[1], da)


@general(np.linalg.qr, when=lambda mode="reduced", **others: mode in ("complete", "r"))
def qr_in_other_modes(a: Array, mode: str, *, y: Any, da: Array) -> Any:
    return qr_tangent(np.linalg.qr(a)[0], y, da)[1] if mode == "r" else complete_qr_tangent(y[0], y[1], da)
