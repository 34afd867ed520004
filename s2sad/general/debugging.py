"""For debug=True: the general path, one operation at a time, with each step shown to `Blame`."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position, report
from s2sad.frontend.externals import can_look_up
from s2sad.frontend.opaque import name_of
from s2sad.frontend.source import is_library
from s2sad.general import operators, primitives, proxies
from s2sad.general.blame import GAVE, Blame, MarkedDerivatives, Marks, Site, inexact_in, is_spoilt
from s2sad.general.derivatives import Derivatives, Element, Place
from s2sad.general.entry import GeneralCall
from s2sad.general.hooks import Hooks
from s2sad.general.objects import owner
from s2sad.general.pairs import Pair
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Linear, Recording, Tape, TwoWayTape
from s2sad.registry import METHODS, RECORDED, TEMPLATES
from s2sad.request import Mode
from s2sad.templates.syntax import assign
from s2sad.trees import leaves_of

SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@"}
NAMES: dict[Any, str] = {operator.getitem: "indexing", operator.setitem: "an assignment", assign: "an assignment"}
NAMES |= {getattr(operator, name): f"the operator {sign}" for name, sign in SIGNS.items()}
NAMES |= {getattr(operator, f"i{name}"): f"the operator {sign}=" for name, sign in SIGNS.items()}
IN_OPERANDS = "Keep its operands inside its domain, and away from overflow and from where its slope is infinite."
FROM_OUTSIDE = "Look for it in the arguments, globals and constants, and in any tangent or cotangent that you gave."
UNTRACED = "no single operation made the NaN or inf in this function's derivative"
IN_SUMS = "Look for it in any tangent or cotangent that you gave. Otherwise a sum of derivatives overflows."


class _Tape(TwoWayTape):
    stepwise = True

    def __init__(self, recorder: _Hooks) -> None:
        super().__init__()
        self.recorder, self.blame = recorder, recorder.blame
        self._latest = Site(recorder.start, "")

    def use_device(self) -> None:
        raise DifferentiationError("debug=True follows only NumPy arrays", self.recorder.start, "Use cupy.asnumpy.")

    def new_derivatives(self) -> Derivatives:
        return MarkedDerivatives(self.blame)

    def move(self, source: Place, target: Place) -> None:
        super().move(source, target)
        if source is not None:
            self.blame.mark(target, self.blame.marks_of(source))

    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        return primitives.apply(self.recorder, function, args, {})

    def as_derivative_of_latest(self, linear: Linear) -> Linear:
        site, recorder = self._latest.derivative, self.recorder

        def replay(directions: Sequence[Any]) -> Sequence[Any]:
            outer, recorder.replaying = recorder.replaying, site
            try:
                return linear(directions)
            finally:
                recorder.replaying = outer

        return replay

    def _call(self, pair: Pair, values: tuple[Any, ...], function: Any, sources: list[Place]) -> Any:
        blame, run = self.blame, functools.partial(super()._call, pair, function=function, sources=sources)
        site = self._latest = self.recorder.site(values[0])
        result, finals, carriers, linears = run(values)
        kept = blame.saved(site, values) if is_spoilt(values) else None
        repeatable = pair.summary.repeatable
        made = blame.pass_on(site, kept, (finals, carriers), (lambda other: run(other)[1:3]) if repeatable else None)
        inputs = pair.read_inputs(*values, function)
        for i, final in zip(pair.summary.written, finals, strict=True):
            inputs[i][...] = final
            blame.mark(inputs[i], blame.marks_of(final))

        def followed(which: int) -> Linear:
            def again(operands: Any) -> Any:
                return (run(operands[0])[3] if kept else linears)[which](operands[1])

            return self._followed(site, linears[which], kept, again if repeatable else None, made)

        return result, finals, carriers, (linears[0] and followed(0), followed(1))

    def _rule(
        self, push: Linear | None, pull: Linear, sources: list[Place], primals: list[Any], targets: list[Place]
    ) -> None:
        site = self.recorder.site(self.recorder.callee())
        kept = self.blame.saved(site, primals) if is_spoilt(primals) else None
        push = push and self._followed(site, push, kept)
        super()._rule(push, self._followed(site, pull, kept), sources, primals, targets)

    def _followed(
        self, site: Site, linear: Linear, primals: Any, again: Callable[[Any], Any] | None = None, made: Marks = 0
    ) -> Linear:
        def followed(directions: Sequence[Any]) -> Sequence[Any]:
            given = self.blame.saved(site.derivative, list(directions))
            found = linear(directions)
            self.blame.pass_on(site.derivative, (primals, given), found, again, made)
            return found

        return followed


class _Hooks(Hooks):
    """The tape sees only what carries a derivative. These also see the rest."""

    is_recorder = True

    def __init__(self, recording: Recording, start: Position) -> None:
        super().__init__(recording, start)
        self.blame = Blame()
        self.replaying: Site | None = None
        """The step whose derivative a nested sweep is computing."""
        self._running: list[Any] = []

    def site(self, function: Any) -> Site:
        if self.replaying:
            return self.replaying
        return Site(self.position(), (can_look_up(function) and NAMES.get(function)) or name_of(function))

    def callee(self) -> Any:
        """The innermost running function that is not s2sad's."""
        foreign = [each for each in self._running if not str(getattr(each, "__module__", "")).startswith("s2sad.")]
        return foreign[-1] if foreign else None

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = self._followed(function, args, kwargs, functools.partial(super().call, function, *args, **kwargs))
        if function is operator.setitem:
            self.assigned(*args)
        return result

    def binary(self, name: str, a: Any, b: Any) -> Any:
        return self._followed(operators.FUNCTIONS[name], (a, b), {}, functools.partial(super().binary, name, a, b))

    def unary(self, name: str, value: Any) -> Any:
        return self._followed(operators.FUNCTIONS[name], (value,), {}, functools.partial(super().unary, name, value))

    def item(self, container: Any, index: Any) -> Any:
        run = functools.partial(super().item, container, index)
        return self._followed(operator.getitem, (container, index), {}, run) if type(container) is np.ndarray else run()

    def in_place(self, name: str, target: Any, value: Any) -> Any:
        function = getattr(operator, f"i{name.strip('_')}")
        before = self.blame.saved(self.site(function), target) if is_spoilt(target) else None
        result = super().in_place(name, target, value)
        if type(result) is not list and not all(map(self.blame.is_accounted_for, inexact_in(result))):
            self.blame.pass_on(self.site(function), (before, value), result, None)
        return result

    def place(self, target: Any) -> Any:
        return (_Array if type(target) is np.ndarray else proxies.Place)(self, target)

    def assigned(self, array: Any, index: Any, value: Any) -> None:
        if type(array) is np.ndarray and inexact_in(array) and is_spoilt(value):
            site, place = self.site(operator.setitem), Element(array, index)
            if not np.all(np.isfinite(array[index])):
                self.blame.mark(place, _marks_of_items(self.blame, site, value))

    def _followed(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], run: Callable[[], Any]) -> Any:
        self._running.append(function)
        try:
            result = run()
        finally:
            self._running.pop()
        if type(result) is list or _is_users(function) or all(map(self.blame.is_accounted_for, inexact_in(result))):
            return result
        site, receiver = self.site(function), getattr(function, "__self__", None)
        if inexact_in(receiver):
            function, args = METHODS.get(function.__name__), (receiver, *args)
        operands = (args, tuple(kwargs.values()))

        def again(other: Any) -> Any:
            return function(*other[0], **dict(zip(kwargs, other[1], strict=True)))

        if not set(map(_memory, inexact_in(result))) <= set(map(_memory, inexact_in(operands))):
            self.blame.pass_on(site, operands, result, again if _is_pure(function, operands) else None)
        return result


