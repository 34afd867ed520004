"""Arrays whose elements follow from their indices: shifts, diagonals, triangles, ranges and changes of shape."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion import views
from s2sad.fusion.arguments import arguments, axes_of
from s2sad.fusion.builder import Builder, new_array
from s2sad.fusion.lengths import SUPPORT
from s2sad.fusion.plan import Apply, Constant, Expression, Index, Step, Update, Within, at, type_of
from s2sad.ir.kinds import INT, SCALAR
from s2sad.ir.nodes import Op, Operand, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.runtime import sizes
from s2sad.templates import calculus, diagonals, syntax


def _eye(b: Builder, op: Op) -> bool:
    given = arguments(op, "N", "dtype") if op.function is np.identity else arguments(op, "N", "M", "k", "dtype")
    shape = b.lengths_in((given["N"], given["N"] if given.get("M") is None else given["M"]))
    diagonal = b.integer(given.get("k", 0))

    b.define(op.target, shape, lambda at: _on_integers(operator.eq, np.bool_, at[0].plus(diagonal), at[1]))
    return True


def _arange(b: Builder, op: Op) -> bool:
    if op.kwargs.keys() - {"dtype"} or not all(operand_kind(each).integer for each in op.args) or op.args[2:]:
        return False
    start, stop = (0, *map(b.integer, op.args))[-2:]
    b.define(op.target, (b.lengths.compute(sizes.steps_between, start, stop, 1),), lambda at: at[0].plus(start))
    return True


def _roll(b: Builder, op: Op) -> bool:
    given = arguments(op, "a", "shift", "axis")
    source, shape = given["a"], b.shape(given["a"])
    axes = axes_of(given, len(shape))
    if len(axes) != 1 or isinstance(given.get("axis"), tuple):
        raise NotNative("this rolls along several axes")
    (axis,) = axes
    shift, length = b.integer(given["shift"]), shape[axis]
    reduced_shift = b.lengths.compute(sizes.wrapped, shift, length)

    def element(at: tuple[Index, ...]) -> Expression:
        near, far = (at[axis].plus(each, -1) for each in (shift, reduced_shift))
        inside, *around = (b.element(source, (*at[:axis], i, *at[axis + 1 :])) for i in (near, far, far.plus(length)))
        return Within(((near, length),), (inside, Within(((far, length),), (around[0], around[1]))))

    b.define(op.target, shape, element)
    return True


def _diff(b: Builder, op: Op) -> bool:
    given = {"axis": -1} | arguments(op, "a", "n", "axis")
    source, shape = given["a"], b.shape(given["a"])
    if given.get("n", 1) != 1 or storage_of(source).letter not in "fc":
        raise NotNative("this is not the first difference of floats")
    (axis,) = axes_of(given, len(shape))

    def element(at: tuple[Index, ...]) -> Expression:
        return Update(-1, (b.element(source, (*at[:axis], at[axis].plus(1), *at[axis + 1 :])), b.element(source, at)))

    b.define(op.target, (*shape[:axis], b.lengths.trimmed(shape[axis], 1), *shape[axis + 1 :]), element)
    return True


def _on_integers(function: Any, result: Any, *parts: Expression) -> Expression:
    numbers = tuple(Var(INT) for _ in parts)
    return Apply(Op((new_array(result, SCALAR, ""),), function, numbers, {}, SUPPORT), parts)


def _surviving(b: Builder, op: Op) -> bool:
    """Each write leaves its own number in the place that it writes, and survives if that is still there at the end."""
    last = new_array(np.int64, len(whole := b.lengths_in(op.args[0])), "last")
    b.allocate(last, whole)
    selection = views.select(b, last, op.args[1])

    def number(positions: tuple[Index, ...]) -> Expression:
        total: Expression = Index()
        for length, index in zip(selection.shape, positions, strict=True):
            total = Update(1, (_on_integers(operator.mul, np.int64, total, Index().plus(length)), index))
        return total

    lengths, positions = b.loops(selection.shape)
    place = at(selection.element, positions)
    b.add(Step(lengths, place, number(positions), b.origin))
    b.define(op.target, selection.shape, lambda _: _on_integers(operator.eq, np.bool_, place, number(positions)))
    return True


def _reshape(b: Builder, op: Op) -> bool:
    """One that only adds or drops axes of length 1 is a step. For the others, the lengths that are given are noted."""
    given = arguments(op, "a", "order") if op.function is np.ravel else arguments(op, "a", "shape", "order")
    if given.get("order", "C") != "C" or b.aliases[op.target].written or storage_of(op.target).rank < 1:
        raise NotNative("whether this makes a view depends on the layout of an array that is written")
    source, items = given["a"], b.items_of(given.get("shape", -1))
    known = [n if b.lengths.is_length(n) else None for n in items]
    old, new = ([n for n in each if n != 1] for each in (b.shape(source), items))
    if (None in known and not (len(old) <= 1 and new == [-1])) or (None not in known and old != new):
        b.set_shape(op.target, tuple(known))
        return False
    shape = tuple((old or [1])[0] if n is None else n for n in known)
    b.define(op.target, shape, lambda at: b.element(source, b.loops(b.shape(source))[1]))
    return True


def _diff_transpose(b: Builder, op: Op) -> bool:
    source, shape = op.args[0], b.lengths_in(op.args[1])
    (axis,) = axes_of({"axis": op.args[2]}, len(shape))
    shorter = b.lengths.trimmed(shape[axis], 1)
    for own, wanted in zip(b.shape(source), (*shape[:axis], shorter, *shape[axis + 1 :]), strict=True):
        b.lengths.equate(own, wanted)

    def term(at: tuple[Index, ...], index: Index) -> Expression:
        value = b.element(source, (*at[:axis], index, *at[axis + 1 :]))
        return Within(((index, shorter),), (value, Constant(0, type_of(value))))

    b.define(op.target, shape, lambda at: Update(-1, (term(at, at[axis].plus(-1)), term(at, at[axis]))))
    return True


def _unwritten(b: Builder, op: Op) -> Operand:
    """The first argument of an operation that gives a view of it, where a copy would do as well."""
    if b.aliases[op.target].written or not op.args or storage_of(op.args[0]).rank < 1:
        raise NotNative("this takes a view of an array that is written")
    return op.args[0]


def _flip(b: Builder, op: Op) -> bool:
    shape = b.shape(source := _unwritten(b, op))
    axes = axes_of(arguments(op, "m", "axis"), len(shape))

    def element(positions: tuple[Index, ...]) -> Expression:
        flipped = [Index(k, -1, -1).plus(shape[k]) if k in axes else Index(k) for k in range(len(shape))]
        return b.element(source, tuple(at(index, positions) for index in flipped))

    b.define(op.target, shape, element)
    return True


def _require_main_diagonal(rank: int, offset: Operand = 0, *axes: Operand) -> None:
    if rank != 2 or offset != 0 or axes not in ((), (0, 1), (-2, -1)):
        raise NotNative("this is not the main diagonal of a matrix")


def _diagonal(b: Builder, op: Op) -> bool:
    shape = b.shape(source := _unwritten(b, op))
    _require_main_diagonal(len(shape) if not op.kwargs else 0, *op.args[1:])
    length = shape[0] if shape[0] == shape[1] else b.lengths.compute(sizes.shorter, *shape)
    b.define(op.target, (length,), lambda at: b.element(source, at * 2))
    return True


def _on_diagonal(b: Builder, op: Op) -> bool:
    source, own = op.args[0], b.shape(op.args[0])
    is_square = op.function is np.diagflat
    shape = own * 2 if is_square else b.lengths_in(op.args[1])
    _require_main_diagonal(len(shape) if len(own) == 1 and not op.kwargs else 0, *op.args[1 if is_square else 2 :])
    b.lengths.equate(own[0], shape[0] if shape[0] == shape[1] else b.lengths.compute(sizes.shorter, *shape))

    def element(at: tuple[Index, ...]) -> Expression:
        value = b.element(source, at[:1])
        # A tall matrix has rows that the diagonal does not reach.
        value = value if shape[0] == shape[1] else Within(((at[0], own[0]),), (value, Constant(0, type_of(value))))
        return _or_zero(_on_integers(operator.eq, np.bool_, *at), value)

    b.define(op.target, shape, element)
    return True


def _triangle(b: Builder, op: Op) -> bool:
    given = arguments(op, "m", "k")
    source, shape, offset = given["m"], b.shape(given["m"]), b.integer(given.get("k", 0))
    if len(shape) < 2:
        raise NotNative("this takes a triangle of a vector")
    order = operator.le if op.function is np.triu else operator.ge

    def element(at: tuple[Index, ...]) -> Expression:
        inside = _on_integers(order, np.bool_, at[-2].plus(offset), at[-1])
        return _or_zero(inside, b.element(source, at))

    b.define(op.target, shape, element)
    return True


def _or_zero(condition: Expression, value: Expression) -> Expression:
    element = type_of(value)
    test, kept, result = (new_array(each, SCALAR, "") for each in (np.bool_, element, element))
    return Apply(Op((result,), np.where, (test, kept, 0), {}, SUPPORT), (condition, value, Constant(0, element)))


RULES: dict[Any, Callable[[Builder, Op], bool]] = {
    **dict.fromkeys((np.eye, np.identity), _eye),
    **dict.fromkeys((np.reshape, np.ravel), _reshape),
    **dict.fromkeys((np.diagflat, diagonals.on_diagonal), _on_diagonal),
    **dict.fromkeys((np.triu, np.tril), _triangle),
    np.arange: _arange,
    np.roll: _roll,
    np.flip: _flip,
    np.diagonal: _diagonal,
    np.diff: _diff,
    calculus.diff_transpose: _diff_transpose,
    syntax.surviving: _surviving,
}
