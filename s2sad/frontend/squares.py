"""The square of a magnitude is smooth at 0, where the magnitude is not, and so is compiled as a sum of squares."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend.context import Context
from s2sad.frontend.values import Value
from s2sad.ir.nodes import Effect, Op, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.templates.powers import SQUARES

POWERS, PRODUCTS = (operator.pow, np.power), (operator.mul, np.multiply)


def smooth_square(ctx: Context, function: Any, args: tuple[Value, ...]) -> Value:
    """None if the call is no such square."""
    magnitude = args[0].op if args and isinstance(args[0], Var) else None
    if not (magnitude and magnitude.args) or ctx.in_template or not (square := SQUARES.get(magnitude.function)):
        return None
    if not (_squares(function, magnitude, args[1:]) and _unwritten_since(ctx, magnitude)):
        return None
    magnitude.effect = Effect.NONE
    return ctx.call(square, *magnitude.args, **magnitude.kwargs)


def _squares(function: Any, magnitude: Op, others: tuple[Value, ...]) -> bool:
    if isinstance(function, np.ufunc) and operand_kind(magnitude.args[0]).may_be_python:
        return False  # The result would be NumPy's number.
    if len(others) != 1:
        return function is np.square and not others
    (other,) = others
    if function in POWERS:
        return type(other) in (int, float) and other == 2
    again = other.op if isinstance(other, Var) and function in PRODUCTS else None
    return again is not None and again.function is magnitude.function and _same(again, magnitude)


def _same(a: Op, b: Op) -> bool:
    return a is b or (not (a.kwargs or b.kwargs) and len(a.args) == len(b.args) == 1 and a.args[0] is b.args[0])


def _unwritten_since(ctx: Context, op: Op) -> bool:
    for later in reversed(ctx.region.block):
        if later is op or any(each.effect >= Effect.WRITES for each in ops([later])):
            return later is op
    return False
