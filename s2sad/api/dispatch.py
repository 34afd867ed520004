"""Finding the derivative whose assumptions hold for a call: in this process, in the cache, or by compiling it."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from s2sad.api.native import Native, numba_version
from s2sad.cache.entries import Lookup, Product, qualified_name
from s2sad.generated import FUNCTION_PARAMETER, Module
from s2sad.loading import Loaded
from s2sad.request import Request

if TYPE_CHECKING:
    from s2sad.frontend.entry import Call

MOST_SPECIALISATIONS = 64


@dataclass(frozen=True, eq=False)
class Pattern:
    """All about a call that is settled before its values are looked at. Equal patterns are one object."""

    names: tuple[str, ...]
    positional: int
    wrt: tuple[str, ...]
    request: Request
    tangents: Any
    known: tuple[list[Specialisation], list[Specialisation]]
    """Those without a native form, and those for which one was asked."""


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
    return Pattern(names, positional, wrt, request, tangents, ([], []))


class Specialisation:
    """The derivative of one function for one set of assumptions, or the refusal to compile it."""

    def __init__(self, product: Product, pattern: Pattern, title: str) -> None:
        self.request, self.mode, self.title = pattern.request, pattern.request.mode, title
        self._product, self.assumptions = product, product.conditions
        self.refusal, self.repeatable = product.refusals.get("numpy"), product.facts.get("repeatable", False)
        self.applies: Callable[..., bool] = self.assumptions.predicate([*pattern.names, FUNCTION_PARAMETER])

    @property
    def module(self) -> Module:
        return self._product.modules["numpy"]

    @functools.cached_property
    def on_numpy(self) -> Loaded:
        return Loaded(self.module)

    @functools.cached_property
    def native(self) -> Native:
        product = self._product
        return Native(product.modules.get("native") or product.refusals["native"], self.request, self.title)


def specialise(
    function: types.FunctionType,
    pattern: Pattern,
    values: tuple[Any, ...],
    call: Callable[[], Call],
    native: bool = False,
) -> Specialisation:
    """`call` is used only if the function must be compiled."""
    native = native or getattr(getattr(getattr(call, "__self__", None), "options", None), "jit", False)
    known = pattern.known[native]
    for candidate in known:
        if candidate.applies(*values, function):
            return candidate
    product = _product(_lookup(function, pattern, values, native), call, pattern.request, native)
    found = Specialisation(product, pattern, qualified_name(function))
    known[:] = [found, *known[: MOST_SPECIALISATIONS - 1]]
    return found


def _lookup(function: types.FunctionType, pattern: Pattern, values: tuple[Any, ...], native: bool) -> Lookup:
    options = {
        "the differentiated arguments": ", ".join(pattern.wrt),
        "the options": repr((pattern.request, pattern.positional, pattern.tangents)),
        "jit": f"Numba {numba_version()}" if native else "off",
    }
    return Lookup(qualified_name(function), function, dict(zip(pattern.names, values, strict=True)), options)


def _product(lookup: Lookup, call: Callable[[], Call], request: Request, native: bool) -> Product:
    if product := lookup.fetch():
        return product
    from s2sad.compilation import compile_call
    from s2sad.pipeline import compiling

    with compiling():
        # Another thread may have compiled it while this one waited.
        if not (product := lookup.fetch()):
            product = compile_call(call(), request, native=native)
            lookup.keep(product)
    return product
