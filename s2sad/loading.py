"""A generated module, ready to call."""

from __future__ import annotations

import linecache
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.cache.storage import Storage, digest
from s2sad.generated import CHECK, Module
from s2sad.tracebacks import located


def load_module(module: Module) -> types.ModuleType:
    """What runs is the text itself. The file is there for tracebacks and debuggers."""
    storage, text = Storage(), str(module.text)
    path = storage.module_path(module.entry, digest(text))
    if not storage.write(path, text.encode()):
        linecache.cache[str(path)] = (len(text), None, text.splitlines(keepends=True), str(path))
    loaded = types.ModuleType(path.stem.replace("-", "_"))
    vars(loaded).update(module.supplied, __file__=str(path))
    exec(compile(text, path, "exec", dont_inherit=True), vars(loaded))
    return loaded


class Loaded:
    def __init__(self, module: Module) -> None:
        self.module, self.namespace = module, load_module(module)
        self.file, self.entry = str(self.namespace.__file__), getattr(self.namespace, module.entry)
        self.gradient = getattr(self.namespace, module.entry.removeprefix("value_and_"), self.entry)
        """In Mode.GRADIENT: the function that gives the gradient alone, and may skip work that only the value needs."""
        self.count = None if module.takes_function else -1
        """How many of a call's arguments the entry takes. The last one is the differentiated function."""

    def skip_checks(self) -> None:
        """For a caller that has tested the conditions, which cover all that the module checks, on NumPy's arrays."""
        vars(self.namespace)[CHECK] = lambda *_: np

    def run(self, arguments: tuple[Any, ...]) -> Any:
        return self.guarded(self.entry, *arguments[: self.count])

    def guarded(self, entry: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return entry(*arguments)
        except Exception as error:
            found = self.located(error)
            if found is error:
                raise
            raise found from None

    def located(self, error: Exception) -> Exception:
        return located(error, self.file, self.module.positions)
