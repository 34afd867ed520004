"""Python's operators, attributes, subscripts and iteration, with each step that computes handed to the recorder."""

from __future__ import annotations

import functools
import itertools
import operator
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.general import primitives, text
from s2sad.general.derivatives import Element
from s2sad.general.recorder import Recorder
from s2sad.general.tracking import INERT, SCALARS
from s2sad.ir.kinds import is_number
from s2sad.templates.syntax import assign
from s2sad.templates.writes import set_part

NUMBERS = SCALARS | {int}
PLAIN = SCALARS | INERT | {np.ndarray}
MISSING = object()
RAW_MEMORY = {"ctypes", "data", "__array_interface__", "__array_struct__"}
KEYED = "a lookup is keyed by a differentiated number, so what it finds may be a stored result with no derivative"
KEYED_ADVICE = "Call the function without its cache, or key the lookup by an integer."


def class_attribute(cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def in_python(value: Any, name: str) -> Any:
    """The special method of a value's class, if it is written in Python."""
    found = class_attribute(type(value), name)
    return found if type(found) is types.FunctionType else None


def binary(recorder: Recorder, name: str, a: Any, b: Any) -> Any:
    function = getattr(operator, name, divmod)
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return primitives.on_scalars(recorder, function, (a, b))
    if type(a) not in PLAIN or type(b) not in PLAIN:
        result = _overloaded(recorder, name.strip("_"), a, b)
        if result is not NotImplemented:
            return result
    if isinstance(a, str | bytes):
        return function(a, text.shown(recorder, b))
    numeric = any(isinstance(side, np.ndarray | float | complex | np.inexact) for side in (a, b))
    if numeric and recorder.recording.reaches(a, b):
        return primitives.apply(recorder, function, (a, b), {})
    return function(a, b)


def _overloaded(recorder: Recorder, name: str, a: Any, b: Any) -> Any:
    forward, reflected = in_python(a, f"__{name}__"), in_python(b, f"__r{name}__")
    defers = getattr(b, "__array_ufunc__", True) is None or getattr(b, "__array_priority__", -1) > 0
    if type(a) is type(b) or (isinstance(a, np.ndarray) and not forward and not defers):
        reflected = None
    attempts = [(forward, a, b), (reflected, b, a)]
    overridden = reflected and isinstance(b, type(a)) and reflected is not in_python(a, f"__r{name}__")
    for method, *operands in reversed(attempts) if overridden else attempts:
        if method and (result := recorder.call(method, *operands)) is not NotImplemented:
            return result
    return NotImplemented


def unary(recorder: Recorder, name: str, value: Any) -> Any:
    function = abs if name == "abs" else getattr(operator, name)
    if type(value) in SCALARS:
        return primitives.on_scalars(recorder, function, (value,))
    if method := in_python(value, f"__{name}__"):
        return recorder.call(method, value)
    return primitives.apply(recorder, function, (value,), {}) if recorder.recording.holds(value) else function(value)


def in_place(recorder: Recorder, name: str, target: Any, value: Any) -> Any:
    if type(target) in NUMBERS:
        return binary(recorder, name, target, value)
    stem = name.strip("_")
    function = getattr(operator, f"i{stem}")
    if method := in_python(target, f"__i{stem}__"):
        result = recorder.call(method, target, value)
        return binary(recorder, name, target, value) if result is NotImplemented else result
    if isinstance(target, np.ndarray):
        if not recorder.recording.reaches(target, value):
            return function(target, value)
        return primitives.apply(recorder, function, (target, value), {})
    if hasattr(target, f"__i{stem}__"):
        return function(target, iterable(recorder, value) if stem == "add" else value)
    return binary(recorder, name, target, value)


def attribute(recorder: Recorder, value: Any, name: str) -> Any:
    cls = type(value)
    if cls in PLAIN or cls is types.ModuleType:
        if cls in SCALARS and name in ("real", "imag") and id(value) in recorder.recording.scalars:
            return primitives.apply(recorder, getattr(np, name), (value,), {})
        if name in RAW_MEMORY and recorder.recording.holds(value):
            recorder.refuse(f"`.{name}` gives out the raw memory of differentiated numbers")
        if name == "flat" and cls in SCALARS:
            return recorder.call(np.ravel, value).flat
        return value if cls in SCALARS and name == "T" and hasattr(value, "T") else getattr(value, name)
    if cls is super:
        bases = value.__self_class__.__mro__
        later = bases[bases.index(value.__thisclass__) + 1 :]
        member = next((base.__dict__[name] for base in later if name in base.__dict__), None)
        return recorder.call(member.fget, value.__self__) if isinstance(member, property) else getattr(value, name)
    try:
        hook = in_python(value, "__getattribute__")
        return recorder.call(hook, value, name) if hook else plain_attribute(recorder, value, name)
    except AttributeError:
        if not (hook := in_python(value, "__getattr__")):
            raise
    return recorder.call(hook, value, name)


def plain_attribute(recorder: Recorder, value: Any, name: str) -> Any:
    """What `object.__getattribute__` does."""
    member = class_attribute(type(value), name)
    if isinstance(member, property) and member.fget and not in_python(member, "__get__"):
        return recorder.call(member.fget, value)
    getter = None if member is MISSING or type(member) is types.FunctionType else in_python(member, "__get__")
    if getter and (hasattr(member, "__set__") or name not in getattr(value, "__dict__", ())):
        return recorder.call(getter, member, value, type(value))
    builtin = next(base for base in type(value).__mro__ if type(base.__getattribute__) is not types.FunctionType)
    return builtin.__getattribute__(value, name)  # type: ignore[call-arg]


def set_attribute(recorder: Recorder, target: Any, name: str, value: Any) -> None:
    if hook := in_python(target, "__setattr__"):
        recorder.call(hook, target, name, value)
    else:
        set_plain_attribute(recorder, target, name, value, setattr)


def set_plain_attribute(
    recorder: Recorder, target: Any, name: str, value: Any, store: Any = object.__setattr__
) -> None:
    member = class_attribute(type(target), name)
    if isinstance(member, property) and member.fset:
        recorder.call(member.fset, target, value)
    elif member is not MISSING and (setter := in_python(member, "__set__")):
        recorder.call(setter, member, target, value)
    elif isinstance(target, np.ndarray) and name in ("real", "imag", "flat"):
        recorder.call(set_part, target, name, value)
    elif isinstance(target, np.ndarray) and name in ("dtype", "strides") and recorder.recording.holds(target):
        recorder.refuse(f"this assigns to the {name} of a differentiated array")
    else:
        if isinstance(target, type | types.ModuleType) and recorder.recording.reaches(value):
            recorder.everything_tainted = True
        store(target, name, value)


def check_key(recorder: Recorder, container: Any, key: Any) -> None:
    if type(key) not in INERT and isinstance(container, dict | set | frozenset) and _holds_inside(recorder, key):
        recorder.refuse(KEYED, KEYED_ADVICE)


def _holds_inside(recorder: Recorder, key: Any) -> bool:
    return (
        any(_holds_inside(recorder, part) for part in key) if isinstance(key, tuple) else recorder.recording.holds(key)
    )


def _names_one_element(array: Any, index: Any) -> bool:
    parts = index if type(index) is tuple else (index,)
    return len(parts) == array.ndim and all(type(part) is int or isinstance(part, np.integer) for part in parts)


def item(recorder: Recorder, container: Any, index: Any) -> Any:
    cls, recording = type(container), recorder.recording
    if cls is list or cls is tuple:
        return container[index]
    if cls is not np.ndarray and (method := in_python(container, "__getitem__")):
        return recorder.call(method, container, index)
    if cls is np.flatiter:
        return item(recorder, recorder.call(np.ravel, container.base), index)
    if not recording.holds(container):
        check_key(recorder, container, index)
        if isinstance(container, dict) and (method := in_python(container, "__missing__")) and index not in container:
            return recorder.call(method, container, index)
        return container[index]
    return array_item(recorder, container, index)


def array_item(recorder: Recorder, array: Any, index: Any) -> Any:
    result = np.ndarray.__getitem__(array, index) if isinstance(array, np.ndarray) else array[index]
    if type(result) in SCALARS and is_number(array) and np.ndim(array) and _names_one_element(array, index):
        recorder.recording.scalars[id(result)] = result
        recorder.recording.move(Element(array, index), result)
    elif not primitives.as_view(recorder, result, array):
        return primitives.apply(recorder, operator.getitem, (array, index), {})
    return result


def set_item(recorder: Recorder, container: Any, index: Any, value: Any) -> None:
    if type(container) is not np.ndarray and (method := in_python(container, "__setitem__")):
        recorder.call(method, container, index, value)
    elif isinstance(container, np.ndarray):
        set_array_item(recorder, container, index, value)
    elif isinstance(container, np.flatiter) and recorder.recording.reaches(container, value):
        array = container.base
        positions = np.arange(array.size)[index]
        values = recorder.call(np.resize, value, np.shape(positions))
        set_array_item(recorder, array, np.unravel_index(positions, array.shape), values)
    elif isinstance(container, list | dict) or not recorder.recording.reaches(value) or hasattr(container, "append"):
        check_key(recorder, container, index)
        container[index] = iterable(recorder, value) if isinstance(index, slice) else value
    else:
        recorder.refuse(f"this stores a differentiated number in a {type(container).__name__}")


def set_array_item(recorder: Recorder, array: Any, index: Any, value: Any) -> None:
    recording, letter = recorder.recording, array.dtype.kind
    if letter in "biu" or not recording.reaches(array, value):
        return np.ndarray.__setitem__(array, index, text.checked_for_parsing(recorder, value))
    if letter == "O" and type(value) in SCALARS and _names_one_element(array, index):
        return np.ndarray.__setitem__(array, index, value)
    if not is_number(array):
        recorder.refuse(f"this stores a derivative in an array of dtype {array.dtype}, or in a subclass of ndarray")
    same_field = type(value) in NUMBERS and np.iscomplexobj(value) == (letter == "c")
    if same_field and array.ndim and _names_one_element(array, index):
        array[index] = value
        recording.add(array)
        return recording.move(value if recording.holds(value) else None, Element(array, index))
    parts = index if type(index) is tuple else (index,)
    if all(part is None or part is ... or type(part) in (int, slice, np.int64) for part in parts):
        view = array[parts if ... in parts else (*parts, ...)]
        return primitives.apply(recorder, assign, (view, value), {})  # type: ignore[no-any-return]
    return primitives.apply(recorder, operator.setitem, (array, index, value), {})  # type: ignore[no-any-return]


def iterable(recorder: Recorder, value: Any) -> Any:
    """Something that yields the same items. Left to itself, an array would make scalars that nothing tracks."""
    cls = type(value)
    if cls in (list, tuple, range, dict, zip, enumerate, str, types.GeneratorType):
        return value
    if method := in_python(value, "__iter__"):
        iterator = recorder.call(method, value)
        following = in_python(iterator, "__next__")
        return _until(functools.partial(recorder.call, following, iterator), StopIteration) if following else iterator
    if cls is np.flatiter:
        return iterable(recorder, recorder.call(np.ravel, value.base))
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fc":
        return (item(recorder, value, i) for i in range(len(value)))
    if not hasattr(cls, "__iter__") and (method := in_python(value, "__getitem__")):
        counter = itertools.count()
        return _until(lambda: recorder.call(method, value, next(counter)), IndexError)
    return value


def _until(following: Any, end: type[Exception]) -> Iterator[Any]:
    while True:
        try:
            yield following()
        except end:
            return


def unpacked(recorder: Recorder, value: Any, pattern: Any) -> Any:
    """A value that Python can unpack by a target's pattern without iterating anything of its own."""
    if pattern is None or pattern is ...:
        return value
    if not any(isinstance(part, tuple) for part in pattern):
        return iterable(recorder, value)
    items = list(itertools.islice(iterable(recorder, value), None if ... in pattern else len(pattern) + 1))
    star = pattern.index(...) if ... in pattern else len(pattern)
    for i, part in enumerate(pattern):
        at = i if i < star else i - len(pattern)
        if isinstance(part, tuple) and -len(items) <= at < len(items):
            items[at] = unpacked(recorder, items[at], part)
    return items
