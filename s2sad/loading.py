"""A generated module, ready to call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from s2sad.cache import load_module
from s2sad.printer.module import Module
from s2sad.tracebacks import located


class Loaded:
    def __init__(self, module: Module) -> None:
        self.module = module
        loaded = load_module(module.entry, module.text, module.supplied)
        self.file, self.entry = str(loaded.__file__), getattr(loaded, module.entry)
        self.count = None if module.takes_function else -1
        """How many of a call's arguments the entry takes. The last one is the differentiated function."""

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
