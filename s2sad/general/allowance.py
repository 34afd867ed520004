"""How much installed code one call compiles. Each callee may be small, and all together take many seconds.

A pair counts whether it was compiled now or found in a cache, so that each run takes the same paths.
"""

from __future__ import annotations

import functools
import itertools
import types
from typing import Any

import gast

from s2sad.errors import DifferentiationError
from s2sad.frontend.calls import is_installed
from s2sad.frontend.externals import FIXED_LIBRARIES, library_of
from s2sad.frontend.source import Node, source_of
from s2sad.general.objects import names_in, numbers_in
from s2sad.general.pairs import Outcome, Pair
from s2sad.postponement import is_postponement

MOST_STATEMENTS = 2_000
"""Of derivative code. Making this many takes about a second."""
STATEMENTS_PER_POSTPONEMENT = 500
LONG_DATA = 1_000


class Allowance:
    def __init__(self) -> None:
        self._left = MOST_STATEMENTS
        self._met: dict[int, Outcome] = {}

    def charge(self, function: types.FunctionType, outcome: Outcome) -> None:
        if id(outcome) not in self._met and _counts(function):
            self._met[id(outcome)] = outcome
            wasted = STATEMENTS_PER_POSTPONEMENT * is_postponement(outcome)
            self._left -= outcome.statements if isinstance(outcome, Pair) else wasted

    def puts_off(self, function: types.FunctionType, values: tuple[Any, ...]) -> bool:
        return self._left < 0 and _counts(function) and not _may_run_long(function, values)


def _counts(function: types.FunctionType) -> bool:
    return is_installed(function) and library_of(function) not in FIXED_LIBRARIES


def _may_run_long(function: types.FunctionType, values: tuple[Any, ...]) -> bool:
    """A loop that has begun step by step must end so. Only one over a short table is known to end soon."""
    try:
        syntax = _classes_in(source_of(function).node)
    except DifferentiationError:
        return True
    if gast.While in syntax or "range" in names_in(function.__code__):
        return True
    sizes = (getattr(number, "size", 1) for number in numbers_in(values))
    loops = gast.For in syntax or gast.comprehension in syntax
    return loops and any(total > LONG_DATA for total in itertools.accumulate(sizes))


@functools.cache
def _classes_in(function: Node) -> frozenset[type]:
    return frozenset(map(type, gast.walk(function)))
