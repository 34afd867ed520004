"""Shadows for reverse mode: memory that holds adjoints, and aliases just as the primal does.

Where a branch, loop or list decides which array a name refers to, the shadows must follow the same decisions,
so they are made in the primal sweep. All others are made in the backward sweep, when first needed.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from typing import Any

from s2sad.analyses.activity import reachable
from s2sad.ir.kinds import NONE, Items, Kind
from s2sad.ir.naming import call_after
from s2sad.ir.nodes import Block, Carry, Effect, If, Loop, Merge, Op, Operand, Phase, Var
from s2sad.ir.walk import blocks, flows, operand_kind, ops, statements, vars_in
from s2sad.modes.splicer import shadow_kind
from s2sad.modes.sweep import Sweep
from s2sad.registry import Aliasing
from s2sad.templates import buffers, syntax


def box_scalars(sweep: Sweep) -> None:
    """A scalar that flows into a shadowed variable or list gets a definition of its own, to hang a shadow on."""
    code, shadowed = sweep.code, sweep.activity.shadowed

    def boxed(operand: Operand, kind: Kind) -> Operand:
        if not kind.reference or kind.sequence or not kind.inexact or operand_kind(operand).reference:
            return operand
        return code.raw(buffers.box, (operand,), kind | operand_kind(operand))

    def visit(block: Block) -> None:
        before, block[:] = list(block), []
        for statement in before:
            for inner in blocks(statement):
                visit(inner)
            with code.writing(block, statement.origin.within(Phase.SUPPORT)):
                if isinstance(statement, If):
                    for merge in (m for m in statement.merges if shadowed(m.var)):
                        with code.writing(statement.then):
                            merge.then = boxed(merge.then, merge.var.kind)
                        with code.writing(statement.orelse):
                            merge.orelse = boxed(merge.orelse, merge.var.kind)
                elif isinstance(statement, Loop):
                    for carry in (c for c in statement.carried if shadowed(c.var)):
                        carry.initial = boxed(carry.initial, carry.var.kind)
                        with code.writing(statement.body):
                            carry.next = boxed(carry.next, carry.var.kind)
                elif isinstance(statement, Op) and (stored := stored_items(statement)):
                    items = [boxed(item, kind) for item, kind in stored] if shadowed(holder(statement)) else None
                    statement.args = statement.args if items is None else _with_items(statement, items)
            block.append(statement)

    visit(sweep.program.body)


def holder(op: Op) -> Var:
    result: Var = op.target if op.function is syntax.pack else op.args[0]
    return result


def stored_items(op: Op) -> list[tuple[Operand, Kind]]:
    """What an operation puts into a list or tuple, each with the kind of its place there."""
    if op.function not in (syntax.pack, syntax.append, syntax.replace):
        return []
    kinds = holder(op).kind.sequence
    assert kinds
    items = op.args[0] if op.function is syntax.pack else op.args[-1:]
    return [(item, kinds.items[i if kinds.fixed else 0]) for i, item in enumerate(items)]


def _with_items(op: Op, items: list[Operand]) -> tuple[Operand, ...]:
    if op.function is not syntax.pack:
        return (*op.args[:-1], *items)
    return (items if isinstance(op.args[0], list) else tuple.__new__(type(op.args[0]), items),)


def is_view(op: Op) -> bool:
    return op.aliasing is Aliasing.ALWAYS or (op.function is syntax.element and op.target.kind.reference)


def _holds_references(var: Var) -> bool:
    return any(item.reference for atom in var.kind.present if isinstance(atom, Items) for item in atom.items)


class Shadows:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.code = sweep, sweep.code
        self.of: dict[Var, Var] = {}
        self.read_by: dict[tuple[Op, Var], Var] = {}
        """The shadow of a list as it was when an operation read the whole of it."""
        self.first_items: dict[Var, tuple[Var, Var | None]] = {}
        """For a list that an operation made whole: its shadow as it was then, and a copy of that if it may grow."""
        self.registry: Var | None = None
        """For a pullback: the list of all that it must zero before it starts."""

    def follows_primal(self, operand: Operand) -> bool:
        if not self.sweep.activity.shadowed(operand):
            return False
        found = self.sweep.aliases[operand]
        return found.merged or found.holds_lists

    def may_be_read_only(self, var: Var) -> bool:
        """As the shadow of a broadcast is. That of the array under it is not, though they share a class."""
        return self.sweep.activity.shadowed(var) and self.sweep.aliases[var].read_only and var in self._read_only

    @functools.cached_property
    def _read_only(self) -> set[object]:
        aliases, body = self.sweep.aliases, self.sweep.program.body
        passes_to: dict[object, list[object]] = defaultdict(list)
        for target, source in (flow for statement in statements(body) for flow in flows(statement)):
            for var in vars_in(source):
                passes_to[var].append(target)
        for op in ops(body):
            for var in vars_in([item for item, _ in stored_items(op)]):
                passes_to[var].append(aliases[var])
            for var in vars_in(op.args[:1]) if is_view(op) else ():
                passes_to[aliases[var] if op.function is syntax.element else var] += op.targets
        views = [var for op in ops(body) if op.template and op.template.read_only for var in op.targets]
        return reachable(views, passes_to)

    def make(self, var: Var, source: Var | None = None, later: bool = False) -> Var:
        """Zeros for a new array, or the same view of the shadow `source` that gave `var`.

        A view that is taken `later` than the primal one uses the operands that were kept.
        """
        code, op = self.code, var.op
        if op and source is not None and op.function is syntax.element:
            shadow: Var = code.raw(syntax.element, (source, op.args[1]), shadow_kind(var.kind))
        elif op and source is not None:
            shadow = Var(shadow_kind(var.kind))
            given = self.sweep.seen[op] if later else op
            operands: dict[str, Any] = {"args": (source, *given.args[1:]), "kwargs": given.kwargs}
            shadow.op = dataclasses.replace(op, targets=(shadow,), origin=code.origin, effect=Effect.NONE, **operands)
            code.region.block.append(shadow.op)
        elif self.sweep.aliases[var].by_layout and self.sweep.activity.shadowed(var):
            shadow = code.zeros_with_layout(var)
        else:
            shadow = code.zeros(var, array=True)
        return self.adopt(var, shadow)

    def adopt(self, var: Var, shadow: Var) -> Var:
        shadow.name, shadow.namesake, shadow.extent = "", None, var.extent
        call_after(shadow, "d", var)
        self.of[var] = shadow
        return shadow

    def mirror(self, block: Block) -> None:
        """Add the shadows that follow the primal to the primal sweep."""
        before, block[:] = list(block), []
        for statement in before:
            with self.code.writing(block, statement.origin.within(Phase.SUPPORT)):
                if isinstance(statement, Op):
                    block.append(statement)
                    self._mirror_operation(statement)
                elif isinstance(statement, If):
                    self._mirror_branches(statement)
                    block.append(statement)
                elif isinstance(statement, Loop):
                    self._mirror_loop(statement)
                    block.append(statement)

    def _slot(self, item: Operand, kind: Kind) -> Operand:
        return self.of[item] if isinstance(item, Var) and item in self.of and kind.reference else 0.0

    def _mirror_operation(self, op: Op) -> None:
        code = self.code
        if op.function in (syntax.append, syntax.replace) and self.follows_primal(op.args[0]):
            ((item, kind),) = stored_items(op)
            if op.function is syntax.append or kind.reference:
                arguments = (self.of[op.args[0]], *op.args[1:-1], self._slot(item, kind))
                code.raw(op.function, arguments, None, effect=Effect.WRITES)
        elif op.function not in (syntax.element, syntax.pack) and op in self.sweep.seen:
            for var in vars_in((op.args, op.kwargs)):
                if var.kind.sequence and var in self.of:
                    self.read_by[op, var] = self._as_it_is(var)
        for target in filter(self.follows_primal, op.targets):
            if is_view(op):
                self.make(target, self.of[op.args[0]])
                continue
            if op.function is syntax.pack:
                slots = [self._slot(item, kind) for item, kind in stored_items(op)]
                self.adopt(target, code.raw(syntax.pack, (slots,), shadow_kind(target.kind)))
            else:
                shadow = self.make(target)
                if target.kind.sequence:
                    items = code.snapshot(shadow) if self.sweep.aliases[target].grown else None
                    self.first_items[target] = self._as_it_is(target), items
            if self.registry:
                has_new_parts = op.function is not syntax.pack and (_holds_references(target) or target.kind.unknown)
                note = buffers.enrol if has_new_parts else syntax.push
                code.raw(note, (self.registry, self.of[target]), None, effect=Effect.ORDERED)

    def _as_it_is(self, var: Var) -> Var:
        """The shadow of a list, with the items that it holds now even after they are replaced."""
        shadow = self.of[var]
        if not (_holds_references(var) and self.sweep.aliases[var].replaced):
            return shadow
        kept: Var = self.code.raw(buffers.references, (shadow,), shadow.kind, aliasing=Aliasing.ALWAYS)
        return kept

    def collected(self, var: Var) -> Var:
        """The adjoint of a variable as it was made, without the items that a list was given later."""
        shadow, items = self.first_items.get(var, (self.of[var], None))
        return self.code.raw(buffers.reached_by, (shadow, items), shadow.kind) if items else shadow

    def _variable(self, var: Var) -> Var:
        kind = shadow_kind(var.kind)
        return self.adopt(var, Var(kind | NONE if var.kind.optional else kind))

    def _source(self, operand: Operand) -> Operand:
        return self.of[operand] if isinstance(operand, Var) and operand in self.of else None

    def _mirror_branches(self, statement: If) -> None:
        self.mirror(statement.then)
        self.mirror(statement.orelse)
        merges = [merge for merge in statement.merges if self.follows_primal(merge.var)]
        statement.merges += [Merge(self._variable(m.var), self._source(m.then), self._source(m.orelse)) for m in merges]

    def _mirror_loop(self, loop: Loop) -> None:
        carried = [(carry, self._variable(carry.var)) for carry in loop.carried if self.follows_primal(carry.var)]
        self.mirror(loop.body)
        for carry, shadow in carried:
            sources = self._source(carry.initial), self._source(carry.next)
            loop.carried.append(Carry(shadow, *sources, self._variable(carry.result)))
