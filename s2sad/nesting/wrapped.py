"""Calls of functions that carry a rule of their own, that are recomputed, or that are mapped over arrays."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses.aliases import written_among
from s2sad.analyses.linearity import is_linear
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.errors import DifferentiationError
from s2sad.frontend.attributes import get_attribute
from s2sad.frontend.context import Context, Region
from s2sad.frontend.externals import check
from s2sad.frontend.iteration import all_items
from s2sad.frontend.operands import class_of, is_static, materialise, may_vary, opened, reachable
from s2sad.frontend.primitives import as_number
from s2sad.frontend.sealing import is_for_device
from s2sad.frontend.values import External, Intrinsic, Value
from s2sad.frontend.vectorising import hoist_checks, vectorised
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import Items, Kind, Number
from s2sad.ir.nodes import Effect, Rule, Subroutine, Var
from s2sad.ir.walk import defined_in, extent_of, free_vars, operand_kind, ops, vars_in
from s2sad.modes import markers
from s2sad.nesting.arguments import positional_names
from s2sad.nesting.derivatives import Linearised
from s2sad.nesting.structures import all_leaves, map_leaves
from s2sad.registry import Style, Template
from s2sad.request import Mode
from s2sad.templates import buffers, mapping, rules
from s2sad.templates.broadcast import chain
from s2sad.templates.checks import check_unwritten
from s2sad.trees import EVERY_LEAF
from s2sad.wrappers import CustomJvp

RULE = Template(Style.RULE, lambda varied, others: None, wrt=("varied",), inert=("others",))


def checkpointed(ctx: Context, wrapper: Value, /, *args: Value, **kwargs: Value) -> Value:
    region = ctx.isolated(lambda: ctx.call(get_attribute(ctx, wrapper, "primal"), *args, **kwargs), conditional=False)
    if region.diverged:
        return ctx.commit(region)
    ctx.emit(buffers.begin_recomputed, (), effect=Effect.ORDERED)
    result = ctx.commit(region)
    ctx.emit(buffers.end_recomputed, (), effect=Effect.ORDERED)
    return result


class _Ruled:
    """A call whose value comes from frozen arguments, and whose derivative from code that is linear in the others."""

    def __init__(self, ctx: Context, name: str) -> None:
        self.ctx, self.name, self.level = ctx, name, ctx.level
        self.leaves: list[Var] = []
        self.fixed: dict[Var, None] = {}
        """What the rule reads without being given it as a differentiated argument."""
        self.own: set[Var] = set()
        self.originals: dict[Var, Var] = {}

    def frozen(self, tree: Value) -> Value:
        def freeze(leaf: Value, *_: Any) -> Value:
            if operand_kind(leaf).sequence:
                self.ctx.refuse(f"{self.name} is given a list whose length is known only at run time")
            self.leaves.append(leaf)
            if not isinstance(leaf, Var):
                return leaf
            copy = self.mine(markers.frozen(self.ctx, leaf, self.level))
            self.originals[copy] = leaf
            return copy

        return map_leaves(self.ctx, freeze, tree, rest=lambda other: other)

    def mine(self, var: Var) -> Var:
        self.own.add(var)
        return var

    def stand_in(self, leaf: Value, *_: Any) -> Value:
        """An argument plays its own tangent. The derivative of what the rule makes of that is the rule itself."""
        return self.mine(self.ctx.call(buffers.snapshot, leaf)) if isinstance(leaf, Var) else 0.0 * leaf

    def aside(self, call: Callable[[], Value]) -> Region:
        ctx = self.ctx
        with ctx.changed(level=self.level - 1):
            region = ctx.isolated(lambda: self._watched(call), conditional=False)
        if written_among(region.block, self.own):
            ctx.refuse(f"{self.name} or its rule writes an argument")
        self.own |= defined_in(region.block)
        read = free_vars([each for each in region.block if getattr(each, "function", None) is not check_unwritten])
        self.fixed |= {var: None for var in read if var not in self.own}
        return region

    def _watched(self, call: Callable[[], Value]) -> Value:
        """Whether code that is not compiled writes an argument shows only at run time."""
        ctx, result = self.ctx, call()
        if any(op.effect is Effect.ANYTHING for op in ops(ctx.region.block)):
            for copy, original in self.originals.items():
                if copy.kind.may_be_array:
                    ctx.call(check_unwritten, copy, original, self.name)
        return result

    def joined(self, value: Value, tangent: Value) -> Value:
        ctx = self.ctx
        self.fixed |= {var: None for var in reachable(value) if var not in self.own}
        reason = f"{self.name} uses a differentiated value that is not one of the arguments that its rule covers"
        refusal = DifferentiationError(reason, ctx.origin.position, "Pass that value to it as an argument.")

        def join(leaf: Value, part: Value, _: str) -> Value:
            target = Var(operand_kind(leaf), varied=True)
            target.extent = extent_of(leaf)
            markers.join(ctx, target, leaf, 0.0 if part is None else part, self.level, (*self.fixed,)).refusal = refusal
            return target

        return map_leaves(ctx, join, value, "the tangent", tangent, lambda other: other)


def _numbers(ctx: Context, value: Value) -> Value:
    """What code that is not compiled returns is taken for a number or an array, and checked."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_numbers(ctx, item) for item in value])
    return as_number(ctx, value) if isinstance(value, Var) and value.kind.unknown else value


