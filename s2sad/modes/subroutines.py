"""The derivative of a function that is called and not inlined.

It gives its results and a local function: its pullback in reverse mode, and its pushforward in forward mode.
The caller keeps that function like any other value, and calls it in its own derivative sweep.
"""

from __future__ import annotations

from collections.abc import Iterator

from s2sad.ir.nodes import Program, Subroutine
from s2sad.ir.walk import ops
from s2sad.modes import raw
from s2sad.modes.prepare import as_primal, prepare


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


def differentiate_subroutine(program: Program, *, forward: bool) -> None:
    """The local function has a place for each varied argument and each result, with zeros for what is inactive."""
    program.deferred = True
    with as_primal(program):
        prepare(program, lambda: program.result)
        sweep = (raw.pushforward if forward else raw.pullback)(program, program.result, dense=True)
    program.result = (*program.result, sweep.local(program))
