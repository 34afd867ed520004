"""Let dead code take the user's own operations too, where they cannot raise.

Their floating-point warnings go with them, so this is for programs whose value is not wanted, and for native code.
"""

from __future__ import annotations

import operator

import numpy as np

from s2sad.ir.nodes import Effect, Op, Program
from s2sad.ir.walk import extent_of, is_constant, operand_kind, ops
from s2sad.templates.complex import abs2
from s2sad.tidy.dead_code import remove_dead_code

OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, abs, abs2)


def remove_harmless_code(program: Program) -> None:
    for op in ops(program.body):
        if op.effect is Effect.RAISES and cannot_raise(op):
            op.effect = Effect.NONE
    remove_dead_code(program)


def cannot_raise(op: Op) -> bool:
    if op.origin.errstate or len(op.targets) != 1 or not _is_plain_float(op):
        return False
    if op.function in (np.sum, np.mean):
        return is_constant((op.args[1:], op.kwargs)) and op.kwargs.keys() <= {"axis", "keepdims"} and bool(op.args)
    is_ufunc = isinstance(op.function, np.ufunc) and op.function.signature is None
    in_python = all(operand_kind(arg).may_be_python for arg in op.args)
    # Shapes that were broadcast together before can be again.
    extents = [extent_of(arg) for arg in op.args]
    fits = any(all(other <= extent for other in extents) for extent in extents)
    return fits and not op.kwargs and (is_ufunc or (op.function in OPERATORS and not in_python))


def _is_plain_float(op: Op) -> bool:
    kinds = [operand_kind(arg) for arg in op.args[: 1 if op.function in (np.sum, np.mean) else None]]
    known = all(kind.numeric and not kind.optional and kind.ndim is not None for kind in (*kinds, op.target.kind))
    return known and op.target.kind.letters <= {"f", "c"}
