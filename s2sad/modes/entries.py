"""The three derivative programs: value and gradient, value and pullback, value and tangent."""

from __future__ import annotations

from s2sad.ir.hints import hint_of
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Effect, Operand, Origin, Phase, Program, Pullback, Record, Symbol, Var
from s2sad.ir.walk import map_leaves, map_vars, operand_kind, ops
from s2sad.modes.forward import Forward
from s2sad.modes.prepare import prepare
from s2sad.modes.reverse import Reverse
from s2sad.modes.splicer import Splicer, derivative_kind, name_after
from s2sad.modes.stacks import connect_sweeps
from s2sad.modes.subroutines import differentiate_subroutine, subroutines_of
from s2sad.request import Mode
from s2sad.templates import buffers, checks
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.passes import tidy

COTANGENT = "cotangent"


def differentiate(program: Program, mode: Mode, *, has_aux: bool = False, single: bool = False) -> None:
    """Rewrite a program into its derivative. With `single`, one gradient is returned bare and not in a tuple."""
    if has_aux and not (isinstance(program.result, tuple | list) and len(program.result) == 2):
        if not program.always_raises:
            raise TypeError(f"with has_aux=True, {program.name} must return a pair: (value, auxiliary data)")
        program.result = (program.result, None)

    def outputs() -> Operand:
        return program.result[0] if has_aux else program.result

    program.deferred = mode is Mode.PULLBACK
    prepare(program, outputs)
    if isinstance(outputs(), Var) and not outputs().name:
        outputs().name = "value"
    forward = mode is Mode.TANGENT
    derivative = _tangent(program, outputs()) if forward else _adjoints(program, outputs(), mode, single)
    program.result = (program.result, derivative)
    finish(program)


def finish(program: Program) -> None:
    """Differentiate the subroutines too, then tidy each function and connect its sweeps."""
    forward = any(op.origin.phase is Phase.TANGENT for op in ops(program.body))
    programs = [program]
    for subroutine in subroutines_of(program):
        differentiate_subroutine(subroutine.program, forward=forward)
        programs.append(subroutine.program)
    for each in programs:
        each.differentiated = {}
        tidy(each)
        connect_sweeps(each)
        remove_dead_code(each)


def new_parameter(program: Program, name: str) -> str:
    while name in program.parameters or name in program.roots:
        name += "_"
    program.directions.append(name)
    return name


def _adjoints(program: Program, outputs: Operand, mode: Mode, single: bool) -> Operand:
    if mode is Mode.GRADIENT:
        _require_real_scalar(program, outputs)
    sweep = Reverse(program, outputs)
    code, origin = sweep.code, Origin(None, Phase.ADJOINT)
    with code.writing(sweep.backward, origin):
        if mode is Mode.GRADIENT:
            sweep.accumulate(outputs, 1.0)
        else:
            for var, direction in _directions(code, outputs, new_parameter(program, COTANGENT)):
                sweep.accumulate(var, direction)
        sweep.run()
        code.origin = origin
        gradients = tuple(map_vars(lambda var: _named(code.finished(sweep.take(var), var), var), program.wrt).values())
    result = gradients[0] if single else gradients
    if mode is not Mode.PULLBACK:
        program.body += sweep.backward
        return result
    pullback = Pullback(Var(UNKNOWN, "pullback"), program.directions.pop(), sweep.backward, result, Origin())
    program.body.append(pullback)
    return pullback.var


def _named(d: Operand, primal: Operand) -> Operand:
    if isinstance(d, Var) and isinstance(primal, Var) and not d.name:
        d.hint, d.namesake = f"d{hint_of(primal)}", ("d", primal)
    return d


def _require_real_scalar(program: Program, output: Operand) -> None:
    kind = operand_kind(output)
    possible = kind.unknown or any(n.dtype.kind != "c" and (n.rank <= 0 or kind.ndim is None) for n in kind.numbers)
    if not possible or isinstance(output, dict | Record):
        what = type(output).__name__ if isinstance(output, tuple | list | dict) else kind
        raise TypeError(
            f"a gradient needs a real scalar output, but {program.name} ({program.position}) returns {what}: "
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


def _tangent(program: Program, outputs: Operand) -> Operand:
    sweep = Forward(program, outputs)
    code, origin = sweep.code, Origin(None, Phase.TANGENT)
    names = {name: new_parameter(program, f"d{name}") for name in program.wrt}
    block: Block = []
    with code.writing(block, origin):
        for var, (name, steps) in program.differentiated.items():
            sweep.define(var, _direction(code, var, names[name] + steps))
        sweep.run()
        code.origin = origin
        result = map_leaves(lambda leaf: _named(code.finished(sweep.tangent(leaf), leaf), leaf), outputs)
    program.body += block
    return result
