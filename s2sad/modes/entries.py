"""The derivative programs: a value with its gradient, its tangent, or the functions that give those."""

from __future__ import annotations

from s2sad.errors import DifferentiationError
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Effect, Operand, Origin, Phase, Program, Record, Rule, Symbol, Var
from s2sad.ir.walk import map_leaves, map_vars, operand_kind, ops
from s2sad.modes.forward import Forward
from s2sad.modes.markers import drop_markers
from s2sad.modes.ordinary import make_ordinary
from s2sad.modes.prepare import as_primal, prepare
from s2sad.modes.raw import PULLBACK, PUSHFORWARD, Linear, free_name
from s2sad.modes.reverse import Reverse
from s2sad.modes.splicer import Splicer, derivative_kind, name_after
from s2sad.modes.stacks import connect_sweeps
from s2sad.modes.subroutines import differentiate_subroutine, subroutines_of
from s2sad.request import Mode, Request
from s2sad.signatures import call_of
from s2sad.templates import buffers, checks
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.passes import tidy


def differentiate(program: Program, request: Request, *, nested: bool = False, pulls: bool = True) -> None:
    """Rewrite a program into its derivative. One that is `nested` can be differentiated again."""
    mode = request.mode
    if request.has_aux and not (isinstance(program.result, tuple | list) and len(program.result) == 2):
        if not program.always_raises:
            raise TypeError(f"with has_aux=True, {program.name} must return a pair: (value, auxiliary data)")
        program.result = (program.result, None)

    def outputs() -> Operand:
        return program.result[0] if request.has_aux else program.result

    program.deferred, program.checkpoint = mode in (Mode.PULLBACK, Mode.LINEAR), request.checkpoint
    with as_primal(program):
        prepare(program, outputs)
        if isinstance(outputs(), Var) and not outputs().name:
            outputs().name = "value"
        if mode is not Mode.VALUE:
            derivative = _derivative(program, outputs(), request, pulls)
            program.result = (program.result, derivative)
    finish(program, mode, nested=nested)


def _derivative(program: Program, outputs: Operand, request: Request, pulls: bool) -> Operand:
    if request.mode is Mode.GRADIENT:
        return _adjoints(program, outputs, "", request.single).inline(program)
    if request.mode is Mode.TANGENT:
        names = {}
        for name in program.wrt:
            names[name] = free_name(program, f"d{name}")
            program.directions.append(names[name])
        return _tangent(program, outputs, "", names).inline(program)
    cotangent, tangents = free_name(program, "cotangent"), free_name(program, "tangents")
    if request.mode is Mode.PULLBACK:
        return _adjoints(program, outputs, cotangent).local(program)
    names = {name: f"{tangents}[{i}]" for i, name in enumerate(program.wrt)}
    push = _tangent(program, outputs, tangents, names) if can_push(program) else None
    pull = _adjoints(program, outputs, cotangent) if pulls or not push else None
    return tuple(sweep and sweep.local(program) for sweep in (push, pull))


def can_push(program: Program) -> bool:
    """A user's backward rule has no forward mode."""
    return not any(isinstance(op.function, Rule) for op in ops(program.body))


def finish(program: Program, mode: Mode, *, nested: bool = False) -> None:
    """Differentiate the subroutines too, then tidy each function and connect its sweeps."""
    programs = [program]
    for subroutine in subroutines_of(program):
        if nested or mode is Mode.LINEAR:
            reason = f"{subroutine.name} cannot be inlined, so it is compiled only for one first derivative at a time"
            raise DifferentiationError(reason, subroutine.program.position)
        differentiate_subroutine(subroutine.program, forward=mode is Mode.TANGENT)
        programs.append(subroutine.program)
    for each in programs:
        each.differentiated = {}
        drop_markers(each)
        tidy(each)
        connect_sweeps(each, separate=nested)
        remove_dead_code(each)
    if nested:
        make_ordinary(program.body)


