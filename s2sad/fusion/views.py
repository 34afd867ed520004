"""Subscripts and transposes as changes of index, and writes through them as steps.

v = u[1:, k]; w = v[::2]    ->    w[i] is u[2 * i + 1, k]
"""

from __future__ import annotations

import dataclasses
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, common_type, storage_of
from s2sad.fusion.builder import Builder, Shape, new_array
from s2sad.fusion.plan import Expression, Index, Length, Load, Lookup, Step, Update, at, cast, walk
from s2sad.ir.nodes import Effect, Op, Operand, Phase, Var
from s2sad.ir.walk import is_constant, leaves, operand_kind
from s2sad.native.runtime import sizes
from s2sad.templates import syntax

SIGNS: dict[Any, int] = {syntax.store: 0, syntax.scatter: 0, syntax.increment: 1, syntax.decrement: -1}
SIGNS |= {np.add.at: 1, np.subtract.at: -1}
PERMUTATIONS = (np.transpose, np.matrix_transpose, np.swapaxes, np.moveaxis, np.expand_dims)


@dataclass
class Selection:
    """The part of an array that an index selects. `element` is in terms of the axes of `shape`."""

    shape: Shape
    element: Load
    nearly_whole: bool = False


def parts_of_index(index: Operand) -> tuple[Operand, ...]:
    return index if isinstance(index, tuple) else (index,)


def is_basic(part: Operand) -> bool:
    if isinstance(part, slice):
        return all(leaf is None or operand_kind(leaf).integer for leaf in leaves(part))
    return part is None or part is ... or operand_kind(part).integer


def _is_mask(part: Operand) -> bool:
    return operand_kind(part).array and operand_kind(part).letters == {"b"}


def _axes_taken(part: Operand) -> int:
    return 0 if part is None or part is ... else storage_of(part).rank if _is_mask(part) else 1


def _spelled_out(index: Operand, rank: int) -> list[Operand]:
    parts = list(parts_of_index(index))
    missing, dots = rank - sum(map(_axes_taken, parts)), [k for k, part in enumerate(parts) if part is ...]
    if missing < 0 or len(dots) > 1:
        raise NotNative("this has too many indices")
    k = dots[0] if dots else len(parts)
    return [*parts[:k], *[slice(None)] * missing, *parts[k + 1 :]]


def _sliced(b: Builder, part: slice, length: Length) -> tuple[Length, Length, int]:
    """The count, start and step of a slice."""
    lengths = b.lengths
    start, stop, step = (None if each is None else b.integer(each) for each in (part.start, part.stop, part.step))
    step = 1 if step is None else step
    if isinstance(step, Var) or step == 0:
        raise NotNative("the step of this slice is known only at run time")
    if is_constant((length, start, stop)):
        chosen = range(length)[start:stop:step]  # type: ignore[arg-type, index]
        return len(chosen), chosen.start, step
    if step == 1 and _is_border(part):
        return lengths.trimmed(length, (start or 0) - (stop or 0)), start or 0, 1  # type: ignore[operator]
    lowest = 0 if step > 0 else -1
    ends = (0, length) if step > 0 else (lengths.compute(operator.sub, length, 1), -1)
    first, last = (
        end if bound is None else lengths.compute(sizes.slice_bound, bound, length, lowest)
        for bound, end in zip((start, stop), ends, strict=True)
    )
    count = lengths.compute(sizes.steps_between, *((first, last) if step > 0 else (last, first)), abs(step))
    return lengths.equate(count, 1) if step == 1 and _is_one_long(start or 0, stop) else count, first, step


def _is_border(part: slice) -> bool:
    """Whether a slice leaves out a fixed number of elements at each end."""
    return (
        is_constant(part) and part.step in (None, 1) and (part.start or 0) >= 0 and (part.stop is None or part.stop < 0)
    )


def _is_one_long(start: Length, stop: Length | None) -> bool:
    if isinstance(stop, Var):
        return stop.op is not None and stop.op.function is operator.add and stop.op.args == (start, 1)
    return isinstance(start, int) and (start == -1 if stop is None else stop == start + 1 != 0)


def _index_arrays(b: Builder, part: Operand, lengths: Shape) -> list[Operand]:
    """A part of an index as integer arrays, one for each axis that it takes."""
    if _is_mask(part):
        if not lengths:
            raise NotNative("this indexes with a mask that has no axes")
        for own, length in zip(b.shape(part), lengths, strict=True):
            b.lengths.equate(own, length)
        found = [new_array(np.int64, 1, "chosen") for _ in lengths]
        b.add(Op(tuple(found), np.nonzero, (part,), {}, b.origin, unpacks=True))
        b.lengths.define(found)
        return list(found)
    if isinstance(part, list) and part and all(operand_kind(item).integer for item in part):
        listed = new_array(np.int64, 1, "indices")
        b.allocate(listed, (len(part),))
        for k, item in enumerate(part):
            b.add(Step((), Load(listed, (Index(offset=k),)), b.element(b.integer(item), ()), b.origin))
        return [listed]
    if storage_of(part).type is not np.int64:
        raise NotNative("this has an index that is no integer, slice or mask")
    return [part]


