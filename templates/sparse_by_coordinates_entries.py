"""Sparse matrices on a GPU: from each format to a list of entries, and back.

The matrices are CuPy's own objects, but CuPy's code never gets one that has a derivative: it would drop the zeros, and
reorder the rest out of the recorder's sight.
"""

import copy as copying
import importlib
from typing import Any, NamedTuple

import numpy as np

from s2sad.registry import structural
from s2sad.templates import Array, Shape
from s2sad.templates.checks import NotDifferentiable

LIBRARY = "cupyx.scipy.sparse"
INDICES = {"row", "col", "indices", "indptr", "offsets"}


class Entries(NamedTuple):
    """An array with one axis is a matrix of one row."""

    rows: Array
    columns: Array
    values: Array
    shape: Shape


@structural
def family_of(value: Any) -> str | None:
    """How the name of its class ends, if it is sparse."""
    library = importlib.import_module(LIBRARY)
    return ("matrix" if library.isspmatrix(value) else "array") if library.issparse(value) else None


@structural
def stored(format: str, family: str | None, parts: tuple[Any, ...], shape: Any, in_order: bool = False) -> Any:
    """A matrix whose `data` is the first part itself."""
    matrix = getattr(importlib.import_module(LIBRARY), f"{format}_{family}")(parts, shape=shape)
    if matrix.data.shape != parts[0].shape:
        raise ValueError("the data of a sparse matrix does not fit its indices")
    matrix.data = parts[0]
    if in_order:
        matrix.has_canonical_format = True
    return matrix


@structural
def is_in_order(a: Any) -> bool:
    """Whether its entries are known to be sorted and distinct. To find out would make the host wait."""
    return a.format == "dia" or any(vars(a).get(f"{start}has_canonical_format") for start in ("", "_"))


@structural
def with_data(a: Any, data: Array) -> Any:
    matrix = copying.copy(a)
    for name in vars(a).keys() & INDICES:
        setattr(matrix, name, getattr(a, name).copy())
    matrix.data = data
    return matrix


def inexact(values: Any, dtype: Any = None) -> Array:
    """CuPy has no sparse matrices of integers."""
    values = np.asarray(values, dtype)
    return values if values.dtype.kind in "fc" else values.astype(float)


def scattered(shape: tuple[int, ...], index: Any, values: Array) -> Array:
    if values.dtype == bool:
        return scattered(shape, index, values.astype(float)) != 0
    total = np.zeros(shape, values.dtype)
    np.add.at(total, index, values)
    return total


def entries_with_margins(a: Any) -> Entries:
    """Of a DIA matrix. What overhangs it lies in a further row and column, since dropping it makes the host wait."""
    (height, width), columns = a.shape, np.arange(a.data.shape[1])
    rows = columns - a.offsets[:, None]
    inside = (rows >= 0) & (rows < height) & (columns < width)
    rows, columns = np.where(inside, rows, height), np.where(inside, columns, width)
    return Entries(np.ravel(rows), np.ravel(columns), np.ravel(a.data), (height + 1, width + 1))


def entries(a: Any) -> Entries:
    shape = (1, *a.shape)[-2:]
    if a.format == "coo":
        return Entries(a.row.astype(int), a.col.astype(int), a.data, shape)
    if a.format == "dia":
        rows, columns, values, _ = entries_with_margins(a)
        inside = np.flatnonzero(rows < a.shape[0])
        return Entries(rows[inside], columns[inside], values[inside], a.shape)
    major, minor, values = lines_of(a), a.indices.astype(int), a.data
    if not is_in_order(a):
        # Entries are left over at the end when a matrix that shares these arrays sums its duplicates.
        major, values = np.minimum(major, a.indptr.size - 2), np.where(major < a.indptr.size - 1, values, False)
    return Entries(major, minor, values, shape) if a.format == "csr" else Entries(minor, major, values, shape)


def lines_of(a: Any) -> Array:
    """The row of each entry of a CSR matrix, or the column in a CSC one."""
    return np.searchsorted(a.indptr, np.arange(a.data.size), "right") - 1


def flipped(a: Entries) -> Entries:
    return Entries(a.columns, a.rows, a.values, a.shape[::-1])


def merged(a: Entries) -> Entries:
    """Row by row, with each place once."""
    width = max(a.shape[1], 1)
    keys, cells = np.unique(a.rows * width + a.columns, return_inverse=True)
    return Entries(keys // width, keys % width, scattered((keys.size,), cells, a.values), a.shape)


def distinct_entries(a: Any) -> Entries:
    return entries(a) if is_in_order(a) else merged(entries(a))


def assembled(a: Entries, format: str, family: str | None, ndim: int = 2) -> Any:
    if format == "coo":
        return stored(format, family, (np.copy(a.values), (a.rows, a.columns)[-ndim:]), a.shape[-ndim:])
    if format not in ("csr", "csc"):
        raise NotDifferentiable(f"on a GPU a differentiated sparse matrix cannot be converted to {format}")
    major, minor, data, (height, _) = merged(a if format == "csr" else flipped(a))
    return stored(format, family, (data, minor, np.searchsorted(major, np.arange(height + 1))), a.shape[-ndim:], True)


def compressed_like(a: Any, found: Entries, ndim: int = 2) -> Any:
    return assembled(found, "csc" if a.format == "csc" else "csr", family_of(a), ndim)


def asformat(a: Any, format: str | None, copy: bool = False) -> Any:
    if format in (None, a.format):
        return with_data(a, np.copy(a.data)) if copy else a
    return assembled(entries(a), str(format), family_of(a), a.ndim)


def without_repeats(a: Any) -> Any:
    if is_in_order(a):
        return a
    return assembled(merged(entries(a)) if a.format == "coo" else entries(a), a.format, family_of(a), a.ndim)
