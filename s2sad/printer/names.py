"""Names for the variables: the user's own wherever two values with one name are never needed at once."""

from __future__ import annotations

import itertools
import keyword
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from s2sad.analyses.liveness import Liveness
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Loop, Op, Program, Pullback, Symbol, Var
from s2sad.ir.walk import flows, leaves, loop_variables, results, statements
from s2sad.printer.folding import Folding

MOST_REUSED = 20
"""Past this many, numbered names are handed out fresh, so that naming takes linear time."""


@dataclass(eq=False)
class _Group:
    """Variables that are printed as one."""

    members: list[Var]
    lifetime: int

    @property
    def name(self) -> str:
        return next((var.name for var in self.members if var.name), "")


def assign_names(
    program: Program, folding: Folding, reserved: set[str], compatible: Callable[[Var, Var], bool] = lambda a, b: True
) -> dict[Var, str]:
    everything = list(statements(program.body))
    lifetimes = Liveness(program.body, program.result, folding.expand).lifetimes
    variables = [v for s in everything for v in (*loop_variables(s), *results(s)) if v not in folding.folded]
    groups = {var: _Group([var], lifetimes[var]) for var in variables}
    parameters = folding.parameters

    def unite(a: Var, b: Var) -> None:
        first, second = groups[a], groups[b]
        first.members += second.members
        first.lifetime |= second.lifetime
        groups.update(dict.fromkeys(second.members, first))

    for loop in (s for s in everything if isinstance(s, Loop)):
        for carry in loop.carried:
            unite(carry.var, carry.result)
    for target, source in (flow for s in reversed(everything) for flow in flows(s)):
        if isinstance(source, Var) and source in groups and target in groups and compatible(target, source):
            first, second = groups[target], groups[source]
            renames = (
                first.name and second.name and first.name != second.name and "result" not in (first.name, second.name)
            )
            if not first.lifetime & second.lifetime and not renames:
                unite(target, source)

    taken: dict[str, int] = defaultdict(int)
    holders: dict[str, Var] = {}
    bound = {*program.parameters, *program.directions, *(s.parameter for s in everything if isinstance(s, Pullback))}
    blocked = reserved | (bound - set(parameters.values())) | _reached_by_symbols(program, parameters)
    suffixes: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    names: dict[Var, str] = {}

    def free(name: str, group: _Group) -> bool:
        usable = name not in blocked and not keyword.iskeyword(name) and not taken[name] & group.lifetime
        return usable and (name not in holders or compatible(holders[name], group.members[0]))

    for group in dict.fromkeys(groups[var] for var in [*parameters, *variables]):
        given = next((parameters[var] for var in group.members if var in parameters), None)
        if given:
            name = given
            # A parameter holds its value from the very start, before the statement that reads it.
            group.lifetime |= -1 << group.lifetime.bit_length() - 1
        else:
            name = next(each for each in _candidates(group, names, suffixes) if free(each, group))
        taken[name] |= group.lifetime
        holders[name] = group.members[0]
        names |= dict.fromkeys(group.members, name)
    return names


def _candidates(group: _Group, names: dict[Var, str], suffixes: dict[str, Iterator[int]]) -> Iterator[str]:
    for prefix, namesake in (var.namesake for var in group.members if var.namesake):
        if namesake in names and (not group.name or group.name == prefix + namesake.name):
            yield prefix + names[namesake]
    base = group.name or hint_of(group.members[0])
    if base == "_" and group.lifetime.bit_count() > 1:
        base = "step"
    if group.name or group.members[0].hint:
        yield base
        yield from (f"{base}_{i}" for i in range(1, MOST_REUSED))
    yield from (f"{base}_{i}" for i in suffixes[base])


def _reached_by_symbols(program: Program, parameters: dict[Var, str]) -> set[str]:
    others = [s for s in statements(program.body) if isinstance(s, Op) and not set(s.targets) & parameters.keys()]
    operands = ([(op.function, op.args, op.kwargs) for op in others], program.result)
    return {leaf.text.partition(".")[0].partition("[")[0] for leaf in leaves(operands) if isinstance(leaf, Symbol)}
