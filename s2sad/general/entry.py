"""A whole call on the general path: tracking the arguments, and reading off the derivatives."""

from __future__ import annotations

import functools
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.entry import Argument, Call
from s2sad.frontend.externals import refusing_hidden_classes
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.frontend.source import source_of, title_of
from s2sad.general import calls
from s2sad.general.derivatives import Derivatives
from s2sad.general.functions import THREADED, THREADED_ADVICE
from s2sad.general.hooks import Hooks
from s2sad.general.inputs import Inputs
from s2sad.general.nested import Nested
from s2sad.general.objects import Arrays, numbers_in
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Recording, Tangents, Tape, TwoWayTape
from s2sad.generated import is_rewritten
from s2sad.ir.kinds import is_number
from s2sad.pipeline import deep_recursion
from s2sad.points import Point, for_arrays_of
from s2sad.registry import load_templates, structural
from s2sad.request import Mode, Request
from s2sad.signatures import callee_of, position_in
from s2sad.templates import buffers, checks
from s2sad.trees import EVERY_LEAF, leaves_of, map_leaves, pinned

CONSTANT_RESULT = (
    "the result of {} depends on no differentiated argument, so its derivative is zero. "
    "If it returns a stored result for an argument that it has seen before, that zero is wrong."
)
KEPT_WHOLE = "nothing is recomputed on the general path, so it keeps every step that is not in a compiled function:\n{}"
Invoke = Callable[[tuple[Any, ...], dict[str, Any]], Any]


