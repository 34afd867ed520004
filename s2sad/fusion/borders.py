"""The steps of an innermost loop as they are away from the borders of their arrays."""

from __future__ import annotations

import dataclasses

from s2sad.fusion.plan import Apply, Cast, Expression, Index, Length, Lookup, Step, Update, Within


def without_borders(steps: list[Step]) -> tuple[list[Step], list[tuple[Index, Length]]]:
    """Simpler steps, and the ranges in which all indices must be for those to apply."""
    ranges: dict[tuple[Index, Length], None] = {}

    def interior(each: Expression) -> Expression:
        if isinstance(each, Within) and all(i.step == 1 and not isinstance(i.axis, Lookup) for i, _ in each.ranges):
            ranges.update(dict.fromkeys(each.ranges))
            return interior(each.parts[0])
        if isinstance(each, Apply | Cast | Update):
            return dataclasses.replace(each, parts=tuple(map(interior, each.parts)))  # type: ignore[arg-type]
        return each

    return [dataclasses.replace(step, value=interior(step.value)) for step in steps], list(ranges)
