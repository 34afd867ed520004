"""Arrays that are put together from parts: new memory, and a write for each part."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion.arguments import arguments, axes_of
from s2sad.fusion.builder import Builder, Shape
from s2sad.fusion.plan import Index, Length, Load, Step, cast
from s2sad.ir.nodes import Op, Operand, Var


def _common_shape(b: Builder, shapes: list[Shape]) -> Shape:
    if len({len(shape) for shape in shapes}) > 1:
        raise NotNative("the parts of this array differ in rank")
    for shape in shapes[1:]:
        for first, length in zip(shapes[0], shape, strict=True):
            b.lengths.equate(first, length)
    return shapes[0] if shapes else ()


def _shape_of_nested(b: Builder, items: Operand) -> Shape:
    if not isinstance(items, list | tuple):
        storage_of(items)
        return b.shape(items)
    return (len(items), *_common_shape(b, [_shape_of_nested(b, item) for item in items]))


def _put(b: Builder, target: Var, part: Operand, place: Any) -> None:
    """`place` gives the indices in the target from those in the part."""
    lengths, positions = b.loops(b.shape(part))
    value = cast(b.element(part, positions), storage_of(target).type)
    b.add(Step(lengths, Load(target, place(positions)), value, b.origin))


def _put_nested(b: Builder, target: Var, items: Operand, axis: int, found: tuple[Index, ...] = ()) -> None:
    if not isinstance(items, list | tuple):
        return _put(b, target, items, lambda at: (*at[:axis], *found, *at[axis:]))
    for k, item in enumerate(items):
        _put_nested(b, target, item, axis, (*found, Index(offset=k)))


def _array(b: Builder, op: Op) -> bool:
    """np.array or np.stack of lists that are written out."""
    stacks = op.function is np.stack
    given = arguments(op, "items", "axis", "dtype") if stacks else arguments(op, "items", "dtype")
    (axis,) = axes_of({"axis": given.get("axis", 0)}, max(storage_of(op.target).rank, 1))
    items = given["items"]
    if not isinstance(items, list | tuple) or (axis and any(isinstance(item, list | tuple) for item in items)):
        if axis:
            raise NotNative("this stacks a list whose length is known only at run time along a later axis")
        return False
    count, *rest = _shape_of_nested(b, items)
    b.allocate(op.target, (*rest[:axis], count, *rest[axis:]))
    _put_nested(b, op.target, items, axis)
    return True


def _concatenate(b: Builder, op: Op) -> bool:
    given = {"axis": 0} | arguments(op, "arrays", "axis", "dtype")
    parts, rank = given["arrays"], storage_of(op.target).rank
    if not isinstance(parts, list | tuple) or given["axis"] is None or any(storage_of(p).rank != rank for p in parts):
        raise NotNative("this joins a list whose length is known only at run time, or flattens its parts")
    (axis,) = axes_of(given, rank)
    shapes = [b.shape(part) for part in parts]
    rest = _common_shape(b, [shape[:axis] + shape[axis + 1 :] for shape in shapes])
    starts: list[Length] = [0]
    for shape in shapes:
        starts.append(b.lengths.compute(operator.add, starts[-1], shape[axis]) if starts[-1] else shape[axis])
    b.allocate(op.target, (*rest[:axis], starts[-1], *rest[axis:]))
    for part, start in zip(parts, starts, strict=False):
        _put(b, op.target, part, lambda at, start=start: (*at[:axis], at[axis].plus(start), *at[axis + 1 :]))
    return True


RULES: dict[Any, Any] = {np.array: _array, np.asarray: _array, np.stack: _array, np.concatenate: _concatenate}
