"""Lay out the differences of all pairs of points so that NumPy's inner loops do not run over the few coordinates."""

from __future__ import annotations

import operator

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.analyses.pointwise import is_pointwise
from s2sad.finishing.fast_forms import float_rank
from s2sad.ir.nodes import Op, Operand, Phase, Program, Var
from s2sad.ir.walk import ops, reads
from s2sad.templates import elements, shapes, syntax
from s2sad.templates.quick import pairwise_difference
from s2sad.tidy.metadata import is_metadata

SEE_LAYOUT = (shapes.is_column_major, shapes.axes_in_memory, elements.strides_of, elements.reinterpreted)


def lay_out_pairs(program: Program) -> None:
    """Later sums then add in another order, so this is not for the user's value."""
    primal = [op for op in ops(program.body) if op.origin.phase is Phase.PRIMAL]
    found = [op for op in primal if _is_pairwise(op) and _keeps_layout(op.target, primal)]
    if found and not _sees_layout(program, primal):
        tangents = [op for op in ops(program.body) if op.origin.phase is Phase.TANGENT and _is_pairwise(op)]
        for op in found + tangents:
            op.function = pairwise_difference


def _new_axes(operand: Operand) -> list[int]:
    """Those that `None` in an index has made."""
    op = operand.op if isinstance(operand, Var) else None
    if not (op and op.function is syntax.item and float_rank(operand)):
        return []
    index = op.args[1] if isinstance(op.args[1], tuple) else (op.args[1],)
    skipped = [float_rank(operand) - len(index) if any(x is ... for x in index[:k]) else 0 for k in range(len(index))]
    return [k + skipped[k] for k, part in enumerate(index) if part is None]


def _is_pairwise(op: Op) -> bool:
    if op.function not in (operator.sub, np.subtract) or op.kwargs or float_rank(op.target) != 3:
        return False
    return sorted([0] if float_rank(each) == 2 else _new_axes(each) for each in op.args) == [[0], [1]]


def _keeps_layout(difference: Var, primal: list[Op]) -> bool:
    """An operand that varies along the coordinates would bring its own layout, and mixing two is the slowest of all."""
    alike = {difference}
    for op in primal:
        if is_pointwise(op) and not alike.isdisjoint(reads(op)):
            if not all(var in alike or var.kind.ndim == 0 or 2 in _new_axes(var) for var in reads(op)):
                return False
            alike.add(op.target)
    return True


def _sees_layout(program: Program, primal: list[Op]) -> bool:
    aliases = Aliases(program)
    return any(
        op.function in SEE_LAYOUT
        or (op.template is None and not is_metadata(op) and any(var.kind.may_be_array for var in reads(op)))
        or any(aliases[var].by_layout and aliases[var].written for var in op.targets)
        for op in primal
    )
