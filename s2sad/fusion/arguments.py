"""Reading the arguments of a NumPy call that is being planned."""

from __future__ import annotations

from numpy.lib.array_utils import normalize_axis_tuple

from s2sad.analyses.storage import NotNative
from s2sad.ir.nodes import Op, Operand
from s2sad.ir.walk import is_constant


def arguments(op: Op, *names: str) -> dict[str, Operand]:
    if len(op.args) > len(names) or not op.kwargs.keys() <= set(names):
        raise NotNative(f"{op.function.__name__} has arguments that are not native")
    return dict(zip(names, op.args, strict=False)) | op.kwargs


def axes_of(given: dict[str, Operand], rank: int) -> set[int]:
    axis = given.get("axis")
    if not is_constant((axis, given.get("keepdims"))):
        raise NotNative("an axis is known only at run time")
    try:
        return set(range(rank) if axis is None else normalize_axis_tuple(axis, rank))
    except (ValueError, TypeError) as error:
        raise NotNative(str(error)) from None
