"""Derivative programs for the general path's recorder, which supplies and collects raw derivatives itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from s2sad.analyses.activity import Activity
from s2sad.analyses.aliases import Aliases
from s2sad.errors import DifferentiationError
from s2sad.ir.nodes import Operand, Origin, Phase, Program, Symbol, Var
from s2sad.ir.walk import map_vars, operand_kind, rewrite, vars_in
from s2sad.modes import raw
from s2sad.modes.entries import can_push, finish
from s2sad.modes.prepare import as_primal, prepare
from s2sad.modes.splicer import Splicer
from s2sad.registry import Style
from s2sad.request import Mode
from s2sad.templates import buffers, checks, sequences


@dataclass(frozen=True)
class Summary:
    """The program gives (result, new values of the written inputs, carriers, pullback or tangents).

    Its derivative goes from the tracked inputs to the written inputs that are tracked afterwards, followed by
    the carriers: the numbers and arrays in the result that have a derivative.
    """

    inputs: tuple[str, ...]
    tracked: tuple[int, ...]
    written: tuple[int, ...]
    written_tracked: tuple[int, ...]
    outside: tuple[int, ...]
    """The arrays that it finds in globals and closures."""
    repeatable: bool


def differentiate_for_recorder(program: Program, mode: Mode, *, overlap: bool) -> Summary:
    program.deferred = mode is not Mode.TANGENT
    with as_primal(program):
        summary, outputs = _summarise(program, overlap)
        pushes = mode is Mode.TANGENT or (mode is Mode.LINEAR and can_push(program))
        push = raw.pushforward(program, outputs, dense=False) if pushes else None
        pull = raw.pullback(program, outputs, dense=False) if program.deferred else None
    if mode is Mode.LINEAR:
        derivative: Operand = tuple(sweep and sweep.local(program) for sweep in (push, pull))
    else:
        derivative = push.inline(program) if push else pull and pull.local(program)
    program.result = (*program.result, derivative)
    finish(program, mode)
    return summary


def derivative_alone(program: Program, mode: Mode, *, overlap: bool) -> list[str]:
    """Rewrite a program to give only its raw tangents or adjoints, in a form that can be differentiated again.

    Gives the texts by which it reads its directions. The adjoint of a list becomes one vector.
    """
    with as_primal(program):
        summary, outputs = _summarise(program, overlap)
        sweep = (raw.pushforward if mode is Mode.TANGENT else raw.pullback)(program, outputs, dense=False)
    found, code = sweep.inline(program), Splicer()
    with code.writing(program.body, Origin(None, Phase.ADJOINT)):
        program.result = tuple(
            code.splice(sequences.as_vector, (d,), {}) if operand_kind(d).sequence else d for d in found
        )
    finish(program, mode, nested=True)
    return [f"{sweep.parameter}[{i}]" for i in range(len(summary.tracked if mode is Mode.TANGENT else outputs))]


def _summarise(program: Program, overlap: bool) -> tuple[Summary, tuple[Var, ...]]:
    program.guards = []
    outside = tuple(i for i, each in enumerate(program.inputs) if not each.argument and each.var.kind.array)
    for each in program.inputs:
        each.argument = True
    prepare(program, lambda: (program.result, tuple(program.copies.values())))
    if overlap:
        rewrite(program.body, lambda op: [] if op.function is checks.check_separate else [op])
    inputs = [each.var for each in program.inputs]
    finals = tuple(program.copies.values())
    _require_storable(program)
    originals = {program.copies[each.var]: Symbol(each.text) for each in program.inputs if each.var in program.copies}
    activity = Activity(program, Aliases(program), (program.result, finals))
    result, carriers = _with_fresh_scalars(program, map_vars(lambda v: originals.get(v, v), program.result), activity)
    outputs = (*filter(activity.active, finals), *carriers)
    program.result = (result, finals, carriers)
    summary = Summary(
        tuple(each.text for each in program.inputs),
        tuple(map(inputs.index, program.differentiated)),
        tuple(map(inputs.index, program.copies)),
        tuple(inputs.index(var) for var, copy in program.copies.items() if activity.active(copy)),
        outside,
        program.repeatable,
    )
    return summary, outputs


def _require_storable(program: Program) -> None:
    aliases, copies = Aliases(program), list(program.copies.values())
    written = {aliases[copy] for copy in copies}
    problem = ""
    if any(not copy.kind.array for copy in copies):
        problem = "it changes a list that it is given"
    elif copies and not program.repeatable:
        problem = "it both writes its arguments and has other effects"
    elif any(aliases[var] in written and var not in copies for var in vars_in(program.result)):
        problem = "it returns a view of an argument that it writes"
    if problem:
        raise DifferentiationError(problem, program.position)


def _with_fresh_scalars(program: Program, result: Operand, activity: Activity) -> tuple[Operand, tuple[Var, ...]]:
    """A scalar is tracked by its identity, so it must be an object that nothing else is."""
    code, carriers = Splicer(), {}
    for var in filter(activity.active, vars_in(result)):
        if not var.kind.numeric:
            raise DifferentiationError("it returns a list or an object that is made at run time", program.position)
        op = var.op
        computed = op and op.template and op.template.style is Style.ELEMENTWISE and _always_makes_a_number(op.function)
        with code.writing(program.body, Origin(program.position)):
            carriers[var] = var if var.kind.array or computed else code.apply(buffers.distinct, var)
    return map_vars(lambda var: carriers.get(var, var), result), tuple(carriers.values())


def _always_makes_a_number(function: object) -> bool:
    name = getattr(function, "__name__", "")
    return isinstance(function, np.ufunc) or name in ("add", "sub", "mul", "truediv", "neg", "sin", "cos", "exp")
