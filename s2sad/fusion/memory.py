"""Which memory each item of a block reads and writes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from s2sad.analyses.aliases import Aliases
from s2sad.fusion.plan import Item, Load, Nest, Step, steps_in
from s2sad.ir.nodes import Effect, Op, Var
from s2sad.ir.walk import free_vars, ops, reads, results, statements, vars_in

LISTS = "lists"
"""All lists and stacks count as one piece of memory, so what touches them stays in order."""


@dataclass(frozen=True)
class Access:
    memory: Hashable
    writes: bool
    element: Load | None = None
    """None if it may be any part."""


class Memory:
    """`private` arrays are made by steps of this block, and nothing but its steps sees them."""

    def __init__(self, aliases: Aliases, items: list[Item], final: list[Var]) -> None:
        self.aliases = aliases
        self._reads = {item: free_vars([item]) for item in items if not isinstance(item, Step)}
        self.seen_outside = {*final, *(var for found in self._reads.values() for var in found)}
        defined = {item.target.array for item in items if isinstance(item, Step) and item.defines}
        self.private = defined - self.seen_outside
        self._accesses: dict[Item, list[Access]] = {}

    def of(self, array: Var) -> Hashable:
        return self.aliases[array] if self.aliases[array].written and array not in self.private else array

    def reads(self, item: Item) -> list[Var]:
        return item.reads() if isinstance(item, Step) else self._reads[item]

    def accesses(self, item: Item) -> list[Access]:
        if isinstance(item, Step):
            found = [Access(self.of(load.array), False, load) for load in item.loads()]
            return [*found, Access(self.of(item.target.array), True, item.target)]
        if item not in self._accesses:
            read = self._reads[item]
            written = [var for op in ops([item]) for var in _written_by(op)]
            if any(var.kind.sequence and (var.kind.reference or not var.kind.sequence.fixed) for var in read):
                # A list may hold any array that is written, and be the way to it.
                written += [var for var in read if var.kind.sequence and self.aliases[var].written]
                self._accesses[item] = [Access(LISTS, True)]
            # What a loop takes from a stack or a list is not among its free variables.
            inner = [var for each in statements([item]) for var in reads(each) if self.aliases[var].written]
            found = [Access(self.of(var), False) for var in dict.fromkeys(read + inner) if var.kind.reference]
            self._accesses.setdefault(item, []).extend(found + [Access(self.of(var), True) for var in written])
        return self._accesses[item]

    def written_by(self, item: Item) -> set[Hashable]:
        if isinstance(item, Step):
            return {self.of(item.target.array)}
        return {access.memory for access in self.accesses(item) if access.writes}


def defined_by(item: Item) -> list[Var]:
    return results(item) if not isinstance(item, Step) else [item.target.array] if item.defines else []


def _written_by(op: Op) -> list[Var]:
    if isinstance(op.function, Nest):
        return [step.target.array for step in steps_in(op.function.body)]
    return vars_in(op.args[0]) if op.effect is Effect.WRITES else []
