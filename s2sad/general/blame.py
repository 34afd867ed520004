"""For debug=True: which operation made each NaN or inf.

Each such element is marked with the number of its culprit. No operation has a rule for passing marks on: it is run
again with the elements of the other culprits made finite, which shows whose elements spoil which results.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from s2sad.errors import Position
from s2sad.general.derivatives import Derivatives, Element, Place
from s2sad.general.objects import SCALARS

Marks = Any
"""An integer for each element. It is 0 where that is finite, or where nothing is known of it."""
GAVE, WAS_GIVEN = "gave", "was given"
FILLERS = (0.4, 1.4)
"""What stands in for NaN. A function's domain may lie on either side of 1."""


class Site(NamedTuple):
    position: Position
    operation: str

    @property
    def derivative(self) -> Site:
        return Site(self.position, f"the derivative of {self.operation}")


class Culprit(NamedTuple):
    site: Site
    verb: str
    value: str


def _mapped(change: Callable[[Any], Any], operands: Any) -> Any:
    if type(operands) in (tuple, list):
        return type(operands)([_mapped(change, each) for each in operands])
    inexact = type(operands) in SCALARS or (type(operands) is np.ndarray and operands.dtype.kind in "fc")
    return change(operands) if inexact else operands


def inexact_in(operands: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, operands)
    return found


def is_spoilt(operands: Any) -> bool:
    return not all(np.isfinite(each).all() for each in inexact_in(operands))


def _value_at(place: Place) -> Any:
    return place.array[place.position] if type(place) is Element else place


class Blame:
    def __init__(self) -> None:
        self._numbers: dict[Culprit, int] = {}
        self._marks = Derivatives()
        """Marks follow views and identities just as derivatives do."""
        self._alive: list[Place] = []

    def first(self, marks: Sequence[Marks]) -> Culprit | None:
        numbers = _distinct(marks)
        return list(self._numbers)[numbers[0] - 1] if numbers else None

    def marks_of(self, place: Place) -> Marks:
        value = _value_at(place)
        if not is_spoilt(value):
            return 0
        return np.where(np.isfinite(value), 0, np.real(self._marks.get(place))).astype(int)

    def mark(self, place: Place, marks: Marks) -> None:
        if is_spoilt(_value_at(place)):
            self._alive.append(place)
            self._marks.set(place, marks)

    def is_accounted_for(self, value: Any) -> bool:
        return bool(np.all(np.isfinite(value) | (self.marks_of(value) != 0)))

    def marks_at(self, site: Site, value: Any) -> Marks:
        """What has no mark came from outside, and is laid to the operation that it meets."""
        marks = self.marks_of(value)
        return marks + self.charged(site, WAS_GIVEN, value, marks == 0)

    def charged(self, site: Site, verb: str, value: Any, where: Any = True) -> Marks:
        marks = np.zeros(np.shape(value), int)
        for name, found in ("inf", np.isinf(value) & where), ("NaN", np.isnan(value) & where):
            if np.any(found):
                marks[found] = self._numbers.setdefault(Culprit(site, verb, name), len(self._numbers) + 1)
        return marks

    def saved(self, site: Site, operands: Any) -> Any:
        """Copies with their marks, which later writes do not reach."""

        def save(value: Any) -> Any:
            copy = np.copy(value) if type(value) is np.ndarray else type(value)(value * 1)
            if is_spoilt(value):
                self.mark(copy, self.marks_at(site, value))
            return copy

        return _mapped(save, operands)

    def pass_on(
        self, site: Site, operands: Any, results: Any, again: Callable[[Any], Any] | None, made: Marks = 0
    ) -> Marks:
        """Mark the results of a step, and give the marks of what it spoilt by itself.

        `again` repeats the step on other operands. For a derivative, `made` is what this gave for its operation.
        """
        outputs = inexact_in(results)
        if not is_spoilt(outputs):
            return 0
        given = {id(each): self.marks_at(site, each) for each in inexact_in(operands) if is_spoilt(each)}
        sources = _distinct(list(given.values()))
        marks = [np.full(np.shape(each), sources[0] if sources else 0) for each in outputs]
        if again and sources:
            # The earliest culprit is written late, so that it wins. Last comes 0: what is spoilt without any of them.
            for kept in (*reversed(sources if len(sources) > 1 else []), 0):
                with contextlib.suppress(Exception):
                    for each, spoilt in zip(marks, _spoilt_by(kept, given, operands, again), strict=True):
                        each[spoilt] = kept
        own: Marks = 0
        for output, inherited in zip(outputs, marks, strict=True):
            fresh = self.charged(site, GAVE, output, inherited == 0)
            earlier = made if np.shape(made) == fresh.shape else np.max(made)
            self.mark(output, inherited + np.where((fresh != 0) & (earlier != 0), earlier, fresh))
            own = fresh if fresh.any() else own
        return own


def _distinct(marks: Sequence[Marks]) -> list[int]:
    return sorted({int(number) for each in marks for number in np.unique(each)} - {0})


def _spoilt_by(kept: int, given: dict[int, Marks], operands: Any, again: Callable[[Any], Any]) -> list[Any]:
    """Where each result is not finite, if the operands hold only one culprit's NaN and inf."""

    def attempt(filler: float) -> list[Any]:
        def filled(value: Any) -> Any:
            marks = given.get(id(value), 0)
            # Equal fillers would make a matrix singular.
            fillers = filler + 0.2 * np.random.default_rng(0).random(np.shape(marks))
            found = np.where((marks == 0) | (marks == kept), value, fillers).astype(np.result_type(value))
            return found if type(value) is np.ndarray else type(value)(found[()])

        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return [~np.isfinite(each) for each in inexact_in(again(_mapped(filled, operands)))]

    return [low & high for low, high in zip(*map(attempt, FILLERS), strict=True)]


class MarkedDerivatives(Derivatives):
    """Derivatives that keep their marks when they are moved and summed."""

    def __init__(self, blame: Blame) -> None:
        super().__init__()
        self._blame = blame

    def _home(self, place: Place) -> Place:
        return Element(self.shadow(place.array), place.position) if type(place) is Element else super().get(place)

    def get(self, place: Place) -> Any:
        d = super().get(place)
        if type(place) is Element:
            self._blame.mark(d, self._blame.marks_of(self._home(place)))
        return d

    def set(self, place: Place, d: Any) -> None:
        marks = self._blame.marks_of(d)
        super().set(place, d)
        self._blame.mark(self._home(place), marks)

    def add(self, place: Place, d: Any) -> None:
        if place is None or type(place) is list:
            parts = zip(place, d, strict=True) if place else ()
            for item, part in parts:
                self.add(item, part)
            return
        old, new = self._blame.marks_of(self._home(place)), self._blame.marks_of(d)
        super().add(place, d)
        self._blame.mark(self._home(place), np.where((old == 0) | ((new != 0) & (new < old)), new, old))

    def take(self, place: Place) -> Any:
        marks = self._blame.marks_of(self._home(place))
        self._blame.mark(d := super().take(place), marks)
        return d

    def copy(self, d: Any) -> Any:
        self._blame.mark(copy := super().copy(d), self._blame.marks_of(d))
        return copy
