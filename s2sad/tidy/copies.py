"""Remove the copies that turn out to protect nothing.

Differentiation copies whatever might be overwritten (`snapshot`) and whatever it is about to write or hand to
the caller (`owned`). A snapshot can go if no write comes between it and its last use. An owned copy can go if
the original is the derivative code's own, and is not used again.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from s2sad.analyses.aliases import AliasClass, Aliases
from s2sad.ir.nodes import Block, Effect, Loop, Op, Operand, Phase, Program, Pullback, Var
from s2sad.ir.walk import blocks, loop_variables, ops, reads_after, reads_before, resolver, results, vars_in
from s2sad.templates import buffers, syntax
from s2sad.tidy.dead_code import replace_everywhere


@dataclass(eq=False)
class _Span:
    """The body of a loop or pullback, which may run many times."""

    start: int
    end: int = 0
    is_loop: bool = True


@dataclass(frozen=True)
class _Place:
    time: int
    spans: tuple[_Span, ...]


@dataclass
class _Life:
    writes: list[int] = field(default_factory=list)
    uses: list[_Place] = field(default_factory=list)
    births: list[_Place] = field(default_factory=list)
    foreign: bool = False
    """Some member belongs to the user or to the caller."""


def remove_copies(program: Program) -> None:
    if any(op.function in (buffers.snapshot, buffers.owned) for op in ops(program.body)):
        _Timeline(program).remove_copies()


class _Timeline:
    def __init__(self, program: Program) -> None:
        self.program, self.aliases = program, Aliases(program)
        self.lives: dict[AliasClass, _Life] = defaultdict(_Life)
        self.copies: list[tuple[Op, _Place]] = []
        self.outside_writes: list[int] = []
        self.time = 0
        self._block(program.body, ())
        self._use(vars_in(program.result), ())

    def _life(self, var: Var) -> _Life:
        return self.lives[self.aliases[var]]

    def _use(self, variables: list[Var], spans: tuple[_Span, ...]) -> _Place:
        self.time += 1
        place = _Place(self.time, spans)
        for var in variables:
            self._life(var).uses.append(place)
        return place

    def _block(self, block: Block, spans: tuple[_Span, ...]) -> None:
        for statement in block:
            place = self._use(reads_before(statement), spans)
            if isinstance(statement, Op):
                self._operation(statement, place)
            if isinstance(statement, Pullback):
                self.outside_writes.append(place.time)
            repeats = isinstance(statement, Loop | Pullback)
            inside = (*spans, _Span(place.time, is_loop=isinstance(statement, Loop))) if repeats else spans
            for inner, final in zip(blocks(statement), reads_after(statement), strict=True):
                self._block(inner, inside)
                self._use(final, inside)
            if repeats:
                inside[-1].end = self._use(loop_variables(statement), spans).time
            for var in results(statement):
                self._life(var).foreign |= statement.origin.phase is Phase.PRIMAL

    def _operation(self, op: Op, place: _Place) -> None:
        if op.effect is Effect.WRITES:
            self._life(op.args[0]).writes.append(place.time)
        if op.effect is Effect.ANYTHING:
            self.outside_writes.append(place.time)
        if op.function in (buffers.snapshot, buffers.owned) and isinstance(op.args[0], Var):
            self.copies.append((op, place))
        sources = [self.aliases[var] for var in reads_before(op)]
        for target in op.targets:
            if self.aliases[target] not in sources:
                self._life(target).births.append(place)
            self._life(target).foreign |= op.function in (buffers.direction_like, syntax.identity)

    def remove_copies(self) -> None:
        replacements: dict[Var, Operand] = {}
        for op, place in self.copies:
            source, copy = resolver(replacements)(op.args[0]), op.target
            test = self._nothing_overwrites if op.function is buffers.snapshot else self._can_take_over
            if self.aliases[source] is not self.aliases[copy] and test(source, copy, place):
                replacements[copy] = source
                source.name = source.name or copy.name
                self._join(source, copy, place)
        replace_everywhere(self.program, replacements)

    def _join(self, source: Var, copy: Var, place: _Place) -> None:
        a, b = self._life(source), self._life(copy)
        self.aliases.join(source, copy)
        births = a.births + [birth for birth in b.births if birth != place]
        joined = _Life(sorted(a.writes + b.writes), a.uses + b.uses, births, a.foreign or b.foreign)
        self.lives[self.aliases[source]] = joined

    def _nothing_overwrites(self, source: Var, copy: Var, place: _Place) -> bool:
        original, found = self._life(source), self.aliases[source]
        if self._life(copy).writes or self.aliases[copy].exposed:
            return False
        start = end = place.time
        for use in self._life(copy).uses:
            end = max(end, use.time, *(span.end for span in use.spans if span not in place.spans))
            for span in place.spans:
                fresh_each_time = not (found.merged or found.holds_lists) and _born_inside(original, span)
                if span not in use.spans and not fresh_each_time:
                    start = min(start, span.start)
        outside = self.outside_writes if found.exposed or found.world else []
        return not any(_any_between(times, start, end) for times in (original.writes, outside))

    def _can_take_over(self, source: Var, copy: Var, place: _Place) -> bool:
        original, found = self._life(source), self.aliases[source]
        if original.foreign or found.read_only or found.holds_lists or found.exposed or source.kind != copy.kind:
            return False
        last_use = all(use.time <= place.time for use in original.uses)
        return last_use and all(
            _born_inside(original, span) and not (span.is_loop and found.merged) for span in place.spans
        )


def _born_inside(life: _Life, span: _Span) -> bool:
    return bool(life.births) and all(span in birth.spans for birth in life.births)


def _any_between(times: list[int], start: int, end: int) -> bool:
    """A write that is itself the last use still comes too early: it may read and write the same memory."""
    return bisect_right(times, start) < bisect_right(times, end)
