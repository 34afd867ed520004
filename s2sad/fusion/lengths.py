"""The lengths of axes, as integer variables, and what is known about them.

Lengths that an operation broadcasts together are taken to be equal, unless one is known to be 1, and a check says so
before any loop relies on it. An equality holds from its check to the end of that block.
"""

from __future__ import annotations

import contextlib
import operator
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from s2sad.fusion.plan import Item, Length
from s2sad.ir.kinds import INT
from s2sad.ir.nodes import Effect, Op, Operand, Origin, Phase, Var
from s2sad.ir.walk import frozen, vars_in
from s2sad.native.runtime import sizes

SUPPORT = Origin(None, Phase.SUPPORT)
COUNTS = (sizes.length_of, sizes.trimmed, sizes.steps_between)
HINTS = {sizes.chunk_count: "chunks", sizes.position: "index", sizes.slice_bound: "bound", sizes.wrapped: "shift"}


@dataclass(eq=False)
class Scope:
    """A block that is being planned."""

    depth: int
    equal: ChainMap[Var, Length]
    items: list[Item] = field(default_factory=list)
    known: dict[Any, Var] = field(default_factory=dict)
    is_open: bool = True


class Lengths:
    def __init__(self) -> None:
        self.scopes = [Scope(0, ChainMap())]
        self.homes: dict[Var, Scope] = {}
        """Where each variable is defined. One from outside is at home in the outermost scope."""
        self.computed: set[Var] = set()

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    @contextlib.contextmanager
    def inner_scope(self, variables: Iterable[Var] = ()) -> Iterator[Scope]:
        scope = Scope(len(self.scopes), self.scope.equal.new_child())
        self.scopes.append(scope)
        self.define(variables)
        yield scope
        self.scopes.pop().is_open = False

    def define(self, variables: Iterable[Var]) -> None:
        self.homes |= dict.fromkeys(variables, self.scope)

    def home(self, var: Var) -> Scope:
        return self.homes.get(var, self.scopes[0])

    def in_reach(self, length: Length | None) -> bool:
        return isinstance(length, int) or (length in self.homes and self.homes[length].is_open)

    def is_length(self, operand: Operand) -> bool:
        """Whether an operand is an integer that cannot be negative."""
        if not isinstance(operand, Var):
            return type(operand) is int and operand >= 0
        return operand in self.computed and operand.op is not None and operand.op.function in COUNTS

    def compute(self, function: Any, *args: Operand, raises: bool = False) -> Length:
        """An integer, computed once and as far out as its operands allow. One that may raise stays where it is."""
        variables = vars_in(args)
        if not variables and not raises:
            return function(*args)  # type: ignore[no-any-return]
        key = (function, frozen(args))
        for scope in self.scopes:
            if key in scope.known:
                return scope.known[key]
        stays = raises or any(var.kind.optional for var in variables)
        scope = self.scope if stays else max(map(self.home, variables), key=lambda each: each.depth)
        var = scope.known[key] = Var(INT)
        var.hint = HINTS.get(function, "n")
        var.op = Op((var,), function, args, {}, SUPPORT, effect=Effect.RAISES if stays else Effect.NONE)
        scope.items.append(var.op)
        self.homes[var] = scope
        self.computed.add(var)
        return var

    def product(self, lengths: Iterable[Length]) -> Length:
        total: Length = 1
        for length in lengths:
            total = length if total == 1 else self.compute(operator.mul, total, length)
        return total

    def trimmed(self, length: Length, by: int) -> Length:
        if isinstance(length, Var) and length.op and length.op.function is sizes.trimmed:
            length, by = length.op.args[0], by + length.op.args[1]
        return self.compute(sizes.trimmed, length, by) if by else length

    def resolve(self, length: Length) -> Length:
        while isinstance(length, Var) and length in self.scope.equal:
            length = self.scope.equal[length]
        return length

    def check(self, function: Any, *args: Length) -> None:
        if not vars_in(args):
            with contextlib.suppress(ValueError):
                return function(*args)  # type: ignore[no-any-return]
        self.scope.items.append(Op((), function, args, {}, SUPPORT, effect=Effect.RAISES))

    def equate(self, a: Length, b: Length) -> Length:
        a, b = self.resolve(a), self.resolve(b)
        if a != b:
            self.check(sizes.require_equal, a, b)
            self.learn(a, b)
        return self.resolve(a)

    def learn(self, a: Length, b: Length) -> None:
        """A constant stands for both, or else the one that is known further out."""
        kept, dropped = sorted(
            map(self.resolve, (a, b)), key=lambda n: self.home(n).depth if isinstance(n, Var) else -1
        )
        if isinstance(dropped, Var) and dropped is not kept:
            self.scope.equal[dropped] = kept

    def broadcast(self, shapes: list[tuple[Length, ...]]) -> tuple[Length, ...]:
        result: list[Length] = [1] * max(map(len, shapes), default=0)
        for shape in shapes:
            for k, length in enumerate(map(self.resolve, shape), len(result) - len(shape)):
                if length != 1:
                    result[k] = length if result[k] == 1 else self.equate(result[k], length)
        return tuple(map(self.resolve, result))
