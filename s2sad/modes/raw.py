"""Derivative sweeps for callers that supply and collect derivatives as they are, unchecked and possibly None."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterable
from typing import NamedTuple

from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Operand, Origin, Phase, Program, Pullback, Symbol, Var
from s2sad.ir.walk import operand_kind
from s2sad.modes.forward import Forward
from s2sad.modes.interleaving import interleaved
from s2sad.modes.reverse import Reverse
from s2sad.modes.splicer import Splicer, derivative_kind, name_after, shadow_kind
from s2sad.templates import buffers, syntax

PULLBACK, PUSHFORWARD = "pullback", "pushforward"


class Linear(NamedTuple):
    """A derivative sweep that is not yet part of its program."""

    name: str
    parameter: str
    body: Block
    result: Operand

    def inline(self, program: Program) -> Operand:
        forward = self.name == PUSHFORWARD
        program.body = interleaved(program.body, self.body) if forward else program.body + self.body
        program.directions += [self.parameter] * bool(self.parameter)
        return self.result

    def local(self, program: Program) -> Var:
        """As a function, to be called later."""
        program.body.append(Pullback(var := Var(UNKNOWN, self.name), self.parameter, self.body, self.result, Origin()))
        return var


def free_name(program: Program, name: str) -> str:
    while name in (*program.parameters, *program.directions, *program.roots) or keyword.iskeyword(name):
        name += "_"
    return name


def _given(code: Splicer, primals: Iterable[Operand], parameter: str, *, exact: bool) -> list[Var]:
    found = []
    for position, primal in enumerate(primals):
        kind = operand_kind(primal)
        kind = shadow_kind(kind) if exact and kind.array and kind.ndim else derivative_kind(kind)
        given: Var = code.emit(syntax.identity, (Symbol(f"{parameter}[{position}]"),), kind=kind)
        given.extent = primal.extent if isinstance(primal, Var) else given.extent
        name_after(given, primal)
        found.append(given)
    return found


def pullback(program: Program, outputs: tuple[Operand, ...], *, dense: bool) -> Linear:
    """A `dense` sweep gives zeros in place of None. The others are given arrays of just their primals' dtypes."""
    sweep, parameter = Reverse(program, outputs), free_name(program, "cotangents")
    with sweep.code.writing(sweep.backward, Origin(None, Phase.ADJOINT)) as block:
        for output, given in zip(outputs, _given(sweep.code, outputs, parameter, exact=not dense), strict=True):
            sweep.accumulate(output, given)
        sweep.run()
        take: Callable[[Var], Operand] = sweep.take_or_zeros if dense else sweep.take
        return Linear(PULLBACK, parameter, block, tuple(map(take, program.differentiated)))


def pushforward(program: Program, outputs: tuple[Operand, ...], *, dense: bool) -> Linear:
    sweep, parameter = Forward(program, outputs), free_name(program, "tangents")
    with sweep.code.writing([], Origin(None, Phase.TANGENT)) as block:
        inputs = program.differentiated
        for var, given in zip(inputs, _given(sweep.code, inputs, parameter, exact=not dense), strict=True):
            # The recorder has only a 0.0 for an array in a list that it does not track.
            if var.kind.sequence and any(item.may_be_array for item in var.kind.sequence.items):
                given = sweep.code.raw(buffers.derivative_like, (given, var), given.kind)
            sweep.define(var, given)
        sweep.run()
        return Linear(PUSHFORWARD, parameter, block, tuple(map(sweep.held if dense else sweep.tangent, outputs)))
