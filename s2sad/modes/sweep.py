"""What the two modes share: the primal sweep, which keeps what the derivative sweep will read."""

from __future__ import annotations

from dataclasses import dataclass

from s2sad.analyses.activity import Activity
from s2sad.analyses.aliases import Aliases
from s2sad.frontend.lists import length
from s2sad.ir.nodes import Block, Effect, Op, Operand, Phase, Program, Var
from s2sad.ir.walk import map_vars, rewrite
from s2sad.modes.splicer import Splicer
from s2sad.templates import syntax

ON_LISTS = (syntax.element, syntax.append, syntax.replace)


@dataclass
class Seen:
    """An operation's operands and result as they were when it ran."""

    args: tuple[Operand, ...]
    kwargs: dict[str, Operand]
    y: Operand
    used: tuple[bool, ...]
    """Which results carry a derivative."""
    length: Operand = None


class Sweep:
    def __init__(self, program: Program, outputs: Operand) -> None:
        self.program = program
        self.aliases = Aliases(program)
        self.activity = Activity(program, self.aliases, outputs)
        self.code = Splicer()
        self.seen: dict[Op, Seen] = {}

    def keep_operands(self) -> None:
        """Copy all that an active operation touches and that may change. Tidying drops the copies nobody reads."""
        rewrite(self.program.body, lambda op: self._kept(op) if self.activity.passes_through(op) else [op])

    def _kept(self, op: Op) -> Block:
        with self.code.writing([], op.origin.within(Phase.SUPPORT)) as block:
            args, kwargs = map_vars(self.keep, (op.args, op.kwargs))
            count = None
            if op.function in ON_LISTS and self.aliases[op.args[0]].grown:
                count = length(self.code, op.args[0])
            block.append(op)
            y = None if op.effect is Effect.WRITES else map_vars(self.keep, op.targets if op.unpacks else op.target)
        self.seen[op] = Seen(args, kwargs, y, tuple(map(self.activity.active, op.targets)), count)
        return block

    def keep(self, var: Var, code: Splicer | None = None) -> Operand:
        if not self.aliases.may_change(var):
            return var
        saved = (code or self.code).snapshot(var)
        saved.hint = f"{var.name}_saved" if var.name else ""
        return saved
