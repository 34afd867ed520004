"""Neither compute nor keep an array of which only the shape is needed."""

from __future__ import annotations

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.ir.kinds import INT, Items, Kind
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Block, Effect, Op, Operand, Phase, Program, Var
from s2sad.ir.walk import ops, reads, rewrite, statements, vars_in
from s2sad.registry import Aliasing, templates_of
from s2sad.templates import syntax
from s2sad.templates.broadcast import joint_shape
from s2sad.tidy.dead_code import remove_dead_code, replace_everywhere
from s2sad.tidy.harmless import cannot_raise, may_warn, raises_only_for_shapes


def _asks_shape(statement: object) -> bool:
    return isinstance(statement, Op) and statement.function is np.shape and isinstance(statement.args[0], Var)


def _shape_op(like: Op, function: object, args: tuple[Operand, ...], of: Var, effect: Effect = Effect.NONE) -> Op:
    shape = Var(Kind.of(Items(tuple, (INT,) * (of.kind.ndim or 0), True)))
    shape.hint, template = f"{hint_of(of)}_shape", next(iter(templates_of(function)), None)
    shape.op = Op((shape,), function, args, {}, like.origin, template, effect)
    return shape.op


def replace_values_by_shapes(program: Program) -> None:
    """What is left of an elementwise operation whose numbers nothing reads is the check that its operands broadcast."""
    needed, unread = set(vars_in(program.result)), set[Op]()
    for statement in statements(program.body):
        needed.update(reads(statement) if not isinstance(statement, Op) else ())
    for op in reversed(list(ops(program.body))):
        if needed.isdisjoint(op.targets) and raises_only_for_shapes(op) and op.target.kind.array and not may_warn(op):
            unread.add(op)
        elif not _asks_shape(op):
            needed.update(reads(op))
    shapes: dict[Var, Operand] = {}
    replacements: dict[Var, Operand] = {}

    def change(op: Op) -> Block:
        if _asks_shape(op) and op.args[0] in shapes:
            replacements[op.target] = shapes[op.args[0]]
            return []
        if op not in unread:
            return [op]
        arrays = [var for var in dict.fromkeys(vars_in(op.args)) if var.kind.ndim]
        made = {var: _shape_op(op, np.shape, (var,), var) for var in arrays if var not in shapes}
        parts = {var.extent: made[var].target if var in made else shapes[var] for var in arrays}
        if op.target.extent in parts or len(parts) <= 1:
            shapes[op.target] = parts.get(op.target.extent, next(iter(parts.values()), ()))
            return list(made.values())
        block: Block = list(made.values())
        (shape, *others), effect = parts.values(), Effect.NONE if cannot_raise(op) else op.effect
        for other in others:
            block.append(joint := _shape_op(op, joint_shape, (shape, other), op.target, effect))
            shape = joint.target
        shapes[op.target] = shape
        return block

    rewrite(program.body, change)
    replace_everywhere(program, replacements)
    remove_dead_code(program)


def drop_unread_writes(program: Program) -> None:
    """A second derivative may want only the shape of the first, and then nothing need be added to that."""
    aliases = Aliases(program)
    zeros = {op.target for op in ops(program.body) if op.function is np.zeros and op.origin.phase is Phase.ADJOINT}
    writes = {
        op: op.args[0]
        for op in ops(program.body)
        if op.function in (syntax.increment, syntax.decrement) and op.origin.phase is Phase.ADJOINT
        if op.args[0] in zeros and aliases[op.args[0]].members == [op.args[0]]
    }
    read = set(vars_in(program.result))
    for each in statements(program.body):
        if not _asks_shape(each):
            read.update(vars_in(each.args[1:]) if isinstance(each, Op) and each in writes else reads(each))
    rewrite(program.body, lambda op: [] if op in writes and writes[op] not in read else [op])
    remove_dead_code(program)


def keep_shapes_apart(program: Program) -> None:
    """A matrix that the derivative sweep wants only for its shape can be freed long before."""
    primal = [each for each in program.body if each.origin.phase in (Phase.PRIMAL, Phase.SUPPORT)]
    later = list(statements([each for each in program.body if each.origin.phase is Phase.ADJOINT]))
    read = {*vars_in(program.result), *(var for each in later if not _asks_shape(each) for var in reads(each))}
    asking = [op for op in later if isinstance(op, Op) and _asks_shape(op) and op.args[0] not in read]
    fresh = {op.target: op for op in primal if isinstance(op, Op) and _is_new_matrix(op)}
    shapes = {var: _shape_op(fresh[var], np.shape, (var,), var) for op in asking if (var := op.args[0]) in fresh}
    for op in shapes.values():
        op.origin = op.origin.within(Phase.SUPPORT)
        op.target.name = op.target.hint
    body: Block = []
    for statement in program.body:
        after = [shapes[var] for var in statement.targets if var in shapes] if isinstance(statement, Op) else []
        body += [statement, *after]
    program.body = body
    replace_everywhere(program, {op.target: shapes[op.args[0]].target for op in asking if op.args[0] in shapes})


def _is_new_matrix(op: Op) -> bool:
    is_new = op.aliasing is Aliasing.NEVER and op.function not in (syntax.identity, syntax.element)
    return is_new and len(op.targets) == 1 and (op.target.kind.ndim or 0) >= 2 and not op.target.kind.optional
