"""Reads and writes of arrays that CuPy would do otherwise, or leave undefined.

a[rows] = v       ->    assign_in_order(np, a, rows, v)
a[1:] = a[:-1]    ->    a[1:] = a[:-1].copy()
"""

from __future__ import annotations

import operator

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.cuda.portable.operands import Operands, is_sequence, require
from s2sad.cuda.subscripts import READS
from s2sad.ir.nodes import Op, Operand, Var
from s2sad.ir.walk import operand_kind, vars_in
from s2sad.templates import buffers, devices, syntax


def usable_index(index: Operand, operands: Operands, *, needs_view: bool = False) -> Operand:
    """CuPy copies what an integer on the device selects."""

    def usable(part: Operand) -> Operand:
        if is_sequence(part):
            return part if operands.are_on_host(part) else operands.as_array(part)
        return operands.with_host_integers(part) if needs_view or isinstance(part, slice) else part

    parts = index.kind.sequence if isinstance(index, Var) else None
    if parts and parts.container is tuple:
        require(operands.are_on_host(index) or all(each.array for each in parts.items))
        return index
    return tuple(map(usable, index)) if isinstance(index, tuple) else usable(index)


def adapt_subscript(op: Op, operands: Operands, aliases: Aliases, arguments: set[Var]) -> None:
    array, index, *values = op.args
    require(isinstance(array, Var) and (array.kind.may_be_array or operands.are_on_host(array)))
    needs_view = op.function in READS and op.target.kind.may_be_array and aliases[op.target].written
    unsure = [var for var in vars_in(index) if not (var.kind.integer or var.kind.array or var in arguments)]
    require(not needs_view or operands.are_on_host(unsure))
    op.args = (array, usable_index(index, operands, needs_view=needs_view), *map(operands.without_list, values))
    if values:
        _adapt_write(op, operands, aliases)


def _adapt_write(op: Op, operands: Operands, aliases: Aliases) -> None:
    array, index, value = op.args
    if op.function is syntax.scatter and not operand_kind(value).scalar:
        op.function, op.args = devices.assign_in_order, (np, *op.args)
        return
    is_ufunc = op.function in (syntax.increment, syntax.decrement)
    if not is_ufunc and isinstance(value, Var) and aliases[value] is aliases[array]:
        value = operands.call(buffers.snapshot, value, kind=value.kind)
    if op.function == np.subtract.at:
        op.function, value = np.add.at, operands.call(operator.neg, value)
    if op.function == np.add.at and array.kind.letters != {"f"}:
        require(array.kind.inexact)
        op.function = devices.add_at
    op.args = (array, index, value)
