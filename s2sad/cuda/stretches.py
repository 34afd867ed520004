"""Cut straight-line code out of a program, as pairs of functions: one with kernels, and one to fall back on.

A plan takes axes that are broadcast together to be equally long, unless one is known to have length 1. A stretch
changes nothing that it has not made itself, so where a plan's checks fail, the stretch can simply start again.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from s2sad.cuda.layouts import depends_on_layout
from s2sad.cuda.masks import has_mask
from s2sad.cuda.planning import plan, steps_for
from s2sad.cuda.porting import RuntimeFunction, indexed_from_device
from s2sad.fusion.builder import is_shape
from s2sad.fusion.stacks import knowledge_of
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Block, Effect, Op, Operand, Origin, Phase, Program, Statement, Symbol, Var
from s2sad.ir.walk import blocks, free_vars, leaves, ops, reads, use_counts, vars_in
from s2sad.registry import Aliasing
from s2sad.templates import buffers, checks, syntax
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.drafts import draft_of_block

FEWEST_STEPS = 2
SUPPORT = Origin(None, Phase.SUPPORT)
FUSED_OR_NOT = RuntimeFunction("fused_or_not")
Thin = dict[str, set[int]]
"""For the text of an input: the axes that are expected to have length 1."""


class Stretch(NamedTuple):
    fused: Program
    unfused: Program


def cut_stretches(program: Program, thin: Thin, first: int) -> list[Stretch]:
    """`first` is the number of the first one."""
    cutter = _Cutter(program, first)
    for each in program.inputs:
        cutter.knowledge.expect_thin(each.var, thin.get(each.text, set()))
    if not depends_on_layout(program, cutter.knowledge.aliases):  # Kernels give their results in C order.
        cutter.cut(program.body)
    return cutter.stretches


class _Cutter:
    def __init__(self, program: Program, first: int) -> None:
        self.program, self.first, self.knowledge = program, first, knowledge_of(program)
        self.uses = use_counts(program.body, program.result)
        self.stretches: list[Stretch] = []
        self.left_to_cupy = indexed_from_device(program) | set(filter(has_mask, ops(program.body)))
        """A kernel is given its indices by the host, and a stretch that started again would search its masks again."""

    def cut(self, block: Block) -> None:
        changed: Block = []
        for group in _groups(block, self.left_to_cupy):
            if isinstance(group, list):
                steps = sum(steps_for(op, self.knowledge) or 0 for op in group)
                changed += [self._call(group)] if steps >= FEWEST_STEPS else group
                continue
            for inner in blocks(group):
                self.cut(inner)
            changed.append(group)
        block[:] = changed

    def _call(self, group: list[Op]) -> Op:
        body: Block = list(group)
        inputs, inside = free_vars(body), use_counts(body, ())
        outputs = tuple(var for op in group for var in op.targets if self.uses[var] > inside[var])
        number = self.first + len(self.stretches)
        fused = self._function(f"fused_{number}", inputs, *plan(group, outputs, self.knowledge))
        unfused = self._function(f"unfused_{number}", inputs, draft_of_block(body), outputs)
        self.stretches.append(Stretch(fused, unfused))
        args = (Symbol(fused.name), Symbol(unfused.name), *inputs)
        return Op(outputs, FUSED_OR_NOT, args, {}, SUPPORT, effect=Effect.ORDERED, unpacks=bool(outputs))

    def _function(self, name: str, inputs: list[Var], body: Block, result: Operand) -> Program:
        names: list[str] = []
        for var in inputs:
            names.append(hint_of(var))
            while names[-1] in names[:-1]:
                names[-1] += "_"
        start: Block = [
            Op((v,), syntax.identity, (Symbol(n),), {}, SUPPORT) for n, v in zip(names, inputs, strict=True)
        ]
        made = Program(name, names, [], [*start, *body], result, self.program.position)
        remove_dead_code(made)
        return made


def _groups(block: Block, left_out: set[Op]) -> Iterator[Statement | list[Op]]:
    group: list[Op] = []
    own: set[Var] = set()
    for statement in block:
        if isinstance(statement, Op) and statement.function is checks.check_assignment:
            continue  # It checks nothing on a device.
        if isinstance(statement, Op) and statement not in left_out and _can_start_again(statement, own):
            group.append(statement)
            own.update(statement.targets if _makes_own_memory(statement, own) else ())
            continue
        if group:
            yield group
        group, own = [], set()
        yield statement
    if group:
        yield group


def _can_start_again(op: Op, own: set[Var]) -> bool:
    if isinstance(op.function, Var) or any(
        isinstance(leaf, Symbol) for leaf in leaves((op.function, op.args, op.kwargs))
    ):
        return False
    if not all(var.kind.numeric or is_shape(var) for var in (*reads(op), *op.targets)):
        return False
    return own.issuperset(vars_in(op.args[0])) if op.effect is Effect.WRITES else op.effect <= Effect.RAISES


def _makes_own_memory(op: Op, own: set[Var]) -> bool:
    if op.aliasing is Aliasing.NEVER:
        return op.function is buffers.zeros_for or (op.template is not None and op.template.aliasing is Aliasing.NEVER)
    return all(var in own for var in reads(op) if var.kind.may_be_array)
