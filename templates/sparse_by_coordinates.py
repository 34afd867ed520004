"""Sparse matrices on a GPU, as gathers and scatters of their entries. The general path steps through these.

Every formula here is linear in each matrix, so entries may repeat.
"""

import math
import operator
from typing import Any

import numpy as np

from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.positions import matches
from s2sad.templates.sparse_by_coordinates_entries import (
    LIBRARY,
    Entries,
    asformat,
    assembled,
    compressed_like,
    entries,
    entries_with_margins,
    family_of,
    flipped,
    inexact,
    is_in_order,
    scattered,
    stored,
    with_data,
    without_repeats,
)

__all__ = ["FUNCTIONS", "LIBRARY", "METHODS", "constructed", "family_of"]


def constructed(name: str, varies: bool, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Any:
    """A zero of a dense array is stored if it may have a derivative."""
    format, family = name.split("_")
    if family_of(arg1):
        found = entries(arg1)
        found = Entries(found.rows, found.columns, inexact(found.values, dtype), found.shape)
        return assembled(found, format, family, arg1.ndim if family == "array" else 2)
    if not isinstance(arg1, tuple):
        dense = np.atleast_2d(inexact(arg1, dtype))
        rows, columns = np.nonzero(np.ones(dense.shape, bool) if varies else dense != 0)
        ndim = 1 if family == "array" and np.ndim(arg1) == 1 else 2
        return assembled(Entries(rows, columns, dense[rows, columns], dense.shape), format, family, ndim)
    if np.isscalar(arg1[0]):
        nowhere = np.zeros(0, int)
        found = Entries(nowhere, nowhere, inexact(np.zeros(0), dtype), (1, *arg1)[-2:])
        return assembled(found, format, family, len(arg1))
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


def spdiags(data: Any, diags: Any, m: Any = None, n: int | None = None, format: str | None = None) -> Any:
    shape = (len(data[0]),) * 2 if m is None else m if n is None else (m, n)
    return asformat(constructed("dia_matrix", True, (data, diags), shape), format)


def eye(family: str, m: int, n: int | None = None, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    return diags(family, 1.0, k, (m, m if n is None else n), format, dtype)


def transpose(a: Any, axes: Any = None, copy: bool = False) -> Any:
    if axes is not None and sorted([axis % a.ndim for axis in axes]) != [*range(a.ndim)]:
        raise ValueError("the axes do not fit the sparse matrix")
    if a.ndim == 1 or (axes is not None and axes[0] % 2 == 0):
        return asformat(a, None, copy)
    if a.format == "dia":
        return assembled(flipped(entries(a)), "csc", family_of(a))
    data = np.copy(a.data) if copy else a.data
    if a.format == "coo":
        return stored("coo", family_of(a), (data, (a.col, a.row)), a.shape[::-1])
    in_order = is_in_order(a)
    return stored(
        "csc" if a.format == "csr" else "csr", family_of(a), (data, a.indices, a.indptr), a.shape[::-1], in_order
    )


def toarray(a: Any, order: str | None = None) -> Array:
    found = entries(a)
    dense = scattered(found.shape, (found.rows, found.columns), found.values).reshape(a.shape)
    return np.asarray(dense, order="F") if order == "F" else dense


def astype(a: Any, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Any:
    if a.dtype == dtype:
        return asformat(a, None, copy)
    a = a if np.dtype(dtype).kind in "fc" else without_repeats(a)
    return with_data(a, a.data != 0 if np.dtype(dtype).kind == "b" else inexact(a.data.astype(dtype)))


def diagonal(a: Any, k: int = 0) -> Array:
    rows, columns, values, (height, width) = entries(a)
    on_it = np.flatnonzero(columns - rows == k)
    length = max(min(height + min(k, 0), width - max(k, 0)), 0)
    return scattered((length,), np.minimum(rows, columns)[on_it], values[on_it])


def single_axis(a: Any, axis: Any) -> int | None:
    """None if a reduction takes every axis."""
    if axis is None:
        return None
    axes = axis if isinstance(axis, tuple) else (axis,)
    if any([not -a.ndim <= each < a.ndim for each in axes]):
        raise ValueError("an axis of a sparse matrix is out of range")
    return None if len(axes) == a.ndim else int(axes[0]) % 2


def summed(a: Any, axis: Any = None, dtype: Any = None) -> Array:
    found, axis = entries(a), single_axis(a, axis)
    if axis is None:
        total = np.sum(found.values)
    else:
        total = scattered((found.shape[1 - axis],), found[1 - axis], found.values)
        total = np.expand_dims(total, axis) if family_of(a) == "matrix" else total
    return total if dtype is None else total.astype(dtype)


def mean(a: Any, axis: Any = None, dtype: Any = None) -> Array:
    along = single_axis(a, axis)
    return summed(divide(a, math.prod(a.shape) if along is None else a.shape[along]), axis, dtype)


def require_equal(ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise ValueError(f"dimension mismatch in an operation on a sparse matrix: {ours} and {theirs}")


def times_dense(matrix: Any, b: Array, transposed: bool = False) -> Array:
    spare = int(matrix.format == "dia")
    a = entries_with_margins(matrix) if spare else entries(matrix)
    a = flipped(a) if transposed else a
    require_equal(a.shape[1] - spare, len(b))
    if b.ndim > 2:
        raise NotDifferentiable("there is no derivative rule for sparse products with more than two axes")
    b = np.concatenate([b, np.zeros((1, *b.shape[1:]), b.dtype)]) if spare else b
    values = a.values[:, None] if b.ndim == 2 else a.values
    product = scattered((a.shape[0], *b.shape[1:]), a.rows, values * b[a.columns])
    return product[:-1] if spare else product


def matmul(a: Any, b: Any) -> Any:
    if not family_of(b):
        product = times_dense(a, np.asarray(b))
        return product if a.ndim == 2 else product[0]
    if not family_of(a):
        product = times_dense(b, np.asarray(a).T, transposed=b.ndim == 2)
        return product.T if b.ndim == 2 else product[0]
    left, right = entries(a), entries(b) if b.ndim == 2 else flipped(entries(b))
    require_equal(left.shape[1], right.shape[0])
    i, j = matches(left.columns, right.rows)
    shape = left.shape[0], right.shape[1]
    found = Entries(left.rows[i], right.columns[j], left.values[i] * right.values[j], shape)
    if a.ndim == b.ndim:
        return compressed_like(a, found) if a.ndim == 2 else np.sum(found.values)
    return assembled(found if a.ndim == 1 else flipped(found), "coo", "array", 1)


def matrix_power(A: Any, power: int) -> Any:
    require_equal(*A.shape)
    if operator.index(power) < 0:
        raise ValueError("exponent must be >= 0")
    if power < 2:
        return asformat(A, None, copy=True) if power else eye("array", A.shape[0], dtype=A.dtype)
    half = matrix_power(A, power // 2)
    return matmul(matmul(A, half) if power % 2 else half, half)


def is_scalar(value: Any) -> bool:
    return not family_of(value) and np.ndim(value) == 0


def multiply(a: Any, b: Any) -> Any:
    if is_scalar(b):
        return with_data(a, a.data * b)
    b = b if family_of(b) else np.asarray(b)
    if b.ndim > 2:
        raise NotDifferentiable("there is no derivative rule for sparse products with more than two axes")
    left, theirs, ndim = entries(a), (1, *b.shape)[-2:], max(a.ndim, b.ndim)
    shape = np.broadcast_shapes(left.shape, theirs)
    if not family_of(b):
        rows, columns, values, _ = flipped(stretched(flipped(stretched(left, shape[0])), shape[1]))
        values = values * b.reshape(theirs)[rows % theirs[0], columns % theirs[1]]
        return assembled(Entries(rows, columns, values, shape), "coo", family_of(a), ndim)
    right = entries(b)
    down, across = shape[1] * (left.shape[0] == theirs[0]), int(left.shape[1] == theirs[1])
    i, j = matches(left.rows * down + left.columns * across, right.rows * down + right.columns * across)
    rows, columns = np.maximum(left.rows[i], right.rows[j]), np.maximum(left.columns[i], right.columns[j])
    return compressed_like(a, Entries(rows, columns, left.values[i] * right.values[j], shape), ndim)


def stretched(a: Entries, height: int) -> Entries:
    """A single row, repeated as in broadcasting."""
    if a.shape[0] == height:
        return a
    rows, each = all_pairs(height, a.values.size)
    return Entries(rows, a.columns[each], a.values[each], (height, a.shape[1]))


def all_pairs(first: int, second: int) -> tuple[Array, Array]:
    numbers = np.arange(first * second)
    return numbers // max(second, 1), numbers % max(second, 1)


def star(a: Any, b: Any, reflected: bool = False) -> Any:
    if is_scalar(b) or family_of(a) == "array":
        return multiply(a, b)
    return matmul(b, a) if reflected else matmul(a, b)


def divide(a: Any, b: Any) -> Any:
    if family_of(b):
        raise NotDifferentiable("a sparse matrix is divided by something other than a number or an array")
    return multiply(a, 1 / (np.asarray(b) if isinstance(b, list | tuple) else b))


def conjugate(a: Any, copy: bool = True) -> Any:
    return with_data(a, np.conj(a.data)) if a.dtype.kind == "c" else asformat(a, None, copy)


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
    return compressed_like(a, Entries(rows, columns, values, left.shape), a.ndim)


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
    "todia": lambda a, copy=False: asformat(a, "dia", copy),
    "copy": lambda a: asformat(a, None, copy=True),
    "astype": astype,
    "asfptype": lambda a: a,
    **dict.fromkeys(("conj", "conjugate"), conjugate),
    **dict.fromkeys(("getH", "H"), lambda a: conjugate(transpose(a))),
    "real": lambda a: with_data(a, a.data.real),
    "imag": lambda a: with_data(a, a.data.imag),
    **dict.fromkeys(("toarray", "todense"), toarray),
    **dict.fromkeys(("transpose", "T", "mT"), transpose),
    "diagonal": diagonal,
    "trace": lambda a, offset=0: np.sum(diagonal(a, offset)),
    "sum": summed,
    "mean": mean,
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
    "spdiags": spdiags,
    "matrix_power": matrix_power,
    "matrix_transpose": lambda A: transpose(A),
    "permute_dims": lambda A, axes=None, copy=False: transpose(A, axes, copy),
    "swapaxes": lambda A, axis1, axis2: transpose(A, (*range(A.ndim),) if axis1 % 2 == axis2 % 2 else None, copy=True),
    "eye": lambda *args, **kwargs: eye("matrix", *args, **kwargs),
    "eye_array": lambda *args, **kwargs: eye("array", *args, **kwargs),
    "identity": lambda n, dtype=float, format=None: eye("matrix", n, n, 0, dtype, format),
}
