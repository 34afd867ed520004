"""Reverse mode for a template that gives only a tangent.

A tangent formula is linear in the tangents, so its reverse-mode derivative is its transpose, wherever it is
evaluated. It is therefore spliced into the primal with the operand standing in for its own tangent:

    y = f(x)    ->    x0 = frozen(x); y0 = f(x0); t = tangent(x0, y=y0, dx=x); y = joined(y0, t)

`joined` has the value of y0 and the derivative of t. Nothing reads the value of t, so tidying removes it.
"""

from __future__ import annotations

import dataclasses

from s2sad.analyses.activity import operands_by_role
from s2sad.ir.nodes import Block, Op, Phase, Var
from s2sad.ir.walk import map_vars, rewrite
from s2sad.modes import markers
from s2sad.modes.rules import tangent_formula
from s2sad.modes.sweep import Seen, Sweep
from s2sad.registry import Style


def splice_tangent_formulas(sweep: Sweep) -> bool:
    """Gives whether there were any. Their own operations may need the same treatment."""
    code, level, found = sweep.code, sweep.program.level, []

    def frozen(var: Var) -> Var:
        return markers.frozen(code, var, level) if sweep.activity.varied(var) else var

    def spliced(op: Op) -> Block:
        template = op.template
        if not template or template.style is not Style.GENERAL or template.adjoint:
            return [op]
        if not sweep.activity.passes_through(op):
            return [op]
        found.append(op)
        values = tuple(Var(target.kind, target.name) for target in op.targets)
        with code.writing([], op.origin.within(Phase.SUPPORT)) as block:
            args, kwargs = map_vars(frozen, (op.args, op.kwargs))
            block.append(dataclasses.replace(op, targets=values, args=args, kwargs=kwargs))
            for value, target in zip(values, op.targets, strict=True):
                value.op, value.extent = block[-1], target.extent  # type: ignore[assignment]
            tangents = {name: x for name, x in operands_by_role(op)[0].items() if sweep.activity.active(x)}
            with code.changed(origin=op.origin.within(Phase.ADJOINT), simplify=None):
                used = tuple(map(sweep.activity.active, op.targets))
                seen = Seen(args, kwargs, values if op.unpacks else values[0], used)
                result = tangent_formula(code, op, seen, tangents)
            for target, value, tangent in zip(op.targets, values, result if op.unpacks else (result,), strict=True):
                if isinstance(tangent, Var) and tangent.op in block and tangent.kind.ndim == target.kind.ndim:
                    tangent.extent = target.extent
                markers.join(code, target, value, tangent, level)
        return block

    rewrite(sweep.program.body, spliced)
    return bool(found)
