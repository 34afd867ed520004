"""Compute each repeated expression once, where neither its inputs nor its result can change."""

from __future__ import annotations

from collections import ChainMap
from typing import Any

from s2sad.analyses.aliases import Aliases
from s2sad.ir.nodes import Block, Effect, Op, Operand, Phase, Program, Var
from s2sad.ir.walk import blocks, frozen, reads, replace_reads, resolver
from s2sad.templates import buffers, syntax
from s2sad.tidy.dead_code import replace_everywhere
from s2sad.tidy.metadata import is_metadata

DISTINCT = (buffers.owned, buffers.box, buffers.zeros_for, syntax.pack, syntax.new_stack, syntax.identity)
"""Their point is to make something that no other variable has."""


def share_common_expressions(program: Program) -> None:
    aliases = Aliases(program)
    replacements: dict[Var, Operand] = {}
    resolve = resolver(replacements)

    def shareable(op: Op) -> bool:
        if op.effect > Effect.RAISES or op.template is None or not op.targets or op.function in DISTINCT:
            return False
        return is_metadata(op) or not any(map(aliases.may_change, (*reads(op), *op.targets)))

    def visit(block: Block, known: ChainMap[Any, Op]) -> None:
        kept = []
        for statement in block:
            replace_reads(statement, resolve)
            for inner in blocks(statement):
                visit(inner, known.new_child())
            if isinstance(statement, Op) and shareable(statement):
                first = known.setdefault(
                    (statement.function, frozen((*statement.args, *statement.kwargs.items())), len(statement.args)),
                    statement,
                )
                if first is not statement and not _is_the_users_own(statement):
                    replacements.update(zip(statement.targets, first.targets, strict=True))
                    for old, new in zip(statement.targets, first.targets, strict=True):
                        new.name = new.name or (old.name if first.origin.phase is statement.origin.phase else "")
                    continue
            kept.append(statement)
        block[:] = kept

    visit(program.body, ChainMap())
    replace_everywhere(program, replacements)


def _is_the_users_own(op: Op) -> bool:
    """The user's lines stay as they were written: two results must stay two arrays, and `i - 1` reads best in place."""
    return op.origin.phase is Phase.PRIMAL and not is_metadata(op)
