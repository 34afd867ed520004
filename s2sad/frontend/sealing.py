"""On a GPU the host waits to learn what a mask selects, or how long a repeat is. It need not wait twice.

y = x[mask]    ->    kept = sealed(mask); y = x[kept]

Nothing writes the copy, so the runtime can keep its answers with it. They then reach the derivative wherever it does.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.frontend.context import Context
from s2sad.frontend.placement import arrays_by_place
from s2sad.ir.nodes import Operand, Phase, Var
from s2sad.ir.walk import map_vars
from s2sad.registry import Function, Template, templates_of
from s2sad.templates import syntax
from s2sad.templates.buffers import sealed

SUBSCRIPTS: set[Any] = {syntax.item, syntax.gather, syntax.store, syntax.scatter, syntax.increment, syntax.decrement}
SUBSCRIPTS |= {np.add.at, np.subtract.at}
DECIDES_THE_LENGTH: dict[Any, str] = {np.repeat: "repeats", np.delete: "obj", np.insert: "obj", np.bincount: "x"}


def is_for_device(ctx: Context) -> bool:
    return bool(ctx.for_device or arrays_by_place(ctx.assumptions.guards)[1] or (ctx.oracle and ctx.oracle.on_device))


def with_sealed_indices(
    ctx: Context, function: Function, template: Template, args: tuple[Operand, ...], kwargs: dict[str, Operand]
) -> tuple[tuple[Operand, ...], dict[str, Operand]]:
    def seal(var: Var) -> Var:
        waits = var.kind.ndim and not var.kind.optional and (function not in SUBSCRIPTS or var.kind.letters == {"b"})
        if not (waits and is_for_device(ctx)) or (var.op and var.op.function is sealed):
            return var
        with ctx.changed(origin=ctx.origin.within(Phase.SUPPORT)):
            copy: Var = ctx.emit(sealed, (var,), kind=var.kind, template=templates_of(sealed)[0])
        copy.extent, copy.hint = var.extent, var.name or "index"
        return copy

    if function in SUBSCRIPTS:
        return (args[0], map_vars(seal, args[1]), *args[2:]), kwargs
    if not (name := DECIDES_THE_LENGTH.get(function)):
        return args, kwargs
    if name in kwargs:
        return args, kwargs | {name: map_vars(seal, kwargs[name])}
    at = template.positional.index(name)
    return (*args[:at], map_vars(seal, args[at]), *args[at + 1 :]), kwargs
