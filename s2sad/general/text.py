"""Showing a differentiated number is harmless. Reading the text back as a number would lose its derivative."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from s2sad.general.objects import Arrays
from s2sad.general.recorder import Recorder

PARSED = "this reads numbers from text that may show differentiated values, whose derivatives would be lost"
ADVICE = "Pass the numbers themselves. Use round() or np.round() to drop digits on purpose."
NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
FILE_READERS = {"load", "loadtxt", "genfromtxt", "fromfile", "read_csv"}
MOST_REMEMBERED = 64


def shown(recorder: Recorder, value: Any) -> Any:
    """Remember the magnitudes of the tracked numbers in something that is turned into text."""
    for each in recorder.recording.reachable(value):
        numbers = (each if type(each) is Arrays.device else np.asarray(each)).ravel()
        if numbers.dtype.kind not in "fc":
            continue
        recorder.shown += [abs(part) for part in (numbers.real, numbers.imag)[: 1 + (numbers.dtype.kind == "c")]]
    if len(recorder.shown) > MOST_REMEMBERED:
        places = [[each for each in recorder.shown if type(each) is cls] for cls in Arrays.types]
        recorder.shown[:] = [np.concatenate(arrays) for arrays in places if arrays]
    return value


def checked_for_parsing(recorder: Recorder, value: Any) -> Any:
    """Refuse text that is about to become a number, if it could be a tracked number rounded for display."""
    if recorder.shown and any(_could_be_shown(recorder, number) for t in _texts(value) for number in NUMBER.findall(t)):
        recorder.refuse(PARSED, ADVICE)
    return value


def check_result(recorder: Recorder, function: Any, args: tuple[Any, ...], result: Any) -> None:
    """The same, after a call that was not recorded has turned out to make inexact numbers."""
    if _holds_inexact(result):
        if getattr(function, "__name__", "") in FILE_READERS:
            recorder.refuse(PARSED, ADVICE)
        checked_for_parsing(recorder, args)


def _holds_inexact(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_inexact, value.values() if isinstance(value, dict) else value))
    if type(value) is Arrays.device:
        return value.dtype.kind in "fc"
    return (hasattr(value, "__float__") or isinstance(value, complex)) and np.asarray(value).dtype.kind in "fcO"


def _texts(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [each for part in value for each in _texts(part)]
    if isinstance(value, np.ndarray) and value.dtype.kind in "SU":
        return _texts(value.astype(str).ravel().tolist())
    return [value] if isinstance(value, str) else [value.decode("latin-1")] if isinstance(value, bytes) else []


def _could_be_shown(recorder: Recorder, number: str) -> bool:
    digits, _, exponent = number.lower().partition("e")
    last_place = int(exponent or 0) - len(digits.partition(".")[2])
    value = float(number)
    tolerance = max(0.0 if number.isdigit() else float(f"1e{last_place}"), 1e-6 * value)
    recorder.shown[:] = [each.get() if type(each) is Arrays.device else each for each in recorder.shown]
    as_percentage = [100 * each for each in recorder.shown]
    return any(np.any(np.abs(each - value) <= tolerance) for each in [*recorder.shown, *as_percentage])
