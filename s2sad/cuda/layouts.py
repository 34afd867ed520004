"""Keep NumPy's meaning where a program can tell how its arrays lie in memory, or whether they share it.

CuPy's elementwise results are always in C order, and some of its functions give back their argument.

y = 2 * x            ->    y = laid_out_like(2 * x, x)
y = np.roll(x, k)    ->    y = apart_from(np.roll(x, k), x)
"""

from __future__ import annotations

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.aliases import Aliases
from s2sad.cuda.porting import APART_FROM, RuntimeFunction
from s2sad.frontend.externals import library_of
from s2sad.ir.nodes import Block, Effect, Op, Phase, Program, Var
from s2sad.ir.walk import blocks, leaves, ops, reads
from s2sad.registry import Aliasing, Style

LAID_OUT_LIKE = RuntimeFunction("laid_out_like")
BY_LAYOUT = {"K", "A", "strides", "flags", "view", "as_strided", "is_column_major", "axes_in_memory"}
BY_LAYOUT |= {"may_share_memory"}


def depends_on_layout(program: Program, aliases: Aliases) -> bool:
    def tells(op: Op) -> bool:
        if op.template and op.template.by_layout and any(aliases[var].written for var in op.targets):
            return True
        words = {leaf for leaf in leaves((op.args, op.kwargs)) if isinstance(leaf, str)}
        words.add(getattr(op.function, "__name__", ""))
        return op.function is not np.copy and not words.isdisjoint(BY_LAYOUT)

    return any(map(tells, ops(program.body)))


def keep_layouts(program: Program, *, is_pair: bool) -> None:
    """What a pair of the general path gives, its caller may write or look at."""
    aliases = Aliases(program)
    layouts_show = is_pair or depends_on_layout(program, aliases)

    def repair_for(op: Op) -> RuntimeFunction | None:
        if not (op.template and len(op.targets) == 1 and op.target.kind.array and _arrays_of(op)):
            return None
        if op.function in (*pointwise.CONVERSIONS, np.array, np.asarray):
            return None
        if op.template.style is Style.ELEMENTWISE or pointwise.is_pointwise(op):
            has_order = op.origin.phase is Phase.PRIMAL and op.target.kind.ndim not in (0, 1)
            return LAID_OUT_LIKE if layouts_show and has_order and _is_new(op) else None
        may_change = is_pair or any(aliases[var].written for var in (op.target, *_arrays_of(op)))
        return APART_FROM if may_change and _is_new(op) and library_of(op.function) in ("numpy", "scipy") else None

    def repair(block: Block) -> None:
        for statement in list(block):
            for inner in blocks(statement):
                repair(inner)
            if isinstance(statement, Op) and (function := repair_for(statement)):
                target, raw = statement.target, Var(statement.target.kind)
                raw.op, raw.hint, statement.targets = statement, target.hint or target.name, (raw,)
                operands = (raw, *_arrays_of(statement))
                target.op = Op((target,), function, operands, {}, statement.origin, effect=Effect.ORDERED)
                block.insert(block.index(statement) + 1, target.op)

    repair(program.body)


def _arrays_of(op: Op) -> list[Var]:
    return [var for var in dict.fromkeys(reads(op)) if var.kind.may_be_array]


def _is_new(op: Op) -> bool:
    return op.aliasing is Aliasing.NEVER and op.template is not None and op.template.aliasing is Aliasing.NEVER
