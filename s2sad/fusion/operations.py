"""Which rule turns an operation on whole arrays into steps, and the rules for copies, new arrays and shapes."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion import joins, patterns, products, reductions, views
from s2sad.fusion.arguments import arguments
from s2sad.fusion.builder import Builder, is_shape
from s2sad.fusion.einsum import einsum
from s2sad.fusion.elementwise import (
    Rule,
    converted,
    derived,
    is_complex,
    lower_by,
    require_no_later_write,
    stands_for,
)
from s2sad.fusion.plan import Constant
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Op, Var
from s2sad.ir.walk import operand_kind
from s2sad.registry import Aliasing
from s2sad.templates import buffers, checks, syntax

__all__ = ["INNER_COPIES", "derived", "lower"]

INNER_COPIES: dict[Any, int] = dict.fromkeys((buffers.private_copy, buffers.detached, buffers.promoted), 0)
INNER_COPIES |= {buffers.derivative_like: 0, buffers.direction_like: 1}
"""Which argument each one copies."""


def lower(b: Builder, op: Op) -> None:
    """Add an operation to the block that is being planned, as steps if it can be."""
    lower_by(b, op, RULES.get(op.function))


def _broadcast_to(b: Builder, op: Op) -> bool:
    given = arguments(op, "array", "shape")
    require_no_later_write(b, op)
    shape = b.lengths_in(given["shape"])
    b.fit(given["array"], shape)
    b.define(op.target, shape, lambda positions: b.element(given["array"], positions))
    return True


def _inner_copy(b: Builder, op: Op) -> bool:
    """What an inner derivative does to its arguments and results, as the outermost does in Python."""
    source, like = op.args[INNER_COPIES[op.function]], op.args[-1 if op.function is buffers.derivative_like else 0]
    if op.function is buffers.detached and storage_of(source).rank == SCALAR:
        return converted(b, source, op.target)
    if not (isinstance(source, Var) and source.kind.inexact and 0 < storage_of(source).rank == storage_of(like).rank):
        raise NotNative("this copies something that is not an array")
    if is_complex(source) and not is_complex(op.target):
        raise NotNative("this takes a complex array for a real one")
    for own, wanted in zip(b.shape(source), b.shape(like), strict=True):
        b.lengths.equate(own, wanted)
    if op.aliasing is not Aliasing.NEVER and storage_of(source) == storage_of(op.target):
        return stands_for(b, op, source)
    b.define(op.target, b.shape(source), lambda at: b.element(source, at))
    return True


def _filled(b: Builder, op: Op) -> bool:
    name = op.function.__name__
    like = name.endswith(("_like", "_for"))
    if ("shape" in op.kwargs and like) or not op.args or (like and not operand_kind(op.args[0]).array) or op.args[4:]:
        raise NotNative(f"{name} has arguments that are not native")
    shape = b.shape(op.args[0]) if like else b.lengths_in(op.args[0])
    if name.startswith("empty"):
        b.allocate(op.target, shape)
    else:
        b.define(op.target, shape, lambda positions: Constant(int(name.startswith("ones")), np.int64))
    return True


def _metadata(b: Builder, op: Op) -> bool:
    source = op.args[0]
    if not operand_kind(source).numeric or len(op.args) > 1 or op.kwargs:
        return False
    shape = b.shape(source)
    if op.function is len and not shape:
        raise NotNative("this takes the length of a scalar")
    b.replacements[op.target] = (
        shape if op.function is np.shape else shape[0] if op.function is len else b.lengths.product(shape)
    )
    return True


def _length_in_shape(b: Builder, op: Op) -> bool:
    items, index = op.args
    if type(index) is not int or not is_shape(items) or not -len(items := b.items_of(items)) <= index < len(items):
        return False
    b.replacements[op.target] = items[index]
    return True


def _assignment_check(b: Builder, op: Op) -> bool:
    """A step always assigns as if from a copy, so that the value and the derivative agree."""
    return bool(storage_of(op.args[0]) and storage_of(op.args[2]))


RULES: dict[Any, Rule] = {
    **reductions.RULES,
    **dict.fromkeys((syntax.item, syntax.gather), views.item),
    **dict.fromkeys(views.PERMUTATIONS, views.permuted),
    **dict.fromkeys(views.SIGNS, views.write),
    **dict.fromkeys((np.zeros, np.ones, np.empty, np.zeros_like, np.ones_like, np.empty_like), _filled),
    **dict.fromkeys(INNER_COPIES, _inner_copy),
    **patterns.RULES,
    np.einsum: einsum,
    **dict.fromkeys((np.shape, np.size, len), _metadata),
    **joins.RULES,
    **products.RULES,
    buffers.zeros_for: _filled,
    syntax.element: _length_in_shape,
    checks.check_assignment: _assignment_check,
    np.broadcast_to: _broadcast_to,
}
