"""Gather successive writes to nearly all of one array into a single step over the whole of it.

    dx = zeros(n); dx[:-1] += a; dx[1:] += b    ->    dx[i] = 0 + (a[i] if i < n - 1) + (b[i - 1] if i >= 1)

The array is then passed over once, and its elements can be computed in any order.
"""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from s2sad.fusion.memory import Memory
from s2sad.fusion.plan import (
    Constant,
    Expression,
    Index,
    Item,
    Length,
    Load,
    Step,
    Update,
    Within,
    at,
    transform,
    type_of,
    walk,
)

MOST_WRITES = 12


def gather_updates(items: list[Item], memory: Memory) -> list[Item]:
    result: list[Item | None] = []
    runs: dict[Hashable, tuple[int, int]] = {}
    """For a piece of memory: where its last write is, if nothing has come since that keeps it from moving down."""
    for item in items:
        touched = {access.memory for access in memory.accesses(item)}
        count = 0
        if isinstance(item, Step) and (own := memory.of(item.target.array)) in runs:
            position, count = runs[own]
            earlier = result[position]
            assert isinstance(earlier, Step)
            if item.extent is not None and _can_gather(item, memory) and earlier.target.array is item.target.array:
                result[position], item = None, _gathered(earlier, item)
        written = memory.written_by(item)
        for key, (position, _) in list(runs.items()):
            waiting = result[position]
            if waiting is None or key in touched or any(each.memory in written for each in memory.accesses(waiting)):
                del runs[key]
        may_start = isinstance(item, Step) and memory.aliases[item.target.array].written and count < MOST_WRITES
        if may_start and isinstance(item, Step) and _can_gather(item, memory):
            runs[memory.of(item.target.array)] = (len(result), count + 1)
        result.append(item)
    return [item for item in result if item is not None]


def _can_gather(step: Step, memory: Memory) -> bool:
    own = memory.of(step.target.array)
    reads_elsewhere = any(memory.of(load.array) == own and load != step.target for load in step.loads())
    covers = step.extent is not None or (step.defines and step.combine is None)
    return covers and not (step.raises or reads_elsewhere) and np.dtype(type_of(step.target)).kind in "fc"


def _gathered(earlier: Step, later: Step) -> Step:
    assert later.extent is not None
    if earlier.defines:
        lengths, whole = earlier.lengths, earlier.target
    else:
        lengths = tuple(length for length in later.extent if length != 1)
        axes = iter(range(len(lengths)))
        whole = Load(later.target.array, tuple(Index(None if length == 1 else next(axes)) for length in later.extent))
    value = earlier.value if earlier.defines else _applied(earlier, whole, whole)
    return Step(lengths, whole, _applied(later, whole, value), later.origin, earlier.defines, extent=later.extent)


def _applied(step: Step, whole: Load, before: Expression) -> Expression:
    """The element at `whole` after a step, given what it was before."""
    assert step.extent is not None
    positions = [Index()] * len(step.lengths)
    ranges: list[tuple[Index, Length]] = []
    for own, outer, length in zip(step.target.indices, whole.indices, step.extent, strict=True):
        inside = outer.plus(own.offset, -1)
        count = step.lengths[own.axis] if isinstance(own.axis, int) else 1
        if isinstance(own.axis, int):
            positions[own.axis] = inside
        if count != length:
            ranges.append((inside, count))
    value, place = at(step.value, positions), at(step.target, positions)
    if isinstance(value, Update) and value.parts[0] == place and place not in walk(value.parts[1]):
        zero = -0.0 if value.sign > 0 else 0.0
        nothing = Constant(complex(zero, zero) if np.dtype(type_of(whole)).kind == "c" else zero, type_of(whole))
        term = Within(tuple(ranges), (value.parts[1], nothing)) if ranges else value.parts[1]
        return Update(value.sign, (before, term))
    value = transform(value, lambda each: before if each == place else each)
    return Within(tuple(ranges), (value, before)) if ranges else value
