"""The square of a magnitude is smooth at 0, where the magnitude is not, and so is compiled as a sum of squares."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend.context import Context, Region
from s2sad.frontend.values import Value
from s2sad.ir.nodes import Effect, Op, Var
from s2sad.ir.walk import operand_kind, ops, vars_in
from s2sad.templates.squares import SQUARES, SQUARES_OF_ROOTS

POWERS, PRODUCTS = (operator.pow, np.power), (operator.mul, np.multiply)


def smooth_square(ctx: Context, function: Any, args: tuple[Value, ...]) -> Value:
    """None if the call is no such square."""
    magnitude = args[0].op if args and isinstance(args[0], Var) else None
    if not (magnitude and magnitude.args) or ctx.simplify or not (square := _formula(ctx, magnitude)):
        return None
    factors = [arg.op for arg in args if isinstance(arg, Var) and arg.op]
    if not (_squares(function, magnitude, args[1:]) and all(_unwritten_since(ctx.region, op) for op in factors)):
        return None
    if magnitude.function in SQUARES and magnitude in ctx.region.block:
        magnitude.effect = Effect.NONE
    result = ctx.call(square, *magnitude.args, **magnitude.kwargs)
    return ctx.call(np.multiply, 1, result) if isinstance(function, np.ufunc) and _is_python(result) else result


def _formula(ctx: Context, magnitude: Op) -> Any:
    again = ctx.level > 1 or (ctx.oracle and ctx.oracle.for_higher_order)
    square = SQUARES.get(magnitude.function) or (again and SQUARES_OF_ROOTS.get(magnitude.function))
    return square if square and any(var.kind.inexact for var in vars_in(magnitude.args)) else None


def _is_python(value: Value) -> bool:
    return operand_kind(value).may_be_python


def _squares(function: Any, magnitude: Op, others: tuple[Value, ...]) -> bool:
    if len(others) != 1:
        return function is np.square and not others
    (other,) = others
    if function in POWERS:
        return type(other) in (int, float) and other == 2
    again = other.op if isinstance(other, Var) and function in PRODUCTS else None
    return again is not None and again.function is magnitude.function and _same(again, magnitude)


def _same(a: Op, b: Op) -> bool:
    alike = not (a.kwargs or b.kwargs) and len(a.args) == len(b.args) and all(map(operator.is_, a.args, b.args))
    return a is b or alike


def _unwritten_since(region: Region | None, op: Op) -> bool:
    if all(var.kind.scalar for var in vars_in((op.targets, op.args, op.kwargs))):
        return True
    while region:
        for later in reversed(region.block):
            if later is op or any(each.effect >= Effect.WRITES for each in ops([later])):
                return later is op
        region = region.follows
    return False
