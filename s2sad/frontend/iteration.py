"""Loops over ranges, arrays, containers and the iterators made from them."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.frontend import control, lists
from s2sad.frontend.context import Context, NeedsUnrolling
from s2sad.frontend.externals import changes_during_call, guard, lift, reach
from s2sad.frontend.instances import is_template_class, special_method
from s2sad.frontend.opaque import may_be_iterator, read_only_call
from s2sad.frontend.operands import class_of, entries_of, is_static, items_of, materialise, shown_by
from s2sad.frontend.sealing import counted_on_host
from s2sad.frontend.values import Cell, Container, External, Range, Site, Value, View, Walk
from s2sad.ir.kinds import INT, UNKNOWN, Items, Kind
from s2sad.ir.nodes import Effect, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.registry import templates_of
from s2sad.templates import checks
from s2sad.templates.syntax import append

MOST_UNROLLED = 256


def _fixed(items: tuple[Value, ...]) -> Walk:
    return Walk(len(items), items.__getitem__, unrolled=True)


def _consume(ctx: Context, iterable: Walk | Range) -> None:
    if iterable.consumed:
        if iterable.consumed.value is not False:
            ctx.refuse("this iterator may be partly used up already", "Make a list of it first.")
        ctx.store(iterable.consumed, True)


def walk(ctx: Context, value: Value) -> Walk:
    if isinstance(value, Walk):
        _consume(ctx, value)
        value.check()
        return value
    if isinstance(value, Range):
        _consume(ctx, value)
        return _range_walk(ctx, value)
    if isinstance(value, View):
        return _dict_walk(ctx, value)
    if isinstance(value, Container) and value.cls is list:
        return _list_walk(ctx, value)
    value = lists.unpacked(ctx, value)
    if special_method(ctx, value, "__next__"):
        ctx.refuse("this loops over an iterator of unknown length", "Make a list of it outside the function.")
    if method := special_method(ctx, value, "__iter__"):
        return walk(ctx, ctx.call(method))
    if isinstance(value, External) and type(value.value) is list and changes_during_call(ctx, f"{value.text}[]"):
        return _live_walk(ctx, value, range(len(value.value)), lambda _, item: item)
    if (items := items_of(ctx, value)) is not None:
        return _fixed(items)
    if entries_of(ctx, value) is not None:
        return _dict_walk(ctx, View(value, "keys"))
    if isinstance(value, str):
        return _fixed(tuple(value))
    cls = class_of(value)
    if cls and is_template_class(cls) and (indexed := _indexed(ctx, value)):
        return indexed
    if special_method(ctx, value, "__getitem__") and not hasattr(cls, "__iter__"):
        ctx.refuse("a loop over this object ends when its __getitem__ raises", "Loop over range(len(...)) instead.")
    if not isinstance(value, Var | External):
        ctx.refuse("this cannot be iterated at compile time")
    if may_be_iterator(ctx, value) or (isinstance(value, External) and not hasattr(value.value, "__len__")):
        ctx.refuse("this loops over an iterator of unknown length", "Make a list of it outside the function.")
    if isinstance(value, External) or not (value.kind.numeric or value.kind.sequence):
        value = read_only_call(ctx, checks.as_sequence, (value,), "iterating over this object", UNKNOWN)
    count = lists.length(ctx, value)
    return Walk(count, lambda i: ctx.call(operator.getitem, value, i), False, None, _growth_check(ctx, value, count))


def _indexed(ctx: Context, value: Value) -> Walk | None:
    if not (special_method(ctx, value, "__getitem__") and special_method(ctx, value, "__len__")):
        return None
    return Walk(ctx.call(len, value), lambda i: ctx.call(operator.getitem, value, i), unrolled=False)


def _growth_check(ctx: Context, sequence: Var, count: Value) -> Callable[[], None]:
    outer, mark = ctx.region, len(ctx.region.block)

    def check() -> None:
        block = ctx.region.block[mark:] if ctx.region is outer else ctx.region.block
        grown = [op.args[0] for op in ops(block) if op.function is append]
        if any(each is sequence for each in grown):
            ctx.refuse("a list grows while a loop runs over it")
        exposed = sequence.kind.unknown and any(op.effect is Effect.ANYTHING for op in ops(block))
        if not ctx.in_template and (exposed or any(_sites(each) & _sites(sequence) for each in grown)):
            same = ctx.call(operator.eq, lists.length(ctx, sequence), count)
            subject = "whether a list has the length that it had when the loop over it began"
            ctx.emit(checks.expect_unchanged, (subject, same, "True"), effect=Effect.ORDERED)

    return check


def _sites(sequence: Var) -> frozenset[Site]:
    """Two variables can hold the same list only if they share one of these."""
    return sequence.kind.sequence.sites if sequence.kind.sequence else frozenset()


def _list_walk(ctx: Context, container: Container) -> Walk:
    count = len(ctx.load(container.cell))

    def check() -> None:
        if len(ctx.load(container.cell)) != count:
            ctx.refuse("a list changes length while a loop runs over it")

    return Walk(count, lambda i: ctx.load(container.cell)[i], True, None, check, (container.cell,))


def _live_walk(ctx: Context, source: External, keys: Sequence[Any], shown: Callable[[Any, Value], Value]) -> Walk:
    """Unknown code may change a container from outside while the loop runs, so each item is read in its turn."""
    checked = [-1]

    def check() -> None:
        if checked != [ctx.unknown_calls]:
            checked[0] = ctx.unknown_calls
            guard(ctx, reach(ctx, source), source.value)

    def item(i: int) -> Value:
        return shown(keys[i], lift(ctx, source.value[keys[i]], f"{source.text}[{keys[i]!r}]"))

    check()
    return Walk(len(keys), item, True, None, check)


def _dict_walk(ctx: Context, view: View) -> Walk:
    if not isinstance(source := view.source, Container):
        if view.name != "keys" and changes_during_call(ctx, f"{source.text}[]"):
            return _live_walk(ctx, source, [*source.value], lambda *pair: pair if view.name == "items" else pair[1])
        return _fixed(shown_by(ctx, view))
    keys = list(ctx.load(source.cell))

    def check() -> None:
        if list(ctx.load(source.cell)) != keys:
            ctx.refuse("the keys of a dict change while a loop runs over it")

    def item(i: int) -> Value:
        if view.name == "keys":
            return keys[i]
        value = ctx.load(source.cell)[keys[i]]
        return value if view.name == "values" else (keys[i], value)

    return Walk(len(keys), item, True, None, check, () if view.name == "keys" else (source.cell,))


def _range_walk(ctx: Context, span: Range) -> Walk:
    bounds = (span.start, span.stop, span.step)
    if is_static(bounds):
        count = len(range(*bounds))
    else:
        count = ctx.emit(len, (materialise(ctx, span),), kind=INT, template=templates_of(len)[0], effect=Effect.RAISES)

    def item(i: Value) -> Value:
        return offset(ctx, span.start, i if is_one(span.step) else ctx.call(operator.mul, i, span.step))

    return Walk(count, item, unrolled=False)


def python_int(ctx: Context, value: Value) -> Value:
    """`range` and `enumerate` count in Python's integers, which do not wrap as NumPy's narrow ones do."""
    kind = operand_kind(value)
    narrow = kind.letters <= {"i", "u"} and any(number.dtype != np.int64 for number in kind.numbers)
    return ctx.call(int, value) if narrow and kind.scalar else counted_on_host(ctx, value)


def is_one(value: Value) -> bool:
    return isinstance(value, int) and value == 1


def offset(ctx: Context, start: Value, i: Value) -> Value:
    return i if isinstance(start, int) and start == 0 else ctx.call(operator.add, start, i)


def _iterator(length: Value, item: Callable[[Value], Value], *sources: Walk, calls: bool = False) -> Walk:
    def check() -> None:
        for source in sources:
            source.check()

    cells = tuple(cell for source in sources for cell in source.cells)
    unrolled, lazy = any(each.unrolled for each in sources), calls or any(each.lazy for each in sources)
    return Walk(length, item, unrolled, Cell(False), check, cells, lazy)


def enumerated(ctx: Context, iterable: Value, start: Value = 0) -> Walk:
    source, start = walk(ctx, iterable), python_int(ctx, start)
    return _iterator(source.length, lambda i: (offset(ctx, start, i), source.item(i)), source)


def reversed_walk(ctx: Context, sequence: Value) -> Value:
    if isinstance(sequence, Walk | Range) and sequence.consumed:
        ctx.throw(TypeError, "an iterator is not reversible")
    if isinstance(sequence, Range) and is_one(sequence.step):
        first, end = ctx.call(operator.sub, sequence.stop, 1), ctx.call(operator.sub, sequence.start, 1)
        return Range(first, end, -1, Cell(False))
    if method := special_method(ctx, sequence, "__reversed__"):
        return ctx.call(method)
    source = _indexed(ctx, sequence) or walk(ctx, sequence)
    last = ctx.call(operator.sub, source.length, 1)
    return _iterator(source.length, lambda i: source.item(ctx.call(operator.sub, last, i)), source)


def _has_effects(ctx: Context, source: Walk) -> bool:
    if not source.lazy:
        return False
    places = range(source.length) if source.unrolled else [Var(INT)]
    trial = ctx.isolated(lambda: [source.item(i) for i in places], conditional=False)
    return bool(trial.changes) or any(op.effect >= Effect.WRITES or op.observable for op in ops(trial.block))


def zipped(ctx: Context, *iterables: Value, strict: bool = False) -> Walk:
    sources = [walk(ctx, iterable) for iterable in iterables]
    lengths = list({id(s.length) if isinstance(s.length, Var) else s.length: s.length for s in sources}.values())
    if len(lengths) > 1 and strict:
        ctx.call(checks.check_same_lengths, *lengths)
    if len(lengths) > 1 and not strict and any(_has_effects(ctx, source) for source in sources[:-1]):
        ctx.refuse("`zip` may take one more item from an iterator than it gives, and making that one has effects")
    known = [length for length in lengths if isinstance(length, int)]
    if len(known) == len(lengths) or (strict and known):
        count: Value = min(known, default=0)
    else:
        count = ctx.emit(min, tuple(lengths), kind=INT, template=templates_of(len)[0]) if lengths[1:] else lengths[0]
    if isinstance(count, Var) and any(source.unrolled for source in sources):
        sources = [_indexed_at_run_time(ctx, source) for source in sources]
    return _iterator(count, lambda i: tuple(source.item(i) for source in sources), *sources)


def _indexed_at_run_time(ctx: Context, source: Walk) -> Walk:
    if not source.unrolled:
        return source
    items = ctx.isolated(lambda: tuple(source.item(i) for i in range(source.length)), conditional=False)
    if items.changes:
        ctx.refuse("making the items of this iterator has effects, and how many are taken is known only at run time")
    copy = walk(ctx, lists.at_run_time(ctx, ctx.commit(items)))
    contents = [cell.value for cell in source.cells]

    def check() -> None:
        source.check()
        for cell, before in zip(source.cells, contents, strict=True):
            if cell.value is not before:
                ctx.build_at_run_time(cell.sites)
                ctx.refuse("a container changes while `zip` runs over it")

    return Walk(copy.length, copy.item, False, None, check)


def mapped(ctx: Context, function: Value, *iterables: Value) -> Walk:
    source = zipped(ctx, *iterables)
    return _iterator(source.length, lambda i: ctx.call(function, *source.item(i)), source, calls=True)


def index_tuples(function: Any, ctx: Context, /, *args: Value, **kwargs: Value) -> Value:
    """`itertools.product` and its kin on ranges. They are finite and make only integers, so a list can stand in."""
    if function is itertools.product:
        ranges, width = args, kwargs.get("repeat", 1)
    else:
        ranges, width = args[:1], args[1] if args[1:] else kwargs.get("r")
    if type(width) is not int or width < 1 or not ranges or not all(isinstance(each, Range) for each in ranges):
        return NotImplemented
    row = Kind.of(Items(tuple, (INT,) * width * len(ranges), True))
    made = read_only_call(ctx, function, args, "", kwargs=kwargs)
    options: dict[str, Any] = {"template": templates_of(len)[0], "effect": Effect.ORDERED}
    source = walk(ctx, ctx.emit(list, (made,), kind=Kind.of(Items(list, (row,), False)), **options))
    return _iterator(source.length, lambda i: lists.unpacked(ctx, source.item(i)), source)


def all_items(ctx: Context, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """The items, for unpacking. `count` says how many are wanted, if the iterable's length is not known."""
    source = walk(ctx, value)
    if isinstance(source.length, Var):
        if count is None:
            ctx.refuse("this needs each item of a sequence whose length is known only at run time", "Index it instead.")
        ctx.call(checks.check_count, source.length, count)
        return tuple(source.item(i) for i in range(count))
    return tuple(source.item(i) for i in range(source.length))


