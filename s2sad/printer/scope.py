"""The global names of a generated module: its imports, and the helpers that it carries."""

from __future__ import annotations

import ast
import builtins
import enum
import functools
import inspect
import sys
import textwrap
import types
from typing import Any

import numpy as np

from s2sad.ir.nodes import Subroutine
from s2sad.places import public_place
from s2sad.printer.imports import import_groups, import_of
from s2sad.registry import TEMPLATE_PACKAGE


class Scope:
    def __init__(self, roots: dict[str, Any], parameters: list[str]) -> None:
        self.roots, self.parameters = dict(roots), set(parameters)
        self.used_roots: dict[str, None] = {}
        self.imports: set[str] = set()
        self.helpers: dict[Any, None] = {}
        self.aliases: dict[str, str] = {}
        self.names: set[str] = set()
        self.subroutines: dict[Subroutine, str] = {}
        self._references: dict[tuple[int, int], tuple[Any, str]] = {}
        """Each holds until there are more parameters, which may hide a name."""

    def global_name(self, name: str) -> str:
        """How a function reaches a global, even if it has a parameter of the same name."""
        alias = name
        while alias in self.parameters:
            alias += "_"
        if alias != name:
            self.aliases[alias] = name
        self.names.add(alias)
        return alias

    def namespace(self) -> str:
        """The local variable that holds NumPy or CuPy."""
        name = "xp"
        while name in self.parameters:
            name += "_"
        return name

    def subroutine(self, subroutine: Subroutine) -> str:
        if subroutine not in self.subroutines:
            name = f"linearize_{subroutine.name}"
            while name in self.subroutines.values():
                name += "_"
            self.subroutines[subroutine] = name
        return self.global_name(self.subroutines[subroutine])

    def symbol(self, text: str) -> str:
        root = text.partition(".")[0].partition("[")[0]
        if root in self.roots:
            self.used_roots[root] = None
            self.names.add(root)
        return text

    def module(self, name: str) -> str:
        top, dot, rest = name.partition(".")
        self.imports.add("import numpy as np" if top == "numpy" else f"import {name}")
        return self.global_name("np" if top == "numpy" else top) + dot + rest

    def reference(self, thing: Any) -> str:
        """An expression for a function, class or other object."""
        key = (id(thing), len(self.parameters))
        if key not in self._references:
            self._references[key] = thing, self._reference(thing)
        return self._references[key][1]

    def _reference(self, thing: Any) -> str:
        if _is_helper(thing) and not _is_stand_in(thing):
            self._carry(thing)
            return self.global_name(thing.__name__)
        if getattr(builtins, own_name := getattr(thing, "__name__", ""), None) is thing:
            return self.global_name(own_name)
        if isinstance(thing, types.ModuleType):
            return self.module(thing.__name__)
        if isinstance(thing, enum.Enum):
            return f"{self.reference(type(thing))}.{thing.name}"
        owner = getattr(thing, "__objclass__", None) or getattr(thing, "__self__", None)
        if isinstance(owner, np.ufunc | type):
            return f"{self.reference(owner)}.{own_name}"
        for name, known in self.roots.items():
            if known is thing:
                return self.symbol(name)
        place = public_place(thing)
        if place and place[0].partition(".")[0] in ("numpy", "scipy", *sys.stdlib_module_names):
            return f"{self.module(place[0])}.{place[1]}"
        name = getattr(thing, "__name__", type(thing).__name__.lower())
        while name in self.roots or name in self.parameters or not name.isidentifier():
            name = f"{name}_" if name.isidentifier() else "constant"
        self.roots[name] = thing
        return self.symbol(name)

    def _carry(self, helper: Any) -> None:
        if helper in self.helpers:
            return
        self.helpers[helper] = None
        namespace = vars(sys.modules[helper.__module__])
        for name in _helper_source(helper)[1]:
            found = namespace.get(name)
            if _is_helper(found):
                self._carry(found)
            elif isinstance(found, types.ModuleType):
                self.imports.add(import_of(found, name))
            elif name in namespace and (place := public_place(found)):
                self.imports.add(f"from {place[0]} import {place[1]}" + (f" as {name}" if name != place[1] else ""))
            elif name in namespace:
                self.aliases[name] = repr(found)
            self.names.add(name) if name in namespace else None

    def unreachable(self) -> dict[str, Any]:
        """The objects that no import statement can reach, and that whoever loads the module must supply."""
        return {name: self.roots[name] for name in self.used_roots if import_of(self.roots[name], name) == ""}

    def importable(self) -> dict[str, Any]:
        return {name: self.roots[name] for name in self.used_roots if import_of(self.roots[name], name)}

    def header(self) -> list[str]:
        return import_groups({*self.imports, *(import_of(thing, name) for name, thing in self.importable().items())})

    def footer(self, decorators: dict[str, str]) -> list[str]:
        aliases = "\n".join(f"{alias} = {name}" for alias, name in sorted(self.aliases.items()))
        helpers = [
            f"{decorators.get(each.__module__, '')}\n{_helper_source(each)[0]}".lstrip() for each in self.helpers
        ]
        return [*helpers, *([aliases] if aliases else [])]


def _is_helper(thing: Any) -> bool:
    defined = isinstance(thing, types.FunctionType | type)
    return defined and thing.__module__.startswith((TEMPLATE_PACKAGE, "s2sad.native."))


def _is_stand_in(helper: Any) -> bool:
    """A template's class that the general path is handed. It needs the class itself, whose methods it can follow."""
    is_class = isinstance(helper, type) and not issubclass(helper, Exception)
    return is_class and helper.__module__.startswith(TEMPLATE_PACKAGE)


@functools.cache
def _helper_source(helper: Any) -> tuple[str, list[str]]:
    """A helper's text without its decorators and annotations, and the names that it uses."""
    lines = textwrap.dedent(inspect.getsource(helper)).splitlines()
    (node,) = ast.parse("\n".join(lines)).body
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    body = [line.partition("  # type: ignore")[0].partition("  # noqa")[0] for line in lines[node.body[0].lineno - 1 :]]
    header = lines[node.lineno - 1]
    if isinstance(node, ast.FunctionDef):
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        header = f"def {node.name}({ast.unparse(node.args)}):"
    parts = [*node.body, *([node.args] if isinstance(node, ast.FunctionDef) else node.bases)]
    names = [name.id for part in parts for name in ast.walk(part) if isinstance(name, ast.Name)]
    local = (
        set(helper.__code__.co_varnames + helper.__code__.co_cellvars) if isinstance(node, ast.FunctionDef) else set()
    )
    return "\n".join([header, *body]), [name for name in dict.fromkeys(names) if name not in local]
