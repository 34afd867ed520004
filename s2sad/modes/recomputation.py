"""Bounded memory: the backward sweep runs primal code again, instead of reading values that were kept.

A loop saves its state before steps 0, 1, 4, 9, ..., which needs no knowledge of how many there will be. The
backward sweep puts each state back into the very arrays that held it, so that they alias as they did, repeats the
steps up to the next state, and reverses those. This is the only place where it writes a primal.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator

from s2sad.frontend.operators import truth
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import INT
from s2sad.ir.naming import hint_of, like
from s2sad.ir.nodes import QUIET, Block, Carry, If, Loop, Merge, Op, Operand, Origin, Phase, Statement, Var
from s2sad.ir.walk import (
    blocks,
    map_vars,
    reads,
    replace_reads,
    resolver,
    results,
    rewrite,
    statements,
    substitute,
    use_counts,
    vars_in,
)
from s2sad.modes.replicas import Replica, append, item_of, length_of, new_list
from s2sad.modes.shadows import Shadows
from s2sad.modes.splicer import Splicer
from s2sad.modes.sweep import Sweep
from s2sad.templates import buffers, syntax


class Recomputation:
    def __init__(self, sweep: Sweep, shadows: Shadows, backward: Block) -> None:
        self.sweep, self.program, self.shadows, self.backward = sweep, sweep.program, shadows, backward
        self.code = Splicer()
        self.code.simplify = None
        self.replicas: list[Replica] = []

    def run(self, twins: dict[Op, Op]) -> None:
        """`twins` has the place in the backward sweep of each end of a recomputed call."""
        if not (twins or self.program.checkpoint):
            return
        used = use_counts([*self.program.body, *self.backward], self.program.result)
        rewrite(self.program.body, lambda op: [] if op.function is buffers.snapshot and not used[op.target] else [op])
        self._calls(self.program.body, twins)
        if self.program.checkpoint:
            for block, mirror in list(_outermost_loops(self.backward)):
                self._loop(mirror, block)
        overwritten = {found for replica in self.replicas for found in replica.written}
        exposed = [var for var in dict.fromkeys(vars_in(self.program.result)) if self.sweep.aliases[var] in overwritten]
        with self.code.writing(self.program.body, Origin(None, Phase.SUPPORT)):
            copies = {var: self.code.snapshot(var) for var in exposed}
        self.program.result = map_vars(lambda var: copies.get(var, var), self.program.result)

    def _block_of(self, wanted: Statement) -> Block:
        everything = [self.program.body, self.backward]
        everything += [inner for block in list(everything) for each in statements(block) for inner in blocks(each)]
        return next(block for block in everything if wanted in block)

    def _calls(self, block: Block, twins: dict[Op, Op]) -> None:
        """Inner calls come first."""
        begun: list[Op] = []
        for statement in list(block):
            for inner in blocks(statement):
                self._calls(inner, twins)
            if isinstance(statement, Op) and statement.function is buffers.begin_recomputed:
                begun.append(statement)
            elif isinstance(statement, Op) and statement.function is buffers.end_recomputed:
                self._call(block, begun.pop(), statement, twins)

    def _call(self, block: Block, begin: Op, end: Op, twins: dict[Op, Op]) -> None:
        code, origin, backward = self.code, begin.origin.within(Phase.SUPPORT), self._block_of(twins[end])
        first, reverse = (
            slice(b.index(x) + 1, b.index(y)) for b, x, y in [(block, begin, end), (backward, twins[end], twins[begin])]
        )
        region, reversal, cloner = block[first], backward[reverse], Cloner()
        if not reversal:
            return
        with code.writing([], origin) as before:
            replica = self._replica(region)
            contents = {var: code.snapshot(var) for var in replica.restored}
        own = {*statements(region), *statements(reversal)}
        elsewhere = {v for s in statements([*self.program.body, *self.backward]) if s not in own for v in reads(s)}
        with code.writing([], origin.within(Phase.ADJOINT)) as again:
            for var, saved in contents.items():
                replica.restore(var, saved)
            again += replica.second_run(region, cloner, dict.fromkeys(replica.logs, 0))
            for var in (var for each in region for var in results(each) if var in replica.shadows & elsewhere):
                replica.move_adjoint(var, cloner.operand(var))
        _redirect(reversal, cloner)
        replica.log_first_run(region)
        block[first], backward[reverse] = before + region, again + reversal

    def _replica(self, region: Block) -> Replica:
        self.replicas.append(Replica(self.sweep, self.shadows, region, self.code))
        return self.replicas[-1]

    def _loop(self, mirror: Loop, backward: Block) -> None:
        loop, code = mirror.mirror, self.code
        assert loop
        block = self._block_of(loop)
        with code.writing([], loop.origin.within(Phase.SUPPORT)) as before:
            steps = _Steps(self._replica([loop]), loop)
        with code.writing([], mirror.origin) as after:
            steps.reverse(mirror)
        steps.save()
        block[block.index(loop) : block.index(loop)] = before
        backward[backward.index(mirror) : backward.index(mirror) + 1] = after


def _outermost_loops(backward: Block) -> Iterator[tuple[Block, Loop]]:
    """A loop inside a recomputed call is already run again, and is left as it is."""
    for statement in backward:
        if isinstance(statement, If):
            yield from (found for inner in blocks(statement) for found in _outermost_loops(inner))
        elif isinstance(statement, Loop) and statement.mirror and statement.mirror.origin.errstate != QUIET:
            yield from [(backward, statement)] if any(isinstance(s, Op) for s in statements(statement.body)) else []


def _consulted_by(statement: Statement) -> list[Var]:
    """An array that a loop only stores into, such as a history, is no part of its state, and grows with the steps."""
    if isinstance(statement, Op) and statement.function in (syntax.store, syntax.scatter):
        return vars_in(statement.args[1:])
    return reads(statement)


def _redirect(reversal: Block, cloner: Cloner) -> None:
    substitute(reversal, cloner.variables)
    for statement in statements(reversal):
        if isinstance(statement, If | Loop) and statement.mirror:
            statement.mirror = cloner.statements.get(statement.mirror, statement.mirror)  # type: ignore[assignment]


class _Steps:
    """The checkpoints of one loop: a list for each part of its state."""

    def __init__(self, replica: Replica, loop: Loop) -> None:
        self.replica, self.loop, self.code = replica, loop, replica.code
        self.carried = list(loop.carried)
        if any(carry.var.kind.sequence and carry.var.kind.inexact for carry in self.carried):
            replica.refuse(loop, "it hands a list from one step to the next")
        heads = [carry.var for carry in self.carried]
        used = {var for statement in statements(loop.body) for var in reads(statement)}
        aliases = replica.sweep.aliases
        consulted = {aliases[var] for statement in statements([loop]) for var in _consulted_by(statement)}
        arrays = [var for var in heads if replica.is_overwritten(var)]
        arrays += [var for var in replica.restored if var in used and aliases[var] in consulted]
        self.heads = {var: new_list(self.code, var.kind, f"{hint_of(var)}_checkpoints") for var in heads}
        self.contents = {var: new_list(self.code, var.kind, f"{hint_of(var)}_contents") for var in arrays}
        self.starts = {var: new_list(self.code, INT, "log_checkpoints") for var in replica.logs}
        self.steps, self.count = Var(INT, "steps_taken"), Var(INT, "checkpoints")

    def save(self) -> None:
        code, loop, replica = self.code, self.loop, self.replica
        origin, step, count = loop.origin.within(Phase.SUPPORT), like(self.steps, INT, ""), like(self.count, INT, "")
        replica.log_first_run(loop.body)
        with code.writing([], origin) as saving:
            for var, items in self.heads.items():
                append(code, items, var if var in self.contents else replica.sweep.keep(var, code))
            for var, items in self.contents.items():
                append(code, items, code.snapshot(var))
            for var, items in self.starts.items():
                append(code, items, length_of(code, replica.logs[var]))
            merge = Merge(like(self.count, INT, ""), code.call(operator.add, count, 1), count)
        with code.writing([], origin) as start:
            due = truth(code, code.call(operator.eq, step, code.call(operator.mul, count, count)))
            start.append(If(due, saving, [], [merge], origin))
        # A pullback need not clear the shadows that are made here: the second run takes all that they get.
        registry = self.replica.registry
        for block in [loop.body, *(inner for each in statements(loop.body) for inner in blocks(each))]:
            block[:] = [each for each in block if not (isinstance(each, Op) and registry and registry in reads(each))]
        loop.body[:0] = start
        with code.writing(loop.body, origin):
            loop.carried += [
                Carry(step, 0, code.call(operator.add, step, 1), self.steps),
                Carry(count, 0, merge.var, self.count),
            ]

    def reverse(self, mirror: Loop) -> None:
        code, replica, piece = self.code, self.replica, Var(INT, "checkpoint")
        with code.writing([]) as body:
            heads = {var: item_of(code, items, piece) for var, items in self.heads.items()}
            for var, items in self.contents.items():
                replica.restore(heads.get(var, var), item_of(code, items, piece))
            again = self._again(piece, heads, mirror)
            carried = []
            for first, second in zip(self.carried, again.carried, strict=True):
                if first.var in replica.shadows:
                    later = like(first.var, first.var.kind, "")
                    replica.move_adjoint(later, second.result)
                    carried.append(Carry(later, first.result, heads[first.var], like(later, later.kind, "")))
            for carry in mirror.carried:
                head, result = (like(carry.var, carry.var.kind, "") for _ in range(2))
                carried.append(Carry(head, carry.initial, result, carry.result))
                carry.initial, carry.result = head, result
            body.append(mirror)
        code.region.block.append(Loop(piece, (0, self.count, 1), body, carried, mirror.origin, backwards=True))

    def _again(self, piece: Var, heads: dict[Var, Var], mirror: Loop) -> Loop:
        """The steps from one checkpoint to the next."""
        code, loop, cloner, step = self.code, self.loop, Cloner(), Var(INT, "step")
        following = code.call(operator.add, piece, 1)
        end = code.call(min, code.call(operator.mul, following, following), self.steps)
        bounds = (code.call(operator.mul, piece, piece), end, 1)
        with code.writing([], loop.origin) as counting:
            if loop.index and loop.bounds:
                start, _, stride = loop.bounds
                index = step if stride == 1 else code.call(operator.mul, step, stride)
                cloner.variables[loop.index] = index if start == 0 else code.call(operator.add, start, index)
        variables = [cloner.fresh(carry.var) for carry in self.carried]
        starts: dict[Var, Operand] = {var: item_of(code, items, piece) for var, items in self.starts.items()}
        body = counting + self.replica.second_run(loop.body, cloner, starts)
        carried = [
            Carry(var, heads[carry.var], cloner.operand(carry.next), like(var, var.kind, ""))
            for var, carry in zip(variables, self.carried, strict=True)
        ]
        again = mirror.mirror = Loop(step, bounds, body, carried, Origin(loop.origin.position, Phase.PRIMAL, QUIET))
        code.region.block.append(again)
        _redirect(mirror.body, cloner)
        initial = [carry.initial for carry in mirror.carried]
        replace_reads(mirror, resolver(cloner.variables))
        for carry, first in zip(mirror.carried, initial, strict=True):
            carry.initial = first
        return again
