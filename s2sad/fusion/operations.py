"""Operations on whole arrays as steps. Each rule says whether it has replaced its operation."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion import joins, patterns, products, views
from s2sad.fusion.arguments import arguments, axes_of
from s2sad.fusion.builder import Builder, is_shape, new_array
from s2sad.fusion.plan import CHUNK, Apply, Combine, Constant, Index, Load, Step, cast
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.runtime import sizes
from s2sad.registry import Aliasing
from s2sad.templates import buffers, checks, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.complex import abs2, real_like
from s2sad.templates.positions import refitted

WIDER: dict[Any, Any] = {np.float32: np.float64, np.complex64: np.complex128}
"""Sums are kept in these, since a running float32 sum is far less accurate than NumPy's pairwise one."""
INNER_COPIES: dict[Any, int] = dict.fromkeys((buffers.private_copy, buffers.detached, buffers.promoted), 0)
INNER_COPIES |= {buffers.derivative_like: 0, buffers.direction_like: 1}
"""Which argument each one copies."""
COMBINATIONS: dict[Any, Combine] = {
    **dict.fromkeys((np.sum, np.mean, np.count_nonzero), Combine.SUM),
    **dict.fromkeys((np.max, np.amax, np.any), Combine.MAX),
    **dict.fromkeys((np.min, np.amin, np.all), Combine.MIN),
}


def lower(b: Builder, op: Op) -> None:
    """Add an operation to the block that is being planned, as steps if it can be."""
    b.origin = op.origin
    b.lengths.define(op.targets)
    rule = elementwise if pointwise.is_pointwise(op) else RULES.get(op.function)
    if rule is None or not rule(b, op):
        b.add(op)


def derived(b: Builder, function: Any, args: tuple[Operand, ...], target: Var) -> Var:
    """An operation that a rule needs on its way."""
    lower(b, Op((target,), function, args, {}, b.origin.within(Phase.SUPPORT)))
    return target


def elementwise(b: Builder, op: Op) -> bool:
    result, numbers = storage_of(op.target), pointwise.numbers_of(op)
    if result.rank == SCALAR:
        if any(storage_of(each).rank > 0 for each in numbers):
            raise NotNative("this takes an array for a scalar")
        return False
    if op.aliasing is not Aliasing.NEVER and op.function is not np.imag and storage_of(numbers[0]) == result:
        if "order" in op.kwargs and b.aliases[op.target].written:
            raise NotNative("whether this makes a view depends on the layout of an array that is written")
        return _stands_for(b, op, numbers[0])
    if op.function in (np.real, np.imag, real_like) and b.aliases[op.target].written and _is_complex(numbers[0]):
        b.set_shape(op.target, b.shape(numbers[0]))
        return False
    raises = op.origin.phase is Phase.PRIMAL and result.letter == "i"
    shape = b.lengths.broadcast([b.shape(each) for each in numbers])
    if result.letter == "f" and (ufunc := b.knowledge.quicker_ufunc(op)):
        return products.by_ufunc(b, op, ufunc, shape)
    b.define(op.target, shape, lambda at: Apply(op, tuple(b.element(each, at) for each in numbers)), raises=raises)
    return True


def _is_complex(operand: Operand) -> bool:
    return storage_of(operand).letter == "c"


def _stands_for(b: Builder, op: Op, source: Var) -> bool:
    b.set_shape(op.target, b.shape(source))
    b.replacements[op.target] = source
    return True


def _require_no_later_write(b: Builder, op: Op) -> None:
    """A view that becomes a copy must not miss a write. An adjoint is used up before its memory changes."""
    if b.aliases[op.target].written and op.origin.phase is not Phase.ADJOINT:
        raise NotNative("this broadcasts an array that is written")


def _broadcast_to(b: Builder, op: Op) -> bool:
    given = arguments(op, "array", "shape")
    _require_no_later_write(b, op)
    shape = b.lengths_in(given["shape"])
    b.fit(given["array"], shape)
    b.define(op.target, shape, lambda positions: b.element(given["array"], positions))
    return True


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


def _converted(b: Builder, value: Var, target: Var) -> bool:
    derived(b, buffers.cast, (value, storage_of(target).type), target)
    return True


def _alike(var: Var, element: Any) -> Var:
    return new_array(element, storage_of(var).rank, "")


