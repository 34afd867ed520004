"""Divide a program between Python and kernels. A kernel is a run of statements that are native at every depth."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from s2sad.analyses.storage import NotNative, require_one_meaning, storage
from s2sad.fusion.builder import Knowledge, is_shape
from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Phase, Program, Pullback, Statement, Var
from s2sad.ir.walk import blocks, free_vars, loop_variables, ops, reads, results, statements, vars_in
from s2sad.native.obstacles import AT_THE_BORDER, Obstacles, is_write
from s2sad.registry import Aliasing
from s2sad.templates import buffers, syntax
from s2sad.tidy.metadata import is_metadata

FEWEST_OPERATIONS = 3
"""Beside Python code, a kernel with no loop needs this many operations on arrays to be worth its call."""


@dataclass(eq=False)
class Run:
    home: Block
    may_hand_over: bool
    """Whether the whole call can be made again on NumPy. If not, the kernel needs a NumPy form of its own."""
    body: Block = field(default_factory=list)
    inputs: list[Var] = field(default_factory=list)
    outputs: list[Var] = field(default_factory=list)
    sealed: list[Var] = field(default_factory=list)
    """The lists, and the values that may be None, that it leaves for other kernels."""


class Partition:
    """Reorders the program's blocks a little, so that runs are long."""

    def __init__(self, program: Program, obstacles: Obstacles, knowledge: Knowledge) -> None:
        self.program, self.obstacles, self.knowledge = program, obstacles, knowledge
        self.runs: list[Run] = []
        count = -1
        while count != len(obstacles):
            count, self.runs = len(obstacles), []
            self._in_python = self._enclosing()
            self._divide(program.body, program.repeatable)
            self._connect()

    def _enclosing(self) -> set[Statement]:
        found = set(self.obstacles)
        for statement in reversed(list(statements(self.program.body))):
            if any(each in found for block in blocks(statement) for each in block):
                found.add(statement)
        for statement in statements(self.program.body):
            # Python would hand a kernel None for what the other branch made.
            if isinstance(statement, If) and statement.mirror in found:
                self.obstacles.setdefault(statement, "")
        return found

    def _divide(self, block: Block, may_hand_over: bool) -> None:
        before, block[:] = list(block), []
        run, made = Run(block, may_hand_over), set[Var]()
        for statement in [*before, None]:
            if statement is not None and statement not in self._in_python:
                run.body.append(statement)
                made.update(results(statement))
                continue
            if statement is None or not self._can_come_first(statement, made):
                block += run.body
                self.runs += [run] if run.body else []
                run, made = Run(block, may_hand_over), set()
            if statement is not None:
                block.append(statement)
                for inner in blocks(statement):
                    self._divide(inner, may_hand_over and not isinstance(statement, Pullback))

    def _can_come_first(self, statement: Statement, made: set[Var]) -> bool:
        if not isinstance(statement, Op) or not made.isdisjoint(reads(statement)):
            return False
        if statement.function in AT_THE_BORDER and statement.function is not buffers.derivative_like:
            return True
        changing = any(var.kind.sequence or self.knowledge.aliases.may_change(var) for var in reads(statement))
        return not changing and statement.effect <= (Effect.RAISES if self.program.repeatable else Effect.NONE)

    def _connect(self) -> None:
        """Find what passes between the parts, and leave to Python the statements for which something cannot."""
        owners = {each: run for run in self.runs for each in statements(run.body)}
        makers: dict[Var, Statement] = {}
        readers: dict[Var, list[Statement | None]] = defaultdict(
            list, {var: [None] for var in vars_in(self.program.result)}
        )
        for statement in statements(self.program.body):
            makers |= dict.fromkeys((*results(statement), *loop_variables(statement)), statement)
            for var in reads(statement):
                readers[var].append(statement)
        for run in self.runs:
            run.inputs = free_vars(run.body)
            for var in (var for statement in run.body for var in results(statement)):
                others = {owners.get(reader) for reader in readers[var]} - {run}  # type: ignore[arg-type]
                if others and None not in others and not _is_plain(var):
                    run.sealed.append(var)
                elif others and not (_is_plain(var) or var.kind.numeric):
                    self._leave(makers[var], "")
                elif others:
                    run.outputs.append(var)
        sealed = {var for run in self.runs for var in run.sealed}
        for run in self.runs:
            for var in run.inputs:
                own = [each for each in readers[var] if each is not None and owners.get(each) is run]
                is_vague = makers.get(var) not in owners and _has_several_types(var, makers.get(var))
                for reader in own:
                    pushes = isinstance(reader, Op) and reader.function is syntax.push and reader.args[0] is var
                    if pushes or is_vague or not (_is_plain(var) or var in sealed):
                        self._leave(reader, "" if var.kind.sequence else f"a value here is {var.kind}")
            if not run.may_hand_over:
                self._leave_outward_writes(run, owners)
            if any(self.obstacles.values()) and not _is_worth_a_call(run):
                for statement in statements(run.body):
                    self._leave(statement, "")

    def _leave(self, statement: Statement, reason: str) -> None:
        self.obstacles.setdefault(statement, reason)

    def _leave_outward_writes(self, run: Run, owners: dict[Statement, Run]) -> None:
        """If the kernel fails, its NumPy form must find everything as it was."""
        aliases, pushes = self.knowledge.aliases, self.knowledge.pushes
        fetched = [var for op in ops(run.body) if op.function is syntax.fetch for var in op.targets]
        foreign = [var for var in fetched if var not in pushes or owners.get(pushes[var][0]) is not run]
        outside = {aliases[var] for var in (*run.inputs, *foreign)}
        for op in ops(run.body):
            if is_write(op) and aliases[op.args[0]] in outside:
                self._leave(op, "this writes an array that Python holds, in a call that cannot be made again")


def _is_plain(var: Var) -> bool:
    """Whether it passes between Python and a kernel as it is."""
    try:
        return not var.kind.optional and (is_shape(var) or bool(storage(var.kind)))
    except NotNative:
        return False


def _has_several_types(var: Var, maker: Statement | None) -> bool:
    """A kernel gives each variable one type, but what Python makes has whichever it happens to have."""
    if var.kind.array or not var.kind.numeric:
        return var.kind.array and var.kind.dtype is None
    try:
        if maker is None or maker.origin.phase is Phase.PRIMAL:
            require_one_meaning(var.kind)
    except NotNative:
        return True
    return False


def _is_worth_a_call(run: Run) -> bool:
    if any(isinstance(statement, Loop) for statement in statements(run.body)):
        return True
    working = [
        op for op in ops(run.body) if op.function not in (syntax.item, len) and any(v.kind.array for v in reads(op))
    ]
    return len(
        [op for op in working if not is_metadata(op) and op.aliasing is Aliasing.NEVER]
    ) >= FEWEST_OPERATIONS or bool(run.sealed)
