"""Sparse matrices on a GPU, as gathers and scatters of their entries. The general path steps through these.

The matrices are CuPy's own objects, but CuPy's code never gets one that has a derivative: it would drop the zeros, and
reorder the rest out of the recorder's sight. Every formula is linear in each matrix, so entries may repeat.
"""

import importlib
from typing import Any, NamedTuple

import numpy as np

from s2sad.registry import structural
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.positions import matches

LIBRARY = "cupyx.scipy.sparse"


class Entries(NamedTuple):
    rows: Array
    columns: Array
    values: Array
    shape: tuple[int, int]


@structural
def family_of(value: Any) -> str | None:
    """How the name of its class ends, if it is sparse."""
    library = importlib.import_module(LIBRARY)
    return ("matrix" if library.isspmatrix(value) else "array") if library.issparse(value) else None


@structural
def stored(format: str, family: str | None, parts: tuple[Any, ...], shape: Any) -> Any:
    """A matrix whose `data` is the first part itself."""
    matrix = getattr(importlib.import_module(LIBRARY), f"{format}_{family}")(parts, shape=shape)
    if matrix.data.shape != parts[0].shape:
        raise ValueError("the data of a sparse matrix does not fit its indices")
    matrix.data = parts[0]
    return matrix


def inexact(values: Any, dtype: Any = None) -> Array:
    """CuPy has no sparse matrices of integers."""
    values = np.asarray(values, dtype)
    return values if values.dtype.kind in "fc" else values.astype(float)


def entries(a: Any) -> Entries:
    if a.ndim != 2:
        raise NotDifferentiable("on a GPU a differentiated sparse array must have two axes")
    if a.format == "coo":
        return Entries(a.row.astype(int), a.col.astype(int), a.data, a.shape)
    if a.format == "dia":
        columns = np.arange(a.data.shape[1])
        rows = columns - a.offsets[:, None]
        diagonal, columns = np.nonzero((rows >= 0) & (rows < a.shape[0]) & (columns < a.shape[1]))
        return Entries(rows[diagonal, columns], columns, a.data[diagonal, columns], a.shape)
    major, minor = np.searchsorted(a.indptr, np.arange(a.data.size), "right") - 1, a.indices.astype(int)
    return Entries(major, minor, a.data, a.shape) if a.format == "csr" else Entries(minor, major, a.data, a.shape)


def flipped(a: Entries) -> Entries:
    return Entries(a.columns, a.rows, a.values, a.shape[::-1])


def assembled(a: Entries, format: str, family: str | None) -> Any:
    if format == "coo":
        return stored(format, family, (np.copy(a.values), (a.rows, a.columns)), a.shape)
    if format not in ("csr", "csc"):
        raise NotDifferentiable(f"on a GPU a differentiated sparse matrix cannot be converted to {format}")
    major, minor, values, (height, width) = a if format == "csr" else flipped(a)
    keys, cells = np.unique(major * width + minor, return_inverse=True)
    data = np.zeros(keys.size, values.dtype)
    np.add.at(data, cells, values)
    return stored(format, family, (data, keys % width, np.searchsorted(keys, np.arange(height + 1) * width)), a.shape)


def compressed_like(a: Any, found: Entries) -> Any:
    return assembled(found, "csc" if a.format == "csc" else "csr", family_of(a))


def with_data(a: Any, data: Array) -> Any:
    if a.format == "coo":
        return stored("coo", family_of(a), (data, (np.copy(a.row), np.copy(a.col))), a.shape)
    indices = (a.offsets,) if a.format == "dia" else (a.indices, a.indptr)
    return stored(a.format, family_of(a), (data, *[np.copy(each) for each in indices]), a.shape)


def asformat(a: Any, format: str | None, copy: bool = False) -> Any:
    if format in (None, a.format):
        return with_data(a, np.copy(a.data)) if copy else a
    return assembled(entries(a), str(format), family_of(a))


