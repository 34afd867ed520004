"""Multiply without the guard of `chain`, and look at the gradient once instead.

A guard changes a product only where that is NaN. If all that follows passes a NaN on, or drops it whatever it is,
then a gradient with no NaN is the guarded one.
"""

from __future__ import annotations

import operator
from collections import defaultdict

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.finishing.fast_forms import float_rank
from s2sad.finishing.products import merge_products
from s2sad.ir.kinds import BOOL, UNKNOWN
from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Origin, Phase, Program, Symbol, Var
from s2sad.ir.walk import flows, ops, reads, statements, vars_in
from s2sad.registry import Style, Template
from s2sad.templates import buffers, syntax
from s2sad.templates.broadcast import chain, has_nan
from s2sad.templates.quick import vector_has_nan
from s2sad.tidy.metadata import is_metadata

ARITHMETIC = {chain, operator.add, operator.sub, operator.mul, operator.truediv, operator.neg, np.divide, float}
ARITHMETIC |= {buffers.add_to, buffers.derivative_like}
LINEAR = (Style.LINEAR, Style.MULTILINEAR, Style.WRITE)
FEWEST_GUARDS = 3
MAY_WARN = Template(Style.NO_DERIVATIVE)
"""Marks an operation that meets inf and NaN on purpose, whatever its function."""


def start_again(result: object) -> None:
    """Stands for returning early, with what the guarded code gives."""


def _watched(op: Op) -> list[Var]:
    """The operands in which a NaN could do something other than reach the result."""
    if op.function in ARITHMETIC or is_metadata(op):
        return []
    if op.function is np.where:
        return vars_in(op.args[0])
    formula = op.template.formula if op.template and op.template.style in LINEAR else None
    return (
        [] if formula and "scipy" not in formula.__module__ and formula.__module__.startswith("s2sad.") else reads(op)
    )


def needless_guards(program: Program, block: Block, unchecked: Operand = ()) -> list[Op]:
    """The products of a block whose NaN could only reach a result. Nothing will look at those in `unchecked`."""
    aliases = Aliases(program)
    sources: dict[object, list[Var]] = defaultdict(list)
    pending = vars_in(unchecked)
    for statement in statements(program.body):
        for target, source in flows(statement):
            sources[aliases[target]] += vars_in(source)
        if isinstance(statement, Op):
            pending += _watched(statement)
            changed = vars_in(statement.args[0]) if statement.effect is Effect.WRITES else []
            for var in (*statement.targets, *changed) if not is_metadata(statement) else ():
                sources[aliases[var]] += reads(statement)
        elif isinstance(statement, If | Loop):
            pending += vars_in((statement.test, getattr(statement, "stop", None)))
    watched = set()
    while pending:
        if (found := aliases[pending.pop()]) not in watched:
            watched.add(found)
            pending += sources[found]
    return [op for op in ops(block) if op.function is chain and aliases[op.target] not in watched]


def are_worth_removing(products: list[Op], block: Block) -> bool:
    """Whether they cost enough more than the final check to pay for printing the code twice."""
    return len(products) >= (1 if any(isinstance(each, Loop) for each in statements(block)) else FEWEST_GUARDS)


def remove_guards(program: Program, products: list[Op]) -> None:
    for op in products:
        op.function, op.template = operator.mul, MAY_WARN
    merge_products(program, set(products))


def parameter_variables(program: Program) -> dict[Var, str]:
    """The variables that are simply a parameter, and so need no statement to read them."""
    reads = [s for s in program.body if isinstance(s, Op) and s.function is syntax.identity]
    return {op.target: op.args[0].text for op in reads if op.args[0] in map(Symbol, program.parameters)}


def arguments_to_repeat(program: Program) -> dict[str, Var]:
    """By parameter. One that was only promoted is passed on as it is now, so that its name need not stay taken."""
    names, aliases = parameter_variables(program), Aliases(program)
    found = {name: var for var, name in names.items()}
    for op in program.body:
        if isinstance(op, Op) and op.function is buffers.promoted and op.args[0] in names:
            given = op.args[0]
            if (given.kind | op.target.kind) == given.kind and not aliases.may_change(op.target):
                found[names[given]] = op.target
    return found


def start_again_after_nan(
    block: Block, checked: Operand, guarded: Symbol | Var, arguments: tuple[Operand, ...], *, pair: bool = False
) -> None:
    """With `pair`, the guarded function gives a value before the result that is wanted."""
    origin, failed, whole, part = Origin(None, Phase.ADJOINT), Var(BOOL), Var(UNKNOWN), Var(UNKNOWN)
    again: Block = [Op((whole,), guarded, arguments, {}, origin)]
    again += [Op((part,), syntax.element, (whole, 1), {}, origin)] if pair else []
    again.append(Op((), start_again, (part if pair else whole,), {}, origin, effect=Effect.ORDERED))
    results = tuple(dict.fromkeys(vars_in(checked)))
    search = vector_has_nan if [*map(float_rank, results)] == [1] else has_nan
    block.append(Op((failed,), search, results, {}, origin, MAY_WARN))
    block.append(If(failed, again, [], [], origin))
