"""`np.nditer`. Its items are views that do not say which array they belong to, so they would find no shadow."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from s2sad.general.objects import owner
from s2sad.general.recorder import Recorder

COPIED = "this np.nditer works on copies of differentiated numbers, which are not recorded"
ADVICE = "Convert the arrays beforehand, and leave out the flags that buffer or copy."
MOVING_METHODS = {"__enter__", "__exit__", "close", "copy", "iternext", "reset"}
MOVING_METHODS |= {"enable_external_loop", "remove_axis", "remove_multi_index"}


def start(recorder: Recorder, op: Any, *args: Any, **kwargs: Any) -> Any:
    recording = recorder.recording
    if recording.devices and recording.reaches(op):
        recorder.refuse("np.nditer runs on the host, but these arrays are on a GPU")
    given = list(op) if isinstance(op, list | tuple) else [op]
    arrays = [recorder.call(np.asanyarray, each) if recording.reaches(each) else each for each in given]
    cursor = np.nditer(arrays, *args, **kwargs)
    for array, used in zip(arrays, cursor.operands, strict=True):
        writes_back = used.flags.writebackifcopy and used.dtype.kind in "fc"
        if writes_back or (recording.reaches(array) and owner(used) is not owner(array)):
            cursor.close()
            recorder.refuse(COPIED, ADVICE)
    return cursor


def anchored(recorder: Recorder, cursor: Any, found: Any, which: Any = slice(None)) -> Any:
    """What the cursor has handed out for these of its operands, as views that lead back to them."""
    operands = cursor.operands[which]
    if isinstance(found, tuple | list):
        return type(found)(_view(recorder, *pair) for pair in zip(found, operands, strict=True))
    return _view(recorder, found, operands[0] if type(operands) is tuple else operands)


def _view(recorder: Recorder, item: Any, operand: Any) -> Any:
    if np.may_share_memory(item, operand):
        holder = types.SimpleNamespace(__array_interface__=item.__array_interface__, base=operand)
        return np.asarray(holder) if item.dtype.kind in "fcO" else item
    if item.size and recorder.recording.reaches(operand):
        recorder.refuse(COPIED, ADVICE)
    return item
