"""What must hold, on each call, for a derivative to be right."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


class Namespace:
    """Presents globals that belong to no importable module as attributes."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.__dict__ = names


def member_count(cls: type) -> int:
    """Without those that Python adds to a class when they are first asked for."""
    return len(vars(cls).keys() - {"__annotations__", "__annotations_cache__", "__annotate_func__", "__slotnames__"})


@dataclass
class Conditions:
    roots: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, None] = field(default_factory=dict)
    """The guards and the identities of functions, as expressions over `objects` that are quick to test."""
    objects: dict[str, Any] = field(default_factory=dict)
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
