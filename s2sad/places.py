"""Where an import statement finds an object."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

from s2sad.conditions import Namespace

ACCELERATORS = ("_operator", "_functools", "_warnings", "_heapq")
"""Functions such as operator.add name the private C module that they are written in."""


def public_place(thing: Any) -> tuple[str, str] | None:
    """The shortest module path that offers an object, and its name there."""
    name = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", None)
    if not name:
        return None
    for module in [*packages_of(thing), "numpy", "scipy.special"]:
        for each in dict.fromkeys((name, getattr(thing, "__name__", name))):
            if module in sys.modules and found_in(sys.modules[module], str(each)) is thing:
                return module, str(each)
    return None


def packages_of(thing: Any) -> list[str]:
    """The module that defines something, after the packages around it."""
    module = str(getattr(thing, "__module__", None) or "")
    parts = (module[1:] if module in ACCELERATORS else module).split(".")
    return [".".join(parts[: i + 1]) for i in range(len(parts))]


def found_in(module: types.ModuleType, path: str) -> Any:
    first, *rest = path.split(".")
    return functools.reduce(lambda owner, name: getattr(owner, name, None), rest, vars(module).get(first))


def home_of(names: dict[str, Any]) -> types.ModuleType | Namespace:
    """The object whose attributes are these globals."""
    module = sys.modules.get(str(names.get("__name__")))
    return module if module is not None and vars(module) is names else Namespace(names)
