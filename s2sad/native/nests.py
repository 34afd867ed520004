"""The loop nests of a plan as Python functions, in the language of `runtime.lowering`."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.frontend.source import Node
from s2sad.fusion import plan
from s2sad.fusion.borders import without_borders
from s2sad.fusion.lookups import arrays_in, invariant_lookups
from s2sad.fusion.plan import CHUNK, Apply, Combine, Expression, Index, Length, Level, Load, Lookup, Nest, Step, Within
from s2sad.fusion.rows import arrays_read_by_rows
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Var
from s2sad.native.runtime import arithmetic, machine
from s2sad.native.runtime.lowering import independent
from s2sad.native.scalars import Scalars
from s2sad.printer.expressions import Expressions, as_tuple, name, subscript
from s2sad.printer.layout import INDENT
from s2sad.printer.text import expression_text

COMBINERS = {
    Combine.SUM: arithmetic.running_sum,
    Combine.MAX: arithmetic.running_max,
    Combine.MIN: arithmetic.running_min,
}
CHUNK_PARAMETERS = ("chunk", "first", "last")
AXES = "ijklmpqrstuvw"
LONGEST = 50
"""In characters. A longer part of an expression gets a name."""


def _running_level(step: Step) -> int:
    """The loop from which on a reduction reduces every axis, and so can be kept in a scalar."""
    level = len(step.lengths)
    while level - 1 in step.reduces:
        level -= 1
    return level


def _neutral(step: Step) -> Any:
    letter = np.dtype(plan.type_of(step.target)).kind
    low, high = (False, True) if letter == "b" else (-(2**63), 2**63 - 1) if letter == "i" else (-np.inf, np.inf)
    return {Combine.MAX: low, Combine.MIN: high}.get(step.combine, 0)  # type: ignore[arg-type]


class NestPrinter:
    def __init__(self, spelling: Expressions, nest: Nest, reserved: Callable[[str], bool]) -> None:
        self.spelling, self.nest, self.reserved = spelling, nest, reserved
        self.scalars = Scalars(spelling, lambda var: self._operands[var], in_nest=True)
        self.lines: list[str] = []
        self.own_names: list[str] = []
        self._names: dict[Any, str] = {}
        self._operands: dict[Var, Node] = {}
        self._computed: dict[Expression, Node] = {}
        self._looked_up: dict[Lookup, Node] = {}
        self._repeated: set[Expression] = set()
        self._guarded, self._depth = False, 1
        self.parameters = [*CHUNK_PARAMETERS * (nest.chunks != 1), *map(self._name, nest.parameters)]
        self._body(nest.body, 0)

    def outline(self) -> str:
        """The text without its own names, so that nests which differ only in those can be one function."""
        numbers = {each: f"_{k}" for k, each in enumerate(self.own_names)}
        text = "\n".join([", ".join(self.parameters), *self.lines])
        return re.sub(r"(?<![\w.])[^\W\d]\w*", lambda word: numbers.get(word[0], word[0]), text)

    def _name(self, thing: Any, hint: str = "") -> str:
        if thing not in self._names:
            stem = found = hint or hint_of(thing)
            count = 0
            while found in (*self.own_names, *CHUNK_PARAMETERS, *AXES) or self.reserved(found):
                found = f"{stem}_{(count := count + 1)}"
            self._names[thing] = found
            self.own_names.append(found)
        return self._names[thing]

    def _line(self, text: str) -> None:
        self.lines.append(INDENT * self._depth + text)

    def _assign(self, place: Node, value: Node) -> None:
        self._line(f"{expression_text(place)} = {expression_text(value)}")

    def _bounds(self, level: int, length: Length) -> list[str]:
        cut = level == 0 and self.nest.chunks != 1
        return list(CHUNK_PARAMETERS[1:]) if cut else [expression_text(self._length(length))]

    def _for(self, level: int, bounds: list[str], counter: Any) -> None:
        self._line(f"for {AXES[level]} in {expression_text(self.spelling.function(counter))}({', '.join(bounds)}):")
        self._depth += 1

    def _body(self, body: list[Level | Step], level: int) -> None:
        values = [each.value for each in body if isinstance(each, Step)]
        repeated, self._computed = _repeated_parts(values), {}
        outer = dict(self._looked_up)
        for each in body:
            if isinstance(each, Level):
                self._look_up_before(each, level)
                self._loop(each, level)
                self._computed = {}
            else:
                self._repeated = repeated
                self._step(each)
        self._looked_up = outer

    def _look_up_before(self, loop: Level, level: int) -> None:
        """LLVM would read and check an index again after every store, since it cannot tell what that changes."""
        for lookup in invariant_lookups(loop, level, self.nest):
            if lookup not in self._looked_up:
                row = name(self._name(object(), "row"))
                self._assign(row, self._lookup(lookup))
                self._looked_up[lookup] = row

    def _lookup(self, lookup: Lookup) -> Node:
        return self._looked_up.get(lookup) or self.scalars.call(
            arithmetic.looked_up, self._expression(lookup.value), self._length(lookup.length)
        )

    def _loop(self, loop: Level, level: int) -> None:
        steps = plan.steps_in(loop.body)
        reductions = [step for step in steps if step.combine]
        for step in reductions:
            start = self.scalars.literal(_neutral(step), plan.type_of(step.target))
            if _running_level(step) == level:
                self._assign(self._running(step), start)
            elif step.reduces[0] == level:
                depth, kept = (
                    self._depth,
                    [k for k in range(level, len(step.lengths)) if k not in step.reduces],
                )
                for k in kept:
                    self._for(k, self._bounds(k, step.lengths[k]), range)
                self._assign(self._expression(step.target), start)
                self._depth = depth
        innermost = len(steps) == len(loop.body) and steps == loop.body
        vectorises = innermost and not any(step.scatters for step in steps)
        interior, ranges = without_borders(steps) if vectorises else (steps, [])
        if any(index.axis == level for index, _ in ranges):
            self._split(loop, level, interior, ranges)
        elif arrays := arrays_read_by_rows(loop, level):
            self._merge(loop, level, arrays)
        else:
            self._for(level, self._bounds(level, loop.length), independent if vectorises else range)
            self._body(loop.body, level + 1)
            self._depth -= 1
        for step in (step for step in reductions if _running_level(step) == level):
            place, total = self._expression(step.target), self._running(step)
            self._assign(place, total if step.reduces[0] == level else self._combined(step, place, total))

    def _merge(self, loop: Level, level: int, arrays: list[Var]) -> None:
        """Where rows adjoin, the first one runs on through all the others."""
        (inner,) = loop.body
        assert isinstance(inner, Level)
        first, last = ["0", *self._bounds(level, loop.length)][-2:]
        length, dense = self._length(inner.length), self._name((loop, "dense"), "dense")
        self._assign(
            name(dense), self.scalars.call(machine.rows_adjoin, length, *(name(self._name(x)) for x in arrays))
        )
        self._for(level, [first, f"{first} + 1 if {dense} else {last}"], range)
        rows = last if first == "0" else f"{last} - {first}"
        self._for(level + 1, [f"{expression_text(length)} * ({rows} if {dense} else 1)"], independent)
        self._body(inner.body, level + 2)
        self._depth -= 2

    def _split(self, loop: Level, level: int, interior: list[Step], ranges: list[tuple[Index, Length]]) -> None:
        """The vector loop needs no masks if the few elements at the borders are done apart."""
        first, last = ["0", *self._bounds(level, loop.length)][-2:]
        low, high = (self._name((loop, end), end) for end in ("low", "high"))
        narrowed = expression_text(self.spelling.function(arithmetic.clamped_index))
        self._line(f"{low}, {high} = {first}, {last}")
        for index, length in ranges:
            if index.axis == level:
                start = Index(None, 1, -index.offset, tuple((-factor, var) for factor, var in index.shifts))
                for end, bound in ((low, start), (high, start.plus(length))):
                    if end == high or bound != Index():
                        self._line(f"{end} = {narrowed}({expression_text(self._index(bound))}, {low}, {high})")
        if outer := [each for each in ranges if each[0].axis != level]:
            self._line(f"{high} = {high} if {expression_text(self._test(outer))} else {low}")
        self._for(level, [low, high], independent)
        self._body(list(interior), level + 1)
        self._depth -= 1
        self._for(level, [first, f"{last} - ({high} - {low})"], range)
        self._line(f"{AXES[level]} += {high} - {low} if {AXES[level]} >= {low} else 0")
        self._body(loop.body, level + 1)
        self._depth -= 1

    def _running(self, step: Step) -> Node:
        return name(self._name((step.target.array, step.combine), "running"))

    def _combined(self, step: Step, old: Node, new: Node) -> Node:
        assert step.combine
        return self.scalars.call(COMBINERS[step.combine], old, new)

    def _step(self, step: Step) -> None:
        value, running = (
            self._expression(step.value, name_it=False),
            step.combine and _running_level(step) < len(step.lengths),
        )
        place = self._running(step) if running else self._expression(step.target)
        if step.combine is Combine.SUM and not running:
            self._line(f"{expression_text(place)} += {expression_text(value)}")
        else:
            self._assign(place, self._combined(step, place, value) if step.combine else value)
        if not step.defines:
            # Steps that reach one memory by different names never share a loop.
            self._computed = {x: node for x, node in self._computed.items() if step.target.array not in arrays_in(x)}

    def _length(self, length: Length) -> Node:
        return name(self._name(length)) if isinstance(length, Var) else self.spelling.constant(length)

    def _index(self, index: Index) -> Node:
        terms = [(factor, self._length(var)) for factor, var in index.shifts]
        if isinstance(index.axis, Lookup):
            terms.insert(0, (index.step, self._lookup(index.axis)))
        elif index.axis is not None and (index.axis != CHUNK or self.nest.chunks != 1):
            terms.insert(0, (index.step, name(CHUNK_PARAMETERS[0] if index.axis == CHUNK else AXES[index.axis])))
        terms += [(1 if index.offset > 0 else -1, self._length(abs(index.offset)))] if index.offset else []
        total = None
        for factor, term in terms:
            term = term if abs(factor) == 1 else ast.BinOp(self._length(abs(factor)), ast.Mult(), term)
            if total is None:
                total = term if factor > 0 else ast.UnaryOp(ast.USub(), term)
            else:
                total = ast.BinOp(total, ast.Add() if factor > 0 else ast.Sub(), term)
        return total or self._length(0)

    def _expression(self, each: Expression, *, name_it: bool = True) -> Node:
        if isinstance(each, Var):
            return name(self._name(each))
        if isinstance(each, plan.Constant):
            return self.scalars.literal(each.value, each.type)
        if isinstance(each, Index):
            return self._index(each)
        if isinstance(each, Load):
            array, indices = name(self._name(each.array)), [self._index(index) for index in each.indices]
            return (
                array
                if each.array in self.nest.temporaries
                else subscript(array, as_tuple(indices) if len(indices) != 1 else indices[0])
            )
        if each not in self._computed:
            node = self._within(each) if isinstance(each, Within) else self._operation(each)
            target = each.op.target if isinstance(each, Apply) else None
            is_clearer = name_it and ((target and target.name) or len(expression_text(node)) > LONGEST)
            if self._guarded or isinstance(node, ast.Name) or not (each in self._repeated or is_clearer):
                return node
            self._computed[each] = name(self._name(object(), hint_of(target) if target else "term"))
            self._assign(self._computed[each], node)
        return self._computed[each]

    def _operation(self, each: Apply | plan.Cast | plan.Update) -> Node:
        parts = [self._expression(part) for part in each.parts]
        if isinstance(each, plan.Cast):
            return self.scalars.cast(parts[0], plan.type_of(each.parts[0]), each.type)
        if isinstance(each, plan.Update):
            either = ast.BitOr() if plan.type_of(each) is np.bool_ else ast.Add()
            return ast.BinOp(parts[0], either if each.sign > 0 else ast.Sub(), parts[1])
        pairs = zip(pointwise.numbers_of(each.op), parts, strict=True)
        self._operands = {var: part for var, part in pairs if isinstance(var, Var)}
        return self.scalars.operation(each.op)

    def _within(self, each: Within) -> Node:
        guarded, self._guarded = self._guarded, True
        sides = [self._expression(part) for part in each.parts]
        self._guarded = guarded
        return ast.IfExp(self._test(each.ranges), *sides)

    def _test(self, ranges: Iterable[tuple[Index, Length]]) -> Node:
        tests: list[Node] = []
        for index, length in ranges:
            ends = [self._index(index), self._length(length)]
            may_be_negative = index.offset < 0 or index.shifts or index.step < 0
            first, *rest = [self._length(0), *ends] if may_be_negative else ends
            tests.append(ast.Compare(first, [ast.LtE(), ast.Lt()][-len(rest) :], rest))
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), [*tests])


def _repeated_parts(values: list[Expression]) -> set[Expression]:
    counts, pending = Counter[Expression](), list(values)
    while pending:
        counts[each := pending.pop()] += 1
        pending += plan.parts_of(each) if counts[each] == 1 and not isinstance(each, Within) else ()
    return {each for each, count in counts.items() if count > 1}
