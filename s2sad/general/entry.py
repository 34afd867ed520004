"""A whole call on the general path: tracking the arguments, and reading off the derivatives."""

from __future__ import annotations

import linecache
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.entry import EVERY_LEAF, Argument, Call
from s2sad.frontend.source import source_of, title_of
from s2sad.general.derivatives import Derivatives
from s2sad.general.hooks import Hooks
from s2sad.general.recording import Recording, Tangents, Tape
from s2sad.ir.kinds import is_number
from s2sad.modes.entries import Mode
from s2sad.pipeline import Request, deep_recursion
from s2sad.registry import load_templates
from s2sad.templates import buffers, checks
from s2sad.trees import parts_of, rebuilt

CONSTANT_RESULT = (
    "the result of {} depends on no differentiated argument, so its derivative is zero. "
    "If it returns a stored result for an argument that it has seen before, that zero is wrong."
)


def _is_inexact(value: Any) -> bool:
    return is_number(value) and np.result_type(value).kind in "fc"


def _map(change: Callable[..., Any], tree: Any, other: Any, text: str, rest: Callable[[Any], Any]) -> Any:
    """`change(leaf, part of other, text)` for each inexact leaf. `other` may be None or EVERY_LEAF throughout."""
    if _is_inexact(tree):
        return change(tree, other, text)
    parts = parts_of(tree, subclasses=True)
    if parts is None:
        return rest(tree)
    others = parts_of(other, subclasses=True) if other is not None and other is not EVERY_LEAF else None
    if others is None and isinstance(other, np.ndarray) and isinstance(tree, list | tuple):
        others = dict(enumerate(other))
    if other is not None and other is not EVERY_LEAF and (others is None or others.keys() != parts.keys()):
        raise ValueError(f"{text} does not have the structure of its primal")
    step = "{}[{!r}]" if isinstance(tree, tuple | list | dict) else "{}.{}"
    changed = {k: _map(change, v, others[k] if others else other, step.format(text, k), rest) for k, v in parts.items()}
    return rebuilt(tree, changed)


