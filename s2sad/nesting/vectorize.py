"""`np.vectorize` on a GPU, with the kernels of `elementwise`. What these cannot take runs element by element."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.errors import DifferentiationError
from s2sad.frontend.context import Context
from s2sad.frontend.iteration import all_items
from s2sad.frontend.operands import items_of, may_vary
from s2sad.frontend.sealing import is_for_device
from s2sad.frontend.values import Intrinsic, Value
from s2sad.frontend.vectorising import hoist_checks
from s2sad.ir.kinds import Kind, Number
from s2sad.ir.nodes import Effect, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.nesting.wrapped import on_whole_arrays


def first_types(ctx: Context, function: Value, columns: Value) -> Value:
    """The first element need not be looked at if every one would give the same dtypes."""

    def of_any_element() -> Value:
        elements = [Var(Kind.of(Number(storage_of(c).type)), varied=may_vary(ctx, c)) for c in all_items(ctx, columns)]
        region = ctx.isolated(lambda: ctx.call(function, *elements), conditional=False)
        hoist_checks(ctx, region.block, elements)
        if region.diverged or region.changes or any(op.effect > Effect.RAISES for op in ops(region.block)):
            raise NotNative("it has an effect")
        kinds = map(operand_kind, region.value if isinstance(region.value, tuple) else (region.value,))
        choices = [{np.dtype(number.type) for number in kind.numbers if kind.scalar} for kind in kinds]
        if any(len(each) != 1 for each in choices):
            raise NotNative("its dtype depends on the data")
        return tuple(each.pop() for each in choices)

    return _on_a_gpu(ctx, of_any_element)


def outputs(ctx: Context, function: Value, otypes: Value, given: Value, arrays: Value, columns: Value) -> Value:
    def in_kernels() -> Value:
        dtypes = all_items(ctx, otypes)
        args = tuple(arg if items_of(ctx, arg) is None else ctx.call(np.asarray, arg) for arg in all_items(ctx, given))
        if not all(operand_kind(arg).numeric for arg in args):
            raise NotNative("it is not given numbers and arrays")

        def output(position: int, *scalars: Value) -> Value:
            numbers = [ctx.call(type(storage_of(each).type(0).item()), each) for each in scalars]
            result = ctx.call(function, *numbers)
            return result if len(dtypes) == 1 else all_items(ctx, result, len(dtypes))[position]

        found = [on_whole_arrays(ctx, Intrinsic(functools.partial(output, k)), args) for k in range(len(dtypes))]
        found = [ctx.call(np.asarray, each, dtype) for each, dtype in zip(found, dtypes, strict=True)]
        return found[0] if len(found) == 1 else tuple(found)

    return _on_a_gpu(ctx, in_kernels)


def _on_a_gpu(ctx: Context, lower: Any) -> Value:
    with contextlib.suppress(NotNative, DifferentiationError):
        return ctx.attempt(lower) if is_for_device(ctx) else NotImplemented
    return NotImplemented
