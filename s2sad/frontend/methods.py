"""The methods of lists, dicts, tuples and strings."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

from s2sad.frontend import lists
from s2sad.frontend.context import Context, NeedsUnrolling
from s2sad.frontend.iteration import all_items
from s2sad.frontend.opaque import read_only_call
from s2sad.frontend.operands import change, class_of, entries_of, is_static, items_of, make_volatile, new_dict
from s2sad.frontend.values import Container, External, Intrinsic, Partial, Value, View, Walk
from s2sad.ir.kinds import TEXT, UNKNOWN
from s2sad.ir.nodes import Var
from s2sad.ir.walk import leaves, rebuild_tuple
from s2sad.templates import sequences

LIST_CHANGES = {"append": (), "insert": (0,), "pop": (0,), "reverse": (), "clear": ()}
DICT_CHANGES = {"pop": (0,), "setdefault": (0,), "popitem": (), "clear": ()}
"""For each method, the positions of the arguments that must be known at compile time."""


def builtin_method(ctx: Context, receiver: Value, name: str) -> Value | None:
    cls = class_of(receiver)
    if cls is None or not callable(getattr(cls, name, None)):
        return None
    if cls is list:
        return _list_method(ctx, receiver, name)
    if cls is dict:
        return _dict_method(ctx, receiver, name)
    if isinstance(receiver, tuple) and name == "_replace":
        return Intrinsic(functools.partial(_replaced, ctx, receiver))
    if cls in (str, tuple):
        return Intrinsic(functools.partial(_constant_method, ctx, receiver, name))
    return None


def _replaced(ctx: Context, receiver: Value, /, **new: Value) -> Value:
    if not new.keys() <= set(receiver._fields):
        ctx.refuse(f"{type(receiver).__name__} lacks a field that is to be replaced")
    return rebuild_tuple(receiver, [new.get(name, getattr(receiver, name)) for name in receiver._fields])


def _constant_method(ctx: Context, receiver: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    if name == "join":
        args = tuple(ctx.call(list, arg) if isinstance(arg, View | Walk) else arg for arg in args)
    known = tuple(arg if isinstance(arg, tuple) or (items := items_of(ctx, arg)) is None else [*items] for arg in args)
    if not is_static((receiver, known, kwargs)):
        objects = (isinstance(leaf, Container) and leaf.cls not in (list, dict) for leaf in leaves(known))
        if isinstance(receiver, tuple) and any(objects):
            ctx.refuse("this searches for an object, and compiled code keeps no identity for it")
        kind = TEXT if name in ("format", "join") else UNKNOWN
        method = getattr(str if isinstance(receiver, str) else tuple, name)
        return read_only_call(ctx, method, (receiver, *args), "text that is read back as a number", kind, kwargs)
    try:
        result = getattr(receiver, name)(*known, **kwargs)
    except (LookupError, TypeError, ValueError) as error:
        ctx.throw(type(error), str(error))
    return lists.new_list(ctx, result) if isinstance(result, list) else result


def _changing(ctx: Context, receiver: Value, name: str, static: tuple[int, ...]) -> Intrinsic:
    """Runs the real method on a copy of the contents."""
    if isinstance(receiver, External):
        make_volatile(ctx, receiver.text)

    def run(*args: Value) -> Value:
        if not is_static(tuple(args[i] for i in static if i < len(args))):
            raise NeedsUnrolling(f"{name} is given a place that is known only at run time", ctx.origin.position)
        contents = receiver.cls(ctx.load(receiver.cell))
        try:
            result = getattr(contents, name)(*args)
        except (LookupError, TypeError) as error:
            ctx.throw(type(error), error.args[0])
        change(ctx, receiver, contents if receiver.cls is dict else tuple(contents))
        return result

    return Intrinsic(run)


def _list_method(ctx: Context, receiver: Value, name: str) -> Value:
    if name in ("extend", "copy"):
        return Partial(sequences.extend if name == "extend" else list, (receiver,))
    if isinstance(receiver, Var):
        if name != "append":
            reason = f"list.{name} is used on a list whose length is known only at run time"
            raise NeedsUnrolling(reason, ctx.origin.position)
        return Intrinsic(functools.partial(lists.append_element, ctx, receiver))
    if name in LIST_CHANGES:
        return _changing(ctx, receiver, name, LIST_CHANGES[name])
    if name in ("index", "count"):
        return Intrinsic(functools.partial(_constant_method, ctx, items_of(ctx, receiver), name))
    return ctx.refuse(f"list.{name} is not compiled")


def _dict_method(ctx: Context, receiver: Value, name: str) -> Value | None:
    if name in DICT_CHANGES:
        return _changing(ctx, receiver, name, DICT_CHANGES[name])

    def update(*args: Value, **kwargs: Value) -> None:
        for key, value in ctx.load(make_dict(ctx, *args, **kwargs).cell).items():
            ctx.call(operator.setitem, receiver, key, value)

    def get(key: Value, default: Value = None) -> Value:
        if not is_static(key):
            raise NeedsUnrolling("this dict is asked for a key that is known only at run time", ctx.origin.position)
        return ctx.call(operator.getitem, receiver, key) if ctx.call(operator.contains, receiver, key) else default

    def view() -> Value:
        if entries_of(ctx, receiver) is None:
            ctx.refuse("this dict has keys that are not constants")
        return View(receiver, name)

    methods: dict[str, Callable[..., Value]] = {
        "update": update,
        "get": get,
        "copy": lambda: make_dict(ctx, receiver),
        **dict.fromkeys(("keys", "values", "items"), view),
    }
    return Intrinsic(methods[name]) if name in methods else ctx.refuse(f"dict.{name} is not compiled")


def make_dict(ctx: Context, source: Value = (), /, **named: Value) -> Container:
    entries = entries_of(ctx, source)
    pairs = entries.items() if entries is not None else [all_items(ctx, pair, 2) for pair in all_items(ctx, source)]
    if not is_static(tuple(key for key, _ in pairs)):
        raise NeedsUnrolling("a key of this dict is known only at run time", ctx.origin.position)
    return new_dict({key: value for key, value in pairs} | named)