class _Array(proxies.Place):
    __slots__ = ()

    def __setitem__(self, index: Any, value: Any) -> None:
        proxies.Place.__setitem__(self, index, value)
        recorder, array = proxies.parts_of(self)
        assert isinstance(recorder, _Hooks)
        recorder.assigned(array, index, value)


def _marks_of_items(blame: Blame, site: Site, value: Any) -> Marks:
    if type(value) in (list, tuple):
        return np.array([_marks_of_items(blame, site, item) for item in value])
    return blame.marks_at(site, value)


def _memory(value: Any) -> int:
    return id(owner(value) if type(value) is np.ndarray else value)


def _is_users(function: Any) -> bool:
    """Its lines have been followed."""
    function = getattr(function, "__func__", function)
    return isinstance(function, types.FunctionType) and not is_library(function)


def _is_pure(function: Any, operands: tuple[tuple[Any, ...], ...]) -> bool:
    calls_back = any(callable(each) and not isinstance(each, type) for group in operands for each in group)
    return can_look_up(function) and function in TEMPLATES and function not in RECORDED and not calls_back


class DebuggedCall(GeneralCall):
    """Raises FloatingPointError for a derivative that holds NaN or inf."""

    recording: _Tape

    @staticmethod
    def equipment(mode: Mode, start: Position) -> tuple[Recording, Recorder]:
        recorder = _Hooks(Tape(), start)
        return _Tape(recorder), recorder

    def _read(self, derivatives: Derivatives, tree: Any) -> Any:
        found = super()._read(derivatives, tree)
        if not is_spoilt(leaves_of(found)):
            return found
        if tree is self.outputs:
            self._require_no_doubt(found)
        blame, held = self.recording.blame, filter(self.recording.holds, leaves_of(tree))
        culprit = blame.first([blame.marks_of(derivatives.get(leaf)) for leaf in held])
        if culprit is None:
            raise FloatingPointError(report(UNTRACED, self.recorder.start, IN_SUMS))
        site, verb, value = culprit
        reason = f"{site.operation} {verb} {value}, which spoils the derivative"
        raise FloatingPointError(report(reason, site.position, IN_OPERANDS if verb == GAVE else FROM_OUTSIDE))
