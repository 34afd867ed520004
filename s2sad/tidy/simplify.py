"""Algebra on derivative code as it is written: unit factors, signs, constants and needless broadcasts.

    broadcast_to(1.0, x.shape) * (2 * x)    ->    2 * x

The user's own operations never pass through here, so they keep their meaning to the last bit.
"""

from __future__ import annotations

import cmath
import operator
from collections.abc import Callable

import numpy as np

from s2sad.frontend.context import Context
from s2sad.ir.nodes import Operand, Phase, Var
from s2sad.ir.walk import extent_of, operand_kind, vars_in
from s2sad.registry import Function
from s2sad.templates import buffers, powers, syntax
from s2sad.templates.broadcast import chain, unbroadcast
from s2sad.tidy.metadata import is_transpose

POINTWISE = {operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, chain, np.conjugate, np.real}
POINTWISE |= {buffers.cast}


def simplify(ctx: Context, function: Function, args: tuple[Operand, ...]) -> Operand:
    """A simpler operand for the call, or None."""
    if function in POINTWISE and (result := _without_broadcasts(ctx, function, args)) is not None:
        return result
    rule = RULES.get(function)
    return rule(ctx, *args) if rule and rule.__code__.co_argcount == len(args) + 1 else None


def _made_by(ctx: Context, operand: Operand, function: Function) -> tuple[Operand, ...] | None:
    """The arguments of the derivative operation that gave this operand. Primal ones may have been overwritten."""
    op = operand.op if isinstance(operand, Var) else None
    own = op and op.function is function and op.origin.phase is not Phase.PRIMAL and not op.kwargs
    if not (op and own) or ctx.assumed_unwritten is None:
        return None
    if ctx.overwritten.intersection(involved := vars_in((operand, op.args))):
        return None
    ctx.assumed_unwritten += involved
    return op.args


def is_literal(operand: Operand) -> bool:
    return type(operand) in (int, float, complex)


def is_ordinary_factor(operand: Operand) -> bool:
    """A factor that is neither zero nor infinite needs no guard in the chain rule."""
    return is_literal(operand) and operand != 0 and cmath.isfinite(operand)


def _equals(operand: Operand, number: int) -> bool:
    return type(operand) in (int, float) and operand == number


def _without_broadcasts(ctx: Context, function: Function, args: tuple[Operand, ...]) -> Operand:
    made = [_made_by(ctx, arg, np.broadcast_to) for arg in args]
    if not any(made):
        return None
    spread = next(i for i, each in enumerate(made) if each)
    whole = frozenset().union(*map(extent_of, args))
    others = frozenset().union(*(extent_of(arg) for arg, each in zip(args, made, strict=True) if not each))
    if others != whole and extent_of(args[spread]) != whole:
        return None
    plain = [each[0] if each else arg for arg, each in zip(args, made, strict=True)]
    result = ctx.call(function, *plain)
    if others != whole:
        return ctx.call(np.broadcast_to, result, made[spread][1])  # type: ignore[index]
    if not any(result is arg for arg in plain):
        result.extent = whole
    return result


def _scaled(ctx: Context, operand: Operand) -> tuple[complex, Operand]:
    if negated := _made_by(ctx, operand, operator.neg):
        return -1, negated[0]
    factors = _made_by(ctx, operand, operator.mul)
    return (factors[0], factors[1]) if factors and is_literal(factors[0]) else (1, operand)


def _multiply(ctx: Context, a: Operand, b: Operand) -> Operand:
    if not is_literal(a):
        return ctx.call(operator.mul, b, a) if is_literal(b) else None
    factor, rest = _scaled(ctx, b)
    if rest is not b and factor != -1 and not 1e-100 < abs(a * factor) < 1e100:
        return None
    if rest is not b:
        return ctx.call(operator.mul, a * factor, rest)
    if not operand_kind(b).letters <= {"f", "c"} and type(a) is float:
        return None
    return b if _equals(a, 1) else ctx.call(operator.neg, b) if _equals(a, -1) else None


def _chain(ctx: Context, a: Operand, b: Operand) -> Operand:
    if is_ordinary_factor(a) or is_ordinary_factor(b):
        return ctx.call(operator.mul, a, b)
    factor, rest = _scaled(ctx, b)
    if (
        factor not in (1, -1)
        and is_ordinary_factor(factor)
        and (cheaper := _scaled_cheaply(ctx, factor, a)) is not None
    ):
        return ctx.call(chain, cheaper, rest)
    for first, second in ((a, b), (b, a)):
        if negated := _made_by(ctx, first, operator.neg):
            return ctx.call(
                operator.neg, ctx.call(chain, *((negated[0], second) if first is a else (second, negated[0])))
            )
    return None


