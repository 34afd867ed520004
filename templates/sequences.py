"""Built-in functions of sequences, as the loops that they are."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from s2sad.registry import composite, constant, helper

constant(len)


def list_of(iterable: Iterable[Any]) -> list[Any]:
    return [item for item in iterable]


def extend(items: list[Any], more: Iterable[Any]) -> None:
    for item in list(more):
        items.append(item)


def joined(first: list[Any], second: list[Any]) -> list[Any]:
    items = list(first)
    extend(items, second)
    return items


def repeated(items: list[Any], count: int) -> list[Any]:
    return [item for _ in range(count) for item in items]


@helper
def slice_bounds(index: slice, length: int) -> tuple[int, int, int]:
    return index.indices(length)


constant(slice_bounds)


def list_slice(items: list[Any], index: slice) -> list[Any]:
    start, stop, step = slice_bounds(index, len(items))
    return [items[i] for i in range(start, stop, step)]


@composite(sum)
def builtin_sum(iterable: Iterable[Any], /, start: Any = 0) -> Any:
    total = start
    for item in iterable:
        total = total + item
    return total


@composite(math.prod)
def product(iterable: Iterable[Any], /, *, start: Any = 1) -> Any:
    result = start
    for item in iterable:
        result = result * item
    return result


def candidates(args: tuple[Any, ...]) -> Any:
    items = list(args[0]) if len(args) == 1 else args
    if len(items) == 0:
        raise ValueError("max() or min() of an empty sequence")
    return items


def extreme(items: Any, key: Any, beats: Any) -> Any:
    """The first of the best. The key is called once for each item, since it may draw or count."""
    best = items[0]
    if key is None:
        for item in items[1:]:
            best = item if beats(item, best) else best
        return best
    record = key(best)
    for item in items[1:]:
        score = key(item)
        best, record = (item, score) if beats(score, record) else (best, record)
    return best


@composite(max)
def builtin_max(*args: Any, key: Any = None) -> Any:
    return extreme(candidates(args), key, operator.gt)


@composite(min)
def builtin_min(*args: Any, key: Any = None) -> Any:
    return extreme(candidates(args), key, operator.lt)


@composite(any)
def builtin_any(iterable: Iterable[Any], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@composite(all)
def builtin_all(iterable: Iterable[Any], /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def as_vector(items: Any) -> Any:
    return np.concatenate([np.ravel(item) for item in items])
