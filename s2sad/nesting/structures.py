"""The functions of `s2sad.trees`, on compile-time values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from s2sad.frontend.context import Context
from s2sad.frontend.externals import check, lift
from s2sad.frontend.iteration import all_items
from s2sad.frontend.operands import class_of, entries_of, items_of
from s2sad.frontend.values import COMPILE_TIME, Cell, Container, External, Value
from s2sad.ir.kinds import is_number
from s2sad.ir.nodes import Var
from s2sad.ir.walk import operand_kind, rebuild_tuple
from s2sad.trees import EVERY_LEAF, attributes_of, parts_of

Change = Callable[[Value, Value, str], Value]
DEEPEST = 50


def parts(ctx: Context, value: Value) -> dict[Any, Value] | None:
    if (items := items_of(ctx, value)) is not None:
        return dict(enumerate(items))
    if (entries := entries_of(ctx, value)) is not None:
        return entries
    if isinstance(value, Container):
        return dict(ctx.load(value.cell))
    if not isinstance(value, External) or parts_of(value.value, subclasses=True) is None:
        return None
    if isinstance(value.value, list | dict):
        ctx.refuse(f"{value.text} is a subclass of list or dict, or has keys that are not literals")
    fields = attributes_of(value.value)
    check(ctx, f"list({ctx.assumptions.name(attributes_of)}({value.text})) == {list(fields)!r}")
    return {name: lift(ctx, part, f"{value.text}.{name}") for name, part in fields.items()}


def _is_leaf(ctx: Context, value: Value) -> bool:
    if isinstance(value, External) and hasattr(value.value, "dtype"):
        ctx.refuse(f"{value.text} is not a plain numeric array")
    if not (isinstance(value, Var) or is_number(value)):
        return False
    kind = operand_kind(value)
    if kind.unknown or (kind.optional and kind.inexact):
        ctx.refuse("this is differentiated, and what it is depends on the path taken or on code that is not compiled")
    return not kind.letters.isdisjoint("fc")


def map_leaves(
    ctx: Context,
    change: Change,
    tree: Value,
    text: str = "",
    other: Value = EVERY_LEAF,
    rest: Callable[[Value], Value] = lambda _: None,
    depth: int = 0,
) -> Value:
    """A list whose length is known only at run time counts as one leaf."""
    if _is_leaf(ctx, tree):
        return change(tree, other, text)
    found = parts(ctx, tree) if isinstance(tree, (tuple, *COMPILE_TIME)) else None
    if found is None:
        return rest(tree)
    if depth > DEEPEST:
        ctx.refuse(f"{text or 'a value'} contains itself")
    others = dict.fromkeys(found, other) if other is None or other is EVERY_LEAF else parts(ctx, other)
    if others is None:
        ctx.refuse(f"{text} is not a container, as its primal is")
    if others.keys() != found.keys():
        ctx.throw(ValueError, f"{text} does not have the structure of its primal")
    cls = class_of(tree)
    assert cls
    step = "{}[{!r}]" if issubclass(cls, tuple | list | dict) else "{}.{}"
    made = {k: map_leaves(ctx, change, p, step.format(text, k), others[k], rest, depth + 1) for k, p in found.items()}
    if isinstance(tree, tuple):
        return rebuild_tuple(tree, list(made.values()))
    return Container(cls, Cell(tuple(made.values()) if cls is list else made))


def all_leaves(ctx: Context, tree: Value, other: Value = EVERY_LEAF, text: str = "") -> list[tuple[Value, Value, str]]:
    found: list[tuple[Value, Value, str]] = []
    map_leaves(ctx, lambda *leaf: found.append(leaf), tree, text, other)
    return found


def leaves_beside(ctx: Context, tree: Value, other: Value, name: str) -> Value:
    found = tuple(all_leaves(ctx, tree, other, name))
    if any(operand_kind(leaf).sequence for leaf, _, _ in found):
        ctx.refuse("this takes apart a list whose length is known only at run time")
    return found


def leaves_of(ctx: Context, tree: Value) -> Value:
    return tuple(leaf for leaf, _, _ in leaves_beside(ctx, tree, EVERY_LEAF, ""))


def with_leaves(ctx: Context, tree: Value, leaves: Value) -> Value:
    remaining = iter(all_items(ctx, leaves))
    return map_leaves(ctx, lambda *_: next(remaining), tree)


def replacing_leaves(ctx: Context, tree: Value, leaves: Value) -> Value:
    remaining = iter(all_items(ctx, leaves))
    return map_leaves(ctx, lambda *_: next(remaining), tree, rest=lambda other: other)
