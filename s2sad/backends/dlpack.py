"""CuPy arrays to and from another library, without leaving the device. It is imported once there is such an array.

DLPack makes the receiver's stream wait for the giver's. It does not stop the giver from using the memory again while
the receiver's stream still reads it, so whatever has crossed is kept until CuPy's stream has passed all such reads.
"""

from __future__ import annotations

import collections
import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np

from s2sad.backends.exchange import Exchange
from s2sad.cuda.runtime import helpers
from s2sad.cuda.runtime.transfers import on_device, require_device
from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.points import Point
from s2sad.registry import structural
from s2sad.signatures import argument_names, callee_of, position_in
from s2sad.trees import arrays_in, parts_of, rebuilt

_crossed: contextvars.ContextVar[list[Any] | None] = contextvars.ContextVar("crossed", default=None)
"""Shared by nested derivatives, since only the outermost takes results back."""
_waiting: collections.deque[tuple[Any, list[Any]]] = collections.deque()


class DeviceExchange(Exchange):
    direction_like = staticmethod(helpers.direction_like)
    derivative_like = staticmethod(helpers.derivative_like)

    def __init__(self, library: Any, position: Position | None) -> None:
        super().__init__(library)
        name = type(library).__name__
        try:
            self.device = library._from_dlpack(cupy.empty(1, np.float32)).device
        except (AssertionError, BufferError, RuntimeError, TypeError) as error:
            reason = f"an argument is on a GPU, which the installed {name} cannot use ({error})"
            advice = f"Install a build of {name} with CUDA support, or pass NumPy arrays."
            raise DifferentiationError(reason, position, advice) from error

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with super().running(), self.library._working_on(self.device), _keeping():
            yield

    def native(self, value: Any) -> Any:
        if self.library._is_traced(value):
            return value
        if not isinstance(value, cupy.ndarray):
            return self.library._moved(self.library._native(value), self.device)
        # The function may write it. Also, PyTorch aborts on a negative stride, and JAX takes no gaps or offsets.
        return self.library._from_dlpack(_kept(value.copy(order="C")))

    def argument(self, value: Any) -> Any:
        if isinstance(value, cupy.ndarray):
            return self.native(value)
        parts = parts_of(value, subclasses=True) if list(arrays_in(value)) else None
        return value if parts is None else rebuilt(value, {key: self.argument(part) for key, part in parts.items()})

    def plain(self, value: Any) -> Any:
        if self.library._is_traced(value):
            value = cupy.from_dlpack(_kept(self.library._exportable(value, self.device)))
        return on_device(value).copy() if isinstance(value, cupy.ndarray | np.ndarray) else super().plain(value)


@structural
def exchange_at(library: Any, at: Point) -> DeviceExchange:
    function, leading, _ = callee_of(at.function)
    names = argument_names(function.__code__, len(leading) + len(at.args), tuple(at.kwargs))[len(leading) :]
    position = position_in(function.__code__)
    for name, value in zip(names, (*at.args, *at.kwargs.values()), strict=True):
        for array in arrays_in(value):
            if isinstance(array, np.ndarray):
                reason = f"{name} {'is' if array is value else 'holds'} a NumPy array, but others are on a GPU"
                raise DifferentiationError(reason, position, MIXED_ADVICE)
            require_device(name, array)
    return DeviceExchange(library, position)


def _kept(array: Any) -> Any:
    crossed = _crossed.get()
    assert crossed is not None
    crossed.append(array)
    return array


@contextlib.contextmanager
def _keeping() -> Iterator[None]:
    if _crossed.get() is not None:
        yield
        return
    crossed: list[Any] = []
    token = _crossed.set(crossed)
    try:
        yield
    except BaseException:
        # No result has come back, so nothing has made CuPy's stream wait for the library's.
        cupy.cuda.runtime.deviceSynchronize()
        raise
    finally:
        _crossed.reset(token)
    _release_finished()
    _waiting.append((cupy.cuda.get_current_stream().record(), crossed))


def _release_finished() -> None:
    with contextlib.suppress(IndexError):  # Another thread may be doing the same.
        for _ in range(len(_waiting)):
            event, arrays = _waiting.popleft()
            if not event.done:
                _waiting.append((event, arrays))
