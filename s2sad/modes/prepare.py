"""Rewrites of the user's program that leave both modes with only clear-cut cases of aliasing."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from s2sad.analyses.activity import Activity
from s2sad.analyses.aliases import Aliases
from s2sad.analyses.liveness import Liveness
from s2sad.frontend.operators import truth
from s2sad.ir.kinds import UNKNOWN, Kind, Number
from s2sad.ir.nodes import QUIET, Block, Effect, If, Merge, Op, Operand, Origin, Phase, Program, Var
from s2sad.ir.walk import frozen, operand_kind, ops, results, rewrite, statements
from s2sad.modes.splicer import Splicer
from s2sad.registry import Aliasing, Style, templates_of
from s2sad.templates import buffers, checks, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.tidy.dead_code import remove_dead_code, replace_everywhere
from s2sad.tidy.passes import tidy


@contextlib.contextmanager
def as_primal(program: Program) -> Iterator[None]:
    """While a program is differentiated, the derivative code inside it is primal code like any other."""
    inner = [each for each in statements(program.body) if each.origin.phase in (Phase.ADJOINT, Phase.TANGENT)]
    if inner:
        tidy(program)
    origins = {each: each.origin for each in inner}
    for each in inner:
        each.origin = Origin(each.origin.position, Phase.PRIMAL, QUIET)
    yield
    for each, origin in origins.items():
        each.origin = origin


def prepare(program: Program, outputs: Callable[[], Operand]) -> None:
    """Also refuses a program that would lose a derivative."""
    remove_dead_code(program)
    _decide_updates(program)
    _protect_arguments(program)
    aliases = Aliases(program)
    activity = Activity(program, aliases, outputs())
    activity.refuse_losses(program)
    rewrite(program.body, lambda op: _checked_for_rounding(op, activity))
    rewrite(program.body, lambda op: [] if _checks_in_vain(op, aliases) else [op])
    rewrite(program.body, lambda op: _checked_for_overlap(op, aliases) if activity.passes_through(op) else [op])
    rewrite(program.body, lambda op: _view_or_copy(op) if _is_ambiguous(op, activity) else [op])


def _splicer(block: Block, origin: Origin) -> Splicer:
    splicer = Splicer()
    splicer.simplify, splicer.origin, splicer.region.block = None, origin, block
    return splicer


def _decide_updates(program: Program) -> None:
    """`s += e` on what may be an array is a rebinding, unless something else could see the write."""
    updates = [op for op in ops(program.body) if op.function is syntax.updated]
    if not updates:
        return
    aliases = Aliases(program, [(op.target, op.args[1]) for op in updates])
    liveness = Liveness(program.body, program.result)
    observed = {aliases[each.var] for each in program.inputs}
    for op in updates:
        found = aliases[op.target]
        alive = (
            var for var in found.members if var is not op.target and liveness.lifetimes[var] & liveness.finished[op]
        )
        if found.world or any(alive):
            observed.add(found)
    replacements: dict[Var, Operand] = {}

    def decide(op: Op) -> Block:
        if op.function is not syntax.updated or aliases[op.target] not in observed:
            return [op]
        splicer = _splicer([], op.origin)
        replacements[op.target] = result = splicer.splice(syntax.updated_in_place, op.args, {})
        result.name = op.target.name
        return splicer.region.block

    rewrite(program.body, decide)
    replace_everywhere(program, replacements)


def _protect_arguments(program: Program) -> None:
    """An argument that is written is copied first, and must not overlap another input."""
    aliases = Aliases(program)
    present = {target for op in program.body if isinstance(op, Op) for target in op.targets}
    inputs = [each for each in program.inputs if each.var in present and each.var.kind.reference and not each.shared]
    # An unknown one is a container or an attribute that the function changes, which is a side effect like any other.
    inputs = [each for each in inputs if each.var.kind != UNKNOWN]
    changed = [e for e in inputs if aliases[e.var].written or aliases[e.var].grown or aliases[e.var].replaced]
    if not changed:
        return
    sources = {*(each.var for each in inputs), *program.differentiated}
    end = 1 + max(i for i, statement in enumerate(program.body) if sources.intersection(results(statement)))
    prologue, program.body = program.body[:end], program.body[end:]
    added: Block = []
    copies: dict[Var, Operand] = {}
    program.repeatable &= all(each.argument for each in changed)
    for each in changed:
        # What may share memory with a global counts as written, even if nothing here writes it.
        writers = (op.origin.position for op in ops(program.body) if _writes(op, aliases, each.var))
        splicer = _splicer(added, Origin(next(writers, program.position), Phase.SUPPORT))
        others = {other.text: other.var for other in inputs if other is not each}
        if others and aliases[each.var].written:
            splicer.emit(checks.check_separate, (each.text, each.var, others), effect=Effect.ORDERED)
        if each.argument:
            source = next((op.target for op in ops(prologue) if op.args[:1] == (each.var,)), each.var)
            splicer.origin = Origin(program.position, Phase.PRIMAL)
            copies[source] = copy = splicer.copy(buffers.private_copy, source)
            copy.name, program.copies[source] = source.name, copy
    replace_everywhere(program, copies)
    program.body = prologue + added + program.body


def _writes(op: Op, aliases: Aliases, var: Var) -> bool:
    if op.effect is Effect.WRITES:
        return aliases[op.args[0]] is aliases[var]
    return op.effect is Effect.ANYTHING and aliases[var].world


def _checked_for_rounding(op: Op, activity: Activity) -> Block:
    """Where a dtype is known only at run time, a conversion to integers would drop the derivative unseen."""
    if not op.template or not activity.passes_through(op):
        return [op]
    writes = op.effect is Effect.WRITES
    converts = isinstance(op.template.bind(op.args, op.kwargs).get("dtype"), Var)
    if not (converts or (writes and activity.varied(op.args[-1]))):
        return [op]
    target = op.args[0] if writes else op.targets[0]
    if not any(number.rank >= 0 and not number.inexact for number in target.kind.numbers):
        return [op]
    splicer = _splicer([op], op.origin.within(Phase.SUPPORT))
    splicer.call(checks.check_inexact, target)
    return splicer.region.block


def _may_overlap(target: Var, value: Operand, aliases: Aliases) -> bool:
    return isinstance(value, Var) and value.kind.ndim in (1, None) and aliases[value] is aliases[target]


def _checks_in_vain(op: Op, aliases: Aliases) -> bool:
    return op.function is checks.check_assignment and not _may_overlap(op.args[0], op.args[-1], aliases)


def _checked_for_overlap(op: Op, aliases: Aliases) -> Block:
    """NumPy assigns one vector to another without a copy, and with unequal strides it can read what it just wrote."""
    if op.function is not syntax.store or not _may_overlap(op.args[0], value := op.args[-1], aliases):
        return [op]
    read = value.op
    is_view = read is None or read.aliasing is not Aliasing.NEVER or read.function is syntax.element
    alike = (
        read
        and read.function is syntax.item
        and read.args[0] is op.args[0]
        and _steps(read.args[1]) == _steps(op.args[1])
    )
    if alike or not is_view:
        return [op]
    splicer = _splicer([], op.origin.within(Phase.SUPPORT))
    splicer.emit(checks.check_assignment, op.args, effect=Effect.ORDERED)
    return [*splicer.region.block, op]


def _steps(index: Operand) -> list[Operand]:
    """Equal for two indices that take the same stride from an array."""
    parts = index if isinstance(index, tuple) else (index,)
    return [
        (i, frozen(part.step if isinstance(part, slice) else part))
        for i, part in enumerate(parts)
        if not operand_kind(part).integer
    ]


def _is_ambiguous(op: Op, activity: Activity) -> bool:
    has_rule = op.template is not None and op.template.style is Style.LINEAR
    return has_rule and op.aliasing is Aliasing.SOMETIMES and activity.shadowed(op.target)


def _view_or_copy(op: Op) -> Block:
    """Run the operation, look whether it made a view, and go on with one of two unambiguous versions."""

    def version(aliasing: Aliasing, kind: Kind) -> Op:
        var = Var(kind)
        var.op = dataclasses.replace(op, targets=(var,), aliasing=aliasing, effect=Effect.NONE)
        return var.op

    kind = op.target.kind
    if op.function is unbroadcast and kind.array:
        # Derivative code never relies on this being a view.
        either = version(Aliasing.NEVER, kind)
        op.target.op = Op((op.target,), np.copy, (either.target,), {}, op.origin, templates_of(np.copy)[0])
        return [either, op.target.op]
    arrays = Kind.of(*(number for number in kind.numbers if number.rank >= 0)) if kind.numeric else kind
    probe, view, copy = version(Aliasing.NEVER, kind), version(Aliasing.ALWAYS, arrays), version(Aliasing.NEVER, kind)
    splicer = _splicer([probe], op.origin)
    shares = splicer.raw(np.may_share_memory, (probe.target, op.args[0]), Kind.of(Number(bool)))
    shares.name = "is_view"
    merge = Merge(op.target, view.target, copy.target)
    op.target.op = None
    return [*splicer.region.block, If(truth(splicer, shares), [view], [copy], [merge], op.origin)]
