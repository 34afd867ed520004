"""Carry primal values from inside a loop or branch to the statement that mirrors it in the derivative sweep.

A loop pushes one tuple for each iteration, and its mirror reads them by position, so nothing is used up. A
branch hands its values out as extra results. What is cheap is computed again instead of being kept, and of an
array that is wanted only for its shape, only the shape is kept.
"""

from __future__ import annotations

import dataclasses
import operator

from s2sad.analyses.aliases import Aliases
from s2sad.ir.kinds import INT, Items, Kind
from s2sad.ir.naming import hint_of, like
from s2sad.ir.nodes import Block, Effect, If, Loop, Merge, Op, Operand, Origin, Phase, Program, Statement, Var
from s2sad.ir.walk import (
    blocks,
    loop_variables,
    map_vars,
    reads,
    reads_after,
    replace_reads,
    resolver,
    results,
    statements,
    substitute,
)
from s2sad.registry import Aliasing, templates_of
from s2sad.templates import syntax
from s2sad.tidy.metadata import is_metadata, is_transpose

INTEGER_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.neg)


def connect_sweeps(program: Program, *, separate: bool = False) -> None:
    """With `separate` each value has an ordinary list to itself, which can be differentiated again."""
    _Connector(program, separate).visit(program.body)


def _twin(var: Var) -> Var:
    return like(var, var.kind, prefix="")


def _op(
    function: object, args: tuple[Operand, ...], targets: list[Var], origin: Origin, effect: Effect = Effect.NONE
) -> Op:
    op = Op(tuple(targets), function, args, {}, origin, templates_of(function)[0], effect, unpacks=len(targets) > 1)
    for target in targets:
        target.op = op
    return op


