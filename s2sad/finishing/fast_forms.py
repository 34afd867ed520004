"""Spell operations in the ways that NumPy runs fastest. Results may change in their last place."""

from __future__ import annotations

import operator

import numpy as np

from s2sad.ir.nodes import Op, Operand, Phase, Program, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.templates.broadcast import add_to_rows, sum_along
from s2sad.templates.powers import repeated_product

SMALL_POWERS = (*range(3, 17), *range(-16, -1))
"""NumPy has fast paths of its own for -1 and 2."""


def use_fast_forms(program: Program, phases: tuple[Phase, ...]) -> None:
    for op in ops(program.body):
        if op.origin.phase in phases and op.args and op.template and (change := FORMS.get(op.function)):
            change(op)


def _float_rank(operand: Operand) -> int:
    """The rank of an array of single or double floats, and 0 for anything else."""
    kind = operand_kind(operand)
    fits = kind.array and not kind.optional and kind.dtype is not None and kind.dtype.char in "fd"
    return (kind.ndim or 0) if fits else 0


def _power(op: Op) -> None:
    if not op.kwargs and _float_rank(op.args[0]) and type(op.args[1]) in (int, float) and op.args[1] in SMALL_POWERS:
        op.function, op.args = repeated_product, (op.args[0], int(op.args[1]))


def _sum(op: Op) -> None:
    axis = op.args[1] if op.args[1:] else op.kwargs.get("axis")
    is_plain = len(op.args) <= 2 and op.kwargs.keys() <= {"axis", "keepdims"}
    if is_plain and type(axis) is int and _float_rank(op.args[0]) > 1 and op.target.kind.ndim:
        op.function = sum_along


def _divide(op: Op) -> None:
    """Calling the ufunc on Python's numbers takes ten times as long."""
    divisor = operand_kind(op.args[-1])
    is_plain = divisor.scalar and {number.type for number in divisor.numbers} <= {int, float, np.float64}
    if is_plain and not op.kwargs and type(op.args[0]) in (int, float) and op.origin.phase is not Phase.PRIMAL:
        op.function, op.args = operator.truediv, (np.float64(op.args[0]), op.args[1])


def _add_at(op: Op) -> None:
    array, rows, values = op.args
    is_vector = isinstance(rows, Var) and rows.kind.ndim == 1 and rows.kind.letters == {"i"} and not rows.kind.optional
    if is_vector and _float_rank(array) == _float_rank(values) == 2 and op.origin.phase is Phase.ADJOINT:
        op.function = add_to_rows


FORMS = {operator.pow: _power, np.power: _power, np.sum: _sum, np.divide: _divide, np.add.at: _add_at}
