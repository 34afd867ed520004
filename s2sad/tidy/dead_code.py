"""Remove what nothing needs: unused operations, merges and carried variables, and empty branches and loops."""

from __future__ import annotations

from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Program, Pullback, Statement, Var
from s2sad.ir.walk import blocks, flows, frozen, map_vars, reads, resolver, statements, substitute, vars_in


def remove_dead_code(program: Program) -> None:
    _remove_trivial_flows(program)
    _Sweep(program).prune(program.body)


def replace_everywhere(program: Program, replacements: dict[Var, Operand]) -> None:
    substitute(program.body, replacements)
    program.result = map_vars(resolver(replacements), program.result)


def _remove_trivial_flows(program: Program) -> None:
    """A variable that gets the same value on every path is that value."""
    while True:
        same: dict[Var, Operand] = {}
        for statement in statements(program.body):
            if isinstance(statement, If):
                same |= {m.var: m.then for m in statement.merges if frozen(m.then) == frozen(m.orelse)}
                statement.merges = [merge for merge in statement.merges if merge.var not in same]
            elif isinstance(statement, Loop):
                for carry in statement.carried:
                    if carry.next is carry.var or frozen(carry.next) == frozen(carry.initial):
                        same |= {carry.var: carry.initial, carry.result: carry.initial}
                statement.carried = [carry for carry in statement.carried if carry.var not in same]
        if not same:
            return
        replace_everywhere(program, same)


class _Sweep:
    def __init__(self, program: Program) -> None:
        self.live: set[Statement | Var] = set()
        self.needs: dict[Statement | Var, list[Statement | Var]] = {}
        self.pending: list[Statement | Var] = [*vars_in(program.result), *program.differentiated]
        self._index(program.body, [])
        while self.pending:
            node = self.pending.pop()
            if node not in self.live:
                self.live.add(node)
                self.pending += self.needs.get(node, [])

    def _index(self, block: Block, parent: list[Statement | Var]) -> None:
        for statement in block:
            needs = self.needs[statement] = list(parent)
            if isinstance(statement, Op):
                needs += reads(statement)
                self.needs |= {target: [statement] for target in statement.targets}
                self.pending += [statement] if statement.effect is not Effect.NONE else []
            elif isinstance(statement, Pullback):
                needs += reads(statement)
                self.needs[statement.var] = [statement]
            else:
                control = (statement.bounds, statement.stop) if isinstance(statement, Loop) else ()
                needs += [*vars_in((statement.test, control)), *([statement.mirror] if statement.mirror else [])]
                for var in vars_in(statement.index) if isinstance(statement, Loop) else []:
                    self.needs[var] = [statement]
            for target, source in flows(statement):
                self.needs.setdefault(target, [statement]).extend(vars_in(source))
            for inner in blocks(statement):
                self._index(inner, [statement])

    def prune(self, block: Block) -> None:
        block[:] = [statement for statement in block if statement in self.live]
        for statement in block:
            if isinstance(statement, If):
                statement.merges = [merge for merge in statement.merges if merge.var in self.live]
            elif isinstance(statement, Loop):
                statement.carried = [carry for carry in statement.carried if carry.var in self.live]
            for inner in blocks(statement):
                self.prune(inner)
