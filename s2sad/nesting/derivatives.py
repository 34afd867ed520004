"""A derivative inside a function: the call is differentiated as a program, whose statements then take its place."""

from __future__ import annotations

import functools
from typing import Any

from s2sad.frontend.attributes import get_attribute
from s2sad.frontend.context import Context
from s2sad.frontend.entry import result_of
from s2sad.frontend.iteration import all_items
from s2sad.frontend.opaque import name_of
from s2sad.frontend.operands import as_value, entries_of, materialise
from s2sad.frontend.values import External, Intrinsic, Partial, Value
from s2sad.ir.nodes import Block, Operand, Pullback, Var
from s2sad.ir.walk import map_leaves as map_operand
from s2sad.ir.walk import operand_kind
from s2sad.modes.entries import can_push, differentiate
from s2sad.nesting.inner import Directions, Inner
from s2sad.nesting.structures import all_leaves, map_leaves, with_leaves
from s2sad.nesting.sweeps import Sweep
from s2sad.request import Mode, Request
from s2sad.templates import operators
from s2sad.trees import EVERY_LEAF


class Linearised:
    """One call, lowered. `selections` has for each differentiated argument the part of it that counts."""

    def __init__(
        self,
        ctx: Context,
        function: Value,
        arguments: dict[int | str, Value],
        selections: dict[int | str, Value],
        *,
        has_aux: bool = False,
        checkpoint: bool = False,
    ) -> None:
        self.ctx, self.inner, self.checkpoint = ctx, Inner(ctx), checkpoint
        self.leaves: list[Var] = []
        self.given: list[tuple[Value, str]] = []
        self.primals = tuple(arguments[place] for place in selections)
        call = functools.partial(self._call, function, arguments, selections)
        region = self.inner.lower(call)
        result, name = region.value, _title(function)
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            ctx.throw(TypeError, f"with has_aux=True, {name} must return a pair: (value, auxiliary data)")
        self.has_aux = has_aux
        self.sweeps: dict[Var | None, Pullback] = {}
        self.program = program = self.inner.program(name, region.block, result)
        program.wrt = {f"x{i}": var for i, var in enumerate(self.leaves)}
        program.differentiated = {var: (name, "") for name, var in program.wrt.items()}

    def _call(self, function: Value, arguments: dict[int | str, Value], selections: dict[int | str, Value]) -> Operand:
        given = {place: self._fresh(arguments[place], chosen) for place, chosen in selections.items()}
        given = {place: given[place] if place in given else self._own(value) for place, value in arguments.items()}
        args = [value for place, value in given.items() if isinstance(place, int)]
        kwargs = {place: value for place, value in given.items() if isinstance(place, str)}
        return result_of(self.ctx, self.ctx.call(function, *args, **kwargs))

    def _fresh(self, tree: Value, selection: Value) -> Value:
        def fresh(leaf: Value, chosen: Value, text: str) -> Value:
            var = self.inner.parameter(leaf, varied=chosen is not None)
            if chosen is not None:
                self.leaves.append(var)
                self.given.append((chosen, text))
            return var

        return map_leaves(self.ctx, fresh, tree, "the tangent", selection, self._own)

    def _own(self, value: Value) -> Value:
        """An array that is an argument is copied if the function writes it."""
        return map_operand(lambda v: self.inner.parameter(v) if isinstance(v, Var) and v.kind.reference else v, value)

    @property
    def output(self) -> Operand:
        return self.program.result[0] if self.has_aux else self.program.result

    def differentiate(
        self, mode: Mode, directions: Directions | None = None, *, pulls: bool = True
    ) -> tuple[Value, Any]:
        """Gives the result, and the derivative with one item for each leaf."""
        program, output = self.program, self.output
        if mode is not Mode.GRADIENT:
            output = tuple(materialise(self.ctx, leaf) for leaf, _, _ in all_leaves(self.ctx, as_value(output)))
        program.result = (output, program.result)
        differentiate(program, Request(mode, has_aux=True, checkpoint=self.checkpoint), nested=True, pulls=pulls)
        self.sweeps = {each.var: each for each in program.body if isinstance(each, Pullback)}
        body: Block = [each for each in program.body if not isinstance(each, Pullback)]
        (_, result), derivative = self.inner.splice(body, program.result, directions or {})
        self.result = as_value(result)
        self.outputs = as_value(result[0] if self.has_aux else result)
        return self.result, derivative

    def linear_functions(self, push: bool, pull: bool) -> tuple[Value, Value, Value]:
        result, found = self.differentiate(Mode.LINEAR if push else Mode.PULLBACK, pulls=pull)
        forward, backward = (self.sweeps.get(var) for var in (found if push else (None, found)))
        return (
            result,
            forward and Intrinsic(Sweep(self.inner, forward, self.primals, self.outputs, "tangents", self.ctx.depth)),
            backward
            and Intrinsic(Sweep(self.inner, backward, self.outputs, self.primals, "cotangent", self.ctx.depth)),
        )


def _title(function: Value) -> str:
    if isinstance(function, Partial):
        return _title(function.function)
    return name_of(function) if isinstance(function, External) else "the function"


def _at(ctx: Context, point: Value, tangents: Value = None) -> Linearised:
    recipe, function, places, args, kwargs = (
        get_attribute(ctx, point, name) for name in ("recipe", "function", "places", "args", "kwargs")
    )
    if not all(isinstance(place, int | str) for place in places):
        ctx.refuse("which arguments are differentiated is known only at run time")
    arguments: dict[int | str, Value] = {**dict(enumerate(args)), **(entries_of(ctx, kwargs) or {})}
    chosen = [EVERY_LEAF] * len(places) if tangents is None else all_items(ctx, tangents, len(places))
    selections = dict(zip(places, chosen, strict=True))
    return Linearised(ctx, function, arguments, selections, has_aux=recipe.has_aux, checkpoint=recipe.checkpoint)


def gradient(ctx: Context, point: Value) -> Value:
    call = _at(ctx, point)
    result, gradients = call.differentiate(Mode.GRADIENT)
    return result, with_leaves(ctx, call.primals, gradients)


def pushforward(ctx: Context, point: Value, tangents: Value) -> Value:
    call = _at(ctx, point, tangents)
    directions = {f"d{name}": given for name, given in zip(call.program.wrt, call.given, strict=True)}
    result, found = call.differentiate(Mode.TANGENT, directions)
    return result, with_leaves(ctx, call.outputs, found)


def linearise(ctx: Context, point: Value, push: Value, pull: Value) -> Value:
    """Given the choice, a scalar at either end decides it."""
    if not (isinstance(push, bool) and isinstance(pull, bool)):
        ctx.refuse("the mode of this derivative is known only at run time")
    call = _at(ctx, point)
    if push and pull and operand_kind(call.output).scalar:
        push = False
    elif push and pull and [var.kind.scalar for var in call.leaves] == [True]:
        pull = False
    return call.linear_functions(push and can_push(call.program), pull)


def require_linear(ctx: Context, point: Value) -> None:
    """A pushforward or a pullback is linear. Any other function has to be tried."""
    function = get_attribute(ctx, point, "function")
    if isinstance(function, Partial) and function.function is operators.spread:
        function = function.args[0]
    if not (isinstance(function, Intrinsic) and isinstance(function.run, Sweep)):
        ctx.refuse("whether a function is linear is found by running it")
