"""Fold the constants that appear once a loop turns out to carry the same adjoint through every iteration.

t = 0.5 * 1.0; chain(t, x)    ->    0.5 * x
"""

from __future__ import annotations

import operator

from s2sad.ir.nodes import Operand, Phase, Program, Var
from s2sad.ir.walk import ops, replace_reads, resolver
from s2sad.registry import templates_of
from s2sad.templates.broadcast import chain
from s2sad.tidy.dead_code import replace_everywhere
from s2sad.tidy.simplify import is_literal, is_ordinary_factor


def fold_constants(program: Program) -> None:
    replacements: dict[Var, Operand] = {}
    for op in ops(program.body):
        if op.origin.phase not in (Phase.ADJOINT, Phase.TANGENT):
            continue
        replace_reads(op, resolver(replacements))
        if op.function is chain and any(map(is_ordinary_factor, op.args)):
            op.function, op.template = operator.mul, templates_of(operator.mul)[0]
        if op.function in (operator.mul, operator.add, operator.sub, operator.neg) and all(map(is_literal, op.args)):
            replacements[op.target] = op.function(*op.args)
        elif op.function is operator.mul:
            for factor, other in (op.args, op.args[::-1]):
                if is_literal(factor) and factor == 1 and other.kind == op.target.kind and other.kind.scalar:
                    replacements[op.target] = other
    replace_everywhere(program, replacements)
