"""Sparse matrices on a GPU: stacking, Kronecker products, triangles and reshaping."""

import itertools
import math
from typing import Any

import numpy as np

from s2sad.templates.sparse_by_coordinates import add, all_pairs, eye, require_equal
from s2sad.templates.sparse_by_coordinates_entries import (
    Entries,
    asformat,
    assembled,
    entries,
    family_of,
    flipped,
    inexact,
)

OPERANDS = {"kron": (2, 0), "kronsum": (2, 0), "tril": (1, 0), "triu": (1, 0), "find": (1, 0)}
OPERANDS |= {"hstack": (1, 1), "vstack": (1, 1), "block_diag": (1, 1), "bmat": (1, 2), "block_array": (1, 2)}
"""How many parameters take matrices, and how deep in lists. The general path makes the dense ones sparse first."""


def common_family(matrices: list[Any]) -> str:
    return "array" if "array" in [family_of(each) for each in matrices] else "matrix"


def joined(placed: list[tuple[Any, int, int]], shape: tuple[int, int], dtype: Any) -> Entries:
    """Each block is given with the row and the column where it starts."""
    parts = [(entries(block), top, left) for block, top, left in placed]
    rows = np.concatenate([part.rows + top for part, top, _ in parts])
    columns = np.concatenate([part.columns + left for part, _, left in parts])
    return Entries(rows, columns, inexact(np.concatenate([part.values for part, _, _ in parts]), dtype), shape)


def starts(lines: Any, axis: int) -> list[int]:
    """Where each row or column of blocks starts, and where the last ends."""
    lengths = [{(1, *block.shape)[axis - 2] for block in line if block is not None} for line in lines]
    if any([len(each) > 1 for each in lengths]):
        raise ValueError("the blocks of a sparse matrix have incompatible dimensions")
    return [0, *itertools.accumulate([sum(each) for each in lengths])]


def block_matrix(blocks: Any, format: str | None = None, dtype: Any = None, family: str | None = None) -> Any:
    tops, lefts = starts(blocks, 0), starts([*zip(*blocks, strict=True)], 1)
    placed = [(b, tops[i], lefts[j]) for i, row in enumerate(blocks) for j, b in enumerate(row) if b is not None]
    formats = {block.format for block, _, _ in placed}
    format = format or (formats.pop() if formats in ({"csr"}, {"csc"}) else "coo")
    family = family or common_family([block for block, _, _ in placed])
    return assembled(joined(placed, (tops[-1], lefts[-1]), dtype), format, family)


def block_diag(mats: Any, format: str | None = None, dtype: Any = None) -> Any:
    tops, lefts = [starts([[block] for block in mats], axis) for axis in (0, 1)]
    found = joined([*zip(mats, tops, lefts, strict=False)], (tops[-1], lefts[-1]), dtype)
    return assembled(found, format or "coo", common_family(mats))


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    a, b = entries(A), entries(B)
    (i, j), (height, width) = all_pairs(a.values.size, b.values.size), b.shape
    rows, columns = a.rows[i] * height + b.rows[j], a.columns[i] * width + b.columns[j]
    found = Entries(rows, columns, a.values[i] * b.values[j], (a.shape[0] * height, a.shape[1] * width))
    return assembled(found, format or "coo", common_family([A, B]), max(A.ndim, B.ndim))


def kronsum(A: Any, B: Any, format: str | None = None) -> Any:
    require_equal(*A.shape)
    require_equal(*B.shape)
    like_a, like_b = [eye("matrix", each.shape[0], dtype=each.dtype, format="coo") for each in (A, B)]
    family = common_family([A, B])
    return asformat(add(assembled(entries(kron(like_b, A)), "coo", family), kron(B, like_a)), format)


def triangle(a: Any, sign: int, k: int, format: str | None) -> Any:
    rows, columns, values, shape = entries(a)
    kept = np.flatnonzero(sign * (columns - rows - k) >= 0)
    return assembled(Entries(rows[kept], columns[kept], values[kept], shape), format or "coo", family_of(a))


def reshape(a: Any, *shape: Any, order: str = "C", copy: bool = False) -> Any:
    wanted, size = shape[0] if len(shape) == 1 and not np.isscalar(shape[0]) else shape, math.prod(a.shape)
    shape = tuple([size // -math.prod(wanted) if length == -1 else int(length) for length in wanted])
    if math.prod(shape) != size or not (family_of(a) == "matrix") < len(shape) <= 2 or order not in ("C", "F"):
        raise ValueError(f"cannot reshape a sparse matrix of shape {a.shape} into {wanted} in the order {order!r}")
    if shape == a.shape:
        return asformat(a, None, copy)
    found, plane = entries(a), (1, *shape)[-2:]
    if order == "F":
        return assembled(flipped(refolded(flipped(found), plane[::-1])), "coo", family_of(a), len(shape))
    return assembled(refolded(found, plane), "coo", family_of(a), len(shape))


def refolded(a: Entries, shape: Any) -> Entries:
    keys = a.rows * a.shape[1] + a.columns
    return Entries(keys // shape[1], keys % shape[1], a.values, shape)


METHODS: dict[str, Any] = {"reshape": reshape}
FUNCTIONS: dict[str, Any] = {
    "bmat": lambda blocks, format=None, dtype=None: block_matrix(blocks, format, dtype),
    "block_array": lambda blocks, *, format=None, dtype=None: block_matrix(blocks, format, dtype, "array"),
    "hstack": lambda blocks, format=None, dtype=None: block_matrix([blocks], format, dtype),
    "vstack": lambda blocks, format=None, dtype=None: block_matrix([[each] for each in blocks], format, dtype),
    "block_diag": block_diag,
    "kron": kron,
    "kronsum": kronsum,
    "tril": lambda A, k=0, format=None: triangle(A, -1, k, format),
    "triu": lambda A, k=0, format=None: triangle(A, 1, k, format),
}
