"""Lists: at compile time while their length is known, and at run time once a loop or branch changes it."""

from __future__ import annotations

from collections.abc import Iterable

from s2sad.frontend.context import Context, NeedsUnrolling
from s2sad.frontend.operands import items_of, make_volatile, materialise
from s2sad.frontend.values import Cell, Container, Site, Value
from s2sad.ir.kinds import INT, UNKNOWN, Items, Kind, union
from s2sad.ir.nodes import Effect, Operand, Var
from s2sad.ir.walk import operand_kind, rebuild_tuple
from s2sad.registry import templates_of
from s2sad.templates.syntax import append, element, pack, replace

_UNSTORABLE = "a list whose length or index is known only at run time can hold just numbers, arrays, tuples and lists"


def new_list(ctx: Context, items: Iterable[Value], site: Site | None = None) -> Value:
    site, items = site or ctx.site, tuple(items)
    is_first, cell = site not in ctx.made, Cell(items)
    ctx.made[site] = cell
    if site not in ctx.hints.lists:
        return Container(list, cell, frozenset([site]))
    if is_first:
        # Nothing has seen the narrower kind yet, so this needs no restart.
        ctx.hints.lists[site] |= union(_kind_to_store(ctx, item) for item in items)
    kind = Kind.of(Items(list, (ctx.hints.lists[site],), False, frozenset([site])))
    return _pack(ctx, [_stored(ctx, kind, item) for item in items], kind)


def _pack(ctx: Context, operand: Operand, kind: Kind) -> Var:
    packed: Var = ctx.emit(pack, (operand,), kind=kind, template=templates_of(pack)[0])
    return packed


def _kind_to_store(ctx: Context, value: Value) -> Kind:
    if isinstance(value, Container):
        ctx.build_at_run_time(value.sites)
        raise NeedsUnrolling(_UNSTORABLE, ctx.origin.position)
    if isinstance(value, tuple):
        return Kind.of(Items(type(value), tuple(_kind_to_store(ctx, item) for item in value), True))
    if not isinstance(value, Var) and operand_kind(value).unknown:
        raise NeedsUnrolling(_UNSTORABLE, ctx.origin.position)
    return operand_kind(value)


def _as_item(ctx: Context, value: Value, kind: Kind) -> Operand:
    mixed = any(isinstance(atom, Items) for atom in kind.present) and kind.sequence is None
    if kind.inexact and (mixed or (isinstance(value, tuple) and not (kind.sequence and kind.sequence.fixed))):
        raise NeedsUnrolling("the items of this list differ in structure", ctx.origin.position)
    if isinstance(value, tuple) and kind.sequence and kind.sequence.fixed:
        items = [_as_item(ctx, item, each) for item, each in zip(value, kind.sequence.items, strict=True)]
        return _pack(ctx, rebuild_tuple(value, items), kind)
    return materialise(ctx, value)


def _stored(ctx: Context, list_kind: Kind, value: Value) -> Operand:
    """An operand for a new item, after making sure that the list's kind allows for it."""
    items = list_kind.sequence
    assert items
    known, added = union(items.items), _kind_to_store(ctx, value)
    ctx.agree(Kind.of(Items(list, (known | added,), False, items.sites)))
    if not items.sites and known | added != known and not ctx.in_template:
        ctx.refuse(f"this puts a {added} into a list of {known} that was not made here")
    return _as_item(ctx, value, known)


def at_run_time(ctx: Context, sequence: Value) -> Var:
    """A run-time copy of a sequence, to be indexed by a number that is not known yet."""
    if isinstance(sequence, Container):
        ctx.build_at_run_time(sequence.sites)
    items = items_of(ctx, sequence)
    if items is None:
        ctx.refuse(f"indexing a {type(sequence).__name__} with a number that is known only at run time is not compiled")
    kind = union(_kind_to_store(ctx, item) for item in items)
    return _pack(ctx, [_as_item(ctx, item, kind) for item in items], Kind.of(Items(list, (kind,), False)))


def length(ctx: Context, sequence: Operand) -> Value:
    items = operand_kind(sequence).sequence
    if items and items.fixed:
        return len(items.items)
    return ctx.emit(len, (sequence,), kind=INT, template=templates_of(len)[0], effect=_raises_unless(bool(items)))


def _raises_unless(safe: bool) -> Effect:
    return Effect.NONE if safe else Effect.RAISES


def read_element(ctx: Context, sequence: Var, index: Operand) -> Value:
    items = sequence.kind.sequence
    assert items
    known = items.fixed and isinstance(index, int) and -len(items.items) <= index < len(items.items)
    kind = items.items[index] if known else union(items.items) if items.items else UNKNOWN
    if items.fixed and not known and kind.inexact:
        raise NeedsUnrolling("this tuple is indexed by a number that is known only at run time", ctx.origin.position)
    effect = _raises_unless(known or ctx.in_template)
    value: Var = ctx.emit(element, (sequence, index), kind=kind, template=templates_of(element)[0], effect=effect)
    value.varied = kind.inexact
    return unpacked(ctx, value) if kind.inexact and items.container is list and not items.fixed else value


def unpacked(ctx: Context, value: Value) -> Value:
    """A run-time tuple of known length as a tuple of values."""
    items = value.kind.sequence if isinstance(value, Var) else None
    if not (items and items.fixed and items.container is not list):
        return value
    parts = [unpacked(ctx, read_element(ctx, value, i)) for i in range(len(items.items))]
    return tuple.__new__(items.container, parts)


def _note_change(ctx: Context, sequence: Var) -> None:
    """A long list from outside is changed itself, as a short one is. Only a differentiated one is copied."""
    for each in ctx.assumptions.inputs:
        if each.var is sequence and each.argument and not sequence.varied:
            make_volatile(ctx, each.text)


def append_element(ctx: Context, sequence: Var, value: Value) -> None:
    _note_change(ctx, sequence)
    operands = (sequence, _stored(ctx, sequence.kind, value))
    sequence.varied |= sequence.kind.inexact
    ctx.emit(append, operands, template=templates_of(append)[0], effect=Effect.WRITES)


def replace_element(ctx: Context, sequence: Var, index: Operand, value: Value) -> None:
    _note_change(ctx, sequence)
    operands = (sequence, index, _stored(ctx, sequence.kind, value))
    sequence.varied |= sequence.kind.inexact
    ctx.emit(replace, operands, template=templates_of(replace)[0], effect=Effect.WRITES)
