"""The statements of the IR. Control flow is structured, and each variable is assigned in one place.

An *operand* is a Var, a Symbol, a constant, or a tuple, list, dict, slice or Record of operands.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from s2sad.errors import DifferentiationError, Position
from s2sad.ir.kinds import Kind
from s2sad.registry import Aliasing, Template

Operand = Any
Extent = frozenset[int]
_tokens = itertools.count()
QUIET = (("all", "ignore"),)
"""The `np.errstate` of code whose warnings are not the user's."""


def new_extent() -> Extent:
    return frozenset([next(_tokens)])


class Var:
    __slots__ = ("extent", "hint", "kind", "name", "namesake", "op", "varied")

    def __init__(self, kind: Kind, name: str = "", *, varied: bool = False) -> None:
        self.kind = kind
        self.name = name
        """What to call it in print; empty for a temporary."""
        self.hint = ""
        """What to call a temporary that cannot be folded into an expression."""
        self.namesake: tuple[str, Var] | None = None
        """A prefix, and the variable whose printed name should follow it: that of a derivative or a saved value."""
        self.varied = varied
        """The front end's guess at activity. It chooses what to inline, and never decides a derivative."""
        self.op: Op | None = None
        self.extent: Extent = frozenset() if kind.ndim == 0 else new_extent()
        """Its shape, as the set of shapes that were broadcast together. Equal sets mean equal shapes."""

    def __repr__(self) -> str:
        return f"<{self.name or 'temporary'}: {self.kind}>"


@dataclass(frozen=True)
class Symbol:
    """The text of an expression that reaches outside: into an argument, or into one of the user's modules."""

    text: str


@dataclass(frozen=True)
class Record:
    """A new instance of a class, with these attributes."""

    cls: type
    fields: dict[str, Operand]


class Effect(enum.IntEnum):
    NONE = enum.auto()
    RAISES = enum.auto()
    """May raise the user's exception, so it stays even if its result is not needed."""
    ORDERED = enum.auto()
    """Must happen once and in order, but changes no array."""
    WRITES = enum.auto()
    """Changes its first argument."""
    ANYTHING = enum.auto()
    """Unknown code: it may keep, return or change its arguments, and change the user's globals."""


class Phase(enum.Enum):
    PRIMAL = enum.auto()
    SUPPORT = enum.auto()
    """Bookkeeping around the user's code: copies, shadows, stacks and checks."""
    TANGENT = enum.auto()
    ADJOINT = enum.auto()


@dataclass(frozen=True)
class Origin:
    """Why a statement exists, and the `np.errstate` that the user put around it."""

    position: Position | None = None
    phase: Phase = Phase.PRIMAL
    errstate: tuple[tuple[str, str], ...] = ()

    def within(self, phase: Phase) -> Origin:
        return Origin(self.position, phase, self.errstate)


@dataclass(eq=False)
class Op:
    targets: tuple[Var, ...]
    function: Any
    args: tuple[Operand, ...]
    kwargs: dict[str, Operand]
    origin: Origin
    template: Template | None = None
    effect: Effect = Effect.NONE
    aliasing: Aliasing = Aliasing.NEVER
    unpacks: bool = False
    """The result is a tuple, with one target for each item."""
    refusal: DifferentiationError | None = None
    """What to raise if a derivative turns out to pass through this operation."""
    observable: bool = False
    """It reports something, draws a random number or touches a file."""

    @property
    def target(self) -> Var:
        (only,) = self.targets
        return only


@dataclass(eq=False)
class Merge:
    var: Var
    then: Operand
    orelse: Operand


@dataclass(eq=False)
class If:
    test: Operand
    then: Block
    orelse: Block
    merges: list[Merge]
    origin: Origin
    mirror: If | None = None
    """In the backward sweep: the forward statement that this one reverses."""


@dataclass(eq=False)
class Carry:
    """`var` is `initial` in the first iteration and then the previous `next`; `result` is its value after the loop."""

    var: Var
    initial: Operand
    next: Operand
    result: Var


@dataclass(eq=False)
class Loop:
    """A `for` over `range(*bounds)`, or, without bounds, a `while` on a carried `test`."""

    index: Var | None
    bounds: tuple[Operand, Operand, Operand] | None
    body: Block
    carried: list[Carry]
    origin: Origin
    test: Operand = True
    stop: Operand = False
    """Evaluated at the end of the body: whether to break."""
    backwards: bool = False
    mirror: Loop | None = None


@dataclass(eq=False)
class Pullback:
    """A local function that runs later, any number of times, after the caller has had the arrays."""

    var: Var
    parameter: str
    body: Block
    result: Operand
    origin: Origin


Statement = Op | If | Loop | Pullback
Block = list[Statement]


@dataclass(frozen=True)
class Guard:
    """An assumption about the value of an expression: that `kind_of` gives one of these words, if any."""

    text: str
    descriptions: tuple[str, ...]
    """Empty for any number or numeric array."""
    each: bool = False
    """The assumption is about every item of a list."""
    anywhere: bool = False
    """Without descriptions: an array may also be on a GPU."""


@dataclass(eq=False)
class Input:
    """An array, number or list that the program reads from outside."""

    var: Var
    text: str
    argument: bool
    shared: bool = False
    """Unknown code can reach it while the program runs."""
    tracked: bool = False
    """The general path's recorder holds a derivative for it."""


@dataclass(eq=False)
class Program:
    name: str
    parameters: list[str]
    inputs: list[Input]
    body: Block
    result: Operand
    position: Position
    wrt: Operand = ()
    """The differentiated arguments, with a Var for each leaf that gets a gradient and None for the others."""
    differentiated: dict[Var, tuple[str, str]] = field(default_factory=dict)
    """For each of those leaves: its parameter, and the subscripts and attributes that reach it from there."""
    guards: list[Guard] = field(default_factory=list)
    roots: dict[str, Any] = field(default_factory=dict)
    """The modules and other objects that Symbols start from."""
    deferred: bool = False
    """Its derivative runs later, as a pullback."""
    copies: dict[Var, Var] = field(default_factory=dict)
    """For each argument that it writes: the copy that it writes instead."""
    lent: tuple[str, ...] = ()
    """The parameters in which unknown code can reach arrays of the caller's."""
    always_raises: bool = False
    repeatable: bool = False
    """Running it twice has no effect that running it once does not have."""
    directions: list[str] = field(default_factory=list)
    """The parameters that its derivative adds, for tangents or a cotangent."""
    operators: tuple[str, ...] = ()
    """The operators that were applied to the named function to give this one, outermost first."""
    level: int = 1
    """How many differentiations await it, its own included."""
    checkpoint: bool = False
    """Reverse mode repeats its outermost loops piece by piece, instead of keeping every step."""
    on_device: bool = False
    """Its arrays are on a GPU."""
    portable: bool = False
    """It is printed for NumPy, but its arrays may be on a GPU."""

    @staticmethod
    def fragment(body: Block, differentiated: Iterable[Var] = ()) -> Program:
        """Some statements on their own, for an analysis."""
        leaves = dict.fromkeys(differentiated, ("", ""))
        return Program("", [], [], body, None, Position("", 0, ""), differentiated=leaves)


@dataclass(eq=False)
class Subroutine:
    """The function of a call that is not inlined. The call's operands are two tuples: the varied, and the others."""

    name: str
    program: Program = field(init=False)


@dataclass(eq=False)
class Rule:
    """A user's backward function. Its call's operands are two tuples: the varied, and those that it reads."""

    name: str
    reads: list[Var]
    cotangents: list[Var]
    body: Block
    result: tuple[Operand, ...]