def _scaled_cheaply(ctx: Context, factor: complex, a: Operand) -> Operand:
    """factor * a, if that takes no pass of its own over a large array."""
    if operand_kind(a).scalar or _scaled(ctx, a)[0] not in (1, -1):
        return ctx.call(operator.mul, factor, a)
    spread = _made_by(ctx, a, np.expand_dims)
    return ctx.call(np.expand_dims, ctx.call(operator.mul, factor, spread[0]), spread[1]) if spread else None


def _negate(ctx: Context, a: Operand) -> Operand:
    factor, rest = _scaled(ctx, a)
    return None if rest is a else ctx.call(operator.mul, -factor, rest)


def _add(ctx: Context, a: Operand, b: Operand) -> Operand:
    if _equals(a, 0) or _equals(b, 0):
        other, zero = (b, a) if _equals(a, 0) else (a, b)
        return other if type(zero) is int or operand_kind(other).letters <= {"f", "c"} else None
    negated = _made_by(ctx, b, operator.neg)
    return ctx.call(operator.sub, a, negated[0]) if negated else None


def _subtract(ctx: Context, a: Operand, b: Operand) -> Operand:
    return a if type(b) is int and b == 0 and operand_kind(a).scalar and "b" not in operand_kind(a).letters else None


def _differs(ctx: Context, a: Operand, b: Operand) -> Operand:
    return a if _equals(b, 0) and operand_kind(a).array and operand_kind(a).letters == {"b"} else None


def _both_python(a: Operand, b: Operand) -> bool:
    return operand_kind(a).may_be_python and operand_kind(b).may_be_python


def _divide(ctx: Context, a: Operand, b: Operand) -> Operand:
    """Python's floats raise where a partial should be inf."""
    return ctx.call(np.divide, a, b) if _both_python(a, b) and not (is_literal(b) and b != 0) else None


def _power(ctx: Context, base: Operand, exponent: Operand) -> Operand:
    if _equals(exponent, 1):
        return base
    safe = type(exponent) in (int, float) and exponent >= 0 and float(exponent).is_integer()
    return ctx.call(np.power, base, exponent) if _both_python(base, exponent) and not safe else None


def _unbroadcast(ctx: Context, d: Operand, shape: Operand) -> Operand:
    if shape == ():
        return ctx.call(np.sum, d) if operand_kind(d).may_be_array else d
    if negated := _made_by(ctx, d, operator.neg):
        return ctx.call(operator.neg, ctx.call(unbroadcast, negated[0], shape))
    return d if _has_shape(d, shape) else None


def _sum(ctx: Context, a: Operand) -> Operand:
    negated = _made_by(ctx, a, operator.neg) if operand_kind(a).letters <= {"f", "c"} else None
    return ctx.call(operator.neg, ctx.call(np.sum, negated[0])) if negated else None


def _has_shape(operand: Operand, shape: Operand) -> bool:
    taken = isinstance(shape, Var) and shape.op is not None and shape.op.function is np.shape
    return operand_kind(operand).ndim == 0 if shape == () else taken and extent_of(operand) == shape.extent


def _same_shape(ctx: Context, a: Operand, shape: Operand) -> Operand:
    return a if _has_shape(a, shape) else None


def _if_real(ctx: Context, a: Operand) -> Operand:
    return None if operand_kind(a).may_be_complex else a


def _conjugate(ctx: Context, a: Operand) -> Operand:
    twice = _made_by(ctx, a, np.conjugate)
    return twice[0] if twice else _if_real(ctx, a)


def _transpose(ctx: Context, a: Operand) -> Operand:
    """A primal operand that could change arrives here as a copy, so looking through a primal view is safe."""
    op = a.op if isinstance(a, Var) else None
    return op.args[0] if op and op.function is np.transpose and is_transpose(op) else None


def _snapshot(ctx: Context, a: Operand) -> Operand:
    return None if operand_kind(a).reference else a


def _item(ctx: Context, a: Operand, index: Operand) -> Operand:
    return a if index is ... and operand_kind(a).array else None


RULES: dict[Function, Callable[..., Operand]] = {
    operator.mul: _multiply,
    operator.neg: _negate,
    operator.add: _add,
    operator.sub: _subtract,
    np.not_equal: _differs,
    operator.truediv: _divide,
    operator.pow: _power,
    powers.real_power: _power,
    chain: _chain,
    unbroadcast: _unbroadcast,
    np.sum: _sum,
    np.broadcast_to: _same_shape,
    np.reshape: _same_shape,
    np.conjugate: _conjugate,
    np.real: _if_real,
    np.transpose: _transpose,
    buffers.snapshot: _snapshot,
    syntax.item: _item,
}