def _adjoints(program: Program, outputs: Operand, cotangent: str, single: bool = False) -> Linear:
    """Without the name of a cotangent, this is a gradient."""
    if not cotangent:
        _require_real_scalar(program, outputs)
    sweep = Reverse(program, outputs)
    code, origin = sweep.code, Origin(None, Phase.ADJOINT)
    with code.writing(sweep.backward, origin):
        for var, direction in _directions(code, outputs, cotangent) if cotangent else [(outputs, _one(outputs))]:
            sweep.accumulate(var, direction)
        sweep.run()
        code.origin = origin
        gradients = tuple(map_vars(lambda var: _named(code.finished(sweep.take(var), var), var), program.wrt).values())
    return Linear(PULLBACK, cotangent, sweep.backward, gradients[0] if single else gradients)


def _one(output: Operand) -> Operand:
    """A Python float takes the dtype of what it meets, but is rounded to double precision on the way."""
    dtype = operand_kind(output).derivative_dtype
    return dtype.type(1) if dtype is not None and dtype.itemsize > 8 else 1.0


def _named(d: Operand, primal: Operand) -> Operand:
    if isinstance(d, Var) and isinstance(primal, Var) and not d.name:
        d.hint, d.namesake = f"d{hint_of(primal)}", ("d", primal)
    return d


def _require_real_scalar(program: Program, output: Operand) -> None:
    kind = operand_kind(output)
    possible = kind.unknown or any(n.dtype.kind != "c" and (n.rank <= 0 or kind.ndim is None) for n in kind.numbers)
    if not possible or isinstance(output, dict | Record):
        what = type(output).__name__ if isinstance(output, tuple | list | dict) else kind
        subject = "the function" if program.name == call_of.__name__ else f"{program.name} ({program.position})"
        raise TypeError(
            f"a gradient needs a real scalar output, but {subject} returns {what}: "
            "use vjp or jvp for other outputs, or has_aux=True to return more beside the scalar"
        )
    if kind.ndim != 0 or kind.may_be_complex or kind.optional:
        code = Splicer()
        with code.writing(program.body, Origin(None, Phase.SUPPORT)):
            code.emit(checks.check_real_scalar, (output,), effect=Effect.ORDERED)


def _direction(code: Splicer, primal: Var, text: str) -> Var:
    kind = derivative_kind(primal.kind)
    exact = primal.kind.array and primal.kind.dtype is not None and primal.kind.ndim
    direction: Var = code.raw(
        buffers.direction_like, (primal, Symbol(text), text), primal.kind if exact else kind, effect=Effect.RAISES
    )
    direction.extent = primal.extent
    name_after(direction, primal)
    return direction


def _directions(code: Splicer, primal: Operand, text: str) -> list[tuple[Var, Var]]:
    """Each variable in a structure, with the part of the caller's direction that belongs to it."""
    if isinstance(primal, Var):
        carries = primal.kind.inexact and (primal.kind.numbers or primal.kind.sequence)
        return [(primal, _direction(code, primal, text))] if carries else []
    if isinstance(primal, Record):
        return [pair for name, part in primal.fields.items() for pair in _directions(code, part, f"{text}.{name}")]
    if not isinstance(primal, tuple | list | dict):
        return []
    code.emit(checks.check_structure, (text, Symbol(text), len(primal)), effect=Effect.ORDERED)
    parts = primal.items() if isinstance(primal, dict) else enumerate(primal)
    return [pair for key, part in parts for pair in _directions(code, part, f"{text}[{key!r}]")]


def _tangent(program: Program, outputs: Operand, parameter: str, names: dict[str, str]) -> Linear:
    sweep = Forward(program, outputs)
    code, origin = sweep.code, Origin(None, Phase.TANGENT)
    with code.writing([], origin) as block:
        for var, (name, steps) in program.differentiated.items():
            sweep.define(var, _direction(code, var, names[name] + steps))
        sweep.run()
        code.origin = origin
        result = map_leaves(lambda leaf: _named(code.finished(sweep.tangent(leaf), leaf), leaf), outputs)
    return Linear(PUSHFORWARD, parameter, block, result)
