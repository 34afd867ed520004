"""Calling a method that is not written in Python."""

from __future__ import annotations

import operator
import types
from typing import Any

import numpy as np

from s2sad.general import attributes, classes, cursors, functions, iteration, movers, primitives, subscripts, text
from s2sad.general.members import BUILT_IN
from s2sad.general.objects import SCALARS, Arrays
from s2sad.general.operators import is_numeric
from s2sad.general.recorder import Recorder
from s2sad.general.standins import nested_lists
from s2sad.general.watching import watched
from s2sad.ir.kinds import is_number
from s2sad.registry import METHODS

VIEW_METHODS = {"reshape", "ravel", "transpose", "squeeze", "swapaxes", "view", "diagonal", "__array__"}
LOOKING_METHODS = {"is_integer", "setflags", "__len__", "__array_namespace__", "__bool__", "__eq__", "__hash__"}
LOOKING_METHODS |= {"__lt__", "__le__", "__gt__", "__ge__", "__ne__", "__int__", "__round__", "__array_finalize__"}
OBJECT_MOVERS = {"item", "tolist", "copy", "flatten", "__copy__", *VIEW_METHODS} - {"__array__"}
"""On an array of objects these only move references."""
SHOWING_METHODS = {"__repr__", "__str__", "__format__"}
BINDING = (types.FunctionType, classmethod, staticmethod, *BUILT_IN)
FIELDS = (types.MemberDescriptorType, types.GetSetDescriptorType)
AS_FUNCTIONS = {"__array__": np.array, "__float__": float, "__abs__": abs, "__iter__": iter}


def call_builtin_method(recorder: Recorder, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    receiver, name = method.__self__, method.__name__
    if name == "__getattribute__":
        return attributes.plain_attribute(recorder, receiver, *args)
    if name == "__setattr__":
        return attributes.set_plain_attribute(recorder, receiver, args[0], args[1], lambda _, *rest: method(*rest))
    if is_numeric(receiver):
        if name == "__iter__" and type(receiver) is np.ndarray:
            return recorder.call(iter, receiver)
        if recorder.recording.reaches(receiver, args, kwargs):
            return _call_numeric_method(recorder, method, args, kwargs)
    elif name == "__call__" and isinstance(receiver, type):
        return classes.instantiate(recorder, receiver, args, kwargs)
    elif name == "__call__":
        return recorder.call(receiver, *args, **kwargs)
    elif name == "__next__":
        return iteration.following(recorder, receiver)
    elif type(receiver) is types.GeneratorType and not iteration.is_recorded(receiver):
        if recorder.recording.reaches(args):
            recorder.refuse(f"this sends differentiated values to {receiver.__qualname__}, which began unrecorded")
        return watched(recorder, method, *args)
    elif movers.moves_only(receiver, name):
        return movers.run_method(recorder, method, args, kwargs)
    elif type(receiver) is np.nditer and name in cursors.MOVING_METHODS:
        return method(*args, **kwargs)
    elif isinstance(receiver, np.flatiter) and name == "copy":
        return recorder.call(receiver.base.flatten)
    elif isinstance(receiver, property) and name in ("__get__", "__set__") and args[0] is not None:
        return recorder.call(receiver.fget, args[0]) if name == "__get__" else recorder.call(receiver.fset, *args)
    elif isinstance(receiver, BINDING) and name == "__get__":
        return method(*args)
    elif isinstance(receiver, FIELDS) and name == "__get__":
        found = method(*args)
        return attributes.attribute(recorder, args[0], receiver.__name__) if is_numeric(args[0]) else found
    return functions.call_opaque(recorder, method, args, kwargs)


def _call_numeric_method(recorder: Recorder, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    receiver, name = method.__self__, method.__name__
    if name in LOOKING_METHODS or name in SHOWING_METHODS:
        recorder.recording.looks_at(receiver, args)
        text.shown(recorder, receiver if name in SHOWING_METHODS else None)
        return method(*args, **kwargs)
    if name in VIEW_METHODS and primitives.as_view(recorder, view := method(*args, **kwargs), receiver):
        return view
    if name in OBJECT_MOVERS and isinstance(receiver, np.ndarray) and receiver.dtype == object:
        return method(*args, **kwargs)
    if name == "tolist" and is_number(receiver):
        return functions.step_through(recorder, nested_lists, (receiver,), {})
    if name in ("__copy__", "__deepcopy__") and is_number(receiver):
        return recorder.call(np.copy, receiver) if isinstance(receiver, Arrays.types) else receiver
    if name == "__getitem__" and recorder.recording.holds(receiver):
        return subscripts.array_item(recorder, receiver, *args)
    if name == "__setitem__":
        return subscripts.set_array_item(recorder, receiver, *args)
    if type(receiver) in SCALARS or is_number(receiver):
        stem = name.strip("_") if name.startswith("__") else ""
        if name in METHODS:
            return primitives.apply(recorder, METHODS[name], (receiver, *args), kwargs)
        if function := AS_FUNCTIONS.get(name) or getattr(operator, stem, None):
            return recorder.call(function, receiver, *args)
        if stem.startswith("r") and hasattr(operator, stem[1:]):
            return recorder.call(getattr(operator, stem[1:]), args[0], receiver)
    recorder.refuse(f"there is no derivative rule for {type(receiver).__name__}.{name}")
