"""Functions that are compiled once and called, instead of inlined: recursive ones, and ones that would multiply.

A subroutine takes and gives only numbers and arrays, and writes none of its arguments. What it reads from around
it, such as a global or a variable of an enclosing function, becomes a further argument.
"""

from __future__ import annotations

import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from s2sad.analyses.aliases import Aliases
from s2sad.frontend.context import Context, Diverged
from s2sad.frontend.operands import as_value, is_static, materialise, may_vary
from s2sad.frontend.source import Node
from s2sad.frontend.values import Cell, Container, External, Partial, Value
from s2sad.ir.kinds import Items, Kind, Other, is_number
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Effect, Input, Op, Operand, Program, Record, Subroutine, Symbol, Var
from s2sad.ir.walk import (
    defined_in,
    free_vars,
    frozen,
    leaves,
    map_leaves,
    map_vars,
    operand_kind,
    ops,
    rebuild_tuple,
    substitute,
    vars_in,
)
from s2sad.registry import Aliasing, Style, Template
from s2sad.templates import syntax

MOST_VERSIONS = 12
MOST_TRIALS = 20
CALL = Template(Style.SUBROUTINE, lambda varied, others: None, wrt=("varied",))
DERIVATIVE = Kind.of(Other(types.FunctionType))


@dataclass
class Version:
    """A subroutine for one set of kinds, and what is known so far of its result."""

    subroutine: Subroutine
    result: Operand = None
    """Its structure, with a variable of the right kind for each number or array."""
    returns: bool = False
    captured: list[Var] = field(default_factory=list)
    aliasing: Aliasing = Aliasing.NEVER
    relied_on: bool = False
    """A call has been emitted with the facts above."""


def _is_passed(leaf: Value) -> bool:
    return isinstance(leaf, Var) or (is_number(leaf) and not isinstance(leaf, bool))


def _map(ctx: Context, change: Callable[[Value], Value], value: Value) -> Value:
    if isinstance(value, tuple):
        return rebuild_tuple(value, [_map(ctx, change, item) for item in value])
    if isinstance(value, dict):
        return {key: _map(ctx, change, item) for key, item in value.items()}
    if isinstance(value, Container):
        return Container(value.cls, Cell(_map(ctx, change, ctx.load(value.cell))), copied=True)
    return change(value)


