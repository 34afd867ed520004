"""From the loops of a group of steps to operations: the memory that they need, and the nest that runs them.

An array that only this nest reads keeps just the axes that its steps do not share: none, or a row for each chunk.
"""

from __future__ import annotations

from collections import Counter

from s2sad.fusion.builder import allocate, new_array
from s2sad.fusion.lengths import SUPPORT, Lengths
from s2sad.fusion.plan import (
    CHUNK,
    Expression,
    Index,
    Length,
    Level,
    Load,
    Nest,
    Step,
    cost,
    steps_in,
    transform,
    type_of,
)
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Block, Effect, Op, Var
from s2sad.native.runtime import sizes

MEMORY_COST = 3
"""Of a load or a store, in additions."""


def fold(partial: Var, combine: object) -> None:
    """Stands for combining the results of a reduction's chunks into the first."""


def nest_operations(body: list[Level | Step], uses: Counter[Var], private: set[Var], lengths: Lengths) -> Block:
    """`uses` counts the steps of the whole block that touch each array."""
    steps = steps_in(body)
    own_uses = Counter(array for step in steps for array in arrays_of(step))
    nest, partial = Nest(body, 1), [step for step in steps if Index(CHUNK) in step.target.indices]
    for step in steps:
        array = step.target.array
        if step.defines and array in private and own_uses[array] == uses[array] and step not in partial:
            _contract(nest, step, [each for each in steps if array in arrays_of(each)])
    new = [step for step in steps if step.defines and step.target.array not in nest.temporaries]
    nest.chunks = _chunks(steps, [step for step in new if Index(CHUNK) in step.target.indices], lengths)
    made: Block = [
        Op((step.target.array,), allocate, (_shape(step, nest.chunks), type_of(step.target)), {}, step.origin)
        for step in new
    ]
    read = [*_loop_lengths(body), *(var for step in steps for var in (*step.reads(), step.target.array))]
    nest.parameters = [var for var in dict.fromkeys(read) if isinstance(var, Var) and var not in nest.temporaries]
    outermost = body[0].length if isinstance(body[0], Level) and nest.chunks != 1 else 1
    run = Op((), nest, (nest.chunks, outermost, *nest.parameters), {}, steps[-1].origin, effect=Effect.ORDERED)
    folds = [Op((), fold, (step.target.array, step.combine), {}, SUPPORT, effect=Effect.WRITES) for step in partial]
    return [*made, run, *(folds if nest.chunks != 1 else [])]


def arrays_of(step: Step) -> set[Var]:
    return {step.target.array, *(load.array for load in step.loads())}


def _loop_lengths(body: list[Level | Step]) -> list[Length]:
    return [length for each in body if isinstance(each, Level) for length in (each.length, *_loop_lengths(each.body))]


def _shape(step: Step, chunks: Length) -> tuple[Length, ...]:
    axes = [index.axis for index in step.target.indices]
    return tuple(chunks if axis == CHUNK else step.lengths[axis] if isinstance(axis, int) else 1 for axis in axes)


def _shared_depth(body: list[Level | Step], steps: list[Step]) -> int:
    for each in body:
        if isinstance(each, Level) and set(steps) <= set(steps_in(each.body)):
            return 1 + _shared_depth(each.body, steps)
    return 0


def _contract(nest: Nest, maker: Step, touching: list[Step]) -> None:
    array, depth = maker.target.array, _shared_depth(nest.body, touching)
    kept = [k for k, index in enumerate(maker.target.indices) if isinstance(index.axis, int) and index.axis >= depth]
    smaller = new_array(type_of(maker.target), len(kept) + 1, hint_of(array))
    nest.temporaries |= set() if kept else {smaller}

    def change(each: Expression) -> Expression:
        if not (isinstance(each, Load) and each.array is array):
            return each
        return Load(smaller, (Index(CHUNK), *(each.indices[k] for k in kept)) if kept else ())

    for step in touching:
        step.value, step.target = transform(step.value, change), transform(step.target, change)


def _chunks(steps: list[Step], per_chunk: list[Step], lengths: Lengths) -> Length:
    deepest = max(steps, key=lambda step: len(step.lengths))
    if not deepest.lengths or any(step.scatters for step in steps):
        return 1
    alike = [step for step in steps if len(step.lengths) == len(deepest.lengths)]
    work = sum(cost(step.value) + MEMORY_COST for step in alike) + MEMORY_COST * len(
        {x for s in alike for x in s.loads()}
    )
    largest = max((_shape(step, 1)[1:] for step in per_chunk), key=len, default=())
    return lengths.compute(sizes.chunk_count, deepest.lengths, work, largest)
