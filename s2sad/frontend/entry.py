"""Lowering a whole call: the function, and example arguments that give the kinds."""

from __future__ import annotations

import contextlib
import types
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend import calls, externals, lists
from s2sad.frontend.context import Context, Diverged, Hints, Oracle, Restart
from s2sad.frontend.lowering import Lowering
from s2sad.frontend.operands import materialise
from s2sad.frontend.placement import on_device, place
from s2sad.frontend.source import source_of
from s2sad.frontend.values import Cell, Container, Declared, External, Partial, Value
from s2sad.generated import FUNCTION_PARAMETER
from s2sad.ir.kinds import is_number, kind_of
from s2sad.ir.nodes import Effect, Op, Operand, Origin, Program, Record, Subroutine, Var
from s2sad.ir.walk import ops, rebuild_tuple
from s2sad.points import Derived
from s2sad.registry import load_templates
from s2sad.request import Mode, Request
from s2sad.templates import buffers
from s2sad.trees import EVERY_LEAF, attributes_of, parts_of


@dataclass(frozen=True)
class Argument:
    name: str
    example: Any
    selection: Any = None
    keyword: bool = False


@dataclass(frozen=True)
class Call:
    function: types.FunctionType
    arguments: tuple[Argument, ...]
    wrt: tuple[str, ...]
    """The names of the arguments that have a selection, in the order of their derivatives."""
    text: str | None = None
    """How generated code reaches the function, for its cells and defaults. None makes it a parameter."""
    inline_inactive: bool = True
    module: types.ModuleType | None = None
    """Where `text` starts, if not in the function's own globals."""
    oracle: Oracle | None = None
    checkpoint: bool = False
    request: Request | None = None
    for_device: bool = False
    may_postpone: bool = False


def lower(call: Call, hints: Hints) -> Program:
    load_templates()
    while True:
        with contextlib.suppress(Restart):
            return _lower_once(call, hints)


def _lower_once(call: Call, hints: Hints) -> Program:
    source = source_of(call.function)
    line, name = source.node.lineno, call.function.__code__.co_name
    position = Position(source.file, line, name, source.lines[line - 1].strip())
    ctx = Lowering(Origin(position), hints, inline_inactive=call.inline_inactive)
    ctx.oracle, ctx.level = call.oracle, int(not call.request or call.request.mode is not Mode.VALUE)
    ctx.for_device, ctx.in_package = call.for_device, bool(call.oracle) and calls.is_installed(call.function)
    ctx.parameters = [*(argument.name for argument in call.arguments), FUNCTION_PARAMETER]
    text = FUNCTION_PARAMETER
    if call.text:
        module = call.module and externals.root(ctx, call.module, call.module.__name__)
        text = f"{module or externals.globals_root(ctx, call.function)}.{call.text}"
    entry = _Entry(ctx)
    with externals.refusing_hidden_classes(position):
        values = {argument.name: entry.argument(argument) for argument in call.arguments}
    args = tuple(values[a.name] for a in call.arguments if not a.keyword)
    kwargs = {a.name: values[a.name] for a in call.arguments if a.keyword}
    ctx.assumptions.prologue += ctx.region.block
    ctx.region.block = []
    try:
        with ctx.changed(origin=Origin()):
            value = _call(ctx, call, text, args, kwargs)
        result, always_raises = result_of(ctx, value), False
    except Diverged:
        result, always_raises = 0.0, True
    found = ctx.assumptions
    body = found.prologue + ctx.region.block
    program = Program(
        name, ctx.parameters, found.inputs, body, result, position, {n: entry.wrt[n] for n in call.wrt}, entry.leaves
    )
    program.guards, program.roots = list(found.guards), found.roots
    lent = {*hints.escaped, *(ctx.parameter_of(each.text) for each in found.inputs if each.var in ctx.borrowed)}
    program.lent = tuple(each.name for each in call.arguments if each.name in lent and ctx.unknown_calls)
    program.always_raises, program.level, program.checkpoint = always_raises, ctx.level, call.checkpoint
    program.operators = tuple(recipe.operator for recipe in reversed(call.request.inner)) if call.request else ()
    if call.oracle:
        program.differentiated = {each.var: (each.text, "") for each in found.inputs if each.tracked}
    program.guards = [*map(on_device, program.guards)] if call.for_device else program.guards
    place(program, call.oracle.on_device if call.oracle else call.for_device or None)
    program.repeatable = all(map(is_repeatable, ops(body)))
    return program


