"""The indices that a loop reads from arrays, and that are the same in all its iterations."""

from __future__ import annotations

from s2sad.fusion.plan import Expression, Index, Level, Load, Lookup, Nest, Within, steps_in, walk
from s2sad.ir.nodes import Var


def arrays_in(expression: Expression) -> set[Var]:
    return {each.array for each in walk(expression) if isinstance(each, Load)}


def invariant_lookups(loop: Level, level: int, nest: Nest) -> list[Lookup]:
    """A step with a border is left alone, since there it may not read its index at all."""
    written, found = {step.target.array for step in steps_in(nest.body)}, dict[Lookup, None]()
    for step in steps_in(loop.body):
        parts = [*walk(step.value), *walk(step.target)]
        if not any(isinstance(each, Within) for each in parts):
            found |= {x.axis: None for x in parts if isinstance(x, Index) and isinstance(x.axis, Lookup)}
    return [each for each in found if written.isdisjoint(arrays_in(each.value)) and _depth(each) <= level]


def _depth(lookup: Lookup) -> int:
    """How many loops it needs around it."""
    axes = (each.axis for each in walk(lookup.value) if isinstance(each, Index))
    return max((axis + 1 for axis in axes if isinstance(axis, int)), default=0)
