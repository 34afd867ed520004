"""One call of a derivative: native if it can be, else compiled for NumPy, else on the general path."""

from __future__ import annotations

import functools
import types
from dataclasses import dataclass
from typing import Any

from s2sad.api.dispatch import Pattern, specialise
from s2sad.api.native import require_numba
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import EVERY_LEAF, Argument, Call
from s2sad.general.entry import GeneralCall
from s2sad.request import Mode


@dataclass(frozen=True)
class Options:
    has_aux: bool = False
    jit: bool = False
    strict: bool = False
    backend: None = None

    def __post_init__(self) -> None:
        if self.backend is not None:
            raise ValueError("backend must be None: s2sad has no other backends yet")
        if self.jit:
            require_numba()


class Invocation:
    def __init__(
        self,
        function: types.FunctionType,
        pattern: Pattern,
        values: tuple[Any, ...],
        options: Options,
        tangents: tuple[Any, ...] = (),
    ) -> None:
        self.function, self.pattern, self.values, self.options, self.tangents = (
            function,
            pattern,
            values,
            options,
            tangents,
        )
        self.compiled = specialise(function, pattern, values, self.call)
        self.arguments = (*values, *tangents, function)

    def call(self) -> Call:
        pattern, wrt = self.pattern, self.pattern.wrt
        chosen = dict(zip(wrt, self.tangents, strict=True)) if self.tangents else dict.fromkeys(wrt, EVERY_LEAF)
        named = enumerate(zip(pattern.names, self.values, strict=True))
        arguments = tuple(
            Argument(name, value, chosen.get(name), i >= pattern.positional) for i, (name, value) in named
        )
        return Call(self.function, arguments, wrt)

    def run(self) -> tuple[Any, Any]:
        """The value, and the gradient, pullback or tangent."""
        compiled = self.compiled
        if compiled.refusal:
            return self._general(compiled.refusal).run()
        result = compiled.native.run(self.arguments)[0] if self.options.jit else None
        loaded = compiled.native.loaded if result else compiled.on_numpy
        assert loaded
        try:
            value, derivative = result or loaded.run(self.arguments)
        except DifferentiationError as error:
            if not compiled.repeatable:
                raise
            refusal = error
        else:
            is_pullback = compiled.mode is Mode.PULLBACK
            return value, functools.partial(loaded.guarded, derivative) if is_pullback else derivative
        return self._general(refusal).run()

    def _general(self, refusal: DifferentiationError) -> GeneralCall:
        if self.options.strict:
            raise refusal.copy() from None
        return GeneralCall(self.call(), self.pattern.request, refusal)

    def source(self) -> str:
        if self.compiled.refusal:
            raise self.compiled.refusal.copy()
        native = self.compiled.native.loaded if self.options.jit else None
        return (native or self.compiled).module.text

    def explain(self) -> str:
        compiled = self.compiled
        if compiled.refusal:
            general = self._general(compiled.refusal)
            general.run()
            return "\n".join(general.notes())
        outcome = detail = "compiled"
        if self.options.jit:
            result, reason = compiled.native.run(self.arguments)
            where = compiled.native.position
            outcome = "native" if result else "compiled"
            detail = outcome if result else f"compiled, and runs on NumPy because {reason}"
            detail += f"\n    {where}: {where.text}" if where and not result else ""
        root, *others = compiled.assumptions.functions.items()
        inlined = [f"{function}: {note or f'{outcome}, inside its caller'}" for function, note in others]
        return "\n".join([f"{root[0]}: {detail}", *inlined])
