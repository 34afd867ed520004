"""Which arrays on a GPU may have been written. Comparing their numbers instead would make the host wait."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

from s2sad.frontend.externals import library_of
from s2sad.frontend.twins import host_twin
from s2sad.general.objects import Arrays, numbers_in, owner
from s2sad.registry import METHODS, templates_of

READING_METHODS = {"get", "item", "tolist", "view", "astype", "copy", "reshape", "ravel", "flatten", "transpose"}


class Writes:
    """It errs only in taking for written what is not."""

    def __init__(self) -> None:
        self._clock = itertools.count()
        self._latest: dict[int, int] = {}

    def now(self) -> int:
        return next(self._clock)

    def since(self, moment: int, array: Any) -> bool:
        return self._latest.get(id(owner(array)), -1) > moment

    def note(self, *roots: Any) -> None:
        """Every array that can be reached from these may be written now."""
        for each in numbers_in(roots):
            if type(each) is Arrays.device:
                self._latest[id(owner(each))] = self.now()

    def noting(self, function: Any, run: Callable[..., Any]) -> Callable[..., Any]:
        """`run` does the function's work out of the recorder's sight."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if not _shows_its_writes(function, args, kwargs):
                self.note(function, getattr(function, "__self__", None), args, kwargs)
                return run(*args, **kwargs)
            result = run(*args, **kwargs)
            operands = [*_arrays(getattr(function, "__self__", None)), *args, *kwargs.values()]
            if result is None:
                self.note(operands)
                return None
            # The first operand comes back as a view, and unwritten, unless the call asks to do without a copy.
            is_in_place = kwargs.get("copy") is False or any(each is False for each in args) or "out" in kwargs
            outputs = operands if is_in_place and function.__name__ not in READING_METHODS else operands[1:]
            given = {id(owner(part)) for each in outputs for part in _arrays(each)}
            self.note([part for part in _arrays(result) if id(owner(part)) in given])
            return result

        return call


def _arrays(value: Any) -> list[Any]:
    return [part for part in (value if isinstance(value, tuple) else [value]) if type(part) is Arrays.device]


def _shows_its_writes(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """A function of NumPy's that writes returns that array or None, unless it is told that it may overwrite."""
    overwrites = any(each is True for each in args) or any(name.startswith("overwrite") for name in kwargs)
    if overwrites or any(callable(each) and not isinstance(each, type) for each in (*args, *kwargs.values())):
        return False
    if type(getattr(function, "__self__", None)) is Arrays.device:
        return function.__name__ in READING_METHODS or function.__name__ in METHODS
    known = host_twin(function, len(args)) or function
    return bool(templates_of(known)) and library_of(known) in ("numpy", "scipy", "math", "cmath", "builtins", "s2sad")


def differ(pairs: list[tuple[Any, Any]]) -> bool:
    """Whether the two arrays of any pair have different numbers, for one wait at most."""
    if any(a.shape != b.shape for a, b in pairs):
        return True
    return bool(functools.reduce(operator.or_, (((a != b) & ((a == a) | (b == b))).any() for a, b in pairs), False))
