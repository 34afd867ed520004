"""Reading, assigning and deleting attributes, with descriptors and hooks recorded."""

from __future__ import annotations

import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.frontend.twins import is_sparse_code
from s2sad.general import cursors, primitives
from s2sad.general.device_scalars import fetched
from s2sad.general.members import MISSING, class_attribute, first_member, in_python
from s2sad.general.objects import PLAIN, SCALARS, Arrays
from s2sad.general.recorder import Recorder
from s2sad.templates.elements import FlatElements
from s2sad.templates.writes import set_part
from s2sad.trees import WRITTEN_IN_C

RAW_MEMORY = {"ctypes", "data", "__array_interface__", "__array_struct__", "__cuda_array_interface__", "cstruct"}
NEED_CARE = RAW_MEMORY | {"real", "imag", "flat", "T"}


def attribute(recorder: Recorder, value: Any, name: str) -> Any:
    cls = type(value)
    if cls is Arrays.device and recorder.recording.is_device_scalar(value):
        return _of_device_scalar(recorder, value, name)
    if cls in PLAIN:
        return _of_number(recorder, value, name) if name in NEED_CARE else getattr(value, name)
    if cls is types.ModuleType:
        found = getattr(value, name)
        recorder.recording.statics.add(found)
        return found
    if cls is np.nditer and name == "value":
        return cursors.anchored(recorder, value, value.value)
    if cls is super:
        return _inherited(recorder, value, name)
    if cls in weakref.ProxyTypes:
        return attribute(recorder, value.__getattribute__.__self__, name)
    try:
        hook = in_python(value, "__getattribute__")
        return recorder.call(hook, value, name) if hook else plain_attribute(recorder, value, name)
    except AttributeError:
        if not (hook := in_python(value, "__getattr__")):
            _require_unknown_to_scipy(recorder, cls, name)
            raise
    return recorder.call(hook, value, name)


def _require_unknown_to_scipy(recorder: Recorder, cls: type, name: str) -> None:
    """On a GPU, code that was written for SciPy's sparse matrices gets CuPy's, which have fewer methods."""
    if recorder.recording.devices and is_sparse_code(cls) and not name.startswith("_"):
        twin = getattr(sys.modules.get("scipy.sparse"), cls.__name__, cls)
        if twin is not cls and callable(getattr(twin, name, None)):
            recorder.refuse(f"CuPy's {cls.__name__} has no {name}", "Convert it to another format, or do without.")


def _of_device_scalar(recorder: Recorder, value: Any, name: str) -> Any:
    if name in ("real", "imag", "T"):
        return value if name == "T" else recorder.call(getattr(np, name), value)
    if name in NEED_CARE or name == "__class__" or not hasattr(value, name):
        return attribute(recorder, fetched(recorder, value), name)
    return getattr(value, name)


def _of_number(recorder: Recorder, value: Any, name: str) -> Any:
    if type(value) is Arrays.device and (writes := recorder.recording.writes):
        if name == "flat" and recorder.recording.devices:
            return FlatElements(value)
        if name in RAW_MEMORY or name == "flat":
            writes.note(value)
    found = getattr(value, name)
    if isinstance(value, Arrays.types) and value.dtype.hasobject and name in ("real", "imag"):
        return recorder.call(getattr(np, name), value) if recorder.recording.reaches(value) else found
    if not recorder.recording.holds(value):
        return found
    if name in RAW_MEMORY:
        recorder.refuse(f"`.{name}` gives out the raw memory of differentiated numbers")
    if type(value) not in SCALARS:
        return found
    if name == "flat":
        return recorder.call(np.ravel, value).flat
    return value if name == "T" else primitives.apply(recorder, getattr(np, name), (value,), {})


def _getter(member: Any) -> Callable[[Recorder, Any, type], Any] | None:
    """How to read through a descriptor that runs Python code."""
    if member is MISSING or type(member) is types.FunctionType:
        return None
    if method := in_python(member, "__get__"):
        return lambda recorder, instance, cls: recorder.call(method, member, instance, cls)
    if isinstance(member, property) and member.fget:
        return lambda recorder, instance, cls: member if instance is None else recorder.call(member.fget, instance)
    return None


def _inherited(recorder: Recorder, parent: Any, name: str) -> Any:
    instance, cls = parent.__self__, parent.__self_class__
    getter = _getter(first_member(cls.__mro__[cls.__mro__.index(parent.__thisclass__) + 1 :], name))
    return getter(recorder, None if instance is cls else instance, cls) if getter else getattr(parent, name)


def plain_attribute(recorder: Recorder, value: Any, name: str) -> Any:
    """What `object.__getattribute__` does."""
    cls = type(value)
    member = class_attribute(cls, name)
    getter = _getter(member)
    if getter and (hasattr(member, "__set__") or name not in getattr(value, "__dict__", ())):
        return getter(recorder, value, cls)
    is_class = issubclass(cls, type)
    if is_class and (getter := _getter(class_attribute(value, name))):
        return getter(recorder, None, value)
    builtin: Any = next(base for base in cls.__mro__ if type(base.__getattribute__) is not types.FunctionType)
    # A class in C, such as f2py's functions have, may find attributes by an older hook that has no method.
    found = getattr(value, name) if cls.__flags__ & WRITTEN_IN_C else builtin.__getattribute__(value, name)
    if found is member or (is_class and not callable(found)):
        recorder.recording.statics.add(found)
    if name in RAW_MEMORY and type(member) is types.GetSetDescriptorType and recorder.recording.holds(value):
        recorder.refuse(f"`.{name}` gives out the raw memory of differentiated numbers")
    return found


def set_attribute(recorder: Recorder, target: Any, name: str, value: Any) -> None:
    if hook := in_python(target, "__setattr__"):
        recorder.call(hook, target, name, value)
    else:
        set_plain_attribute(recorder, target, name, value, setattr)


def set_plain_attribute(
    recorder: Recorder, target: Any, name: str, value: Any, store: Any = object.__setattr__
) -> None:
    member, recording = class_attribute(type(target), name), recorder.recording
    is_array = isinstance(target, Arrays.types) and type(member) is types.GetSetDescriptorType
    if is_array or (type(target) is Arrays.device and member is not MISSING):
        _set_array_attribute(recorder, target, name, value)
    elif member is not MISSING and (setter := in_python(member, "__set__")):
        recorder.call(setter, member, target, value)
    elif isinstance(member, property) and member.fset:
        recorder.call(member.fset, target, value)
    else:
        store(target, name, value)
        recording.stored(target, value)
        converts = hasattr(type(member), "__set__") and member.__get__(target, type(target)) is not value
        if converts and recording.reaches(value):
            recorder.refuse(f"this stores a differentiated number in a field of a {type(target).__name__}")


def _set_array_attribute(recorder: Recorder, array: Any, name: str, value: Any) -> None:
    if name in ("real", "imag", "flat"):
        recorder.call(set_part, array, name, value)
    elif name != "shape" and recorder.recording.holds(array):
        recorder.refuse(f"this assigns to the {name} of a differentiated array")
    else:
        recorder.recording.reshaped(array)
        getattr(np.ndarray if isinstance(array, np.ndarray) else type(array), name).__set__(array, value)


def delete_attribute(recorder: Recorder, target: Any, name: str) -> None:
    member = class_attribute(type(target), name)
    if hook := in_python(target, "__delattr__"):
        recorder.call(hook, target, name)
    elif hook := in_python(member, "__delete__"):
        recorder.call(hook, member, target)
    elif isinstance(member, property) and member.fdel:
        recorder.call(member.fdel, target)
    else:
        delattr(target, name)
