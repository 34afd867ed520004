"""Spell powers and sums in the ways that NumPy runs fastest. Results may change in their last place."""

from __future__ import annotations

import operator

import numpy as np

from s2sad.ir.nodes import Phase, Program
from s2sad.ir.walk import operand_kind, ops
from s2sad.templates.broadcast import sum_along
from s2sad.templates.powers import repeated_product

SMALL_POWERS = (*range(3, 17), *range(-16, -1))
"""NumPy has fast paths of its own for -1 and 2."""


def use_fast_forms(program: Program, phases: tuple[Phase, ...]) -> None:
    for op in ops(program.body):
        if op.origin.phase not in phases or not op.args:
            continue
        kind = operand_kind(op.args[0])
        if not (kind.array and kind.letters == {"f"} and kind.dtype and not kind.optional and kind.dtype.itemsize > 2):
            continue
        if op.function in (operator.pow, np.power) and not op.kwargs:
            if type(op.args[1]) in (int, float) and op.args[1] in SMALL_POWERS and kind.ndim:
                op.function, op.args = repeated_product, (op.args[0], int(op.args[1]))
        elif op.function is np.sum and (kind.ndim or 0) > 1 and len(op.args) <= 2:
            axis = op.args[1] if op.args[1:] else op.kwargs.get("axis")
            if type(axis) is int and op.kwargs.keys() <= {"axis", "keepdims"} and op.target.kind.ndim:
                op.function = sum_along
