"""Running a built-in that may call Python code, which the recorder cannot step through.

`sorted` calls `__lt__`, and `print` calls `__repr__`. Such code may look at a derivative. It is refused if it hands
back a new inexact number, or leaves one behind, as a property that keeps its result does.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

from s2sad.general.objects import Arrays, bytes_of, names_in, numbers_in
from s2sad.general.recorder import Recorder
from s2sad.general.writes import differ
from s2sad.generated import is_rewritten

ADVICE = "Call that function directly, or compute what it needs beforehand."


def watched(recorder: Recorder, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    recorder.recording.looks_at(args, kwargs, getattr(function, "__self__", None))
    watch, outer = _Watch(recorder), sys.gettrace()
    sys.settrace(watch.on_call)
    try:
        return function(*args, **kwargs)
    finally:
        sys.settrace(outer)
        if watch.culprit:
            reason = f"{watch.culprit} computes with differentiated values, but built-in code calls it unrecorded"
            recorder.refuse(reason, ADVICE)


def recorded_callback(recorder: Recorder, callback: Any) -> Any:
    """For built-in code to call. It needs no watching, which would only slow it down."""
    outer = sys.gettrace()

    def call(*args: Any) -> Any:
        watching = sys.gettrace()
        if watching is outer:
            return recorder.call(callback, *args)
        sys.settrace(outer)
        try:
            return recorder.call(callback, *args)
        finally:
            sys.settrace(watching)

    return call if callable(callback) else callback


class _Watch:
    """A trace function that follows only the outermost frames that can see a derivative."""

    def __init__(self, recorder: Recorder) -> None:
        self.recording = recorder.recording
        self.culprit = ""
        self._inside = False
        self._arguments: list[Any] = []
        self._before: dict[int, tuple[Any, Any]] | None = None

    def on_call(self, frame: types.FrameType, event: str, argument: Any) -> Callable[..., Any] | None:
        if self._inside or frame.f_globals.get("__name__") == f"{__package__}.devices":
            return None
        self._before = None
        if not (is_rewritten(frame.f_code) or frame.f_globals.get("__package__") == __package__):
            self._arguments = list(frame.f_locals.values())
            if self.recording.writes:
                self.recording.writes.note(self._visible(frame))
            if not self.recording.reaches(*self._visible(frame)):
                return None
            self._before = {id(each): (each, _state_of(each)) for each in _inexact_in(self._visible(frame))}
        self._inside, frame.f_trace_lines = True, False
        return self._on_event

    def _on_event(self, frame: types.FrameType, event: str, result: Any) -> Callable[..., Any]:
        if event == "return":
            self._inside = False
            if self._before is not None and _has_changed(self._before, _inexact_in([*self._visible(frame), result])):
                self.culprit = frame.f_code.co_qualname
        return self._on_event

    def _visible(self, frame: types.FrameType) -> list[Any]:
        names = names_in(frame.f_code)
        found = [*self._arguments, *map(frame.f_globals.get, names)]
        holders = [each for each in found if isinstance(each, type | types.ModuleType)]
        holders += [base for each in self._arguments for base in type(each).__mro__]
        return [*found, *(vars(holder).get(name) for holder in holders for name in names)]


def _inexact_in(roots: list[Any]) -> list[Any]:
    return [each for each in numbers_in(roots) if not isinstance(each, Arrays.types) or each.dtype.kind in "fc"]


def _state_of(number: Any) -> Any:
    return number.copy() if type(number) is Arrays.device else bytes_of(number)


def _has_changed(before: dict[int, tuple[Any, Any]], numbers: list[Any]) -> bool:
    if any(id(each) not in before for each in numbers):
        return True
    on_host = any(before[id(each)][1] != bytes_of(each) for each in numbers if type(each) is not Arrays.device)
    return on_host or differ([before[id(each)] for each in numbers if type(each) is Arrays.device])
