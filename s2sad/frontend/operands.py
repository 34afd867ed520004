"""Between compile-time values and the operands of the IR."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterator
from typing import Any

from s2sad.frontend.context import Context, Restart
from s2sad.frontend.externals import check, guard, is_literal_key, lift, reach
from s2sad.frontend.values import (
    COMPILE_TIME,
    Cell,
    Closure,
    Conflict,
    Container,
    External,
    Frame,
    Partial,
    Range,
    Value,
    View,
    Walk,
)
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Operand, Record, Symbol, Var
from s2sad.ir.walk import leaves, rebuild_tuple
from s2sad.registry import is_template_code
from s2sad.request import Setting

_DYNAMIC = frozenset({Var, Symbol, *COMPILE_TIME})
_PLAIN = frozenset({Var, int, float})
"""The commonest values, which are operands as they stand."""


def is_static(value: Value) -> bool:
    """Whether a value is a plain constant, which Python itself can compute with."""
    return _DYNAMIC.isdisjoint(map(type, leaves(value)))


def setting(ctx: Context, value: Value) -> Value:
    """A recipe or a backend from outside becomes a constant."""
    if not (isinstance(value, External) and isinstance(value.value, Setting)):
        return value
    compiles = value.value.compiles
    check(ctx, f"repr({value.text}) == {repr(value.value)!r}" if compiles else f"not {value.text}.compiles")
    if not compiles:
        ctx.refuse("this derivative is taken by a backend that is not s2sad's own")
    return value.value


def class_of(value: Value) -> type | None:
    """The Python class of a value, if it has just one."""
    if isinstance(value, Container):
        return value.cls
    if isinstance(value, External):
        return type(value.value)
    if isinstance(value, Var):
        return value.kind.sequence.container if value.kind.sequence and not value.kind.optional else None
    if isinstance(value, Partial):
        return value.cls
    if isinstance(value, View):
        return type(getattr({}, value.name)())
    if isinstance(value, Range):
        return type(reversed(range(0))) if value.consumed else range
    # A set display is held frozen, so that it is a constant.
    known = {Closure: types.FunctionType, frozenset: set}
    return known.get(type(value), None if isinstance(value, COMPILE_TIME) else type(value))


def items_of(ctx: Context, value: Value) -> tuple[Value, ...] | None:
    """The items of a tuple or list, if they are known at compile time."""
    if isinstance(value, tuple):
        return tuple(value)
    if isinstance(value, Container) and value.cls is list:
        return tuple(ctx.load(value.cell))
    if isinstance(value, External) and type(value.value) is list:
        guard(ctx, reach(ctx, value), value.value)
        return tuple(lift(ctx, item, f"{value.text}[{i}]") for i, item in enumerate(value.value))
    return None


def opened(ctx: Context, value: Value) -> Value:
    """The value with each outside list in it read item by item."""
    items = None if type(value) in _PLAIN else items_of(ctx, value)
    if items is None:
        return value
    inside = [item if type(item) in _PLAIN else opened(ctx, item) for item in items]
    if isinstance(value, tuple):
        return rebuild_tuple(value, inside)
    unchanged = isinstance(value, Container) and all(a is b for a, b in zip(items, inside, strict=True))
    return value if unchanged else Container(list, Cell(tuple(inside)))


def entries_of(ctx: Context, value: Value) -> dict[Any, Value] | None:
    """The entries of a dict, if they are known at compile time."""
    if isinstance(value, Container) and value.cls is dict:
        return dict(ctx.load(value.cell))
    if isinstance(value, External) and type(value.value) is dict and all(map(is_literal_key, value.value)):
        guard(ctx, reach(ctx, value), value.value)
        return {key: lift(ctx, item, f"{value.text}[{key!r}]") for key, item in value.value.items()}
    return None


def shown_by(ctx: Context, view: View) -> tuple[Value, ...]:
    return tuple(getattr(entries_of(ctx, view.source), view.name)())


def new_dict(entries: dict[Any, Value]) -> Container:
    return Container(dict, Cell(entries))


def change(ctx: Context, container: Container, contents: Any) -> None:
    if container.copied:
        ctx.build_at_run_time(container.sites)
        ctx.refuse(f"this changes a {container.cls.__name__} that was chosen or rebound by a branch, loop or call")
    ctx.store(container.cell, contents)


def make_volatile(ctx: Context, text: str) -> None:
    """Restart with nothing assumed about something outside, because the function changes it."""
    if ctx.oracle:
        ctx.refuse("this changes a container or an attribute outside the function")
    if text not in ctx.hints.volatile:
        ctx.hints.volatile.add(text)
        ctx.hints.world_changes = True
        ctx.hints.escaped |= {name for name in [ctx.parameter_of(text)] if name}
        raise Restart


def materialise(ctx: Context, value: Value, *, keep: Callable[[Container], None] = lambda _: None) -> Operand:
    """An operand that builds this value at run time. `keep` is told of each container, which it copies."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, tuple):
        return rebuild_tuple(value, [materialise(ctx, item, keep=keep) for item in value])
    if isinstance(value, slice):
        return slice(*materialise(ctx, (value.start, value.stop, value.step)))
    original = getattr(value.cls, "as_original", None) if isinstance(value, Container) else None
    if is_template_code(original) and not ctx.oracle:
        # A template's stand-in for a library's object turns back into that object when it leaves compiled code.
        return materialise(ctx, ctx.call(original, value))
    if isinstance(value, Container):
        contents = ctx.load(value.cell)
        keep(value)
        if value.cls is list:
            return list(materialise(ctx, contents, keep=keep))
        fields = {key: materialise(ctx, item, keep=keep) for key, item in contents.items()}
        return fields if value.cls is dict else Record(value.cls, fields)
    if isinstance(value, External):
        return Symbol(value.text if isinstance(value.value, types.FunctionType) else reach(ctx, value))
    if isinstance(value, Range) and not value.consumed:
        return ctx.emit(range, (value.start, value.stop, value.step), kind=UNKNOWN)
    if isinstance(value, View):
        shown = shown_by(ctx, value)
        if value.name == "keys":
            return ctx.emit(dict.keys, (dict.fromkeys(shown),), kind=UNKNOWN)
        return materialise(ctx, shown, keep=keep)
    if isinstance(value, Walk | Range):
        if isinstance(value, Walk) and value.lazy:
            ctx.refuse("this hands on an iterator that makes its items only when they are asked for", "Make a list.")
        items = ctx.call(list, value)
        materialise(ctx, items, keep=keep)
        return ctx.call(iter, items)
    if isinstance(value, Conflict):
        ctx.load(Cell(value))
    if isinstance(value, COMPILE_TIME):
        ctx.refuse("a local function or a bound method is passed to code that cannot be compiled")
    return value


