"""Which variables can share memory, and which of that memory changes.

Variables fall into classes. A list is in the class of the arrays that it holds. The analysis ignores order, so
it may join variables that never meet, which costs copies but no correctness.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from s2sad.ir.kinds import UNKNOWN, Items
from s2sad.ir.nodes import Block, Effect, Op, Program, Statement, Var
from s2sad.ir.walk import flows, ops, reads, statements, vars_in
from s2sad.registry import Aliasing, Style
from s2sad.templates import syntax

HOLDING = (syntax.pack, syntax.element, syntax.append, syntax.replace)


@dataclass(eq=False)
class AliasClass:
    members: list[Var] = field(default_factory=list)
    written: bool = False
    """The program changes an array of this class."""
    grown: bool = False
    replaced: bool = False
    """The program replaces an item of a list of this class."""
    holds_lists: bool = False
    merged: bool = False
    """A branch or loop chooses between members, so which memory a name has is known only at run time."""
    by_layout: bool = False
    read_only: bool = False
    world: bool = False
    """Unknown code can reach it."""
    exposed: bool = False
    """It may change behind the program's back: in unknown code, or before a pullback is called."""

    @property
    def mutable(self) -> bool:
        """Whether an adjoint must live in a shadow, and not in a plain variable."""
        return self.written or self.holds_lists


class Aliases:
    def __init__(self, program: Program, links: Iterable[tuple[Var, Var]] = ()) -> None:
        self._classes: dict[Var, AliasClass] = {}
        self._world = Var(UNKNOWN)
        everything = [each for each in statements(program.body) if _may_share(each)]
        for a, b in links:
            self.join(a, b)
        for statement in everything:
            if isinstance(statement, Op):
                self._link(statement)
            for target, source in flows(statement):
                for var in vars_in(source):
                    self.join(target, var)
        for each in program.inputs:
            if each.shared:
                self.join(self._world, each.var)
        for statement in everything:
            if isinstance(statement, Op):
                self._mark(statement)
            for target, _ in flows(statement):
                self[target].merged = True
                self[target].holds_lists |= _is_container(target)
        self[self._world].world = self[self._world].written = True
        self._mark_exposed(program, everything)

    def __getitem__(self, var: Var) -> AliasClass:
        if var not in self._classes:
            self._classes[var] = AliasClass([var])
        return self._classes[var]

    def join(self, a: Var, b: Var) -> None:
        if not (a.kind.reference and b.kind.reference):
            return
        large, small = sorted((self[a], self[b]), key=lambda each: -len(each.members))
        if large is not small:
            large.members += small.members
            self._classes.update(dict.fromkeys(small.members, large))
            for flag, value in vars(small).items():
                if value is True:
                    setattr(large, flag, True)

    def mutable(self, var: Var) -> AliasClass | None:
        """The class of a variable, if its adjoint must live in a shadow."""
        found = self._classes.get(var)
        return found if found and found.mutable else None

    def may_change(self, var: Var) -> bool:
        """Whether reading a variable later could give other numbers than reading it now."""
        if not var.kind.reference:
            return False
        found = self[var]
        return found.written or found.exposed or (_is_container(var) and (found.grown or found.replaced))

    def _link(self, op: Op) -> None:
        if op.effect is Effect.ANYTHING:
            related = [self._world, *reads(op)]
        elif op.function in HOLDING:
            related = vars_in(op.args[0]) + (vars_in(op.args[-1]) if op.effect is Effect.WRITES else [])
        elif op.aliasing is Aliasing.NEVER:
            return
        elif op.template is None or op.template.style in (Style.NO_DERIVATIVE, Style.SUBROUTINE):
            related = reads(op) if any(target.kind.reference for target in op.targets) else []
        else:
            related = vars_in(op.args[0])
        related = [var for var in (*op.targets, *related) if var.kind.reference]
        for var in related[1:]:
            self.join(related[0], var)

    def _mark(self, op: Op) -> None:
        if op.effect is Effect.WRITES:
            for var in vars_in(op.args[0]):
                flag = {syntax.append: "grown", syntax.replace: "replaced"}.get(op.function, "written")
                setattr(self[var], flag, True)
        shares = op.aliasing is not Aliasing.NEVER
        for target in op.targets:
            found = self[target]
            found.holds_lists |= _is_container(target)
            found.by_layout |= shares and bool(op.template and op.template.by_layout)
            found.read_only |= op.template.read_only if op.template else shares

    def _mark_exposed(self, program: Program, everything: list[Statement]) -> None:
        deferred = program.deferred
        unknown_code = any(isinstance(s, Op) and s.effect is Effect.ANYTHING for s in everything)
        inputs = [each.var for each in program.inputs] if deferred or unknown_code else []
        for var in inputs + (vars_in(program.result) if deferred else []):
            self[var].exposed = True


def written_among(block: Block, variables: Iterable[Var]) -> set[Var]:
    """Those of these arrays or lists that some statements change, also through a view."""
    targets = [var for op in ops(block) if op.effect is Effect.WRITES for var in vars_in(op.args[0])]
    if not targets:
        return set()
    aliases = Aliases(Program.fragment(block))
    written = {aliases[var] for var in targets}
    return {var for var in variables if aliases[var] in written}


def _may_share(statement: Statement) -> bool:
    """Most operations give a scalar or a fresh array, and say nothing about memory."""
    if not isinstance(statement, Op) or statement.effect >= Effect.WRITES or len(statement.targets) != 1:
        return True
    fresh = statement.aliasing is Aliasing.NEVER and statement.targets[0].kind.numeric
    return not fresh or statement.function in HOLDING or bool(statement.template and statement.template.read_only)


def _is_container(var: Var) -> bool:
    return var.kind.reference and any(isinstance(atom, Items) for atom in var.kind.present)
