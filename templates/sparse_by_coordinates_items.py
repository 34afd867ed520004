"""Sparse matrices on a GPU: reading and assigning items, and putting the storage in order."""

from typing import Any

import numpy as np

from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.positions import matches
from s2sad.templates.sparse_by_coordinates import require_equal, toarray
from s2sad.templates.sparse_by_coordinates_entries import (
    INDICES,
    Entries,
    asformat,
    assembled,
    entries,
    family_of,
    flipped,
    is_in_order,
    lines_of,
    merged,
    scattered,
    with_data,
    without_repeats,
)


def find(A: Any) -> tuple[Array, Array, Array]:
    rows, columns, values, _ = merged(entries(A))
    kept = np.flatnonzero(values != 0)
    return rows[kept], columns[kept], values[kept]


def nonzero(a: Any) -> tuple[Array, ...]:
    return find(a)[2 - a.ndim : 2]


def count_nonzero(a: Any, axis: int | None = None) -> Any:
    places = nonzero(a)
    if axis is None or a.ndim == 1:
        return places[0].size
    return scattered((a.shape[1 - axis % 2],), places[1 - axis % 2], np.ones(places[0].size)).astype(int)


def both_indices(a: Any, key: Any) -> tuple[Any, ...]:
    """An integer, a slice or an array for the rows, and one for the columns."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if family_of(part):
            require_equal(a.shape, part.shape)
            parts += nonzero(part)
        elif part is None:
            raise NotDifferentiable("on a GPU there is no derivative rule for a new axis of a sparse array")
        elif part is ... or isinstance(part, slice):
            parts.append(part)
        elif np.ndim(part):
            part = np.asarray(part)
            if part.dtype == bool:
                require_equal(a.shape[len(parts) :][: part.ndim], part.shape)
            parts += np.nonzero(part) if part.dtype == bool else [part if part.size else part.astype(int)]
        else:
            parts.append(int(part))
    at = [*[part is ... for part in parts], True].index(True)
    given = [part for part in parts if part is not ...]
    if len(given) > a.ndim:
        raise IndexError("too many indices for a sparse matrix")
    return (0, *given[:at], *[slice(None)] * (a.ndim - len(given)), *given[at:])[-2:]


def positions(part: Any, length: int) -> Array:
    if isinstance(part, int):
        return np.full(1, range(length)[part])
    if isinstance(part, slice):
        return np.arange(*part.indices(length))
    if part.dtype.kind not in "iu":
        raise IndexError("an index of a sparse matrix must be an integer or a mask")
    return part.astype(int) % length


def selection(a: Any, key: Any) -> tuple[Array, Array, list[bool]]:
    """Rows and columns that broadcast to the selected places, and which of the two is given as an integer."""
    parts = both_indices(a, key)
    rows, columns = [positions(part, n) for part, n in zip(parts, (1, *a.shape)[-2:], strict=True)]
    if any([isinstance(part, int | slice) for part in parts]) and max(rows.ndim, columns.ndim) == 1:
        rows, columns = rows[:, None], columns[None, :]
    if max(rows.ndim, columns.ndim) > 2:
        raise NotDifferentiable("on a GPU there is no derivative rule for an index with more than two axes")
    return rows, columns, [isinstance(part, int) for part in parts]


def of_rows(a: Entries, wanted: Array) -> Entries:
    i, rows = matches(a.rows, wanted)
    return Entries(rows, a.columns[i], a.values[i], (wanted.size, a.shape[1]))


def get_item(a: Any, key: Any) -> Any:
    found, family, (rows, columns, is_integer) = entries(a), family_of(a), selection(a, key)
    if all(is_integer):
        return np.sum(np.where((found.rows == rows[0]) & (found.columns == columns[0]), found.values, 0))
    format = a.format if a.format in ("csc", "coo") else "csr"
    if rows.shape[1:] == (1,) and columns.size == columns.shape[-1]:
        block = flipped(of_rows(flipped(of_rows(found, rows.ravel())), columns.ravel()))
        if family == "array" and any(is_integer):
            return assembled(block if is_integer[0] else flipped(block), "coo", family, 1)
        return assembled(block, format, family)
    keys = rows * found.shape[1] + columns
    i, places = matches(found.rows * found.shape[1] + found.columns, keys.ravel())
    if keys.ndim == 1:
        values = scattered(keys.shape, places, found.values[i])
        return values if family == "array" else values[None, :]
    width = keys.shape[1]
    return assembled(Entries(places // width, places % width, found.values[i], keys.shape), format, family)


def take_storage(a: Any, other: Any) -> None:
    a.data = other.data
    for name in vars(a).keys() & INDICES:
        setattr(a, name, getattr(other, name))


def rewrite(a: Any, other: Any) -> None:
    """SciPy tidies a compressed matrix in its own arrays, which its transpose shares."""
    if a.format == "coo":
        take_storage(a, other)
        return
    sort_indices(a)
    count = other.data.size
    a.data[:count], a.indices[:count], a.indptr[:] = other.data, other.indices, other.indptr
    a.data, a.indices = a.data[:count], a.indices[:count]


def sum_duplicates(a: Any) -> None:
    if not is_in_order(a):
        rewrite(a, without_repeats(a))
        a.has_canonical_format = True


def sort_indices(a: Any) -> None:
    if not is_in_order(a):
        order = np.argsort(lines_of(a) * max(a.shape) + a.indices, kind="stable")
        a.data[:], a.indices[:] = a.data[order], a.indices[order]
        a.has_sorted_indices = True


def sorted_indices(a: Any) -> Any:
    a = asformat(a, None, copy=True)
    sort_indices(a)
    return a


def assign(a: Any, rows: Array, columns: Array, values: Array, is_stored: Array) -> None:
    """All four are flat. The last write to a place wins, and one that is not stored makes no new entry."""
    sum_duplicates(a)
    old = entries(a)
    width = old.shape[1]
    keys, cells = np.unique(rows * width + columns, return_inverse=True)
    final, is_new = np.zeros(keys.size, a.dtype), np.zeros(keys.size, bool)
    final[cells], is_new[cells] = values, is_stored
    i, j = matches(old.rows * width + old.columns, keys)
    a.data[i], is_new[j] = final[j], False
    new = np.flatnonzero(is_new)
    if new.size:
        added = Entries(keys[new] // width, keys[new] % width, final[new], old.shape)
        rows, columns, values = [np.concatenate([old[k], added[k]]) for k in range(3)]
        take_storage(a, assembled(merged(Entries(rows, columns, values, old.shape)), a.format, family_of(a), a.ndim))


def fitted(values: Array, shape: tuple[int, ...]) -> Array:
    """Axes of length 1 do not count in a value that has as many entries as the places that it goes to."""
    fits = [n for n in values.shape if n != 1] == [n for n in shape if n != 1]
    return (values if fits else np.broadcast_to(values, shape)).reshape(-1)


def set_item(a: Any, key: Any, x: Any) -> None:
    rows, columns, _ = selection(a, key)
    shape = np.broadcast_shapes(rows.shape, columns.shape)
    if family_of(x):
        values, is_stored = toarray(x), toarray(with_data(x, np.ones(x.data.shape))) != 0
    else:
        values, is_stored = np.asarray(x), np.ones(1, bool)
    rows, columns = [np.broadcast_to(each, shape).reshape(-1) for each in (rows, columns)]
    assign(a, rows, columns, fitted(values, shape), fitted(is_stored, shape))


def setdiag(a: Any, values: Any, k: int = 0) -> None:
    (height, width), values = a.shape, np.asarray(values)
    if not -height < k < width:
        raise ValueError("k exceeds array dimensions")
    if a.format == "dia":
        raise NotDifferentiable("CuPy has no setdiag for the DIA format")
    count = min(height + min(k, 0), width - max(k, 0), *values.shape)
    if a.format == "coo":
        a.data = np.copy(a.data)
    along, values = np.arange(count), np.broadcast_to(values[:count] if values.ndim else values, (count,))
    assign(a, along + max(-k, 0), along + max(k, 0), values, np.ones(count, bool))


METHODS: dict[str, Any] = {
    "__getitem__": get_item,
    "__setitem__": set_item,
    "__iter__": lambda a: (get_item(a, i) for i in range(a.shape[0])),
    "getrow": lambda a, i: asformat(get_item(a, i), "csr"),
    "getcol": lambda a, j: get_item(a, (slice(None), j)),
    "setdiag": setdiag,
    "nonzero": nonzero,
    "count_nonzero": count_nonzero,
    "sum_duplicates": sum_duplicates,
    "sort_indices": sort_indices,
    "sorted_indices": sorted_indices,
    **dict.fromkeys(("eliminate_zeros", "prune"), lambda a: None),
}
FUNCTIONS: dict[str, Any] = {"find": find}
