"""The inner loop of scalar code, where a pair is found by the operands' types alone."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.frontend.externals import LARGEST_CONSTANT
from s2sad.general import primitives
from s2sad.general.pairs import Pair
from s2sad.general.recorder import Recorder
from s2sad.registry import Style, templates_of

_Entry = Callable[..., Any]
_known: dict[Any, tuple[_Entry, tuple[int, ...]] | None] = {}
"""A pair's entry, and the positions of the operands that it differentiates. None where the types do not decide."""


def apply_to_two(recorder: Recorder, function: Any, a: Any, b: Any) -> Any:
    """The commonest case of `apply`, with no lists built."""
    recording = recorder.recording
    first, second = id(a) in recording.scalars, id(b) in recording.scalars
    if not (first or second):
        return function(a, b)
    exponent = b if function is operator.pow and type(b) is int and abs(b) <= LARGEST_CONSTANT else None
    return _run(recorder, (recording.label, function, exponent, type(a), type(b), first, second), function, (a, b))


def apply(recorder: Recorder, function: Any, args: tuple[Any, ...]) -> Any:
    recording = recorder.recording
    tracked = tuple(map(recording.scalars.__contains__, map(id, args)))
    if True not in tracked:
        return function(*args)
    return _run(recorder, (recording.label, function, tracked, *map(type, args)), function, args)


def _run(recorder: Recorder, key: Any, function: Any, args: tuple[Any, ...]) -> Any:
    found = _known.get(key)
    if found is None:
        if key not in _known:
            _known[key] = _find(recorder, function, args)
        return primitives.apply(recorder, function, args, {})
    try:
        return recorder.recording.on_scalars(found[0], function, args, found[1])
    except Exception as error:
        failure = error
    primitives.fail(recorder, function, args, {}, failure)


def _find(recorder: Recorder, function: Any, args: tuple[Any, ...]) -> tuple[_Entry, tuple[int, ...]] | None:
    by_type = function in primitives.ANY_INTEGER or (function is operator.pow and type(args[0]) is not int)
    if recorder.recording.devices or (int in map(type, args) and not by_type):
        return None
    elementwise = isinstance(function, np.ufunc) or function in (float, abs)
    if not (elementwise or any(template.style is Style.ELEMENTWISE for template in templates_of(function)[:1])):
        return None
    pair = primitives.find(recorder, function, args, {})
    if not isinstance(pair, Pair) or pair.loaded.count is None:
        return None
    return pair.loaded.entry, tuple(int(pair.summary.inputs[i][1:]) for i in pair.summary.tracked)
