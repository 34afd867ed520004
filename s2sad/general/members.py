"""Finding what a class defines, without running any of it."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any

MISSING = object()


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
    return found if type(found) is types.FunctionType else None
