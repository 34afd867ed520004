"""On a GPU the host waits to learn what a mask selects, or how long a repeat is. It need not wait twice.

y = x[mask]    ->    kept = sealed(mask); y = x[kept]

Nothing writes the copy, so the runtime can keep its answers with it. They then reach the derivative wherever it does.
A bound or a size is fetched as Python's number, which the derivative is given instead of making it again.

y = x[:n]    ->    count = int(n); y = x[:count]
"""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.frontend.context import Context
from s2sad.frontend.placement import arrays_by_place
from s2sad.ir.nodes import Operand, Phase, Var
from s2sad.ir.walk import map_vars, operand_kind
from s2sad.registry import Function, Style, Template, templates_of
from s2sad.templates import syntax
from s2sad.templates.buffers import sealed

SUBSCRIPTS: set[Any] = {syntax.item, syntax.gather, syntax.store, syntax.scatter, syntax.increment, syntax.decrement}
SUBSCRIPTS |= {np.add.at, np.subtract.at}
DECIDES_THE_LENGTH: dict[Any, str] = {np.repeat: "repeats", np.delete: "obj", np.insert: "obj", np.bincount: "x"}
COUNTS = {"shape", "new_shape", "window_shape", "axis", "axes", "axis1", "axis2", "source", "destination", "offset"}
COUNTS |= {"n", "N", "k", "s", "kth", "num", "reps", "repeats", "pad_width", "minlength"}


def is_for_device(ctx: Context) -> bool:
    return bool(ctx.for_device or arrays_by_place(ctx.assumptions.guards)[1] or (ctx.oracle and ctx.oracle.on_device))


def counted_on_host(ctx: Context, operand: Operand) -> Operand:
    def fetch(var: Var) -> Operand:
        kind = var.kind
        if not (kind.scalar and not kind.optional and kind.may_be_numpy and kind.letters <= {"i", "u"}):
            return var
        with ctx.changed(origin=ctx.origin.within(Phase.SUPPORT)):
            number = ctx.call(int, var)
        number.hint = var.name or "count"
        return number

    return map_vars(fetch, operand) if is_for_device(ctx) else operand


def with_counts_on_host(
    ctx: Context, function: Function, template: Template, args: tuple[Operand, ...], kwargs: dict[str, Operand]
) -> tuple[tuple[Operand, ...], dict[str, Operand]]:
    def part_of_index(part: Operand) -> Operand:
        return counted_on_host(ctx, part) if isinstance(part, slice) else part

    def argument(name: str, value: Operand) -> Operand:
        return counted_on_host(ctx, value) if name in COUNTS and name not in (*template.wrt, *template.inert) else value

    if template.style is Style.ELEMENTWISE or not is_for_device(ctx):
        return args, kwargs
    if function in SUBSCRIPTS:
        index = tuple(map(part_of_index, args[1])) if type(args[1]) is tuple else part_of_index(args[1])
        return (args[0], index, *args[2:]), kwargs
    named = tuple(map(argument, template.positional, args))
    return (*named, *args[len(named) :]), {name: argument(name, value) for name, value in kwargs.items()}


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
        flag = operand_kind(args[1])
        if flag.ndim == 0 and flag.letters == {"b"} and not flag.optional and is_for_device(ctx):
            args = (ctx.call(np.expand_dims, args[0], 0), ctx.call(np.full, 1, args[1]), *args[2:])
        return (args[0], map_vars(seal, args[1]), *args[2:]), kwargs
    if not (name := DECIDES_THE_LENGTH.get(function)):
        return args, kwargs
    if name in kwargs:
        return args, kwargs | {name: map_vars(seal, kwargs[name])}
    at = template.positional.index(name)
    return (*args[:at], map_vars(seal, args[at]), *args[at + 1 :]), kwargs
