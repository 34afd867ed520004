"""What the rules of solvers share: running a library unrecorded, linearising a callback, attaching a Jacobian."""

from __future__ import annotations

import contextlib
import inspect
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.general.derivatives import Derivatives
from s2sad.general.objects import SCALARS, Arrays, owner
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Tape
from s2sad.general.tracking import Tracker
from s2sad.templates.buffers import distinct

STORED = "a number that this solver's callback stored is used again, and it depends on the solver's iterations"
STORED_ADVICE = "Compute it again from the solution, after the solver has returned."
Term = tuple[Any, Any]
"""A matrix and the number or array that it multiplies. The matrix needs only `shape`, `T` and `@`."""


def plainly(recorder: Recorder, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call as if nothing were tracked."""
    with recorder.using(Tape()):
        return function(*args, **kwargs)


def as_array(recorder: Recorder, value: Any) -> Any:
    """An array of its own, with the value's derivative if it has one."""
    return recorder.call(np.array, value) if recorder.recording.reaches(value) else np.array(value)


def carry(recorder: Recorder, target: Any, terms: Sequence[Term]) -> Any:
    """Give the target the derivative of the sum of `matrix @ source`, whatever its value.

    An array is changed in place. A scalar is known by its identity, so the result is a new one.
    """
    recording = recorder.recording
    terms = [(matrix, source) for matrix, source in terms if recording.holds(source) and np.size(source)]
    if not (terms or recording.holds(target)) or np.result_type(target).kind not in "fc":
        return target
    target = distinct(target)
    place = np.asarray(target) if isinstance(target, np.ndarray) else target
    sources = [np.asarray(source).view() if isinstance(source, np.ndarray) else source for _, source in terms]
    matrices = [matrix for matrix, _ in terms]

    def pullback(adjoints: Sequence[Any]) -> list[Any]:
        conjugate = np.conj(adjoints[0])
        return [_like(np.conj(_times(m.T, conjugate)), source) for m, source in zip(matrices, sources, strict=True)]

    def pushforward(tangents: Sequence[Any]) -> list[Any]:
        parts = [np.ravel(_times(matrix, d)) for matrix, d in zip(matrices, tangents, strict=True)]
        return [_like(sum(parts), place) if parts else 0.0]

    recording.linear(pushforward, pullback, sources, [place])
    return target


def _times(matrix: Any, d: Any) -> Any:
    return matrix @ np.reshape(d, (matrix.shape[1], -1)) if np.size(d) else np.zeros(matrix.shape[0])


def _like(d: Any, primal: Any) -> Any:
    d = np.reshape(d if np.iscomplexobj(primal) else np.real(d), np.shape(primal))
    return d.astype(np.result_type(primal), copy=False)[()]


def undefined(recorder: Recorder, value: Any, reason: str, advice: str) -> Any:
    """A new object with this value, which is refused if the result turns out to depend on it."""
    value = np.array(value) if isinstance(value, np.ndarray | int) else distinct(value)
    spoil(recorder, [value], reason, advice)
    return value


def spoil(recorder: Recorder, values: list[Any], reason: str, advice: str) -> None:
    """Refuse the derivative if the result turns out to depend on these numbers or arrays."""
    values = [value for value in values if np.result_type(value).kind in "fc"]
    if not values:
        return
    recording, refusal = recorder.recording, DifferentiationError(reason, recorder.position(), advice)

    def pullback(adjoints: Sequence[Any]) -> list[Any]:
        if any(np.any(adjoint) for adjoint in adjoints):
            raise refusal.copy()
        return []

    def pushforward(_: Sequence[Any]) -> list[Any]:
        recorder.doubts.append(refusal)
        return [complex(np.nan, np.nan) if np.iscomplexobj(value) else np.nan for value in values]

    recording.linear(pushforward, pullback, [], values)


class _EveryNumber(Tracker):
    def __init__(self) -> None:
        super().__init__()
        self.add(0.0)  # an empty tracker does not search

    def holds(self, value: Any) -> bool:
        return type(value) in SCALARS or value.dtype.kind in "fc"


def numbers_in(thing: Any) -> list[Any]:
    """The inexact numbers and arrays that can be reached from an object."""
    return list(_EveryNumber().reachable(thing))


def _identity(number: Any) -> int:
    return id(owner(number) if isinstance(number, Arrays.types) else number)


@contextlib.contextmanager
def watching(recorder: Recorder, *callbacks: Any) -> Iterator[None]:
    """Numbers that the callbacks leave behind were made out of the recorder's sight, so they have no derivative."""
    before = numbers_in(callbacks)
    digests = [(each, zlib.crc32(each.tobytes())) for each in before if isinstance(each, Arrays.types)]
    try:
        yield
    finally:
        known = set(map(_identity, before))
        made = [each for each in numbers_in(callbacks) if _identity(each) not in known]
        written = [array for array, digest in digests if zlib.crc32(array.tobytes()) != digest]
        spoil(recorder, made + written, STORED, STORED_ADVICE)


def solve(recorder: Recorder, solver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run the library's own solver, for its own values."""
    with watching(recorder, args, kwargs):
        return plainly(recorder, solver, *args, **kwargs)


def as_reals(value: Any) -> Any:
    """A flat float64 array, in which a complex number takes two places."""
    return np.array(value, complex if np.iscomplexobj(value) else float).ravel().view(float)


class Slopes(NamedTuple):
    """A callback at one point. Rows and columns count real numbers, as `as_reals` does."""

    value: Any
    by_state: Any
    by_parameter: dict[int, Any]


class Linearisation:
    """Jacobians of callbacks in their state, and in each tracked value that they are seen to depend on."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.parameters: dict[int, Any] = {}
        """Scalars, and flat real views of the whole memory of arrays."""

    def at(self, evaluate: Callable[[Any], Any], state: Any = None, *, complex_result: bool = False) -> Slopes:
        """`evaluate` gets a tracked copy of the state, and must call the user's code through the recorder."""
        outer, tape = self.recorder.recording, Tape()
        tape.scalars, tape.memory, tape.statics = outer.scalars, outer.memory, outer.statics
        counts = len(outer.scalars), len(outer.memory)
        try:
            state, result = traced(self.recorder, tape, evaluate, state)
        finally:
            # The new values are the inner tape's alone, and must outlive its sweeps.
            tables = zip((outer.scalars, outer.memory), counts, strict=True)
            inner = [table.popitem() for table, count in tables for _ in range(len(table) - count)]
        value = as_reals(result.astype(complex) if complex_result else result)
        slopes = Slopes(value, np.zeros((value.size, 0 if state is None else as_reals(state).size)), {})
        units = (1, 1j) if value.size > result.size else (1,)
        for row in range(value.size):
            index, part = divmod(row, len(units))
            if result.dtype.kind in ("c" if part else "fc"):
                seed = np.zeros(result.shape, result.dtype)
                seed.flat[index] = units[part]
                self._collect(swept(tape, result, seed), state, slopes, row)
        inner.clear()
        return slopes

    def _collect(self, adjoints: Derivatives, state: Any, slopes: Slopes, row: int) -> None:
        outer = self.recorder.recording
        if state is not None:
            slopes.by_state[row] = as_reals(np.asarray(adjoints.get(state), np.result_type(state)))
        found = {key: outer.scalars[key] for key in adjoints.scalars if key in outer.scalars}
        arrays = {_identity(array): array for array, _ in adjoints._views.values()}
        found |= {key: self._memory_of(key, array) for key, array in arrays.items() if key in outer.memory}
        for key, parameter in found.items():
            slope = as_reals(np.asarray(adjoints.get(parameter), np.result_type(parameter)))
            if slope.any():
                self.parameters[key] = parameter
                if key not in slopes.by_parameter:
                    slopes.by_parameter[key] = np.zeros((slopes.value.size, slope.size))
                slopes.by_parameter[key][row] = slope

    def _memory_of(self, key: int, array: Any) -> Any:
        if key in self.parameters:
            return self.parameters[key]
        memory = np.asarray(owner(array)).ravel("K").view(np.finfo(array.dtype).dtype)
        if _identity(memory) != key:
            self.recorder.refuse("a solver's callback reads an array whose memory has gaps", "Give it a copy.")
        return memory

    def terms(self, jacobians: dict[int, Any]) -> list[Term]:
        """For `carry`, from a Jacobian for each parameter."""
        terms = []
        for key, jacobian in jacobians.items():
            parameter = self.parameters[key]
            if np.iscomplexobj(parameter):
                real, imag = (self.recorder.call(part, parameter) for part in (np.real, np.imag))
                terms += [(jacobian[:, :1], real), (jacobian[:, 1:], imag)]
            else:
                terms.append((jacobian, parameter))
        return terms


def traced(recorder: Recorder, tape: Tape, evaluate: Callable[[Any], Any], state: Any) -> tuple[Any, Any]:
    """Record one evaluation on a tape of its own. Gives the state as that tape knows it, and the result."""
    if state is not None:
        state = np.array(state) if isinstance(state, np.ndarray) else distinct(state)
        tape.add(state)
    with recorder.using(tape):
        return state, as_array(recorder, evaluate(state))


def swept(tape: Tape, result: Any, seed: Any) -> Derivatives:
    adjoints = Derivatives()
    adjoints.add(result, seed)
    tape.sweep(adjoints)
    return adjoints


@dataclass(frozen=True)
class Refusal:
    """The formula for an iterative method with no rule. The derivative of its iterations is not that of its answer."""

    name: str
    advice: str

    def __call__(self, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
        recorder.refuse(f"there is no derivative rule for {self.name}", self.advice)


def arguments_of(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments by name, with their defaults, and with those of `**options` among them."""
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.arguments | kwargs
