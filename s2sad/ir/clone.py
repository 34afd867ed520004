"""Copies of statements, with variables of their own."""

from __future__ import annotations

import copy
import dataclasses

from s2sad.ir.nodes import Block, Carry, If, Loop, Merge, Op, Operand, Program, Statement, Var
from s2sad.ir.walk import map_vars


class Cloner:
    def __init__(self, given: dict[Var, Operand] | None = None) -> None:
        """`given` replaces variables that the statements read and do not define."""
        self.variables = dict(given or {})
        self.statements: dict[Statement, Statement] = {}

    def operand(self, operand: Operand) -> Operand:
        return map_vars(lambda var: self.variables.get(var, var), operand)

    def fresh(self, var: Var) -> Var:
        twin = self.variables[var] = copy.copy(var)
        twin.op = None
        if var.namesake and isinstance(namesake := self.operand(var.namesake[1]), Var):
            twin.namesake = (var.namesake[0], namesake)
        return twin

    def block(self, block: Block) -> Block:
        return [self.statements.setdefault(each, self._statement(each)) for each in block]

    def _statement(self, statement: Statement) -> Statement:
        if isinstance(statement, Op):
            return self._operation(statement)
        if isinstance(statement, If):
            then, orelse = self.block(statement.then), self.block(statement.orelse)
            merges = [Merge(self.fresh(m.var), *self.operand((m.then, m.orelse))) for m in statement.merges]
            twin: If | Loop = If(self.operand(statement.test), then, orelse, merges, statement.origin)
        else:
            assert isinstance(statement, Loop)
            twin = self._loop(statement)
        twin.mirror = statement.mirror and self.statements.get(statement.mirror, statement.mirror)  # type: ignore[assignment]
        return twin

    def _operation(self, op: Op) -> Op:
        function, args, kwargs = self.operand((op.function, op.args, op.kwargs))
        targets = tuple(map(self.fresh, op.targets))
        twin = dataclasses.replace(op, targets=targets, function=function, args=args, kwargs=kwargs)
        for target in targets:
            target.op = twin
        return twin

    def _loop(self, loop: Loop) -> Loop:
        bounds, index = self.operand(loop.bounds), loop.index and self.fresh(loop.index)
        heads = [(self.operand(carry.initial), self.fresh(carry.var)) for carry in loop.carried]
        body = self.block(loop.body)
        carried = [
            Carry(var, initial, self.operand(carry.next), self.fresh(carry.result))
            for (initial, var), carry in zip(heads, loop.carried, strict=True)
        ]
        test, stop = self.operand((loop.test, loop.stop))
        return Loop(index, bounds, body, carried, loop.origin, test, stop, loop.backwards)


def cloned(program: Program) -> Program:
    """A copy of a program that has not been differentiated yet."""
    cloner = Cloner()
    return dataclasses.replace(
        program,
        body=cloner.block(program.body),
        parameters=list(program.parameters),
        inputs=[dataclasses.replace(each, var=cloner.operand(each.var)) for each in program.inputs],
        result=cloner.operand(program.result),
        wrt=cloner.operand(program.wrt),
        differentiated={cloner.operand(var): place for var, place in program.differentiated.items()},
        copies={},
        directions=[],
    )
