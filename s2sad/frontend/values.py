"""What an expression evaluates to while compiling.

A value is a Var, a Python constant, a tuple or slice of values, or one of the classes here. Containers whose
structure is known exist only at compile time, so the IR sees just the numbers and arrays inside them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from s2sad.errors import Position
from s2sad.frontend.source import Node, Source
from s2sad.ir.kinds import Kind

Value = Any
Site = tuple[Any, ...]
"""A place in the source together with the calls that led there."""
serials = itertools.count()


class _Unbound:
    def __repr__(self) -> str:
        return "UNBOUND"


UNBOUND = _Unbound()


class Cell:
    """The only mutable thing: a variable, or the contents of a container. Branches and loops merge cells."""

    __slots__ = ("flag", "may_hold_none", "name", "serial", "sites", "value")

    def __init__(self, value: Value = UNBOUND, name: str = "", serial: int | None = None) -> None:
        self.value, self.name = value, name
        self.sites: frozenset[Site] = frozenset()
        """For the contents of a list: where it was made."""
        self.serial = next(serials) if serial is None else serial
        self.flag: Cell | None = None
        """For a variable: whether it has a value."""
        self.may_hold_none = False


@dataclass(eq=False)
class Container:
    """A list (the cell holds a tuple), or a dict or an object's attributes (the cell holds a dict)."""

    cls: type
    cell: Cell
    sites: frozenset[Site] = frozenset()
    copied: bool = False
    """A branch or loop merged it with another, so a change would not reach every name for it."""

    def __post_init__(self) -> None:
        self.cell.sites = self.sites


@dataclass(frozen=True, eq=False)
class External:
    """An object of the user's that `text` reaches at run time. What is read from it is guarded."""

    value: Any
    text: str
    moment: tuple[int, int] | None = None
    """If unknown code may put another object there: the counts of unknown calls and of loops when it was read."""


@dataclass(frozen=True)
class Declared:
    """Stands for a numeric argument of which only the kind is given."""

    kind: Kind
    descriptions: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Home:
    """Where a function's free names are looked up. Templates have no `text`: what they name is fixed."""

    function: FunctionType
    text: str | None
    source: Source


@dataclass(eq=False)
class Frame:
    home: Home
    name: str
    local_names: frozenset[str]
    global_names: frozenset[str] = frozenset()
    enclosing: Frame | None = None
    first_parameter: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)
    serial: int = field(default_factory=lambda: next(serials))

    def variable(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell(UNBOUND, name.strip(".").partition(".")[0], self.serial)
        return self.cells[name]

    def cell(self, name: str) -> Cell | None:
        if name in self.local_names or name.startswith("."):
            return self.variable(name)
        return self.enclosing.cell(name) if self.enclosing and name not in self.global_names else None


@dataclass(frozen=True, eq=False)
class Closure:
    node: Node
    frame: Frame
    defaults: dict[int | str, Value]


@dataclass(frozen=True, eq=False)
class Partial:
    """A callable with some arguments given: a bound method, or a functools.partial."""

    function: Value
    args: tuple[Value, ...]
    kwargs: dict[str, Value] = field(default_factory=dict)
    cls: type = MethodType


@dataclass(frozen=True, eq=False)
class Intrinsic:
    """A method of a built-in container, which runs at compile time."""

    run: Callable[..., Value]


@dataclass(frozen=True, eq=False)
class Super:
    after: type
    receiver: Value


@dataclass(frozen=True, eq=False)
class Range:
    start: Value
    stop: Value
    step: Value
    consumed: Cell | None = None
    """For `reversed(range(...))`, which yields its items only once."""


@dataclass(frozen=True, eq=False)
class View:
    """The keys, values or items of a dict. It shows what the dict holds when it is read."""

    source: Container | External
    name: str


@dataclass(frozen=True, eq=False)
class Walk:
    """What a loop needs to know of an iterable."""

    length: Value
    item: Callable[[Value], Value]
    unrolled: bool
    """Its items differ in structure or live only at compile time, so a loop over it is written out."""
    consumed: Cell | None = None
    """For an iterator, which yields its items only once."""
    check: Callable[[], None] = lambda: None
    """Refuses if the iterable has changed length."""
    cells: tuple[Cell, ...] = ()
    """The contents that `item` reads."""
    lazy: bool = False
    """Making an item calls a function, so it matters when that is done, and how often."""


@dataclass(frozen=True, eq=False)
class Conflict:
    """Stands where two paths left values that no one variable can hold. It is an error only if it is read."""

    reason: str
    position: Position | None
    sites: frozenset[Site] = frozenset()
    """Lists that would resolve it by being built at run time."""


COMPILE_TIME = (Container, External, Closure, Partial, Intrinsic, Super, Range, View, Walk, Conflict, _Unbound)
