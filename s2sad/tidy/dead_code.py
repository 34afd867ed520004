"""Remove what nothing needs: unused operations, merges and carried variables, and empty branches and loops."""

from __future__ import annotations

from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Program, Pullback, Statement, Var
from s2sad.ir.walk import (
    blocks,
    frozen,
    loop_variables,
    map_vars,
    reads_before,
    resolver,
    results,
    statements,
    substitute,
    vars_in,
)


def remove_dead_code(program: Program) -> None:
    _remove_trivial_flows(program)
    live: set[Statement | Var] = {*vars_in(program.result), *program.differentiated}
    _mark(program.body, live)
    _prune(program.body, live)


def replace_everywhere(program: Program, replacements: dict[Var, Operand]) -> None:
    substitute(program.body, replacements)
    program.result = map_vars(resolver(replacements), program.result)


def _remove_trivial_flows(program: Program) -> None:
    """A variable that gets the same value on every path is that value."""
    while True:
        same: dict[Var, Operand] = {}
        for statement in [each for each in statements(program.body) if type(each) is not Op]:
            if isinstance(statement, If):
                same |= {m.var: m.then for m in statement.merges if frozen(m.then) == frozen(m.orelse)}
                statement.merges = [merge for merge in statement.merges if merge.var not in same]
            elif isinstance(statement, Loop):
                for carry in statement.carried:
                    if carry.next is carry.var or frozen(carry.next) == frozen(carry.initial):
                        same |= {carry.var: carry.initial, carry.result: carry.initial}
                statement.carried = [carry for carry in statement.carried if carry.var not in same]
        if not same:
            return
        replace_everywhere(program, same)


def _mark(block: Block, live: set[Statement | Var]) -> bool:
    """Add what is needed, from the end backwards. Gives whether any of these statements is.

    A backward sweep reads variables from inside the primal's branches and loops, so even a dead one is entered.
    """
    needed = False
    for statement in reversed(block):
        if not isinstance(statement, Op):
            needed |= _mark_compound(statement, live)
        elif statement.effect is not Effect.NONE or not live.isdisjoint(statement.targets):
            live.update((statement, *reads_before(statement)))
            needed = True
    return needed


def _mark_compound(statement: If | Loop | Pullback, live: set[Statement | Var]) -> bool:
    _mark_ends(statement, live)
    while True:
        if any([_mark(inner, live) for inner in blocks(statement)]):
            live.add(statement)
        if not _mark_ends(statement, live):
            break
    if statement in live and not isinstance(statement, Pullback):
        starts = [c.initial for c in statement.carried if c.var in live] if isinstance(statement, Loop) else []
        live.update(vars_in((statement.test, getattr(statement, "bounds", None), starts)))
        live.update([statement.mirror] if statement.mirror else [])
    return statement in live


def _mark_ends(statement: If | Loop | Pullback, live: set[Statement | Var]) -> bool:
    """Add what is read at the ends of a statement's blocks. Gives whether any of that is new."""
    if not live.isdisjoint([*results(statement), *loop_variables(statement)]):
        live.add(statement)
    if statement not in live:
        return False
    if isinstance(statement, Loop):
        live.update([carry.var for carry in statement.carried if carry.result in live])
        ends = [statement.stop, statement.test, *(carry.next for carry in statement.carried if carry.var in live)]
    elif isinstance(statement, If):
        ends = [(merge.then, merge.orelse) for merge in statement.merges if merge.var in live]
    else:
        ends = [statement.result]
    count = len(live)
    live.update(vars_in(ends))
    return len(live) > count


def _prune(block: Block, live: set[Statement | Var]) -> None:
    block[:] = [statement for statement in block if statement in live]
    for statement in [each for each in block if type(each) is not Op]:
        if isinstance(statement, If):
            statement.merges = [merge for merge in statement.merges if merge.var in live]
        elif isinstance(statement, Loop):
            statement.carried = [carry for carry in statement.carried if carry.var in live]
        for inner in blocks(statement):
            _prune(inner, live)
