"""Jumps in an integrand or a right-hand side.

Differentiating under the integral sign misses the term of a jump whose position depends on a parameter or on the
state. An adaptive solver crowds its points around a jump, so these tell where to look for one.
"""

import copy
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.templates import Array

MOVING_JUMP = (
    "the function that is integrated jumps near t = {:.6g}, at a point that moves with the differentiated values"
)
ADVICE = "Integrate each side of the jump separately, with its position as a limit, or smooth it."
SMALLEST_JUMP = 1e-6
"""Relative to the function's largest value. Below this it may be the noise of an inner solver."""
NUDGE = 1e-6
BISECTIONS = 60

Evaluate = Callable[[Any, Array], Array]
"""Gives a callback's values, as reals, at a point: the time, and then any state."""


class Nudged:
    """Copies of callbacks in which each differentiated number is slightly different."""

    def __init__(self, recorder: Recorder) -> None:
        self.recording, self.random = recorder.recording, np.random.default_rng(0)
        self.copies: dict[int, Any] = {}

    def numbers(self, value: Array) -> Array:
        size = np.where(value, np.abs(value), 1.0) * max(NUDGE, 100 * np.finfo(np.result_type(value)).eps)
        unit = 1 + 1j if np.iscomplexobj(value) else 1
        return (value + unit * size * self.random.uniform(1, 2, np.shape(value))).astype(np.result_type(value))[()]

    def __call__(self, thing: Any) -> Any:
        if id(thing) not in self.copies:
            self.copies[id(thing)] = thing  # a cycle leads back to the original
            self.copies[id(thing)] = self._copy(thing) if self.recording.reaches(thing) else thing
        return self.copies[id(thing)]

    def _copy(self, thing: Any) -> Any:
        if isinstance(thing, tuple | list):
            return getattr(thing, "_make", type(thing))(map(self, thing))
        if self.recording.holds(thing):
            return self.numbers(thing)
        if isinstance(thing, types.CellType):
            return types.CellType(self(thing.cell_contents))
        if isinstance(thing, types.FunctionType):
            parts = self(thing.__defaults__), self(thing.__closure__)
            function = types.FunctionType(thing.__code__, thing.__globals__, thing.__name__, *parts)
            function.__kwdefaults__ = self(thing.__kwdefaults__)
            return function
        if isinstance(thing, types.MethodType):
            return types.MethodType(self(thing.__func__), self(thing.__self__))
        if isinstance(thing, functools.partial):
            return functools.partial(self(thing.func), *self(thing.args), **self(thing.keywords))
        if not (isinstance(thing, dict) or hasattr(thing, "__dict__")):
            return thing
        other = copy.copy(thing)
        fields = other if isinstance(other, dict) else vars(other)
        fields.update({key: self(value) for key, value in fields.items()})
        return other


def suspects(times: Array, values: Array, smallest: Array) -> Array:
    """The intervals and components whose slope stands out from a neighbour's."""
    changes = np.abs(np.diff(values, axis=0))
    slopes = changes / np.diff(times)[:, None]
    padded = np.pad(slopes, ((2, 2), (0, 0)), constant_values=np.inf)
    around = np.minimum(padded[:-4], padded[4:])
    excess = np.where((slopes > 4 * around) & (changes > smallest), changes / smallest, 0)
    return np.array([(i, np.argmax(excess[i])) for i in np.flatnonzero(excess.any(1))], int)


def narrowed(function: Callable[[Array], float], ends: list[Array], values: list[float]) -> list[Array] | None:
    """The two sides of a jump between these points, or None if the change fades as the interval shrinks."""
    first = abs(values[1] - values[0])
    for _ in range(BISECTIONS):
        middle = (ends[0] + ends[1]) / 2
        value = function(middle)
        side = int(abs(value - values[0]) > abs(value - values[1]))
        ends[side], values[side] = middle, value
        if abs(values[1] - values[0]) < first / 4:
            return None
    return ends


def moving_jump(recorder: Recorder, evaluate: Evaluate, callback: Any, samples: dict[float, Any]) -> float | None:
    """The time of a jump that moves with the parameters or the state. `samples` has (state, values) for each time."""
    if len(samples) < 2:
        return None
    times = np.array(sorted(samples))
    points = np.array([np.append(t, samples[t][0]) for t in times])
    values = np.array([samples[t][1] for t in times])
    smallest = SMALLEST_JUMP * np.max(np.abs(values), 0, where=np.isfinite(values), initial=1e-290)
    nudge = Nudged(recorder)

    def component(function: Any, k: int, point: Array) -> float:
        try:
            return float(callbacks.plainly(recorder, evaluate, function, point)[k])
        except (ArithmeticError, ValueError):  # at a singularity, which the solver itself steps over
            return np.inf

    with np.errstate(all="ignore"):
        for i, k in suspects(times, values, smallest):
            original = functools.partial(component, callback, k)
            ends = narrowed(original, list(points[i : i + 2]), list(map(float, values[i : i + 2, k])))
            if ends is None:
                continue
            moved = nudge(callback)
            hidden = recorder.recording.escaped or recorder.recording.reaches(moved)
            shift = np.append(0.0, nudge.numbers(ends[0][1:]) - ends[0][1:])
            jump = original(ends[1]) - original(ends[0])
            after = component(moved, k, ends[1] + shift) - component(moved, k, ends[0] + shift)
            if hidden or not (after == jump or abs(after - jump) < abs(jump) / 2):
                return float(ends[0][0])
    return None
