"""Sparse matrices on a GPU: entrywise functions, extremes and norms. Entries that repeat are summed first."""

from typing import Any

import numpy as np

from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.sparse_by_coordinates import (
    astype,
    constructed,
    is_scalar,
    matrix_power,
    negative,
    single_axis,
    summed,
    toarray,
)
from s2sad.templates.sparse_by_coordinates_entries import (
    Entries,
    assembled,
    distinct_entries,
    family_of,
    flipped,
    scattered,
    with_data,
    without_repeats,
)

UFUNCS = ("sin", "tan", "arcsin", "arctan", "sinh", "tanh", "arcsinh", "arctanh", "expm1", "log1p", "sqrt")
UFUNCS += ("deg2rad", "rad2deg", "ceil", "floor", "rint", "sign", "trunc")  # type: ignore[assignment]


def entrywise(function: Any, a: Any, *args: Any) -> Any:
    """The function is 0 at 0."""
    a = without_repeats(a)
    return with_data(a, function(a.data, *args))


def method_for(name: str) -> Any:
    return lambda a: entrywise(getattr(np, name), a)


def power(a: Any, n: Any, dtype: Any = None) -> Any:
    if not is_scalar(n) or n == 0:
        raise NotImplementedError("the power of a sparse matrix must be a scalar other than 0")
    return entrywise(np.power, a if dtype is None else astype(a, dtype), n)


def bounded(pick: Any, a: Any, other: Any) -> Any:
    if family_of(other):
        raise NotDifferentiable("there is no derivative rule for the maximum or minimum of two sparse matrices")
    if is_scalar(other) and pick(other, 0) == 0:
        return entrywise(pick, a, other)
    full = pick(toarray(a), other)
    return constructed(f"csr_{family_of(a)}", True, full) if is_scalar(other) else full


def largest_in_rows(a: Entries) -> Entries:
    """As a single row. Ties share equally, and a place where nothing is stored counts as 0."""
    by_value = np.argsort(a.values, kind="stable")
    order = by_value[np.argsort(a.rows[by_value], kind="stable")]
    rows, cells, counts = np.unique(a.rows, return_inverse=True, return_counts=True)
    top = a.values[order[np.cumsum(counts) - 1]]
    is_tied = (a.values == top[cells]) & np.isfinite(a.values)
    ties = scattered(rows.shape, cells, is_tied.astype(top.dtype))
    top = top + scattered(rows.shape, cells, np.where(is_tied, a.values - top[cells], 0)) / np.maximum(ties, 1)
    return Entries(np.zeros_like(rows), rows, np.where(counts < a.shape[1], np.maximum(top, 0), top), (1, a.shape[0]))


def largest(a: Any, axis: int | None = None) -> Any:
    found, axis = distinct_entries(a), single_axis(a, axis)
    if 0 in (a.shape if axis is None else [a.shape[axis]]):
        raise ValueError("zero-size array to reduction operation")
    if axis is None:
        top = np.max(found.values) if found.values.size else np.sum(found.values)
        return top if found.values.size == found.shape[0] * found.shape[1] else np.sum(np.where(top <= 0, 0, top))
    row = largest_in_rows(found if axis else flipped(found))
    if family_of(a) == "array":
        return assembled(row, "coo", "array", 1)
    return assembled(flipped(row) if axis else row, "coo", "matrix")


def smallest(a: Any, axis: int | None = None) -> Any:
    return negative(largest(negative(a), axis))


def norm(x: Any, ord: Any = None, axis: Any = None) -> Array:
    along = single_axis(x, axis)
    if along is None and ord in (None, "fro", "f"):
        return np.linalg.norm(distinct_entries(x).values)
    sizes = entrywise(np.abs, x)
    if along is None:
        if ord not in (1, -1, np.inf, -np.inf):
            raise NotDifferentiable(f"there is no derivative rule for the norm of order {ord} of a sparse matrix")
        sums = summed(sizes, (axis or (0, 1))[0 if abs(ord) == 1 else 1])
        return np.max(sums) if ord > 0 else np.min(sums)
    if ord in (np.inf, -np.inf):
        return toarray(largest(sizes, along) if ord > 0 else smallest(sizes, along)).ravel()
    if ord == 0:
        return summed(entrywise(np.sign, sizes), along).ravel().astype(int)
    ord = 2 if ord is None else ord
    return np.power(summed(power(sizes, ord), along).ravel(), 1 / ord)


METHODS: dict[str, Any] = {
    **{name: method_for(name) for name in UFUNCS},
    "__abs__": method_for("abs"),
    "__round__": lambda a, ndigits=0: entrywise(np.round, a, ndigits),
    "power": power,
    "__pow__": lambda a, n: power(a, n) if family_of(a) == "array" else matrix_power(a, n),
    "maximum": lambda a, other: bounded(np.maximum, a, other),
    "minimum": lambda a, other: bounded(np.minimum, a, other),
    "max": largest,
    "min": smallest,
}
FUNCTIONS: dict[str, Any] = {"norm": norm}