def constructed(name: str, varies: bool, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Any:
    """A zero of a dense array is stored if it may have a derivative."""
    format, family = name.split("_")
    if family_of(arg1):
        found = entries(arg1)
        return assembled(Entries(found.rows, found.columns, inexact(found.values, dtype), found.shape), format, family)
    if not isinstance(arg1, tuple):
        dense = np.atleast_2d(inexact(arg1, dtype))
        rows, columns = np.nonzero(np.ones(dense.shape, bool) if varies else dense != 0)
        return assembled(Entries(rows, columns, dense[rows, columns], dense.shape), format, family)
    if np.isscalar(arg1[0]):
        nowhere = np.zeros(0, int)
        return assembled(Entries(nowhere, nowhere, inexact(np.zeros(0), dtype), arg1), format, family)
    data = np.copy(inexact(arg1[0], dtype)) if copy else inexact(arg1[0], dtype)
    if format == "dia" or len(arg1) == 3:
        parts = (np.atleast_2d(data) if format == "dia" else data, *[np.asarray(each) for each in arg1[1:]])
        return stored(format, family, parts, shape)
    return asformat(stored("coo", family, (data, tuple([np.asarray(each) for each in arg1[1]])), shape), format)


def diags(
    family: str, diagonals: Any, offsets: Any = 0, shape: Any = None, format: str | None = None, dtype: Any = None
) -> Any:
    if np.isscalar(offsets):
        diagonals, offsets = [diagonals], [offsets]
    diagonals, offsets = [np.atleast_1d(inexact(each, dtype)) for each in diagonals], [int(k) for k in offsets]
    height, width = shape or (len(diagonals[0]) + abs(offsets[0]),) * 2
    lengths = [min(height + k, width - k, height, width) for k in offsets]
    if min(lengths) < 0:
        raise ValueError("an offset lies outside the sparse matrix")
    reach = max([min(height + k, width - k) + max(k, 0) for k in offsets])
    data = np.zeros((len(offsets), reach), np.result_type(*diagonals))
    for i, (diagonal, k, length) in enumerate(zip(diagonals, offsets, lengths, strict=True)):
        data[i, max(k, 0) : max(k, 0) + length] = diagonal[:length]
    return asformat(stored("dia", family, (data, np.array(offsets)), (height, width)), format)


def eye(family: str, m: int, n: int | None = None, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    return diags(family, 1.0, k, (m, m if n is None else n), format, dtype)


def transpose(a: Any, axes: None = None, copy: bool = False) -> Any:
    if a.format == "dia" or a.ndim != 2 or axes is not None:
        return assembled(flipped(entries(a)), "csc", family_of(a))
    data = np.copy(a.data) if copy else a.data
    if a.format == "coo":
        return stored("coo", family_of(a), (data, (a.col, a.row)), a.shape[::-1])
    return stored("csc" if a.format == "csr" else "csr", family_of(a), (data, a.indices, a.indptr), a.shape[::-1])


def scattered(shape: tuple[int, ...], index: Any, values: Array) -> Array:
    total = np.zeros(shape, values.dtype)
    np.add.at(total, index, values)
    return total


def toarray(a: Any) -> Array:
    found = entries(a)
    return scattered(found.shape, (found.rows, found.columns), found.values)


def diagonal(a: Any, k: int = 0) -> Array:
    rows, columns, values, (height, width) = entries(a)
    on_it = np.flatnonzero(columns - rows == k)
    length = max(min(height + min(k, 0), width - max(k, 0)), 0)
    return scattered((length,), np.minimum(rows, columns)[on_it], values[on_it])


def summed(a: Any, axis: int | None = None) -> Array:
    found = entries(a)
    if axis is None:
        return np.sum(found.values)
    kept = (1, 0)[axis]
    total = scattered((found.shape[kept],), found[kept], found.values)
    return np.expand_dims(total, axis) if family_of(a) == "matrix" else total


def require_equal(ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise ValueError(f"dimension mismatch in an operation on a sparse matrix: {ours} and {theirs}")


def times_dense(a: Entries, b: Array) -> Array:
    require_equal(a.shape[1], len(b))
    if b.ndim > 2:
        raise NotDifferentiable("there is no derivative rule for sparse products with more than two axes")
    values = a.values[:, None] if b.ndim == 2 else a.values
    return scattered((a.shape[0], *b.shape[1:]), a.rows, values * b[a.columns])


def matmul(a: Any, b: Any) -> Any:
    if not family_of(b):
        return times_dense(entries(a), np.asarray(b))
    if not family_of(a):
        return times_dense(flipped(entries(b)), np.asarray(a).T).T
    left, right = entries(a), entries(b)
    require_equal(left.shape[1], right.shape[0])
    i, j = matches(left.columns, right.rows)
    shape = left.shape[0], right.shape[1]
    return compressed_like(a, Entries(left.rows[i], right.columns[j], left.values[i] * right.values[j], shape))


def is_scalar(value: Any) -> bool:
    return not family_of(value) and np.ndim(value) == 0


def multiply(a: Any, b: Any) -> Any:
    if is_scalar(b):
        return with_data(a, a.data * b)
    rows, columns, values, shape = entries(a)
    if not family_of(b):
        values = values * np.broadcast_to(b, shape)[rows, columns]
        return assembled(Entries(rows, columns, values, shape), "coo", family_of(a))
    other = entries(b)
    require_equal(shape, other.shape)
    i, j = matches(rows * shape[1] + columns, other.rows * shape[1] + other.columns)
    return compressed_like(a, Entries(rows[i], columns[i], values[i] * other.values[j], shape))


def star(a: Any, b: Any, reflected: bool = False) -> Any:
    if is_scalar(b) or family_of(a) == "array":
        return multiply(a, b)
    return matmul(b, a) if reflected else matmul(a, b)


def divide(a: Any, b: Any) -> Any:
    if family_of(b):
        raise NotDifferentiable("a sparse matrix is divided by something other than a number or an array")
    return multiply(a, 1 / b)


def negative(a: Any) -> Any:
    return with_data(a, -a.data) if family_of(a) else -a


def add(a: Any, b: Any) -> Any:
    if isinstance(b, int) and b == 0:
        return asformat(a, None, copy=True)
    if is_scalar(b):
        raise NotDifferentiable("a scalar is added to a differentiated sparse matrix")
    if not family_of(b):
        return toarray(a) + b
    left, right = entries(a), entries(b)
    require_equal(left.shape, right.shape)
    rows, columns, values = [np.concatenate([left[i], right[i]]) for i in range(3)]
    return compressed_like(a, Entries(rows, columns, values, left.shape))


def scale_in_place(a: Any, b: Any) -> Any:
    if not is_scalar(b):
        return NotImplemented
    a.data *= b
    return a


METHODS: dict[str, Any] = {
    "asformat": asformat,
    "tocoo": lambda a, copy=False: asformat(a, "coo", copy),
    "tocsr": lambda a, copy=False: asformat(a, "csr", copy),
    "tocsc": lambda a, copy=False: asformat(a, "csc", copy),
    "copy": lambda a: asformat(a, None, copy=True),
    "astype": lambda a, dtype: with_data(a, inexact(a.data.astype(dtype))),
    **dict.fromkeys(("conj", "conjugate"), lambda a: with_data(a, np.conj(a.data))),
    **dict.fromkeys(("toarray", "todense"), toarray),
    **dict.fromkeys(("transpose", "T", "mT"), transpose),
    "diagonal": diagonal,
    "sum": summed,
    "multiply": multiply,
    "dot": lambda a, b: multiply(a, b) if is_scalar(b) else matmul(a, b),
    "__matmul__": matmul,
    "__rmatmul__": lambda a, b: matmul(b, a),
    "__mul__": star,
    "__rmul__": lambda a, b: star(a, b, reflected=True),
    "__imul__": scale_in_place,
    "__truediv__": divide,
    "__itruediv__": lambda a, b: scale_in_place(a, 1 / b) if is_scalar(b) else NotImplemented,
    "__neg__": negative,
    **dict.fromkeys(("__add__", "__radd__"), add),
    "__sub__": lambda a, b: add(a, negative(b)),
    "__rsub__": lambda a, b: add(negative(a), b),
}
FUNCTIONS: dict[str, Any] = {
    "diags": lambda *args, **kwargs: diags("matrix", *args, **kwargs),
    "diags_array": lambda *args, **kwargs: diags("array", *args, **kwargs),
    "eye": lambda *args, **kwargs: eye("matrix", *args, **kwargs),
    "eye_array": lambda *args, **kwargs: eye("array", *args, **kwargs),
    "identity": lambda n, dtype=float, format=None: eye("matrix", n, n, 0, dtype, format),
}
