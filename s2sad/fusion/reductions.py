"""Reductions as steps, including the sums that undo broadcasting."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion.arguments import arguments, axes_of
from s2sad.fusion.builder import Builder, new_array
from s2sad.fusion.elementwise import (
    Rule,
    alike,
    converted,
    derived,
    is_complex,
    require_no_later_write,
    stands_for,
)
from s2sad.fusion.plan import CHUNK, Combine, Index, Load, Step, cast
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.native.runtime import sizes
from s2sad.templates import syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.complex import abs2
from s2sad.templates.positions import refitted

WIDER: dict[Any, Any] = {np.float32: np.float64, np.complex64: np.complex128}
"""Sums are kept in these, since a running float32 sum is far less accurate than NumPy's pairwise one."""
COMBINATIONS: dict[Any, Combine] = {
    **dict.fromkeys((np.sum, np.mean, np.count_nonzero), Combine.SUM),
    **dict.fromkeys((np.max, np.amax, np.any), Combine.MAX),
    **dict.fromkeys((np.min, np.amin, np.all), Combine.MIN),
}


def reduced(b: Builder, source: Operand, axes: set[int], combine: Combine, like: Var, element: Any) -> Var:
    """The reduction in the shape of `like`, which has the source's other axes last, and any number of length 1."""
    shape = b.shape(source)
    lengths, positions = b.loops(shape)
    value = cast(b.element(source, positions), element)
    kept = [positions[k] for k in range(len(shape)) if k not in axes and positions[k].axis is not None]
    chunked = bool(lengths) and Index(0) not in kept
    total = new_array(element, len(kept) + chunked, "partial" if chunked else "total")
    place = Load(total, (*[Index(CHUNK)] * chunked, *kept))
    reduces = tuple(level for level in range(len(lengths)) if Index(level) not in kept)
    b.add(Step(lengths, place, value, b.origin, True, combine if reduces else None, reduces))
    b.lengths.define([total])
    result = new_array(element, storage_of(like).rank, "total")
    if storage_of(like).rank == SCALAR:
        b.add(Op((result,), syntax.item, (total, 0 if chunked else ()), {}, b.origin.within(Phase.SUPPORT)))
        b.lengths.define([result])
        return result
    thin = 1 if storage_of(like).rank > len(shape) - len(axes) else None
    outer = [n if k not in axes else thin for k, n in enumerate(shape) if k not in axes or thin]
    first = (Index(),) * chunked
    final: Any = tuple(outer[len(outer) - storage_of(like).rank :])
    b.define(result, final, lambda at: Load(total, (*first, *(index for index in at if index.axis is not None))))
    return result


def _reduction(b: Builder, op: Op) -> bool:
    combine, result = COMBINATIONS[op.function], storage_of(op.target).type
    given = arguments(op, "a", "axis", *(["dtype"] if op.function in (np.sum, np.mean) else []), "keepdims")
    source, shape = given["a"], b.shape(given["a"])
    axes = axes_of(given, len(shape))
    if combine is not Combine.SUM and is_complex(source) and result is not np.bool_:
        raise NotNative("this orders complex numbers")
    if op.function is np.count_nonzero:
        source = b.copy(source, np.bool_)
    elif combine is Combine.SUM and np.dtype(result).kind not in "fc" and storage_of(source).letter in "fc":
        raise NotNative("this sums floats as integers")
    for axis in sorted(axes) if combine is not Combine.SUM and op.function not in (np.any, np.all) else []:
        b.lengths.check(sizes.require_at_least, shape[axis], 1)
    wide = WIDER.get(result, result) if combine is Combine.SUM else result
    total = reduced(
        b, source, axes, Combine.MAX if wide is np.bool_ and combine is Combine.SUM else combine, op.target, wide
    )
    if op.function is np.mean:
        total = derived(b, np.divide, (total, b.lengths.product(shape[k] for k in sorted(axes))), alike(total, wide))
    return converted(b, total, op.target)