class GeneralCall:
    def __init__(
        self,
        recorder: Recorder,
        recording: Recording,
        invoke: Invoke,
        arguments: Sequence[Argument],
        wrt: Sequence[str],
        request: Request,
    ) -> None:
        self.recorder, self.recording, self.invoke = recorder, recording, invoke
        self.arguments, self.wrt, self.request = arguments, wrt, request
        self.inputs = Inputs(recording)
        self.tracked: dict[str, Any] = {}
        self.outputs: Any = None

    @staticmethod
    def equipment(mode: Mode, start: Position) -> tuple[Recording, Recorder]:
        """Outside the call the recorder is idle, so that a closure or a generator that outlives it records nothing."""
        return {Mode.TANGENT: Tangents, Mode.LINEAR: TwoWayTape}.get(mode, Tape)(), Hooks(Tape(), start)

    def run(self) -> tuple[Any, Any]:
        try:
            with refusing_hidden_classes(self.recorder.start):
                value = self._record()
        except DifferentiationError as error:
            if error.position:
                raise
            raise DifferentiationError(error.reason, self.recorder.position(), error.advice) from None
        mode, recording = self.request.mode, self.recording
        if isinstance(recording, Tangents):
            return value, self._tangents(recording.tangents)
        if mode is Mode.TANGENT:
            given = {argument.name: argument.selection for argument in self.arguments}
            return value, self.push_forward(tuple(given[name] for name in self.wrt))
        if mode is Mode.LINEAR:
            assert isinstance(recording, TwoWayTape)
            return value, (self.push_forward if recording.pushes else None, self.pull_back)
        if mode is Mode.PULLBACK:
            return value, self.pull_back
        output = self._output(value)
        checks.check_real_scalar(np.empty(output.shape, output.dtype) if type(output) is Arrays.device else output)
        gradients = self.pull_back(1.0)
        return value, gradients[0] if self.request.single else gradients

    def notes(self) -> list[str]:
        found = self.recorder.notes.values()
        return [note_on(function, why) for function, why in found if not str(function.__module__).startswith("s2sad.")]

    def _record(self) -> Any:
        try:
            values = [self._enter(argument) for argument in self.arguments]
            args = tuple(value for value, a in zip(values, self.arguments, strict=True) if not a.keyword)
            kwargs = {a.name: value for value, a in zip(values, self.arguments, strict=True) if a.keyword}
            with self.recorder.using(self.recording):
                value = self.invoke(args, kwargs)
            output = self._output(value)
            self.outputs, value = pinned(output, "the result"), self.inputs.detached(value)
        finally:
            self.inputs.restore()
        self.inputs.require_separate(self.recording.statics)
        map_leaves(lambda *_: None, output, "the result", rest=self._require_no_derivative)
        if self.tracked and not self.recording.reaches(output) and not self.request.inner:
            _warn(CONSTANT_RESULT.format(self.recorder.start.function))
        return value

    def _enter(self, argument: Argument) -> Any:
        name, example = argument.name, argument.example
        if argument.selection is None:
            self.inputs.lend(example, name)
            return example

        def other_leaf(leaf: Any) -> Any:
            if isinstance(leaf, float | complex) or (isinstance(leaf, Arrays.types) and leaf.dtype.kind in "fcO"):
                raise TypeError(f"cannot differentiate with respect to {name}: it holds a {type(leaf).__name__}")
            return self.inputs.copy(leaf, name) if isinstance(leaf, Arrays.types) and is_number(leaf) else leaf

        example = buffers.promoted(example) if is_number(example) else example
        value = map_leaves(self._track, example, name, argument.selection, other_leaf)
        self.tracked[name] = pinned(value, name)
        return value

    def _track(self, leaf: Any, selection: Any, text: str) -> Any:
        recording = self.recording
        if recording.devices and isinstance(leaf, np.ndarray):
            raise DifferentiationError(f"{text} is a NumPy array, but others are on a GPU", advice=MIXED_ADVICE)
        copy = (
            self.inputs.copy(leaf, text) if isinstance(leaf, Arrays.types) else recording.apply(buffers.distinct, leaf)
        )
        if selection is not None:
            recording.vary(copy)
            if isinstance(recording, Tangents):
                recording.tangents.set(copy, recording.version_of(buffers.direction_like)(leaf, selection, f"d{text}"))
        return copy

    def _output(self, value: Any) -> Any:
        if self.request.has_aux and not (isinstance(value, tuple | list) and len(value) == 2):
            name = self.recorder.start.function
            raise TypeError(f"with has_aux=True, {name} must return a pair: (value, auxiliary data)")
        return value[0] if self.request.has_aux else value

    def _require_no_derivative(self, leaf: Any) -> None:
        if self.recording.varies(leaf):
            reason = f"the result holds derivatives inside a {type(leaf).__name__}"
            wanted = "np.asarray of it" if isinstance(leaf, np.ndarray) else "numbers, arrays or containers of them"
            raise DifferentiationError(reason, advice=f"Return {wanted}.")

    def _seeded(self, tree: Any, given: Any, text: str) -> Derivatives:
        derivatives = self.recording.new_derivatives()

        def seed(leaf: Any, part: Any, text: str) -> None:
            direction = self.recording.version_of(buffers.direction_like)(leaf, part, text)
            if isinstance(self.recording, Nested) and self.recording.reaches(part):
                direction = self.recording.apply(
                    buffers.derivative_like, self.recording.apply(np.asarray, part), direction
                )
            if self.recording.holds(leaf):
                derivatives.add(leaf, direction)

        map_leaves(seed, tree, text, given)
        return derivatives

    def _sweep(self, sweep: Callable[[Derivatives], None], derivatives: Derivatives) -> None:
        try:
            sweep(derivatives)
        except TypeError as error:
            if type(error).__name__ != checks.NotDifferentiable.__name__:
                raise
            raise DifferentiationError(str(error), self.recorder.start) from None

    @structural
    def pull_back(self, cotangent: Any) -> tuple[Any, ...]:
        assert isinstance(self.recording, Tape)
        self._sweep(self.recording.sweep, adjoints := self._seeded(self.outputs, cotangent, "cotangent"))
        return tuple(self._read(adjoints, self.tracked[name]) for name in self.wrt)

    @structural
    def push_forward(self, given: tuple[Any, ...]) -> Any:
        assert isinstance(self.recording, TwoWayTape)
        tangents = self._seeded(tuple(self.tracked[name] for name in self.wrt), given, "tangents")
        self._sweep(self.recording.sweep_forwards, tangents)
        return self._tangents(tangents)

    def _tangents(self, tangents: Derivatives) -> Any:
        self._require_no_doubt(found := self._read(tangents, self.outputs))
        return found

    def _require_no_doubt(self, tangents: Any) -> None:
        if self.recorder.doubts and any(np.isnan(each).any() for each in numbers_in([tangents])):
            raise self.recorder.doubts[0]

    def _read(self, derivatives: Derivatives, tree: Any) -> Any:
        def read(leaf: Any, *_: Any) -> Any:
            d = derivatives.get(leaf) if self.recording.holds(leaf) else None
            return self.recording.apply(buffers.derivative_like, d, leaf)

        return map_leaves(read, tree, "")


def _warn(message: str) -> None:
    """At the user's call, however many of s2sad's own functions lie between."""
    names = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe()))
    warnings.warn(message, RuntimeWarning, next(i for i, name in enumerate(names, 1) if not name.startswith("s2sad.")))


def note_on(function: types.FunctionType, why: DifferentiationError | None) -> str:
    where = f"\n    {why.position}: {why.position.text}" if why and why.position else ""
    return f"{title_of(function)}: {f'general, because {why.reason}{where}' if why else 'compiled'}"


