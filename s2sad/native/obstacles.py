"""Which statements cannot be native, and why."""

from __future__ import annotations

import numpy as np

from s2sad.analyses.storage import NotNative, require_one_meaning
from s2sad.fusion.builder import Builder, Knowledge
from s2sad.fusion.operations import INNER_COPIES, lower
from s2sad.fusion.plan import Level, Nest, Step
from s2sad.ir.nodes import Effect, If, Loop, Op, Phase, Program, Pullback, Statement, Var
from s2sad.ir.walk import leaves, loop_variables, operand_kind, ops, results, statements
from s2sad.native import arrays
from s2sad.native.layout import KernelLayout
from s2sad.native.spelling import Shared, Spelling
from s2sad.printer.folding import Folding
from s2sad.printer.scope import Scope
from s2sad.templates import buffers, checks, syntax

AT_THE_BORDER = {syntax.identity, buffers.promoted, buffers.private_copy, buffers.direction_like}
AT_THE_BORDER |= {checks.check_separate, checks.check_structure, buffers.derivative_like}
"""They read, check or copy what the caller gives and gets, which is always Python's job."""

BY_LAYOUT = {"K", "A", "strides", "flags", "view", "as_strided", "is_column_major", "axes_in_memory"}
"""Words and functions by which a program may see how an array lies in memory. Native code always uses C order."""

Obstacles = dict[Statement, str]
"""The reason is empty for what no user needs to be told of."""


def find_obstacles(program: Program, knowledge: Knowledge) -> Obstacles:
    """Each statement is planned and spelled on its own, which also shows the axes that must have length 1."""
    nothing = Program("", [], [], [], (), program.position)
    layout = KernelLayout(Spelling(Shared(Scope({}, [])), Folding(nothing), arrays.OPERATIONS), dry=True)
    outside = {knowledge.aliases[each.var]: each.text for each in program.inputs}
    found: Obstacles = {}
    given: set[Var] = set()
    asked = [op.args[0] for op in ops(program.body) if op.function is np.may_share_memory]
    for statement in statements(program.body):
        if isinstance(statement, Pullback) or (isinstance(statement, Op) and _is_at_border(statement, given)):
            given.update(results(statement))
            found[statement] = ""
            continue
        try:
            if "raise" in dict(statement.origin.errstate).values():
                raise NotNative("native code does not raise floating-point errors")
            if not isinstance(statement, Op):
                _try_flows(statement, layout)
                continue
            if any(target in asked for target in statement.targets):
                raise NotNative("whether this makes a view is known only at run time")
            if is_write(statement) and (text := outside.get(knowledge.aliases[statement.args[0]])):
                raise NotNative(f"this writes {text}, which outlives the call")
            _note_kept_axes(statement, knowledge)
            _try_operation(statement, knowledge, layout)
        except NotNative as refusal:
            found[statement] = refusal.reason
    for op in ops(program.body):
        if _depends_on_layout(op, knowledge, is_native=op not in found):
            raise NotNative("this depends on how an array lies in memory", op.origin.position)
    return found


def _is_at_border(op: Op, given: set[Var]) -> bool:
    """The same functions serve the inner derivatives of a program, whose arrays are its own."""
    source = op.args[INNER_COPIES[op.function]] if op.function in INNER_COPIES else None
    is_inner = isinstance(source, Var) and source not in given and source.kind.ndim and op.target.kind.dtype
    return op.function in AT_THE_BORDER and not is_inner


def _depends_on_layout(op: Op, knowledge: Knowledge, *, is_native: bool) -> bool:
    if op.template and op.template.by_layout and any(knowledge.aliases[var].written for var in op.targets):
        return True
    if op.function is buffers.add_to and op.args[0].kind.may_be_array:
        return True
    words = {leaf for leaf in leaves((op.args, op.kwargs)) if isinstance(leaf, str) and op.template is None}
    return not is_native and not BY_LAYOUT.isdisjoint({*words, getattr(op.function, "__name__", "")})


def is_write(op: Op) -> bool:
    """The check before a write must be where the write is."""
    return op.effect is Effect.WRITES or op.function is checks.check_assignment


def _try_operation(op: Op, knowledge: Knowledge, layout: KernelLayout) -> None:
    builder = Builder(knowledge)
    lower(builder, op)
    for item in builder.lengths.scope.items:
        if isinstance(item, Step):
            body: Level | Step = item
            for length in reversed(item.lengths):
                body = Level(length, [body])
            layout.expressions.print_nest(Nest([body], 1))
        elif isinstance(item, Op):
            layout.operation(item)


def _try_flows(statement: If | Loop, layout: KernelLayout) -> None:
    for var in (*results(statement), *loop_variables(statement)):
        if statement.origin.phase is Phase.PRIMAL:
            require_one_meaning(var.kind)
        layout.expressions.placeholder(var.kind) if var.kind.present else None
    if not operand_kind(statement.test).scalar:
        raise NotNative("this tests something that is not a number")
    if isinstance(statement, Loop) and statement.bounds:
        layout.iterable(statement)


def _note_kept_axes(op: Op, knowledge: Knowledge) -> None:
    """A reduction that runs on NumPy leaves axes of length 1 too."""
    axis = op.kwargs.get("axis", op.args[1] if op.args[1:] else None)
    rank = op.target.kind.ndim if len(op.targets) == 1 else None
    if op.kwargs.get("keepdims") is True and rank and (axis is None or type(axis) is int):
        knowledge.expect_thin(op.target, set(range(rank)) if axis is None else {axis % rank})
