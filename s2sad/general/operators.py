"""Python's operators and comparisons, with each step that computes handed to the recorder."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend.operators import numpy_defers_to, numpy_keeps_only_truth
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.general import iteration, primitives, scalars, text
from s2sad.general.device_scalars import fetched, is_integer
from s2sad.general.members import in_python
from s2sad.general.objects import ATOMS, NUMBERS, PLAIN, SCALARS, Arrays
from s2sad.general.recorder import Recorder
from s2sad.general.rewriting import OPERATORS
from s2sad.general.watching import watched

FUNCTIONS: dict[str, Any] = {name: getattr(operator, name) for name in OPERATORS.values()}
FUNCTIONS |= {"divmod": divmod, "abs": abs}
MIRRORED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "ge": "le", "gt": "lt"}
NUMERIC = (np.ndarray, np.generic, float, complex)


def is_numeric(value: Any) -> bool:
    return isinstance(value, NUMERIC) or type(value) is Arrays.device


def binary(recorder: Recorder, name: str, a: Any, b: Any) -> Any:
    function = FUNCTIONS[name]
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return scalars.apply_to_two(recorder, function, a, b)
    if type(a) not in PLAIN or type(b) not in PLAIN:
        stem = name.strip("_")
        if (result := _overloaded(recorder, f"__{stem}__", f"__r{stem}__", a, b)) is not NotImplemented:
            return result
    if recorder.recording.devices:
        a, b = _operand_beside(recorder, a, b), _operand_beside(recorder, b, a)
    if isinstance(a, str | bytes):
        return function(a, text.shown(recorder, b))
    if (is_numeric(a) or is_numeric(b)) and not _on_whole_sequence(name, a, b) and recorder.recording.reaches(a, b):
        return primitives.apply(recorder, function, (a, b), {})
    return _plainly(recorder, function, a, b)


def _on_whole_sequence(name: str, a: Any, b: Any) -> bool:
    """Only NumPy makes an array of a list beside it, and its scalars do not for `*`."""
    other = b if type(a) in (list, tuple) else a if type(b) in (list, tuple) else None
    return type(other) in (float, complex) or (name == "mul" and isinstance(other, np.generic))


def _operand_beside(recorder: Recorder, value: Any, other: Any) -> Any:
    """An integer stays on the device beside a number, or an array there. It may repeat a list, or meet a host array."""
    if type(value) in (list, tuple) and type(other) is Arrays.device and not recorder.recording.is_device_scalar(other):
        return recorder.call(np.array, value)  # CuPy's operators take no lists.
    stays = type(other) is Arrays.device or isinstance(other, int | float | complex | np.number | np.bool_)
    return fetched(recorder, value) if not stays and is_integer(recorder, value) else value


def _plainly(recorder: Recorder, function: Any, a: Any, b: Any) -> Any:
    devices = recorder.recording.devices
    if not devices or Arrays.device not in (type(a), type(b)):
        return function(a, b)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        recorder.refuse("a NumPy array meets an array on a GPU", MIXED_ADVICE)
    return devices.as_scalar(function(devices.as_operand(a), devices.as_operand(b)))


def _overloaded(recorder: Recorder, name: str, mirrored: str, a: Any, b: Any) -> Any:
    forward, reflected = in_python(a, name), in_python(b, mirrored)
    if reflected and (type(a) is type(b) or (not forward and _is_made_an_array(b, a))):
        reflected = None
    attempts = [(forward, a, b), (reflected, b, a)]
    overridden = reflected and isinstance(b, type(a)) and reflected is not in_python(a, mirrored)
    for method, *operands in reversed(attempts) if overridden else attempts:
        if method and (result := recorder.call(method, *operands)) is not NotImplemented:
            return result
    return NotImplemented


def _is_made_an_array(right: Any, left: Any) -> bool:
    if isinstance(left, np.generic):
        return not numpy_defers_to(type(right), scalar=True)
    defers = numpy_defers_to(type(right), scalar=False)
    return isinstance(left, Arrays.types) and not defers and getattr(right, "__array_priority__", 0) <= 0


def unary(recorder: Recorder, name: str, value: Any) -> Any:
    function = FUNCTIONS[name]
    if type(value) in SCALARS:
        return scalars.apply(recorder, function, (value,))
    if method := in_python(value, f"__{name}__"):
        return recorder.call(method, value)
    if isinstance(value, Arrays.types) and recorder.recording.reaches(value):
        return primitives.apply(recorder, function, (value,), {})
    devices = recorder.recording.devices
    return devices.as_scalar(function(value)) if devices and type(value) is Arrays.device else function(value)


def in_place(recorder: Recorder, name: str, target: Any, value: Any) -> Any:
    if type(target) in NUMBERS or recorder.recording.is_device_scalar(target):
        return binary(recorder, name, target, value)
    stem = name.strip("_")
    function = getattr(operator, f"i{stem}")
    if method := in_python(target, f"__i{stem}__"):
        result = recorder.call(method, target, value)
        return binary(recorder, name, target, value) if result is NotImplemented else result
    if isinstance(target, Arrays.types):
        if recorder.recording.writes:
            recorder.recording.writes.note(target)
            value = _operand_beside(recorder, value, target)
        if not recorder.recording.reaches(target, value):
            return function(target, value)
        return primitives.apply(recorder, function, (target, value), {})
    if type(target) is list and name == "add" and hasattr(type(value), "__radd__"):
        # Python asks the right operand to add before it asks a list to grow.
        method = in_python(value, "__radd__")
        result = recorder.call(method, value, target) if method else binary(recorder, name, target, value)
        if result is not NotImplemented:
            return result
    if hasattr(target, f"__i{stem}__"):
        result = recorder.call(getattr(target, f"__i{stem}__"), value)
        return function(target, value) if result is NotImplemented else result
    return binary(recorder, name, target, value)


def compare(recorder: Recorder, name: str, a: Any, b: Any) -> Any:
    function = getattr(operator, name)
    if recorder.recording.devices:
        recorder.recording.looks_at(a, b)
        a, b = _operand_beside(recorder, a, b), _operand_beside(recorder, b, a)
    if type(a) in PLAIN and type(b) in PLAIN:
        return _plainly(recorder, function, a, b) if recorder.recording.devices else function(a, b)
    result = _overloaded(recorder, f"__{name}__", f"__{MIRRORED[name]}__", a, b)
    if result is not NotImplemented:
        as_bool = isinstance(a, np.generic) and numpy_keeps_only_truth(type(b))
        return np.bool_(truth(recorder, result)) if as_bool else result
    return function(a, b) if _is_flat(a) and _is_flat(b) else watched(recorder, function, a, b)


def _is_flat(value: Any) -> bool:
    """Whether comparing a value runs no Python code."""
    if type(value) in (tuple, list):
        return all(type(item) in ATOMS for item in value)
    return type(value) in PLAIN or isinstance(value, type | np.dtype | np.generic)


def contains(recorder: Recorder, container: Any, member: Any) -> bool:
    if method := in_python(container, "__contains__"):
        return truth(recorder, recorder.call(method, container, member))
    if recorder.recording.devices:
        recorder.recording.looks_at(member, None if isinstance(container, dict) else container)
        member = _operand_beside(recorder, member, container)
    if isinstance(container, dict | set | frozenset):
        member = fetched(recorder, member)
        if not _is_flat(member):
            recorder.check_key(member)
        return member in container
    if not hasattr(container, "__contains__"):
        container = iteration.iterable(recorder, container)
    if type(member) in ATOMS and _is_flat(container):
        return member in container
    return bool(watched(recorder, operator.contains, container, member))


def truth(recorder: Recorder, value: Any) -> bool:
    if type(value) not in PLAIN:
        method = in_python(value, "__bool__" if hasattr(type(value), "__bool__") else "__len__")
        value = recorder.call(method, value) if method else value
    elif recorder.recording.rules:
        recorder.recording.looks_at(value)
    return bool(value)
