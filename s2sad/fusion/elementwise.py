"""Elementwise operations as steps. The rules for other operations are built from these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion import products
from s2sad.fusion.builder import Builder, new_array
from s2sad.fusion.plan import Apply
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.registry import Aliasing
from s2sad.templates import buffers
from s2sad.templates.complex import real_like

Rule = Callable[[Builder, Op], bool]
"""It says whether it has replaced the operation."""


def lower_by(b: Builder, op: Op, rule: Rule | None) -> None:
    """The rule is for an operation that is not elementwise."""
    b.origin = op.origin
    b.lengths.define(op.targets)
    rule = _elementwise if pointwise.is_pointwise(op) else rule
    if rule is None or not rule(b, op):
        b.add(op)


def derived(b: Builder, function: Any, args: tuple[Operand, ...], target: Var, rule: Rule | None = None) -> Var:
    """An operation that a rule needs on its way."""
    lower_by(b, Op((target,), function, args, {}, b.origin.within(Phase.SUPPORT)), rule)
    return target


def _elementwise(b: Builder, op: Op) -> bool:
    result, numbers = storage_of(op.target), pointwise.numbers_of(op)
    if result.rank == SCALAR:
        if any(storage_of(each).rank > 0 for each in numbers):
            raise NotNative("this takes an array for a scalar")
        return False
    if op.aliasing is not Aliasing.NEVER and op.function is not np.imag and storage_of(numbers[0]) == result:
        if "order" in op.kwargs and b.aliases[op.target].written:
            raise NotNative("whether this makes a view depends on the layout of an array that is written")
        return stands_for(b, op, numbers[0])
    if op.function in (np.real, np.imag, real_like) and b.aliases[op.target].written and is_complex(numbers[0]):
        b.set_shape(op.target, b.shape(numbers[0]))
        return False
    raises = op.origin.phase is Phase.PRIMAL and result.letter == "i"
    shape = b.lengths.broadcast([b.shape(each) for each in numbers])
    if result.letter == "f" and (ufunc := b.knowledge.quicker_ufunc(op)):
        return products.by_ufunc(b, op, ufunc, shape)
    b.define(op.target, shape, lambda at: Apply(op, tuple(b.element(each, at) for each in numbers)), raises=raises)
    return True


def is_complex(operand: Operand) -> bool:
    return storage_of(operand).letter == "c"


def stands_for(b: Builder, op: Op, source: Var) -> bool:
    b.set_shape(op.target, b.shape(source))
    b.replacements[op.target] = source
    return True


def require_no_later_write(b: Builder, op: Op) -> None:
    """A view that becomes a copy must not miss a write. An adjoint is used up before its memory changes."""
    if b.aliases[op.target].written and op.origin.phase is not Phase.ADJOINT:
        raise NotNative("this broadcasts an array that is written")


def converted(b: Builder, value: Var, target: Var) -> bool:
    derived(b, buffers.cast, (value, storage_of(target).type), target)
    return True


def alike(var: Var, element: Any) -> Var:
    return new_array(element, storage_of(var).rank, "")
