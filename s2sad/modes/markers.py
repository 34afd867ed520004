"""Operations that steer one differentiation, and mean nothing to the next.

A derivative inside a differentiated function is one *level* further in. At its own level `frozen(x)` has no
derivative, and `joined(value, tangent)` has the value of one operand and the derivative of the other. Afterwards
both are plain copies.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from s2sad.frontend.context import Context
from s2sad.ir.nodes import Block, Op, Operand, Program, Var
from s2sad.ir.walk import rewrite
from s2sad.registry import Style, Template, templates_of
from s2sad.templates import buffers


class _Markers(NamedTuple):
    frozen: Template
    joined: Template


@functools.cache
def _markers(level: int) -> _Markers:
    joined = Template(Style.ELEMENTWISE, buffers.joined_partial, wrt=("tangent",), inert=("value",))
    return _Markers(Template(Style.CONSTANT, broadcasts=True), joined)


def frozen(ctx: Context, var: Var, level: int) -> Var:
    copy: Var = ctx.emit(buffers.frozen, (var, level), kind=var.kind, template=_markers(level).frozen)
    copy.extent, copy.varied = var.extent, var.varied and level > 1
    return copy


def join(ctx: Context, target: Var, value: Operand, tangent: Operand, level: int, fixed: tuple[Var, ...] = ()) -> Op:
    """Define the target. The derivative is refused if one of `fixed` varies."""
    target.op = Op((target,), buffers.joined, (value, tangent, fixed), {}, ctx.origin, _markers(level).joined)
    ctx.region.block.append(target.op)
    return target.op


def drop_markers(program: Program) -> None:
    def plain(op: Op) -> Block:
        if op.template in _markers(program.level):
            op.function, op.args, op.template = buffers.snapshot, op.args[:1], templates_of(buffers.snapshot)[0]
            op.refusal = None
        return [op]

    rewrite(program.body, plain)
    drop_recomputation(program)


def drop_recomputation(program: Program) -> None:
    program.checkpoint = False
    rewrite(program.body, lambda op: [] if op.function in (buffers.begin_recomputed, buffers.end_recomputed) else [op])
