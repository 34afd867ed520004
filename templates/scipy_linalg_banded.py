"""Banded systems. Entry (i, j) of the matrix is stored at (upper + i - j, j)."""

from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import composite, constant, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.eigen import guarded, mixing, with_real_anchor
from s2sad.templates.factorisations import cholesky_tangent
from s2sad.templates.matrices import as_columns, column_products, dagger, from_columns
from s2sad.templates.overwriting import never_overwrite
from s2sad.templates.scipy_linalg_eigen import selects_by_index

never_overwrite(scipy.linalg.solve_banded, scipy.linalg.solveh_banded)
never_overwrite(scipy.linalg.cholesky_banded, scipy.linalg.cho_solve_banded)
never_overwrite(scipy.linalg.eig_banded, scipy.linalg.eigvals_banded)


@helper
def band_rows(upper: int, bands: int, size: int) -> tuple[Array, Array]:
    """The row of the matrix that each stored entry is in, and whether it is in the matrix at all."""
    rows = np.arange(size) + np.arange(bands)[:, None] - upper
    return rows % size, (rows >= 0) & (rows < size)


constant(band_rows)


def transposed_bands(ab: Array, upper: int) -> Array:
    bands = ab.shape[-2]
    columns, inside = band_rows(bands - 1 - upper, bands, ab.shape[-1])
    return np.where(inside, ab[..., np.arange(bands - 1, -1, -1)[:, None], columns], 0)


def banded_product(ab: Array, upper: int, x: Array) -> Array:
    columns, _ = band_rows(ab.shape[-2] - 1 - upper, ab.shape[-2], ab.shape[-1])
    return np.sum(transposed_bands(ab, upper)[..., None] * x[..., columns, :], axis=-3)


def solve_banded_adjoint(l_and_u: Any, ab: Array, b: Array, *, check_finite: bool = True, y: Array, dy: Array) -> Array:
    lower, upper = l_and_u
    transpose = np.conjugate(transposed_bands(ab, upper))
    db = scipy.linalg.solve_banded((upper, lower), transpose, as_columns(dy, b), check_finite=False)
    rows, inside = band_rows(upper, ab.shape[-2], ab.shape[-1])
    dab = np.where(inside, -np.sum(db[..., rows, :] * np.conjugate(as_columns(y, b))[..., None, :, :], axis=-1), 0)
    return unbroadcast(dab, ab.shape), unbroadcast(from_columns(db, b), b.shape)


def example_of_banded(l_and_u: Any, ab: Array, b: Array, **options: Any) -> Array:
    return scipy.linalg.solve_banded((0, ab.shape[-2] - 1), ab, b) if b.size > 1 else np.linalg.solve(ab, b)


@general(scipy.linalg.solve_banded, wrt=("ab", "b"), adjoint=solve_banded_adjoint, example=example_of_banded)
def solve_banded(
    l_and_u: Any, ab: Array, b: Array, *, check_finite: bool = True, y: Array, dab: Array = None, db: Array
) -> Array:
    change = as_columns(db, b)
    if dab is not None:
        change = change - banded_product(dab, l_and_u[1], as_columns(y, b))
    return from_columns(scipy.linalg.solve_banded(l_and_u, ab, change, check_finite=False), b)


def all_bands(ab: Array, lower: bool) -> Array:
    """Both halves of a Hermitian matrix, from one."""
    mirrored = np.conjugate(transposed_bands(ab, 0 if lower else ab.shape[-2] - 1))
    above, below = (mirrored, ab) if lower else (ab, mirrored)
    return np.concatenate([above[..., :-1, :], np.real(below[..., :1, :]), below[..., 1:, :]], -2)


def all_bands_adjoint(d: Array, lower: bool) -> Array:
    width = d.shape[-2] // 2
    total = d + np.conjugate(transposed_bands(d, width))
    diagonal = total[..., width : width + 1, :] / 2
    return np.concatenate([diagonal, total[..., width + 1 :, :]] if lower else [total[..., :width, :], diagonal], -2)


