"""Matrices that scipy.linalg builds from vectors or blocks, and the systems that they define."""

import warnings
from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import Function, composite, constant, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.fft import resized
from s2sad.templates.matrices import as_columns, from_columns

constant(scipy.linalg.dft, scipy.linalg.hadamard, scipy.linalg.helmert, scipy.linalg.hilbert)


@composite(scipy.linalg.block_diag)
def block_diag(*arrs: Array) -> Array:
    blocks = [np.atleast_2d(a) for a in arrs]
    result = np.zeros(
        (
            *np.broadcast_shapes(*[block.shape[:-2] for block in blocks]),
            sum([block.shape[-2] for block in blocks]),
            sum([block.shape[-1] for block in blocks]),
        ),
        np.result_type(*blocks),
    )
    row, column = 0, 0
    for block in blocks:
        result[..., row : row + block.shape[-2], column : column + block.shape[-1]] = block
        row, column = row + block.shape[-2], column + block.shape[-1]
    return result


def joined(first: Array, second: Array) -> Array:
    """Two stacks of vectors, end to end."""
    if first.ndim == 1 and second.ndim == 1:
        return np.concatenate([first, second])
    stack = np.broadcast_shapes(first.shape[:-1], second.shape[:-1])
    return np.concatenate([np.broadcast_to(part, stack + part.shape[-1:]) for part in (first, second)], -1)


def vectors(c: Array) -> Array:
    return np.reshape(c, 1) if np.ndim(c) == 0 else np.asarray(c)


def takes_stacks(build: Function) -> bool:
    """Older versions of SciPy ravel a stack of vectors, and some of them warn of the change."""
    with warnings.catch_warnings(action="ignore"):
        return bool(build(np.ones((2, 2))).ndim == 3)


TOEPLITZ_STACKS, HANKEL_STACKS = takes_stacks(scipy.linalg.toeplitz), takes_stacks(scipy.linalg.hankel)
CIRCULANT_STACKS = takes_stacks(scipy.linalg.circulant)


def vectors_if(stacks: bool, c: Array) -> Array:
    return vectors(c) if stacks else np.ravel(c)


@composite(scipy.linalg.toeplitz)
def toeplitz(c: Array, r: Array = None) -> Array:
    c = vectors_if(TOEPLITZ_STACKS, c)
    r = np.conjugate(c) if r is None else vectors_if(TOEPLITZ_STACKS, r)
    rows, columns = c.shape[-1], r.shape[-1]
    return joined(c[..., ::-1], r[..., 1:])[..., np.arange(rows - 1, -1, -1)[:, None] + np.arange(columns)]


@composite(scipy.linalg.hankel)
def hankel(c: Array, r: Array = None) -> Array:
    c = vectors_if(HANKEL_STACKS, c)
    r = np.zeros_like(c) if r is None else vectors_if(HANKEL_STACKS, r)
    return joined(c, r[..., 1:])[..., np.arange(c.shape[-1])[:, None] + np.arange(r.shape[-1])]


@composite(scipy.linalg.circulant)
def circulant(c: Array) -> Array:
    c = vectors_if(CIRCULANT_STACKS, c)
    positions = np.arange(c.shape[-1])
    return c[..., positions[:, None] - positions]


@composite(scipy.linalg.convolution_matrix)
def convolution_matrix(a: Array, n: int, mode: str = "full") -> Array:
    a = np.asarray(a)
    taps = a.shape[-1]
    if mode not in ("full", "same", "valid"):
        raise ValueError("'mode' argument must be one of ('full', 'valid', 'same')")
    shorter = min(taps, n)
    start = 0 if mode == "full" else (shorter - 1) // 2 if mode == "same" else shorter - 1
    rows = taps + n - 1 if mode == "full" else max(taps, n) if mode == "same" else max(taps, n) - shorter + 1
    lags = np.arange(start, start + rows)[:, None] - np.arange(n)
    return np.where((lags >= 0) & (lags < taps), a[..., lags % taps], 0)


@composite(scipy.linalg.fiedler)
def fiedler(a: Array) -> Array:
    a = vectors(a)
    return np.abs(a[..., None] - a[..., None, :])


def as_first_row(row: Array) -> Array:
    return resized(row[..., None, :], row.shape + row.shape[-1:])


@general(scipy.linalg.companion)
def companion(a: Array, *, y: Array, da: Array) -> Array:
    return as_first_row(-(da[..., 1:] + y[..., 0, :] * da[..., :1]) / a[..., :1])


def example_of_leslie(f: Array, s: Array) -> Array:
    return np.ones((1,) * (1 + max(f.ndim, s.ndim)), np.result_type(f, s))