def _reduction(b: Builder, op: Op) -> bool:
    combine, result = COMBINATIONS[op.function], storage_of(op.target).type
    given = arguments(op, "a", "axis", *(["dtype"] if op.function in (np.sum, np.mean) else []), "keepdims")
    source, shape = given["a"], b.shape(given["a"])
    axes = axes_of(given, len(shape))
    if combine is not Combine.SUM and _is_complex(source) and result is not np.bool_:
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
        total = derived(b, np.divide, (total, b.lengths.product(shape[k] for k in sorted(axes))), _alike(total, wide))
    return _converted(b, total, op.target)


def _norm(b: Builder, op: Op) -> bool:
    given = arguments(op, "x", "ord", "axis", "keepdims")
    source = given["x"]
    axes = axes_of(given, len(b.shape(source)))
    too_many = given.get("axis") is not None and len(axes) > 2
    if given.get("ord") not in ((None, 2) if len(axes) == 1 else (None,)) or storage_of(source).rank <= 0 or too_many:
        raise NotNative("this is not the Euclidean norm of an array")
    squares = derived(b, abs2, (source,), _alike(source, storage_of(op.target).type))
    total = reduced(b, squares, axes, Combine.SUM, op.target, np.float64)
    return _converted(b, derived(b, np.sqrt, (total,), _alike(total, np.float64)), op.target)


def _spread(b: Builder, op: Op) -> bool:
    given, result = arguments(op, "a", "axis", "ddof", "keepdims") if not op.args[2:] else {}, storage_of(op.target)
    if not given or storage_of(given["a"]).letter != "f" or storage_of(given["a"]).rank < 1:
        raise NotNative("this is not the spread of an array of floats")
    source, shape = given["a"], b.shape(given["a"])
    axes, wide = axes_of(given, len(shape)), _alike(source, np.float64)
    count = b.lengths.product(shape[k] for k in sorted(axes))
    mean = derived(
        b, np.divide, (reduced(b, source, axes, Combine.SUM, wide, np.float64), count), _alike(wide, np.float64)
    )
    squares = derived(b, np.square, (derived(b, np.subtract, (source, mean), wide),), _alike(wide, np.float64))
    total = reduced(b, squares, axes, Combine.SUM, op.target, np.float64)
    freedom = b.lengths.compute(sizes.trimmed, count, b.integer(given.get("ddof", 0)))
    total = derived(b, np.divide, (total, freedom), _alike(total, np.float64))
    return _converted(
        b, total if op.function is np.var else derived(b, np.sqrt, (total,), _alike(total, result.type)), op.target
    )


def _as_matmul(b: Builder, op: Op, terms: list[tuple[str, Operand]], output: str) -> bool:
    """A product of two matrices, or of two stacks of them, is many times faster in BLAS than in a loop nest."""
    stack, rank = output[:-2], len(output)
    is_plain = all(len(set(own)) == len(own) == rank and own.startswith(stack) for own, _ in terms)
    inner = set(terms[0][0]) & set(terms[1][0]) - set(output)
    if len(terms) != 2 or rank not in (2, 3) or not is_plain or len(inner) != 1:
        return False
    if any(1 in b.shape(operand) for _, operand in terms):
        return False
    factors = []
    for wanted in (stack + output[-2] + min(inner), stack + min(inner) + output[-1]):
        own, operand = next(term for term in terms if set(term[0]) == set(wanted))
        transposed = _alike(operand, storage_of(operand).type)
        factors.append(operand if own == wanted else derived(b, np.matrix_transpose, (operand,), transposed))
    lower(b, Op(op.targets, np.matmul, tuple(factors), {}, op.origin))
    return True


