"""Standard and generalised eigenproblems in scipy.linalg."""

from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import composite, general
from s2sad.templates import Array
from s2sad.templates import eigen as numpy_eigen
from s2sad.templates.degeneracy import anchors, phase_tangent
from s2sad.templates.eigen import (
    eig_tangent,
    eigenvalues_tangent,
    eigvalsh_adjoint,
    guarded,
    hermitian_pullback,
    hermitian_tangent,
    mixing,
    or_complex,
    with_real_anchor,
)
from s2sad.templates.factorisations import cholesky_tangent
from s2sad.templates.linalg import inverse_of_regular
from s2sad.templates.matrices import as_tuple, column_products, dagger, hermitian_from
from s2sad.templates.overwriting import never_overwrite
from s2sad.templates.scipy_linalg import rank_of

never_overwrite(scipy.linalg.eigh, scipy.linalg.eigvalsh, scipy.linalg.eig, scipy.linalg.eigvals)


def pencil_tangent(spectrum: Array, basis: Array, w: Array, v: Array, da: Array, db: Array, first: int) -> Any:
    """For a @ v = b @ v * w with dagger(v) @ b @ v = I, where w and v are part of the spectrum and the basis."""
    image = da @ v if db is None else da @ v - db @ v * w[..., None, :]
    shares, repeated = mixing(spectrum, w, dagger(basis) @ image, first)
    dv = basis @ shares if db is None else basis @ shares - v * np.real(column_products(v, db @ v))[..., None, :] / 2
    return np.real(column_products(v, image)), dv, repeated


def with_lapack_phase(v: Array, dv: Array, b: Array, db: Array, lower: bool) -> Array:
    """The anchor is real in the standard problem that the Cholesky factor of b reduces this one to."""
    if b is None or not np.iscomplexobj(v):
        return with_real_anchor(v, dv, 0 if lower else -1)
    factor = scipy.linalg.cholesky(hermitian_from(b, lower), check_finite=False)
    reduced = factor @ v
    change = factor @ dv if db is None else factor @ dv + cholesky_tangent(factor, db, False) @ v
    return dv + v * phase_tangent(reduced, change, anchors(reduced, 0 if lower else -1))


def example_of_eigh(*args: Any, subset_by_index: Any = None, **options: Any) -> Any:
    return as_tuple(scipy.linalg.eigh)(*args, **options)


def standard_eigh_adjoint(
    a: Array,
    b: None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    check_finite: bool = True,
    driver: str | None = None,
    y: Any,
    dy: Any,
    used: Any,
) -> Array:
    if eigvals_only:
        return eigvalsh_adjoint(a, "L" if lower else "U", y=y, dy=dy)
    return hermitian_pullback(y[0], y[1], dy, lower, used)


@general(
    scipy.linalg.eigh, when=lambda b=None, **others: b is None, adjoint=standard_eigh_adjoint, example=example_of_eigh
)
def standard_eigh(
    a: Array,
    b: None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    check_finite: bool = True,
    driver: str | None = None,
    y: Any,
    da: Array,
    used: Any,
) -> Any:
    if eigvals_only:
        return numpy_eigen.eigvalsh(a, "L" if lower else "U", da=da)
    return hermitian_tangent(y[0], y[1], hermitian_from(da, lower), lower, used)


@general(scipy.linalg.eigh, wrt=("a", "b"), when=lambda type=1, **others: type == 1, example=example_of_eigh)
def eigh(
    a: Array,
    b: Array = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    driver: str | None = None,
    y: Any,
    da: Array,
    db: Array = None,
    used: Any,
) -> Any:
    if eigvals_only:
        w, v = y, scipy.linalg.eigh(a, b, lower=lower, subset_by_index=subset_by_index)[1]
    else:
        w, v = y
    spectrum, basis = (w, v) if subset_by_index is None else scipy.linalg.eigh(a, b, lower=lower)
    da, db = hermitian_from(da, lower), None if db is None else hermitian_from(db, lower)
    first = 0 if subset_by_index is None else subset_by_index[0]
    dw, dv, repeated = pencil_tangent(spectrum, basis, w, v, da, db, first)
    if eigvals_only:
        return dw
    return guarded(dw, with_lapack_phase(v, dv, b, db, lower), repeated) if used[1] else (dw, np.zeros_like(v))


@composite(scipy.linalg.eigvalsh)
def eigvalsh(a: Array, b: Array = None, **options: Any) -> Array:
    return scipy.linalg.eigh(a, b, eigvals_only=True, **options)


