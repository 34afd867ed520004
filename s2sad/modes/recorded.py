"""Derivative programs for the general path's recorder, which supplies and collects raw derivatives itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from s2sad.analyses.activity import Activity
from s2sad.analyses.aliases import Aliases
from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Operand, Origin, Phase, Program, Pullback, Symbol, Var
from s2sad.ir.walk import map_vars, rewrite, vars_in
from s2sad.modes.entries import finish, new_parameter
from s2sad.modes.forward import Forward
from s2sad.modes.prepare import prepare
from s2sad.modes.reverse import Reverse
from s2sad.modes.splicer import Splicer, derivative_kind, shadow_kind
from s2sad.registry import Style
from s2sad.request import Mode
from s2sad.templates import buffers, checks, syntax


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
    program.deferred, program.guards = mode is Mode.PULLBACK, []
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
    derivative = _pullback(program, outputs) if mode is Mode.PULLBACK else _tangents(program, outputs)
    program.result = (*program.result, derivative)
    finish(program)
    return summary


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


def _given(code: Splicer, primal: Var, parameter: str, position: int) -> Var:
    kind = shadow_kind(primal.kind) if primal.kind.array and primal.kind.ndim else derivative_kind(primal.kind)
    given: Var = code.emit(syntax.identity, (Symbol(f"{parameter}[{position}]"),), kind=kind)
    given.extent = primal.extent
    return given


def _pullback(program: Program, outputs: tuple[Var, ...]) -> Var:
    sweep, parameter = Reverse(program, outputs), new_parameter(program, "cotangents")
    with sweep.code.writing(sweep.backward, Origin(None, Phase.ADJOINT)):
        for i, output in enumerate(outputs):
            sweep.accumulate(output, _given(sweep.code, output, parameter, i))
        sweep.run()
        result = tuple(map(sweep.take, program.differentiated))
    pullback = Pullback(Var(UNKNOWN, "pullback"), program.directions.pop(), sweep.backward, result, Origin())
    program.body.append(pullback)
    return pullback.var


def _tangents(program: Program, outputs: tuple[Var, ...]) -> Operand:
    sweep, parameter = Forward(program, outputs), new_parameter(program, "tangents")
    block: Block = []
    with sweep.code.writing(block, Origin(None, Phase.TANGENT)):
        for i, var in enumerate(program.differentiated):
            sweep.define(var, _given(sweep.code, var, parameter, i))
        sweep.run()
    program.body += block
    return tuple(map(sweep.tangent, outputs))
