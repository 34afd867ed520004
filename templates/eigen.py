"""Eigenvalues and eigenvectors. The tangent of a complex vector keeps the phase that LAPACK chose."""

from typing import Any

import numpy as np

from s2sad.registry import OneOf, constant, general, helper
from s2sad.templates import Array
from s2sad.templates.degeneracy import (
    anchors,
    gaps_and_ties,
    holds_anywhere,
    negligible,
    phase_adjoint,
    phase_tangent,
    unmixed,
    unread,
    unread_vectors,
    zero_only_where_tied,
    zero_where_tied,
)
from s2sad.templates.guards import may_hold, unless
from s2sad.templates.matrices import column_products, dagger, hermitian_from, hermitian_from_adjoint


def mixing(spectrum: Array, w: Array, coupling: Array, first: int = 0) -> Any:
    """How much of each eigenvector goes into the tangent of each other one, and which are repeated."""
    inverse_gaps, tied = gaps_and_ties(spectrum, w, first)
    repeated = np.any(tied, axis=-2, keepdims=True)
    return unmixed(coupling, tied, coupling, holds_anywhere(repeated)) * inverse_gaps, repeated


def guarded(dw: Array, dv: Array, repeated: Array) -> Any:
    doubt = holds_anywhere(repeated)
    return unread(dw, repeated[..., 0, :], doubt), unread_vectors(dv, repeated, doubt)


def with_real_anchor(v: Array, dv: Array, row: int | None) -> Array:
    return dv + v * phase_tangent(v, dv, anchors(v, row)) if np.iscomplexobj(v) else dv


def hermitian_tangent(w: Array, v: Array, da: Array, lower: bool, used: Any) -> Any:
    image = da @ v
    dw = np.real(column_products(v, image))
    if not used[1]:
        return dw, np.zeros_like(v)
    shares, repeated = mixing(w, w, dagger(v) @ image)
    return guarded(dw, with_real_anchor(v, v @ shares, 0 if lower else -1), repeated)


def hermitian_pullback(w: Array, v: Array, dy: Any, lower: bool, used: Any) -> Array:
    dw, dv = np.real(dy[0])[..., None, :], dy[1]
    if not used[1]:
        return hermitian_from_adjoint(v * dw @ dagger(v), lower)
    inverse_gaps, tied = gaps_and_ties(w, w)
    repeated = np.any(tied, axis=-2, keepdims=True)
    doubt = holds_anywhere(repeated)
    dw, dv = zero_where_tied(dw, repeated, doubt), zero_only_where_tied(dv, repeated, doubt)
    if np.iscomplexobj(v):
        dv = dv + phase_adjoint(v, np.imag(column_products(v, dv)), anchors(v, 0 if lower else -1))
    return hermitian_from_adjoint((v * dw + v @ (inverse_gaps * (dagger(v) @ dv))) @ dagger(v), lower)


def eigh_adjoint(a: Array, UPLO: str = "L", *, y: Any, dy: Any, used: Any) -> Array:
    return hermitian_pullback(y[0], y[1], dy, UPLO in ("L", "l"), used)


@general(np.linalg.eigh, adjoint=eigh_adjoint)
def eigh(a: Array, UPLO: str = "L", *, y: Any, da: Array, used: Any) -> Any:
    lower = UPLO in ("L", "l")
    return hermitian_tangent(y[0], y[1], hermitian_from(da, lower), lower, used)


def eigvalsh_adjoint(a: Array, UPLO: Any = "L", *, y: Array, dy: Array) -> Array:
    return hermitian_pullback(y, np.linalg.eigh(a, UPLO)[1], (dy, None), UPLO in ("L", "l"), (True, False))


@general(np.linalg.eigvalsh, adjoint=eigvalsh_adjoint)
def eigvalsh(a: Array, UPLO: Any = "L", *, da: Array) -> Array:
    v = np.linalg.eigh(a, UPLO)[1]
    return np.real(column_products(v, hermitian_from(da, UPLO in ("L", "l")) @ v))


@helper
def dual_basis(v: Array, w: Array) -> Array:
    """The inverse of the eigenvectors, which a defective matrix does not have."""
    limit = np.finfo(v.dtype).eps ** -0.4
    repeated = negligible(w[..., None] - w[..., None, :], w[..., None]).sum(-1) > 1
    singular = (np.linalg.slogdet(v)[0] == 0)[..., None]
    regular = np.where(singular[..., None], np.eye(v.shape[-1], dtype=v.dtype), v) if may_hold(singular) else v
    dual = np.linalg.inv(regular)
    # Scaling the matrix's rows and columns does not change the first measure, so bad units do not trip it.
    defective = singular | (abs(dual * v.mT).sum(-1) > limit) | (repeated & (abs(dual).sum(-1) > limit))
    return unless(dual, defective, "the matrix is defective, so its eigenvalues have no derivative")


@general(dual_basis, inert=("w",), example=lambda v, w: v)
def dual_basis_tangent(v: Array, w: Array, *, y: Array, dv: Array) -> Array:
    return -(y @ dv @ y)


def eig_tangent(w: Array, v: Array, da: Array, used: Any) -> Any:
    dual, image = dual_basis(v, w), da @ v
    dw = np.sum(dual.mT * image, axis=-2)
    if not used[1]:
        return dw, np.zeros_like(v)
    shares, repeated = mixing(w, w, dual @ image)
    return guarded(dw, with_unit_length(v, v @ shares), repeated)


def with_unit_length(v: Array, dv: Array) -> Array:
    return with_real_anchor(v, dv - v * np.real(column_products(v, dv))[..., None, :], None)


def or_complex(result: Any) -> OneOf:
    """The example for a real argument whose result is real or complex, depending on its values."""
    if isinstance(result, tuple):
        return OneOf(result, tuple.__new__(type(result), [part + 0j for part in result]))
    return OneOf(result, result + 0j)


@general(np.linalg.eig, example=lambda a: or_complex(np.linalg.eig(a)))
def eig(a: Array, *, y: Any, da: Array, used: Any) -> Any:
    return eig_tangent(y[0], y[1], da, used)


@helper
def matching_order(wanted: Array, found: Array) -> Array:
    """Where each wanted eigenvalue is among those found, as LAPACK may order them differently with vectors."""
    distances = abs(wanted[..., None] - found[..., None, :])
    order = np.empty(wanted.shape, int)
    for i in range(wanted.shape[-1]):
        order[..., i] = distances[..., i, :].argmin(-1)
        np.put_along_axis(distances, order[..., i, None, None], np.inf, -1)
    return order


constant(matching_order)


def eigenvalues_tangent(a: Array, y: Array, da: Array) -> Array:
    w, v = np.linalg.eig(a)
    return np.take_along_axis(eig_tangent(w, v, da, (True, False))[0], matching_order(y, w), -1)


@general(np.linalg.eigvals, example=lambda a: or_complex(np.linalg.eigvals(a)))
def eigvals(a: Array, *, y: Array, da: Array) -> Array:
    return eigenvalues_tangent(a, y, da)
