"""Making an instance, with `__new__` and `__init__` recorded."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from s2sad.general import functions, text
from s2sad.general.objects import CONTAINERS
from s2sad.general.recorder import Recorder

IMMUTABLE = (float, complex, np.ndarray, np.generic, tuple, frozenset, str, bytes)
"""Their `__new__` consumes its arguments."""


def instantiate(recorder: Recorder, cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What `type.__call__` does."""
    python_new, python_init = (type(hook) is types.FunctionType for hook in (cls.__new__, cls.__init__))
    if issubclass(cls, BaseException):
        text.shown(recorder, args)
    if python_new and issubclass(cls, tuple) and cls.__new__.__code__.co_filename == "<string>" and not python_init:
        return cls(*args, **kwargs)
    if not (python_new or python_init or issubclass(cls, CONTAINERS)):
        return functions.call_opaque(recorder, cls, args, kwargs)
    if python_new or issubclass(cls, IMMUTABLE) or not (cls.__new__ is object.__new__ or issubclass(cls, CONTAINERS)):
        instance = recorder.call(cls.__new__, cls, *args, **kwargs)
    else:
        instance = cls.__new__(cls, *args, **kwargs)
    if isinstance(instance, cls) and type(instance).__init__ is not object.__init__:
        recorder.call(type(instance).__init__, instance, *args, **kwargs)
    return instance
