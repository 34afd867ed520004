"""Iterating and unpacking. Left to itself, an array would make scalars that nothing tracks."""

from __future__ import annotations

import functools
import itertools
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from s2sad.general import cursors
from s2sad.general.device_scalars import fetched
from s2sad.general.members import in_python
from s2sad.general.objects import CONTAINERS, Arrays
from s2sad.general.recorder import Recorder
from s2sad.general.subscripts import item
from s2sad.general.watching import watched
from s2sad.generated import is_rewritten

PASS_REFERENCES = {"builtins", "itertools", "collections", "_collections"}
"""The iterators of these modules yield what they are given."""


def iterable(recorder: Recorder, value: Any) -> Any:
    """Something that yields the same items, tracked."""
    cls = type(value)
    if cls in (list, tuple, range, dict, zip, enumerate, str):
        return value
    if cls is types.GeneratorType:
        return value if is_recorded(value) else _until(functools.partial(watched, recorder, next, value), StopIteration)
    if cls is Arrays.device:
        return (item(recorder, value, i) for i in range(len(value)))
    if method := in_python(value, "__iter__"):
        iterator = recorder.call(method, value)
        if not in_python(iterator, "__next__"):
            return iterator if iterator is value else iterable(recorder, iterator)
        return _until(functools.partial(following, recorder, iterator), StopIteration)
    if isinstance(value, Arrays.types):
        makes_scalars = value.ndim == 1 and value.dtype.kind in "fcV"
        return (item(recorder, value, i) for i in range(len(value))) if makes_scalars else value
    if cls in (np.flatiter, np.broadcast, np.nditer):
        return _until(functools.partial(following, recorder, value), StopIteration)
    if not hasattr(cls, "__iter__") and (method := in_python(value, "__getitem__")):
        counter = itertools.count()
        return _until(lambda: recorder.call(method, value, next(counter)), IndexError)
    _require_passing(recorder, value)
    return value


def following(recorder: Recorder, iterator: Any) -> Any:
    """What `next` does."""
    if type(iterator) is types.GeneratorType:
        return next(iterator) if is_recorded(iterator) else watched(recorder, next, iterator)
    if method := in_python(iterator, "__next__"):
        return recorder.call(method, iterator)
    if type(iterator) is np.flatiter:
        place = iterator.coords if iterator.index < len(iterator) else ()
        next(iterator)
        return item(recorder, iterator.base, place)
    if type(iterator) is np.broadcast:
        places = [(part.base, part.index) for part in iterator.iters]
        next(iterator)
        shape = iterator.shape
        return tuple(item(recorder, np.broadcast_to(a, shape), np.unravel_index(i, shape)) for a, i in places)
    if type(iterator) is np.nditer:
        return cursors.anchored(recorder, iterator, next(iterator))
    _require_passing(recorder, iterator)
    return next(iterator)


def is_recorded(generator: Any) -> bool:
    frame = generator.gi_frame
    return is_rewritten(generator.gi_code) or not frame or frame.f_globals.get("__package__") == __package__


def _require_passing(recorder: Recorder, value: Any) -> None:
    cls = type(value)
    passes = (cls.__module__ in PASS_REFERENCES and cls is not memoryview) or issubclass(cls, CONTAINERS)
    if not passes and (hasattr(cls, "__iter__") or hasattr(cls, "__getitem__")) and recorder.recording.reaches(value):
        recorder.refuse(f"this reads differentiated numbers through a {cls.__name__}")


def _until(following: Callable[[], Any], end: type[Exception]) -> Iterator[Any]:
    while True:
        try:
            found = following()
        except end:
            return
        yield found


def mapping(recorder: Recorder, value: Any) -> Any:
    """A mapping that built-in code can read without running Python code."""
    if type(value) is dict or not (hasattr(value, "keys") and in_python(value, "__getitem__")):
        return value
    if isinstance(value, dict) and not in_python(value, "__iter__"):
        return value
    return {key: item(recorder, value, key) for key in iterable(recorder, recorder.call(value.keys))}


def entries(recorder: Recorder, value: Any) -> Any:
    """The same for what `dict` takes: a mapping, or pairs."""
    if hasattr(value, "keys"):
        return mapping(recorder, value)
    pairs = (iterable(recorder, pair) for pair in iterable(recorder, value))
    return (
        ([*keys(recorder, pair[:1]), *pair[1:]] for pair in map(list, pairs)) if recorder.recording.devices else pairs
    )


def keys(recorder: Recorder, value: Any) -> Any:
    """The same for what is to be hashed."""
    items = iterable(recorder, value)
    is_hashed = isinstance(items, set | frozenset | dict)
    return (fetched(recorder, each) for each in items) if recorder.recording.devices and not is_hashed else items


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
