"""scipy.sparse: building, converting and rearranging matrices."""

import bisect
import functools
import inspect
import itertools
from typing import Any

import numpy as np
from scipy import sparse

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates import scipy_sparse_storage as storage
from s2sad.templates.scipy_sparse_entries import Entries, Flow, deliver, entries_of, follow, note_order, whole

CONVERSIONS = (
    *(f"to{format}" for format in storage.FORMATS),
    *("asformat", "astype", "asfptype", "copy", "toarray", "todense", "sorted_indices", "nonzero", "count_nonzero"),
    *("sum_duplicates", "sort_indices", "eliminate_zeros", "prune", "check_format", "argmax", "argmin"),
)
SELECTIONS = ("transpose", "reshape", "diagonal", "getrow", "getcol")
ARRANGEMENTS = (
    "diags",
    "diags_array",
    "spdiags",
    "hstack",
    "vstack",
    "bmat",
    "block_array",
    "block_diag",
    "tril",
    "triu",
)
ONE = np.ones((1, 1))


def refuse_out(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    given = callbacks.arguments_of(function, args, kwargs)
    if given.get("out") is not None:
        recorder.refuse(f"the sparse {function.__name__} has no derivative rule for `out`", "Use its result instead.")
    return given


def converted(function: Any, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    refuse_out(recorder, function, args, kwargs)
    return follow(recorder, lambda: function(*args, **kwargs), [args[0]], lambda a: [whole(a)])


def constructed(cls: Any, recorder: Recorder, /, arg1: Any, *args: Any, **kwargs: Any) -> Any:
    def build() -> Any:
        return cls(arg1, *args, **kwargs)

    if not isinstance(arg1, tuple):
        return follow(recorder, build, [arg1], lambda a: [whole(a)])
    data, matrix = entries_of(recorder, arg1[0]), callbacks.plainly(recorder, build)
    if matrix.format in ("coo", "dia") or len(arg1) == 3:
        if not recorder.recording.holds(matrix.data):
            kept = np.arange(matrix.data.size)
            deliver(recorder, matrix.data, [Flow(kept, data.values, kept)])
        note_order(recorder, matrix)
        return matrix
    keys = np.ravel_multi_index(tuple(np.asarray(each, np.int64) for each in arg1[1]), matrix.shape)
    return deliver(recorder, matrix, [whole(data, keys)]) if matrix.dtype.kind in "fc" else matrix


def is_nested(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not all(map(np.isscalar, value))
    return isinstance(value, np.ndarray) and value.dtype.hasobject


def leaves(value: Any) -> list[Any]:
    return [leaf for part in value for leaf in leaves(part)] if is_nested(value) else [value] * (value is not None)


def replaced(value: Any, new_leaves: Any) -> Any:
    if is_nested(value):
        return [replaced(part, new_leaves) for part in value]
    return None if value is None else next(new_leaves)


def labelled(operand: Any, entries: Entries, first: int) -> Any:
    labels = np.arange(first, first + entries.keys.size, dtype=float)
    return (
        storage.assembled(operand, entries.keys, labels)
        if sparse.issparse(operand)
        else labels.reshape(entries.shape)[()]
    )


def rearranged(
    function: Any, data_at: tuple[int, ...], writes: bool, recorder: Recorder, /, *args: Any, **kwargs: Any
) -> Any:
    """For an operation that only moves entries. Run on their serial numbers, it shows where each one goes."""
    bound = inspect.signature(function).bind(*args, **kwargs)
    names = [list(bound.signature.parameters)[i] for i in data_at]
    data = [bound.arguments[name] for name in names]
    operands = [leaf for each in data for leaf in leaves(each)]

    def flows(*entries: Entries) -> list[Flow]:
        starts = np.cumsum([1, *(each.keys.size for each in entries)])
        new_leaves = map(labelled, operands, entries, starts)
        bound.arguments.update({name: replaced(each, new_leaves) for name, each in zip(names, data, strict=True)})
        if "dtype" in bound.arguments:
            bound.arguments["dtype"] = float
        moved = callbacks.plainly(recorder, function, *bound.args, **bound.kwargs)
        found = entries_of(recorder, bound.args[0] if writes else moved)
        labels = found.values.astype(np.int64)
        masks = [(start <= labels) & (labels < stop) for start, stop in itertools.pairwise(starts)]
        return [Flow(found.keys[m], e.values, labels[m] - s) for m, e, s in zip(masks, entries, starts, strict=False)]

    return follow(recorder, lambda: function(*args, **kwargs), operands, flows, args[0] if writes else None)


def cell_of(matrix: Any, key: Any) -> tuple[int, int] | None:
    """The one entry that an index names, in a format that is meant to be filled one entry at a time."""
    single = type(key) is tuple and len(key) == matrix.ndim == 2 and all(isinstance(i, int | np.integer) for i in key)
    if (
        single
        and matrix.format in storage.OF_SCALARS
        and all(-n <= i < n for i, n in zip(key, matrix.shape, strict=True))
    ):
        return int(key[0]) % matrix.shape[0], int(key[1]) % matrix.shape[1]
    return None


def stored_scalar(matrix: Any, i: int, j: int) -> Array:
    if matrix.format == "dok":
        return matrix._dict.get((i, j))
    at = bisect.bisect_left(matrix.rows[i], j)
    return matrix.data[i][at] if matrix.rows[i][at : at + 1] == [j] else None


def get_item(function: Any, recorder: Recorder, matrix: Any, key: Any) -> Any:
    if (cell := cell_of(matrix, key)) is None:
        return rearranged(function, (0,), False, recorder, matrix, key)
    return callbacks.carry(recorder, function(matrix, key), [(ONE, stored_scalar(matrix, *cell))])


def set_item(function: Any, recorder: Recorder, matrix: Any, key: Any, value: Any) -> None:
    if (cell := cell_of(matrix, key)) is None or not np.isscalar(value):
        rearranged(function, (0, 2), True, recorder, matrix, key, value)
        return
    if not recorder.recording.holds(value) or matrix.dtype.kind not in "fc":
        function(matrix, key, value)
        return
    function(matrix, key, value or 1.0)
    if not value:
        storage.conceal(matrix)
    scalar, (i, j) = callbacks.carry(recorder, matrix.dtype.type(value), [(ONE, value)]), cell
    if matrix.format == "dok":
        matrix._dict[cell] = scalar
    else:
        matrix.data[i][bisect.bisect_left(matrix.rows[i], j)] = scalar


def looked_at(function: Any, recorder: Recorder, matrix: Any) -> Any:
    return function(matrix)


def define(functions: Any, formula: Any, *options: Any) -> None:
    for function in functions:
        recorded(function)(functools.partial(formula, function, *options))


define(storage.CLASSES, constructed)
define(storage.functions_named(*CONVERSIONS), converted)
define(storage.functions_named(*SELECTIONS), rearranged, (0,), False)
define(storage.functions_named("resize"), rearranged, (0,), True)
define(storage.functions_named("setdiag"), rearranged, (0, 1), True)
define(storage.functions_named("__getitem__"), get_item)
define(storage.functions_named("__setitem__"), set_item)
define(storage.functions_named("dtype"), looked_at)
define([getattr(sparse, name) for name in ARRANGEMENTS], rearranged, (0,), False)