def _call(ctx: Context, call: Call, text: str, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    if not (call.request and call.request.inner):
        return calls.inline_function(ctx, call.function, text, args, kwargs)
    bound = call.request.bound
    callee: Value = Partial(External(call.function, text), args[:bound])
    for recipe in call.request.inner:
        callee = Container(Derived, Cell({"primal": callee, "recipe": recipe}))
    return ctx.call(callee, *args[bound:], **kwargs)


def is_repeatable(op: Op) -> bool:
    return op.effect is not Effect.ANYTHING and not op.observable and not isinstance(op.function, Subroutine)


def result_of(ctx: Context, value: Value) -> Operand:
    """Outside containers are opened, so that a tangent or cotangent can mirror them."""
    if ctx.oracle:
        containers: list[Container] = []
        result = materialise(ctx, value, keep=containers.append)
        if len(set(containers)) < len(containers):
            ctx.refuse("it returns one container twice")
        return result
    if isinstance(value, External) and type(value.value) in (list, dict):
        value = ctx.call(type(value.value), value)
    if isinstance(value, tuple):
        return rebuild_tuple(value, [result_of(ctx, item) for item in value])
    return materialise(ctx, value)


class _Entry:
    """Opens the differentiated arguments down to their leaves."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.wrt: dict[str, Operand] = {}
        self.leaves: dict[Var, tuple[str, str]] = {}
        self.name = ""

    def argument(self, argument: Argument) -> Value:
        ctx, example, self.name = self.ctx, argument.example, argument.name
        if argument.selection is None:
            return externals.lift(ctx, example, self.name)
        if (is_number(example) and not isinstance(example, bool)) or isinstance(example, Declared):
            value = self.wrt[self.name] = self._leaf(example, "")
            return value
        value, self.wrt[self.name] = self._open(example, argument.selection, "", ())
        if self.wrt[self.name] is None:
            kind = "a string" if isinstance(example, str) else f"of type {type(example).__name__}"
            raise TypeError(
                f"cannot differentiate with respect to {self.name!r}: it is {kind}, where a number, "
                "a plain numeric array, or a tuple, list, dict or object of these is needed"
            )
        return value

    def _leaf(self, example: Any, steps: str) -> Var:
        ctx = self.ctx
        var: Var = externals.lift(ctx, example, self.name + steps)
        if not var.kind.letters <= {"f", "c"}:
            var = ctx.call(buffers.promoted, var)
            var.name = self.name
        var.varied = True
        self.leaves[var] = (self.name, steps)
        return var

    def _open(self, example: Any, selection: Any, steps: str, parents: tuple[int, ...]) -> tuple[Value, Operand]:
        """The value that the function sees, and the structure of the gradient."""
        ctx, text = self.ctx, self.name + steps
        if id(example) in parents:
            raise DifferentiationError(f"the argument {self.name!r} contains itself", ctx.origin.position)
        if is_number(example) or isinstance(example, Declared):
            kind = example.kind if isinstance(example, Declared) else kind_of(example)
            if selection is None or not kind.inexact:
                return externals.lift(ctx, example, text), None
            return (self._leaf(example, steps),) * 2
        if externals.is_long_list(example) and _all_selected(example, selection):
            return (self._leaf(example, steps),) * 2
        parts = parts_of(example, subclasses=True)
        keys = parts if isinstance(example, dict) else ()
        if (
            selection is not None
            and parts is not None
            and (parts_of(example) is None or not all(map(externals.is_literal_key, keys or ())))
        ):
            externals.check(ctx, f"type({text}) is {ctx.assumptions.name(type(example))}")
            ctx.refuse(f"{text} is a subclass of list or dict, or has keys that are not literals")
        if selection is not None and isinstance(example, tuple) and not externals.is_plain_tuple(type(example)):
            externals.check(ctx, f"type({text}) is {ctx.assumptions.name(type(example))}")
            ctx.refuse(f"{text} is a tuple with its own way to read its items")
        if parts is None or selection is None:
            if isinstance(example, np.ndarray) and example.dtype.kind in "fcO" and selection is not None:
                raise TypeError(f"cannot differentiate with respect to {text}: it is a {type(example).__name__}")
            return externals.lift(ctx, example, text), None
        externals.guard(ctx, text, example)
        externals.assume_members(ctx, type(example))
        if not isinstance(example, tuple | list | dict):
            externals.check(ctx, f"list({ctx.assumptions.name(attributes_of)}({text})) == {list(parts)!r}")
        values, gradients = {}, {}
        for key, part in parts.items():
            step = f"[{key!r}]" if isinstance(example, tuple | list | dict) else f".{key}"
            chosen = _select(selection, key, example, text)
            values[key], gradients[key] = self._open(part, chosen, steps + step, (*parents, id(example)))
        return self._rebuild(example, values, gradients, steps)

    def _rebuild(self, example: Any, values: Any, gradients: Any, steps: str) -> tuple[Value, Operand]:
        if isinstance(example, tuple):
            return rebuild_tuple(example, list(values.values())), rebuild_tuple(example, list(gradients.values()))
        if isinstance(example, list):
            return lists.new_list(self.ctx, values.values(), (self.name, steps)), list(gradients.values())
        cls = type(example)
        return Container(cls, Cell(values)), gradients if cls is dict else Record(cls, gradients)


def _all_selected(items: Any, selection: Any) -> bool:
    chosen = selection is EVERY_LEAF or (isinstance(selection, list | tuple) and all(t is not None for t in selection))
    return chosen and all(kind_of(item).letters <= {"f", "c"} for item in items)


def _select(selection: Any, key: Any, example: Any, text: str) -> Any:
    if selection is EVERY_LEAF:
        return selection
    parts = parts_of(selection)
    if parts is None or parts.keys() != (parts_of(example) or {}).keys():
        raise ValueError(f"the tangent of {text} does not have its structure")
    return parts[key]