def _norm(b: Builder, op: Op) -> bool:
    given = arguments(op, "x", "ord", "axis", "keepdims")
    source = given["x"]
    axes = axes_of(given, len(b.shape(source)))
    too_many = given.get("axis") is not None and len(axes) > 2
    if given.get("ord") not in ((None, 2) if len(axes) == 1 else (None,)) or storage_of(source).rank <= 0 or too_many:
        raise NotNative("this is not the Euclidean norm of an array")
    squares = derived(b, abs2, (source,), alike(source, storage_of(op.target).type))
    total = reduced(b, squares, axes, Combine.SUM, op.target, np.float64)
    return converted(b, derived(b, np.sqrt, (total,), alike(total, np.float64)), op.target)


def _spread(b: Builder, op: Op) -> bool:
    given, result = arguments(op, "a", "axis", "ddof", "keepdims") if not op.args[2:] else {}, storage_of(op.target)
    if not given or storage_of(given["a"]).letter != "f" or storage_of(given["a"]).rank < 1:
        raise NotNative("this is not the spread of an array of floats")
    source, shape = given["a"], b.shape(given["a"])
    axes, wide = axes_of(given, len(shape)), alike(source, np.float64)
    count = b.lengths.product(shape[k] for k in sorted(axes))
    mean = derived(
        b, np.divide, (reduced(b, source, axes, Combine.SUM, wide, np.float64), count), alike(wide, np.float64)
    )
    squares = derived(b, np.square, (derived(b, np.subtract, (source, mean), wide),), alike(wide, np.float64))
    total = reduced(b, squares, axes, Combine.SUM, op.target, np.float64)
    freedom = b.lengths.compute(sizes.trimmed, count, b.integer(given.get("ddof", 0)))
    total = derived(b, np.divide, (total, freedom), alike(total, np.float64))
    return converted(
        b, total if op.function is np.var else derived(b, np.sqrt, (total,), alike(total, result.type)), op.target
    )


def _unbroadcast(b: Builder, op: Op) -> bool:
    d, result = op.args[0], storage_of(op.target)
    wanted, shape = b.lengths_in(op.args[1]), b.shape(d)
    if len(wanted) > len(shape):
        raise NotNative("a derivative has fewer axes than its primal")
    wanted = (1,) * (len(shape) - len(wanted)) + wanted
    axes = {k for k, length in enumerate(wanted) if length == 1}
    for k in set(range(len(shape))) - axes:
        b.lengths.equate(shape[k], wanted[k])
    if storage_of(d) == result and isinstance(d, Var) and all(shape[k] == 1 for k in axes):
        return stands_for(b, op, d)
    wide = WIDER.get(result.type, result.type)
    total = reduced(b, d, axes, Combine.SUM, new_array(wide, len(shape) if result.rank > 0 else result.rank, ""), wide)
    if result.rank <= 0:
        return converted(b, total, op.target)
    b.define(op.target, b.shape(total)[-result.rank :], lambda at: b.element(total, (Index(),) * len(shape) + at))
    return True


def _refitted(b: Builder, op: Op) -> bool:
    """Sum over the axes that were broadcast, and broadcast along those that are missing."""
    require_no_later_write(b, op)
    source, shape = op.args[0], b.lengths_in(op.args[1])
    if len(b.shape(source)) != len(shape) or not shape:
        raise NotNative("this changes the rank of a derivative")
    wanted = tuple(1 if own == 1 else length for own, length in zip(b.shape(source), shape, strict=True))
    summed = derived(b, unbroadcast, (source, wanted), alike(source, storage_of(source).type), _unbroadcast)
    summed = b.replacements.get(summed, summed)
    b.define(op.target, shape, lambda at: b.element(summed, at))
    return True


RULES: dict[Any, Rule] = {
    **dict.fromkeys(COMBINATIONS, _reduction),
    **dict.fromkeys((np.var, np.std), _spread),
    np.linalg.norm: _norm,
    unbroadcast: _unbroadcast,
    refitted: _refitted,
}
