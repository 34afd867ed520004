"""Local variables, and the error for reading one that has no value.

Generated code has None for such a variable. Beside each one is a flag, which is dead code unless a read tests it.
"""

from __future__ import annotations

import operator

from s2sad.frontend import control
from s2sad.frontend.context import Context
from s2sad.frontend.placement import arrays_by_place
from s2sad.frontend.values import UNBOUND, Cell, Value
from s2sad.ir.nodes import Var


def store(ctx: Context, cell: Cell, name: str, value: Value) -> None:
    has_value = value is not UNBOUND
    if not ctx.in_template and name.isidentifier():
        cell.may_hold_none |= value is None or (isinstance(value, Var) and (value.kind.optional or value.kind.unknown))
        if cell.flag is None and not (has_value and cell.value is not UNBOUND):
            cell.flag = Cell(cell.value is not UNBOUND, f"has_{name}", cell.serial)
            cell.may_hold_none |= cell.flag.value
        if cell.flag and cell.flag.value is not has_value:
            ctx.store(cell.flag, has_value)
    ctx.store(cell, value)


def load(ctx: Context, cell: Cell, name: str, *, in_arithmetic: bool = False) -> Value:
    """Arithmetic needs no test, since None makes it raise."""

    def fail() -> None:
        ctx.throw(UnboundLocalError, f"cannot access local variable {name!r} where it is not associated with a value")

    if cell.value is UNBOUND:
        fail()
    value = ctx.load(cell)
    if not (cell.flag and isinstance(cell.flag.value, Var)):
        return value
    is_number = isinstance(value, Var) and value.kind.numeric
    if is_number and (in_arithmetic or (value.kind.scalar and _may_be_in_kernel(ctx))):
        return value
    if is_number and not cell.may_hold_none:
        control.branch(ctx, ctx.call(operator.is_, value, None), fail, lambda: None)
    else:
        control.branch(ctx, cell.flag.value, lambda: None, fail)
    if cell.serial == ctx.frame.serial:
        ctx.store(cell.flag, True)
    return value


def _may_be_in_kernel(ctx: Context) -> bool:
    """Nothing can raise there."""
    return ctx.for_device or bool(arrays_by_place(ctx.assumptions.guards)[1])
