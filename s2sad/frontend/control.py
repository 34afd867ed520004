"""Branches and loops: lowering each path aside, and merging the cells that the paths changed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from s2sad.frontend.context import Context, Diverged, Region, TooLarge
from s2sad.frontend.operands import is_static
from s2sad.frontend.values import COMPILE_TIME, UNBOUND, Cell, Conflict, Container, External, Value, View
from s2sad.ir.kinds import INT, Items, Kind
from s2sad.ir.nodes import Carry, If, Loop, Merge, Operand, Var, new_extent
from s2sad.ir.walk import frozen, leaves, operand_kind, rebuild_tuple, replace_reads, resolver, substitute

MOST_TRIALS = 40
DEEPEST_BLOCKS, DEEPEST_LOOPS = 80, 12
"""Python compiles 100 levels of indentation and 20 of loops, and the printers add a few of each."""


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, External) and isinstance(b, External):
        return a.text == b.text
    if isinstance(a, View) and isinstance(b, View):
        return a.name == b.name and _same(a.source, b.source)
    return a is b or (is_static(a) and is_static(b) and bool(frozen(a) == frozen(b)))


def _mergeable(a: Kind, b: Kind) -> bool:
    """Lists hold shadows of arrays but adjoints of scalars, so a variable cannot hold both sorts of list."""
    joined = a | b
    if not any(isinstance(atom, Items) for atom in joined.present) or not joined.inexact or joined.unknown:
        return True
    sides = [kind.sequence for kind in (a, b) if kind.present]
    fixed_sides = [side for side in sides if side and not side.sites]
    if joined.sequence is None or not all(sides):
        return False
    return all(side.items[0].reference == joined.sequence.items[0].reference for side in fixed_sides)


@dataclass
class _Join:
    """Merges two values part by part. `leaf` makes the variable for two numbers that differ."""

    ctx: Context
    first: Region
    second: Region
    leaf: Callable[[Operand, Operand, str], Var]
    made: dict[tuple[int, int], Container] = field(default_factory=dict)

    def __call__(self, a: Value, b: Value, name: str) -> Value:
        if _same(a, b) or isinstance(a, Conflict):
            return a
        if isinstance(b, Conflict):
            return b
        model = b if a is UNBOUND else a
        if isinstance(a, Container) or isinstance(b, Container):
            return self.containers(a, b, name)
        if isinstance(model, tuple | dict):
            return self.parts(a, b, name)
        if any(isinstance(v, (*COMPILE_TIME, tuple, dict, slice)) or callable(v) for v in (a, b) if v is not UNBOUND):
            fixed = UNBOUND in (a, b) and (isinstance(model, External) or is_static(model))
            return model if fixed else self.conflict(name)
        a, b = (None if v is UNBOUND else v for v in (a, b))
        if not _mergeable(operand_kind(a), operand_kind(b)):
            return self.conflict(name)
        self.ctx.agree(operand_kind(a) | operand_kind(b))
        return self.leaf(a, b, name)

    def conflict(self, name: str, sites: frozenset[Any] = frozenset()) -> Conflict:
        where = self.ctx.origin.position
        subject = "the result" if name == "result" else repr(name) if name else "a value"
        reason = f"the structure of {subject} depends on the path taken through line {where.line if where else '?'}"
        return Conflict(reason, where, sites)

    def parts(self, a: Value, b: Value, name: str) -> Value:
        model = b if a is UNBOUND else a
        keys = list(model) if isinstance(model, dict) else range(len(model))
        for side in (a, b):
            if side is not UNBOUND and (type(side) is not type(model) or len(side) != len(model)):
                return self.conflict(name)
            if isinstance(side, dict) and frozen(list(side)) != frozen(keys):
                return self.conflict(name)
        merged = [self(a if a is UNBOUND else a[key], b if b is UNBOUND else b[key], name) for key in keys]
        if conflicts := [item for item in merged if isinstance(item, Conflict)]:
            return conflicts[0]
        if a is not UNBOUND and all(item is a[key] for key, item in zip(keys, merged, strict=True)):
            return a
        return dict(zip(keys, merged, strict=True)) if isinstance(model, dict) else rebuild_tuple(model, merged)

    def containers(self, a: Value, b: Value, name: str) -> Value:
        present = [side for side in (a, b) if isinstance(side, Container)]
        sites = frozenset().union(*(side.sites for side in present))
        others = [side for side in (a, b) if side is not UNBOUND and not isinstance(side, Container)]
        if others or len({side.cls for side in present}) > 1:
            lists = all(side is None or (isinstance(side, Var) and side.kind.sequence) for side in others)
            return self.conflict(name, sites if lists else frozenset())
        if (id(a), id(b)) not in self.made:
            aliases = [
                earlier
                for pair, earlier in self.made.items()
                if any(side is not UNBOUND and id(side) == known for side, known in zip((a, b), pair, strict=True))
            ]
            if aliases and len(present) == 1:
                return aliases[0]
            contents = [s if s is UNBOUND else r.sees(s.cell) for s, r in ((a, self.first), (b, self.second))]
            merged = self(contents[0], contents[1], name)
            if isinstance(merged, Conflict):
                return Conflict(merged.reason, merged.position, merged.sites or sites)
            self.made[id(a), id(b)] = self.merged_container(a, b, merged, sites)
            # These are one container on one path and several on the other.
            for alias in aliases:
                alias.copied = self.made[id(a), id(b)].copied = True
        return self.made[id(a), id(b)]

    def merged_container(self, a: Value, b: Value, contents: Value, sites: frozenset[Any]) -> Value:
        present = [side for side in (a, b) if isinstance(side, Container)]
        # A container made on the path itself has no other name outside it, so its copy can stand for it.
        older = [side for side in present if side.copied or side.cell.serial < self.first.serial]
        for side in older:
            side.copied = True
        if any(side is a for side in older) and contents is a.cell.value and sites <= a.sites:
            return a
        return Container(present[0].cls, Cell(contents), sites, copied=bool(older))


def _merge_cell(join: _Join, cell: Cell, a: Value, b: Value) -> Value:
    merged = join(a, b, cell.name)
    if isinstance(merged, Conflict) and merged is not a and not merged.sites:
        return Conflict(merged.reason, merged.position, cell.sites)
    return merged


def _one_sided(a: Value, b: Value) -> bool:
    """A container that only one path names is merged last, to stay an alias of its other names."""
    return (a is UNBOUND or b is UNBOUND) and any(isinstance(leaf, Container) for leaf in leaves((a, b)))


def _variable(a: Operand, b: Operand, name: str) -> Var:
    varied = any(isinstance(side, Var) and side.varied for side in (a, b))
    return Var(operand_kind(a) | operand_kind(b), name, varied=varied)


def branch(ctx: Context, test: bool | Var, then: Callable[[], Value], orelse: Callable[[], Value]) -> Value:
    if not isinstance(test, Var):
        return then() if test else orelse()
    if ctx.depth >= DEEPEST_BLOCKS:
        advice = "Each `elif` and each early return is a level. Use a table or a loop for a long chain of them."
        raise TooLarge(f"branches and loops nest more than {DEEPEST_BLOCKS} deep here", ctx.origin.position, advice)
    origin = ctx.origin
    first, second = ctx.restarting(then, conditional=True), ctx.restarting(orelse, conditional=True)
    if first.diverged or second.diverged:
        blocks = (first.block, []) if first.diverged else ([], second.block)
        ctx.region.block.append(If(test, *blocks, [], origin))
        return ctx.commit(second if first.diverged else first)
    merges: list[Merge] = []

    def leaf(a: Operand, b: Operand, name: str) -> Var:
        if a is True and b is False:
            return test
        merges.append(Merge(_variable(a, b, name), a, b))
        return merges[-1].var

    join = _Join(ctx, first, second, leaf)
    cells = {**first.changes, **second.changes}
    sides = {cell: (first.sees(cell), second.sees(cell)) for cell in cells}
    merged = {cell: _merge_cell(join, cell, *pair) for cell, pair in sides.items() if not _one_sided(*pair)}
    value = join(first.value, second.value, "")
    merged |= {cell: _merge_cell(join, cell, *pair) for cell, pair in sides.items() if cell not in merged}
    ctx.region.block.append(If(test, first.block, second.block, merges, origin))
    for cell, contents in merged.items():
        ctx.store(cell, contents)
    return ctx.load(Cell(value))


def loop(
    ctx: Context,
    bounds: tuple[Operand, Operand, Operand] | None,
    body: Callable[[Var], bool | Var],
    going: Cell | None = None,
) -> None:
    """Lower a loop until the kinds at its head stop growing. `body` gives whether to break."""
    if ctx.loops >= DEEPEST_LOOPS:
        advice = "Those of the callers count too. Replace the innermost by an operation on arrays."
        raise TooLarge(f"loops nest more than {DEEPEST_LOOPS} deep here", ctx.origin.position, advice)
    origin, index = ctx.origin, Var(INT)
    index.hint = "step"
    entry = Region()
    initial: dict[Var, Operand] = {}
    following: dict[Var, Operand] = {}
    widened: list[Var] = []

    def leaf(a: Operand, b: Operand, name: str) -> Var:
        joined = _variable(a, b, name)
        if not (isinstance(a, Var) and a in initial):
            initial[joined] = a
            return joined
        if (joined.kind, joined.varied) != (a.kind, a.varied):
            a.kind, a.varied, a.extent = joined.kind, joined.varied, joined.extent
            widened.append(a)
        following[a] = b
        return a

    for _ in range(MOST_TRIALS):
        following.clear()
        widened.clear()
        with ctx.changed(loops=ctx.loops + 1):
            trial = ctx.isolated(lambda: body(index))
        join = _Join(ctx, entry, trial, leaf)
        heads = {cell: _merge_cell(join, cell, cell.value, end) for cell, end in trial.changes.items()}
        grown = {cell: head for cell, head in heads.items() if head is not cell.value and not trial.diverged}
        if not grown and not widened:
            break
        for cell, head in grown.items():
            _mark_copied(head, entry.serial)
            ctx.store(cell, head)
    else:
        ctx.refuse("the kinds of this loop's variables keep changing from one iteration to the next")

    # The cells go on holding the same variables, which from here on stand for the values after the loop.
    inside = {var: Var(var.kind, var.name, varied=var.varied) for var in initial}
    carried = [Carry(inside[var], first, following.get(var, var), var) for var, first in initial.items()]
    test = going.value if going else True
    statement = Loop(index if bounds else None, bounds, trial.block, carried, origin, test, trial.value or False)
    for var, inner in inside.items():
        inner.extent, var.extent = var.extent, var.extent and new_extent()
    substitute(statement.body, dict(inside))
    replace_reads(statement, resolver(dict(inside)))
    ctx.region.block.append(statement)
    if bounds is None and test is True:
        raise Diverged


def _mark_copied(value: Value, since: int) -> None:
    """A container merged at the head of a loop stands for a different one in each iteration."""
    if isinstance(value, Container) and value.cell.serial > since:
        value.copied = True
        _mark_copied(value.cell.value, since)
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _mark_copied(item, since)
