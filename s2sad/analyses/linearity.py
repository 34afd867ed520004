"""Whether statements are linear in some of the variables that they read."""

from __future__ import annotations

import operator

import numpy as np

from s2sad.analyses.activity import Activity, operands_by_role
from s2sad.analyses.aliases import Aliases
from s2sad.ir.nodes import Block, Effect, Op, Program, Var
from s2sad.ir.walk import ops, reads, vars_in
from s2sad.registry import Style
from s2sad.templates import buffers
from s2sad.templates.broadcast import chain

SUMS = {operator.add, operator.sub, operator.neg, operator.pos, np.add, np.subtract, np.negative, np.where, float}
PRODUCTS = {operator.mul, np.multiply, chain}
QUOTIENTS = {operator.truediv, np.divide}
BLIND = {np.shape, np.size, np.ndim, np.result_type, np.iscomplexobj, np.zeros_like, len, buffers.zeros_for}


def is_linear(block: Block, variables: list[Var]) -> bool:
    """False where in doubt. A constant term is allowed, since it has no derivative."""
    program = Program.fragment(block, variables)
    activity = Activity(program, Aliases(program), None)
    return all(_is_linear(op, activity) for op in ops(block) if activity.varied(reads(op)))


def _outputs(op: Op) -> list[Var]:
    """To make integers of a number is to round it."""
    return [*op.targets, *(vars_in(op.args[0]) if op.effect is Effect.WRITES else ())]


def _is_linear(op: Op, activity: Activity) -> bool:
    differentiable, others = operands_by_role(op)
    if op.template is None or activity.varied(others):
        return False
    if op.function not in BLIND and not all(var.kind.inexact for var in _outputs(op) if var.kind.numeric):
        return False
    count = sum(map(activity.varied, vars_in(differentiable)))
    if op.template.style in (Style.LINEAR, Style.WRITE) or op.function in SUMS | BLIND:
        return op.function is not np.where or not activity.varied(op.args[0])
    if op.function in QUOTIENTS:
        return not activity.varied(op.args[1])
    return count == 1 and (op.template.style is Style.MULTILINEAR or op.function in PRODUCTS)
