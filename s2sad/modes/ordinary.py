"""Make derivative code look like a user's, so that it can be differentiated again.

for i in reversed(range(n)):    ->    for i in range(n - 1, -1, -1):
    kept = x if test else None      ->    kept = x if test else np.zeros(0)
"""

from __future__ import annotations

import operator

import numpy as np

from s2sad.ir.kinds import ANY_RANK, SCALAR, Kind
from s2sad.ir.nodes import Block, If, Loop, Operand, Phase
from s2sad.ir.walk import blocks
from s2sad.modes.splicer import Splicer
from s2sad.templates import syntax


def make_ordinary(block: Block) -> None:
    """Also forgets which statement each mirrors, since the sweeps are connected by now."""
    before, block[:] = list(block), []
    for statement in before:
        for inner in blocks(statement):
            make_ordinary(inner)
        if isinstance(statement, If | Loop):
            statement.mirror = None
        if isinstance(statement, If):
            _fill_merges(statement)
        if isinstance(statement, Loop) and statement.backwards and statement.bounds:
            code = Splicer()
            with code.writing(block, statement.origin):
                statement.bounds, statement.backwards = _reversed(code, *statement.bounds), False
        block.append(statement)


def _fill_merges(statement: If) -> None:
    """What is kept from one side of a branch is never used after the other, but may be copied or measured."""
    code = Splicer()
    for side in ("then", "orelse"):
        with code.writing(getattr(statement, side), statement.origin.within(Phase.SUPPORT)):
            for merge in statement.merges:
                if getattr(merge, side) is None and not merge.var.kind.optional:
                    setattr(merge, side, _any_of(code, merge.var.kind))


def _any_of(code: Splicer, kind: Kind) -> Operand:
    if (items := kind.sequence) is not None:
        parts = [_any_of(code, item) for item in items.items] if items.fixed else []
        return code.raw(syntax.pack, (parts if items.container is list else tuple(parts),), kind)
    if not kind.numbers:
        return None
    number = kind.numbers[0]
    if number.rank == SCALAR:
        return number.type(0)
    return code.call(np.zeros, (0,) * (1 if number.rank == ANY_RANK else number.rank), number.type)


def _reversed(code: Splicer, start: Operand, stop: Operand, step: Operand) -> tuple[Operand, Operand, Operand]:
    if step != 1:
        # The first value that the range leaves out.
        stop = code.call(operator.add, stop, code.call(operator.mod, code.call(operator.sub, start, stop), step))
    return code.call(operator.sub, stop, step), code.call(operator.sub, start, step), code.call(operator.neg, step)
