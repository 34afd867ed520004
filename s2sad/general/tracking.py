"""Which objects carry a derivative. A scalar is known by its identity, and an array by its memory."""

from __future__ import annotations

import gc
import inspect
import logging
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.frontend.source import is_library

SCALARS = frozenset({float, complex, np.float16, np.float32, np.float64, np.longdouble})
SCALARS |= {np.complex64, np.complex128, np.clongdouble}
INERT = frozenset({int, bool, str, bytes, type(None), np.int64, np.bool_, slice, range, types.EllipsisType})
_NEVER_HOLD = (type, types.ModuleType, types.CodeType, types.FrameType, np.generic, np.dtype, np.ufunc, logging.Logger)


def owner(array: Any) -> Any:
    """The array whose memory this one is a view of."""
    found, link = array, array.base
    while link is not None:
        found = link if isinstance(link, np.ndarray) else found
        link = link.obj if isinstance(link, memoryview) else getattr(link, "base", None)
    return found


class Tracker:
    def __init__(self) -> None:
        self.scalars: dict[int, Any] = {}
        self.memory: dict[int, np.ndarray[Any, Any]] = {}
        """Both keep their objects alive, so that no identity is ever used twice."""

    def holds(self, value: Any) -> bool:
        """Whether a number, an array, or a flat list of them carries a derivative."""
        if type(value) in SCALARS:
            return id(value) in self.scalars
        if isinstance(value, np.ndarray):
            return id(value if value.base is None else owner(value)) in self.memory
        return type(value) in (list, tuple) and any(map(self.holds, value))

    def add(self, value: Any) -> None:
        if isinstance(value, np.ndarray):
            memory = owner(value)
            self.memory[id(memory)] = memory
        else:
            self.scalars[id(value)] = value

    def reaches(self, *roots: Any) -> bool:
        """Whether code that is given these objects could come upon a derivative."""
        return next(self.reachable(*roots), None) is not None

    def reachable(self, *roots: Any) -> Iterator[Any]:
        pending, seen = list(roots), {}
        while pending and (self.scalars or self.memory):
            thing = pending.pop()
            cls = type(thing)
            if cls in INERT or id(thing) in seen:
                continue
            seen[id(thing)] = thing
            if cls in SCALARS or cls is np.ndarray:
                if self.holds(thing):
                    yield thing
                elif cls is np.ndarray and thing.dtype.hasobject:
                    pending += thing.tolist() if thing.ndim else [thing.item()]
            elif cls in (tuple, list):
                pending += reversed(thing)
            elif isinstance(thing, np.ndarray):
                pending += [thing.view(np.ndarray), getattr(thing, "__dict__", None)]
            elif not isinstance(thing, _NEVER_HOLD) and not getattr(cls, "is_recorder", False):
                pending += _referents(thing)


def _referents(thing: Any) -> list[Any]:
    if isinstance(thing, types.FunctionType):
        names = [] if is_library(thing) else _names(thing.__code__)
        used_globals = [thing.__globals__.get(name) for name in names]
        return [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, *used_globals]
    if isinstance(thing, types.GeneratorType):
        return [each for each in gc.get_referents(thing) if not _is_globals(each)]
    if isinstance(thing, np.flatiter):
        return [thing.base]
    if isinstance(thing, np.nditer | np.broadcast):
        return list(thing.operands if isinstance(thing, np.nditer) else thing.iters)
    found: list[Any] = gc.get_referents(thing)
    return [each for each in found if not _is_globals(each)]


def _is_globals(thing: Any) -> bool:
    return type(thing) is dict and ("__builtins__" in thing or "__build_class__" in thing)


def _names(code: types.CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))]
