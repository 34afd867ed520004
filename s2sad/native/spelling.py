"""Operands and operations as expressions that Numba compiles with their plain meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gast
import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.frontend.source import Node
from s2sad.ir.kinds import SCALAR, Kind
from s2sad.ir.nodes import Op, Operand, Symbol, Var
from s2sad.ir.walk import leaves, operand_kind
from s2sad.native.nests import Nest
from s2sad.native.scalars import Scalars, is_pointwise
from s2sad.native.storage import NotNative, Storage, common_type, storage, storage_of
from s2sad.printer.expressions import Expressions, as_tuple, attribute, call, name, subscript
from s2sad.printer.folding import Folding
from s2sad.printer.scope import Scope
from s2sad.printer.text import expression_text
from s2sad.templates import syntax

Operations = dict[Any, Callable[[Any, Op], Node]]


class Spelling(Expressions):
    def __init__(self, scope: Scope, folding: Folding, aliases: Aliases, operations: Operations) -> None:
        super().__init__(scope, folding, {})
        self.aliases, self.operations = aliases, operations
        self.sizes: dict[Var, int] = {}
        self.scalars = Scalars(self, self._scalar, self.sizes)
        self.nests: dict[tuple[str, ...], str] = {}
        """The lines of each loop nest's function, after its name, and that name."""
        self.may_hand_over = True
        """Whether the call can still be made again on NumPy. A pullback cannot."""

    def function(self, function: Any) -> Node:
        return name(self.scope.reference(function))

    def value(self, operand: Operand) -> Node:
        """An operand that an operation computes with. Numba raises if it turns out to be None."""
        if any(isinstance(leaf, Symbol | str) for leaf in leaves(operand)):
            raise NotNative("this uses a Python object")
        node = self.operand(operand)
        if not (isinstance(operand, Var) and operand.kind.optional and operand.kind.numeric):
            return node
        if operand.kind.array:
            return subscript(node, self.index(slice(None)))
        truth = storage_of(operand).letter == "b"
        return gast.BinOp(node, gast.BitAnd() if truth else gast.Mult(), self.constant(True if truth else 1))

    def _scalar(self, operand: Operand) -> Node:
        node = self.value(operand)
        return subscript(node, as_tuple([])) if storage_of(operand).rank == 0 else node

    def computed_in(self, *operands: Operand) -> Any:
        return common_type([operand_kind(operand) for operand in operands])

    def stored(self, operand: Operand, wanted: Storage) -> Node:
        if isinstance(operand, list | tuple):
            return self.array_of(operand, wanted.type)
        given = storage_of(operand)
        if wanted.rank == SCALAR:
            return self.scalars.converted(operand, wanted.type)
        if given == wanted:
            return self.value(operand)
        nest = self.nest(wanted.rank)
        return nest.into_new(nest.source(operand, wanted.type), wanted.type)

    def assigned(self, target: Var, operand: Operand) -> Node:
        kind = target.kind
        if operand is None:
            return self.constant(None) if kind.optional else self.placeholder(kind)
        if kind.sequence:
            return self.operand(operand)
        same = isinstance(operand, Var) and storage_of(operand) == storage(kind)
        return self.operand(operand) if same and kind.optional else self.stored(operand, storage(kind))

    def placeholder(self, kind: Kind) -> Node:
        """Any value of the right type, for a path on which it is never read."""
        items = kind.sequence
        if items and items.container is list:
            never = gast.comprehension(name("_"), self.scalars.call(range, self.constant(0)), [], 0)
            return gast.ListComp(self.placeholder(items.items[0]), [never])
        if items and items.fixed:
            return as_tuple([self.placeholder(item) for item in items.items])
        found = storage(kind)
        if found.rank == SCALAR:
            return self.scalars.literal(0, found.type)
        return self.scalars.call(np.empty, self.operand((0,) * found.rank), self.constant(found.type))

    def placeholder_text(self, kind: Kind) -> str:
        return expression_text(self.placeholder(kind))

    def array_of(self, items: Any, element: Any) -> Node:
        """`np.array` of nested lists or tuples that are written out."""
        if isinstance(items, list | tuple) and not items:
            return self.placeholder(operand_kind(np.empty(0, element)))
        if all(not isinstance(item, list | tuple) and operand_kind(item).ndim == 0 for item in items):
            # Numba builds an array from a tuple without the list that it would allocate first.
            return self.scalars.call(np.array, as_tuple([self.scalars.converted(item, element) for item in items]))
        rows = [
            self.array_of(item, element)
            if isinstance(item, list | tuple)
            else self.scalars.call(np.ascontiguousarray, self.stored(item, Storage(element, storage_of(item).rank)))
            for item in items
        ]
        return self.scalars.call(np.stack, as_tuple(rows))

    def nest(self, rank: int, apart_from: Var | None = None) -> Nest:
        """A loop nest. One that writes `apart_from` reads copies of whatever may overlap it, as NumPy does."""
        return Nest(self, _Caller(self, apart_from), rank)

    def define(self, parameters: list[str], body: list[str]) -> str:
        lines = (f"({', '.join(parameters)}):", *body)
        return self.scope.global_name(self.nests.setdefault(lines, f"loop_{len(self.nests) + 1}"))

    def operation(self, op: Op) -> Node:
        try:
            return self._operation(op)
        except NotNative as reason:
            reason.position = reason.position or op.origin.position
            raise

    def _operation(self, op: Op) -> Node:
        if op.function is syntax.identity and isinstance(op.args[0], Symbol):
            return self.operand(op.args[0])
        is_view = op.function in (np.real, np.imag) and self.aliases[op.target].written
        if op.function is np.broadcast_to or (is_pointwise(op) and not is_view):
            found = storage(op.target.kind)
            if found.rank == SCALAR and op.function is not np.broadcast_to:
                if any(operand_kind(arg).ndim for arg in op.args):
                    raise NotNative("this takes an array for a scalar")
                return self.scalars.operation(op)
            if op.function is np.broadcast_to and self.aliases[op.target].written:
                raise NotNative("this broadcasts an array that is written")
            nest = self.nest(found.rank)
            return nest.into_new(nest.source(op.target, found.type, op), found.type)
        if isinstance(op.function, Var | Symbol) or op.function not in self.operations:
            title = getattr(op.function, "text", None) or getattr(op.function, "__name__", "a call that is not inlined")
            raise NotNative(f"{title} has no native form")
        return self.operations[op.function](self, op)


class _Caller:
    def __init__(self, spelling: Spelling, written: Var | None) -> None:
        self.spelling, self.written = spelling, written
        self.define = spelling.define

    def value(self, operand: Operand) -> Node:
        node, aliases = self.spelling.value(operand), self.spelling.aliases
        overlaps = self.written and isinstance(operand, Var) and aliases[operand] is aliases[self.written]
        return call(attribute(node, "copy")) if overlaps and operand.kind.array else node
