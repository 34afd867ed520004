"""`elementwise(f)` on a GPU as operations on whole arrays, which fuse into one kernel.

y = x * x if x < 1 else 2 * x - 1    ->    y = np.where(x < 1, x * x, 2 * x - 1)

Both sides of a branch are computed. The chain rule's zero keeps the side that is not chosen out of the derivative.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, common_type, storage
from s2sad.errors import DifferentiationError
from s2sad.frontend.context import Context
from s2sad.frontend.values import Value
from s2sad.ir.kinds import Kind, Number
from s2sad.ir.nodes import Block, Effect, If, Op, Operand, Var
from s2sad.ir.walk import free_vars, operand_kind, ops, reads, results, vars_in
from s2sad.templates import checks, syntax

ON_ARRAYS: dict[Any, Any] = pointwise.SAME_AS | pointwise.MAY_RAISE | pointwise.TESTS
ON_ARRAYS |= {operator.not_: np.logical_not, np.logical_not: np.logical_not}
LOOKING_OUTSIDE = (checks.expect_unchanged, operator.is_, syntax.identity)


def hoist_checks(ctx: Context, block: Block, elements: Iterable[Any]) -> None:
    """Where uncompiled code may have changed a global, it is read or checked anew. Once does for all the elements."""
    local = set(vars_in(tuple(elements)))
    for statement in list(block):
        looks_outside = isinstance(statement, Op) and any(statement.function is each for each in LOOKING_OUTSIDE)
        if looks_outside and local.isdisjoint(reads(statement)):
            block.remove(statement)
            ctx.region.block.append(statement)
        else:
            local.update(results(statement))


def vectorised(ctx: Context, function: Value, args: tuple[Value, ...]) -> Value | None:
    """None for a function that has more than arithmetic and branches."""
    arrays = [arg for arg in args if isinstance(arg, Var) and arg.kind.may_be_array]
    if not (arrays and all(each.kind.ndim and each.kind.dtype for each in arrays)):
        return None
    elements = {array: Var(Kind.of(Number(array.kind.numbers[0].type)), varied=array.varied) for array in arrays}
    scalars = [elements.get(arg, arg) if isinstance(arg, Var) else arg for arg in args]

    def lower() -> Value:
        region = ctx.isolated(lambda: ctx.call(function, *scalars), conditional=False)
        if region.diverged or region.changes or not isinstance(region.value, Var):
            raise NotNative("it does not give a number")
        hoist_checks(ctx, region.block, scalars)
        replay = _Replay(ctx, {element: array for array, element in elements.items()})
        replay.block(region.block)
        if replay.sources.get(region.value) != set(arrays):
            raise NotNative("its result need not have the broadcast shape")
        result = replay.whole[region.value]
        return ctx.call(np.copy, result) if result in arrays else result

    try:
        return ctx.attempt(lower)
    except (NotNative, DifferentiationError):
        return None


class _Replay:
    def __init__(self, ctx: Context, whole: dict[Var, Any]) -> None:
        self.ctx, self.whole = ctx, whole
        self.sources = {element: {array} for element, array in whole.items()}
        """For each scalar that differs between elements: the arguments whose shapes it has."""

    def block(self, block: Block) -> None:
        for statement in block:
            if any(op.effect > Effect.RAISES for op in ops([statement])):
                raise NotNative("it has an effect")
            if self.whole.keys().isdisjoint(free_vars([statement])):
                self.ctx.region.block.append(statement)
                continue
            with self.ctx.changed(origin=statement.origin):
                if isinstance(statement, If):
                    self._branches(statement)
                elif isinstance(statement, Op) and pointwise.is_pointwise(statement) and statement.target.kind.scalar:
                    self._operation(statement)
                else:
                    raise NotNative("it has more than arithmetic and branches")

    def _as(self, operand: Operand, element: Any) -> Value:
        value = self.whole.get(operand, operand) if isinstance(operand, Var) else operand
        if not isinstance(value, Var):
            return element(value) if element is np.bool_ else value
        return value if value.kind.dtype == element else self.ctx.call(np.asarray, value, np.dtype(element))

    def _define(self, var: Var, value: Value, operands: Operand) -> None:
        self.whole[var] = value
        self.sources[var] = {array for each in vars_in(operands) for array in self.sources.get(each, ())}

    def _operation(self, op: Op) -> None:
        numbers, result = pointwise.numbers_of(op), storage(op.target.kind).type
        if op.function in pointwise.CONVERSIONS or op.function is bool:
            return self._define(op.target, self._as(numbers[0], result), numbers)
        if op.kwargs or op.function in pointwise.ROUNDINGS or len(numbers) != len(op.args):
            raise NotNative("this has no form for arrays")
        element = np.result_type(common_type([*map(operand_kind, numbers)]), result).type
        given = [self._as(each, element) if isinstance(each, Var) else each for each in numbers]
        function = ON_ARRAYS.get(op.function, op.function)
        if getattr(function, "__module__", "") in ("math", "cmath", "builtins"):
            raise NotNative("this has no form for arrays")
        return self._define(op.target, self.ctx.call(function, *given), numbers)

    def _branches(self, statement: If) -> None:
        self.block(statement.then)
        self.block(statement.orelse)
        for merge in statement.merges:
            if not merge.var.kind.scalar:
                raise NotNative("a branch chooses something that is not a number")
            element, sides = storage(merge.var.kind).type, [merge.then, merge.orelse]
            sides = [side for side in sides if side is not None]
            values = [self._as(side, element) if isinstance(side, Var) else element(side) for side in sides]
            if len(sides) == 2:
                values, sides = (
                    [self.ctx.call(np.where, self._as(statement.test, np.bool_), *values)],
                    [*sides, statement.test],
                )
            self._define(merge.var, values[0], sides)
