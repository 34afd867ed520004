"""Which integers in an index may stay on the device. CuPy copies what they select, where NumPy may give a view."""

from __future__ import annotations

import itertools

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.cuda.subscripts import READS, WRITES, calls_one_of
from s2sad.ir.nodes import Block, Effect, Op, Operand, Program, Var
from s2sad.ir.walk import blocks, operand_kind, ops, reads, statements, use_counts, vars_in
from s2sad.registry import Aliasing, Style
from s2sad.templates import syntax


class Positions:
    def __init__(self, program: Program, *, is_entry: bool, is_pair: bool) -> None:
        self._copies = _used_at_once(program)
        if is_entry and not any(map(_is_out_of_sight, ops(program.body))):
            self._copies |= _never_written(program, is_pair)

    def rest_of_index(self, op: Op) -> Operand:
        """The parts of a subscript's index whose scalars the host must know."""
        index = op.args[1]
        if op.function is syntax.surviving or (operand_kind(op.args[0]).array and self._gives_no_view(op)):
            return tuple(part for part in _parts(index) if not _is_integer(part))
        return index

    def _gives_no_view(self, op: Op) -> bool:
        if op.function not in READS:
            return op.function in WRITES
        has_array = any(isinstance(part, Var) and part.kind.array for part in _parts(op.args[1]))
        return has_array or id(op) in self._copies or all(target.kind.scalar for target in op.targets)


def _parts(index: Operand) -> tuple[Operand, ...]:
    return index if isinstance(index, tuple) else (index,)


def _is_integer(part: Operand) -> bool:
    is_scalar = isinstance(part, Var) and part.kind.scalar
    return is_scalar and all(np.dtype(number.type).kind in "iu" for number in part.kind.numbers)


def _is_out_of_sight(op: Op) -> bool:
    is_subroutine = op.template is not None and op.template.style is Style.SUBROUTINE
    return op.effect is Effect.ANYTHING or is_subroutine or isinstance(op.function, Var)


def _used_at_once(program: Program) -> set[int]:
    """The reads whose only use is the next statement, which makes a new value of them."""
    uses = use_counts(program.body, program.result)
    every: list[Block] = [program.body, *(block for each in statements(program.body) for block in blocks(each))]
    return {
        id(read)
        for block in every
        for read, user in itertools.pairwise(block)
        if isinstance(read, Op) and calls_one_of(read, READS) and len(read.targets) == 1 and uses[read.target] == 1
        if isinstance(user, Op) and read.target in reads(user) and _only_computes(user)
    }


def _only_computes(op: Op) -> bool:
    if op.template is None or op.template.style is Style.CONSTANT or op.effect >= Effect.WRITES:
        return False
    return op.aliasing is Aliasing.NEVER and len(op.targets) == 1 and op.target.kind.numeric


def _never_written(program: Program, is_pair: bool) -> set[int]:
    """The reads of memory that nothing changes. What a pair returns, its caller may write.

    A stack or a fused stretch may give back any array that it is given.
    """
    stacked = [var for op in ops(program.body) if op.function is syntax.push for var in vars_in(op.args[1:])]
    stacked += [var for op in ops(program.body) if op.function is syntax.fetch for var in op.targets]
    groups = [stacked, *([*reads(op), *op.targets] for op in ops(program.body) if op.template is None)]
    links = [link for group in groups for link in itertools.pairwise(var for var in group if var.kind.reference)]
    aliases = Aliases(program, links)
    returned = {aliases[var] for var in vars_in(program.result)} if is_pair else set()
    classes = [(op, aliases[var]) for op in ops(program.body) if calls_one_of(op, READS) for var in op.targets]
    return {id(op) for op, found in classes if not found.written and found not in returned}
