"""Finding, or compiling, the module whose assumptions hold for a call."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from s2sad.api.tracebacks import located
from s2sad.cache import load_module
from s2sad.frontend.context import Assumptions
from s2sad.frontend.entry import Argument, Call
from s2sad.pipeline import Request, compiling, derive
from s2sad.printer.module import Module, print_module

MOST_SPECIALISATIONS = 64


class Loaded:
    """A generated module, ready to call."""

    def __init__(self, module: Module) -> None:
        self.module = module
        loaded = load_module(module.entry, module.text, module.supplied)
        self.file, self.entry = str(loaded.__file__), getattr(loaded, module.entry)

    def __call__(self, function: types.FunctionType, values: tuple[Any, ...]) -> Any:
        return self.guarded(self.entry, *values, *[function] * self.module.takes_function)

    def guarded(self, entry: Callable[..., Any], *values: Any) -> Any:
        try:
            return entry(*values)
        except Exception as error:
            found = located(error, self.file, self.module.positions)
            if found is error:
                raise
            raise found from None


class Specialisation:
    """The derivative of one function for one set of kinds and assumptions."""

    def __init__(self, call: Call, request: Request) -> None:
        self.request = request
        self.program, self.assumptions = derive(call, request)
        self.applies = _applicability(self.program.parameters, self.assumptions)

    @functools.cached_property
    def on_numpy(self) -> Loaded:
        return Loaded(print_module(self.program, self.request.mode))


def _applicability(parameters: list[str], assumptions: Assumptions) -> Callable[..., bool]:
    """One function that tests every assumption, since this runs on each call."""
    test = " and ".join(f"({check})" for check in assumptions.checks) or "True"
    namespace = {**assumptions.roots, **assumptions.objects}
    exec(f"def applies({', '.join(parameters)}):\n try: return {test}\n except Exception: return False", namespace)
    return namespace["applies"]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Shape:
    """All about a call that is settled before its values are looked at."""

    names: tuple[str, ...]
    positional: int
    wrt: tuple[str, ...]
    request: Request
    pattern: Any = None
    """Which leaves have a tangent."""


@functools.lru_cache(maxsize=512)
def specialisations(code: types.CodeType, file: str, shape: Shape) -> list[Specialisation]:
    """Keyed by code, so that a closure which is made anew for each call is compiled once."""
    return []


def specialise(
    function: types.FunctionType, shape: Shape, values: tuple[Any, ...], selections: dict[str, Any]
) -> Specialisation:
    known = specialisations(function.__code__, function.__code__.co_filename, shape)
    for candidate in known:
        if candidate.applies(*values, function):
            return candidate
    arguments = [
        Argument(n, v, selections.get(n), i >= shape.positional)
        for i, (n, v) in enumerate(zip(shape.names, values, strict=True))
    ]
    with compiling():
        found = Specialisation(Call(function, tuple(arguments), shape.wrt), shape.request)
        known[:] = [found, *known[: MOST_SPECIALISATIONS - 1]]
    return found
