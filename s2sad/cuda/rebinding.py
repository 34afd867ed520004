"""s2sad's own code where it runs uncompiled on device arrays: the same functions, with the runtime's names."""

from __future__ import annotations

import functools
import types
from typing import Any

import numpy as np

from s2sad.cuda.runtime import helpers, library
from s2sad.registry import TEMPLATE_PACKAGE

REBOUND = (f"{TEMPLATE_PACKAGE}.", "s2sad.backends.base")


def rebound(thing: Any) -> Any:
    if thing is np:
        return library.np
    home = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    is_code = isinstance(thing, types.ModuleType | types.FunctionType | type)
    return _copy_of(thing) if is_code and str(home).startswith(REBOUND) else thing


class _Names(dict[str, Any]):
    """A module's globals, each rebound when it is first read."""

    def __init__(self, original: dict[str, Any]) -> None:
        super().__init__({name: value for name, value in original.items() if name.startswith("__")})
        self._original = original

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, rebound(self._original[name]))

    __getattr__ = __missing__


@functools.cache
def _copy_of(thing: Any) -> Any:
    if isinstance(thing, types.ModuleType):
        return _Names(vars(thing))
    if isinstance(thing, type):
        members = {
            name: _member(each) for name, each in vars(thing).items() if isinstance(each, types.FunctionType | property)
        }
        return type(thing.__name__, (thing,), members) if members else thing
    if thing.__name__ in vars(helpers) and thing.__name__ == thing.__qualname__:
        return vars(helpers)[thing.__name__]
    copy = types.FunctionType(thing.__code__, _Names(thing.__globals__), None, thing.__defaults__, thing.__closure__)
    copy.__kwdefaults__ = thing.__kwdefaults__
    return copy


def _member(member: Any) -> Any:
    return property(rebound(member.fget)) if isinstance(member, property) else rebound(member)
