"""Which single elements must be copied. On a device `x[i]` is a view, where NumPy gives a number."""

from __future__ import annotations

import operator
from collections import defaultdict

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.aliases import Aliases
from s2sad.cuda.subscripts import BASIC_WRITES, READS, calls_one_of
from s2sad.frontend.placement import ranks
from s2sad.fusion.views import parts_of_index
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import If, Op, Statement, Var
from s2sad.ir.walk import flows, operand_kind, ops, reads, statements, vars_in
from s2sad.printer.folding import Folding
from s2sad.templates import buffers, devices
from s2sad.templates.complex import real_like

MAY_PASS_ON = {np.real, np.imag, real_like, buffers.snapshot, buffers.cast}
COMPUTING = (*(pointwise.POINTWISE - MAY_PASS_ON), np.array, devices.array_of, devices.of_type, operator.matmul)


def elements_to_copy(folding: Folding) -> set[Var]:
    """An element may stay a view while it is only computed with, if that is before its array can change."""
    program = folding.program
    aliases, users = Aliases(program), defaultdict(list)
    for statement in statements(program.body):
        for var in reads(statement):
            users[var].append(statement)
    given_away = set(vars_in(program.result))

    def may_stay(read: Op) -> bool:
        element, changes = read.target, aliases[read.args[0]].written
        if element in given_away or (changes and element not in folding.folded):
            return False
        return all(_uses_up(user, element, changes) for user in users[element])

    return {op.target for op in ops(program.body) if _may_read_element(op) and not may_stay(op)}


def _may_read_element(op: Op) -> bool:
    if not (calls_one_of(op, READS) and len(op.targets) == 1 and op.args[0].kind.may_be_array):
        return False
    if op.target.kind.unknown:
        return not any(part is ... or part is None or isinstance(part, slice) for part in parts_of_index(op.args[1]))
    return SCALAR in ranks(op.target.kind)


def _uses_up(user: Statement, element: Var, changes: bool) -> bool:
    if not isinstance(user, Op):
        return isinstance(user, If) and element not in vars_in([source for _, source in flows(user)])
    if calls_one_of(user, BASIC_WRITES):
        parts = parts_of_index(user.args[1])
        is_one_place = len(parts) == user.args[0].kind.ndim and all(operand_kind(part).integer for part in parts)
        return is_one_place or not changes
    return calls_one_of(user, COMPUTING)
