"""When each variable holds a value that is still needed.

Time is counted in ticks from the end of the program, and a lifetime is an integer with one bit for each tick.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from s2sad.ir.nodes import Block, If, Loop, Op, Operand, Pullback, Statement, Var
from s2sad.ir.walk import defined_in, free_vars, reads_after, reads_before, vars_in


class Liveness:
    def __init__(self, body: Block, result: Operand, expand: Callable[[Var], list[Var]] = lambda var: [var]) -> None:
        """`expand` gives the variables that are really read for one that is folded into its use."""
        self.lifetimes: dict[Var, int] = defaultdict(int)
        self.finished: dict[Op, int] = {}
        """The bit of the tick at which each operation has just assigned its targets."""
        self._expand = expand
        self._now = 0
        self._open: dict[Var, int] = {}
        # A pullback runs after the function has returned.
        captured = [var for each in body if isinstance(each, Pullback) for var in _outside(each)]
        self._read([*vars_in(result), *captured])
        self._block(body)

    def _read(self, variables: Iterable[Var]) -> None:
        self._now += 1
        for var in variables:
            for each in self._expand(var):
                self._open.setdefault(each, self._now)

    def _define(self, variables: Iterable[Var]) -> None:
        self._now += 1
        for var in variables:
            since = self._open.pop(var, self._now)
            self.lifetimes[var] |= (1 << self._now + 1) - (1 << since)

    def _block(self, block: Block) -> None:
        for statement in reversed(block):
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        if isinstance(statement, Op):
            if any(self._expand(target) != [target] for target in statement.targets):
                return
            self._define(statement.targets)
            self.finished[statement] = 1 << self._now
            self._read(reads_before(statement))
        elif isinstance(statement, If):
            if not any(self._expand(merge.var) != [merge.var] for merge in statement.merges):
                self._branches(statement)
        elif isinstance(statement, Loop):
            self._loop(statement)
        else:
            self._define([statement.var])
            self._read(_outside(statement))
            self._read(vars_in(statement.result))
            self._block(statement.body)

    def _branches(self, statement: If) -> None:
        merged = [merge.var for merge in statement.merges]
        self._define(merged)
        after = list(self._open)
        before: list[Var] = []
        for side, block in (("orelse", statement.orelse), ("then", statement.then)):
            self._read(after)
            self._define(merged)
            self._read(vars_in([getattr(merge, side) for merge in statement.merges]))
            self._block(block)
            before += self._open
            self._define(list(self._open))
        self._read([*before, *vars_in(statement.test)])

    def _loop(self, loop: Loop) -> None:
        carried = [carry.var for carry in loop.carried]
        self._define(carry.result for carry in loop.carried)
        self._read([*_outside(loop), *vars_in(loop.stop)])
        self._define(carried)
        self._read(vars_in([carry.next for carry in loop.carried]))
        self._block(loop.body)
        self._read(carried)
        self._define(vars_in(loop.index))
        self._read(vars_in(loop.bounds))
        self._define(carried)
        self._read(vars_in([carry.initial for carry in loop.carried]))


def _outside(statement: Loop | Pullback) -> list[Var]:
    """What the body reads from outside, and so needs from its start to its end."""
    own = defined_in([statement])
    return [var for var in (*free_vars(statement.body), *reads_after(statement)[0]) if var not in own]
