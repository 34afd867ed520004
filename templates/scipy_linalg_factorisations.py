"""Cholesky, LU, QR, singular value and polar decompositions in scipy.linalg."""

from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import composite, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.degeneracy import negligible
from s2sad.templates.factorisations import (
    cholesky_pullback,
    cholesky_tangent,
    complete_qr_tangent,
    inverse_of_factor,
    qr_tangent,
)
from s2sad.templates.fft import resized
from s2sad.templates.matrices import as_tuple, dagger, like_first, reciprocal_except
from s2sad.templates.overwriting import never_overwrite
from s2sad.templates.scipy_linalg import row_order, rows_taken
from s2sad.templates.singular_values import (
    beyond_span,
    singular_values_tangent,
    svd_pullback,
    svd_tangent,
    svdvals_adjoint,
)

never_overwrite(scipy.linalg.cholesky, scipy.linalg.cho_factor, scipy.linalg.lu, scipy.linalg.lu_factor)
never_overwrite(scipy.linalg.qr, scipy.linalg.rq, scipy.linalg.svd, scipy.linalg.svdvals)


def cholesky_adjoint(a: Array, lower: bool = False, *, check_finite: bool = True, y: Array, dy: Array) -> Array:
    return cholesky_pullback(y, dy, lower)


@general(scipy.linalg.cholesky, adjoint=cholesky_adjoint)
def cholesky(a: Array, lower: bool = False, *, check_finite: bool = True, y: Array, da: Array) -> Array:
    return cholesky_tangent(y, da, lower)


KEEPS_OTHER_TRIANGLE = bool(scipy.linalg.cho_factor(1 + np.eye(2))[0][1, 0])
"""SciPy promises nothing about it. Up to version 1.17 it holds the entries of the argument, and since then zeros."""


@composite(scipy.linalg.cho_factor)
def cho_factor(a: Array, lower: bool = False, *, check_finite: bool = True) -> Any:
    factor = scipy.linalg.cholesky(a, lower, check_finite=check_finite)
    return factor + (np.triu(a, 1) if lower else np.tril(a, -1)) if KEEPS_OTHER_TRIANGLE else factor, lower


def lu_tangent(lower: Array, upper: Array, da: Array) -> Any:
    """For da with its rows already permuted. Nothing is divided by the last pivot unless rows lie below it."""
    count = lower.shape[-1]
    last = np.arange(count) == (count - 1 if lower.shape[-2] == count else count)
    inverse = inverse_of_factor(np.where(last[:, None] & last, 1, upper[..., :count]))
    left = np.linalg.inv(lower[..., :count, :]) @ da[..., :count, :]
    turn = np.tril(left[..., :count] @ inverse, -1)
    dupper = np.triu(left - turn @ upper)
    below = (da[..., count:, :count] - lower[..., count:, :] @ dupper[..., :count]) @ inverse
    return np.concatenate([lower[..., :count, :] @ turn, below], -2), dupper


@general(scipy.linalg.lu_factor, example=as_tuple(scipy.linalg.lu_factor))
def lu_factor(a: Array, *, check_finite: bool = True, y: Any, da: Array) -> Any:
    if y[1].ndim != a.ndim - 1:
        raise NotDifferentiable("this version of SciPy does not factorise a stack of matrices")
    (packed, pivots), rows, columns = y, a.shape[-2], a.shape[-1]
    count = min(rows, columns)
    lower = np.tril(packed[..., :count], -1) + np.eye(rows, count, dtype=packed.dtype)
    dlower, dupper = lu_tangent(lower, np.triu(packed[..., :count, :]), rows_taken(da, row_order(pivots, rows)))
    return resized(dlower, packed.shape) + resized(dupper, packed.shape), 0.0


@general(scipy.linalg.lu)
def lu(
    a: Array, permute_l: bool = False, *, check_finite: bool = True, p_indices: bool = False, y: Any, da: Array
) -> Any:
    if permute_l or p_indices:
        permutation, lower, upper = scipy.linalg.lu(a, check_finite=False)
    else:
        permutation, lower, upper = y
    dlower, dupper = lu_tangent(lower, upper, permutation.mT @ da)
    return (permutation @ dlower, dupper) if permute_l else (np.zeros_like(y[0]), dlower, dupper)


def has_explicit_factors(mode: Any = "full", **others: Any) -> bool:
    return mode in ("full", "economic", "r")


@general(scipy.linalg.qr, when=has_explicit_factors, example=as_tuple(scipy.linalg.qr))
def qr(
    a: Array,
    *,
    lwork: Any = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
    y: Any,
    da: Array,
) -> Any:
    if pivoting:
        a, da = np.take_along_axis(a, y[-1][..., None, :], -1), np.take_along_axis(da, y[-1][..., None, :], -1)
    if mode == "r":
        q, r = scipy.linalg.qr(a, mode="economic", check_finite=False)
        tangents: Any = (resized(qr_tangent(q, r, da)[1], a.shape),)
        if not isinstance(y, tuple):  # SciPy unwraps the single result for a stack
            return tangents[0]
    else:
        tangents = complete_qr_tangent(y[0], y[1], da) if mode == "full" else qr_tangent(y[0], y[1], da)
    return (*tangents, 0.0) if pivoting else tangents