def _arrays(tree: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if id(tree) not in seen:
        seen[id(tree)] = tree
        if isinstance(tree, np.ndarray):
            yield tree
        elif not isinstance(tree, types.FunctionType | types.ModuleType | type):
            for part in (parts_of(tree, subclasses=True) or {}).values():
                yield from _arrays(part, seen)


@dataclass(frozen=True)
class _Input:
    """An array of the caller's, the array that the function gets for it, and the numbers that it had."""

    name: str
    original: Any
    given: Any
    before: Any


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
        self.inputs: list[_Input] = []
        self.tracked: dict[str, Any] = {}

    def _track(self, leaf: Any, selection: Any, text: str) -> Any:
        if isinstance(leaf, np.ndarray):
            copy = buffers.private_copy(leaf)
            self.inputs.append(_Input(text, leaf, copy, leaf))
        else:
            copy = buffers.distinct(leaf)
        if selection is not None:
            self.recording.add(copy)
        if selection is not None and isinstance(self.recording, Tangents):
            self.recording.tangents.set(copy, buffers.direction_like(leaf, selection, f"d{text}"))
        return copy

    def _enter(self, argument: Argument) -> Any:
        if argument.selection is None:
            arrays = [array for array in _arrays(argument.example, {}) if is_number(array)]
            self.inputs += [_Input(argument.name, a, a, a.copy() if a.flags.writeable else a) for a in arrays]
            return argument.example
        example = buffers.promoted(argument.example) if is_number(argument.example) else argument.example
        value = _map(self._track, example, argument.selection, argument.name, _copied_if_array)
        # The function may rebind or change the containers that it is given, so the gradient has its own.
        self.tracked[argument.name] = _map(lambda leaf, *_: _pinned(leaf), value, None, "", lambda leaf: None)
        return value

    def _call(self) -> Any:
        values = [self._enter(argument) for argument in self.arguments]
        args = tuple(value for value, a in zip(values, self.arguments, strict=True) if not a.keyword)
        kwargs = {a.name: value for value, a in zip(values, self.arguments, strict=True) if a.keyword}
        source_of(self.function)
        try:
            with deep_recursion():
                return self.recorder.step_through(self.function, args, kwargs)
        finally:
            if self.recorder.refusal:
                raise self.recorder.refusal

    def _restore(self) -> list[_Input]:
        """Leave the caller's arrays as they were. Gives those that the function wrote."""
        written = [each for each in self.inputs if each.given.tobytes() != each.before.tobytes()]
        for each in written:
            if each.given is each.original:
                each.original[...] = each.before
        return written

    def run(self) -> tuple[Any, Any]:
        try:
            value = self._call()
            output = self._output(value)
            outputs = _map(lambda leaf, *_: _pinned(leaf), output, None, "", lambda leaf: None)
            value = self._detached(value)
        finally:
            written = self._restore()
        for each in written:
            for other in self.inputs:
                if other is not each and np.shares_memory(each.original, other.original):
                    reason = f"the function writes {each.name}, which shares memory with {other.name}"
                    raise DifferentiationError(reason, self.recorder.start, "Pass a copy of one of them.")
        self._require_plain(output)
        if isinstance(self.recording, Tangents):
            return value, self._read(self.recording.tangents, outputs)
        if self.request.mode is Mode.PULLBACK:
            return value, lambda cotangent: self._pull_back(outputs, cotangent)
        checks.check_real_scalar(output)
        gradients = self._pull_back(outputs, 1.0)
        return value, gradients[0] if self.request.single else gradients

    def _output(self, value: Any) -> Any:
        if self.request.has_aux and not (isinstance(value, tuple | list) and len(value) == 2):
            raise TypeError(f"with has_aux=True, {self.function.__name__} must return a pair: (value, auxiliary data)")
        return value[0] if self.request.has_aux else value

    def _detached(self, value: Any) -> Any:
        """A result that is a view of an argument must not change when that argument is restored."""
        borrowed = [each.original for each in self.inputs if each.given is each.original]

        def is_borrowed(array: Any) -> bool:
            return any(np.may_share_memory(array, other) for other in borrowed)

        if not any(map(is_borrowed, _arrays(value, {}))):
            return value
        return _map(lambda leaf, *_: leaf.copy() if is_borrowed(leaf) else leaf, value, None, "", _copied_if_array)

    def _require_plain(self, output: Any) -> None:
        def check(leaf: Any) -> None:
            if self.recording.reaches(leaf):
                reason = f"the result holds derivatives inside a {type(leaf).__name__}"
                raise DifferentiationError(reason, self.recorder.start, "Return numbers, arrays or containers of them.")

        _map(lambda *_: None, output, None, "", check)
        if self.tracked and not self.recording.reaches(output):
            warnings.warn(CONSTANT_RESULT.format(self.function.__name__), RuntimeWarning, stacklevel=6)

    def _pull_back(self, outputs: Any, cotangent: Any) -> tuple[Any, ...]:
        adjoints = Derivatives()

        def seed(leaf: Any, given: Any, text: str) -> None:
            direction = buffers.direction_like(leaf, given, text)
            if self.recording.holds(leaf):
                adjoints.add(leaf, direction)

        _map(seed, outputs, cotangent, "cotangent", lambda leaf: None)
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

        return _map(read, tree, None, "", lambda leaf: None)

    def notes(self) -> list[str]:
        lines = []
        for function, why in self.recorder.notes.values():
            where = f"\n    {why.position}: {why.position.text}" if why and why.position else ""
            if not str(function.__module__).startswith("s2sad."):
                lines.append(
                    f"{title_of(function)}: " + (f"general, because {why.reason}{where}" if why else "compiled")
                )
        return lines


def _pinned(leaf: Any) -> Any:
    return leaf.view() if isinstance(leaf, np.ndarray) else leaf


def _copied_if_array(leaf: Any) -> Any:
    return leaf.copy() if type(leaf) is np.ndarray else leaf