def as_value(operand: Operand) -> Value:
    """The inverse of `materialise`, for the operands of a primitive."""
    if type(operand) in _PLAIN:
        return operand
    if isinstance(operand, list):
        return Container(list, Cell(tuple(map(as_value, operand))))
    if isinstance(operand, tuple):
        return rebuild_tuple(operand, [as_value(item) for item in operand])
    if isinstance(operand, dict):
        return new_dict({key: as_value(item) for key, item in operand.items()})
    if isinstance(operand, Record):
        return Container(operand.cls, Cell({key: as_value(item) for key, item in operand.fields.items()}))
    return operand


def reachable(value: Value, seen: set[int] | None = None) -> Iterator[Var]:
    seen = set() if seen is None else seen
    for leaf in leaves(value):
        if isinstance(leaf, Var):
            yield leaf
        elif id(leaf) not in seen:
            seen.add(id(leaf))
            yield from reachable(_parts(leaf), seen) if isinstance(leaf, (*COMPILE_TIME, Frame)) else ()


def _parts(value: Value) -> Any:
    if isinstance(value, Container):
        return value.cell.value
    if isinstance(value, Partial):
        return (value.function, value.args, value.kwargs)
    if isinstance(value, View):
        return () if value.name == "keys" else value.source
    if isinstance(value, Closure):
        return (value.frame, value.defaults)
    if isinstance(value, Frame):
        return ([cell.value for cell in value.cells.values()], value.enclosing)
    return Var(UNKNOWN, varied=True) if isinstance(value, Walk) else ()


def may_vary(ctx: Context, value: Value) -> bool:
    candidates = [var for var in reachable(value) if var.kind.inexact]
    varied = any(var.varied or ctx.hints.all_varied for var in candidates)
    if ctx.oracle and not varied:
        held = [_parts(leaf) if isinstance(leaf, View) else leaf for leaf in leaves(value)]
        varied = ctx.oracle.reaches([leaf.value for leaf in held if isinstance(leaf, External)])
    ctx.hints.guessed |= not varied and (bool(candidates) or not ctx.inline_inactive)
    return varied
