"""A derivative that is taken while another is being recorded.

All levels track the same objects. Each step goes to the enclosing recording as usual, and is also noted here with
copies of its inputs. The sweeps then compute through the recorder, so that the enclosing level sees their work.
"""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.general import pairs, primitives
from s2sad.general.derivatives import Derivatives, Element, Place, may_overlap
from s2sad.general.device_scalars import is_integer
from s2sad.general.kernels import KERNELS, Kernel, kernel_of
from s2sad.general.objects import Arrays, owner
from s2sad.general.pairs import Pair, Signature
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Linear, Recording, Step, TwoWayTape
from s2sad.general.squares import Squares
from s2sad.general.tracking import Tracker
from s2sad.request import Mode
from s2sad.templates import buffers


class Nested(TwoWayTape):
    def __init__(self, recorder: Recorder, *, push: bool, pull: bool) -> None:
        super().__init__()
        self.recorder, outer = recorder, recorder.recording
        self.outer: Recording = outer
        self.scalars, self.memory, self.statics = outer.scalars, outer.memory, outer.statics
        self.mode, self.label, self.stepwise = outer.mode, outer.label, outer.stepwise
        self.directions = [Mode.TANGENT] * push + [Mode.PULLBACK] * pull
        self.devices, self.writes, self.rules = outer.devices, outer.writes, outer.rules
        self.squares: Squares = Squares()
        self.own = Tracker()
        """What has a derivative at this level."""

    def varies(self, *roots: Any) -> bool:
        return self.own.reaches(*roots)

    def vary(self, value: Any) -> None:
        self.add(value)
        self.own.add(value)

    def apply(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self.recorder.call(function, *args, **kwargs)

    def new_derivatives(self) -> Derivatives:
        return RecordedDerivatives(self.recorder)

    def _is_own(self, place: Place) -> bool:
        return self.own.holds(place.array if type(place) is Element else place)

    def _own(self, places: Sequence[Place]) -> None:
        for place in (each for each in places if each is not None):
            self.own.add(place.array if type(place) is Element else place)

    def move(self, source: Place, target: Place) -> None:
        self.outer.move(source, target)
        if type(target) is Element:
            self.squares.written(target.array)
        if self._is_own(source) or self._is_own(target):
            super().move(source if self._is_own(source) else None, target)
            self._own([target])

    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        if any(map(self.own.holds, args)):
            return primitives.apply(self.recorder, function, args, {})
        return self.outer.on_scalars(entry, function, args, wrt)

    def linear(self, push: Linear | None, pull: Linear, sources: list[Place], targets: list[Place]) -> None:
        super().linear(push, pull, sources, targets)
        self._own(targets)

    def find(
        self, key: Any, function: types.FunctionType, signature: Signature, values: tuple[Any, ...]
    ) -> pairs.Outcome:
        """Also compiles what the sweeps will need, while the recorder can still take the call apart instead."""
        pair = self.outer.find(key, function, signature, values)
        if isinstance(pair, Pair) and any(map(self.own.holds, pair.read_inputs(*values, function))):
            try:
                call = lambda: pairs.call_of(function, self.placed(signature), values, self)  # noqa: E731
                self._prepare(kernel_of(pair, call, overlap=signature.primitive))
            except DifferentiationError as refusal:
                return refusal
        return pair

    def _prepare(self, kernel: Kernel) -> None:
        for mode in self.directions:
            derivative = kernel.derivative(mode)
            derivative.pair(self.mode)
            if isinstance(self.outer, Nested):
                self.outer._prepare(derivative)

    def record(self, pair: Pair, function: types.FunctionType | None, values: tuple[Any, ...]) -> Step:
        inputs = pair.read_inputs(*values, function)
        for i in pair.summary.written:
            self.squares.written(inputs[i])
        if not any(map(self.own.holds, inputs)):
            return self.outer.record(pair, function, values)
        kernel = KERNELS[id(pair)][1]
        assert isinstance(kernel, Kernel)
        with self.recorder.using(self.outer):
            saved = [self._saved(each) for each in inputs]
        step = self.outer.record(pair, function, values)

        def push(tangents: Sequence[Any]) -> Any:
            return self._replay(kernel.derivative(Mode.TANGENT), *saved, *tangents)

        def pull(cotangents: Sequence[Any]) -> Any:
            found = self._replay(kernel.derivative(Mode.PULLBACK), *saved, *cotangents)
            return [self._split(d, saved[i]) for d, i in zip(found, pair.summary.tracked, strict=True)]

        if step.outputs:
            linears = self.as_derivative_of_latest(push), self.as_derivative_of_latest(pull)
            self._step(linears, step.sources, step.targets, step.outputs)
            self._own(step.targets)
        return step

    def _saved(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._saved, value))
        may_change = isinstance(value, Arrays.types) and not is_integer(self.recorder, value)
        return self.apply(buffers.private_copy, value) if may_change else value

    def _replay(self, kernel: Kernel, *values: Any) -> Any:
        recording = self.recorder.recording
        return recording.record(kernel.pair(recording.mode), None, values).result

    def _split(self, d: Any, primal: Any) -> Any:
        """The adjoint of a list comes as one vector."""
        if d is None or type(primal) not in (list, tuple):
            return d
        ends = np.cumsum([np.size(item) for item in primal]).tolist()
        places = [
            slice(end - np.size(item), end) if np.ndim(item) else end - 1
            for item, end in zip(primal, ends, strict=True)
        ]
        parts = [self.apply(operator.getitem, d, place) for place in places]
        return [self.apply(np.reshape, p, x.shape) if np.ndim(x) > 1 else p for p, x in zip(parts, primal, strict=True)]


class RecordedDerivatives(Derivatives):
    """The same memory, read and written through the recorder."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.call = recorder.call
        if recorder.recording.devices:
            plain = recorder.recording.devices.DeviceDerivatives()
            self._memory = plain._memory
            vars(self).update(shadow=plain.shadow, _cells=plain._cells, _first_showings=plain._first_showings)

    def copy(self, d: Any) -> Any:
        return d

    def get(self, place: Place) -> Any:
        if type(place) is Element:
            return self.call(operator.getitem, self.shadow(place.array), place.position)
        return self.call(np.copy, self.shadow(place)) if isinstance(place, Arrays.types) else super().get(place)

    def set(self, place: Place, d: Any) -> None:
        array, position = place if type(place) is Element else (place, ...)
        d = self.call(np.real, d) if np.iscomplexobj(d) and not np.iscomplexobj(array) else d
        if isinstance(array, Arrays.types):
            self.call(operator.setitem, self.shadow(array), position, d)
        else:
            self.scalars[id(place)] = self.call(operator.getitem, d, ()) if isinstance(d, Arrays.types) else d

    def add(self, place: Place, d: Any) -> None:
        if place is None or type(place) is list:
            super().add(place, d)
        elif isinstance(place, Arrays.types) and may_overlap(place):
            self.call(np.add.at, *self._cells(place), d)
        elif type(place) is Element or isinstance(place, Arrays.types) or id(place) in self.scalars:
            self.set(place, self.call(operator.add, self.get(place), d))
        else:
            self.set(place, d)

    def take(self, place: Place) -> Any:
        array = place.array if type(place) is Element else place
        if not isinstance(array, Arrays.types) or id(owner(array)) not in self._memory:
            return super().take(place)
        d = self.get(place)
        if array is place and may_overlap(place):
            d = self.call(np.where, self._first_showings(place), d, 0)
        self.set(place, 0.0)
        return d
