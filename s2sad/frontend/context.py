"""The state of one lowering: the block being written, the frames, and what earlier attempts have taught."""

from __future__ import annotations

import abc
import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

from s2sad.errors import REWRITE, DifferentiationError, Position
from s2sad.frontend.assumptions import Assumptions
from s2sad.frontend.source import Node
from s2sad.frontend.values import Cell, Conflict, Container, Frame, Site, Value, serials
from s2sad.ir.kinds import Items, Kind, union
from s2sad.ir.nodes import Block, Effect, Extent, Op, Operand, Origin, Symbol, Var
from s2sad.ir.walk import leaves, operand_kind, vars_in
from s2sad.registry import Aliasing, Function, Template
from s2sad.templates.syntax import throw

MOST_OPERATIONS = 200_000
DEEPEST_LISTS = 8


class Restart(Exception):
    """The hints have changed, so the function must be lowered again."""


class ListsChanged(Restart):
    """Only the hints about the lists of these sites have changed."""

    def __init__(self, sites: Iterable[Site]) -> None:
        self.sites = frozenset(sites)


class Postponed(Exception):
    """Lowering has used up its allowance of operations in installed code."""

    def __init__(self, position: Position | None) -> None:
        self.position = position


class Diverged(Exception):
    """The code being lowered always raises, so what follows it is not reached."""


class NeedsUnrolling(DifferentiationError):
    """A refusal that goes away if a loop around it is written out."""


class TooLarge(DifferentiationError):
    """A refusal that no other way of lowering the same call would avoid."""


@dataclass
class Hints:
    """Facts found late in one attempt that matter early in the next. They only grow, so the attempts end."""

    lists: dict[Site, Kind] = field(default_factory=dict)
    """The lists that are built at run time, and the kind of their items."""
    unrolled: set[Site] = field(default_factory=set)
    world_changes: bool = False
    """Unknown code runs, so globals are read where the user reads them and not at entry."""
    escaped: set[str] = field(default_factory=set)
    """Parameters that unknown code receives whole."""
    volatile: set[str] = field(default_factory=set)
    """Outside containers that the function changes."""
    all_varied: bool = False
    """The guess at activity missed something."""
    allowance: float = math.inf
    """The operations that installed code may still take, in this attempt and all later ones."""
    outlined: dict[Node, bool] = field(default_factory=dict)
    """The functions that are called instead of inlined. False for one with which that was tried and failed."""
    recursive: set[Node] = field(default_factory=set)
    guessed: bool = False
    """Something was left opaque on that guess."""
    assumptions: Assumptions = field(default_factory=Assumptions)
    """Those of the latest attempt."""


@dataclass(frozen=True)
class Oracle:
    """For a call from the general path, any number that is read may carry a derivative. This says which do."""

    holds: Callable[[Any], bool]
    reaches: Callable[[Any], bool]
    lookalike: Callable[[Any], Any]
    small_integers_are_constant: bool
    on_device: bool = False
    for_higher_order: bool = False
    PARAMETER: ClassVar[str] = "_tracker"


@dataclass
class Region:
    """A stretch of lowering whose statements and changes to older cells are held back."""

    block: Block = field(default_factory=list)
    changes: dict[Cell, Value] = field(default_factory=dict)
    serial: int = field(default_factory=lambda: next(serials))
    value: Value = None
    diverged: bool = False
    follows: Region | None = None
    """The region whose statements so far run just before these. A loop's or a subroutine's body has none."""

    def sees(self, cell: Cell) -> Value:
        return self.changes.get(cell, cell.value)


