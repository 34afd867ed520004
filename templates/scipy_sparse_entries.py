"""What the rules for sparse matrices share. SciPy computes each result, and a rule says which entries feed which."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from s2sad.general import callbacks
from s2sad.general.objects import owner
from s2sad.general.recorder import Recorder
from s2sad.templates import Array, Shape
from s2sad.templates import scipy_sparse_storage as storage

COMPRESSED = ("csr", "csc", "bsr")
REORDERED = "SciPy has reordered in place the array that a sparse matrix was made from"
REORDERED_ADVICE = "Build the matrix with copy=True, and call its sum_duplicates() at once."
_orders: weakref.WeakKeyDictionary[Recorder, dict[int, tuple[Array, Array]]] = weakref.WeakKeyDictionary()
"""The indices of each matrix and a copy of them, by the memory of its data."""


class Entries(NamedTuple):
    """A matrix or an array, as ascending positions in its flattened form, and a private array of their values."""

    shape: Shape
    keys: Array
    values: Array


class Flow(NamedTuple):
    """The result at `keys` changes by `weights` times the change of `source[index]`."""

    keys: Array
    source: Array
    index: Array
    weights: Array = 1.0


def whole(entries: Entries, keys: Array = None, weights: Array = 1.0) -> Flow:
    return Flow(entries.keys if keys is None else keys, entries.values, np.arange(entries.keys.size), weights)


def jacobian(rows: Array, columns: Array, weights: Array, shape: Shape) -> Any:
    return sparse.coo_array((np.array(np.broadcast_to(weights, rows.shape)), (rows, columns)), shape)


def entries_of(recorder: Recorder, operand: Any) -> Entries:
    if not sparse.issparse(operand):
        array = callbacks.as_array(recorder, np.asarray(operand) if isinstance(operand, np.ndarray) else operand)
        flat = array.ravel() if array.flags.c_contiguous else recorder.call(np.ravel, array)
        return Entries(array.shape, np.arange(array.size), flat)
    _require_same_order(recorder, operand)
    note_order(recorder, operand)
    cells, data = storage.stored_keys(operand), storage.stored_values(operand)
    data = callbacks.as_array(recorder, data) if isinstance(data, list) else data
    used = np.flatnonzero(cells >= 0)
    keys, rows = np.unique(cells[used], return_inverse=True)
    summing = jacobian(rows, used, np.ones((), np.result_type(data)), (keys.size, cells.size))
    values = np.array(summing @ data.reshape(-1, 1) if used.size else [], operand.dtype).ravel()
    return Entries(operand.shape, keys, callbacks.carry(recorder, values, [(summing, data)]))


def _require_same_order(recorder: Recorder, matrix: Any) -> None:
    """A comparison such as `a > 0` sorts its operand where the recorder does not see it."""
    if matrix.format in COMPRESSED:
        indices, copy = _orders.get(recorder, {}).get(id(owner(matrix.data)), ((), ()))
        if not np.array_equal(indices, copy):
            recorder.refuse(REORDERED, REORDERED_ADVICE)


def note_order(recorder: Recorder, matrix: Any) -> None:
    if matrix.format in COMPRESSED and recorder.recording.holds(matrix.data):
        known = _orders.setdefault(recorder, {})
        known[id(owner(matrix.data))] = matrix.indices, matrix.indices.copy()


def deliver(recorder: Recorder, result: Any, flows: Iterable[Flow]) -> Any:
    """Give a number, an array or a sparse matrix the derivative that these flows describe."""
    flows = [flow for flow in flows if recorder.recording.holds(flow.source)]
    if not sparse.issparse(result):
        terms = [(jacobian(f.keys, f.index, f.weights, (np.size(result), f.source.size)), f.source) for f in flows]
        return callbacks.carry(recorder, result, terms)
    flows = [_without_zeros(flow) for flow in flows]
    missing = np.setdiff1d(np.concatenate([f.keys for f in flows] or [np.zeros(0, int)]), storage.stored_keys(result))
    if missing.size:
        storage.store_zeros(result, missing)
    cells = storage.stored_keys(result)
    keys, first = np.unique(cells, return_index=True)
    if missing.size or np.count_nonzero(keys >= 0) < np.count_nonzero(cells >= 0):
        storage.conceal(result)
    in_cells = [flow._replace(keys=first[np.searchsorted(keys, flow.keys)]) for flow in flows]
    if result.format in storage.OF_SCALARS:
        values = deliver(recorder, np.array(storage.stored_values(result), result.dtype), in_cells)
        storage.store_scalars(result, recorder.call(list, values))
    else:
        deliver(recorder, result.data, in_cells)
    note_order(recorder, result)
    return result


def _without_zeros(flow: Flow) -> Flow:
    weights = np.broadcast_to(flow.weights, flow.keys.shape)
    kept = weights != 0
    return Flow(flow.keys[kept], flow.source, flow.index[kept], weights[kept])


class _Before(NamedTuple):
    matrix: Any
    entries: Entries
    cells: Array
    data: Array
    numbers: Array


def follow(
    recorder: Recorder,
    call: Callable[[], Any],
    operands: list[Any],
    flows: Callable[..., Iterable[Flow]],
    written: Any = None,
) -> Any:
    """Run SciPy's own operation. `flows` gets the operands' entries, and describes the result or what is written."""
    holds = recorder.recording.holds
    entries = [entries_of(recorder, operand) for operand in operands]
    with_arrays = {
        id(m): _Before(m, e, storage.stored_keys(m), m.data, m.data.copy())
        for m, e in zip(operands, entries, strict=True)
        if sparse.issparse(m) and m.format not in storage.OF_SCALARS and holds(m.data)
    }
    result = callbacks.plainly(recorder, call)
    if result is NotImplemented:
        return result
    for before in with_arrays.values():
        _follow_tidying(recorder, before, is_written=before.matrix is written)
    target = result if written is None else written
    if not (sparse.issparse(target) or isinstance(target, np.ndarray | np.generic | float | complex)):
        return result
    if np.result_type(getattr(target, "dtype", target)).kind not in "fc":
        return result
    is_view = holds(getattr(target, "data", None) if sparse.issparse(target) else np.asarray(target))
    if written is None and any(target is operand for operand in operands):
        return result
    if sparse.issparse(target):
        inherits = any(map(storage.is_concealed, operands))
        storage.conceal(target, inherits and not np.all(storage.stored_values(target)))
    if written is None and is_view:
        if sparse.issparse(target):
            storage.conceal(target, any(map(storage.is_concealed, operands)))
            note_order(recorder, target)
        return result
    target = deliver(recorder, target, flows(*entries))
    return target if written is None else result


def _follow_tidying(recorder: Recorder, before: _Before, is_written: bool) -> None:
    """Many operations sort an operand's entries in place, sum its duplicates or drop its zeros."""
    matrix = before.matrix
    moved = not np.array_equal(before.cells, storage.stored_keys(matrix))
    changed = not np.array_equal(before.numbers, before.data, equal_nan=True)
    if moved:
        _orders.get(recorder, {}).pop(id(owner(before.data)), None)
    if changed or (moved and matrix.format in COMPRESSED and not is_written):
        callbacks.spoil(recorder, [before.data], REORDERED, REORDERED_ADVICE)
    if (moved or changed or not recorder.recording.holds(matrix.data)) and not is_written:
        deliver(recorder, matrix, [whole(before.entries)])


def is_operand(value: Any) -> bool:
    return sparse.issparse(value) or isinstance(value, np.ndarray | np.generic | list | tuple | int | float | complex)
