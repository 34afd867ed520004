"""A call inside a function as a program of its own, and that program's statements put back in its place."""

from __future__ import annotations

from collections.abc import Callable

from s2sad.analyses.aliases import written_among
from s2sad.frontend.context import Context, Diverged, Region
from s2sad.frontend.entry import is_repeatable
from s2sad.frontend.operands import materialise
from s2sad.frontend.values import Value
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Block, Effect, Input, Op, Operand, Program, Statement, Symbol, Var
from s2sad.ir.walk import (
    defined_in,
    extent_of,
    free_vars,
    map_vars,
    operand_kind,
    ops,
    reads,
    replace_reads,
    resolver,
    statements,
    substitute,
    vars_in,
)
from s2sad.templates import buffers, checks, syntax

Directions = dict[str, tuple[Value, str]]
"""For each parameter that a derivative adds: its value, and what the user would call that."""


class Inner:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.sources: dict[Symbol, Operand] = {}
        self.inputs: list[Input] = []
        self.replaced: dict[Var, Operand] = {}

    def parameter(self, operand: Operand, *, argument: bool = True, varied: bool = False) -> Var:
        """A variable of the inner program, so that its derivative is never confused with the outer one."""
        var = Var(operand_kind(operand), varied=varied or any(each.varied for each in vars_in(operand)))
        if isinstance(operand, Var):
            var.name, var.hint, var.extent = operand.name, operand.hint, operand.extent
        text = hint_of(var)
        while Symbol(f"<{text}>") in self.sources:
            text += "'"
        self.sources[symbol := Symbol(f"<{text}>")] = operand
        var.op = Op((var,), syntax.identity, (symbol,), {}, self.ctx.origin)
        self.inputs.append(Input(var, text, argument))
        return var

    def lower(self, call: Callable[[], Operand]) -> Region:
        ctx = self.ctx
        with ctx.changed(level=ctx.level + 1):
            region = ctx.isolated(call, conditional=False)
        if region.changes:
            ctx.refuse("a function that is differentiated inside another changes a variable or a container outside it")
        if region.diverged:
            self.splice([*self._prologue(), *region.block], None, {})
            raise Diverged
        return region

    def program(self, name: str, body: Block, result: Operand) -> Program:
        ctx, own = self.ctx, defined_in([*self._prologue(), *body])
        outside = [var for var in dict.fromkeys([*free_vars(body), *vars_in(result)]) if var not in own]
        captured: dict[Var, Operand] = {var: self.parameter(var, argument=False) for var in outside}
        substitute(body, captured)
        inputs = [*self.inputs, *(each for each in ctx.assumptions.inputs if each.var in own)]
        position = ctx.origin.position or next(
            (op.origin.position for op in ops(body) if op.origin.position), ctx.start
        )
        result = map_vars(resolver(captured), result)
        program = Program(name, [], inputs, [*self._prologue(), *body], result, position, level=ctx.level + 1)
        program.repeatable = all(map(is_repeatable, ops(body)))
        if written_among(body, [each.var for each in inputs if not each.argument]):
            ctx.refuse("a function that is differentiated inside another writes an array that is not its argument")
        return program

    def _prologue(self) -> Block:
        return [each.var.op for each in self.inputs if each.var.op]

    def splice(self, block: Block, result: Operand, directions: Directions) -> Operand:
        """Append statements of the inner program to the outer one, and give the result as an operand of that."""
        self._splice(block, directions)
        return map_vars(resolver(self.replaced), result)

    def _splice(self, block: Block, directions: Directions) -> None:
        ctx, resolve = self.ctx, resolver(self.replaced)
        for statement in block:
            for each in statements([statement]):
                replace_reads(each, resolve)
            function = statement.function if isinstance(statement, Op) else None
            if not isinstance(statement, Op):
                ctx.region.block.append(statement)
            elif (
                function is syntax.identity
                and isinstance(statement.args[0], Symbol)
                and statement.args[0] in self.sources
            ):
                self.replaced[statement.target] = self.sources[statement.args[0]]
            elif function is buffers.direction_like and isinstance(statement.args[1], Symbol):
                direction = self._direction(statement, *directions[statement.args[1].text])
                self.replaced |= {} if direction is statement.target else {statement.target: direction}
            elif function is not checks.check_structure:
                ctx.region.block.append(statement)
            _guess_activity(statement)

    def _direction(self, op: Op, value: Value, name: str) -> Operand:
        ctx, primal, var = self.ctx, op.args[0], op.target
        given = materialise(ctx, value)
        kind, wanted = operand_kind(given), operand_kind(primal)
        fits = kind.numeric and kind.ndim is not None and kind.ndim == wanted.ndim and not kind.optional
        fits &= extent_of(given) == extent_of(primal) and (wanted.letters == {"c"} or not kind.may_be_complex)
        with ctx.changed(origin=op.origin, in_template=True):
            if fits and wanted.dtype is not None and kind.array == bool(kind.ndim):
                exact = kind.dtype == wanted.dtype and (kind.array or not kind.may_be_python)
                found = given if exact else ctx.call(buffers.cast, given, wanted.dtype.type)
            else:
                if kind.unknown or isinstance(given, list | tuple):
                    given = materialise(ctx, ctx.call(checks.as_number if wanted.numeric else list, value))
                op.args = (primal, given, name)
                ctx.region.block.append(op)
                var.varied = any(each.varied for each in vars_in(given))
                # What that gives may be a view of the caller's array.
                copy = (buffers.derivative_like, var, primal) if wanted.sequence else (buffers.owned, var)
                found = ctx.call(*copy) if var.kind.array or wanted.sequence else var
        if isinstance(found, Var) and found is not given:
            found.extent, found.name, found.hint = var.extent, var.name, var.hint
        return found


def _guess_activity(statement: Statement) -> None:
    """Inside a branch or a loop, one varied input makes every number varied."""
    own = defined_in([statement])
    varied = any(var.varied for each in statements([statement]) for var in reads(each) if var not in own)
    for var in own:
        var.varied = varied and var.kind.inexact
    for op in ops([statement]):
        for var in vars_in(op.args[0]) if op.effect is Effect.WRITES else ():
            var.varied |= varied and var.kind.inexact
