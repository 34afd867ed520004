"""Visiting and rewriting operands and statements."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from s2sad.ir.kinds import UNKNOWN, Items, Kind, kind_of, union
from s2sad.ir.nodes import Block, Extent, If, Loop, Op, Operand, Pullback, Record, Statement, Symbol, Var

_NESTING = (tuple, list, dict, slice, Record)
_FLAT = frozenset({Var, Symbol, int, float, bool, str, type(None)})
"""The commonest leaves. Looking a type up here is quicker than testing it against each of the above."""


def rebuild_tuple(like: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return tuple.__new__(type(like), items)


def map_leaves(change: Callable[[Any], Any], operand: Operand) -> Operand:
    if type(operand) in _FLAT:
        return change(operand)
    if isinstance(operand, tuple):
        return rebuild_tuple(operand, [map_leaves(change, item) for item in operand])
    if isinstance(operand, list):
        return [map_leaves(change, item) for item in operand]
    if isinstance(operand, dict):
        return {key: map_leaves(change, item) for key, item in operand.items()}
    if isinstance(operand, slice):
        return slice(*map_leaves(change, (operand.start, operand.stop, operand.step)))
    if isinstance(operand, Record):
        return Record(operand.cls, map_leaves(change, operand.fields))
    return change(operand)


def map_vars(change: Callable[[Var], Any], operand: Operand) -> Operand:
    return map_leaves(lambda leaf: change(leaf) if type(leaf) is Var else leaf, operand)


def _parts(operand: Operand) -> Iterable[Operand]:
    if isinstance(operand, (tuple, list)):
        return operand
    if isinstance(operand, slice):
        return (operand.start, operand.stop, operand.step)
    return (operand if isinstance(operand, dict) else operand.fields).values()


def _add_leaves(parts: Iterable[Operand], found: list[Any]) -> list[Any]:
    for part in parts:
        if type(part) in _FLAT or not isinstance(part, _NESTING):
            found.append(part)
        elif part:
            _add_leaves(part if type(part) is tuple else _parts(part), found)
    return found


def _add_vars(parts: Iterable[Operand], found: list[Var]) -> list[Var]:
    for part in parts:
        if type(part) is Var:
            found.append(part)
        elif type(part) not in _FLAT and isinstance(part, _NESTING) and part:
            _add_vars(part if type(part) is tuple else _parts(part), found)
    return found


def leaves(operand: Operand) -> list[Any]:
    return _add_leaves(operand if type(operand) is tuple else (operand,), [])


def vars_in(operand: Operand) -> list[Var]:
    return [operand] if type(operand) is Var else _add_vars(operand if type(operand) is tuple else (operand,), [])


def is_constant(operand: Operand) -> bool:
    return {Var, Symbol}.isdisjoint(map(type, leaves(operand)))


def operand_kind(operand: Operand) -> Kind:
    if isinstance(operand, Var):
        return operand.kind
    if isinstance(operand, tuple):
        return Kind.of(Items(type(operand), tuple(map(operand_kind, operand)), True))
    if isinstance(operand, list):
        return Kind.of(Items(list, (union(map(operand_kind, operand)),), False))
    return UNKNOWN if isinstance(operand, Symbol) else kind_of(operand)


def extent_of(operand: Operand) -> Extent:
    return operand.extent if isinstance(operand, Var) else frozenset()


def frozen(operand: Operand, leaf: Callable[[Var], Any] | None = None) -> Any:
    """A hashable key, in which 1, 1.0 and True differ, as do 0.0 and -0.0."""
    if type(operand) is Var:
        return leaf(operand) if leaf else operand
    if isinstance(operand, (tuple, list)):
        return (type(operand), *[frozen(item, leaf) for item in operand])
    if isinstance(operand, dict):
        return (dict, *[(frozen(key), frozen(item, leaf)) for key, item in operand.items()])
    if isinstance(operand, slice):
        return (slice, frozen((operand.start, operand.stop, operand.step), leaf))
    if isinstance(operand, Record):
        return (operand.cls, frozen(operand.fields, leaf))
    return (type(operand), repr(operand) if isinstance(operand, (float, complex)) else operand)


def blocks(statement: Statement) -> tuple[Block, ...]:
    if isinstance(statement, Op):
        return ()
    return (statement.then, statement.orelse) if isinstance(statement, If) else (statement.body,)


def statements(block: Block) -> Iterator[Statement]:
    """Every statement at any depth, in the order of the text."""
    pending = [iter(block)]
    while pending:
        for statement in pending[-1]:
            yield statement
            if type(statement) is not Op:
                pending += map(iter, reversed(blocks(statement)))
                break
        else:
            pending.pop()


def ops(block: Block) -> Iterator[Op]:
    return (statement for statement in statements(block) if type(statement) is Op)


def reads_before(statement: Statement) -> list[Var]:
    """What a statement reads before any of its blocks runs."""
    if isinstance(statement, Op):
        found = _add_vars(statement.args, [statement.function] if type(statement.function) is Var else [])
        return _add_vars(statement.kwargs.values(), found) if statement.kwargs else found
    if isinstance(statement, If):
        return vars_in(statement.test)
    if isinstance(statement, Loop):
        return vars_in((statement.bounds, [carry.initial for carry in statement.carried]))
    return []


def reads_after(statement: Statement) -> list[list[Var]]:
    """What a statement reads at the end of each of its blocks."""
    if isinstance(statement, If):
        return [vars_in([m.then for m in statement.merges]), vars_in([m.orelse for m in statement.merges])]
    if isinstance(statement, Loop):
        return [vars_in(([carry.next for carry in statement.carried], statement.stop, statement.test))]
    return [vars_in(statement.result)] if isinstance(statement, Pullback) else []


def reads(statement: Statement) -> list[Var]:
    """What a statement reads itself, leaving out the statements inside it."""
    if type(statement) is Op:
        return reads_before(statement)
    return [*reads_before(statement), *(var for group in reads_after(statement) for var in group)]


def results(statement: Statement) -> list[Var]:
    """The variables that a statement leaves for the rest of its block."""
    if isinstance(statement, Op):
        return list(statement.targets)
    if isinstance(statement, If):
        return [merge.var for merge in statement.merges]
    return [carry.result for carry in statement.carried] if isinstance(statement, Loop) else [statement.var]


def loop_variables(statement: Statement) -> list[Var]:
    if not isinstance(statement, Loop):
        return []
    return [*vars_in(statement.index), *(carry.var for carry in statement.carried)]


def defined_in(block: Block) -> set[Var]:
    return {var for statement in statements(block) for var in (*results(statement), *loop_variables(statement))}


def free_vars(block: Block) -> list[Var]:
    """The variables that a block reads and does not define, in order of first use."""
    defined = defined_in(block)
    return list({var: None for statement in statements(block) for var in reads(statement) if var not in defined})


def use_counts(block: Block, result: Operand) -> Counter[Var]:
    return Counter([*(var for statement in statements(block) for var in reads(statement)), *vars_in(result)])


def flows(statement: Statement) -> list[tuple[Var, Operand]]:
    """The assignments that a branch or loop makes without an operation: (target, source)."""
    if isinstance(statement, If):
        return [(merge.var, source) for merge in statement.merges for source in (merge.then, merge.orelse)]
    if isinstance(statement, Loop):
        return [f for c in statement.carried for f in ((c.var, c.initial), (c.var, c.next), (c.result, c.var))]
    return []


def replace_reads(statement: Statement, change: Callable[[Var], Operand]) -> None:
    """Rewrite what a statement reads itself."""
    if isinstance(statement, Op):
        if any(change(var) is not var for var in reads_before(statement)):
            operands = (statement.function, statement.args, statement.kwargs)
            statement.function, statement.args, statement.kwargs = map_vars(change, operands)
    elif isinstance(statement, If):
        statement.test = map_vars(change, statement.test)
        for merge in statement.merges:
            merge.then, merge.orelse = map_vars(change, (merge.then, merge.orelse))
    elif isinstance(statement, Loop):
        statement.bounds, statement.test, statement.stop = map_vars(
            change, (statement.bounds, statement.test, statement.stop)
        )
        for carry in statement.carried:
            carry.initial, carry.next = map_vars(change, (carry.initial, carry.next))
    else:
        statement.result = map_vars(change, statement.result)


def resolver(replacements: dict[Var, Operand]) -> Callable[[Var], Operand]:
    """Follows a chain of replacements to its end."""

    def resolve(var: Var) -> Operand:
        found: Operand = var
        while isinstance(found, Var) and found in replacements:
            found = replacements[found]
        return found

    return resolve


def substitute(block: Block, replacements: dict[Var, Operand]) -> None:
    if replacements:
        resolve = resolver(replacements)
        for statement in statements(block):
            replace_reads(statement, resolve)


def rewrite(block: Block, change: Callable[[Op], Block]) -> None:
    """Replace each operation, at any depth, by the statements that `change` gives for it."""
    changed: Block = []
    for statement in block:
        for inner in blocks(statement):
            rewrite(inner, change)
        changed += change(statement) if isinstance(statement, Op) else [statement]
    block[:] = changed
