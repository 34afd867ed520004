"""The state of a run on the general path, and what its parts share."""

from __future__ import annotations

import abc
import contextlib
import inspect
import types
from collections.abc import Iterator
from typing import Any, NoReturn

from s2sad.errors import DifferentiationError, Position
from s2sad.general.allowance import Allowance
from s2sad.general.members import in_python
from s2sad.general.objects import INERT, SCALARS
from s2sad.general.recording import Recording
from s2sad.generated import is_rewritten
from s2sad.postponement import Usage
from s2sad.registry import TEMPLATE_PACKAGE
from s2sad.signatures import position_in

NO_RULE = "Express it with functions that `s2sad rules` lists, or keep it away from the differentiated values."
KEYED = "a lookup is keyed by a differentiated number, so what it finds may be a stored result with no derivative"
KEYED_ADVICE = "Call the function without its cache, or key the lookup by an integer."


class Recorder(abc.ABC):
    def __init__(self, recording: Recording, start: Position) -> None:
        self.recording, self.start = recording, start
        self.cell = types.CellType(self)
        self.refusal: DifferentiationError | None = None
        """Kept so that the user's own `except` cannot swallow it."""
        self.uncompilable: dict[tuple[str, str], DifferentiationError] = {}
        self.notes: dict[types.CodeType, tuple[types.FunctionType, DifferentiationError | None]] = {}
        self.shown: list[Any] = []
        """The magnitudes of the tracked numbers that were turned into text."""
        self.doubts: list[DifferentiationError] = []
        """Forward mode gives a NaN tangent to a value that has no derivative. These say why, if a result gets one."""
        self.kept_whole: DifferentiationError | None = None
        """Why something that was to be recomputed is recorded instead."""
        self.handed_to_threads: list[Any] = []
        self.expanding: set[Any] = set()
        """The primitives that are running from their source."""
        self.usage, self.allowance = Usage(), Allowance()

    @abc.abstractmethod
    def step_through(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run a Python function rewritten, without trying to compile it."""

    @abc.abstractmethod
    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...

    def expect_refusals(self, refusal: DifferentiationError) -> None:
        """The callees on the way to a refusal would only be refused again, each in turn."""
        for position in refusal.position.chain()[1:] if refusal.position else []:
            self.uncompilable[position.file, position.function] = refusal

    def is_due(self, outcome: object) -> bool:
        return self.usage.repays(outcome, self.recording.tracked_count)

    def position(self) -> Position:
        """The line that is running, and the rewritten calls that led to it."""
        frames, frame = [], inspect.currentframe()
        while frame:
            own = str(frame.f_globals.get("__name__")).startswith((TEMPLATE_PACKAGE, "s2sad."))
            frames += [frame] if is_rewritten(frame.f_code) and not own else []
            frame = frame.f_back
        position = None
        for frame in reversed(frames):
            position = position_in(frame.f_code, frame.f_lineno, position)
        return position or self.start

    def refuse(self, reason: str, advice: str = NO_RULE) -> NoReturn:
        self.refusal = self.refusal or DifferentiationError(reason, self.position(), advice)
        raise self.refusal

    def check_key(self, key: Any) -> None:
        """Refuse a key that is looked up by the values of differentiated numbers."""
        if type(key) in INERT:
            return
        if isinstance(key, tuple | frozenset):
            for part in key:
                self.check_key(part)
        elif (type(key) in SCALARS or in_python(key, "__eq__")) and self.recording.reaches(key):
            self.refuse(KEYED, KEYED_ADVICE)

    @contextlib.contextmanager
    def using(self, recording: Recording) -> Iterator[None]:
        """Record somewhere else for a while. With an empty recording, code runs as if nothing were tracked."""
        outer, self.recording = self.recording, recording
        recording.statics = outer.statics
        if outer.writes:
            recording.writes, recording.rules = outer.writes, outer.rules
        try:
            yield
        finally:
            self.recording = outer
