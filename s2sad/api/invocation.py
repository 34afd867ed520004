"""One call of a derivative: native if it can be, else compiled for NumPy, else on the general path."""

from __future__ import annotations

import functools
import types
from dataclasses import dataclass
from typing import Any

from s2sad.api.dispatch import Pattern, specialise
from s2sad.api.native import require_numba
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import EVERY_LEAF
from s2sad.modes.entries import Mode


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
        self.compiled = specialise(function, pattern, values, self.selections)
        self.arguments = (*values, *tangents, function)

    def selections(self) -> dict[str, Any]:
        wrt = self.pattern.wrt
        return dict(zip(wrt, self.tangents, strict=True)) if self.tangents else dict.fromkeys(wrt, EVERY_LEAF)

    def run(self) -> tuple[Any, Any]:
        """The value, and the gradient, pullback or tangent."""
        compiled = self.compiled
        if compiled.refusal:
            return self._instead(compiled.refusal)
        result = compiled.native.run(self.arguments)[0] if self.options.jit else None
        loaded = compiled.native.loaded if result else compiled.on_numpy
        assert loaded
        try:
            value, derivative = result or loaded.run(self.arguments)
        except DifferentiationError as refusal:
            if not compiled.repeatable:
                raise
            return self._instead(refusal)
        return value, functools.partial(loaded.guarded, derivative) if compiled.mode is Mode.PULLBACK else derivative

    def _instead(self, refusal: DifferentiationError, notes: dict[str, str] | None = None) -> tuple[Any, Any]:
        raise refusal.copy() from None

    def source(self) -> str:
        if self.compiled.refusal:
            raise self.compiled.refusal.copy()
        native = self.compiled.native.loaded if self.options.jit else None
        return (native or self.compiled).module.text

    def explain(self) -> str:
        compiled = self.compiled
        if compiled.refusal:
            notes: dict[str, str] = {}
            self._instead(compiled.refusal, notes)
            return "\n".join(f"{function}: {outcome}" for function, outcome in notes.items())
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
