"""Factorise a matrix no more often than the derivative needs, as in a Gaussian likelihood.

solve(K.T, dy), where inv(K) is needed anyway    ->    inv(K).T @ dy

Only the transposed system is solved so. LAPACK's inverse X makes K @ X - I small, so X.T is a good left inverse of
K.T, and the product has the forward error of a solve.
"""

from __future__ import annotations

import operator

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.finishing.fast_forms import float_rank
from s2sad.ir.nodes import Block, Op, Phase, Program, Var
from s2sad.ir.walk import blocks, ops, statements, use_counts
from s2sad.registry import templates_of
from s2sad.templates.linalg import inverse_of_regular
from s2sad.templates.quick import check_square
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.metadata import is_transpose


def share_inverses(program: Program) -> None:
    if not any(op.function is np.linalg.solve for op in ops(program.body)):
        return
    aliases = Aliases(program)
    transposes = {op.target: op.args[0] for op in ops(program.body) if is_transpose(op)}
    for block in [program.body, *(inner for each in statements(program.body) for inner in blocks(each))]:
        own = [each for each in block if isinstance(each, Op)]
        inverses = {op.args[0]: op for op in reversed(own) if _is_steady_inverse(op, aliases)}
        for op in own:
            if op.function is np.linalg.solve and op.origin.phase is Phase.ADJOINT and len(op.args) == 2:
                inverse = inverses.get(transposes.get(op.args[0]))
                if inverse and float_rank(op.args[1]) in (1, 2):
                    _multiply_instead(block, op, inverse)
    remove_dead_code(program)


def _is_steady_inverse(op: Op, aliases: Aliases) -> bool:
    if op.function not in (np.linalg.inv, inverse_of_regular) or not op.args or float_rank(op.args[0]) != 2:
        return False
    return op.target.kind.dtype == np.float64 and not any(map(aliases.may_change, (op.args[0], op.target)))


def _multiply_instead(block: Block, solve: Op, inverse: Op) -> None:
    if block.index(inverse) > block.index(solve):
        block.remove(inverse)
        block.insert(block.index(solve), inverse)
    transposed = Var(inverse.target.kind)
    like = solve.args[0].op
    transposed.op = Op((transposed,), np.transpose, (inverse.target,), {}, solve.origin, like.template)
    transposed.op.aliasing = like.aliasing
    block.insert(block.index(solve), transposed.op)
    solve.function, solve.args = operator.matmul, (transposed, solve.args[1])
    solve.template = templates_of(operator.matmul)[0]


def drop_unread_determinants(program: Program) -> None:
    """The gradient of a log-determinant does not need its value."""
    uses = use_counts(program.body, program.result)
    for op in ops(program.body):
        if op.function is np.linalg.slogdet and not any(uses[var] for var in op.targets):  # noqa: SIM102
            if op.args and float_rank(op.args[0]) >= 2:
                op.function, op.targets, op.unpacks = check_square, (), False