def _static(ctx: Context, wrapper: Value, name: str) -> Any:
    if isinstance(wrapper, External):
        found = getattr(wrapper.value, name)
        check(ctx, f"{wrapper.text}.{name} == {found!r}")
        return found
    found = opened(ctx, get_attribute(ctx, wrapper, name))
    return found if is_static(found) else ctx.refuse(f"{name} is known only at run time")


def custom(ctx: Context, wrapper: Value, /, *args: Value, **kwargs: Value) -> Value:
    primal = get_attribute(ctx, wrapper, "primal")
    if not ctx.level:
        return ctx.call(primal, *args, **kwargs)
    name = getattr(getattr(wrapper, "value", None), "__name__", "a function with a custom rule")
    if kwargs or len(args) < len(positional_names(ctx, primal)):
        ctx.refuse(f"{name} is not given all of its arguments by position")
    fixed = _static(ctx, wrapper, "nondiff_argnums")
    call = _Ruled(ctx, name)
    frozen = tuple(arg if i in fixed else call.frozen(arg) for i, arg in enumerate(args))
    by_rule = _by_forward_rule if class_of(wrapper) is CustomJvp else _by_backward_rule
    value, tangent = by_rule(call, wrapper, fixed, args, frozen)
    if call.level > 1:
        # The levels further out must meet the rule too, even where this one has nothing to differentiate.
        value = ctx.commit(call.aside(lambda: _numbers(ctx, ctx.call(wrapper, *frozen))))
    return call.joined(value, tangent)


def _part(ctx: Context, wrapper: Value, part: str, name: str) -> Value:
    found = get_attribute(ctx, wrapper, part)
    return ctx.refuse(f"{name} has no rule yet", "Give it one with defjvp or defvjp.") if found is None else found


def _by_forward_rule(
    call: _Ruled, wrapper: Value, fixed: tuple[int, ...], args: tuple[Value, ...], frozen: tuple[Value, ...]
) -> tuple[Value, Value]:
    ctx, rule = call.ctx, _part(call.ctx, wrapper, "rule", call.name)
    checked = Intrinsic(lambda *given: _numbers(ctx, ctx.call(rule, *given)))
    tangents = map_leaves(ctx, call.stand_in, rules.split(args, fixed)[1])
    region = call.aside(lambda: ctx.inline(rules.by_forward_rule, checked, *rules.split(frozen, fixed), tangents))
    if not is_linear(region.block, list(reachable(tangents))):
        ctx.refuse(f"the rule of {call.name} is not plainly linear in its tangents")
    value, tangent = ctx.commit(region)
    return value, tangent


