"""What a program assumes of the world outside it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from s2sad.ir.nodes import Block, Guard, Input, Var


@dataclass
class Assumptions:
    """What the program reads from outside, and all that must hold for it to be right."""

    roots: dict[str, Any] = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    prologue: Block = field(default_factory=list)
    guards: dict[Guard, None] = field(default_factory=dict)
    checks: dict[str, None] = field(default_factory=dict)
    """The guards and the identities of functions, as expressions over `objects` that are quick to test."""
    objects: dict[str, Any] = field(default_factory=dict)
    read_at_entry: dict[str, Var] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)
    """The Python functions that were met, each with a note if it was not inlined."""

    def name(self, thing: object) -> str:
        name = f"_{id(thing)}"
        self.objects[name] = thing
        return name

    def function(self, parameters: list[str], expression: str) -> Callable[..., Any]:
        """An expression over the parameters, roots and objects. It gives None if it raises."""
        namespace = {**self.roots, **self.objects}
        exec(f"def test({', '.join(parameters)}):\n try: return {expression}\n except Exception: pass", namespace)
        return namespace["test"]  # type: ignore[no-any-return]

    def predicate(self, parameters: list[str]) -> Callable[..., bool]:
        """One function that tests every assumption, since this runs on each call."""
        return self.function(parameters, " and ".join(f"({check})" for check in self.checks) or "True")