def gives_both_factors(mode: Any = "full", **others: Any) -> bool:
    return mode in ("full", "economic")


def flipped(a: Array) -> Array:
    """RQ reflects from the last row up, as QR does from the first column on."""
    return dagger(a)[..., ::-1, ::-1]


@general(scipy.linalg.rq, when=gives_both_factors, example=as_tuple(scipy.linalg.rq))
def rq(a: Array, *, lwork: Any = None, mode: str = "full", check_finite: bool = True, y: Any, da: Array) -> Any:
    dq, dr = (complete_qr_tangent if mode == "full" else qr_tangent)(flipped(y[1]), flipped(y[0]), flipped(da))
    return flipped(dr), flipped(dq)


def svd_adjoint(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    *,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
    y: Any,
    dy: Any,
    used: Any,
) -> Array:
    return svd_pullback(y, dy, full_matrices, used) if compute_uv else svdvals_adjoint(a, y=y, dy=dy)


@general(scipy.linalg.svd, adjoint=svd_adjoint, example=as_tuple(scipy.linalg.svd))
def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    *,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
    y: Any,
    da: Array,
    used: Any,
) -> Any:
    return svd_tangent(y, da, full_matrices, used) if compute_uv else singular_values_tangent(a, y, da)


@composite(scipy.linalg.svdvals)
def svdvals(a: Array, *, check_finite: bool = True) -> Array:
    return scipy.linalg.svd(a, compute_uv=False, check_finite=check_finite)


def rank_of(s: Array, shape: Any, rcond: Any) -> Any:
    return np.count_nonzero(s > s[0] * (np.finfo(s.dtype).eps * max(shape[0], shape[1]) if rcond is None else rcond))


@composite(scipy.linalg.orth)
def orth(A: Array, rcond: Any = None) -> Array:
    if np.ndim(A) > 2:
        return np.stack([orth(each, rcond) for each in np.asarray(A)])
    u, s, _ = scipy.linalg.svd(A, full_matrices=False)
    return u[:, : rank_of(s, np.shape(A), rcond)]


@composite(scipy.linalg.null_space)
def null_space(
    A: Array, rcond: Any = None, *, overwrite_a: bool = False, check_finite: bool = True, lapack_driver: str = "gesdd"
) -> Array:
    if np.ndim(A) > 2:
        options: Any = {"check_finite": check_finite, "lapack_driver": lapack_driver}
        return np.stack([null_space(each, rcond, **options) for each in np.asarray(A)])
    _, s, vh = scipy.linalg.svd(A, check_finite=check_finite, lapack_driver=lapack_driver)
    return whole_basis(dagger(vh[rank_of(s, np.shape(A), rcond) :, :]))


@helper
def whole_basis(basis: Array) -> Array:
    """Marks a basis of which every vector is read, so that forward mode can refuse instead of giving NaN."""
    return basis.copy()


@helper
def determined(d: Array) -> Array:
    if np.isnan(d).any():
        raise NotDifferentiable("the basis of a null space has no tangent: reverse mode can differentiate its span")
    return d.copy()


@linear(determined)
def determined_adjoint(d: Array, *, dy: Array) -> Array:
    return dy


@general(whole_basis)
def whole_basis_tangent(basis: Array, *, dbasis: Array) -> Array:
    return determined(dbasis)


def unitary_factor_tangent(a: Array, da: Array) -> Array:
    """The tangent of u @ vh, which divides only by sums of singular values and so is smooth where they repeat."""
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    image, row = da @ dagger(vh), s[..., None, :]
    coupling, sums = dagger(u) @ image, row + s[..., None]
    turn = (coupling - dagger(coupling)) * reciprocal_except(sums, negligible(sums, row))
    change = (u @ turn + beyond_span(u, s, image)) @ vh + u @ dagger(beyond_span(dagger(vh), s, dagger(da) @ u))
    return of_full_rank(change, s)


@helper
def of_full_rank(d: Array, s: Array) -> Array:
    if np.any(negligible(s[..., None], s[..., None])):
        raise NotDifferentiable("the unitary factor of a matrix has no derivative unless its rank is full")
    return d.copy()


@linear(of_full_rank, inert=("s",), example=like_first)
def of_full_rank_adjoint(d: Array, s: Array, *, dy: Array) -> Array:
    return of_full_rank(dy, s)


@general(scipy.linalg.polar, example=as_tuple(scipy.linalg.polar))
def polar(a: Array, side: str = "right", *, y: Any, da: Array) -> Any:
    du = unitary_factor_tangent(a, da)
    return du, dagger(du) @ a + dagger(y[0]) @ da if side == "right" else da @ dagger(y[0]) + a @ dagger(du)


PROCRUSTES_CONJUGATES = bool(scipy.linalg.orthogonal_procrustes([[1j]], [[1j]])[0].item().real > 0)
"""Older versions of SciPy only transpose."""


@composite(scipy.linalg.orthogonal_procrustes)
def orthogonal_procrustes(A: Array, B: Array, check_finite: bool = True) -> Any:
    product = (dagger(np.asarray(A)) if PROCRUSTES_CONJUGATES else np.asarray(A).mT) @ B
    return scipy.linalg.polar(product)[0], np.sum(scipy.linalg.svdvals(product, check_finite=check_finite), -1)
