"""Operands and operations as expressions that Numba compiles with their plain meaning."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from s2sad.analyses.pointwise import is_pointwise
from s2sad.analyses.storage import NotNative, storage, storage_of
from s2sad.frontend.source import Node
from s2sad.fusion.plan import Nest
from s2sad.fusion.products import Library
from s2sad.ir.kinds import SCALAR, Kind
from s2sad.ir.nodes import Op, Operand, Symbol, Var
from s2sad.ir.walk import leaves
from s2sad.native import runtime
from s2sad.native.nests import NestPrinter
from s2sad.native.runtime import libraries, memory, threads
from s2sad.native.scalars import Scalars
from s2sad.printer.expressions import Expressions, as_tuple, attribute, call, name, subscript
from s2sad.printer.folding import Folding
from s2sad.printer.scope import Scope
from s2sad.printer.text import expression_text
from s2sad.templates import syntax

Operations = dict[Any, Callable[[Any, Op], Node]]


@dataclass
class Shared:
    """What the kernels of a module have in common."""

    scope: Scope
    nests: dict[str, tuple[str, NestPrinter]] = field(default_factory=dict)
    """The name and the text of each loop nest, by its outline."""

    def reference(self, thing: Any) -> str:
        """The runtime is imported, where the helpers of NumPy code are copied in, before any kernel is printed."""
        module = getattr(thing, "__module__", None) or ""
        if not module.startswith(runtime.__name__):
            return Scope.reference(self.scope, thing)
        own = alias = thing.__name__
        while alias in self.scope.roots or any(helper.__name__ == alias for helper in self.scope.helpers):
            alias += "_"
        self.scope.imports.add(f"from {module} import {own}" + f" as {alias}" * (alias != own))
        return self.scope.global_name(alias)


class Spelling(Expressions):
    def __init__(self, shared: Shared, folding: Folding, operations: Operations) -> None:
        super().__init__(shared.scope, folding, {})
        self.shared, self.operations = shared, operations
        self.scalars = Scalars(self, self._scalar)
        self._nest_names: dict[Nest, str] = {}

    def function(self, function: Any) -> Node:
        return name(self.shared.reference(function))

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
        return ast.BinOp(node, ast.BitAnd() if truth else ast.Mult(), self.constant(True if truth else 1))

    def _scalar(self, operand: Operand) -> Node:
        node = self.value(operand)
        return subscript(node, as_tuple([])) if storage_of(operand).rank == 0 else node

    def assigned(self, target: Var, operand: Operand) -> Node:
        kind = target.kind
        if operand is None:
            return self.constant(None) if kind.optional else self.placeholder(kind)
        if kind.sequence:
            return self.operand(operand)
        wanted = storage(kind)
        if isinstance(operand, Var) and storage_of(operand) == wanted:
            return self.operand(operand) if kind.optional else self.value(operand)
        if wanted.rank == SCALAR:
            return self.scalars.converted(operand, wanted.type)
        if storage_of(operand).rank != wanted.rank:
            raise NotNative("a variable here changes its rank")
        return call(attribute(self.value(operand), "astype"), self.constant(wanted.type))

    def placeholder(self, kind: Kind) -> Node:
        """Any value of the right type, for a path on which it is never read."""
        items = kind.sequence
        if items and items.container is list:
            never = ast.comprehension(name("_"), self.scalars.call(range, self.constant(0)), [], 0)
            return ast.ListComp(self.placeholder(items.items[0]), [never])
        if items and items.fixed:
            return as_tuple([self.placeholder(item) for item in items.items])
        found = storage(kind)
        if found.rank == SCALAR:
            return self.scalars.literal(0, found.type)
        return self.scalars.call(memory.empty, self.operand((0,) * found.rank), self.constant(found.type))

    def placeholder_text(self, kind: Kind) -> str:
        return expression_text(self.placeholder(kind))

    def print_nest(self, nest: Nest) -> NestPrinter:
        """A first run shows which global names the nest needs, so that the second can avoid them."""
        printer = NestPrinter(self, nest, self.scope.names.__contains__)
        clashes = not self.scope.names.isdisjoint(printer.own_names)
        return NestPrinter(self, nest, self.scope.names.__contains__) if clashes else printer

    def _run(self, op: Op) -> Node:
        nest, nests = op.function, self.shared.nests
        if nest not in self._nest_names:
            printer = self.print_nest(nest)
            title, _ = nests.setdefault(printer.outline(), (f"loops_{len(nests) + 1}", printer))
            self._nest_names[nest] = self.scope.global_name(title)
        function, (chunks, length, *given) = name(self._nest_names[nest]), map(self.value, op.args)
        return (
            call(function, *given)
            if nest.chunks == 1
            else self.scalars.call(threads.in_chunks, function, chunks, length, *given)
        )

    def operation(self, op: Op) -> Node:
        try:
            return self._operation(op)
        except NotNative as reason:
            reason.position = reason.position or op.origin.position
            raise

    def _operation(self, op: Op) -> Node:
        if op.function is syntax.identity and isinstance(op.args[0], Symbol):
            return self.operand(op.args[0])
        if isinstance(op.function, Nest):
            return self._run(op)
        if isinstance(op.function, Library):
            return self.scalars.call(getattr(libraries, op.function.name), *map(self.value, op.args))
        if is_pointwise(op) and storage(op.target.kind).rank == SCALAR:
            return self.scalars.operation(op)
        if isinstance(op.function, Var | Symbol) or op.function not in self.operations:
            title = getattr(op.function, "text", None) or getattr(op.function, "__name__", "a call that is not inlined")
            raise NotNative(f"{title} has no native form")
        return self.operations[op.function](self, op)
