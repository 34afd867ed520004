"""Statements, after `jumps` has structured them. A node that is not listed here is refused."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Callable

import gast
import numpy as np

from s2sad.conditions import Namespace
from s2sad.frontend import control, iteration, lists, variables
from s2sad.frontend.attributes import get_attribute, mangled, restore_attribute, set_attribute
from s2sad.frontend.context import Context, Diverged
from s2sad.frontend.expressions import OPERATORS, closure, condition, operand
from s2sad.frontend.externals import globals_root, lift
from s2sad.frontend.operands import is_static, materialise
from s2sad.frontend.operators import augmented, augmented_item, truth
from s2sad.frontend.source import Node
from s2sad.frontend.subscripts import delitem
from s2sad.frontend.values import UNBOUND, Conflict, External, Value
from s2sad.ir.nodes import Effect, Origin, Var
from s2sad.templates.syntax import throw


def assign(ctx: Context, target: Node, value: Value) -> None:
    if isinstance(target, gast.Name):
        _bind(ctx, target.id, value)
    elif isinstance(target, gast.Subscript):
        ctx.call(operator.setitem, ctx.evaluate(target.value), ctx.evaluate(target.slice), value)
    elif isinstance(target, gast.Attribute):
        set_attribute(ctx, ctx.evaluate(target.value), mangled(ctx, target.attr), value)
    else:
        _unpack(ctx, target.elts, value)


def _bind(ctx: Context, name: str, value: Value) -> None:
    cell = ctx.frame.cell(name)
    if cell is not None:
        if isinstance(value, Var) and not ctx.in_template and value.name in ("", "result") and cell.name != "result":
            value.name = cell.name
        variables.store(ctx, cell, name, value)
        return
    home, name = ctx.frame.home, mangled(ctx, name)
    cells = home.function.__code__.co_freevars
    if name in cells:
        assert home.function.__closure__
        at = cells.index(name)
        holder = External(home.function.__closure__[at], f"{home.text}.__closure__[{at}]")
        set_attribute(ctx, holder, "cell_contents", value)
    else:
        module = External(Namespace(home.function.__globals__), globals_root(ctx, home.function))
        set_attribute(ctx, module, name, value)


def _unpack(ctx: Context, targets: list[Node], value: Value) -> None:
    star = next((i for i, target in enumerate(targets) if isinstance(target, gast.Starred)), None)
    items = list(iteration.all_items(ctx, value, len(targets) if star is None else None))
    if star is not None and len(items) >= len(targets) - 1:
        end = len(items) - (len(targets) - star - 1)
        items[star:end] = [lists.new_list(ctx, items[star:end])]
    if len(items) != len(targets):
        problem = "too many" if len(items) > len(targets) else "not enough"
        ctx.throw(ValueError, f"{problem} values to unpack (expected {len(targets)}, got {len(items)})")
    for target, item in zip(targets, items, strict=True):
        assign(ctx, target.value if isinstance(target, gast.Starred) else target, item)


def _assignment(ctx: Context, node: Node) -> None:
    if node.value is not None:
        value = ctx.evaluate(node.value)
        for target in node.targets if isinstance(node, gast.Assign) else [node.target]:
            assign(ctx, target, value)


def _augmented(ctx: Context, node: Node) -> None:
    function, target = OPERATORS[type(node.op)], node.target
    if isinstance(target, gast.Name):
        _bind(ctx, target.id, augmented(ctx, function, operand(ctx, target), operand(ctx, node.value)))
    elif isinstance(target, gast.Subscript):
        container, index = ctx.evaluate(target.value), ctx.evaluate(target.slice)
        augmented_item(ctx, function, container, index, lambda: ctx.evaluate(node.value))
    else:
        owner, name = ctx.evaluate(target.value), mangled(ctx, target.attr)
        before = get_attribute(ctx, owner, name)
        after = augmented(ctx, function, before, ctx.evaluate(node.value))
        (restore_attribute if after is before else set_attribute)(ctx, owner, name, after)


def _if(ctx: Context, node: Node) -> None:
    control.branch(ctx, condition(ctx, node.test), lambda: ctx.execute(node.body), lambda: ctx.execute(node.orelse))


def _for(ctx: Context, node: Node) -> None:
    *statements, ending = node.body

    def body(item: Value) -> bool | Var:
        assign(ctx, node.target, item)
        ctx.execute(statements)
        return truth(ctx, ctx.evaluate(ending.test))

    iteration.for_each(ctx, ctx.evaluate(node.iter), body)


def _while(ctx: Context, node: Node) -> None:
    def body(_: Var) -> bool:
        ctx.execute(node.body)
        return False

    going = ctx.frame.cell(node.test.id)
    if going and going.value is not False:
        control.loop(ctx, None, body, going)


def _raise(ctx: Context, node: Node) -> None:
    if node.exc is None or node.cause is not None:
        ctx.refuse("raise is compiled only with one exception and no cause")
    ctx.emit(throw, (materialise(ctx, ctx.evaluate(node.exc)),), effect=Effect.ORDERED)
    raise Diverged


def _assert(ctx: Context, node: Node) -> None:
    def fail() -> None:
        error = ctx.call(AssertionError, *([ctx.evaluate(node.msg)] if node.msg else []))
        ctx.emit(throw, (error,), effect=Effect.ORDERED)
        raise Diverged

    if __debug__:
        control.branch(ctx, condition(ctx, node.test), lambda: None, fail)


def _with(ctx: Context, node: Node) -> None:
    settings = dict(ctx.origin.errstate)
    for item in node.items:
        call = item.context_expr
        if not isinstance(call, gast.Call) or ctx.evaluate(call.func) is not np.errstate or item.optional_vars:
            ctx.refuse("`with` is compiled only for np.errstate")
        given = {keyword.arg: ctx.evaluate(keyword.value) for keyword in call.keywords}
        if None in given or not is_static(given):
            ctx.refuse("np.errstate is compiled only with constant keywords")
        settings = given if "all" in given else settings | given
    with ctx.changed(origin=Origin(ctx.origin.position, ctx.origin.phase, tuple(settings.items()))):
        ctx.execute(node.body)


def _function(ctx: Context, node: Node) -> None:
    decorators = [ctx.evaluate(decorator) for decorator in node.decorator_list]
    value: Value = closure(ctx, node)
    for decorator in reversed(decorators):
        value = ctx.call(decorator, value)
    _bind(ctx, node.name, value)


def _import(ctx: Context, node: Node) -> None:
    def load(name: str) -> Value:
        try:
            return lift(
                ctx, importlib.import_module(name, ctx.frame.home.function.__globals__.get("__package__")), None
            )
        except ImportError as error:
            ctx.throw(type(error), str(error))

    for alias in node.names:
        if isinstance(node, gast.ImportFrom):
            name = "." * (node.level or 0) + (node.module or "")
            found = get_attribute(ctx, load(name), alias.name, UNBOUND)
            value = load(f"{name}{'.' if node.module else ''}{alias.name}") if found is UNBOUND else found
            _bind(ctx, alias.asname or alias.name, value)
        else:
            module, top = load(alias.name), alias.name.partition(".")[0]
            _bind(ctx, alias.asname or top, module if alias.asname else load(top))


def _delete(ctx: Context, node: Node) -> None:
    for target in node.targets:
        if isinstance(target, gast.Subscript):
            delitem(ctx, ctx.evaluate(target.value), ctx.evaluate(target.slice))
        elif isinstance(target, gast.Name) and (cell := ctx.frame.cell(target.id)):
            if not isinstance(cell.value, Conflict):
                variables.load(ctx, cell, target.id)
            variables.store(ctx, cell, target.id, UNBOUND)
        else:
            ctx.refuse("del is compiled only for local names and items")


def _nothing(ctx: Context, node: Node) -> None:
    return None


STATEMENTS: dict[type, Callable[[Context, Node], object]] = {
    gast.Assign: _assignment,
    gast.AnnAssign: _assignment,
    gast.AugAssign: _augmented,
    gast.Expr: lambda ctx, node: ctx.evaluate(node.value),
    gast.If: _if,
    gast.For: _for,
    gast.While: _while,
    gast.Raise: _raise,
    gast.Assert: _assert,
    gast.With: _with,
    gast.FunctionDef: _function,
    gast.Import: _import,
    gast.ImportFrom: _import,
    gast.Delete: _delete,
    gast.Pass: _nothing,
    gast.Global: _nothing,
    gast.Nonlocal: _nothing,
}
