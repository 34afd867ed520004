"""The functions that take the place of CuPy's: it lacks them, takes fewer arguments, means something else, or waits."""

import importlib
from collections.abc import Callable
from typing import Any

REPLACEMENTS: dict[str, Any] = {}


def instead_of(*paths: str) -> Callable[[Any], Any]:
    """An emitted module carries the function only if it names one of the paths, which must be written out here."""

    def register(function: Any) -> Any:
        REPLACEMENTS.update(dict.fromkeys(paths, function))
        return function

    return register


def of_cupyx(name: str) -> Any:
    return importlib.import_module(f"cupyx.scipy.{name}")
