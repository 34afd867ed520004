"""The square of a magnitude is smooth at 0, which only a second derivative can see."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from s2sad.frontend.squares import POWERS, PRODUCTS
from s2sad.general.objects import Arrays, owner


class _Magnitude(NamedTuple):
    value: Any
    square: Any
    call: tuple[Any, ...]
    """The function and its arguments."""
    writes: int


class Squares:
    """The smooth square of each magnitude, for as long as nothing writes that magnitude."""

    def __init__(self) -> None:
        self._known: dict[int, _Magnitude] = {}
        self._writes = 0

    def keep(self, value: Any, square: Any, call: tuple[Any, ...]) -> None:
        self._known[_key(value)] = _Magnitude(value, square, call, self._writes)

    def written(self, array: Any) -> None:
        self._known.pop(_key(array), None)
        self._writes += 1

    def given_by(self, function: Any, args: tuple[Any, ...]) -> Any:
        """None if the call is no such square."""
        if not (self._known and args and (first := self._find(args[0]))):
            return None
        if len(args) != 2:
            squares = function is np.square and len(args) == 1
        elif function in POWERS:
            squares = type(args[1]) in (int, float) and args[1] == 2
        else:
            squares = function in PRODUCTS and _same(first, self._find(args[1]))
        return first.square if squares else None

    def _find(self, value: Any) -> _Magnitude | None:
        found = self._known.get(_key(value))
        return found if found and found.value is value and np.shape(value) == np.shape(found.square) else None


def _key(value: Any) -> int:
    return id(owner(value) if isinstance(value, Arrays.types) else value)


def _same(a: _Magnitude, b: _Magnitude | None) -> bool:
    """Only the writes to tracked arrays are counted, and a sole argument is tracked."""
    if b is None or a is b:
        return a is b
    return a.writes == b.writes and len(a.call) == len(b.call) == 2 and all(map(operator.is_, a.call, b.call))
