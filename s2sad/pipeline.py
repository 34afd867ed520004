"""The stages in order: from a call to its derivative program."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import math
import sys
import threading
from collections.abc import Callable, Iterator

from s2sad import nesting  # noqa: F401 - teaches the front end the operators
from s2sad.errors import DifferentiationError
from s2sad.frontend.assumptions import Assumptions
from s2sad.frontend.context import Hints, Postponed
from s2sad.frontend.entry import Call, lower
from s2sad.ir.nodes import Program
from s2sad.modes.entries import differentiate
from s2sad.postponement import MOST_OPERATIONS, is_postponement, postponement
from s2sad.request import Request

EXTRA_FRAMES = 8_000
_lock, _limit_lock = threading.RLock(), threading.Lock()


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Each of the user's calls takes many frames of ours, both when it is inlined and when it is recorded."""
    with _limit_lock:
        sys.setrecursionlimit(sys.getrecursionlimit() + EXTRA_FRAMES)
    try:
        yield
    finally:
        with _limit_lock:
            sys.setrecursionlimit(sys.getrecursionlimit() - EXTRA_FRAMES)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """One thread compiles at a time. The garbage collector waits: it would search the growing IR again and again."""
    with _lock, deep_recursion():
        collects = gc.isenabled()
        try:
            gc.disable()
            yield
        finally:
            if collects:
                gc.enable()


class Refusal(DifferentiationError):
    """The compiler's refusal, which stands for as long as the assumptions that it had made hold."""

    def __init__(self, error: DifferentiationError, assumptions: Assumptions) -> None:
        super().__init__(error.reason, error.position, error.advice)
        self.error, self.assumptions = error.copy(), assumptions


@compiling()
def derive(call: Call, request: Request) -> tuple[Program, Assumptions]:
    call = dataclasses.replace(call, request=request)
    return derive_with(call, lambda p: differentiate(p, request))


def derive_with(call: Call, transform: Callable[[Program], None]) -> tuple[Program, Assumptions]:
    def attempt(call: Call, hints: Hints) -> tuple[Program, Assumptions]:
        try:
            program = lower(call, hints)
        except Postponed as stop:
            raise postponement(stop.position) from None
        transform(program)
        return program, hints.assumptions

    hints = Hints(allowance=MOST_OPERATIONS if call.may_postpone else math.inf)
    try:
        return attempt(call, hints)
    except DifferentiationError as error:
        refusal = Refusal(error, hints.assumptions)
    if hints.guessed and not is_postponement(refusal):
        # The front end left something uncompiled because it guessed that no derivative reaches it.
        try:
            again = Hints(all_varied=True, allowance=hints.allowance)
            return attempt(dataclasses.replace(call, inline_inactive=True), again)
        except DifferentiationError as error:
            if is_postponement(error) or _depth(error) > _depth(refusal):
                refusal = Refusal(error, hints.assumptions)
    raise refusal


def _depth(error: DifferentiationError) -> int:
    """A refusal inside a helper says more than the refusal of its call."""
    return len(error.position.chain()) if error.position else 0
