"""Compute before a loop the arrays that are the same in all its iterations."""

from __future__ import annotations

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.ir.nodes import Block, Loop, Op, Phase, Program, Var
from s2sad.ir.walk import blocks, is_constant, leaves, loop_variables, ops, reads, results, statements, vars_in
from s2sad.templates import syntax
from s2sad.tidy.harmless import cannot_raise, may_warn

CREATIONS = (np.eye, np.identity, np.ones, np.arange, np.array)
SMALL = 1000


def hoist_invariants(program: Program) -> None:
    if not any(isinstance(statement, Loop) for statement in statements(program.body)):
        return
    aliases = Aliases(program)
    # What comes back from a stack may be written under another name.
    stacked = {
        aliases[var]
        for op in ops(program.body)
        if op.function in (syntax.push, syntax.fetch)
        for var in (*op.targets, *vars_in(op.args[1:]))
    }
    returned = {aliases[var] for var in vars_in(program.result)}

    def is_fixed(var: Var) -> bool:
        return not aliases.may_change(var) and not (
            var.kind.reference and aliases[var] in stacked and var not in primal
        )

    def can_move(op: Op) -> bool:
        if len(op.targets) != 1 or not op.target.kind.array or not all(map(is_fixed, (op.target, *reads(op)))):
            return False
        found = aliases[op.target]
        if found.merged or found.holds_lists or found in returned:
            return False
        if op.function in CREATIONS:
            small = all(abs(leaf) <= SMALL for leaf in leaves(op.args) if type(leaf) is int)
            return is_constant((op.args, op.kwargs)) and op.target.kind.ndim is not None and small
        return cannot_raise(op) and (op.origin.phase is not Phase.PRIMAL or not may_warn(op))

    def visit(block: Block) -> None:
        before, block[:] = list(block), []
        for statement in before:
            for inner in blocks(statement):
                visit(inner)
            if isinstance(statement, Loop):
                varying, staying = set(loop_variables(statement)), []
                for each in statement.body:
                    if isinstance(each, Op) and varying.isdisjoint(reads(each)) and can_move(each):
                        block.append(each)
                    else:
                        varying.update(results(each))
                        staying.append(each)
                statement.body = staying
            block.append(statement)

    primal = {var for op in ops(program.body) if op.origin.phase is Phase.PRIMAL for var in op.targets}
    primal |= {each.var for each in program.inputs}
    visit(program.body)
