"""Follow values through the stacks that connect the sweeps, which the alias analysis does not look into."""

from __future__ import annotations

from collections import defaultdict

from s2sad.analyses.aliases import Aliases
from s2sad.fusion.builder import Knowledge
from s2sad.ir.nodes import If, Op, Program, Var
from s2sad.ir.walk import statements, vars_in
from s2sad.templates import syntax


def knowledge_of(program: Program) -> Knowledge:
    made_as: dict[Var, Var] = {}
    """For each variable that holds a stack: the one that it was made as."""
    pushes: dict[Var | None, list[Op]] = defaultdict(list)
    sources: dict[Var, tuple[Op, int]] = {}
    links: list[tuple[Var, Var]] = []
    unknown: list[Var] = []
    branches: list[If] = []

    def stack_of(var: Var) -> Var | None:
        for merge in (merge for branch in branches for merge in branch.merges if merge.var is var):
            sides = [side for side in (merge.then, merge.orelse) if side is not None]
            return stack_of(sides[0]) if len(sides) == 1 else None
        return made_as.get(var)

    for statement in statements(program.body):
        if isinstance(statement, If) and any(merge.var.kind.sequence for merge in statement.merges):
            branches.append(statement)
        elif isinstance(statement, Op) and statement.function is syntax.new_stack:
            made_as[statement.target] = statement.target
        elif isinstance(statement, Op) and statement.function is syntax.push:
            pushes[stack_of(statement.args[0])].append(statement)
        elif isinstance(statement, Op) and statement.function is syntax.fetch:
            stack = stack_of(statement.args[0])
            if stack is None or len(pushes[stack]) != 1 or pushes[None]:
                unknown += statement.targets
                continue
            (push,) = pushes[stack]
            for position, (target, pushed) in enumerate(zip(statement.targets, push.args[1:], strict=True)):
                sources[target] = (push, position)
                links += [(target, var) for var in vars_in(pushed)]
                if isinstance(pushed, Var) and (inner := stack_of(pushed)):
                    made_as[target] = inner
    everything = [var for found in pushes.values() for push in found for var in vars_in(push.args[1:])]
    arrays = [var for var in unknown if var.kind.reference]
    links += [(arrays[0], var) for var in (*arrays, *everything)] if arrays else []
    return Knowledge(Aliases(program, links), sources)