def _by_backward_rule(
    call: _Ruled, wrapper: Value, fixed: tuple[int, ...], args: tuple[Value, ...], frozen: tuple[Value, ...]
) -> tuple[Value, Value]:
    ctx = call.ctx
    forward, backward = (_part(ctx, wrapper, part, call.name) for part in ("forward", "backward"))
    value, residuals = all_items(ctx, ctx.commit(call.aside(lambda: ctx.call(forward, *frozen))), 2)
    outputs = [leaf for leaf, _, _ in all_leaves(ctx, value)]
    cotangents = [Var(operand_kind(leaf), "cotangent", varied=call.level > 1) for leaf in outputs]
    for cotangent, leaf in zip(cotangents, outputs, strict=True):
        cotangent.extent = extent_of(leaf)
    remaining = iter(cotangents)
    given = (*rules.split(frozen, fixed), residuals, map_leaves(ctx, lambda *_: next(remaining), value))
    with ctx.changed(level=call.level - 1):
        region = ctx.isolated(lambda: materialise(ctx, ctx.inline(rules.by_backward_rule, backward, *given)))
    own = {*cotangents, *defined_in(region.block)}
    read = [*outputs, *(v for v in dict.fromkeys([*free_vars(region.block), *vars_in(region.value)]) if v not in own)]
    opaque = any(op.effect is Effect.ANYTHING or isinstance(op.function, Subroutine) for op in ops(region.block))
    if opaque or region.changes or region.diverged or written_among(region.block, vars_in(read)):
        ctx.refuse(f"the backward rule of {call.name} may change something outside itself, or always raises")
    cloner = Cloner()
    inside = [cloner.fresh(each) if isinstance(each, Var) else Var(operand_kind(each)) for each in read]
    rule = Rule(call.name, inside, cotangents, cloner.block(region.block), cloner.operand(tuple(region.value)))
    kind = Kind.of(Items(tuple, tuple(each.kind for each in cotangents), True))
    found = ctx.emit(rule, (tuple(call.leaves), tuple(read)), kind=kind, template=RULE, unpack=True) if outputs else ()
    for stand_in, leaf in zip(found, outputs, strict=True):
        stand_in.extent = extent_of(leaf)
    remaining = iter(found)
    return value, map_leaves(ctx, lambda *_: next(remaining), value)


def elementwise(ctx: Context, wrapper: Value, /, *args: Value) -> Value:
    function = get_attribute(ctx, wrapper, "primal")
    with contextlib.suppress(NotNative, DifferentiationError):
        return ctx.attempt(lambda: on_whole_arrays(ctx, function, args))
    places = tuple(i for i, arg in enumerate(args) if may_vary(ctx, arg))
    plain = ctx.level != 1 or not places or not all(operand_kind(args[i]).numeric for i in places)
    if plain or may_vary(ctx, function):
        return ctx.inline(mapping.mapped, function, args)

    def slopes(*scalars: Value) -> Value:
        point = Linearised(ctx, function, dict(enumerate(scalars)), dict.fromkeys(places, EVERY_LEAF))
        value, _, pull = point.linear_functions(push=False, pull=True)
        return value, pull

    def in_one_pass() -> Value:
        call = _Ruled(ctx, "the function given to elementwise")
        frozen = tuple(call.frozen(arg) if i in places else arg for i, arg in enumerate(args))
        tangents = tuple(call.stand_in(args[i]) for i in places)
        formula = functools.partial(ctx.inline, mapping.mapped_with_tangent, Intrinsic(slopes), frozen, tangents)
        region = call.aside(formula)
        if any(var.varied for var in call.fixed):
            ctx.refuse("it reads a differentiated value")
        return call.joined(*ctx.commit(region))

    try:
        return ctx.attempt(in_one_pass)
    except DifferentiationError:
        return ctx.inline(mapping.mapped, function, args)


