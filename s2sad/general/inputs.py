"""Keeping the caller's arrays as they were, whatever the function writes."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.general.objects import Arrays
from s2sad.general.recording import Recording
from s2sad.general.statics import Statics
from s2sad.general.writes import differ
from s2sad.ir.kinds import is_number
from s2sad.templates import buffers
from s2sad.trees import arrays_in, map_leaves


@dataclass(frozen=True)
class _Input:
    """An array of the caller's, the array that the function gets for it, and the numbers that it had."""

    name: str
    original: Any
    given: Any
    before: Any
    borrowed: bool

    @property
    def changed(self) -> bool:
        if type(self.given) is Arrays.device:
            return differ([(self.given, self.before)])
        return bool(self.given.tobytes() != self.before.tobytes())


def _is_writable(array: Any) -> bool:
    """CuPy has no read-only arrays."""
    return getattr(array.flags, "writeable", True)


class Inputs:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._inputs: list[_Input] = []
        self._changed: list[_Input] = []
        self._start = recording.writes.now() if recording.writes else 0

    def copy(self, array: Any, name: str) -> Any:
        """An array with memory of its own, as one that is tracked needs."""
        copy = self._recording.apply(buffers.private_copy, array)
        self._inputs.append(_Input(name, array, copy, array, borrowed=False))
        return copy

    def lend(self, tree: Any, name: str) -> None:
        """The function gets these arrays themselves, since the objects that hold them cannot be copied."""
        for array in filter(is_number, arrays_in(tree)):
            before = self._recording.apply(np.copy, array) if _is_writable(array) else array
            self._inputs.append(_Input(name, array, array.view(), before, borrowed=True))

    def detached(self, value: Any) -> Any:
        """A result that is a view of an argument must not change when that argument is restored."""
        borrowed = [each.original for each in self._inputs if each.borrowed]

        may_share = self._recording.version_of(np.may_share_memory)

        def own(leaf: Any, *_: Any) -> Any:
            is_borrowed = isinstance(leaf, Arrays.types) and any(may_share(leaf, other) for other in borrowed)
            return self._recording.apply(np.copy, leaf) if is_borrowed else leaf

        unchanged = not borrowed or all(own(array) is array for array in arrays_in(value))
        return value if unchanged else map_leaves(own, value, "the result", rest=own)

    def restore(self) -> None:
        self._changed = [
            each for each in self._inputs if each.borrowed and self._is_worth_comparing(each) and each.changed
        ]
        for each in (each for each in self._inputs if each.borrowed and _is_writable(each.given)):
            # Where an enclosing derivative is being taken, a write can change that and leave the numbers alone.
            tracked = self._recording.outer and self._recording.holds(each.given)
            if tracked or type(each.given) is Arrays.device or any(each is other for other in self._changed):
                self._recording.apply(operator.setitem, each.given, ..., each.before)

    def _is_worth_comparing(self, each: _Input, statics: Statics | None = None) -> bool:
        """On a device that makes the host wait, so the array must be one that may be written and overlap another."""
        if type(each.original) is not Arrays.device:
            return True
        if (writes := self._recording.writes) and not writes.since(self._start, each.given):
            return False
        others = [
            *(other.original for other in self._inputs if other is not each),
            *(statics.arrays() if statics else ()),
        ]
        return any(type(other) is Arrays.device and np.may_share_memory(each.original, other) for other in others)

    def require_separate(self, statics: Statics) -> None:
        """A write to a copy is not seen through the memory that it was copied from."""
        copies = [each for each in self._inputs if not each.borrowed and self._is_worth_comparing(each, statics)]
        for each in [*self._changed, *(each for each in copies if each.changed)]:
            others = [(other.name, other.original) for other in self._inputs if other is not each]
            others += [] if each.borrowed else [("a global array", array) for array in statics.arrays()]
            for name, other in others:
                if isinstance(other, np.ndarray) == isinstance(each.original, np.ndarray):
                    self._require_apart(each, name, other)

    def _require_apart(self, each: _Input, name: str, other: Any) -> None:
        if np.shares_memory(each.original, other):
            reason = f"the function writes {each.name}, which shares memory with {name}"
            raise DifferentiationError(reason, advice="Pass a copy of one of them.")
