"""When the two innermost loops can run as one, so that a short last axis does not keep them from vectorising."""

from __future__ import annotations

from s2sad.fusion.plan import Expression, Index, Level, Load, Step, Within, parts_of
from s2sad.ir.nodes import Var


def arrays_read_by_rows(loop: Level, level: int) -> list[Var]:
    """The arrays in which each row must follow the last without a gap. Empty if the loops cannot be one."""
    (inner, *others) = loop.body
    if others or not isinstance(inner, Level):
        return []
    axes, found = (level, level + 1), dict[Var, None]()
    pending: list[Expression] = []
    for step in inner.body:
        if not isinstance(step, Step) or step.scatters or (level in step.reduces) != (level + 1 in step.reduces):
            return []
        pending += (step.target, step.value)
    while pending:
        each = pending.pop()
        if isinstance(each, Within) or (isinstance(each, Index) and each.axis in axes):
            return []
        if isinstance(each, Load) and [(x.axis, x.step) for x in each.indices[-2:]] == [(axis, 1) for axis in axes]:
            found[each.array] = None
            pending += each.indices[:-2]
        else:
            pending += parts_of(each)
    return list(found)
