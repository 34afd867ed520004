"""Spell operations in the ways that NumPy runs fastest."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.ir.kinds import Kind
from s2sad.ir.nodes import Op, Operand, Phase, Program, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.templates import quick, syntax
from s2sad.templates.broadcast import sum_along
from s2sad.templates.powers import repeated_product

SMALL_POWERS = (*range(3, 17), *range(-16, -1))
"""NumPy has fast paths of its own for -1 and 2."""
Forms = dict[Any, Callable[[Op], None]]


def use_fast_forms(program: Program, phases: tuple[Phase, ...], forms: Forms) -> None:
    for op in ops(program.body):
        if op.origin.phase in phases and op.args and op.template and (change := forms.get(op.function)):
            change(op)


def float_rank(operand: Operand) -> int:
    """The rank of an array of single or double floats, and 0 for anything else."""
    kind = operand_kind(operand)
    fits = kind.array and not kind.optional and kind.dtype is not None and kind.dtype.char in "fd"
    return (kind.ndim or 0) if fits else 0


def _are_rows(operand: Operand) -> bool:
    kind = operand.kind if isinstance(operand, Var) else Kind()
    return kind.ndim == 1 and kind.letters == {"i"} and not kind.optional


def _power(op: Op) -> None:
    if not op.kwargs and float_rank(op.args[0]) and type(op.args[1]) in (int, float) and op.args[1] in SMALL_POWERS:
        op.function, op.args = repeated_product, (op.args[0], int(op.args[1]))


def _sum(op: Op) -> None:
    axis = op.args[1] if op.args[1:] else op.kwargs.get("axis")
    if len(op.args) <= 2 and op.kwargs.keys() <= {"axis", "keepdims"} and float_rank(op.args[0]):
        along_one = type(axis) is int and float_rank(op.args[0]) > 1 and op.target.kind.ndim
        op.function = sum_along if along_one else np.ndarray.sum


def _divide(op: Op) -> None:
    """Calling the ufunc on Python's numbers takes ten times as long."""
    divisor = operand_kind(op.args[-1])
    is_plain = divisor.scalar and {number.type for number in divisor.numbers} <= {int, float, np.float64}
    if is_plain and not op.kwargs and type(op.args[0]) in (int, float) and op.origin.phase is not Phase.PRIMAL:
        op.function, op.args = operator.truediv, (np.float64(op.args[0]), op.args[1])


def _arithmetic(op: Op) -> None:
    """NumPy converts a float sooner than an int."""
    if op.origin.phase is not Phase.PRIMAL and any(map(float_rank, op.args)):
        op.args = tuple(float(each) if type(each) is int and abs(each) < 2**24 else each for each in op.args)


def _matmul(op: Op) -> None:
    """With a vector, `dot` starts in half the time. The user's own products keep their error messages."""
    ranks = [*map(float_rank, op.args)] if not op.kwargs else []
    if op.origin.phase is Phase.PRIMAL:
        op.function = quick.dot if ranks in ([1, 1], [2, 1]) else op.function
    elif sorted(ranks) in ([1, 1], [1, 2]):
        op.function = np.ndarray.dot


def _expand_dims(op: Op) -> None:
    rank, axis = float_rank(op.args[0]), op.args[-1]
    if op.origin.phase is not Phase.PRIMAL and rank and type(axis) is int and -rank - 1 <= axis <= rank:
        op.function, op.args = syntax.item, (op.args[0], (*[slice(None)] * (axis % (rank + 1)), None))


def _broadcast_to(op: Op) -> None:
    if op.origin.phase is not Phase.PRIMAL and not op.kwargs and 0 < float_rank(op.args[0]) == op.target.kind.ndim:
        op.function = quick.stretched


def _add_at(op: Op) -> None:
    array, rows, values = op.args
    if _are_rows(rows) and float_rank(array) == float_rank(values) == 2 and op.origin.phase is Phase.ADJOINT:
        op.function = quick.add_to_rows


def _gather(op: Op) -> None:
    if float_rank(op.args[0]) == 2 and _are_rows(op.args[1]):
        op.function = quick.rows_of


def _roll(op: Op) -> None:
    given = dict(zip(("a", "shift", "axis"), op.args, strict=False)) | op.kwargs
    rank, shift, axis = float_rank(given["a"]), given["shift"], given.get("axis")
    axis = 0 if axis is None and rank == 1 else axis
    if type(shift) is int and type(axis) is int and -rank <= axis < rank:
        op.function, op.args, op.kwargs = quick.rolled, (given["a"], shift, *[axis % rank] * (rank > 1)), {}


EXACT_FORMS: Forms = {np.roll: _roll, syntax.gather: _gather}
"""These give the same bits, so they may serve for the user's value."""
ALL_FORMS: Forms = {
    **EXACT_FORMS,
    **dict.fromkeys((operator.pow, np.power), _power),
    **dict.fromkeys((operator.add, operator.sub, operator.mul, operator.truediv), _arithmetic),
    **dict.fromkeys((operator.matmul, np.matmul), _matmul),
    np.sum: _sum,
    np.divide: _divide,
    np.expand_dims: _expand_dims,
    np.broadcast_to: _broadcast_to,
    np.add.at: _add_at,
}
"""Results may change in their last place."""
