"""Reading, assigning and deleting items. One element of an array costs O(1)."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.general import cursors, primitives, text
from s2sad.general.device_scalars import fetched, is_integer, with_host_integers
from s2sad.general.members import class_attribute, in_python
from s2sad.general.objects import CONTAINERS, NUMBERS, PLAIN, SCALARS, Arrays
from s2sad.general.recorder import Recorder
from s2sad.ir.kinds import is_number
from s2sad.templates.syntax import assign

HOLDERS = (np.ndarray, *CONTAINERS)


def _names_one_element(recorder: Recorder, array: Any, index: Any) -> bool:
    if type(index) is int:
        return bool(array.ndim == 1)
    parts = index if type(index) is tuple else (index,)
    return 0 < len(parts) == array.ndim and all(
        type(part) is int or isinstance(part, np.integer) or is_integer(recorder, part) for part in parts
    )


def _index_on_gpu(recorder: Recorder, container: Any, index: Any, *, reads: bool) -> Any:
    """Only an array on the device, and a method written in Python, can take an integer that is there."""
    if type(container) is Arrays.device:
        return recorder.recording.devices.index_into(container, index, reads=reads)
    if in_python(container, "__getitem__" if reads else "__setitem__"):
        return index
    return with_host_integers(recorder, fetched(recorder, index))


def item(recorder: Recorder, container: Any, index: Any) -> Any:
    cls, recording = type(container), recorder.recording
    if recording.devices:
        index = _index_on_gpu(recorder, container, index, reads=True)
    if cls is list or cls is tuple:
        return container[index]
    if cls is not np.ndarray and (method := in_python(container, "__getitem__")):
        return recorder.call(method, container, index)
    if recording.holds(container):
        return array_item(recorder, container, index)
    if issubclass(cls, type) and type(class_attribute(container, "__class_getitem__")) is classmethod:
        return recorder.call(container.__class_getitem__, index)
    if cls is np.flatiter:
        return item(recorder, recorder.call(np.ravel, container.base), index)
    if cls is np.nditer:
        return cursors.anchored(recorder, container, container[index], index)
    if isinstance(container, dict):
        recorder.check_key(index)
        if (method := in_python(container, "__missing__")) and index not in container:
            return recorder.call(method, container, index)
        if getattr(cls, "default_factory", None) and container.default_factory and index not in container:  # type: ignore[attr-defined]
            set_plain_item(recorder, container, index, recorder.call(container.default_factory))  # type: ignore[attr-defined]
    elif not issubclass(cls, HOLDERS) and hasattr(cls, "__getitem__") and recording.reaches(container):
        recorder.refuse(f"this reads differentiated numbers through a {cls.__name__}")
    return _plain_item(recorder, container, index) if cls is Arrays.device else container[index]


def _plain_item(recorder: Recorder, array: Any, index: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.ndarray.__getitem__(array, index)
    devices = recorder.recording.devices
    return devices.item(array, index) if devices and type(array) is Arrays.device else array[index]


def _set_plainly(recorder: Recorder, array: Any, index: Any, value: Any) -> None:
    if isinstance(array, np.ndarray):
        np.ndarray.__setitem__(array, index, value)
    elif devices := recorder.recording.devices:
        devices.Elements(array)[index] = value
    else:
        array[index] = value


def array_item(recorder: Recorder, array: Any, index: Any) -> Any:
    recording = recorder.recording
    if recording.devices and type(array) is Arrays.device and recording.devices.has_index_array(index):
        # That is no view, and to look would search a mask a second time.
        return primitives.apply(recorder, operator.getitem, (array, index), {})
    result = array[index] if type(array) is np.ndarray else _plain_item(recorder, array, index)
    if (type(result) in SCALARS or recording.is_device_scalar(result)) and _names_one_element(recorder, array, index):
        recording.add(result)
        recording.move(recording.element(array, index), result)
    elif not primitives.as_view(recorder, result, array):
        return primitives.apply(recorder, operator.getitem, (array, index), {})
    return result


def set_item(recorder: Recorder, container: Any, index: Any, value: Any) -> None:
    if recorder.recording.devices:
        index = _index_on_gpu(recorder, container, index, reads=False)
    if type(container) is not np.ndarray and (method := in_python(container, "__setitem__")):
        recorder.call(method, container, index, value)
    elif isinstance(container, Arrays.types):
        set_array_item(recorder, container, index, value)
    elif isinstance(container, CONTAINERS):
        set_plain_item(recorder, container, index, value)
    elif not hasattr(type(container), "__setitem__"):
        container[index] = value
    elif not recorder.recording.reaches(container, value):
        container[index] = fetched(recorder, value)
    elif type(container) is np.nditer and type(index) is int:
        set_array_item(recorder, item(recorder, container, index), ..., value)
    elif isinstance(container, np.flatiter):
        array = container.base
        positions = np.arange(array.size)[index]
        values = recorder.call(np.resize, value, np.shape(positions))
        set_array_item(recorder, array, np.unravel_index(positions, array.shape), values)
    else:
        recorder.refuse(f"this keeps differentiated numbers in a {type(container).__name__}")


def set_plain_item(recorder: Recorder, container: Any, index: Any, value: Any) -> None:
    if isinstance(container, dict):
        recorder.check_key(index := fetched(recorder, index))
    elif type(index) is slice:
        value = recorder.call(list, value)
    container[index] = value
    recorder.recording.stored(container, value)


def set_array_item(recorder: Recorder, array: Any, index: Any, value: Any) -> None:
    recording, letter = recorder.recording, array.dtype.kind
    if recording.writes:
        recording.writes.note(array)
        recording.looks_at(value if letter in "biu" else None)
    if recording.devices and isinstance(array, np.ndarray):
        value = fetched(recorder, value)
    elif recording.is_device_scalar(array):
        raise TypeError(f"'numpy.{array.dtype}' object does not support item assignment")
    one_number = type(value) in NUMBERS and _names_one_element(recorder, array, index)
    same_field = letter == ("c" if isinstance(value, complex | np.complexfloating) else "f")
    if one_number and same_field and type(array) in PLAIN:
        _set_element(recorder, array, index, value)
    elif not recording.holds(array) and (letter in "biu" or not recording.reaches(value)):
        _set_plainly(recorder, array, index, text.checked_for_parsing(recorder, value))
    elif letter == "O" and _names_one_element(recorder, array, index):
        np.ndarray.__setitem__(array, index, value)
        recording.stored(array, value)
    elif not is_number(array):
        recorder.refuse(f"this stores a derivative in an array of dtype {array.dtype}, or in a subclass of ndarray")
    elif (view := _view_at(array, index)) is not None:
        primitives.apply(recorder, assign, (view, value), {})
    else:
        primitives.apply(recorder, operator.setitem, (array, index, value), {})


def _set_element(recorder: Recorder, array: Any, index: Any, value: Any) -> None:
    recording = recorder.recording
    if type(array) is Arrays.device and not recording.devices and recording.holds(value):
        recorder.refuse("a derivative on the host is stored in a CuPy array", MIXED_ADVICE)
    if type(array) is np.ndarray and recording.devices and recording.holds(value):
        recorder.refuse("a derivative on a GPU is stored in a NumPy array", MIXED_ADVICE)
    array[index] = value
    tracked = id(value) in recording.scalars
    if not recording.holds(array):
        if not tracked:
            return
        primitives.guarded(recorder, recording.add_written, array)
    recording.move(value if tracked else None, recording.element(array, index))


def _view_at(array: Any, index: Any) -> Any:
    parts = index if type(index) is tuple else (index,)
    if not all(part is None or part is ... or type(part) in (int, slice, np.int64) for part in parts):
        return None
    return array[parts if ... in parts else (*parts, ...)]


def delete_item(recorder: Recorder, container: Any, index: Any) -> None:
    if method := in_python(container, "__delitem__"):
        recorder.call(method, container, index)
    else:
        del container[fetched(recorder, index)]
