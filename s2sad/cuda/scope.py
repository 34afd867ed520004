"""The global names of a module for a GPU: there `np` is the runtime's view of NumPy, and some helpers are its own."""

from __future__ import annotations

import ast
import functools
import json
from typing import Any

from s2sad.cuda.carrying import USES, for_device
from s2sad.cuda.excerpts import RUNTIME, excerpt, runtime_names
from s2sad.cuda.kernels import Kernel
from s2sad.cuda.prelude import prelude_for
from s2sad.printer.imports import import_groups, import_of
from s2sad.printer.scope import Scope

LIBRARIES = ("numpy", "scipy")


def _binding(statement: str) -> tuple[str, str] | None:
    """For an import from NumPy or SciPy: the name that it binds, and the path of what it binds there."""
    (node,) = ast.parse(statement).body
    assert isinstance(node, ast.Import | ast.ImportFrom)
    alias, module = node.names[0], getattr(node, "module", None)
    path = f"{module}.{alias.name}" if module else alias.name
    library = path.partition(".")[0]
    if library not in LIBRARIES:
        return None
    return (alias.asname or alias.name, path) if module or alias.asname else (library, library)


def _computes(helper: Any) -> bool:
    """The checks raise TypeError on purpose, and the lengths of a plan are plain integers."""
    return not helper.__module__.endswith((".checks", ".sizes"))


class DeviceScope(Scope):
    def __init__(self, roots: dict[str, Any], parameters: list[str], *, standalone: bool) -> None:
        super().__init__(roots, parameters)
        self.standalone = standalone
        self.from_runtime = {"np"}
        self.code = ""
        """The module's own functions, once they are all printed."""
        self._kernels: dict[str, tuple[str, Kernel]] = {}
        """By their text, so that equal ones are compiled once."""

    def runtime(self, name: str) -> str:
        self.from_runtime.add(name)
        return self.global_name(name)

    def kernel(self, kernel: Kernel) -> str:
        self.from_runtime.add(kernel.launcher)
        name, _ = self._kernels.setdefault(kernel.source(""), (f"kernel_{len(self._kernels) + 1}", kernel))
        return self.global_name(name)

    def _kernels_text(self) -> list[str]:
        source = "\n".join(kernel.source(name) for name, kernel in self._kernels.values())
        launchers = [
            f"{name} = {kernel.launcher}(CUDA_SOURCE, {', '.join(map(json.dumps, arguments))})"
            for name, kernel in self._kernels.values()
            for arguments in [(name, kernel.loops, *kernel.kinds)]
        ]
        return [f'CUDA_SOURCE = """\n{prelude_for(source)}\n{source}"""', "\n".join(launchers)] if source else []

    def _carry(self, helper: Any) -> None:
        if helper.__name__ in runtime_names():
            self.from_runtime.add(helper.__name__)
        else:
            self.from_runtime.update(USES if _computes(helper) else ())
            super()._carry(helper)

    def _imports(self) -> tuple[list[str], list[str]]:
        """The import statements, and the assignments that take the place of those from NumPy and SciPy."""
        found = {*self.imports, *(import_of(thing, name) for name, thing in self.importable().items())}
        bindings = {line: binding for line in found if (binding := _binding(line))}
        assignments = {
            f'{name} = DeviceLibrary("{library}"){dot}{rest}'
            for name, path in bindings.values()
            for library, dot, rest in [path.partition(".")]
            if name != "np"
        }
        return [line for line in found if line not in bindings], sorted(assignments)

    @functools.cached_property
    def _excerpt(self) -> tuple[list[str], str]:
        return excerpt(self.from_runtime, "\n".join([self.code, *super().footer({}), *self._imports()[1]]))

    def header(self) -> list[str]:
        imports, assignments = self._imports()
        if self.standalone:
            return import_groups([*imports, *self._excerpt[0]])
        names = self.from_runtime | ({"DeviceLibrary"} if assignments else set())
        return import_groups([*imports, *(f"from {RUNTIME}.{runtime_names()[name]} import {name}" for name in names)])

    def footer(self, decorators: dict[str, str]) -> list[str]:
        runtime = [self._excerpt[1]] if self.standalone else []
        texts = super().footer(decorators)
        texts[: len(self.helpers)] = [
            for_device(t) if _computes(h) else t for h, t in zip(self.helpers, texts, strict=False)
        ]
        return [*runtime, *filter(None, ["\n".join(self._imports()[1])]), *texts, *self._kernels_text()]
