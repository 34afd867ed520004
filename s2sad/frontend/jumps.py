"""Rewrite return, break and continue as flags, so that all control flow is structured.

    for v in x:                     stop = False
        if v < 0:                   for v in x:
            break           ->          if v < 0: stop = True
        total += v                      else: total += v
                                        if stop: break

Afterwards a function leaves its value in RESULT, a `for` breaks only in its last statement, and a `while` tests
only a name. The flags begin with a dot, so they cannot meet a name of the user's.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gast

from s2sad.frontend.source import Node

RESULT = ".result"
SCOPES = (gast.FunctionDef, gast.AsyncFunctionDef, gast.Lambda, gast.ClassDef)
LOOPS = (gast.For, gast.While)


@dataclass(frozen=True)
class _Scope:
    skip: str
    """Set when the rest of this iteration, or of the function, is to be skipped."""
    stop: str | None
    outer: _Scope | None


def structured(function: Node) -> list[Node]:
    body = function.body
    if isinstance(function, gast.Lambda):
        body = [gast.copy_location(gast.Return(body), body)]
    elif not _always_leaves(body):
        body = [*body, gast.copy_location(gast.Return(None), body[-1])]
    scope = _Scope(".returned", None, None)
    return [_set(scope.skip, False, function), *_Rewriter().block(body, scope)]


class _Rewriter:
    def __init__(self) -> None:
        self.numbers = itertools.count()

    def block(self, body: list[Node], scope: _Scope) -> list[Node]:
        done: list[Node] = []
        for i, node in enumerate(body):
            if isinstance(node, gast.If) and (_always_leaves(node.body) or _always_leaves(node.orelse)):
                rest = body[i + 1 :]
                sides = [side if _always_leaves(side) else side + rest for side in (node.body, node.orelse)]
                return [*done, _like(node, gast.If(node.test, *(self.block(side, scope) for side in sides)))]
            done += self.statement(node, scope)
            if _always_leaves([node]):
                break
            if body[i + 1 :] and any(_jumps([node])):
                return [*done, _unless(scope.skip, self.block(body[i + 1 :], scope), node)]
        return done

    def statement(self, node: Node, scope: _Scope) -> list[Node]:
        if isinstance(node, gast.Return):
            flags: list[Node] = [_assign(RESULT, node.value or gast.Constant(None, None), node)]
            each: _Scope | None = scope
            while each:
                flags += [_set(name, True, node) for name in (each.skip, each.stop) if name]
                each = each.outer
            return flags
        if isinstance(node, gast.Break):
            return [_set(name, True, node) for name in (scope.skip, scope.stop) if name]
        if isinstance(node, gast.Continue):
            return [_set(scope.skip, True, node)]
        if isinstance(node, gast.If):
            return [_like(node, gast.If(node.test, self.block(node.body, scope), self.block(node.orelse, scope)))]
        if isinstance(node, gast.With):
            return [_like(node, gast.With(node.items, self.block(node.body, scope), None))]
        return self.loop(node, scope) if isinstance(node, LOOPS) else [node]

    def loop(self, node: Node, outer: _Scope) -> list[Node]:
        number = next(self.numbers)
        stop, going = f".stop.{number}", f".going.{number}"
        scope = _Scope(f".skip.{number}", stop, outer)
        # No iteration starts after a jump out of the loop, and saying so lets the tests of these flags fold.
        body = [_set(name, False, node) for name in (scope.skip, stop, outer.skip)] + self.block(node.body, scope)
        if isinstance(node, gast.For):
            body.append(_like(node, gast.If(_name(stop), [_like(node, gast.Break())], [])))
            loop = [_like(node, gast.For(node.target, node.iter, body, [], None))]
        else:
            test = _assign(going, _like(node, gast.Call(gast.Constant(bool, None), [node.test], [])), node)
            body.append(_like(node, gast.If(_name(stop), [_set(going, False, node)], [test])))
            loop = [test, _like(node, gast.While(_name(going), body, []))]
        orelse = [_unless(stop, self.block(node.orelse, outer), node)] if node.orelse else []
        return [_set(stop, False, node), *loop, *orelse]


def _always_leaves(body: list[Node]) -> bool:
    return any(map(_leaves, body))


def _leaves(node: Node) -> bool:
    if isinstance(node, gast.If):
        return _always_leaves(node.body) and _always_leaves(node.orelse)
    if isinstance(node, gast.With):
        return _always_leaves(node.body)
    if isinstance(node, LOOPS) and not any(isinstance(jump, gast.Break) for jump in _jumps(node.body)):
        endless = isinstance(node, gast.While) and isinstance(node.test, gast.Constant) and bool(node.test.value)
        return endless or _always_leaves(node.orelse)
    return isinstance(node, gast.Return | gast.Break | gast.Continue | gast.Raise)


def _jumps(body: list[Node]) -> Iterator[Node]:
    """The jumps that leave this block."""
    for node in body:
        if isinstance(node, gast.Return | gast.Break | gast.Continue):
            yield node
        elif isinstance(node, LOOPS):
            yield from (jump for jump in _jumps(node.body) if isinstance(jump, gast.Return))
            yield from _jumps(node.orelse)
        elif isinstance(node, gast.If | gast.With):
            yield from _jumps(node.body + getattr(node, "orelse", []))


def _like(model: Node, node: Node) -> Node:
    return gast.copy_location(node, model)


def _name(name: str, context: Any = gast.Load) -> Node:
    return gast.Name(name, context(), None, None)


def _assign(name: str, value: Node, at: Node) -> Node:
    return _like(at, gast.Assign([_name(name, gast.Store)], value, None))


def _set(name: str, value: bool, at: Node) -> Node:
    return _assign(name, gast.Constant(value, None), at)


def _unless(flag: str, body: list[Node], at: Node) -> Node:
    return _like(at, gast.If(_name(flag), [], body))
