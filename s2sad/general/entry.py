"""A whole call on the general path: tracking the arguments, and reading off the derivatives."""

from __future__ import annotations

import linecache
import warnings
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.entry import Argument, Call
from s2sad.frontend.source import source_of, title_of
from s2sad.general.derivatives import Derivatives
from s2sad.general.functions import THREADED, THREADED_ADVICE
from s2sad.general.hooks import Hooks
from s2sad.general.inputs import Inputs
from s2sad.general.leaves import map_leaves, pinned
from s2sad.general.objects import numbers_in
from s2sad.general.recording import Recording, Tangents, Tape
from s2sad.ir.kinds import is_number
from s2sad.pipeline import deep_recursion
from s2sad.registry import load_templates
from s2sad.request import Mode, Request
from s2sad.templates import buffers, checks

CONSTANT_RESULT = (
    "the result of {} depends on no differentiated argument, so its derivative is zero. "
    "If it returns a stored result for an argument that it has seen before, that zero is wrong."
)


class GeneralCall:
    def __init__(self, call: Call, request: Request, why: DifferentiationError) -> None:
        load_templates()
        function = call.function
        self.function, self.arguments, self.wrt, self.request = function, call.arguments, call.wrt, request
        self.recording: Recording = Tangents() if request.mode is Mode.TANGENT else Tape()
        code = function.__code__
        first_line = linecache.getline(code.co_filename, code.co_firstlineno).strip()
        self.recorder = Hooks(self.recording, Position(code.co_filename, code.co_firstlineno, code.co_name, first_line))
        self.recorder.notes[code] = (function, why)
        self.recorder.expect_refusals(why)
        self.inputs = Inputs()
        self.tracked: dict[str, Any] = {}

    def run(self) -> tuple[Any, Any]:
        try:
            value, outputs = self._record()
        except DifferentiationError as error:
            if error.position:
                raise
            raise DifferentiationError(error.reason, self.recorder.start, error.advice) from None
        if isinstance(self.recording, Tangents):
            tangents = self._read(self.recording.tangents, outputs)
            if self.recorder.doubts and any(np.isnan(each).any() for each in numbers_in([tangents])):
                raise self.recorder.doubts[0]
            return value, tangents
        if self.request.mode is Mode.PULLBACK:
            return value, lambda cotangent: self._pull_back(outputs, cotangent)
        checks.check_real_scalar(self._output(value))
        gradients = self._pull_back(outputs, 1.0)
        return value, gradients[0] if self.request.single else gradients

    def notes(self) -> list[str]:
        lines = []
        for function, why in self.recorder.notes.values():
            where = f"\n    {why.position}: {why.position.text}" if why and why.position else ""
            outcome = f"general, because {why.reason}{where}" if why else "compiled"
            if not str(function.__module__).startswith("s2sad."):
                lines.append(f"{title_of(function)}: {outcome}")
        return lines

    def _record(self) -> tuple[Any, Any]:
        """The function's result, and the leaves of the part that is differentiated."""
        try:
            value = self._call([self._enter(argument) for argument in self.arguments])
            output = self._output(value)
            outputs, value = pinned(output, "the result"), self.inputs.detached(value)
        finally:
            self.inputs.restore()
        self.inputs.require_separate(self.recording.statics)
        map_leaves(lambda *_: None, output, "the result", rest=self._require_no_derivative)
        if self.tracked and not self.recording.reaches(output):
            warnings.warn(CONSTANT_RESULT.format(self.function.__name__), RuntimeWarning, stacklevel=5)
        return value, outputs

    def _enter(self, argument: Argument) -> Any:
        name, example = argument.name, argument.example
        if argument.selection is None:
            self.inputs.lend(example, name)
            return example

        def other_leaf(leaf: Any) -> Any:
            if isinstance(leaf, float | complex) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fcO"):
                raise TypeError(f"cannot differentiate with respect to {name}: it holds a {type(leaf).__name__}")
            return self.inputs.copy(leaf, name) if isinstance(leaf, np.ndarray) and is_number(leaf) else leaf

        example = buffers.promoted(example) if is_number(example) else example
        value = map_leaves(self._track, example, name, argument.selection, other_leaf)
        self.tracked[name] = pinned(value, name)
        return value

    def _track(self, leaf: Any, selection: Any, text: str) -> Any:
        copy = self.inputs.copy(leaf, text) if isinstance(leaf, np.ndarray) else buffers.distinct(leaf)
        if selection is not None:
            self.recording.add(copy)
            if isinstance(self.recording, Tangents):
                self.recording.tangents.set(copy, buffers.direction_like(leaf, selection, f"d{text}"))
        return copy

    def _call(self, values: list[Any]) -> Any:
        args = tuple(value for value, a in zip(values, self.arguments, strict=True) if not a.keyword)
        kwargs = {a.name: value for value, a in zip(values, self.arguments, strict=True) if a.keyword}
        source_of(self.function)
        try:
            with deep_recursion():
                value = self.recorder.step_through(self.function, args, kwargs)
            if self.recording.reaches(self.recorder.handed_to_threads):
                self.recorder.refuse(THREADED, THREADED_ADVICE)
            return value
        finally:
            # A closure or a generator that outlives the call must not go on recording.
            self.recorder.recording = Tape()
            if self.recorder.refusal:
                raise self.recorder.refusal

    def _output(self, value: Any) -> Any:
        if self.request.has_aux and not (isinstance(value, tuple | list) and len(value) == 2):
            raise TypeError(f"with has_aux=True, {self.function.__name__} must return a pair: (value, auxiliary data)")
        return value[0] if self.request.has_aux else value

    def _require_no_derivative(self, leaf: Any) -> None:
        if self.recording.reaches(leaf):
            reason = f"the result holds derivatives inside a {type(leaf).__name__}"
            raise DifferentiationError(reason, advice="Return numbers, arrays or containers of them.")

    def _pull_back(self, outputs: Any, cotangent: Any) -> tuple[Any, ...]:
        adjoints = Derivatives()

        def seed(leaf: Any, given: Any, text: str) -> None:
            direction = buffers.direction_like(leaf, given, text)
            if self.recording.holds(leaf):
                adjoints.add(leaf, direction)

        map_leaves(seed, outputs, "cotangent", cotangent)
        assert isinstance(self.recording, Tape)
        try:
            self.recording.sweep(adjoints)
        except TypeError as error:
            if type(error).__name__ != checks.NotDifferentiable.__name__:
                raise
            raise DifferentiationError(str(error), self.recorder.start) from None
        return tuple(self._read(adjoints, self.tracked[name]) for name in self.wrt)

    def _read(self, derivatives: Derivatives, tree: Any) -> Any:
        def read(leaf: Any, *_: Any) -> Any:
            return buffers.derivative_like(derivatives.get(leaf) if self.recording.holds(leaf) else None, leaf)

        return map_leaves(read, tree, "")
