"""A pair's computation as a function of its inputs alone, whose derivative is again such a function."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import Call
from s2sad.general.pairs import Pair, print_pair
from s2sad.generated import FUNCTION_PARAMETER
from s2sad.ir.clone import cloned
from s2sad.ir.nodes import Input, Op, Origin, Program, Rule, Symbol
from s2sad.ir.walk import leaves, ops
from s2sad.loading import Loaded
from s2sad.modes.prepare import prepare
from s2sad.modes.recorded import derivative_alone, differentiate_for_recorder
from s2sad.pipeline import compiling, derive_with
from s2sad.request import Mode
from s2sad.templates import buffers, syntax

T = TypeVar("T")
KERNELS: dict[int, tuple[Pair, Kernel | DifferentiationError]] = {}
"""By the identity of a pair, which is kept alive."""


class Kernel:
    def __init__(self, program: Program, values: list[str], overlap: bool) -> None:
        """`values` has the text by which the program reads each value that the kernel will be given."""
        names = {text: f"x{i}" for i, text in enumerate(values)}
        reads = [op for op in program.body if isinstance(op, Op) and _text_read_by(op) in names]
        known = {each.var: each.tracked for each in program.inputs}
        program.body = [*reads, *(statement for statement in program.body if statement not in reads)]
        program.parameters, program.directions, program.inputs = [*names.values(), FUNCTION_PARAMETER], [], []
        for op in reads:
            op.args, op.origin = (Symbol(name := names[_text_read_by(op)]),), Origin(program.position)
            program.inputs.append(Input(op.target, name, True, tracked=known.get(op.target, op.target.kind.inexact)))
        program.differentiated = {each.var: (each.text, "") for each in program.inputs if each.tracked}
        self.program, self.overlap = program, overlap
        self._made: dict[Any, Any] = {}

    def _once(self, key: Any, make: Callable[[Program], T]) -> T:
        if key not in self._made:
            with compiling():
                try:
                    self._made[key] = make(cloned(self.program))
                except DifferentiationError as refusal:
                    self._made[key] = refusal.copy()
        if isinstance(found := self._made[key], DifferentiationError):
            raise found.copy()
        return found  # type: ignore[no-any-return]

    def pair(self, mode: Mode) -> Pair:
        def make(program: Program) -> Pair:
            summary = differentiate_for_recorder(program, mode, overlap=self.overlap)
            positions = [program.parameters.index(text) for text in summary.inputs]
            pair = Pair(Loaded(print_pair(program, mode)), summary, lambda *xs: tuple(xs[i] for i in positions), False)
            KERNELS[id(pair)] = pair, self
            return pair

        return self._once((Pair, mode), make)

    def derivative(self, mode: Mode) -> Kernel:
        """From this one's inputs and its tangents or cotangents, to the derivatives that those give."""

        def make(program: Program) -> Kernel:
            values = [each.text for each in program.inputs]
            return Kernel(program, values + derivative_alone(program, mode, overlap=self.overlap), overlap=False)

        return self._once((Kernel, mode), make)


def _text_read_by(op: Op) -> str:
    return op.args[0].text if op.function is syntax.identity and isinstance(op.args[0], Symbol) else ""


def kernel_of(pair: Pair, call: Callable[[], Call], *, overlap: bool) -> Kernel:
    if id(pair) not in KERNELS:
        try:
            KERNELS[id(pair)] = pair, _lowered(call(), overlap)
        except DifferentiationError as refusal:
            KERNELS[id(pair)] = pair, refusal.copy()
    if isinstance(found := KERNELS[id(pair)][1], DifferentiationError):
        raise found.copy()
    return found


def _lowered(call: Call, overlap: bool) -> Kernel:
    programs: list[Program] = []

    def keep(program: Program) -> None:
        programs.append(cloned(program))
        prepare(program, lambda: program.result)

    oracle = call.oracle and dataclasses.replace(call.oracle, for_higher_order=True)
    with compiling():
        derive_with(dataclasses.replace(call, checkpoint=False, oracle=oracle), keep)
    program = programs[-1]
    values = [each.text for each in program.inputs]
    for op in ops(program.body):
        outside = any(isinstance(leaf, Symbol) for leaf in leaves((op.function, op.args, op.kwargs)))
        has_rule = op.function is buffers.joined or isinstance(op.function, Rule)
        if has_rule or not program.repeatable or (outside and _text_read_by(op) not in values):
            reason = "a higher derivative would have to run this again later, when it may do something else"
            raise DifferentiationError(reason, op.origin.position)
    return Kernel(program, values, overlap)
