"""Quicker spellings of NumPy's operations. They go into finished code only, so they need no derivatives."""

import math
from typing import Any

import numpy as np

from s2sad.registry import helper
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import joint_shape


@helper
def vector_has_nan(a: Array) -> Any:
    """The quickest search: argmax stops at a NaN."""
    return len(a) and math.isnan(a[a.argmax()])


@helper
def dot(a: Array, vector: Array) -> Array:
    """a @ vector, which takes twice as long to start."""
    return a.dot(vector) if a.shape[-1] == len(vector) else a @ vector


@helper
def rolled(a: Array, shift: int, axis: int = 0) -> Array:
    """np.roll, which takes several microseconds to start."""
    if not (a.size and a.flags.c_contiguous):
        return np.roll(a, shift, axis)
    cut, before = -shift % a.shape[axis], (slice(None),) * axis
    return np.concatenate((a[*before, cut:], a[*before, :cut]), axis)


@helper
def rows_of(a: Array, rows: Array) -> Array:
    """a[rows], which is several times slower than take where rows are short."""
    return a.take(rows, 0) if a.size and a.flags.c_contiguous else a[rows]


@helper
def add_to_rows(a: Array, rows: Array, values: Array) -> None:
    """np.add.at, which is fast only on vectors."""
    if len(rows) < 100 or values.shape != (len(rows), a.shape[1]):
        return np.add.at(a, rows, values)
    for column, added in zip(a.T, values.T, strict=True):
        np.add.at(column, rows, added)


@helper
def sum_of_products(a: Array, b: Array) -> Any:
    """np.sum(a * b) for real arrays. BLAS would wake its threads for long ones."""
    if a.shape != b.shape:
        return (a * b).sum()
    return np.vdot(a, b) if a.size <= 10_000 else np.einsum(a, range(a.ndim), b, range(a.ndim), [])


@helper
def stretched(a: Array, shape: Shape) -> Array:
    """np.broadcast_to, which takes several microseconds even if it has nothing to do."""
    return a if a.shape == shape else np.broadcast_to(a, shape)


@helper
def pairwise_difference(a: Array, b: Array) -> Array:
    """a - b. A short last axis is made the outermost in memory, so that NumPy's inner loops are long from here on."""
    if a.size + b.size < 200:
        return a - b
    _, columns, depth = joint_shape(a.shape, b.shape)
    if depth > min(columns // 2, 16):
        return a - b
    first, second = (np.moveaxis(each if each.ndim == 3 else each[None], 2, 0).copy() for each in (a, b))
    return np.moveaxis(first - second, 0, 2)


@helper
def check_square(a: Array) -> None:
    """What is left of a determinant that nothing reads."""
    if a.shape[-1] != a.shape[-2]:
        np.linalg.slogdet(a)