def recorded(recorder: Recorder, run: Callable[[], Any]) -> Any:
    """Run to the end, and raise what the user's own `except` may have swallowed."""
    recording = recorder.recording
    try:
        with deep_recursion():
            value = run()
        if recording.reaches(recorder.handed_to_threads):
            recorder.refuse(THREADED, THREADED_ADVICE)
    finally:
        if failure := recording.failure or recorder.refusal:
            raise failure
    if recorder.kept_whole and not isinstance(recording, Tangents):
        _warn(KEPT_WHOLE.format(recorder.kept_whole))
    return value


def _choose_place(recording: Recording, varied: list[Any], others: list[Any]) -> None:
    """The differentiated arrays decide, and if there are none, any array that the call can reach."""
    Arrays.notice_cupy()
    if Arrays.device:
        classes = {type(leaf) for leaf in leaves_of(varied) if isinstance(leaf, Arrays.types)}
        if Arrays.device in (classes or map(type, numbers_in(others))):
            recording.use_device()


def outermost(
    call: Call, request: Request, why: DifferentiationError, f: Callable[..., Any], cls: type[GeneralCall] = GeneralCall
) -> GeneralCall:
    """`f` is the call's function with the request's inner operators applied."""
    load_templates()
    recording, recorder = cls.equipment(request.mode, position_in(call.function.__code__))
    recording.checkpoint = request.checkpoint
    if why.advice == MIXED_ADVICE:
        raise why.copy()
    varied = [argument.example for argument in call.arguments if argument.selection is not None]
    _choose_place(recording, varied, [call.function, *(argument.example for argument in call.arguments)])
    recorder.notes[call.function.__code__] = (call.function, why)
    recorder.kept_whole = why if request.checkpoint else None
    recorder.expect_refusals(why)

    def invoke(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # A function that recorded code has defined needs no source: it is rewritten already.
        if not (is_local := is_rewritten(call.function.__code__)):
            source_of(call.function)
        if request.inner:
            return recorded(recorder, lambda: recorder.call(f, *args[request.bound :], **kwargs))
        if is_local:
            return recorded(recorder, lambda: recorder.call(call.function, *args, **kwargs))
        return recorded(recorder, lambda: recorder.step_through(call.function, args, kwargs))

    return cls(recorder, recording, invoke, call.arguments, call.wrt, request)


def in_place(thunk: Callable[[], Any], arrays: list[Any]) -> GeneralCall:
    """The gradient with respect to arrays themselves, wherever the function comes upon them."""
    load_templates()
    recording, recorder = _InPlace.equipment(Mode.GRADIENT, position_in(callee_of(thunk).function.__code__))
    recorder.recording.statics.escaped = True
    _choose_place(recording, arrays, [])

    def invoke(*_: Any) -> Any:
        return recorded(recorder, lambda: recorder.call(thunk))

    request = Request(Mode.GRADIENT, single=True)
    return _InPlace(recorder, recording, invoke, [Argument("params", arrays, EVERY_LEAF)], ["params"], request)


class _InPlace(GeneralCall):
    def _track(self, leaf: Any, selection: Any, text: str) -> Any:
        self.inputs.lend(leaf, text)
        self.recording.vary(leaf)
        return leaf


def _nested(mode: Mode, method: Any, recorder: Recorder, at: Point, *given: Any) -> Any:
    """One of the three methods of a point, called by code that is being recorded."""
    if not at.recipe.backend.compiles:
        return recorder.step_through(method, (at, *given), {})
    push, pull = given if mode is Mode.LINEAR else (mode is Mode.TANGENT, mode is Mode.GRADIENT)
    selections = dict(zip(at.places, given[0] if mode is Mode.TANGENT else [EVERY_LEAF] * len(at.places), strict=True))
    values: dict[Any, Any] = dict(enumerate(at.args)) | at.kwargs
    names = {place: place if isinstance(place, str) else f"argument {place}" for place in values}
    arguments = [Argument(names[at], value, selections.get(at), isinstance(at, str)) for at, value in values.items()]
    recording = Nested(recorder, push=push, pull=pull)

    def invoke(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return recorder.call(at.function, *args, **kwargs)

    request = Request(mode, at.recipe.has_aux, inner=(at.recipe,))
    result, found = GeneralCall(recorder, recording, invoke, arguments, [names[p] for p in at.places], request).run()
    if mode is not Mode.LINEAR:
        return result, found
    return result, found[0] if push else None, found[1] if pull or not found[0] else None


calls.TREATED.update(
    (method, functools.partial(_nested, mode, method))
    for method, mode in {
        Point.gradient: Mode.GRADIENT,
        Point.pushforward: Mode.TANGENT,
        Point.linearise: Mode.LINEAR,
    }.items()
)
calls.TREATED[for_arrays_of] = lambda recorder, at, code: code
