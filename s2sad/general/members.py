"""Finding what a class defines, without running any of it."""

from __future__ import annotations

import functools
import types
from collections.abc import Iterable
from typing import Any

MISSING = object()
BUILT_IN = (types.WrapperDescriptorType, types.MethodDescriptorType)


def first_member(classes: Iterable[type], name: str) -> Any:
    for cls in classes:
        if name in cls.__dict__:
            return cls.__dict__[name]
    return MISSING


def class_attribute(cls: type, name: str) -> Any:
    return first_member(cls.__mro__, name)


def in_python(value: Any, name: str) -> Any:
    """The special method of a value's class, if it is written in Python."""
    found = first_member(type(value).__mro__, name)
    cls = type(found)
    if cls is types.FunctionType:
        return found
    if found is MISSING or found is None or (cls in BUILT_IN and found.__name__ == name):
        return None
    wraps = cls in (*BUILT_IN, staticmethod, classmethod, property) or cls.__module__ == "functools"
    hooks = (class_attribute(cls, hook) for hook in ("__get__", "__call__"))
    return functools.partial(call_member, found) if wraps or types.FunctionType in map(type, hooks) else None


def call_member(member: Any, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A special method that a decorator has made, or that is another name for a built-in one."""
    bind = getattr(type(member), "__get__", None)
    return (bind(member, receiver, type(receiver)) if bind else member)(*args, **kwargs)