class _Connector:
    def __init__(self, program: Program, separate: bool) -> None:
        self.aliases, self.separate = Aliases(program), separate
        everything = [program.body, *(b for s in statements(program.body) for b in blocks(s))]
        self.containing = {statement: block for block in everything for statement in block}

    def visit(self, block: Block) -> None:
        for statement in list(block):
            for inner in blocks(statement):
                self.visit(inner)
            if isinstance(statement, If) and statement.mirror:
                self._branches(statement.mirror, statement)
            elif isinstance(statement, Loop) and statement.mirror:
                self._loop(statement.mirror, statement, block)

    def _wanted(self, primal: Block, local: list[Var], mirror: Block, final: list[Var]) -> tuple[list[Var], Block]:
        """The variables of a primal block that must be kept for its mirror, and the operations to repeat there."""
        index = next((var for var in local[:1] if var.kind.integer), None)
        local = [*local, *(var for statement in primal for var in results(statement))]
        self._hoist_metadata(primal, set(local), mirror, final)
        local = list(dict.fromkeys([*local, *(var for statement in primal for var in results(statement))]))
        read, own = {*(var for s in statements(mirror) for var in reads(s)), *final}, set(local)
        repeated: dict[Var, Op] = {}
        for statement in primal:
            if isinstance(statement, Op) and self._is_cheap(statement):
                inputs = [var for var in reads(statement) if var in own]
                at_hand = (v in repeated or (v in read and not is_metadata(statement)) or v is index for v in inputs)
                if all(at_hand):
                    repeated[statement.target] = statement
        for var, op in reversed(repeated.items()):
            read |= set(reads(op)) if var in read else set()
        return [v for v in local if v in read and v not in repeated], [op for v, op in repeated.items() if v in read]

    def _is_cheap(self, op: Op) -> bool:
        if op.function in INTEGER_ARITHMETIC:
            return op.target.kind.integer
        if op.function in (syntax.item, syntax.element):
            source = op.args[0]
            same_later = not self.aliases.may_change(source) or op.aliasing is Aliasing.ALWAYS
            return same_later and (op.aliasing is Aliasing.ALWAYS or op.target.kind.scalar) and source.kind.ndim != 0
        return is_metadata(op) or is_transpose(op)

    def _hoist_metadata(self, primal: Block, local: set[Var], mirror: Block, final: list[Var]) -> None:
        def asks(statement: Statement) -> bool:
            return isinstance(statement, Op) and is_metadata(statement) and statement.args[0] in local

        kept = {*(var for s in statements(mirror) if not asks(s) for var in reads(s)), *final}
        for block in [mirror, *(inner for s in statements(mirror) for inner in blocks(s))]:
            for op in [s for s in block if isinstance(s, Op) and asks(s) and s.args[0] not in kept]:
                if not op.args[0].kind.optional:
                    block.remove(op)
                    op.origin = op.origin.within(Phase.SUPPORT)
                    op.target.hint = f"{hint_of(op.args[0])}_{hint_of(op.target)}"
                    primal.append(op)

    def _repeat(self, repeated: Block, mirror: Block, origin: Origin, renamed: dict[Var, Operand]) -> None:
        copies: Block = []
        for op in repeated:
            assert isinstance(op, Op)
            twin = renamed[op.target] = _twin(op.target)
            args = map_vars(resolver(renamed), op.args)
            twin.op = dataclasses.replace(op, targets=(twin,), args=args, origin=origin, effect=Effect.NONE)
            copies.append(twin.op)
        substitute(mirror, renamed)
        mirror[:0] = copies

    def _branches(self, primal: If, mirror: If) -> None:
        origin = mirror.origin
        for side, (block, mirrored) in enumerate(zip(blocks(primal), blocks(mirror), strict=True)):
            kept, repeated = self._wanted(block, [], mirrored, reads_after(mirror)[side])
            renamed: dict[Var, Operand] = {var: _twin(var) for var in kept}
            primal.merges += [Merge(renamed[var], *((var, None) if side == 0 else (None, var))) for var in kept]
            self._repeat(repeated, mirrored, origin, renamed)
            replace_reads(mirror, resolver(renamed))

    def _loop(self, primal: Loop, mirror: Loop, block: Block) -> None:
        assert mirror.index
        kept, repeated = self._wanted(primal.body, loop_variables(primal), mirror.body, reads_after(mirror)[0])
        others = [var for var in kept if var is not primal.index]
        counted = primal.bounds is not None and primal.stop is False and (not others or primal.bounds[2] == 1)
        kept = others if counted else kept
        renamed: dict[Var, Operand] = {var: _twin(var) for var in kept}
        before: Block = []
        position: Operand = mirror.index
        origin = mirror.origin.within(Phase.SUPPORT)
        if counted and primal.index and primal.bounds:
            mirror.bounds, mirror.index.name, renamed[primal.index] = primal.bounds, primal.index.name, mirror.index
            mirror.index.hint = primal.index.hint
            if kept and primal.bounds[0] != 0:
                before.append(_op(operator.sub, (mirror.index, primal.bounds[0]), [position := Var(INT)], origin))
        if kept or not counted:
            fetch = syntax.element if self.separate else syntax.fetch
            for group in [[var] for var in kept] if self.separate and kept else [kept]:
                stack = self._new_stack(primal, group)
                before += [_op(fetch, (stack, position), [renamed[var] for var in group], origin)] if group else []
            if not counted:
                mirror.bounds, mirror.index.name = (0, Var(INT), 1), "step"
                block.insert(block.index(mirror), _op(len, (stack,), [mirror.bounds[1]], mirror.origin))
        self._repeat(repeated, mirror.body, mirror.origin, renamed)
        replace_reads(mirror, resolver(renamed))
        mirror.body[:0] = before

    def _new_stack(self, loop: Loop, kept: list[Var]) -> Var:
        origin, block = loop.origin.within(Phase.SUPPORT), self.containing[loop]
        entry = kept[0].kind if len(kept) == 1 else Kind.of(Items(tuple, tuple(var.kind for var in kept), True))
        stack = Var(Kind.of(Items(list, (entry,), False)), "stack")
        as_list = self.separate and kept
        made = _op(syntax.pack, ([],), [stack], origin) if as_list else _op(syntax.new_stack, (), [stack], origin)
        block.insert(block.index(loop), made)
        if as_list:
            stack.name = f"{hint_of(kept[0])}_stack"
        # Pushing early lets the loop reuse each name for its next value.
        needed = set(kept)
        last = max((i + 1 for i, s in enumerate(loop.body) if needed.intersection(results(s))), default=0)
        push, effect = (syntax.append, Effect.WRITES) if as_list else (syntax.push, Effect.ORDERED)
        loop.body.insert(last, _op(push, (stack, *kept), [], origin, effect))
        return stack
