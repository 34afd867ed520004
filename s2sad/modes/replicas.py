"""A copy of primal code that the backward sweep can run again, with the same values and none of the effects."""

from __future__ import annotations

import operator
from typing import NoReturn

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import INT, Items, Kind
from s2sad.ir.nodes import QUIET, Block, Effect, Op, Operand, Origin, Phase, Statement, Symbol, Var
from s2sad.ir.walk import free_vars, leaves, ops, reads, rewrite, statements, substitute
from s2sad.modes.shadows import Shadows
from s2sad.modes.splicer import Splicer
from s2sad.modes.sweep import Sweep
from s2sad.templates import buffers, syntax

ADVICE = "Move that out of the recomputed code, or do without checkpoints."


def new_list(code: Splicer, item: Kind, name: str) -> Var:
    made: Var = code.raw(syntax.pack, ([],), Kind.of(Items(list, (item,), False)))
    made.name = name
    return made


def item_of(code: Splicer, items: Var, index: Operand) -> Var:
    assert items.kind.sequence
    return code.raw(syntax.element, (items, index), items.kind.sequence.items[0])  # type: ignore[no-any-return]


def append(code: Splicer, items: Var, item: Operand) -> None:
    code.raw(syntax.append, (items, item), None, effect=Effect.WRITES)


def length_of(code: Splicer, items: Var) -> Var:
    return code.raw(len, (items,), INT)  # type: ignore[no-any-return]


class Replica:
    """Writes what must come before the first run where `code` is writing."""

    def __init__(self, sweep: Sweep, shadows: Shadows, region: Block, code: Splicer) -> None:
        self.sweep, self.code, self.region = sweep, code, region
        self.registry = shadows.registry
        self.shadows = {*shadows.of.values(), *shadows.read_by.values(), self.registry}
        self.shadows.update(*shadows.first_items.values())
        self.free = free_vars(region)
        writes = [op for op in ops(region) if op.effect is Effect.WRITES and op.args[0] not in self.shadows]
        self.written = {sweep.aliases[op.args[0]]: op for op in writes if not op.args[0].kind.sequence}
        self.grown = {op.args[0] for op in writes if op.args[0].kind.sequence and op.args[0] in self.free}
        for op in ops(region):
            self._check(op)
        outside = [var for var in self.free if var not in self.grown and var not in self.shadows]
        self.restored = [var for var in outside if self.is_overwritten(var)]
        """The arrays from before the region that it writes. A second run needs their old contents put back."""
        changing = [var for var in outside if var not in self.restored and sweep.aliases.may_change(var)]
        self.kept = {var: self._kept(var) for var in changing}
        self.logs = {
            target: new_list(code, target.kind, "log")
            for op in ops(region)
            if self._is_logged(op)
            for target in op.targets
        }
        """The results of what must not happen twice, such as a random draw."""

    def _kept(self, var: Var) -> Operand:
        """Where strides decide between a view and a copy, the second run must decide as the shadow's strides do."""
        found = self.sweep.aliases[var]
        if found.by_layout and found.written and var.kind.may_be_array:
            return self.code.copy(buffers.private_copy, var)
        return self.sweep.keep(var, self.code)

    def refuse(self, statement: Statement, reason: str) -> NoReturn:
        raise DifferentiationError(f"this cannot be recomputed: {reason}", statement.origin.position, ADVICE)

    def is_overwritten(self, var: Var) -> bool:
        found = self.sweep.aliases[var]
        if found not in self.written or not var.kind.reference:
            return False
        if found.world or any(self.sweep.aliases[each.var] is found for each in self.sweep.program.inputs):
            self.refuse(self.written[found], "it writes an array that outlives the call")
        if found.read_only or not var.kind.array or var.kind.optional:
            self.refuse(
                self.written[found], "it writes an array that is also in a list, broadcast, or not always there"
            )
        return True

    def _check(self, op: Op) -> None:
        if op.effect is Effect.ANYTHING:
            self.refuse(op, "it runs code that is not compiled, whose effects would be repeated")
        if self.grown.intersection(reads(op)) and op.function is not len:
            holds_shadows = self.sweep.activity.active(op.args[0]) and any(v.kind.reference for v in reads(op)[1:])
            if op.function is not syntax.append or holds_shadows:
                self.refuse(
                    op, "it keeps differentiated arrays in a list from outside, or reads a list that it changes"
                )
        if self._is_logged(op):
            shared = {self.sweep.aliases[var] for var in reads(op)} & {self.sweep.aliases[var] for var in op.targets}
            if shared & self.written.keys():
                self.refuse(op, "its result may be a view of an array that is written")

    def _is_logged(self, op: Op) -> bool:
        outside = any(isinstance(leaf, Symbol) for leaf in leaves((op.function, op.args, op.kwargs)))
        return bool(op.targets) and (op.effect is Effect.ORDERED or outside or bool(self.grown.intersection(reads(op))))

    def second_run(self, block: Block, cloner: Cloner, starts: dict[Var, Operand]) -> Block:
        """`starts` says where in its log each logged result is to begin. The cursors go where `code` is writing."""
        cloner.variables |= self.kept
        cursors = {var: self.code.apply(np.array, [starts[var]]) for var in self.logs}
        copy = cloner.block(block)
        originals = {twin: op for op, twin in cloner.statements.items()}
        replayed: dict[Var, Operand] = {}

        def again(twin: Op) -> Block:
            op = originals[twin]
            assert isinstance(op, Op)
            if not self._is_logged(op):
                outside = op.effect is Effect.WRITES and op.args[0].kind.sequence and op.args[0] in self.free
                twin.effect = twin.effect if twin.effect is Effect.WRITES else Effect.NONE
                return [] if outside or op.effect is Effect.ORDERED else [twin]
            with self.code.writing([], twin.origin) as replay:
                for var in op.targets:
                    stale = cloner.operand(var)
                    replayed[stale] = cloner.variables[var] = self._replayed(var, cursors[var])
            return replay

        rewrite(copy, again)
        substitute(copy, replayed)
        for statement in statements(copy):
            # As primal code it is not merged with the first run, whose values it is there to replace.
            statement.origin = Origin(statement.origin.position, Phase.PRIMAL, QUIET)
        return copy

    def _replayed(self, var: Var, cursor: Var) -> Operand:
        code = self.code
        position = code.call(operator.getitem, cursor, 0)
        code.call(operator.setitem, cursor, 0, code.call(operator.add, position, 1))
        found = item_of(code, self.logs[var], position)
        found.name, found.extent = var.name, var.extent
        return code.snapshot(found) if self.sweep.aliases.may_change(var) else found

    def log_first_run(self, block: Block) -> None:
        def logging(op: Op) -> Block:
            with self.code.writing([op], op.origin.within(Phase.SUPPORT)) as logged:
                for var in (target for target in op.targets if target in self.logs):
                    append(self.code, self.logs[var], self.sweep.keep(var, self.code))
            return logged

        rewrite(block, logging)

    def restore(self, array: Var, contents: Operand) -> None:
        self.code.raw(syntax.store, (array, ..., contents), None, effect=Effect.WRITES)

    def move_adjoint(self, first: Var, second: Var) -> None:
        """Later code added to the shadow of the first run. The two may be the same memory."""
        if first.kind.sequence or first.kind.optional:
            self.refuse(self.region[0], "a list that it makes is used afterwards")
        d = self.code.snapshot(first)
        self.restore(first, 0.0)
        self.code.add_into(second, d)
