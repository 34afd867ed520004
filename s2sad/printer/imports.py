"""The import statements of a generated module."""

from __future__ import annotations

import sys
import types
from collections.abc import Iterable
from typing import Any

from s2sad.places import public_place

THIRD_PARTY = ("cupy", "llvmlite", "numba", "numpy", "scipy")


def import_of(thing: Any, name: str) -> str:
    """The statement that binds an object to this name, or nothing if there is none."""
    if isinstance(thing, types.ModuleType):
        known = sys.modules.get(thing.__name__) is thing and all(map(str.isidentifier, thing.__name__.split(".")))
        package, _, last = thing.__name__.rpartition(".")
        if not known or name == thing.__name__:
            return f"import {name}" if known else ""
        return f"from {package} import {name}" if name == last else f"import {thing.__name__} as {name}"
    place = public_place(thing)
    if place is None or "." in place[1] or not import_of(sys.modules[place[0]], ""):
        return ""
    return f"from {place[0]} import {place[1]}" + ("" if place[1] == name else f" as {name}")


def import_groups(statements: Iterable[str]) -> list[str]:
    """Sorted, in the usual three groups."""
    groups: list[list[str]] = [[], [], []]
    for line in sorted(set(statements), key=lambda line: (line.startswith("from"), line)):
        top = line.split()[1].partition(".")[0]
        group = groups[0 if top in sys.stdlib_module_names else 1 if top in THIRD_PARTY else 2]
        source, is_from, name = line.partition(" import ")
        if is_from and group and group[-1].startswith(source + is_from) and " as " not in group[-1] + name:
            group[-1] += f", {name}"
        else:
            group.append(line)
    return ["\n".join(group) for group in groups if group]