def example_of_eig(*args: Any, **options: Any) -> Any:
    result = as_tuple(scipy.linalg.eig)(*args, **options)
    return or_complex(result) if isinstance(result, tuple) else result


def has_fixed_phases(b: Any = None, left: Any = False, right: Any = True, **others: Any) -> bool:
    """The vectors of a generalised problem have no fixed phase."""
    return b is None or (left is False and right is False)


@general(scipy.linalg.eig, wrt=("a", "b"), when=has_fixed_phases, example=example_of_eig)
def eig(
    a: Array,
    b: Array = None,
    left: bool = False,
    right: bool = True,
    *,
    check_finite: bool = True,
    y: Any,
    da: Array,
    db: Array = None,
    used: Any,
) -> Any:
    if left:
        dw, dleft = eig_tangent(np.conjugate(y[0]), y[1], dagger(da), used)
        return (
            (np.conjugate(dw), dleft, eig_tangent(y[0], y[2], da, used[::2])[1]) if right else (np.conjugate(dw), dleft)
        )
    if right:
        return eig_tangent(y[0], y[1], da, used)
    if b is None:
        return eigenvalues_tangent(a, y, da)
    inverse = inverse_of_regular(b)
    return eigenvalues_tangent(inverse @ a, y, inverse @ (da if db is None else da - db @ inverse @ a))


def has_fixed_scale(b: Any = None, homogeneous_eigvals: Any = None, **others: Any) -> bool:
    """Of the pair that stands for an eigenvalue of a generalised problem, only the ratio is defined."""
    return homogeneous_eigvals is False or (homogeneous_eigvals is True and b is None)


@composite(scipy.linalg.eig, when=has_fixed_scale)
def homogeneous_eig(
    a: Array,
    b: Array = None,
    left: bool = False,
    right: bool = True,
    *,
    check_finite: bool = True,
    homogeneous_eigvals: bool,
) -> Any:
    result = scipy.linalg.eig(a, b, left, right, check_finite=check_finite)
    if not homogeneous_eigvals:
        return result
    w = result[0] if left or right else result
    pairs = np.stack([w, np.ones_like(w)], -2)
    return (pairs, *result[1:]) if left or right else pairs


@composite(scipy.linalg.eigvals)
def eigvals(a: Array, b: Array = None, **options: Any) -> Array:
    return scipy.linalg.eig(a, b, right=False, **options)


def tridiagonal(d: Array, e: Array) -> Array:
    return np.diag(d) + np.diag(e, 1) + np.diag(e, -1)


def example_of_tridiagonal(d: Array, e: Array, eigvals_only: bool = False, *others: Any, **options: Any) -> Any:
    return scipy.linalg.eigh_tridiagonal(np.ones(2, d.dtype), np.ones(1, e.dtype), eigvals_only)


def selects_by_index(select: Any = "a", **others: Any) -> bool:
    return select in ("a", "i")


def is_one_tridiagonal(d: Any, e: Any, **others: Any) -> bool:
    return rank_of(d) in (1, None) and rank_of(e) in (1, None) and selects_by_index(**others)


@general(scipy.linalg.eigh_tridiagonal, wrt=("d", "e"), when=is_one_tridiagonal, example=example_of_tridiagonal)
def eigh_tridiagonal(
    d: Array,
    e: Array,
    eigvals_only: bool = False,
    select: str = "a",
    select_range: Any = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    y: Any,
    dd: Array,
    de: Array,
    used: Any,
) -> Any:
    w, v = scipy.linalg.eigh_tridiagonal(d, e, False, select, select_range) if eigvals_only else y
    dw = dd @ (v * v) + 2 * (de @ (v[:-1] * v[1:]))
    if eigvals_only or not used[1]:
        return dw if eigvals_only else (dw, np.zeros_like(v))
    spectrum, basis = (w, v) if select == "a" else scipy.linalg.eigh_tridiagonal(d, e)
    first = 0 if select == "a" else select_range[0]
    _, dv, repeated = pencil_tangent(spectrum, basis, w, v, tridiagonal(dd, de), None, first)
    return guarded(dw, dv, repeated)


@composite(scipy.linalg.eigvalsh_tridiagonal)
def eigvalsh_tridiagonal(d: Array, e: Array, *args: Any, **options: Any) -> Array:
    return scipy.linalg.eigh_tridiagonal(d, e, True, *args, **options)