def solveh_banded_adjoint(
    ab: Array, b: Array, *, lower: bool = False, check_finite: bool = True, y: Array, dy: Array
) -> Array:
    width = ab.shape[-2] - 1
    dab, db = solve_banded_adjoint((width, width), all_bands(ab, lower), b, y=y, dy=dy)
    return all_bands_adjoint(dab, lower), db


@general(
    scipy.linalg.solveh_banded,
    wrt=("ab", "b"),
    adjoint=solveh_banded_adjoint,
    example=lambda ab, b, **options: np.linalg.solve(ab, b),
)
def solveh_banded(
    ab: Array, b: Array, *, lower: bool = False, check_finite: bool = True, y: Array, dab: Array, db: Array
) -> Array:
    change = as_columns(db, b) - banded_product(all_bands(dab, lower), ab.shape[-2] - 1, as_columns(y, b))
    return from_columns(scipy.linalg.solveh_banded(ab, change, lower=lower, check_finite=False), b)


def dense(ab: Array, upper: int) -> Array:
    columns = np.arange(ab.shape[-1])
    bands = upper + columns[:, None] - columns
    return np.where((bands >= 0) & (bands < ab.shape[-2]), ab[..., bands % ab.shape[-2], columns], 0)


@general(scipy.linalg.cholesky_banded, example=lambda ab, **options: np.linalg.cholesky(ab))
def cholesky_banded(ab: Array, *, lower: bool = False, check_finite: bool = True, y: Array, dab: Array) -> Array:
    """By way of the dense factor, so its cost is cubic. The corner outside the matrix keeps its entries."""
    upper = 0 if lower else ab.shape[-2] - 1
    change = cholesky_tangent(dense(y, upper), dense(dab, upper), lower)
    rows, inside = band_rows(upper, ab.shape[-2], ab.shape[-1])
    return np.where(inside, change[..., rows, np.arange(ab.shape[-1])], dab)


@composite(scipy.linalg.cho_solve_banded)
def cho_solve_banded(cb_and_lower: Any, b: Array, *, check_finite: bool = True) -> Array:
    (factor, lower), b = cb_and_lower, np.asarray(b)
    width = factor.shape[-2] - 1
    mirrored = np.conjugate(transposed_bands(factor, 0 if lower else width))
    x = scipy.linalg.solve_banded(
        (width, 0), factor if lower else mirrored, as_columns(b, b), check_finite=check_finite
    )
    return from_columns(scipy.linalg.solve_banded((0, width), mirrored if lower else factor, x, check_finite=False), b)


def example_of_eig_banded(a_band: Array, lower: bool = False, eigvals_only: bool = False, **options: Any) -> Any:
    return scipy.linalg.eig_banded(np.ones((1, 1), a_band.dtype), lower, eigvals_only)


@general(scipy.linalg.eig_banded, when=selects_by_index, example=example_of_eig_banded)
def eig_banded(
    a_band: Array,
    lower: bool = False,
    eigvals_only: bool = False,
    *,
    select: str = "a",
    select_range: Any = None,
    check_finite: bool = True,
    y: Any,
    da_band: Array,
    used: Any,
) -> Any:
    w, v = scipy.linalg.eig_banded(a_band, lower, select=select, select_range=select_range) if eigvals_only else y
    image = banded_product(all_bands(da_band, lower), a_band.shape[-2] - 1, v)
    dw = np.real(column_products(v, image))
    if eigvals_only or not used[1]:
        return dw if eigvals_only else (dw, np.zeros_like(v))
    spectrum, basis = (w, v) if select == "a" else scipy.linalg.eig_banded(a_band, lower)
    shares, repeated = mixing(spectrum, w, dagger(basis) @ image, 0 if select == "a" else select_range[0])
    return guarded(dw, with_real_anchor(v, basis @ shares, 0), repeated)


@composite(scipy.linalg.eigvals_banded)
def eigvals_banded(a_band: Array, lower: bool = False, **options: Any) -> Array:
    return scipy.linalg.eig_banded(a_band, lower, True, **options)
