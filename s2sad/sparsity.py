"""A sparse Jacobian from few passes: columns that share no row are found together."""

from __future__ import annotations

import functools
import importlib
import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from s2sad.templates.checks import namespace
from s2sad.trees import leaves_of


class _Plan(NamedTuple):
    """A few full rows would give every column a colour of its own, so they are found from the other side."""

    dense_rows: Any
    passes: int
    """At least this many."""


def _plan(pattern: Any, can_take_rows: bool) -> _Plan:
    counts = np.diff(pattern.indptr)
    order = np.argsort(-counts, kind="stable")
    passes = np.append(counts[order], 0) + np.arange(len(counts) + 1)
    best = int(np.argmin(passes)) if can_take_rows else 0
    return _Plan(order[:best], int(passes[best]))


def colours_of(pattern: Any) -> Any:
    """Greedily, for each column the first colour that none of its rows has yet."""
    columns = pattern.tocsc()
    starts, rows = columns.indptr.tolist(), columns.indices.tolist()
    taken, colours = [0] * pattern.shape[0], []
    for start, end in itertools.pairwise(starts):
        forbidden = 0
        for row in rows[start:end]:
            forbidden |= taken[row]
        bit = ~forbidden & (forbidden + 1)
        for row in rows[start:end]:
            taken[row] |= bit
        colours.append(bit.bit_length() - 1)
    return np.array(colours, np.intp)


class Sparsity:
    def __init__(self, pattern: Any) -> None:
        if type(pattern).__module__.startswith("cupy"):
            pattern = pattern.get()
        if not scipy.sparse.issparse(pattern) and np.ndim(pattern) != 2:
            raise TypeError("sparsity must be a matrix, dense or from scipy.sparse, with the Jacobian's nonzeros")
        stored = scipy.sparse.coo_array(pattern)
        self.pattern = scipy.sparse.csr_array((np.ones(stored.nnz, bool), stored.coords), stored.shape)
        self._schemes: dict[tuple[bool, bool], tuple[bool, Any, Any, Any]] = {}

    def _scheme(self, pushes: bool, pulls: bool) -> tuple[bool, Any, Any, Any]:
        """Whether to transpose, the pattern then, its dense rows, and its columns' colours."""
        if (pushes, pulls) not in self._schemes:
            sides = {False: (self.pattern, pushes, pulls), True: (self.pattern.T.tocsr(), pulls, pushes)}
            plans = {side: _plan(matrix, other) for side, (matrix, own, other) in sides.items() if own}
            side = min(plans, key=lambda each: plans[each].passes)
            pattern, dense_rows = sides[side][0], plans[side].dense_rows
            others = np.setdiff1d(np.arange(pattern.shape[0]), dense_rows)
            self._schemes[pushes, pulls] = side, pattern, dense_rows, colours_of(pattern[others])
        return self._schemes[pushes, pulls]

    def jacobian(self, maps: Any, push: Any, pull: Any, source: Any, target: Any) -> Any:
        """`maps` is `matrices_of_maps`, for where the arrays are. The pattern stays on the host."""
        shape, leaves = (maps.size_of(target), maps.size_of(source)), leaves_of((source, target))
        if shape != self.pattern.shape:
            raise ValueError(f"sparsity has shape {self.pattern.shape}, but the derivative has shape {shape}")
        xp = namespace(*leaves)
        products = functools.partial(_pushed, maps, push, source), functools.partial(_pulled, maps, pull, target)
        transposed, pattern, dense_rows, colours = self._scheme(push is not None, pull is not None)
        times, by_row = products[::-1] if transposed else products
        rows = np.repeat(np.arange(pattern.shape[0]), np.diff(pattern.indptr))
        values = xp.zeros(pattern.nnz, xp.result_type(1.0, *leaves))
        entry_colours, stray = colours[pattern.indices], False
        for colour in range(colours.max(initial=-1) + 1):
            found, chosen = times(xp.asarray(1.0 * (colours == colour))), np.flatnonzero(entry_colours == colour)
            values[chosen] = found[rows[chosen]]
            stray = stray | _has_other_entries(found, np.concatenate([rows[chosen], dense_rows]))
        for row in dense_rows:
            found, span = by_row(1.0 * (xp.arange(pattern.shape[0]) == row)), slice(*pattern.indptr[row : row + 2])
            values[span] = found[pattern.indices[span]]
            stray = stray | _has_other_entries(found, pattern.indices[span])
        if stray:
            raise ValueError("the derivative has nonzero entries where sparsity says that it has none")
        if transposed:
            values = values[np.argsort(pattern.indices, kind="stable")]
        parts = values, xp.array(self.pattern.indices), xp.array(self.pattern.indptr)
        return (scipy.sparse if xp is np else importlib.import_module("cupyx.scipy.sparse")).csr_array(parts, shape)


def _pushed(maps: Any, push: Any, source: Any, vector: Any) -> Any:
    return maps.raveled(push(maps.unraveled(vector, source)))


def _pulled(maps: Any, pull: Any, target: Any, vector: Any) -> Any:
    found = maps.raveled(pull(maps.unraveled(vector, target))).real
    if not maps.any_complex(target):
        return found
    return found + 1j * maps.raveled(pull(maps.unraveled(1j * vector, target))).real


def _has_other_entries(found: Any, expected: Any) -> Any:
    """Rounding, as in an FFT, may leave traces where the derivative is zero."""
    if not found.size:
        return False
    size = abs(found)
    noise = np.sqrt(np.finfo(size.dtype).eps) * np.where(np.isfinite(size), size, 0).max()
    size[expected] = 0
    return (size > noise).any()
