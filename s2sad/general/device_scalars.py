"""Scalars that stay on a GPU, as arrays without axes. One is fetched only where Python itself needs the number."""

from __future__ import annotations

from typing import Any

from s2sad.general.recorder import Recorder


def fetched(recorder: Recorder, value: Any) -> Any:
    """NumPy's own scalar, with the same derivative. Any other value stays as it is, but for the items of a tuple."""
    recording = recorder.recording
    if not recording.devices:
        return value
    if type(value) is tuple:
        return tuple(fetched(recorder, part) for part in value)
    if not recording.is_device_scalar(value):
        return value
    number = recording.devices.on_host(value)
    if recording.holds(value):
        recording.add(number)
        recording.move(recording.element(value, ()), number)
    return number
