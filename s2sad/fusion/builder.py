"""The state in which operations become steps: the shape of each array, and the memory that each view shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion.lengths import SUPPORT, Lengths
from s2sad.fusion.plan import Constant, Expression, Index, Item, Length, Load, Step, at, cast
from s2sad.ir.kinds import Kind, Number
from s2sad.ir.nodes import Extent, Op, Operand, Origin, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.runtime import sizes
from s2sad.templates import syntax

Shape = tuple[Length, ...]
PartialShape = tuple[Length | None, ...]


def allocate(shape: tuple[int, ...], dtype: Any) -> Any:
    return np.empty(shape, dtype)


@dataclass
class Knowledge:
    """What the kernels of one program share."""

    aliases: Aliases
    pushes: dict[Var, tuple[Op, int]]
    """For a variable that is fetched from a stack: the operation that pushed it, and as which of its values."""
    quicker_ufunc: Callable[[Op], Any] = lambda op: None
    """The ufunc whose own loop the target would rather call for an operation than fuse it, if there is one."""
    thin: dict[Extent, frozenset[int]] = field(default_factory=dict)
    """The axes that are expected to have length 1. They are checked before they are relied on."""
    pushed: dict[Op, list[PartialShape | None]] = field(default_factory=dict)

    def expect_thin(self, var: Var, axes: set[int]) -> None:
        if axes:
            self.thin[var.extent] = self.thin.get(var.extent, frozenset()) | axes


def is_shape(operand: Operand) -> bool:
    items = operand_kind(operand).sequence
    return bool(items and items.fixed and items.container is tuple and all(item.integer for item in items.items))


def new_array(element: Any, rank: int, hint: str) -> Var:
    """A scalar, if the rank is SCALAR."""
    var = Var(Kind.of(Number(element, rank)))
    var.hint = hint
    return var


class Builder:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.aliases, self.lengths = knowledge, knowledge.aliases, Lengths()
        self.shapes: dict[Var, PartialShape] = {}
        """The shape of an array, or the items of a tuple of lengths."""
        self.views: dict[Var, Load] = {}
        """The element of another array that a view has at each of its own indices."""
        self.bordered: set[Var] = set()
        """The views that show all of an array, in its own order, but for a fixed border."""
        self.replacements: dict[Var, Operand] = {}
        self.origin: Origin = SUPPORT

    def add(self, item: Item) -> None:
        self.lengths.scope.items.append(item)

    def shape(self, operand: Operand) -> Shape:
        if not isinstance(operand, Var):
            return ()
        return self._completed(operand, max(storage_of(operand).rank, 0), sizes.length_of)

    def items_of(self, operand: Operand) -> Shape:
        """The integers in a shape that an operation is given."""
        if isinstance(operand, Var) and is_shape(operand):
            assert operand.kind.sequence
            return self._completed(operand, len(operand.kind.sequence.items), syntax.element)
        items = operand if isinstance(operand, tuple | list) else (operand,)
        if any(operand_kind(item).optional for item in items):
            raise NotNative("a shape here is not a tuple of integers")
        return tuple(self.lengths.resolve(self.integer(item)) for item in items)

    def lengths_in(self, operand: Operand) -> Shape:
        for item in (items := self.items_of(operand)):
            if not self.lengths.is_length(item):
                self.lengths.check(sizes.require_at_least, item, 0)
        return items

    def integer(self, operand: Operand) -> Length:
        if storage_of(operand).type is not np.int64 or not operand_kind(operand).scalar:
            raise NotNative("an index or a length here is not a plain integer")
        if not isinstance(operand, Var) and abs(operand) >= 2**62:
            raise NotNative(f"the constant {operand} is too large")
        return operand if isinstance(operand, Var) else int(operand)

    def _completed(self, var: Var, rank: int, read: Any) -> Shape:
        lengths, known = self.lengths, self.shapes.get(var) if not var.kind.optional else None
        found = []
        for axis, length in enumerate(known or (None,) * rank):
            if length is None or not lengths.in_reach(length):
                length = lengths.compute(read, var, axis)
                if axis in self.knowledge.thin.get(var.extent, ()):
                    lengths.equate(length, 1)
            found.append(length)
        return tuple(map(lengths.resolve, found))

    def set_shape(self, var: Var, shape: PartialShape) -> None:
        self.shapes[var] = shape
        self.knowledge.expect_thin(var, {axis for axis, length in enumerate(shape) if length == 1})

    def loops(self, shape: Shape) -> tuple[Shape, tuple[Index, ...]]:
        """The loops that run over a shape, and the index that they give for each of its axes."""
        shape = tuple(map(self.lengths.resolve, shape))
        kept = [k for k, length in enumerate(shape) if length != 1]
        return tuple(shape[k] for k in kept), tuple(
            Index(kept.index(k) if k in kept else None) for k in range(len(shape))
        )

    def view(self, array: Var) -> Load:
        return self.views.get(array) or Load(array, tuple(map(Index, range(storage_of(array).rank))))

    def is_nearly_whole(self, array: Var) -> bool:
        return array not in self.views or array in self.bordered

    def element(self, operand: Operand, positions: tuple[Index, ...]) -> Expression:
        """What an operand has at these indices, once it is broadcast."""
        if not isinstance(operand, Var):
            return Constant(operand, storage_of(operand).type)
        if storage_of(operand).rank < 0:
            return operand
        shape = self.shape(operand)
        own = positions[len(positions) - len(shape) :] if len(shape) <= len(positions) else ()
        own = (Index(),) * (len(shape) - len(own)) + own
        return at(self.view(operand), [Index() if n == 1 else index for n, index in zip(shape, own, strict=True)])  # type: ignore[no-any-return]

    def fit(self, operand: Operand, shape: Shape) -> None:
        """Check that an operand broadcasts to a shape."""
        own = self.shape(operand)
        if len(own) > len(shape):
            raise NotNative("a value has more axes than the place that it is written to")
        for length, wanted in zip(own[::-1], shape[::-1], strict=False):
            if self.lengths.resolve(length) != 1:
                self.lengths.equate(length, wanted)

    def define(self, var: Var, shape: Shape, value: Any, *, raises: bool = False) -> None:
        """`value` gives the element of the new array from its indices."""
        if storage_of(var).rank != len(shape):
            raise NotNative("a value here is an array on some paths and a scalar on others")
        lengths, positions = self.loops(shape)
        element = cast(value(positions), storage_of(var).type)
        self.add(Step(lengths, Load(var, positions), element, self.origin, defines=True, raises=raises))
        self.lengths.define([var])
        self.set_shape(var, shape)

    def copy(self, operand: Operand, element: Any) -> Var:
        shape = self.shape(operand)
        var = new_array(element, len(shape), "copy")
        self.define(var, shape, lambda positions: self.element(operand, positions))
        return var

    def allocate(self, var: Var, shape: Shape) -> None:
        self.add(Op((var,), allocate, (shape, storage_of(var).type), {}, self.origin))
        self.lengths.define([var])
        self.set_shape(var, shape)
