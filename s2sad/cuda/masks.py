"""Given a mask as an index, CuPy searches it at each use, and it uploads a list each time. The runtime does neither.

y = x[mask, 0]    ->    y = x[selection(x, (mask, 0))]
x[mask] = 0.0     ->    fill_where(x, mask, 0.0)
"""

from __future__ import annotations

from s2sad.cuda.porting import RuntimeFunction
from s2sad.cuda.subscripts import BASIC_WRITES, READS, calls_one_of
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Block, Op, Operand, Program, Statement, Var
from s2sad.ir.walk import operand_kind, rewrite
from s2sad.templates import syntax

SELECTION, FILL_WHERE = map(RuntimeFunction, ("selection", "fill_where"))


def share_masks(program: Program) -> None:
    rewrite(program.body, _with_selection)


def has_mask(statement: Statement) -> bool:
    return any(operand_kind(part).ndim and operand_kind(part).letters == {"b"} for part in _parts_of_index(statement))


def _parts_of_index(statement: Statement) -> tuple[Operand, ...]:
    if not (isinstance(statement, Op) and calls_one_of(statement, (*READS, *BASIC_WRITES))):
        return ()
    array, index = statement.args[:2]
    return () if not operand_kind(array).array else index if isinstance(index, tuple) else (index,)


def _is_list(part: Operand) -> bool:
    items = operand_kind(part).sequence
    return isinstance(part, tuple) or bool(items and items.container is list)


def _with_selection(op: Op) -> Block:
    if not (has_mask(op) or any(map(_is_list, _parts_of_index(op)))):
        return [op]
    if op.function is syntax.store and operand_kind(op.args[1]).array and operand_kind(op.args[2]).scalar:
        op.function = FILL_WHERE
        return [op]
    found = Op((Var(UNKNOWN),), SELECTION, op.args[:2], {}, op.origin)
    op.args = (op.args[0], found.target, *op.args[2:])
    return [found, op]
