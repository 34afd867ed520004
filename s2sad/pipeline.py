"""The stages in order: from a call to its derivative program."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from s2sad.errors import DifferentiationError
from s2sad.frontend.context import Assumptions, Hints, TooLarge
from s2sad.frontend.entry import Call, lower
from s2sad.ir.nodes import Program
from s2sad.modes.entries import Mode, differentiate

EXTRA_FRAMES = 20_000
_lock = threading.RLock()


@dataclass(frozen=True)
class Request:
    mode: Mode
    has_aux: bool = False
    single: bool = False
    """Return the one gradient bare, not in a tuple."""


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """One thread compiles at a time, with room for the dozens of frames that each inlined call takes."""
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + EXTRA_FRAMES)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


@compiling()
def derive(call: Call, request: Request) -> tuple[Program, Assumptions]:
    try:
        return _derive(call, request, Hints())
    except TooLarge:
        raise
    except DifferentiationError as refusal:
        # The front end may have left a helper uncompiled because it guessed that no derivative reaches it.
        try:
            return _derive(dataclasses.replace(call, inline_inactive=True), request, Hints(all_varied=True))
        except DifferentiationError as second:
            raise _more_exact(refusal, second) from None


def _derive(call: Call, request: Request, hints: Hints) -> tuple[Program, Assumptions]:
    program, assumptions = lower(call, hints)
    differentiate(program, request.mode, has_aux=request.has_aux, single=request.single)
    return program, assumptions


def _more_exact(first: DifferentiationError, second: DifferentiationError) -> DifferentiationError:
    """A refusal inside a helper says more than the refusal of its call."""
    depths = [len(error.position.chain()) if error.position else 0 for error in (first, second)]
    error = second if depths[1] > depths[0] else first
    return DifferentiationError(error.reason, error.position, error.advice)
