"""Let the arrays that a loop makes come from pools, which last as long as the outermost loop."""

from __future__ import annotations

import numpy as np

from s2sad.fusion.builder import allocate, new_array
from s2sad.fusion.lengths import SUPPORT
from s2sad.ir.nodes import Block, Effect, Loop, Op, Operand, Var
from s2sad.ir.walk import blocks, ops, statements, vars_in
from s2sad.native.runtime import memory
from s2sad.templates import syntax


def use_pools(block: Block) -> None:
    before, block[:] = list(block), []
    for statement in before:
        sites = [op for op in ops([statement]) if op.function is allocate] if isinstance(statement, Loop) else []
        if not sites:
            for inner in blocks(statement):
                use_pools(inner)
            block.append(statement)
            continue
        pools = new_array(np.int64, 2, "pools")
        kept = {var: loop for loop in statements([statement]) if isinstance(loop, Loop) for var in _pushed(loop)}
        for site, op in enumerate(sites):
            op.function, op.args = memory.from_pool, (*op.args, pools, site, _trips(kept.get(op.target), op))
        opening = Op((pools,), memory.new_pools, (len(sites),), {}, SUPPORT, effect=Effect.ORDERED)
        block += [opening, statement, Op((), memory.close_pools, (pools,), {}, SUPPORT, effect=Effect.ORDERED)]


def _pushed(loop: Loop) -> list[Var]:
    """What each iteration keeps for the derivative, by itself or as the next value of a carried variable."""
    found = [var for op in loop.body if isinstance(op, Op) and op.function is syntax.push for var in vars_in(op.args)]
    return found + [carry.next for carry in loop.carried if carry.var in found and isinstance(carry.next, Var)]


def _trips(loop: Loop | None, site: Op) -> Operand:
    counted = loop and loop.bounds and loop.bounds[0] in (0, 1) and loop.bounds[2] == 1 and loop.stop is False
    return loop.bounds[1] if loop and loop.bounds and counted and site in loop.body else 1
