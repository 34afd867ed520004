"""The fusion plan of straight-line code, for a GPU.

Operations become steps, and steps are inlined and scheduled, as for the CPU. Two things differ. A reduction goes
straight into its result, in its own precision. And each innermost loop of the schedule becomes a kernel.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.cuda.kernels import Kernel
from s2sad.fusion import operations, views
from s2sad.fusion.arguments import arguments, axes_of
from s2sad.fusion.builder import Builder, Knowledge, Shape, new_array
from s2sad.fusion.inlining import inline_steps
from s2sad.fusion.memory import Memory, defined_by
from s2sad.fusion.nests import arrays_of
from s2sad.fusion.plan import Combine, Index, Item, Level, Load, Step, cast, type_of
from s2sad.fusion.schedule import Schedule
from s2sad.fusion.updates import gather_updates
from s2sad.ir.nodes import Block, Effect, Op, Operand, Var
from s2sad.ir.walk import free_vars, map_vars, vars_in
from s2sad.native.runtime import sizes
from s2sad.registry import Aliasing
from s2sad.templates import buffers, syntax
from s2sad.templates.broadcast import unbroadcast

REDUCTIONS: dict[Any, Combine] = {np.sum: Combine.SUM, np.mean: Combine.SUM, np.max: Combine.MAX, np.min: Combine.MIN}
REDUCTIONS |= {np.amax: Combine.MAX, np.amin: Combine.MIN}
KEPT_AS_VIEWS: set[Any] = {syntax.item, *views.PERMUTATIONS}
AS_ON_THE_CPU: set[Any] = {
    *KEPT_AS_VIEWS,
    syntax.store,
    syntax.increment,
    syntax.decrement,
    syntax.element,
    buffers.zeros_for,
}
AS_ON_THE_CPU |= {np.zeros, np.ones, np.zeros_like, np.ones_like, np.eye, np.identity, np.broadcast_to, np.reshape}
AS_ON_THE_CPU |= {np.shape, np.size, len, np.roll, np.diff}
STARTS = {Combine.MAX: -math.inf, Combine.MIN: math.inf}


def _reduce_into(b: Builder, target: Var, shape: Shape, source: Operand, axes: set[int], combine: Combine) -> None:
    lengths, positions = b.loops(b.shape(source))
    kept = iter(index for k, index in enumerate(positions) if k not in axes and index.axis is not None)
    place = Load(target, tuple(Index() if b.lengths.resolve(length) == 1 else next(kept) for length in shape))
    reduces = tuple(level for level in range(len(lengths)) if Index(level) not in place.indices)
    value = cast(b.element(source, positions), storage_of(target).type)
    b.add(Step(lengths, place, value, b.origin, True, combine if reduces else None, reduces))
    b.lengths.define([target])
    b.set_shape(target, shape)


def _reduce(b: Builder, target: Var, shape: Shape, source: Operand, axes: set[int], combine: Combine) -> None:
    if not b.shape(source):
        raise NotNative("this reduces a scalar")
    total = new_array(storage_of(target).type, 0, "total") if target.kind.scalar else target
    _reduce_into(b, total, shape, source, axes, combine)
    if total is not target:
        b.add(Op((target,), syntax.identity, (total,), {}, b.origin))


def _reduction(b: Builder, op: Op) -> None:
    if op.args[2:]:
        raise NotNative("this reduction is given a dtype or an output")
    given, combine = arguments(op, "a", "axis", "keepdims"), REDUCTIONS[op.function]
    source, whole = given["a"], b.shape(given["a"])
    axes = axes_of(given, len(whole))
    shape = tuple(1 if k in axes else n for k, n in enumerate(whole) if k not in axes or given.get("keepdims"))
    for axis in sorted(axes) if combine is not Combine.SUM else []:
        b.lengths.check(sizes.require_at_least, whole[axis], 1)
    total = Var(op.target.kind) if op.function is np.mean else op.target
    _reduce(b, total, shape, source, axes, combine)
    if total is not op.target:
        operations.derived(b, np.divide, (total, b.lengths.product(whole[k] for k in sorted(axes))), op.target)


def _unbroadcast(b: Builder, op: Op) -> None:
    source, shape = op.args[0], b.lengths_in(op.args[1])
    whole = b.shape(source)
    if len(shape) > len(whole) or len(shape) != max(storage_of(op.target).rank, 0):
        raise NotNative("a derivative has fewer axes than its primal")
    wanted = (1,) * (len(whole) - len(shape)) + shape
    axes = {k for k, length in enumerate(wanted) if length == 1}
    for k in sorted(set(range(len(whole))) - axes):
        b.lengths.equate(whole[k], wanted[k])
    _reduce(b, op.target, shape, source, axes, Combine.SUM)


def _lower(b: Builder, op: Op) -> None:
    b.origin = op.origin
    b.lengths.define(op.targets)
    if op.function in REDUCTIONS:
        _reduction(b, op)
    elif op.function is unbroadcast:
        _unbroadcast(b, op)
    else:
        operations.lower(b, op)


def steps_for(op: Op, knowledge: Knowledge) -> int | None:
    """How many steps an operation becomes, or None if it stays a call of CuPy's."""
    if not (pointwise.is_pointwise(op) or op.function in (*AS_ON_THE_CPU, *REDUCTIONS, unbroadcast)):
        return None
    if op.function is buffers.snapshot:
        return None  # A plain copy keeps the layout, and needs no kernel.
    if op.function is np.roll and any(var.kind.may_be_numpy for var in vars_in((op.args[1:], op.kwargs))):
        return None  # A kernel needs the shift on the host, and CuPy does not.
    kinds = [var.kind for var in (*op.targets, *vars_in(op.args))]
    if any(kind.optional or (kind.may_be_array and (not kind.array or kind.dtype is None)) for kind in kinds):
        return None
    may_alias = op.aliasing is not Aliasing.NEVER or (op.template and op.template.aliasing is not Aliasing.NEVER)
    if may_alias and op.function not in KEPT_AS_VIEWS and any(knowledge.aliases[var].written for var in op.targets):
        return None
    builder = Builder(knowledge)
    try:
        _lower(builder, op)
        return len([Kernel([item]) for item in builder.lengths.scope.items if isinstance(item, Step)])
    except NotNative:
        return None


