"""What a plan is made of: expressions for one element, steps that store them, and the loops around the steps."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import storage
from s2sad.ir.nodes import Op, Origin, Statement, Var

Length = int | Var
CHUNK = -1
"""As an axis: which part of the outermost loop is being run."""


@dataclass(frozen=True)
class Lookup:
    """An index that is read from an array, and so must be checked where it is used."""

    value: Expression
    length: Length


@dataclass(frozen=True)
class Index:
    """step * axis + offset + the sum of the shifts. `axis` counts the loops from the outside."""

    axis: int | Lookup | None = None
    step: int = 1
    offset: int = 0
    shifts: tuple[tuple[int, Var], ...] = ()
    """Each is a factor and an integer variable."""

    def plus(self, amount: Length, factor: int = 1) -> Index:
        if isinstance(amount, Var):
            return dataclasses.replace(self, shifts=(*self.shifts, (factor, amount)))
        return dataclasses.replace(self, offset=self.offset + factor * amount)


@dataclass(frozen=True)
class Load:
    array: Var
    indices: tuple[Index, ...]


@dataclass(frozen=True, eq=False)
class Constant:
    value: Any
    type: Any


@dataclass(frozen=True)
class Apply:
    """An elementwise operation, with an expression for each of its numbers."""

    op: Op
    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Cast:
    type: Any
    parts: tuple[Expression]


@dataclass(frozen=True)
class Update:
    """The first part plus or minus the second."""

    sign: int
    parts: tuple[Expression, Expression]


@dataclass(frozen=True)
class Within:
    """The first part where each index is in the range of its length, and elsewhere the second.

    Only the part that is chosen may be read.
    """

    ranges: tuple[tuple[Index, Length], ...]
    parts: tuple[Expression, Expression]


Expression = Var | Constant | Index | Load | Apply | Cast | Update | Within


class Combine(enum.Enum):
    SUM = enum.auto()
    MAX = enum.auto()
    MIN = enum.auto()


@dataclass(eq=False)
class Step:
    """`target = value` for all indices below `lengths`. No length is known to be 1."""

    lengths: tuple[Length, ...]
    target: Load
    value: Expression
    origin: Origin
    defines: bool = False
    """The target is a new array, of which this step sets every element."""
    combine: Combine | None = None
    """For a reduction: how the values along the loops in `reduces` become one."""
    reduces: tuple[int, ...] = ()
    raises: bool = False
    """It checks something on the user's behalf, so it runs even if its result is not needed."""
    extent: tuple[Length, ...] | None = None
    """For a write to all of an array but a fixed border: the shape of that array."""

    @property
    def scatters(self) -> bool:
        return any(isinstance(index.axis, Lookup) for index in self.target.indices)

    def loads(self) -> list[Load]:
        inside = [each for index in self.target.indices for each in walk(index)]
        return list(dict.fromkeys(each for each in (*walk(self.value), *inside) if isinstance(each, Load)))

    def reads(self) -> list[Var]:
        found = [var for each in (*walk(self.value), *walk(self.target)) for var in _own_variables(each)]
        found += [length for length in self.lengths if isinstance(length, Var)]
        return [var for var in dict.fromkeys(found) if not (self.defines and var is self.target.array)]


@dataclass(eq=False)
class Level:
    """One loop. Its index is the axis whose number is its depth."""

    length: Length
    body: list[Level | Step]


@dataclass(eq=False)
class Nest:
    """The function of an operation whose arguments are `chunks`, the length that they divide, and `parameters`."""

    body: list[Level | Step]
    chunks: Length
    """The parts into which the outermost loop is cut. They may run in any order, or at once."""
    temporaries: set[Var] = field(default_factory=set)
    """Arrays of which only one element is needed at a time, so that they are never made."""
    parameters: list[Var] = field(default_factory=list)


Item = Step | Statement


def steps_in(body: Sequence[Level | Step]) -> list[Step]:
    return [step for each in body for step in (steps_in(each.body) if isinstance(each, Level) else [each])]


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Load):
        return expression.indices
    if isinstance(expression, Index):
        return (expression.axis.value,) if isinstance(expression.axis, Lookup) else ()
    guards = tuple(index for index, _ in expression.ranges) if isinstance(expression, Within) else ()
    return (*guards, *getattr(expression, "parts", ()))


def walk(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        yield (each := pending.pop())
        pending += parts_of(each)[::-1]


def _own_variables(expression: Expression) -> list[Var]:
    found: list[Any] = [expression.array if isinstance(expression, Load) else expression]
    if isinstance(expression, Index):
        found = [*(var for _, var in expression.shifts), getattr(expression.axis, "length", None)]
    elif isinstance(expression, Within):
        found = [length for _, length in expression.ranges]
    return [each for each in found if isinstance(each, Var)]


def transform(expression: Any, change: Callable[[Any], Any]) -> Any:
    """Rebuild an expression from its leaves up."""
    if isinstance(expression, Load):
        expression = Load(expression.array, tuple(transform(index, change) for index in expression.indices))
    elif isinstance(expression, Index) and isinstance(expression.axis, Lookup):
        lookup = Lookup(transform(expression.axis.value, change), expression.axis.length)
        expression = dataclasses.replace(expression, axis=lookup)
    elif isinstance(expression, Apply | Cast | Update | Within):
        changes: dict[str, Any] = {"parts": tuple(transform(part, change) for part in expression.parts)}
        if isinstance(expression, Within):
            changes["ranges"] = tuple((transform(index, change), length) for index, length in expression.ranges)
        expression = dataclasses.replace(expression, **changes)
    return change(expression)


def at(expression: Any, positions: Sequence[Index]) -> Any:
    """The expression with each of its axes replaced by an index."""

    def moved(each: Expression) -> Expression:
        if not isinstance(each, Index) or not isinstance(each.axis, int):
            return each
        inner = positions[each.axis]
        shifts = (*each.shifts, *((each.step * factor, var) for factor, var in inner.shifts))
        step = 1 if inner.axis is None else each.step * inner.step
        return Index(inner.axis, step, each.offset + each.step * inner.offset, shifts)

    return transform(expression, moved)


def type_of(expression: Expression) -> Any:
    if isinstance(expression, Constant | Cast):
        return expression.type
    if isinstance(expression, Update | Within):
        return type_of(expression.parts[0])
    if isinstance(expression, Index):
        return np.int64
    var = expression if isinstance(expression, Var) else getattr(expression, "array", None) or expression.op.target  # type: ignore[union-attr]
    return storage(var.kind).type


def cast(expression: Expression, to: Any) -> Expression:
    if isinstance(expression, Constant):
        return Constant(expression.value, to)
    return expression if type_of(expression) is to else Cast(to, (expression,))


def cost(expression: Expression) -> int:
    parts = [each for each in set(walk(expression)) if isinstance(each, Apply | Update)]
    return sum(pointwise.cost(each.op) if isinstance(each, Apply) else 1 for each in parts)