def on_whole_arrays(ctx: Context, function: Value, args: tuple[Value, ...]) -> Value:
    """A function of scalars at each element of arrays on a GPU. Raises NotNative where that needs a loop in Python."""
    if not is_for_device(ctx):
        raise NotNative("the arrays are on the host")
    if (whole := vectorised(ctx, function, args)) is not None:
        return whole
    if ctx.level > 1 or may_vary(ctx, function):
        raise NotNative("a kernel with loops finds only the first derivatives by its arguments")
    return _in_one_kernel(ctx, function, args, tuple(i for i, a in enumerate(args) if ctx.level and may_vary(ctx, a)))


def _in_one_kernel(ctx: Context, function: Value, args: tuple[Value, ...], places: tuple[int, ...]) -> Value:
    """On a GPU a thread has no stacks, so it finds an element's partial derivatives in forward mode."""
    from s2sad.cuda.element_kernels import ElementKernel

    if not all(operand_kind(arg).numeric for arg in args) or max(storage_of(arg).rank for arg in args) < 1:
        raise NotNative("it is not given numbers and arrays")
    call = _Ruled(ctx, "the function given to elementwise")
    frozen = [call.frozen(arg) if i in places else arg for i, arg in enumerate(args)]
    scalars = [call.mine(Var(Kind.of(Number(storage_of(a).type)))) if operand_kind(a).array else a for a in frozen]
    parts = [(i, one) for i in places for one in (1.0, 1j)[: 1 + operand_kind(args[i]).may_be_complex]]

    def slope(place: int, one: complex) -> tuple[Value, Value]:
        point = Linearised(ctx, function, dict(enumerate(scalars)), {place: one})
        value, tangents = point.differentiate(Mode.TANGENT, {"dx0": point.given[0]})
        return value, *tangents

    def on_scalars() -> Value:
        pairs = [slope(*part) for part in parts] or [(ctx.call(function, *scalars),)]
        return pairs[0][0], *(each for pair in pairs for each in pair[1:])

    region = call.aside(on_scalars) if places else ctx.isolated(on_scalars, conditional=False)
    if region.diverged or region.changes or not all(operand_kind(each).scalar for each in region.value):
        raise NotNative("it does not give a number")
    hoist_checks(ctx, region.block, scalars)
    kernel = ElementKernel(
        {s: a for s, a in zip(scalars, frozen, strict=True) if s is not a}, region.block, region.value
    )
    if ctx.level and any(var.varied for var in (call.fixed if places else kernel.inputs)):
        raise NotNative("it reads a differentiated value")
    kind = Kind.of(Items(tuple, tuple(each.kind for each in kernel.results), True))
    value, *partials = ctx.emit(kernel, kernel.inputs, kind=kind, effect=Effect.RAISES, unpack=True)
    if not partials:
        return value
    for each in (value, *partials):
        call.mine(each).extent, each.varied = value.extent, False
    first, tangents = len(ctx.region.block), {i: call.stand_in(args[i]) for i in places}

    def whole(function: Callable[..., Any], *operands: Value) -> Value:
        result = ctx.call(function, *operands)
        result.extent = value.extent
        return result

    def tangent() -> Value:
        spread = {i: whole(np.broadcast_to, tangents[i], ctx.call(np.shape, value)) for i in places}
        moves = [whole(np.real if one == 1 else np.imag, spread[i]) for i, one in parts]
        terms = [whole(chain, *pair) for pair in zip(partials, moves, strict=True)]
        return functools.reduce(functools.partial(whole, operator.add), terms)

    found = ctx.commit(call.aside(tangent))
    for op in ops(ctx.region.block[first:]):
        op.effect = Effect.NONE  # The kernel has already raised for shapes that do not broadcast.
    return call.joined(value, found)
