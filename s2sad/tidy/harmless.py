"""Let dead code take the user's own operations too, where they cannot raise.

This is for programs whose value is not wanted, and for native code.
"""

from __future__ import annotations

import math
import operator

import numpy as np

from s2sad.frontend.primitives import NEVER_RAISES, SAFE_ON_SCALARS
from s2sad.ir.nodes import QUIET, Effect, Op, Phase, Program
from s2sad.ir.walk import extent_of, is_constant, operand_kind, ops, reads
from s2sad.templates.complex import abs2
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.metadata import is_metadata, is_transpose
from s2sad.tidy.simplify import is_ordinary_factor

EVERYWHERE_FINITE = {operator.add, operator.sub, operator.mul, operator.neg, abs, abs2, np.absolute, np.square}
EVERYWHERE_FINITE |= {np.sum, np.mean, np.sin, np.cos, np.tanh, np.arctan, np.maximum, np.minimum, np.logaddexp}
EVERYWHERE_FINITE |= {np.where}
TOTAL_ON_FLOATS = {abs2, math.erf, math.erfc, math.tanh, math.atan, math.fabs}
"""These neither raise nor warn, even for Python's own numbers."""
NEVER_NEGATIVE = (np.exp, np.absolute, abs, np.square, abs2)
OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.neg, abs, abs2)


def remove_harmless_code(program: Program, *, keep_warnings: bool) -> None:
    for op in ops(program.body):
        if op.effect is Effect.NONE and _was_kept_by_the_value(op):
            op.effect = Effect.RAISES
        if op.effect is Effect.RAISES and cannot_raise(op) and not (keep_warnings and may_warn(op)):
            op.effect = Effect.NONE
    remove_dead_code(program)


def _was_kept_by_the_value(op: Op) -> bool:
    """The parts of a composite function are not marked as raising, nor is a sum with a variable that may be unset."""
    if op.origin.phase is not Phase.PRIMAL or op.origin.errstate == QUIET or op.template is None:
        return False
    kinds = [var.kind for var in reads(op)]
    is_safe = op.function in NEVER_RAISES or (op.function in SAFE_ON_SCALARS and all(kind.scalar for kind in kinds))
    return any(kind.optional for kind in kinds) or not (is_safe or is_metadata(op) or is_transpose(op))


def may_warn(op: Op) -> bool:
    """Whether it can warn of ordinary numbers, and not only of those that are infinite or nearly so."""
    if op.function in TOTAL_ON_FLOATS:
        return False
    if op.function is operator.pow:
        return not (type(op.args[1]) is int and op.args[1] >= 0)
    made_by = getattr(op.args[0], "op", None)
    is_square = made_by and made_by.function is operator.pow and type(made_by.args[1]) is int and made_by.args[1] == 2
    if op.function in (np.log1p, np.sqrt) and made_by and (is_square or made_by.function in NEVER_NEGATIVE):
        return op.target.kind.may_be_complex
    is_quiet = op.function in EVERYWHERE_FINITE or (op.function is operator.truediv and is_ordinary_factor(op.args[1]))
    return not is_quiet and op.origin.errstate != QUIET


def cannot_raise(op: Op) -> bool:
    if op.function in (np.sum, np.mean) and _is_plain_float(op):
        return is_constant((op.args[1:], op.kwargs)) and op.kwargs.keys() <= {"axis", "keepdims"}
    if op.function in TOTAL_ON_FLOATS and _is_plain_float(op) and not op.kwargs:
        kind = operand_kind(op.args[0])
        return op.function is abs2 or (kind.scalar and kind.letters == {"f"})
    # Shapes that were broadcast together before can be again.
    extents = [extent_of(arg) for arg in op.args]
    return raises_only_for_shapes(op) and any(all(other <= extent for other in extents) for extent in extents)


def raises_only_for_shapes(op: Op) -> bool:
    is_ufunc = isinstance(op.function, np.ufunc) and op.function.signature is None
    is_operator = op.function in OPERATORS and not all(operand_kind(arg).may_be_python for arg in op.args)
    is_choice = op.function is np.where and len(op.args) == 3
    return (is_ufunc or is_operator or is_choice) and not op.kwargs and _is_plain_float(op)


def _is_plain_float(op: Op) -> bool:
    if op.origin.errstate not in ((), QUIET) or len(op.targets) != 1 or not op.args:
        return False
    kinds = [operand_kind(arg) for arg in op.args[: 1 if op.function in (np.sum, np.mean) else None]]
    known = all(kind.numeric and not kind.optional and kind.ndim is not None for kind in (*kinds, op.target.kind))
    return known and op.target.kind.letters <= {"f", "c"}
