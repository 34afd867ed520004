"""Plain Python for built-ins that would compute out of the recorder's sight. These are recorded step by step."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from s2sad.general.members import call_member
from s2sad.templates import sequences
from s2sad.templates.checks import NotDifferentiable


def accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = initial
    if total is not None:
        yield total
    for item in iterable:
        total = item if total is None else (func or operator.add)(total, item)
        yield total


def starmap(function: Callable[..., Any], iterable: Iterable[Any]) -> Iterator[Any]:
    return (function(*args) for args in iterable)


def chain_from_iterable(iterables: Iterable[Any]) -> Iterator[Any]:
    return (item for iterable in iterables for item in iterable)


def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


def backwards(sequence: Any) -> Iterator[Any]:
    return (sequence[i] for i in range(len(sequence) - 1, -1, -1))


def nested_lists(a: Any) -> Any:
    if np.ndim(a):
        return [nested_lists(row) for row in a]
    return complex(a) if np.iscomplexobj(a) else float(a)


def ndenumerate(arr: Any) -> Iterator[Any]:
    array = np.asarray(arr)
    return ((index, array[index]) for index in np.ndindex(array.shape))


def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1) -> Any:
    return np.array(list(itertools.islice(iter, None if count < 0 else count)), dtype)


def vectorized(self: Any, *args: Any, **kwargs: Any) -> Any:
    if self.excluded or self.signature:
        raise NotDifferentiable("np.vectorize with `excluded` or `signature` has no derivative rule")
    arrays = np.broadcast_arrays(*args, *kwargs.values())
    if not arrays[0].size:
        if not self.otypes:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        empty = [np.zeros(arrays[0].shape, dtype) for dtype in self.otypes]
        return tuple(empty) if len(empty) > 1 else empty[0]
    rows = list(zip(*[array.ravel().tolist() for array in arrays], strict=True))
    if not self.otypes:
        # NumPy calls the function once more, on its own scalars, to learn the dtypes.
        rows[: int(self.cache)] = [tuple(array.flat[0] for array in arrays)]
    results = [self.pyfunc(*row[: len(args)], **dict(zip(kwargs, row[len(args) :], strict=True))) for row in rows]
    columns = list(zip(*results, strict=True)) if isinstance(results[0], tuple) else [results]
    dtypes = self.otypes or [np.asarray(column[0]).dtype for column in columns]
    size, shape = arrays[0].size, arrays[0].shape
    outputs = [np.array(column[-size:], dtype).reshape(shape) for column, dtype in zip(columns, dtypes, strict=True)]
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


STANDINS: dict[Any, Callable[..., Any]] = {
    call_member: call_member,
    sum: sequences.builtin_sum,
    math.prod: sequences.product,
    itertools.accumulate: accumulate,
    itertools.starmap: starmap,
    itertools.chain.from_iterable: chain_from_iterable,
    itertools.count: count,
    np.ndenumerate: ndenumerate,
    np.fromiter: fromiter,
    np.vectorize.__call__: vectorized,
}
