"""Which objects carry a derivative. A scalar is known by its identity, and an array by its memory."""

from __future__ import annotations

from array import ArrayType
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.general.objects import SCALARS, Arrays, numbers_in, owner
from s2sad.general.statics import Statics
from s2sad.templates.checks import NotDifferentiable


def _is_read_elsewhere(lender: Any) -> bool:
    """Whether what lends an array its memory gives other ways to it. An extension's allocation does not."""
    if type(lender).__name__ == "PyCapsule":
        return "dltensor" in repr(lender)
    return isinstance(lender, memoryview | bytearray | ArrayType | np.nditer) or hasattr(lender, "__array_interface__")


class Tracker:
    def __init__(self) -> None:
        self.scalars: dict[int, Any] = {}
        self.memory: dict[int, Any] = {}
        """Both keep their objects alive, so that no identity is ever used twice."""
        self.statics = Statics()
        self.failure: Exception | None = None
        """Such as a miss in a frozen cache, kept so that the user's own `except` cannot swallow it."""
        self._written: list[Any] = []
        self._compared: dict[int, tuple[Any, int]] = {}
        """For each array on lent memory, how many of the written ones are known not to overlap it."""

    def holds(self, value: Any) -> bool:
        """Whether a number, an array, or a flat list of them carries a derivative."""
        if type(value) in SCALARS:
            return id(value) in self.scalars
        if isinstance(value, Arrays.types):
            if type(value) is np.ndarray and value.base is None:
                return id(value) in self.memory
            memory = owner(value)
            if self._written and getattr(memory, "base", None) is not None:
                self._require_unshared(memory)
            return id(memory) in self.memory
        return type(value) in (list, tuple) and any(map(self.holds, value))

    def _require_unshared(self, memory: Any) -> None:
        """An array on lent memory may be another in disguise. Only one that was tracked late can have lent its own."""
        _, done = self._compared.get(id(memory), (memory, 0))
        self._compared[id(memory)] = memory, len(self._written)
        if any(each is not memory and np.may_share_memory(each, memory) for each in self._written[done:]):
            reason = f"differentiated numbers are read through the memory of a {type(memory.base).__name__}"
            self.failure = self.failure or DifferentiationError(reason, advice="Use the array itself, or a view of it.")

    @property
    def tracked_count(self) -> int:
        return len(self.scalars) + len(self.memory)

    def is_device_scalar(self, value: Any) -> bool:
        """Whether this is an array without axes that stands for a scalar."""
        return False

    def lookalike(self, value: Any) -> Any:
        """Something of the class that the value stands for, which takes no wait for a device."""
        return value.dtype.type(0) if self.is_device_scalar(value) else value

    def add(self, value: Any) -> None:
        if isinstance(value, Arrays.types):
            memory = owner(value)
            self.memory[id(memory)] = memory
        else:
            self.scalars[id(value)] = value

    def reaches(self, *roots: Any) -> bool:
        """Whether code that is given these objects could come upon a derivative."""
        return next(self.reachable(*roots), None) is not None

    def reachable(self, *roots: Any) -> Iterator[Any]:
        return filter(self.holds, numbers_in(roots) if self.scalars or self.memory else ())

    def stored(self, target: Any, value: Any) -> None:
        """Take note that `target` now refers to `value`, or holds a copy of it."""
        statics = self.statics
        for fresh in statics.rebound_values() if statics.rebound else ():
            statics.add(fresh)
        if not statics.escaped and target in statics:
            statics.escaped = self.reaches(value)
            statics.add(value)

    def add_written(self, array: Any) -> None:
        """Track an array that a derivative is written into."""
        memory = owner(array)
        if id(memory) not in self.memory and isinstance(memory, np.ndarray):
            if _is_read_elsewhere(lender := memory.base):
                name = type(getattr(lender, "obj", lender)).__name__
                raise NotDifferentiable(f"this writes differentiated numbers into the memory of a {name}")
            self._written.append(memory)
        self.add(array)
        self.stored(array, array)

    @property
    def escaped(self) -> bool:
        """Whether a derivative is kept where any function may find it without being given it."""
        statics = self.statics
        if statics.rebound and not statics.escaped:
            statics.escaped = self.reaches(statics.rebound_values())
        return statics.escaped
