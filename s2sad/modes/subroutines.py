"""The derivative of a function that is called and not inlined.

It gives its results and a local function: its pullback in reverse mode, and its pushforward in forward mode.
The caller keeps that function like any other value, and calls it in its own derivative sweep.
"""

from __future__ import annotations

from collections.abc import Iterator

from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Operand, Origin, Phase, Program, Pullback, Subroutine, Symbol, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.modes.forward import Forward
from s2sad.modes.prepare import prepare
from s2sad.modes.reverse import Reverse
from s2sad.modes.splicer import Splicer, derivative_kind, name_after
from s2sad.templates import syntax


def subroutines_of(program: Program) -> Iterator[Subroutine]:
    """Each subroutine that a program reaches, once."""
    seen: set[Subroutine] = set()
    pending = [program]
    while pending:
        for op in ops(pending.pop().body):
            if isinstance(op.function, Subroutine) and op.function not in seen:
                seen.add(op.function)
                yield op.function
                pending.append(op.function.program)


def _given(code: Splicer, primal: Operand, parameter: str, position: int) -> Var:
    kind = derivative_kind(operand_kind(primal))
    given: Var = code.emit(syntax.identity, (Symbol(f"{parameter}[{position}]"),), kind=kind)
    given.extent = primal.extent if isinstance(primal, Var) else given.extent
    name_after(given, primal)
    return given


def differentiate_subroutine(program: Program, *, forward: bool) -> None:
    """The local function has a place for each varied argument and each result, with zeros for what is inactive."""
    program.deferred = True
    prepare(program, lambda: program.result)
    parameter = "tangents" if forward else "cotangents"
    while parameter in program.parameters:
        parameter += "_"
    block, result = _push(program, parameter) if forward else _pull(program, parameter)
    local = Pullback(Var(UNKNOWN, "pushforward" if forward else "pullback"), parameter, block, result, Origin())
    program.body.append(local)
    program.result = (*program.result, local.var)


def _pull(program: Program, parameter: str) -> tuple[Block, Operand]:
    sweep = Reverse(program, program.result)
    with sweep.code.writing(sweep.backward, Origin(None, Phase.ADJOINT)) as block:
        for i, output in enumerate(program.result):
            sweep.accumulate(output, _given(sweep.code, output, parameter, i))
        sweep.run()
        return block, tuple(map(sweep.take_or_zeros, program.differentiated))


def _push(program: Program, parameter: str) -> tuple[Block, Operand]:
    sweep = Forward(program, program.result)
    with sweep.code.writing([], Origin(None, Phase.TANGENT)) as block:
        for i, var in enumerate(program.differentiated):
            sweep.define(var, _given(sweep.code, var, parameter, i))
        sweep.run()
        return block, tuple(map(sweep.held, program.result))
