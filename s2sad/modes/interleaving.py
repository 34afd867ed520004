"""Move the tangent of each loop into that loop, so that forward mode keeps nothing from one step to the next.

for i in steps: x = f(x)                ->    for i in steps: x, dx = f(x), df(x) * dx
for i in steps: dx = df(x[i]) * dx
"""

from __future__ import annotations

from s2sad.ir.nodes import Block, If, Loop
from s2sad.ir.walk import statements


def interleaved(primal: Block, tangent: Block) -> Block:
    places = {statement: i for i, statement in enumerate(primal)}
    merged: Block = []
    waiting: Block = []
    done = 0
    for statement in tangent:
        if not (isinstance(statement, If | Loop) and statement.mirror and _loops(statement)):
            waiting.append(statement)
            continue
        place = places[statement.mirror]
        merged += [*primal[done:place], *waiting, _absorbed(statement)]
        waiting, done = [], place + 1
    return [*merged, *primal[done:], *waiting]


def _loops(statement: If | Loop) -> bool:
    return any(isinstance(each, Loop) and (each.body or each.carried) for each in statements([statement]))


def _absorbed(tangent: If | Loop) -> If | Loop:
    assert tangent.mirror
    if isinstance(tangent, If):
        tangent.mirror.then = interleaved(tangent.mirror.then, tangent.then)
        tangent.mirror.orelse = interleaved(tangent.mirror.orelse, tangent.orelse)
        tangent.mirror.merges += tangent.merges
    else:
        tangent.mirror.body = interleaved(tangent.mirror.body, tangent.body)
        tangent.mirror.carried += tangent.carried
    return tangent.mirror
