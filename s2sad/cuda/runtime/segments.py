"""Sums over the segments of add.reduceat. CuPy subtracts running sums, which loses a small segment after a large one.

Here a segment is a few nodes of a binary tree over the rows, so the work does not depend on the indices. Node k has the
children 2k and 2k + 1, and the rows start at the first power of two that leaves room for them.
"""

from collections.abc import Iterator
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.scatters import add_at
from s2sad.cuda.runtime.transfers import holds_any, on_device, plain_integers


def _empty_tree(indices: Any, rows: tuple[int, ...], dtype: Any) -> tuple[Any, int]:
    """With the first of its leaves. After the last, each segment has a spare node."""
    first = 1 << max(rows[0] - 1, 0).bit_length()
    return cupy.zeros((2 * first + len(indices), *rows[1:]), dtype), first


def segment_bounds(indices: Any, length: int) -> tuple[Any, Any]:
    """Takes the place of the templates' helper."""
    if not holds_any(indices, cupy.ndarray):
        numpy.add.reduceat(numpy.empty((length, 0)), indices)  # It raises for one that is out of range.
    starts = on_device(indices)
    if starts.ndim != 1 or (len(starts) and (starts.dtype.kind not in "biu" or not length)):
        raise IndexError("the indices of reduceat must be a vector of positions")
    starts = starts.astype(int) % max(length, 1)
    return starts, cupy.maximum(cupy.concatenate([starts[1:], cupy.full(starts[:1].shape, length)]), starts + 1)


def _nodes_of_segments(indices: Any, length: int, first: int) -> Iterator[Any]:
    """At each level a segment has a node at either end, or else its spare one."""
    starts, stops = segment_bounds(indices, length)
    levels, spare = cupy.arange(first.bit_length())[:, None], 2 * first + cupy.arange(len(starts))
    low, high = ((starts + first - 1) >> levels) + 1, (stops + first) >> levels
    yield from cupy.where((low < high) & (low % 2 == 1), low, spare)
    yield from cupy.where((low < high) & (high % 2 == 1), high - 1, spare)


@instead_of("numpy.add.reduceat")
def _sums_of_segments(array: Any, indices: Any, axis: Any = 0, dtype: Any = None) -> Any:
    rows = cupy.moveaxis(on_device(array), axis := plain_integers(axis), 0)
    tree, first = _empty_tree(indices, rows.shape, numpy.add.reduce(numpy.zeros(1, rows.dtype), dtype=dtype).dtype)
    tree[first : first + len(rows)] = rows
    for n in (first >> level for level in range(1, first.bit_length())):
        tree[n : 2 * n] = tree[2 * n : 4 * n : 2] + tree[2 * n + 1 : 4 * n : 2]
    totals = cupy.zeros_like(tree[2 * first :])
    for nodes in _nodes_of_segments(indices, len(rows), first):
        totals += tree[nodes]
    return cupy.ascontiguousarray(cupy.moveaxis(totals, 0, axis))


def spread_over_segments(d: Any, indices: Any, shape: tuple[int, ...], axis: Any) -> Any:
    """Takes the place of the templates' helper."""
    rows = cupy.moveaxis(d, axis := plain_integers(axis), 0)
    tree, first = _empty_tree(indices, (shape[axis], *rows.shape[1:]), d.dtype)
    for nodes in _nodes_of_segments(indices, shape[axis], first):
        add_at(tree, nodes, rows)
    for n in (1 << level for level in range(first.bit_length() - 1)):
        tree[2 * n : 4 * n] += cupy.repeat(tree[n : 2 * n], 2, 0)
    return cupy.moveaxis(tree[first : first + shape[axis]], 0, axis).copy("C")
