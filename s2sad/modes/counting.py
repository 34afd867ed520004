"""Make derivative code look like a user's, so that it can be differentiated again.

for i in reversed(range(n)):    ->    for i in range(n - 1, -1, -1):
"""

from __future__ import annotations

import operator

from s2sad.ir.nodes import Block, If, Loop, Operand
from s2sad.ir.walk import blocks
from s2sad.modes.splicer import Splicer


def count_forwards(block: Block) -> None:
    """Also forgets which statement each mirrors, since the sweeps are connected by now."""
    before, block[:] = list(block), []
    for statement in before:
        for inner in blocks(statement):
            count_forwards(inner)
        if isinstance(statement, If | Loop):
            statement.mirror = None
        if isinstance(statement, Loop) and statement.backwards and statement.bounds:
            code = Splicer()
            with code.writing(block, statement.origin):
                statement.bounds, statement.backwards = _reversed(code, *statement.bounds), False
        block.append(statement)


def _reversed(code: Splicer, start: Operand, stop: Operand, step: Operand) -> tuple[Operand, Operand, Operand]:
    if step != 1:
        # The first value that the range leaves out.
        stop = code.call(operator.add, stop, code.call(operator.mod, code.call(operator.sub, start, stop), step))
    return code.call(operator.sub, stop, step), code.call(operator.sub, start, step), code.call(operator.neg, step)
