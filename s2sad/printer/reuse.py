"""Which arrays are finished with, so that their memory can be freed or written over."""

from __future__ import annotations

import heapq
import itertools
import operator
from collections.abc import Iterator

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.ir.nodes import Block, Op, Operand, Phase, Pullback, Statement, Var
from s2sad.ir.walk import blocks, free_vars, ops, reads_after, results, statements, vars_in
from s2sad.printer.folding import Folding
from s2sad.registry import Aliasing
from s2sad.templates import syntax
from s2sad.templates.broadcast import chain, unbroadcast
from s2sad.templates.quick import dot

FRESH = {operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, operator.matmul, chain, np.zeros}
FRESH |= {np.ndarray.dot, dot}
"""Each gives a writable array that nothing else holds."""
FEWEST_FOLLOWING = 3
"""Nothing is freed so near the end that fewer statements than this follow."""


class Reuse:
    def __init__(self, folding: Folding) -> None:
        program = folding.program
        self._folding, self._aliases = folding, Aliases(program)
        self._makers = {var: each for each in statements(program.body) for var in results(each)}
        self._places: dict[Statement, tuple[int, int]] = {}
        """The block of each printed statement, and its position there."""
        self._last_uses: dict[tuple[int, Var], int] = {}
        self._kept = {var for op in ops(program.body) if op.function is syntax.push for var in vars_in(op.args)}
        if program.portable:
            # On a GPU a single element is a view.
            elements = [op for op in ops(program.body) if op.function is syntax.item and not op.target.kind.ndim]
            self._kept.update(var for op in elements for var in self._aliases[op.args[0]].members)
        self._index(program.body, vars_in(program.result))

    def _index(self, block: Block, final: list[Var]) -> None:
        printed = [statement for statement in block if not self._folding.is_folded(statement)]
        for position, statement in enumerate(printed):
            self._places[statement] = (id(block), position)
            used = list(self._expanded(free_vars([statement])))
            self._last_uses |= {(id(block), var): position for var in used}
            self._kept.update(used if isinstance(statement, Pullback) else ())
            for inner, last in zip(blocks(statement), reads_after(statement), strict=True):
                self._index(inner, last)
        self._last_uses |= {(id(block), var): len(printed) for var in self._expanded(final)}

    def _expanded(self, variables: list[Var]) -> Iterator[Var]:
        return (each for var in variables for each in self._folding.expand(var))

    def _is_finished(self, var: Var, block: int, position: int) -> bool:
        return var not in self._kept and self._last_uses.get((block, var), -1) <= position

    def may_overwrite(self, op: Op, operand: Operand) -> bool:
        """Whether an elementwise operation of the derivative can leave its result in this operand."""
        target = op.target
        if op.origin.phase is Phase.PRIMAL or not isinstance(operand, Var) or op not in self._places:
            return False
        if not (target.kind.ndim and target.kind.dtype) or (operand.kind, operand.extent) != (
            target.kind,
            target.extent,
        ):
            return False
        block, position = self._places[op]
        return not self._aliases[target].by_layout and all(
            self._is_own(var, block) and self._is_finished(var, block, position)
            for var in self._aliases[operand].members
        )

    def _is_own(self, var: Var, block: int) -> bool:
        maker = self._makers.get(var)
        is_here = var in self._folding.folded or (maker in self._places and self._places[maker][0] == block)
        return is_here and isinstance(maker, Op) and (maker.function in FRESH or maker.function is unbroadcast)

    def deletions(self, block: Block, names: dict[Var, str]) -> dict[Statement, list[str]]:
        """The names to delete before each of the user's lines, and before a matrix that can reuse their memory."""
        printed = [statement for statement in block if statement in self._places]
        holders: dict[str, Var] = {}
        ranks: dict[str, int] = {}
        endings: list[tuple[int, int, str, Var]] = []
        found: dict[Statement, list[str]] = {}
        serials = itertools.count()
        for position, statement in enumerate(printed[: 1 - FEWEST_FOLLOWING]):
            before, own = printed[position - 1].origin, statement.origin
            if position and own.phase is not Phase.SUPPORT:
                starts_line = (before.position, before.phase) != (own.position, own.phase)
                if starts_line or _makes_matrix(statement):
                    dead = [name for name, var in holders.items() if self._is_finished(var, id(block), position - 1)]
                    dead = [name for name in dead if starts_line or (holders[name].kind.ndim or 0) >= 2]
                    found[statement] = [name for name in dead if self._is_worth_freeing(holders.pop(name))]
            if not (isinstance(statement, Op) and self._folding.is_unused(statement)):
                for var in (var for var in results(statement) if var in names):
                    serial, holders[names[var]] = next(serials), var
                    ranks.setdefault(names[var], serial)
                    if var not in self._kept:
                        heapq.heappush(endings, (self._last_uses.get((id(block), var), -1), serial, names[var], var))
        return found

    def _is_worth_freeing(self, var: Var) -> bool:
        makers = (self._makers.get(each) for each in self._aliases[var].members[:8])
        return bool(var.kind.ndim) and not any(isinstance(op, Op) and op.function is syntax.identity for op in makers)


def _makes_matrix(statement: Statement) -> bool:
    is_new = isinstance(statement, Op) and statement.aliasing is Aliasing.NEVER
    return is_new and any((var.kind.ndim or 0) >= 2 for var in results(statement))