def _key(ctx: Context, value: Value) -> Any:
    if isinstance(value, tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return (type(value), *((name, _key(ctx, item)) for name, item in items))
    if isinstance(value, Container):
        return (value.cls, _key(ctx, ctx.load(value.cell)))
    if isinstance(value, Partial):
        return (Partial, _key(ctx, (value.function, value.args, value.kwargs)), *vars_in((value.args, value.kwargs)))
    if _is_passed(value):
        return (operand_kind(value), may_vary(ctx, value))
    return value.text if isinstance(value, External) else frozen(value) if is_static(value) else value


def call_subroutine(
    ctx: Context, node: Node, scope: Any, arguments: dict[str, Value], lower: Callable[[dict[str, Value]], Value]
) -> Value:
    """`scope` tells apart functions that share their source. `lower` lowers the body for given arguments."""
    key = (node, scope, _key(ctx, arguments))
    passed: list[Operand] = []
    _map(ctx, lambda leaf: passed.append(leaf) if _is_passed(leaf) else None, arguments)
    version = ctx.subroutines.get(key)
    if version is None:
        if sum(known[0] is node for known in ctx.subroutines) >= MOST_VERSIONS:
            ctx.refuse("this function is called with ever new kinds of argument")
        name = getattr(node, "name", "function")
        version = ctx.subroutines[key] = Version(Subroutine(name))
        try:
            _compile(ctx, version, arguments, lower)
        except BaseException:
            del ctx.subroutines[key]
            raise
        if not set(version.captured) <= set(ctx.assumptions.read_at_entry.values()):
            # What it captured may be something else by the next call.
            del ctx.subroutines[key]
    return _emit_call(ctx, version, [*passed, *version.captured])


def _emit_call(ctx: Context, version: Version, operands: list[Operand]) -> Value:
    version.relied_on = True
    varied = [may_vary(ctx, operand) for operand in operands]
    groups = tuple(tuple(o for o, v in zip(operands, varied, strict=True) if v is side) for side in (True, False))
    kind = Kind.of(Items(tuple, (*(var.kind for var in vars_in(version.result)), DERIVATIVE), True))
    options: dict[str, Any] = {"template": CALL, "effect": Effect.ORDERED, "aliasing": version.aliasing}
    targets = iter(ctx.emit(version.subroutine, groups, kind=kind, unpack=True, **options))
    if not version.returns:
        raise Diverged
    return as_value(map_vars(lambda _: next(targets), version.result))


def _compile(ctx: Context, version: Version, arguments: dict[str, Value], lower: Callable[..., Value]) -> None:
    """Lower the body until what its own calls assume of it is true."""
    for _ in range(MOST_TRIALS):
        known = dict(ctx.subroutines)
        if _try(ctx, version, arguments, lower):
            return
        # Subroutines that were compiled on the way relied on what has just changed.
        ctx.subroutines = known
    ctx.refuse("the kind of this function's result keeps changing with the depth of its recursion")


def _try(ctx: Context, version: Version, arguments: dict[str, Value], lower: Callable[..., Value]) -> bool:
    parameters: list[Var] = []

    def parameter(leaf: Value) -> Value:
        if _is_passed(leaf):
            parameters.append(Var(operand_kind(leaf), varied=may_vary(ctx, leaf)))
        return parameters[-1] if _is_passed(leaf) else leaf

    def body() -> Operand:
        return materialise(ctx, lower(_map(ctx, parameter, arguments)))

    with ctx.changed(calls=[]):
        region = ctx.isolated(body)
    if region.changes or any(isinstance(leaf, Symbol | Record) for leaf in leaves(region.value)):
        ctx.refuse("a function that cannot be inlined assigns outside itself, or returns an object")
    own = {*parameters, *defined_in(region.block)}
    read = [var for var in dict.fromkeys([*free_vars(region.block), *vars_in(region.value)]) if var not in own]
    captured = [var for var in read if var not in version.captured]
    version.captured += captured
    if (_widen_result(ctx, version, region.value, region.diverged) or captured) and version.relied_on:
        return False
    inside: dict[Var, Operand] = {var: Var(var.kind, var.name, varied=may_vary(ctx, var)) for var in version.captured}
    substitute(region.block, inside)
    numbers = [leaf for leaf in leaves(region.value) if _is_passed(leaf)]
    result = tuple(map_vars(lambda var: inside.get(var, var), numbers))
    program = _program(ctx, version.subroutine.name, [*parameters, *inside.values()], region.block, result)
    version.subroutine.program = program
    return _settle_aliasing(ctx, version, program) or not version.relied_on


def _widen_result(ctx: Context, version: Version, result: Operand, diverged: bool) -> bool:
    if diverged:
        return False
    found = map_leaves(lambda leaf: Var(operand_kind(leaf)) if _is_passed(leaf) else leaf, result)
    if any(var.kind.inexact and not var.kind.numeric for var in vars_in(found)):
        ctx.refuse("a function that cannot be inlined returns a list or an object that is made at run time")
    if not version.returns:
        version.result, version.returns = found, True
        return True
    if frozen(found, lambda _: Var) != frozen(version.result, lambda _: Var):
        ctx.refuse("the structure of this function's result depends on the depth of its recursion")
    before = [var.kind for var in vars_in(version.result)]
    for known, new in zip(vars_in(version.result), vars_in(found), strict=True):
        known.kind |= new.kind
    return before != [var.kind for var in vars_in(version.result)]


def _program(ctx: Context, name: str, parameters: list[Var], body: list[Any], result: Operand) -> Program:
    parameters = sorted(parameters, key=lambda var: not var.varied)
    names: list[str] = []
    for var in parameters:
        names.append(hint_of(var))
        while names[-1] in names[:-1] or names[-1] in ctx.assumptions.roots:
            names[-1] += "_"
        var.op = Op((var,), syntax.identity, (Symbol(names[-1]),), {}, ctx.origin)
    inputs = [Input(var, text, argument=True) for var, text in zip(parameters, names, strict=True)]
    assert ctx.origin.position
    program = Program(name, names, inputs, [*(var.op for var in parameters), *body], result, ctx.origin.position)  # type: ignore[list-item]
    program.differentiated = {each.var: (each.text, "") for each in inputs if each.var.varied}
    symbols = [
        leaf for op in ops(body) for leaf in leaves((op.function, op.args, op.kwargs)) if isinstance(leaf, Symbol)
    ]
    if ctx.hints.world_changes or any(
        leaf.text.partition(".")[0].partition("[")[0] in ctx.parameters for leaf in symbols
    ):
        ctx.refuse("a function that cannot be inlined is mixed with code that is not compiled")
    return program


def _settle_aliasing(ctx: Context, version: Version, program: Program) -> bool:
    aliases = Aliases(program)
    given = [aliases[each.var] for each in program.inputs]
    if any(each.written or each.grown or each.replaced for each in given):
        ctx.refuse("a function that cannot be inlined writes one of its arguments")
    returned = [aliases[var] for var in vars_in(program.result) if var.kind.reference]
    shares = len(set(returned)) < len(returned) or not set(returned).isdisjoint(given)
    shares |= any(each.read_only for each in returned)
    if shares and version.aliasing is Aliasing.NEVER:
        version.aliasing = Aliasing.SOMETIMES
        return False
    return True
