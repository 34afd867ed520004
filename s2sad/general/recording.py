"""What the recorder does with each step: put it on a tape to reverse later, or push tangents through it at once."""

from __future__ import annotations

import abc
import dataclasses
import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from s2sad.general import pairs
from s2sad.general.derivatives import Derivatives, Element, Place
from s2sad.general.linearity import Linearity
from s2sad.general.objects import SCALARS, Arrays, owner
from s2sad.general.pairs import Outcome, Pair, Signature
from s2sad.general.squares import Squares
from s2sad.general.tracking import Tracker
from s2sad.general.writes import Writes
from s2sad.registry import structural
from s2sad.request import Mode
from s2sad.templates import buffers
from s2sad.templates import matrices_of_maps as maps

Linear = Callable[[Sequence[Any]], Sequence[Any]]


class Step(NamedTuple):
    """The outputs are the written inputs and the carriers. A target is an output, or None for a view of an input."""

    result: Any
    sources: list[Place]
    targets: list[Place]
    outputs: list[Any]


class Recording(Tracker, abc.ABC):
    mode: Mode
    """The pairs that it needs."""
    label: str
    """The same, quick to hash."""
    stepwise = False
    """No callee is compiled whole, so that each operation is a step."""
    squares: Squares | None = None

    def __init__(self) -> None:
        super().__init__()
        self._pinned: dict[int, tuple[Any, Any]] = {}
        self.outer: Recording | None = None
        self.checkpoint = False
        self.devices: Any = None
        """The module of that name, if the arrays are on a GPU."""
        self.writes: Writes | None = None
        self.rules: list[Linearity] = []
        """The forward rules that are running on a GPU. All the recordings of a call share these two."""

    def use_device(self) -> None:
        from s2sad.general import devices

        self.devices, self.label = devices, f"{self.label} on a GPU"
        self.writes = Writes()

    def looks_at(self, *values: Any) -> None:
        for rule in self.rules:
            rule.looks_at(*values)

    def is_device_scalar(self, value: Any) -> bool:
        return self.devices is not None and id(value) in self.devices.SCALARS_ON_DEVICE

    def varies(self, *roots: Any) -> bool:
        """Whether these reach a derivative of this level. They may reach only those of enclosing ones."""
        return self.reaches(*roots)

    def vary(self, value: Any) -> None:
        self.add(value)

    def apply(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Do some of this level's own work, where any enclosing level can see it."""
        return self.version_of(function)(*args, **kwargs)

    def version_of(self, function: Any) -> Any:
        """What does a function's work where the arrays are."""
        return self.devices.version_of(function) if self.devices else function

    def new_derivatives(self) -> Derivatives:
        return self.devices.DeviceDerivatives() if self.devices else Derivatives()

    def as_derivative_of_latest(self, linear: Linear) -> Linear:
        """For a nested sweep, whose own steps would otherwise seem to belong to the line that asked for it."""
        return self.outer.as_derivative_of_latest(linear) if self.outer else linear

    def placed(self, signature: Signature) -> Signature:
        return dataclasses.replace(signature, on_device=True) if self.devices else signature

    def find(self, key: Any, function: types.FunctionType, signature: Signature, values: tuple[Any, ...]) -> Outcome:
        pair = pairs.find(key, function, self.placed(signature), values, self)
        if self.rules and isinstance(pair, Pair):
            call = functools.partial(pairs.call_of, function, self.placed(signature), values, self)
            for rule in self.rules:
                rule.meets(pair, call, pair.read_inputs(*values, function), overlap=signature.primitive)
        return pair

    def element(self, array: Any, index: Any) -> Element:
        """An element of a view that keeps its shape, since code may assign to `array.shape` later."""
        pinned = self._pinned.get(id(array))
        if pinned is None:
            pinned = self._pinned[id(array)] = array, _plain_view(array)
        return Element(pinned[1], index)

    def reshaped(self, array: Any) -> None:
        self._pinned.pop(id(array), None)

    @abc.abstractmethod
    def move(self, source: Place, target: Place) -> None:
        """The target, already tracked, now has the value of the source, which is None if that is not tracked."""

    @abc.abstractmethod
    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        """The short way through a pair that takes scalars and gives at most one."""

    def linear(self, push: Linear | None, pull: Linear, sources: list[Place], targets: list[Place]) -> None:
        """Give the targets a derivative by a rule that is no pair's. Each function takes and gives a list."""
        self.looks_at(sources)
        for target in targets:
            self.add(target)
        self._rule(push, pull, [source if self.holds(source) else None for source in sources], _fixed(sources), targets)

    @abc.abstractmethod
    def _rule(
        self, push: Linear | None, pull: Linear, sources: list[Place], primals: list[Any], targets: list[Place]
    ) -> None: ...

    def _pushforward(self, push: Linear | None, pull: Linear, primals: list[Any], targets: list[Place]) -> Linear:
        """One that takes zeros of the right shape for what is not tracked, and that exists even without `push`."""
        like = _fixed(targets)

        def filled(tangents: Sequence[Any]) -> Any:
            given = [self.apply(buffers.derivative_like, *pair) for pair in zip(tangents, primals, strict=True)]
            return push(given) if push else self.apply(maps.transposed, _Callback(pull), like, primals, given)

        return filled

    @abc.abstractmethod
    def _call(self, pair: Pair, values: tuple[Any, ...], function: Any, sources: list[Place]) -> Any: ...

    @abc.abstractmethod
    def _step(self, derivative: Any, sources: list[Place], targets: list[Place], outputs: list[Any]) -> None: ...

    def place(self, value: Any) -> Place:
        if type(value) in (list, tuple):
            return [item if self.holds(item) else None for item in value]
        return value

    def record(self, pair: Pair, function: types.FunctionType | None, values: tuple[Any, ...]) -> Step:
        summary, inputs = pair.summary, pair.read_inputs(*values, function)
        sources = [self.place(inputs[i]) for i in summary.tracked]
        if self.writes:
            self.writes.note([inputs[i] for i in summary.written], pair.takes_on_trust and (values, inputs, function))
        result, finals, carriers, derivative = self._call(pair, values, function, sources)
        for i in summary.outside:
            self.statics.add(inputs[i])
        for i in summary.written_tracked:
            self.add_written(inputs[i])
        for i, final in zip(summary.written, finals, strict=True):
            inputs[i][...] = final
        outputs = [*(inputs[i] for i in summary.written_tracked), *carriers]
        targets = []
        if outputs:
            # A view of an input needs no step of its own: it has that input's shadow.
            old = {id(owner(each)) for each in _arrays(inputs)}
            new = [each if _is_new(each, old) else None for each in carriers]
            targets = [*outputs[: len(summary.written_tracked)], *new]
            for target in targets:
                if target is not None:
                    self.add(target)
            self._step(derivative, sources, targets, outputs)
        return Step(result, sources, targets, outputs)


class _Callback(NamedTuple):
    function: Linear

    @structural
    def __call__(self, ds: Sequence[Any]) -> list[Any]:
        return list(self.function(ds))


def _arrays(inputs: tuple[Any, ...]) -> list[Any]:
    items = [item for each in inputs for item in (each if type(each) in (list, tuple) else [each])]
    return [item for item in items if isinstance(item, Arrays.types)]


def _is_new(carrier: Any, old: set[int]) -> bool:
    if isinstance(carrier, Arrays.types):
        return carrier.dtype.kind in "fc" and id(owner(carrier)) not in old
    return type(carrier) in SCALARS


def _zeros(value: Any) -> Any:
    if not isinstance(value, Arrays.types):
        return 0.0
    return np.zeros_like(value, np.result_type(value.dtype, 1.0), order="C")


class Tape(Recording):
    mode, label = Mode.PULLBACK, "pullback"

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[tuple[Any, Any, Any, Any]] = []
        """Each is (pullback, sources, targets, list of outputs). A move has no pullback, and a step on scalars is
        (pullback, operands, result, tuple of the tracked operands' positions)."""

    def move(self, source: Place, target: Place) -> None:
        self._steps.append((None, source, target, None))

    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        result, _, carriers, pullback = entry(function, *args)
        if carriers:
            self.scalars[id(result)] = result
            self._steps.append((pullback, args, result, wrt))
        return result

    def _call(self, pair: Pair, values: tuple[Any, ...], function: Any, sources: list[Place]) -> Any:
        return pair.loaded.entry(*(*values, function)[: pair.loaded.count])

    def _step(self, derivative: Any, sources: list[Place], targets: list[Place], outputs: list[Any]) -> None:
        self._steps.append((derivative, _fixed(sources), _fixed(targets), outputs))

    def _rule(
        self, push: Linear | None, pull: Linear, sources: list[Place], primals: list[Any], targets: list[Place]
    ) -> None:
        self._step(pull, sources, targets, _fixed(targets))

    def sweep(self, adjoints: Derivatives) -> None:
        scalars = adjoints.scalars
        for pullback, sources, targets, outputs in reversed(self._steps):
            if pullback is None:
                if (d := adjoints.take(targets)) is not None:
                    adjoints.add(sources, d)
            elif type(outputs) is tuple:
                if (d := scalars.pop(id(targets), None)) is not None:
                    for position, part in zip(outputs, pullback((d,)), strict=False):
                        if part is not None:
                            key = id(sources[position])
                            scalars[key] = scalars.get(key, 0.0) + part
            else:
                found = [None if target is None else adjoints.take(target) for target in targets]
                if any(d is not None for d in found):
                    filled = [_zeros(output) if d is None else d for d, output in zip(found, outputs, strict=True)]
                    for source, part in zip(sources, pullback(filled), strict=True):
                        if part is not None:
                            adjoints.add(source, part)


def _plain_view(array: Any) -> Any:
    return np.ndarray.view(array, np.ndarray) if isinstance(array, np.ndarray) else array.view()


def _fixed(places: list[Place]) -> list[Place]:
    """Views that keep their shape, since code may assign to `array.shape` later."""
    return [_plain_view(place) if isinstance(place, Arrays.types) else place for place in places]


class TwoWayTape(Tape):
    """A tape that can also be run forwards, any number of times."""

    mode, label = Mode.LINEAR, "linear"

    def __init__(self) -> None:
        super().__init__()
        self._forwards: list[tuple[Linear | None, Any, Any]] = []
        self.pushes = True
        """False once a step has only a backward rule, which makes running forwards slow."""

    def move(self, source: Place, target: Place) -> None:
        super().move(source, target)
        self._forwards.append((None, source, target))

    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        result, _, carriers, (push, pull) = entry(function, *args)
        if carriers:
            self.scalars[id(result)] = result
            self._steps.append((pull, args, result, wrt))
            self._forwards.append((push, [args[i] for i in wrt], [result]))
        return result

    def _step(self, derivative: Any, sources: list[Place], targets: list[Place], outputs: list[Any]) -> None:
        push, pull = derivative
        super()._step(pull, sources, targets, outputs)
        self._forwards.append((push, _fixed(sources), _fixed(targets)))
        self.pushes &= push is not None

    def _rule(
        self, push: Linear | None, pull: Linear, sources: list[Place], primals: list[Any], targets: list[Place]
    ) -> None:
        self._step((self._pushforward(push, pull, primals, targets), pull), sources, targets, _fixed(targets))
        self.pushes &= push is not None

    def sweep_forwards(self, tangents: Derivatives) -> None:
        for push, sources, targets in self._forwards:
            if type(targets) is list:
                assert push
                _set_all(tangents, targets, push([tangents.get(source) for source in sources]))
            else:
                tangents.set(targets, 0.0 if sources is None else tangents.get(sources))


def _set_all(tangents: Derivatives, targets: list[Place], found: Sequence[Any]) -> None:
    # One result may be a view of the old tangent of an array that another result replaces.
    copies = [tangents.copy(each) if len(targets) > 1 and each is not None else each for each in found]
    for target, tangent in zip(targets, copies, strict=True):
        if target is not None:
            tangents.set(target, 0.0 if tangent is None else tangent)


class Tangents(Recording):
    mode, label = Mode.TANGENT, "tangent"

    def __init__(self) -> None:
        super().__init__()
        self.tangents = Derivatives()

    def use_device(self) -> None:
        super().use_device()
        self.tangents = self.new_derivatives()

    def move(self, source: Place, target: Place) -> None:
        self.tangents.set(target, 0.0 if source is None else self.tangents.get(source))

    def on_scalars(self, entry: Callable[..., Any], function: Any, args: tuple[Any, ...], wrt: Sequence[int]) -> Any:
        known = self.tangents.scalars
        result, _, carriers, tangents = entry(function, *args, [known.get(id(args[i]), 0.0) for i in wrt])
        if carriers:
            self.scalars[id(result)] = result
            known[id(result)] = 0.0 if tangents[0] is None else tangents[0]
        return result

    def _call(self, pair: Pair, values: tuple[Any, ...], function: Any, sources: list[Place]) -> Any:
        tangents = [self.tangents.get(source) for source in sources]
        return pair.loaded.entry(*(*values, tangents, function)[: pair.loaded.count])

    def _step(self, derivative: Any, sources: list[Place], targets: list[Place], outputs: list[Any]) -> None:
        _set_all(self.tangents, targets, derivative)

    def _rule(
        self, push: Linear | None, pull: Linear, sources: list[Place], primals: list[Any], targets: list[Place]
    ) -> None:
        tangents = [self.tangents.get(source) for source in sources]
        _set_all(self.tangents, targets, self._pushforward(push, pull, primals, targets)(tangents))
