"""Which objects carry a derivative. A scalar is known by its identity, and an array by its memory."""

from __future__ import annotations

from array import ArrayType
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.general.objects import SCALARS, Arrays, numbers_in, owner
from s2sad.general.statics import Statics
from s2sad.templates.checks import NotDifferentiable


class Tracker:
    def __init__(self) -> None:
        self.scalars: dict[int, Any] = {}
        self.memory: dict[int, Any] = {}
        """Both keep their objects alive, so that no identity is ever used twice."""
        self.statics = Statics()
        self.failure: Exception | None = None
        """A miss in a frozen cache, kept so that the user's own `except` cannot swallow it."""

    def holds(self, value: Any) -> bool:
        """Whether a number, an array, or a flat list of them carries a derivative."""
        if type(value) in SCALARS:
            return id(value) in self.scalars
        if isinstance(value, Arrays.types):
            return id(value if type(value) is np.ndarray and value.base is None else owner(value)) in self.memory
        return type(value) in (list, tuple) and any(map(self.holds, value))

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
        lender = getattr(owner(array), "base", None)
        if isinstance(lender, memoryview | bytearray | ArrayType | np.nditer) and not self.holds(array):
            name = type(getattr(lender, "obj", lender)).__name__
            raise NotDifferentiable(f"this writes differentiated numbers into the memory of a {name}")
        self.add(array)
        self.stored(array, array)

    @property
    def escaped(self) -> bool:
        """Whether a derivative is kept where any function may find it without being given it."""
        statics = self.statics
        if statics.rebound and not statics.escaped:
            statics.escaped = self.reaches(statics.rebound_values())
        return statics.escaped