def plan(block: list[Op], result: Operand, knowledge: Knowledge) -> tuple[Block, Operand]:
    b = Builder(knowledge)
    b.lengths.define(free_vars(list(block)))

    def renamed(operand: Operand) -> Operand:
        return map_vars(lambda var: b.replacements.get(var, var), operand)

    for original in block:
        op = dataclasses.replace(original, args=renamed(original.args), kwargs=renamed(original.kwargs))
        if steps_for(op, knowledge) is None:
            b.lengths.define(op.targets)
            b.add(op)
        else:
            _lower(b, op)
    result, scope = renamed(result), b.lengths.scope
    items = _needed(scope.items, vars_in(result), knowledge)
    memory = Memory(b.aliases, items, vars_in(result))
    items = inline_steps(gather_updates(items, memory), memory, b.lengths)
    uses = Counter(array for item in items if isinstance(item, Step) for array in arrays_of(item))
    scope.equal.maps[0].clear()
    planned: Block = []
    for each in Schedule(items, memory, b.lengths).run():
        for steps in _innermost(each) if isinstance(each, list) else ():
            planned += _launch(steps, uses, memory.private)
        planned += [] if isinstance(each, list) else [each]
    return planned, result


def _needed(items: list[Item], final: list[Var], knowledge: Knowledge) -> list[Item]:
    live, kept = set(final), []
    for item in reversed(items):
        if isinstance(item, Step):
            needed = item.target.array in live or (not item.defines and knowledge.aliases[item.target.array].written)
        else:
            needed = not isinstance(item, Op) or item.effect is not Effect.NONE or not live.isdisjoint(defined_by(item))
        if needed:
            kept.append(item)
            live.update(item.reads() if isinstance(item, Step) else free_vars([item]))
    return kept[::-1]


def _innermost(body: list[Level | Step]) -> Iterator[list[Step]]:
    for is_step, group in itertools.groupby(body, lambda each: isinstance(each, Step)):
        found: list[Any] = list(group)
        yield from [found] if is_step else (steps for level in found for steps in _innermost(level.body))


def _launch(steps: list[Step], uses: Counter[Var], private: set[Var]) -> Block:
    """An array that only this kernel reads, each thread its own element, is never made."""
    own_uses = Counter(array for step in steps for array in arrays_of(step))
    loads = [load for step in steps for load in (*step.loads(), step.target)]
    temporaries, block = set(), []
    for step in (step for step in steps if step.defines):
        array = step.target.array
        is_own = all(load == step.target for load in loads if load.array is array)
        if array in private and own_uses[array] == uses[array] and is_own and not step.combine:
            temporaries.add(array)
            continue
        shape = tuple(step.lengths[index.axis] if isinstance(index.axis, int) else 1 for index in step.target.indices)
        start = (STARTS[step.combine],) if step.combine in STARTS else ()
        function = np.full if start else np.zeros if step.combine else np.empty
        block.append(
            Op((array,), function, (shape, *start, type_of(step.target)), {}, step.origin, effect=Effect.ORDERED)
        )
    kernel = Kernel(steps, temporaries)
    return [*block, Op((), kernel, tuple(kernel.arguments), {}, steps[-1].origin, effect=Effect.ORDERED)]