def select(b: Builder, array: Var, index: Operand) -> Selection:
    whole, parts = b.shape(array), _spelled_out(index, storage_of(array).rank)
    advanced = [k for k, part in enumerate(parts) if part is not None and not isinstance(part, slice)]
    if all(map(is_basic, parts)):
        advanced = []
    elif advanced != list(range(advanced[0], advanced[-1] + 1)) or _dots_between(index):
        raise NotNative("this has index arrays that are not next to each other")
    shape: list[Length] = []
    indices: list[Index] = []
    for k, part in enumerate(parts):
        rest = whole[len(indices) :]
        if part is None:
            shape.append(1)
        elif isinstance(part, slice):
            count, start, step = _sliced(b, part, rest[0])
            indices.append(Index(len(shape), step).plus(start))
            shape.append(count)
        elif not advanced:
            indices.append(Index().plus(_position(b, b.integer(part), rest[0])))
        elif k == advanced[0]:
            arrays: list[Operand] = []
            for each in (parts[j] for j in advanced):
                arrays += _index_arrays(b, each, rest[len(arrays) :][: _axes_taken(each)])
            common = b.lengths.broadcast([b.shape(each) for each in arrays])
            positions = tuple(Index(len(shape) + j) for j in range(len(common)))
            for each, length in zip(arrays, rest, strict=False):
                b.lengths.check(sizes.require_at_least, length, 1)
                indices.append(Index(Lookup(b.element(each, positions), length)))
            shape += common
    bordered = all(part is None or (isinstance(part, slice) and _is_border(part)) for part in parts)
    return Selection(tuple(shape), at(b.view(array), indices), bordered and b.is_nearly_whole(array))


def _dots_between(index: Operand) -> bool:
    parts = [part for part in parts_of_index(index) if part is not None and not isinstance(part, slice)]
    return any(part is ... for part in parts[1:-1])


def _position(b: Builder, index: Length, length: Length) -> Length:
    if isinstance(index, int) and index >= 0:
        b.lengths.check(sizes.require_at_least, length, index + 1)
        return index
    return b.lengths.compute(sizes.position, index, length, raises=True)


def _keep_as_view(b: Builder, op: Op, selection: Selection) -> None:
    """The operation stays, in case something that is no loop nest needs the view itself."""
    b.add(dataclasses.replace(op, effect=Effect.NONE))
    b.views[op.target] = selection.element
    (b.bordered.add if selection.nearly_whole else b.bordered.discard)(op.target)
    b.set_shape(op.target, selection.shape)


def item(b: Builder, op: Op) -> bool:
    (array, index), rank = op.args, storage_of(op.target).rank
    if not operand_kind(array).array:
        raise NotNative("this indexes a scalar")
    parts = parts_of_index(index)
    if all(map(is_basic, parts)):
        if rank <= 0 or any(isinstance(part, slice) and isinstance(part.step, Var) for part in parts):
            return False
        _keep_as_view(b, op, select(b, array, index))
        return True
    selection = select(b, array, index)
    raises = op.origin.phase is Phase.PRIMAL
    b.define(op.target, selection.shape, lambda positions: at(selection.element, positions), raises=raises)
    return True


def permutation(op: Op) -> tuple[int | None, ...]:
    """The axis of the argument that each axis of the result is. It is found on an array whose lengths all differ."""
    rank = storage_of(op.args[0]).rank
    if not is_constant((op.args[1:], op.kwargs)) or rank < 0:
        raise NotNative("this rearranges a scalar, or axes that are known only at run time")
    try:
        lengths = op.function(np.broadcast_to(0, range(2, rank + 2)), *op.args[1:], **op.kwargs).shape
    except (ValueError, TypeError) as error:
        raise NotNative(str(error)) from None
    return tuple(None if length == 1 else length - 2 for length in lengths)


def permuted(b: Builder, op: Op) -> bool:
    order, whole = permutation(op), b.shape(op.args[0])
    element = at(b.view(op.args[0]), [Index(order.index(axis)) for axis in range(len(whole))])
    _keep_as_view(b, op, Selection(tuple(1 if axis is None else whole[axis] for axis in order), element))
    return True


def write(b: Builder, op: Op) -> bool:
    (array, index, value), sign = op.args, SIGNS[op.function]
    element, parts = storage_of(array).type, parts_of_index(index)
    computed_in = common_type([array.kind, operand_kind(value)]) if sign and storage_of(value) else element
    if not np.can_cast(computed_in, element, "same_kind"):
        raise NotNative("this changes an array in place by a value of a wider kind")
    if len(parts) == storage_of(array).rank > 0 and all(operand_kind(part).integer for part in parts):
        return False
    selection = select(b, array, index)
    b.fit(value, selection.shape)
    lengths, positions = b.loops(selection.shape)
    place = at(selection.element, positions)
    if any(_overlaps(b, each, place) for part in place.indices for each in walk(part)):
        raise NotNative("this writes an array through indices that it holds itself")
    source = b.element(value, positions)
    looks_up = any(isinstance(each.axis, Lookup) for each in place.indices)
    if _overlaps(b, source, place) and (source != place or looks_up):
        source = b.element(b.copy(value, storage_of(value).type), positions)
    source = cast(source, computed_in)
    if sign:
        source = Update(sign, (cast(place, computed_in), source))
    extent = b.shape(place.array) if selection.nearly_whole and computed_in is element else None
    b.add(Step(lengths, place, cast(source, element), b.origin, extent=extent))
    return True


def _overlaps(b: Builder, source: Expression, place: Load) -> bool:
    return isinstance(source, Load) and b.aliases[source.array] is b.aliases[place.array]
