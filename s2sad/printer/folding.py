"""Which temporaries are printed inside the expression that uses them.

t1 = -y; t2 = t1 * z; e = exp(t2)    ->    e = exp(-y * z)
"""

from __future__ import annotations

from s2sad.errors import Position
from s2sad.finishing.guards import parameter_variables
from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Phase, Program, Statement, Var
from s2sad.ir.walk import blocks, leaves, ops, reads, reads_after, reads_before, use_counts, vars_in
from s2sad.registry import Aliasing
from s2sad.templates import syntax
from s2sad.tidy.metadata import is_metadata, is_transpose

LONGEST = 92
"""Roughly, in characters."""


class Folding:
    def __init__(self, program: Program) -> None:
        self.folded: dict[Var, Op | If] = {}
        self.program = program
        self.parameters = parameter_variables(program)
        self._uses = use_counts(program.body, program.result)
        self._widths: dict[Var, int] = {}
        self._block(program.body, vars_in(program.result))

    def expand(self, var: Var) -> list[Var]:
        """The variables that are read where this one is printed."""
        made_by = self.folded.get(var)
        return [var] if made_by is None else [each for read in reads(made_by) for each in self.expand(read)]

    def is_folded(self, statement: Statement) -> bool:
        if isinstance(statement, Op):
            return len(statement.targets) == 1 and statement.targets[0] in self.folded
        return isinstance(statement, If) and any(self.folded.get(merge.var) is statement for merge in statement.merges)

    def is_unused(self, op: Op) -> bool:
        """Whether a temporary is computed only for what that may raise, or warn of."""
        return len(op.targets) == 1 and not (op.unpacks or op.target.name or self._uses[op.target])

    def _block(self, block: Block, final: list[Var], position: Position | None = None) -> None:
        waiting: dict[Var, Op | If] = {}
        for statement in block:
            if not (isinstance(statement, Op) and self._is_shared(statement)):
                self._take(reads_before(statement), waiting, statement, statement.origin.position)
            for inner, last in zip(blocks(statement), reads_after(statement), strict=True):
                # A loop tests these after it has assigned its next values, so they cannot be computed there.
                late = vars_in((statement.stop, statement.test)) if isinstance(statement, Loop) else []
                self._block(inner, [var for var in last if var not in late], statement.origin.position)
            ordered = _is_ordered(statement) or any(_is_ordered(op) for inner in blocks(statement) for op in ops(inner))
            if ordered or (waiting and _is_ordered(next(reversed(waiting.values())))):
                waiting = {
                    var: s for var, s in waiting.items() if (self._is_timeless(s) if ordered else not _is_ordered(s))
                }
            if isinstance(statement, Op) and self._is_repeatable(statement):
                self._widths[statement.target], self.folded[statement.target] = self._width(statement), statement
            elif (var := self._candidate(statement)) is not None:
                waiting[var] = statement  # type: ignore[assignment]
        self._take(final, waiting, None, position)

    def _is_timeless(self, statement: Op | If) -> bool:
        """Whether it gives the same whenever it runs: arithmetic on scalars, or a view."""
        if not isinstance(statement, Op) or statement.effect is not Effect.NONE:
            return False
        inside = [self.folded[var] for var in reads(statement) if var in self.folded]
        is_view = statement.function is syntax.item and statement.aliasing is Aliasing.ALWAYS
        immutable = is_view or is_metadata(statement) or not any(var.kind.reference for var in reads(statement))
        return immutable and all(map(self._is_timeless, inside))

    def _is_shared(self, op: Op) -> bool:
        return (is_metadata(op) or is_transpose(op)) and self._uses[op.target] > 1

    def _is_repeatable(self, op: Op) -> bool:
        """`x.shape` reads better than a name for it, however often it appears."""
        if is_transpose(op):
            return not op.target.name and op.args[0] not in self.folded and self._uses[op.target] > 0
        unnamed = is_metadata(op) and not op.target.name and op.origin.phase is not Phase.SUPPORT
        return unnamed and op.args[0] not in self.folded and op.effect is Effect.NONE

    def _candidate(self, statement: Statement) -> Var | None:
        if isinstance(statement, Op) and len(statement.targets) == 1 and not statement.unpacks:
            var = statement.target
        elif isinstance(statement, If) and len(statement.merges) == 1:
            inside = statement.then + statement.orelse
            if not all(map(self.is_folded, inside)) or any(op.effect >= Effect.ORDERED for op in ops(inside)):
                return None
            var = statement.merges[0].var
        else:
            return None
        return var if not var.name and self._uses[var] == 1 and var not in self.parameters else None

    def _take(
        self, variables: list[Var], waiting: dict[Var, Op | If], user: Statement | None, position: Position | None
    ) -> None:
        candidates = [var for var in variables if var in waiting]
        if not candidates:
            return
        room = LONGEST - (self._width(user) if isinstance(user, Op) and user.function is not syntax.push else 0)
        widths = {var: self._width(waiting[var]) for var in candidates}
        for var in sorted(candidates, key=widths.__getitem__):
            made_by, extra = waiting.pop(var), widths[var] - _NAME_WIDTH
            same_state = user is None or user.origin.errstate == made_by.origin.errstate
            writes = isinstance(user, Op) and user.effect is Effect.WRITES and _is_ordered(made_by)
            # A line of generated code stands for one line of the user's, so that an exception can be traced to it.
            is_quieted = user is not None and user.origin.phase in (Phase.ADJOINT, Phase.TANGENT)
            strays = _may_raise(made_by) and (position != made_by.origin.position or is_quieted)
            if extra <= room and not strays and same_state and not writes and (user or not made_by.origin.errstate):
                self._widths[var], self.folded[var] = widths[var], made_by
                room -= extra if isinstance(user, Op) and user.function is not syntax.push else 0

    def _width(self, statement: Op | If) -> int:
        if isinstance(statement, If):
            (merge,) = statement.merges
            return 10 + sum(map(self._operand_width, (statement.test, merge.then, merge.orelse)))
        name = getattr(statement.function, "__name__", "")
        spelled_out = getattr(statement.function, "__module__", "") not in ("_operator", syntax.__name__)
        operands = (*statement.args, *statement.kwargs.values())
        return (len(name) + 3) * spelled_out + sum(self._operand_width(leaf) + 2 for leaf in leaves(operands))

    def _operand_width(self, operand: Operand) -> int:
        if isinstance(operand, Var):
            return self._widths.get(operand) or len(operand.name) or _NAME_WIDTH
        return 0 if operand is None else min(len(repr(operand)), 12)


_NAME_WIDTH = 7


def _may_raise(statement: Op | If) -> bool:
    return statement.origin.phase is Phase.PRIMAL and any(op.effect is not Effect.NONE for op in ops([statement]))


def _is_ordered(statement: Statement) -> bool:
    return isinstance(statement, Op) and statement.effect >= Effect.ORDERED