def _einsum(b: Builder, op: Op) -> bool:
    """Without `optimize`, NumPy too runs one loop for each letter."""
    text, *operands = op.args
    result = storage_of(op.target)
    if (
        op.kwargs
        or not isinstance(text, str)
        or "->" not in text
        or "." in text
        or len(operands) < 2
        or result.letter not in "fc"
    ):
        raise NotNative("this einsum has options, an ellipsis, or no products of floats")
    inputs, _, output = text.replace(" ", "").partition("->")
    terms = list(zip(inputs.split(","), operands, strict=True))
    if _as_matmul(b, op, terms, output):
        return True
    letters = list(dict.fromkeys("".join(sorted(inputs.split(","), key=len, reverse=True))))
    product = None
    for own, operand in terms:
        lengths = list(zip(own, b.shape(operand), strict=True))
        shape = tuple(functools.reduce(b.lengths.equate, [n for x, n in lengths if x == y] or [1]) for y in letters)
        spread = new_array(result.type, len(letters), "")
        b.define(
            spread, shape, lambda at, own=own, each=operand: b.element(each, tuple(at[letters.index(x)] for x in own))
        )
        product = spread if product is None else derived(b, np.multiply, (product, spread), _alike(spread, result.type))
    assert product is not None
    wide, summed = WIDER.get(result.type, result.type), {k for k, x in enumerate(letters) if x not in output}
    total = reduced(b, product, summed, Combine.SUM, product if output else op.target, wide)
    if not output:
        return _converted(b, total, op.target)
    shape = tuple(b.shape(total)[letters.index(x)] for x in output)
    b.define(
        op.target,
        shape,
        lambda at: b.element(total, tuple(at[output.index(x)] if x in output else Index() for x in letters)),
    )
    return True


def _refitted(b: Builder, op: Op) -> bool:
    """Sum over the axes that were broadcast, and broadcast along those that are missing."""
    _require_no_later_write(b, op)
    source, shape = op.args[0], b.lengths_in(op.args[1])
    if len(b.shape(source)) != len(shape) or not shape:
        raise NotNative("this changes the rank of a derivative")
    wanted = tuple(1 if own == 1 else length for own, length in zip(b.shape(source), shape, strict=True))
    summed = derived(b, unbroadcast, (source, wanted), _alike(source, storage_of(source).type))
    summed = b.replacements.get(summed, summed)
    b.define(op.target, shape, lambda at: b.element(summed, at))
    return True


def _inner_copy(b: Builder, op: Op) -> bool:
    """What an inner derivative does to its arguments and results, as the outermost does in Python."""
    source, like = op.args[INNER_COPIES[op.function]], op.args[-1 if op.function is buffers.derivative_like else 0]
    if op.function is buffers.detached and storage_of(source).rank == SCALAR:
        return _converted(b, source, op.target)
    if not (isinstance(source, Var) and source.kind.inexact and 0 < storage_of(source).rank == storage_of(like).rank):
        raise NotNative("this copies something that is not an array")
    if _is_complex(source) and not _is_complex(op.target):
        raise NotNative("this takes a complex array for a real one")
    for own, wanted in zip(b.shape(source), b.shape(like), strict=True):
        b.lengths.equate(own, wanted)
    if op.aliasing is not Aliasing.NEVER and storage_of(source) == storage_of(op.target):
        return _stands_for(b, op, source)
    b.define(op.target, b.shape(source), lambda at: b.element(source, at))
    return True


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
        return _stands_for(b, op, d)
    wide = WIDER.get(result.type, result.type)
    total = reduced(b, d, axes, Combine.SUM, new_array(wide, len(shape) if result.rank > 0 else result.rank, ""), wide)
    if result.rank <= 0:
        return _converted(b, total, op.target)
    b.define(op.target, b.shape(total)[-result.rank :], lambda at: b.element(total, (Index(),) * len(shape) + at))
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


RULES: dict[Any, Callable[[Builder, Op], bool]] = {
    **dict.fromkeys(COMBINATIONS, _reduction),
    **dict.fromkeys((syntax.item, syntax.gather), views.item),
    **dict.fromkeys(views.PERMUTATIONS, views.permuted),
    **dict.fromkeys(views.SIGNS, views.write),
    **dict.fromkeys((np.zeros, np.ones, np.empty, np.zeros_like, np.ones_like, np.empty_like), _filled),
    **dict.fromkeys((np.var, np.std), _spread),
    **dict.fromkeys(INNER_COPIES, _inner_copy),
    **patterns.RULES,
    np.einsum: _einsum,
    refitted: _refitted,
    **dict.fromkeys((np.shape, np.size, len), _metadata),
    **joins.RULES,
    **products.RULES,
    buffers.zeros_for: _filled,
    syntax.element: _length_in_shape,
    checks.check_assignment: _assignment_check,
    np.broadcast_to: _broadcast_to,
    np.linalg.norm: _norm,
    unbroadcast: _unbroadcast,
}
