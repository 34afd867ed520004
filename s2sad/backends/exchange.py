"""NumPy arrays to and from another library."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from s2sad.templates import buffers


class Exchange:
    direction_like = staticmethod(buffers.direction_like)
    derivative_like = staticmethod(buffers.derivative_like)

    def __init__(self, library: Any) -> None:
        self.library = library

    def running(self) -> contextlib.AbstractContextManager[Any]:
        """Every conversion, and all of the library's work, happens inside this."""
        return self.library._precise()  # type: ignore[no-any-return]

    def native(self, value: Any) -> Any:
        return self.library._native(value)

    def all_native(self, values: Any) -> tuple[Any, ...]:
        return tuple(map(self.native, values))

    def argument(self, value: Any) -> Any:
        """What the function gets, which it may write."""
        if type(value) in (tuple, list):
            return type(value)(map(self.argument, value))
        return self.native(value.copy()) if isinstance(value, np.ndarray) else value

    def plain(self, value: Any) -> Any:
        """A fresh array, or a scalar."""
        return self.library._plain(value)
