"""Finding, or compiling, the derivative whose assumptions hold for a call."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.api.native import Native
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import FUNCTION_PARAMETER, Call
from s2sad.ir.nodes import Program
from s2sad.loading import Loaded
from s2sad.pipeline import Refusal, compiling, derive
from s2sad.printer.module import print_module
from s2sad.request import Request

MOST_SPECIALISATIONS = 64


@dataclass(frozen=True, eq=False)
class Pattern:
    """All about a call that is settled before its values are looked at. Equal patterns are one object."""

    names: tuple[str, ...]
    positional: int
    wrt: tuple[str, ...]
    request: Request
    known: list[Specialisation]


@functools.lru_cache(maxsize=1024)
def pattern_for(
    code: types.CodeType,
    file: str,
    names: tuple[str, ...],
    positional: int,
    wrt: tuple[str, ...],
    request: Request,
    tangents: Any = None,
) -> Pattern:
    """Keyed by code, so that a closure which is made anew for each call is compiled once."""
    return Pattern(names, positional, wrt, request, [])


class Specialisation:
    """The derivative of one function for one set of assumptions, or the refusal to compile it."""

    def __init__(self, call: Call, request: Request) -> None:
        self.request, self.mode = request, request.mode
        self.refusal: DifferentiationError | None = None
        self._program: Program | None = None
        try:
            self._program, self.assumptions = derive(call, request)
        except Refusal as refusal:
            self.refusal, self.assumptions = refusal.error, refusal.assumptions
        else:
            self.module = print_module(self._program, self.mode)
            self.position, self.repeatable = self._program.position, self._program.repeatable
        parameters = [*(argument.name for argument in call.arguments), FUNCTION_PARAMETER]
        self.applies: Callable[..., bool] = self.assumptions.predicate(parameters)

    @functools.cached_property
    def on_numpy(self) -> Loaded:
        return Loaded(self.module)

    @functools.cached_property
    def native(self) -> Native:
        with compiling():
            if "native" not in vars(self):
                assert self._program
                on_host = all(t is np.ndarray for t in self.assumptions.objects.values() if _is_array_class(t))
                vars(self)["native"] = Native(self._program if on_host else None, self.request)
        return vars(self)["native"]  # type: ignore[no-any-return]


def _is_array_class(thing: object) -> bool:
    return isinstance(thing, type) and thing.__name__ == "ndarray"


def specialise(
    function: types.FunctionType, pattern: Pattern, values: tuple[Any, ...], call: Callable[[], Call]
) -> Specialisation:
    for candidate in pattern.known:
        if candidate.applies(*values, function):
            return candidate
    with compiling():
        found = Specialisation(call(), pattern.request)
        pattern.known[:] = [found, *pattern.known[: MOST_SPECIALISATIONS - 1]]
    return found
