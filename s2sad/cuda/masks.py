"""The host waits to learn how many elements a mask selects. A mask that is used again is not searched again.

y = x[mask]; dx[mask] += dy    ->    found = np.nonzero(mask); y = x[selection(x, mask, found)]; ...
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.cuda.porting import RuntimeFunction
from s2sad.cuda.subscripts import BASIC_WRITES, calls_one_of
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Op, Program, Statement, Var
from s2sad.ir.walk import blocks, operand_kind, ops
from s2sad.templates import syntax

SELECTION = RuntimeFunction("selection")
WITHOUT_REPEATS = (syntax.item, *BASIC_WRITES)


def share_masks(program: Program) -> None:
    uses = Counter(mask for op in ops(program.body) if (mask := mask_of(op)))
    if repeated := [mask for mask, count in uses.items() if count > 1]:
        aliases = Aliases(program)
        _share(program.body, {mask: None for mask in repeated if not aliases.may_change(mask)})


def mask_of(statement: Statement) -> Var | None:
    if not (isinstance(statement, Op) and calls_one_of(statement, WITHOUT_REPEATS)):
        return None
    array, index = statement.args[:2]
    is_mask = isinstance(index, Var) and index.kind.ndim and index.kind.letters == {"b"}
    return index if is_mask and operand_kind(array).array else None


def _share(block: Block, searched: dict[Var, Var | None]) -> None:
    """What a block finds is not known after it."""
    changed: Block = []
    for statement in block:
        for inner in blocks(statement):
            _share(inner, dict(searched))
        if isinstance(statement, Op) and (mask := mask_of(statement)) in searched:
            assert mask
            found, index, origin = searched[mask] or Var(UNKNOWN, "found"), Var(UNKNOWN), statement.origin
            changed += [] if searched[mask] else [Op((found,), np.nonzero, (mask,), {}, origin)]
            changed.append(Op((index,), SELECTION, (statement.args[0], mask, found), {}, origin))
            searched[mask], statement.args = found, (statement.args[0], index, *statement.args[2:])
        changed.append(statement)
    block[:] = changed
