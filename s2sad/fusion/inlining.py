"""Compute an array's elements where they are read, instead of storing them.

That is done for an array with one reader, and also for one with several if it is cheap.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable

from s2sad.fusion.lengths import Lengths
from s2sad.fusion.memory import Memory
from s2sad.fusion.plan import Expression, Item, Load, Step, Within, at, cost, transform, walk
from s2sad.ir.nodes import Var

CHEAP = 8
"""The cost up to which an element is computed again for each reader."""
TRIVIAL = 1
"""The cost up to which it is computed again each time that it is broadcast."""
MOST_LOADS = 2
LARGEST = 120
"""In nodes. It keeps the time that inlining takes linear in the size of the program."""


def inline_steps(items: list[Item], memory: Memory, lengths: Lengths) -> list[Item]:
    readers: dict[Var, list[tuple[int, Step]]] = defaultdict(list)
    writes: dict[Hashable, list[int]] = defaultdict(list)
    for time, item in enumerate(items):
        for written in memory.written_by(item):
            writes[written].append(time)
        for array in dict.fromkeys(load.array for load in item.loads()) if isinstance(item, Step) else ():
            readers[array].append((time, item))  # type: ignore[arg-type]

    def is_safe(step: Step, now: int, later: int, reader: Step, load: Load) -> bool:
        """Whether the reader would find the same numbers, its own writes included."""
        for source in step.loads():
            times = writes[memory.of(source.array)]
            if bisect_left(times, now + 1) < bisect_left(times, later):
                return False
            if later in times and (reader.scatters or _substituted(step, load, source) != reader.target):
                return False
        return True

    kept: list[Item] = []
    for now, item in enumerate(items):
        if isinstance(item, Step) and item.defines and item.combine is None:
            array = item.target.array
            uses = [(*use, load) for use in readers[array] for load in use[1].loads() if load.array is array]
            private = array in memory.private and writes[array] == [now]
            heirs = [reader for _, reader, load in uses if item.raises and _reads_all(reader, load, item, lengths)]
            may_go = private and (heirs or not item.raises)
            if may_go and _is_worth_it(item, uses) and all(is_safe(item, now, *use) for use in uses):
                for heir in heirs[:1]:
                    heir.raises = True
                for _, reader in readers[array]:
                    _inline(item, reader)
                continue
        kept.append(item)
    return kept


def _reads_all(reader: Step, load: Load, step: Step, lengths: Lengths) -> bool:
    """Whether a reader computes every element of a step whatever happens, and so makes all of its checks."""
    chooses = any(isinstance(each, Within) for each in walk(reader.value))
    same_loops = [*map(lengths.resolve, reader.lengths)] == [*map(lengths.resolve, step.lengths)]
    return same_loops and load == step.target and not chooses


def _is_worth_it(step: Step, uses: list[tuple[int, Step, Load]]) -> bool:
    price, size = cost(step.value), sum(1 for _ in walk(step.value))
    if size > LARGEST:
        return False
    if any(_is_broadcast(load, reader) for _, reader, load in uses):
        return price <= TRIVIAL and len(step.loads()) <= 1
    large = {load.array for load in step.loads() if not _is_broadcast(load, step)}
    return len(uses) <= 1 or (price <= CHEAP and len(large) <= MOST_LOADS)


def _is_broadcast(load: Load, step: Step) -> bool:
    axes = {getattr(each, "axis", None) for each in walk(load)}
    return not axes.issuperset(range(len(step.lengths)))


def _substituted(step: Step, load: Load, expression: Expression) -> Expression:
    """Part of a step's value, at the element that a reader loads."""
    pairs = zip(step.target.indices, load.indices, strict=True)
    return at(expression, [index for own, index in pairs if own.axis is not None])  # type: ignore[no-any-return]


def _inline(step: Step, reader: Step) -> None:
    def change(each: Expression) -> Expression:
        return (
            _substituted(step, each, step.value) if isinstance(each, Load) and each.array is step.target.array else each
        )

    reader.value, reader.target = transform(reader.value, change), transform(reader.target, change)