def for_each(ctx: Context, iterable: Value, body: Callable[[Value], bool | Var]) -> None:
    """Lower `body` for each item. It gives whether to break."""
    site = ctx.site
    item: Callable[[Value], Value]
    check: Callable[[], None]
    if isinstance(iterable, Range) and site not in ctx.hints.unrolled:
        _consume(ctx, iterable)
        bounds, item, check = (iterable.start, iterable.stop, iterable.step), _itself, _nothing
    else:
        source = walk(ctx, iterable)
        if source.unrolled or (site in ctx.hints.unrolled and isinstance(source.length, int)):
            return _unroll(ctx, source, body, 0)
        bounds, item, check = (0, source.length, 1), source.item, source.check

    def iteration(index: Var) -> bool | Var:
        stop = body(item(index))
        check()
        return stop

    if is_static(bounds) and not range(*bounds):
        return None
    try:
        return ctx.attempt(lambda: control.loop(ctx, bounds, iteration))  # type: ignore[no-any-return]
    except NeedsUnrolling:
        if not is_static(bounds) or len(range(*bounds)) > MOST_UNROLLED:
            raise
    ctx.unroll(site)


def _itself(index: Value) -> Value:
    return index


def _nothing() -> None:
    return None


def _unroll(ctx: Context, source: Walk, body: Callable[[Value], bool | Var], first: int) -> None:
    for i in range(first, source.length):
        stop = body(source.item(i))
        if stop is not True:
            source.check()
        if isinstance(stop, Var) and i + 1 < source.length:
            control.branch(ctx, stop, _nothing, lambda: _unroll(ctx, source, body, i + 1))  # noqa: B023
        if stop is not False:
            return