@linear(scipy.linalg.leslie, wrt=("f", "s"), example=example_of_leslie)
def leslie(f: Array, s: Array, *, dy: Array) -> Array:
    return unbroadcast(dy[..., 0, :], f.shape), unbroadcast(np.diagonal(dy, -1, -2, -1), s.shape)


@linear(scipy.linalg.diagsvd, example=lambda s, M, N: s[..., None])
def diagsvd(s: Array, M: int, N: int, *, dy: Array) -> Array:
    return np.diagonal(dy, 0, -2, -1)


@composite(scipy.linalg.khatri_rao)
def khatri_rao(a: Array, b: Array) -> Array:
    products = np.asarray(a)[..., :, None, :] * np.asarray(b)[..., None, :, :]
    return products.reshape((*products.shape[:-3], -1, products.shape[-1]))


def column_and_row(c_or_cr: Any) -> Any:
    """In double precision, as SciPy's Toeplitz routines work."""
    c, r = c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr, np.conjugate(c_or_cr))
    return vectors_if(TOEPLITZ_STACKS, c) * np.float64(1), vectors_if(TOEPLITZ_STACKS, r) * np.float64(1)


def toeplitz_product(c: Array, r: Array, x: Array) -> Array:
    """By embedding the matrix in a circulant one."""
    first = joined(c, r[..., :0:-1])
    spectrum = np.fft.fft(first)[..., None] * np.fft.fft(as_columns(x, x) * np.float64(1), first.shape[-1], -2)
    product = from_columns(np.fft.ifft(spectrum, axis=-2)[..., : c.shape[-1], :], x)
    return product if np.iscomplexobj(first) or np.iscomplexobj(x) else np.real(product)


@composite(scipy.linalg.matmul_toeplitz)
def matmul_toeplitz(c_or_cr: Any, x: Array, check_finite: bool = False, workers: Any = None) -> Array:
    (c, r), x = column_and_row(c_or_cr), np.asarray(x)
    if as_columns(x, x).shape[-2] != r.shape[-1]:
        raise ValueError("Incompatible dimensions.")
    return toeplitz_product(c, r, x)


@composite(scipy.linalg.solve_toeplitz)
def solve_toeplitz(c_or_cr: Any, b: Array, check_finite: bool = True) -> Array:
    c, r = column_and_row(c_or_cr)
    return levinson(c, r, b, check_finite)


@helper
def levinson(c: Array, r: Array, b: Array, check_finite: bool = False) -> Array:
    return scipy.linalg.solve_toeplitz((c, r), b, check_finite)


def levinson_adjoint(c: Array, r: Array, b: Array, check_finite: bool = False, *, y: Array, dy: Array) -> Array:
    size = c.shape[-1]
    db = levinson(np.conjugate(joined(c[..., :1], r[..., 1:])), np.conjugate(c), as_columns(dy, b))
    spectra = np.fft.fft(db, 2 * size, -2) * np.conjugate(np.fft.fft(as_columns(y, b), 2 * size, -2))
    lags = -np.fft.ifft(np.sum(spectra, -1))
    dr = np.concatenate([np.zeros_like(lags[..., :1]), lags[..., :size:-1]], -1)
    return unbroadcast(lags[..., :size], c.shape), unbroadcast(dr, r.shape), unbroadcast(from_columns(db, b), b.shape)


@general(levinson, wrt=("c", "r", "b"), adjoint=levinson_adjoint)
def levinson_tangent(
    c: Array, r: Array, b: Array, check_finite: bool = False, *, y: Array, dc: Array, dr: Array, db: Array
) -> Array:
    return from_columns(levinson(c, r, as_columns(db, b) - toeplitz_product(dc, dr, as_columns(y, b))), b)


@general(
    scipy.linalg.solve_circulant,
    wrt=("c", "b"),
    inert=("tol",),
    when=lambda singular="raise", **others: singular == "raise",
)
def solve_circulant(
    c: Array,
    b: Array,
    singular: str = "raise",
    tol: Any = None,
    caxis: int = -1,
    baxis: int = 0,
    outaxis: int = 0,
    *,
    y: Array,
    dc: Array,
    db: Array,
) -> Array:
    def spectrum(x: Array, axis: int) -> Array:
        return np.fft.fft(np.moveaxis(x, axis, -1))

    change = (spectrum(db, baxis) - spectrum(dc, caxis) * spectrum(y, outaxis)) / spectrum(c, caxis)
    return np.moveaxis(np.fft.ifft(change), -1, outaxis)
