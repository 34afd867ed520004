"""Expressions. A node that is not listed here is refused."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import gast
import numpy as np

from s2sad.frontend import control, iteration, lists, variables
from s2sad.frontend.attributes import get_attribute, mangled
from s2sad.frontend.context import Context, Region
from s2sad.frontend.externals import lookup
from s2sad.frontend.methods import make_dict
from s2sad.frontend.operands import is_static, new_dict
from s2sad.frontend.operators import negation, truth
from s2sad.frontend.scopes import target_names
from s2sad.frontend.source import Node
from s2sad.frontend.values import Cell, Closure, Frame, Intrinsic, Partial, Value
from s2sad.ir.nodes import Effect, Var
from s2sad.ir.walk import ops
from s2sad.templates import sequences
from s2sad.templates.syntax import append

OPERATORS: dict[type, Any] = {
    **{gast.Add: operator.add, gast.Sub: operator.sub, gast.Mult: operator.mul, gast.Div: operator.truediv},
    **{gast.FloorDiv: operator.floordiv, gast.Mod: operator.mod, gast.Pow: operator.pow, gast.MatMult: operator.matmul},
    **{gast.BitAnd: operator.and_, gast.BitOr: operator.or_, gast.BitXor: operator.xor},
    **{gast.LShift: operator.lshift, gast.RShift: operator.rshift},
    **{gast.USub: operator.neg, gast.UAdd: operator.pos, gast.Invert: operator.invert, gast.Not: operator.not_},
    **{gast.Lt: operator.lt, gast.LtE: operator.le, gast.Gt: operator.gt, gast.GtE: operator.ge},
    **{gast.Eq: operator.eq, gast.NotEq: operator.ne, gast.Is: operator.is_, gast.IsNot: operator.is_not},
}
EXHAUSTING = (sum, list, tuple, dict, max, min, sorted, math.fsum, math.prod, np.fromiter)
"""These use up a generator at once, so a list can stand in for it."""


def _name(ctx: Context, node: Node, *, in_arithmetic: bool = False) -> Value:
    cell = ctx.frame.cell(node.id)
    if cell is None:
        return lookup(ctx, ctx.frame.home, mangled(ctx, node.id))
    return variables.load(ctx, cell, node.id, in_arithmetic=in_arithmetic)


def operand(ctx: Context, node: Node) -> Value:
    """Of an arithmetic operator."""
    is_variable = isinstance(node, gast.Name) and (cell := ctx.frame.cell(node.id)) and isinstance(cell.value, Var)
    return _name(ctx, node, in_arithmetic=True) if is_variable else ctx.evaluate(node)


def _binary(ctx: Context, node: Node) -> Value:
    # A sum of thousands of terms nests to the left, deeper than Python's recursion limit.
    spine = [node]
    while isinstance(spine[-1].left, gast.BinOp):
        spine.append(spine[-1].left)
    value = operand(ctx, spine[-1].left)
    for step in reversed(spine):
        right = operand(ctx, step.right)
        with ctx.changed(node=step):
            value = ctx.call(OPERATORS[type(step.op)], value, right)
    return value


def _short_circuit(ctx: Context, conjunction: bool, operands: list[Callable[[], Value]]) -> Value:
    first = operands[0]()
    if len(operands) == 1:
        return first
    sides = (lambda: _short_circuit(ctx, conjunction, operands[1:]), lambda: first)
    return control.branch(ctx, truth(ctx, first), *(sides if conjunction else sides[::-1]))


def _boolean(ctx: Context, node: Node, evaluate: Callable[[Node], Value] | None = None) -> Value:
    each = evaluate or ctx.evaluate
    return _short_circuit(ctx, isinstance(node.op, gast.And), [lambda v=v: each(v) for v in node.values])  # type: ignore[misc]


def condition(ctx: Context, node: Node) -> bool | Var:
    """An expression of which only the truth matters, so that `a and b` merges two bools whatever a and b are."""
    if isinstance(node, gast.BoolOp):
        return truth(ctx, _boolean(ctx, node, lambda part: condition(ctx, part)))
    return truth(ctx, ctx.evaluate(node))


def _compare(ctx: Context, node: Node) -> Value:
    operands = [ctx.evaluate(node.left)]

    def step(i: int) -> Value:
        operands[i + 1 :] = [ctx.evaluate(node.comparators[i])]
        left, right, op = operands[i], operands[i + 1], node.ops[i]
        if isinstance(op, gast.In | gast.NotIn):
            found = ctx.call(operator.contains, right, left)
            return found if isinstance(op, gast.In) else negation(ctx, found)
        return ctx.call(OPERATORS[type(op)], left, right)

    return _short_circuit(ctx, True, [lambda i=i: step(i) for i in range(len(node.ops))])  # type: ignore[misc]


def _conditional(ctx: Context, node: Node) -> Value:
    test = condition(ctx, node.test)
    return control.branch(ctx, test, lambda: ctx.evaluate(node.body), lambda: ctx.evaluate(node.orelse))


def _elements(ctx: Context, nodes: list[Node]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        starred = isinstance(node, gast.Starred)
        values += iteration.all_items(ctx, ctx.evaluate(node.value)) if starred else [ctx.evaluate(node)]
    return values


def _list(ctx: Context, node: Node) -> Value:
    if not any(isinstance(element, gast.Starred) for element in node.elts):
        return lists.new_list(ctx, _elements(ctx, node.elts))
    result = lists.new_list(ctx, [])
    for element in node.elts:
        starred = isinstance(element, gast.Starred)
        value = ctx.evaluate(element.value if starred else element)
        ctx.call(get_attribute(ctx, result, "extend" if starred else "append"), value)
    return result


def _dict(ctx: Context, node: Node) -> Value:
    pairs: list[tuple[Value, Value]] = []
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            pairs += ctx.load(make_dict(ctx, ctx.evaluate(value)).cell).items()
        else:
            pairs.append((ctx.evaluate(key), ctx.evaluate(value)))
    return make_dict(ctx, tuple(pairs))


def _set(ctx: Context, node: Node) -> Value:
    members = tuple(_elements(ctx, node.elts))
    return frozenset(members) if is_static(members) else ctx.refuse("this set has members that vary")


def _call(ctx: Context, node: Node) -> Value:
    function = ctx.evaluate(node.func)
    generator = node.args[0] if node.args and isinstance(node.args[0], gast.GeneratorExp) else None
    if generator and len(node.args) == 1 and not node.keywords:
        if function is any or function is all:
            return _search(ctx, generator, wanted=function is any)
        if isinstance(function, Partial) and function.function is sequences.extend:
            return _extend(ctx, function.args[0], generator)
    if generator and function is sum and not node.keywords and not any(isinstance(a, gast.Starred) for a in node.args):
        return _sum(ctx, generator, node.args[1:])
    if generator and (any(function is f for f in EXHAUSTING) or _is_join(node.func, function)):
        listed = ctx.restarting(lambda: _collected(ctx, generator))
        has_options = node.args[1:] or node.keywords
        stepwise = function is math.prod or (has_options and any(function is f for f in (sum, max, min, np.fromiter)))
        if stepwise and (listed.changes or _overwrites(listed)):
            ctx.refuse("making an item of this generator has effects that its consumer could see", "Use a list.")
        args = [ctx.commit(listed), *_elements(ctx, node.args[1:])]
    elif function is bool and len(node.args) == 1 and not isinstance(node.args[0], gast.Starred):
        return condition(ctx, node.args[0])
    elif len(node.args) == 1 and isinstance(node.args[0], gast.Starred):
        # Python unpacks a lone starred argument only after it has evaluated the keywords.
        items, kwargs = ctx.evaluate(node.args[0].value), _keywords(ctx, node.keywords)
        return ctx.call(function, *iteration.all_items(ctx, items), **kwargs)
    else:
        args = _elements(ctx, node.args)
    return ctx.call(function, *args, **_keywords(ctx, node.keywords))


def _keywords(ctx: Context, keywords: list[Node]) -> dict[str, Value]:
    kwargs: dict[str, Value] = {}
    for keyword in keywords:
        value = ctx.evaluate(keyword.value)
        more = {keyword.arg: value} if keyword.arg else ctx.load(make_dict(ctx, value).cell)
        if twice := [name for name in more if name in kwargs]:
            ctx.throw(TypeError, f"got multiple values for keyword argument {twice[0]!r}")
        kwargs |= more
    return kwargs


def _is_join(callee: Node, function: Value) -> bool:
    return isinstance(function, Intrinsic) and getattr(callee, "attr", "") == "join"


def _overwrites(region: Region) -> bool:
    return any(op.effect >= Effect.WRITES and op.function is not append for op in ops(region.block))


def _comprehension(ctx: Context, node: Node) -> Value:
    return ctx.commit(ctx.restarting(lambda: _collected(ctx, node)))


def _collected(ctx: Context, node: Node) -> Value:
    is_dict = isinstance(node, gast.DictComp)
    result = new_dict({}) if is_dict else lists.new_list(ctx, [])

    def add() -> None:
        if is_dict:
            ctx.call(operator.setitem, result, ctx.evaluate(node.key), ctx.evaluate(node.value))
        else:
            ctx.call(get_attribute(ctx, result, "append"), ctx.evaluate(node.elt))

    _generate(ctx, node, add)
    return result


def _search(ctx: Context, generator: Node, *, wanted: bool) -> Value:
    """`any` and `all` evaluate nothing after the item that decides them."""
    found = Cell(False)

    def test() -> None:
        holds = condition(ctx, generator.elt)
        ctx.store(found, holds if wanted else negation(ctx, holds))

    _generate(ctx, generator, test, found)
    return ctx.load(found) if wanted else negation(ctx, ctx.load(found))


def _extend(ctx: Context, items: Value, generator: Node) -> None:
    """An item may be computed from those that came before it."""
    _generate(ctx, generator, lambda: ctx.call(get_attribute(ctx, items, "append"), ctx.evaluate(generator.elt)))


def _sum(ctx: Context, generator: Node, start: list[Node]) -> Value:
    """A list stands in for the generator, unless making an item may overwrite an earlier one."""
    listed = ctx.restarting(lambda: _collected(ctx, generator))
    if start[1:] or not _overwrites(listed):
        return ctx.call(sum, ctx.commit(listed), *_elements(ctx, start))
    total = Cell(ctx.evaluate(start[0]) if start else 0, "total")

    def add() -> None:
        item = ctx.evaluate(generator.elt)
        ctx.store(total, ctx.call(operator.add, ctx.load(total), item))

    _generate(ctx, generator, add)
    return ctx.load(total)


def _generate(ctx: Context, node: Node, each: Callable[[], None], done: Cell | None = None) -> None:
    """Lower `each` inside the loops and tests of a comprehension, which all end once `done` is true."""
    outermost = ctx.evaluate(node.generators[0].iter)

    def filtered(tests: list[Node], then: Callable[[], None]) -> None:
        if not tests:
            return then()
        control.branch(ctx, condition(ctx, tests[0]), lambda: filtered(tests[1:], then), lambda: None)

    def clause(i: int) -> None:
        if i == len(node.generators):
            return each()
        generator = node.generators[i]

        def body(item: Value) -> bool | Var:
            ctx.assign(generator.target, item)
            filtered(generator.ifs, lambda: clause(i + 1))
            return truth(ctx, ctx.load(done)) if done else False

        iterable = ctx.evaluate(generator.iter) if i else outermost
        with ctx.changed(node=generator):
            iteration.for_each(ctx, iterable, body)

    outer = ctx.frame
    names = target_names(node.generators)
    with ctx.changed(frame=Frame(outer.home, outer.name, names, frozenset(), outer, outer.first_parameter)):
        clause(0)


def closure(ctx: Context, node: Node) -> Closure:
    arguments = node.args
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    places: list[tuple[Any, Node]] = [*enumerate(arguments.defaults), *((n.id, d) for n, d in named if d)]
    return Closure(node, ctx.frame, {place: ctx.evaluate(default) for place, default in places})


def _text(ctx: Context, node: Node) -> Value:
    arguments: list[Value] = []

    def pattern(part: Node) -> str:
        if isinstance(part, gast.Constant):
            return str(part.value).replace("{", "{{").replace("}", "}}")
        if isinstance(part, gast.JoinedStr):
            return "".join(map(pattern, part.values))
        arguments.append(ctx.evaluate(part.value))
        conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
        return "{" + conversion + (f":{pattern(part.format_spec)}" if part.format_spec else "") + "}"

    return ctx.call(get_attribute(ctx, pattern(node), "format"), *arguments)


def _walrus(ctx: Context, node: Node) -> Value:
    value = ctx.evaluate(node.value)
    ctx.assign(node.target, value)
    return value


def _slice(ctx: Context, node: Node) -> slice:
    return slice(*(part and ctx.evaluate(part) for part in (node.lower, node.upper, node.step)))


EXPRESSIONS: dict[type, Callable[[Context, Node], Value]] = {
    gast.Constant: lambda ctx, node: node.value,
    gast.Name: _name,
    gast.Attribute: lambda ctx, node: get_attribute(ctx, ctx.evaluate(node.value), mangled(ctx, node.attr)),
    gast.Subscript: lambda ctx, node: ctx.call(operator.getitem, ctx.evaluate(node.value), ctx.evaluate(node.slice)),
    gast.Slice: _slice,
    gast.BinOp: _binary,
    gast.UnaryOp: lambda ctx, node: ctx.call(OPERATORS[type(node.op)], ctx.evaluate(node.operand)),
    gast.BoolOp: _boolean,
    gast.Compare: _compare,
    gast.IfExp: _conditional,
    gast.Call: _call,
    gast.Tuple: lambda ctx, node: tuple(_elements(ctx, node.elts)),
    gast.List: _list,
    gast.Dict: _dict,
    gast.Set: _set,
    gast.ListComp: _comprehension,
    gast.DictComp: _comprehension,
    gast.Lambda: closure,
    gast.JoinedStr: _text,
    gast.NamedExpr: _walrus,
}