class Context(abc.ABC):
    frame: Frame

    def __init__(self, origin: Origin, hints: Hints, *, inline_inactive: bool = True) -> None:
        self.origin, self.hints, self.inline_inactive = origin, hints, inline_inactive
        self.start = origin.position or Position("", 0, "")
        self.region = Region()
        self.assumptions = hints.assumptions = Assumptions()
        self.parameters: list[str] = []
        self.oracle: Oracle | None = None
        self.for_device = False
        """The kinds are declared, and their arrays will be on a GPU."""
        self.caller: Position | None = None
        self.calls: list[tuple[Node, Node, int]] = []
        """For each call being inlined: the calling node, the function, and the depth of branches and loops."""
        self.node: Node = None
        self.depth = self.loops = 0
        self.level = 0
        """How many differentiations await the code that is being lowered."""
        self.in_template = True
        self.operations = self.unknown_calls = 0
        self.in_package = False
        """This is installed code, and no loop of the user's is around it. Such a loop may be too long to record."""
        self.inlinings: Counter[Node] = Counter()
        self.made: dict[Site, Cell] = {}
        """The latest list of each site, in the order of their first ones."""
        self.lent: list[Container] = []
        """Containers of which the result of an opaque call may hold a copy."""
        self.borrowed: set[Var] = set()
        """The caller's arrays that are not copied at entry, since unknown code reaches them, and what holds some."""
        self.makers: dict[Var, Any] = {}
        """The callable that gave each result of unknown code, where that is known."""
        self.subroutines: dict[Any, Any] = {}
        self.trimmed: dict[tuple[Extent, tuple[int, ...]], Extent] = {}
        self.simplify: Callable[[Context, Function, tuple[Operand, ...]], Operand] | None = None
        self.assumed_unwritten: list[Var] | None = []
        """What `simplify` has taken to be as it was made. With None it takes nothing to be so."""
        self.overwritten: set[Var] = set()
        """The values that a formula has written after it made them."""

    @abc.abstractmethod
    def evaluate(self, node: Node) -> Value: ...

    @abc.abstractmethod
    def execute(self, body: list[Node]) -> None: ...

    @abc.abstractmethod
    def assign(self, target: Node, value: Value) -> None: ...

    @abc.abstractmethod
    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value: ...

    @abc.abstractmethod
    def inline(self, function: Function, /, *args: Value, **kwargs: Value) -> Value:
        """Lower the body of a template, whatever is registered for it."""

    @property
    def site(self) -> Site:
        return (*(node for node, _, _ in self.calls), self.node)

    def refuse(self, reason: str, advice: str = REWRITE) -> NoReturn:
        raise DifferentiationError(reason, self.origin.position or self.start, advice)

    def throw(self, exception: type[Exception], message: str) -> NoReturn:
        """The plain call raises here, so the generated code does."""
        if exception in (AttributeError, NameError, KeyError, IndexError) and self.may_have_changed():
            self.refuse(f"this would raise {exception.__name__}, unless uncompiled code supplies what is missing")
        self.emit(throw, (self.emit(exception, (message,), kind=Kind()),), effect=Effect.ORDERED)
        raise Diverged

    def emit(
        self,
        function: Any,
        args: tuple[Operand, ...],
        kwargs: dict[str, Operand] | None = None,
        *,
        kind: Kind | None = None,
        template: Template | None = None,
        effect: Effect = Effect.NONE,
        aliasing: Aliasing = Aliasing.NEVER,
        refusal: DifferentiationError | None = None,
        unpack: bool = False,
    ) -> Any:
        """Append an operation. Gives its result: None without a kind, and a tuple of variables if unpacked."""
        self.operations += 1
        self.hints.allowance -= self.in_package
        if self.hints.allowance < 0:
            raise Postponed(self.origin.position)
        if self.operations > MOST_OPERATIONS:
            reason = f"inlining its calls takes more than {MOST_OPERATIONS:,} operations"
            raise TooLarge(reason, self.origin.position, "Call the helpers from a loop instead of one by one.")
        items = kind.sequence if kind is not None and unpack else None
        kinds = items.items if items else () if kind is None else (kind,)
        varied = any([var.varied for var in vars_in((function, *args, kwargs) if kwargs else (function, *args))])
        targets = tuple([Var(each, varied=varied and each.inexact) for each in kinds])
        op = Op(targets, function, args, kwargs or {}, self.origin, template, effect, aliasing, bool(items), refusal)
        for target in targets:
            target.op = op
        self.region.block.append(op)
        if self.borrowed and args and type(args[0]) is Var and args[0] in self.borrowed:
            self.borrowed.update(targets if aliasing is not Aliasing.NEVER else ())
            if effect is Effect.WRITES:
                self.refuse_borrowed(args[0])
        if effect is Effect.ANYTHING:
            self._note_unknown_code(op)
        return tuple.__new__(items.container, targets) if items else targets[0] if targets else None

    def _note_unknown_code(self, op: Op) -> None:
        if self.oracle:
            raise op.refusal or DifferentiationError("this uses an object that is not compiled", op.origin.position)
        self.unknown_calls += 1
        symbols = [leaf for leaf in leaves((op.function, op.args, op.kwargs)) if isinstance(leaf, Symbol)]
        reached = {name for symbol in symbols if (name := self.parameter_of(symbol.text))}
        if not self.hints.world_changes or not reached <= self.hints.escaped:
            self.hints.world_changes = True
            self.hints.escaped |= reached
            raise Restart

    def refuse_borrowed(self, target: Value) -> None:
        """The general path puts such an array back afterwards."""
        if type(target) is Var and target in self.borrowed:
            self.refuse("this may write an array of the caller's, in an argument that the function also changes")

    def may_have_changed(self, since: tuple[int, int] = (0, 0)) -> bool:
        """Whether unknown code may have run since there were this many calls of it, and loops around."""
        return self.hints.world_changes and (self.unknown_calls > since[0] or self.loops > since[1])

    def parameter_of(self, text: str) -> str | None:
        root = text.partition(".")[0].partition("[")[0]
        of_a_function = any(part in text for part in (".__closure__", ".__defaults__", ".__kwdefaults__"))
        return root if root in self.parameters and not of_a_function else None

    def store(self, cell: Cell, value: Value) -> None:
        if cell.serial < self.region.serial:
            self.region.changes.setdefault(cell, cell.value)
        cell.value = value

    def load(self, cell: Cell) -> Value:
        value = cell.value
        if isinstance(value, Conflict):
            self.build_at_run_time(value.sites)
            raise NeedsUnrolling(value.reason, self.origin.position or value.position or self.start)
        return value

    def isolated(self, lower: Callable[[], Value], *, conditional: bool = True, in_line: bool = False) -> Region:
        """Lower something aside, and undo its changes to cells. The region holds them, with its statements."""
        outer, region = self.region, Region(follows=self.region if in_line or not conditional else None)
        self.region = region
        self.depth += conditional
        try:
            region.value = lower()
        except Diverged:
            region.diverged = True
        finally:
            self.region = outer
            self.depth -= conditional
            for cell, before in region.changes.items():
                region.changes[cell], cell.value = cell.value, before
        return region

    def commit(self, region: Region) -> Value:
        self.region.block += region.block
        for cell, value in region.changes.items():
            self.store(cell, value)
        if region.diverged:
            raise Diverged
        return region.value

    def attempt(self, lower: Callable[[], Value]) -> Value:
        """Lower something so that a refusal leaves no trace."""
        return self.commit(self.isolated(lower, conditional=False))

    def restarting(self, lower: Callable[[], Value], *, conditional: bool = False) -> Region:
        """As `isolated`. If what is learnt concerns only lists that this code made, it alone is lowered again."""
        earlier, operations, inlinings = len(self.made), self.operations, self.inlinings.copy()
        while True:
            try:
                return self.isolated(lower, conditional=conditional, in_line=True)
            except ListsChanged as change:
                own = [*self.made][earlier:]
                if self.subroutines or not change.sites.issubset(own):
                    raise
            self.made = dict([*self.made.items()][:earlier])
            self.operations, self.inlinings = operations, inlinings.copy()

    @contextlib.contextmanager
    def changed(self, **attributes: Any) -> Iterator[None]:
        before = {name: getattr(self, name, None) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(before)

    def build_at_run_time(self, sites: frozenset[Site]) -> None:
        """Restart with these lists as run-time lists, unless they already are."""
        if new := [site for site in sites if site not in self.hints.lists]:
            self.hints.lists |= {site: self._numbers_held(site) for site in new}
            raise ListsChanged(new)

    def _numbers_held(self, site: Site) -> Kind:
        """A run-time list will be given these too, and finding that out would take another restart."""
        items = self.made[site].value if site in self.made else None
        kinds = (
            [operand_kind(item) for item in items if isinstance(item, Var | int | float)]
            if type(items) is tuple
            else []
        )
        return union(kind for kind in kinds if kind.scalar)

    def unroll(self, site: Site) -> NoReturn:
        """Restart with this loop written out. Lists that it sent to run time may no longer need to be there."""
        self.hints.unrolled.add(site)
        self.hints.lists.clear()
        raise Restart

    def agree(self, kind: Kind) -> None:
        """Restart until the lists that can meet in one variable have the same kind of items."""
        if widened := [*self._widened(kind)]:
            raise ListsChanged(widened)

    def _widened(self, kind: Kind) -> Iterator[Site]:
        for atom in kind.present:
            if isinstance(atom, Items):
                for site in atom.sites & self.hints.lists.keys():
                    known = self.hints.lists[site]
                    if atom.items[0].depth >= DEEPEST_LISTS:
                        reason = f"this list may hold lists or tuples nested more than {DEEPEST_LISTS} deep"
                        raise NeedsUnrolling(reason, self.origin.position or self.start)
                    self.hints.lists[site] = known | atom.items[0]
                    yield from [site] * (self.hints.lists[site] != known)
                for item in atom.items:
                    yield from self._widened(item)
