"""Finding the derivative whose assumptions hold for a call: in this process, in the cache, or by compiling it."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from s2sad.cache.entries import Lookup, Product, qualified_name
from s2sad.dispatch.native import Form, Native, Thin, numba_version
from s2sad.generated import FUNCTION_PARAMETER, Module
from s2sad.loading import Loaded
from s2sad.postponement import Usage, is_postponement
from s2sad.request import Mode, Request
from s2sad.trees import EVERY_LEAF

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

    def call(self, function: types.FunctionType, values: tuple[Any, ...], tangents: tuple[Any, ...] = ()) -> Call:
        """For the compiler, which this loads."""
        from s2sad.frontend.entry import Argument, Call

        chosen = dict(zip(self.wrt, tangents, strict=True)) if tangents else dict.fromkeys(self.wrt, EVERY_LEAF)
        named = enumerate(zip(self.names, values, strict=True))
        arguments = tuple(Argument(name, value, chosen.get(name), i >= self.positional) for i, (name, value) in named)
        return Call(function, arguments, self.wrt)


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
        self.pattern, self.request, self.mode, self.title = pattern, pattern.request, pattern.request.mode, title
        self._product, self.assumptions = product, product.conditions
        self.refusal, self.repeatable = product.refusals.get("numpy"), product.facts.get("repeatable", False)
        self.usage = Usage()
        self.on_gpu: bool = product.facts.get("on_gpu", False)
        self.lent: list[str] = product.facts.get("lent", [])
        self.applies: Callable[..., bool] = self.assumptions.predicate([*pattern.names, FUNCTION_PARAMETER])

    @property
    def module(self) -> Module:
        return self._product.modules["numpy"]

    @functools.cached_property
    def on_numpy(self) -> Loaded:
        loaded = Loaded(self.module)
        if self.repeatable and not self.on_gpu:
            loaded.skip_checks()
        return loaded

    @functools.cached_property
    def native(self) -> Native:
        return Native(_native_form(self._product), self.title, self._variant)

    def _variant(self, thin: Thin, arguments: tuple[Any, ...]) -> Form:
        pattern, count = self.pattern, len(self.pattern.names)
        values, tangents, function = arguments[:count], arguments[count:-1], arguments[-1]
        call = functools.partial(pattern.call, function, values, tangents)
        return _native_form(_product(_lookup(function, pattern, values, thin), call, pattern.request, thin))


def _native_form(product: Product) -> Form:
    return product.modules.get("native") or product.refusals.get("native") or product.refusals["numpy"]


def specialise(
    function: types.FunctionType,
    pattern: Pattern,
    values: tuple[Any, ...],
    call: Callable[[], Call],
    native: bool = False,
    was_postponed: bool = False,
) -> Specialisation:
    """`call` is used only if the function must be compiled."""
    known = pattern.known[native]
    for candidate in known:
        if candidate.applies(*values, function) and not (was_postponed and is_postponement(candidate.refusal)):
            return candidate
    thin: Thin | None = frozenset() if native else None
    request, lookup = pattern.request, _lookup(function, pattern, values, thin, was_postponed)
    may_postpone = not (was_postponed or native or request.checkpoint or request.inner or request.mode is Mode.VALUE)
    product = _product(lookup, lambda: replace(call(), may_postpone=may_postpone), request, thin)
    found = Specialisation(product, pattern, qualified_name(function))
    known[:] = [found, *known[: MOST_SPECIALISATIONS - 1]]
    return found


def _lookup(
    function: types.FunctionType, pattern: Pattern, values: tuple[Any, ...], thin: Thin | None, in_full: bool = False
) -> Lookup:
    options = {
        "the differentiated arguments": ", ".join(pattern.wrt),
        "the options": repr((pattern.request, pattern.positional, pattern.tangents)),
        "jit": "off" if thin is None else f"Numba {numba_version()}",
        "the broadcast axes of length 1": repr(sorted(thin or ())),
        "installed code": "compiled in full" if in_full else "may wait",
    }
    return Lookup(qualified_name(function), function, dict(zip(pattern.names, values, strict=True)), options)


def _product(lookup: Lookup, call: Callable[[], Call], request: Request, thin: Thin | None) -> Product:
    """It has a native form unless `thin` is None."""
    if product := lookup.fetch():
        return product
    from s2sad.dispatch.compilation import compile_call
    from s2sad.pipeline import compiling

    with compiling():
        # Another thread may have compiled it while this one waited.
        if not (product := lookup.fetch()):
            product = compile_call(call(), request, thin)
            lookup.keep(product)
    return product
