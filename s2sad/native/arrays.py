"""Operations on arrays and lists, spelled for Numba. What is not here keeps a program on NumPy."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import gast
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from s2sad.frontend.source import Node
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Op, Operand, Var
from s2sad.ir.walk import is_constant, leaves, operand_kind
from s2sad.native import runtime
from s2sad.native.nests import Positions
from s2sad.native.spelling import Spelling
from s2sad.native.storage import NotNative, Storage, storage, storage_of
from s2sad.printer.expressions import as_tuple, attribute, call, subscript
from s2sad.templates import buffers, checks, linalg, sequences, syntax
from s2sad.templates.broadcast import unbroadcast

SIGNS = {syntax.store: "=", syntax.scatter: "=", syntax.increment: "+=", syntax.decrement: "-="}
SIGNS |= {np.add.at: "+=", np.subtract.at: "-="}  # type: ignore[dict-item]
PICKS = {np.max: runtime.larger, np.amax: runtime.larger, np.min: runtime.smaller, np.amin: runtime.smaller}
PICKS |= {np.any: runtime.larger, np.all: runtime.smaller}  # type: ignore[dict-item]


def _arguments(op: Op, *names: str) -> dict[str, Operand]:
    if len(op.args) > len(names) or not op.kwargs.keys() <= set(names):
        raise NotNative(f"{op.function.__name__} has arguments that are not native")
    return dict(zip(names, op.args, strict=False)) | op.kwargs


def _constant(operand: Operand, what: str) -> Any:
    if not is_constant(operand):
        raise NotNative(f"{what} is known only at run time")
    return operand


def _reduce(out: Spelling, op: Op) -> Node:
    given = _arguments(op, "a", "axis", "dtype", "keepdims") if op.function in (np.sum, np.mean) else None
    given = given or _arguments(op, "a", "axis", "keepdims")
    source, result = storage_of(given["a"]), storage(op.target.kind)
    if source.rank <= 0:
        return out.scalars.converted(given["a"], result.type)
    if op.function in PICKS and source.letter == "c":
        raise NotNative("this orders complex numbers")
    nest = out.nest(source.rank)
    element = nest.source(given["a"], np.bool_ if op.function is np.count_nonzero else result.type)
    return nest.into_reduction(
        element, result.type, *_axes(given, source.rank), PICKS.get(op.function), op.function is np.mean
    )


def _norm(out: Spelling, op: Op) -> Node:
    given, result = _arguments(op, "x", "ord", "axis", "keepdims"), storage(op.target.kind)
    source = storage_of(given["x"])
    if given.get("ord") is not None or source.rank <= 0:
        raise NotNative("this is not the Euclidean norm of an array")
    nest = out.nest(source.rank)
    square = f"{out.scope.reference(runtime.abs2)}({nest.source(given['x'], source.type)})"
    total = nest.into_reduction(square, result.type, *_axes(given, source.rank), combine=None, mean=False)
    return out.scalars.call(np.sqrt, total)


def _axes(given: dict[str, Operand], rank: int) -> tuple[set[int], bool]:
    axis, keepdims = _constant((given.get("axis"), given.get("keepdims", False)), "an axis")
    try:
        return set(range(rank) if axis is None else normalize_axis_tuple(axis, rank)), keepdims
    except ValueError as error:
        raise NotNative(str(error)) from None


def _unbroadcast(out: Spelling, op: Op) -> Node:
    (d, shape), result = op.args, storage(op.target.kind)
    nest = out.nest(max(storage_of(d).rank, 0))
    return nest.into_shape(nest.source(d, result.type), result.type, out.value(shape), result.rank)


def _is_basic(part: Operand) -> bool:
    if isinstance(part, slice):
        return all(leaf is None or operand_kind(leaf).integer for leaf in leaves(part))
    return part is None or part is ... or operand_kind(part).integer


def _parts(index: Operand) -> tuple[Operand, ...]:
    return index if isinstance(index, tuple) else (index,)


def _positions(out: Spelling, array: Var, index: Operand) -> Positions:
    """A mask, or integer arrays for the leading axes."""
    parts = list(_parts(index))
    while parts and (parts[-1] is ... or parts[-1] == slice(None)):
        parts.pop()
    kinds = [operand_kind(part) for part in parts]
    if len(parts) == 1 and kinds[0].array and kinds[0].letters == {"b"} and (rank := kinds[0].ndim):
        shape = subscript(attribute(out.value(array), "shape"), out.index(slice(rank)))
        found = out.scalars.call(runtime.masked, out.value(parts[0]), shape)
        return Positions([subscript(found, out.constant(k)) for k in range(rank)], 1)
    flat_lists = [isinstance(part, list) and part and all(operand_kind(i).integer for i in part) for part in parts]
    ranks = {1 if flat else kind.ndim if kind.array else None for flat, kind in zip(flat_lists, kinds, strict=True)}
    if len(ranks) != 1 or not (rank := ranks.pop()) or any(kind.letters != {"i"} for kind in kinds):
        raise NotNative("this mixes index arrays with other kinds of index")
    as_arrays = [out.array_of(p, np.int64) if isinstance(p, list) else out.value(p) for p in parts]
    return Positions(as_arrays, rank)


def _item(out: Spelling, op: Op) -> Node:
    array, index = op.args
    if not array.kind.array:
        raise NotNative("this indexes a scalar")
    result = storage(op.target.kind)
    if all(map(_is_basic, _parts(index))):
        if index is ...:
            return out.value(array)
        if result.rank == 0:
            raise NotNative("this takes a view with no axes")
        return subscript(out.value(array), out.index(index))
    nest = out.nest(result.rank)
    return nest.into_new(
        nest.gathered(out.value(array), storage_of(array).rank, _positions(out, array, index)), result.type
    )


def write(out: Spelling, op: Op) -> Node | None:
    """A call that does a write, or None if it is to one element and Python's own syntax does it."""
    (array, index, value), sign = op.args, SIGNS[op.function]
    target = storage_of(array)
    if sign != "=" and not np.can_cast(out.computed_in(array, value), target.type, "same_kind"):
        raise NotNative("this changes an array in place by a value of a wider kind")
    if not all(map(_is_basic, _parts(index))):
        positions = _positions(out, array, index)
        nest = out.nest(positions.rank + target.rank - len(positions.arrays), apart_from=array)
        return nest.into_positions(out.value(array), target.rank, positions, sign, value, target.type)
    parts = _parts(index)
    rank = target.rank + sum(part is None for part in parts) - sum(operand_kind(part).integer for part in parts)
    if rank == 0 and target.rank and ... not in parts:
        return None
    view = out.value(array) if all(part is ... for part in parts) else subscript(out.value(array), out.index(index))
    return out.nest(rank, apart_from=array).into_view(view, sign, value, target.type)


def _filled(out: Spelling, op: Op) -> Node:
    result, like = storage(op.target.kind), op.function.__name__.endswith(("_like", "_for"))
    if ("shape" in op.kwargs and like) or not op.args or (like and not operand_kind(op.args[0]).array):
        raise NotNative(f"{op.function.__name__} has arguments that are not native")
    given = op.args[0]
    shape = (
        attribute(out.value(given), "shape") if like else out.value(tuple(given) if isinstance(given, list) else given)
    )
    maker = getattr(np, op.function.__name__.partition("_")[0])
    return out.scalars.call(maker, shape, out.constant(result.type))


def _sized(out: Spelling, op: Op) -> Node:
    if op.kwargs or not all(operand_kind(arg).scalar for arg in op.args):
        raise NotNative(f"{op.function.__name__} has arguments that are not native")
    return out.scalars.call(op.function, *map(out.value, op.args))


def _array(out: Spelling, op: Op) -> Node:
    source, result = op.args[0], storage(op.target.kind)
    if op.function is np.stack and (op.args[1:] or op.kwargs.get("axis", 0) != 0):
        raise NotNative("this stacks along an axis other than the first")
    if isinstance(source, Var) and source.kind.numeric:
        return out.assigned(op.target, source)
    if not isinstance(source, Var):
        return out.array_of(source, result.type)
    items = source.kind.sequence
    if not items or len(items.items) != 1 or storage(items.items[0]).type is not result.type:
        raise NotNative("this makes an array from nested or mixed lists")
    return out.scalars.call(runtime.stacked if items.items[0].array else np.array, out.value(source))


def _concatenate(out: Spelling, op: Op) -> Node:
    given, result = _arguments(op, "arrays", "axis"), storage(op.target.kind)
    if isinstance(given["arrays"], Var):
        raise NotNative("this joins a list whose length is known only at run time")
    parts = [out.stored(part, result) for part in given["arrays"]]
    return out.scalars.call(np.concatenate, as_tuple(parts), out.value(given.get("axis", 0)))


def _reshape(out: Spelling, op: Op) -> Node:
    given = _arguments(op, "a", "order") if op.function is np.ravel else _arguments(op, "a", "shape", "order")
    if given.get("order", "C") != "C" or out.aliases[op.target].written or storage(op.target.kind).rank < 1:
        raise NotNative("whether this makes a view depends on the layout of an array that is written")
    source, shape = given["a"], given.get("shape", -1)
    whole = out.array_of([source], storage_of(source).type) if storage_of(source).rank <= 0 else None
    whole = whole or out.scalars.call(np.ascontiguousarray, out.value(source))
    return call(attribute(whole, "reshape"), out.value(tuple(shape) if isinstance(shape, list) else shape))


def _permuted(out: Spelling, op: Op) -> Node:
    """The permutation is found by doing it to an array whose lengths are all different."""
    rank = storage_of(op.args[0]).rank
    rest, keywords = _constant((op.args[1:], op.kwargs), "an axis")
    lengths = op.function(np.broadcast_to(0, range(2, max(rank, 0) + 2)), *rest, **keywords).shape
    if rank == SCALAR:
        raise NotNative("this rearranges a scalar")
    if op.function is np.expand_dims:
        return subscript(out.value(op.args[0]), out.index(tuple(None if n == 1 else slice(None) for n in lengths)))
    order = tuple(length - 2 for length in lengths)
    if order == tuple(reversed(range(rank))):
        return attribute(out.value(op.args[0]), "T")
    return out.scalars.call(np.transpose, out.value(op.args[0]), out.value(order))


def _dense(out: Spelling, operand: Operand, element: Any) -> Node:
    """BLAS takes a transposed matrix as it is, but no other strides."""
    made_by = out.folding.folded.get(operand)
    transposed = isinstance(made_by, Op) and made_by.function in (np.transpose, np.matrix_transpose)
    if isinstance(made_by, Op) and transposed and len(made_by.args) == 1 and not made_by.kwargs:
        return attribute(_dense(out, made_by.args[0], element), "T")
    return out.scalars.call(np.ascontiguousarray, out.stored(operand, Storage(element, storage_of(operand).rank)))


def _matmul(out: Spelling, op: Op) -> Node:
    result = storage(op.target.kind)
    if result.letter not in "fc" or not all(1 <= storage_of(arg).rank <= 2 for arg in op.args):
        raise NotNative("this is a product of integer matrices, or of stacks of matrices")
    return out.scalars.call(np.dot, *(_dense(out, arg, result.type) for arg in op.args))


def _linear_algebra(out: Spelling, op: Op) -> Node:
    if storage_of(op.args[0]).rank != 2 or storage_of(op.args[0]).letter not in "fc":
        raise NotNative("this is linear algebra on integers, or on stacks of matrices")
    if op.function is linalg.cofactors and not out.may_hand_over:
        raise NotNative("the determinant of a singular matrix needs NumPy")
    function = runtime.cofactors if op.function is linalg.cofactors else op.function
    return out.scalars.call(function, *map(out.value, op.args))


def _attribute(name: str) -> Callable[[Spelling, Op], Node]:
    def read(out: Spelling, op: Op) -> Node:
        storage_of(op.args[0])
        return attribute(out.value(op.args[0]), name)

    return read


def _list(out: Spelling, op: Op) -> Node:
    items = op.target.kind.sequence
    if items is None:
        raise NotNative("a pullback follows arrays that a branch, loop or list chooses between")
    if items.fixed and items.container is not list:
        return as_tuple([out.assigned(Var(kind), item) for kind, item in zip(items.items, op.args[0], strict=True)])
    slots = {out.placeholder_text(kind) for kind in items.items}
    if len(slots) > 1:
        raise NotNative("this list holds items of different kinds")
    if not op.args or not op.args[0]:
        return out.placeholder(op.target.kind)
    return gast.List([out.assigned(Var(items.items[0]), item) for item in op.args[0]], gast.Load())


def _element(out: Spelling, op: Op) -> Node:
    return subscript(out.value(op.args[0]), out.value(op.args[1]))


def _check(condition: Callable[..., tuple[Operand, Operand]]) -> Callable[[Spelling, Op], Node]:
    def check(out: Spelling, op: Op) -> Node:
        left, right = map(out.value, condition(*op.args))
        return out.scalars.call(runtime.require, gast.Compare(left, [gast.Eq()], [right]))

    return check


def _casting(out: Spelling, op: Op) -> Node:
    allowed = np.can_cast(out.computed_in(*op.args), storage_of(op.args[1]).type, "same_kind")
    return out.scalars.call(runtime.require, out.constant(bool(allowed)))


def _as_it_is(function: Any) -> Callable[[Spelling, Op], Node]:
    return lambda out, op: out.scalars.call(function, *map(out.value, op.args))


def _length(out: Spelling, op: Op) -> Node:
    source = op.args[0]
    made_by = out.folding.folded.get(source) if isinstance(source, Var) else None
    if not (operand_kind(source).array or operand_kind(source).sequence or made_by):
        raise NotNative("this takes the length of an object")
    return out.scalars.call(len, out.value(source))


def _add_to(out: Spelling, op: Op) -> Node:
    items = op.args[0].kind.sequence
    if (
        not items
        or not operand_kind(op.args[1]).array
        or storage(items.items[0]).type is not storage_of(op.args[1]).type
    ):
        raise NotNative("a derivative is added to overlapping memory, or to nested lists")
    return out.scalars.call(runtime.add_to_items, *map(out.value, op.args))


def _is_none(out: Spelling, op: Op) -> Node:
    if op.args[1] is not None:
        raise NotNative("this compares identities")
    return gast.Compare(out.operand(op.args[0]), [gast.Is()], [out.constant(None)])


def _real_scalar(out: Spelling, op: Op) -> Node:
    found = storage_of(op.args[0])
    value = out.value(op.args[0])
    return value if found.rank <= 0 and found.letter != "c" else out.scalars.call(runtime.require, out.constant(False))


OPERATIONS: dict[Any, Callable[[Spelling, Op], Node]] = {
    **dict.fromkeys((np.sum, np.mean, np.count_nonzero, *PICKS), _reduce),
    **dict.fromkeys((syntax.item, syntax.gather), _item),
    **dict.fromkeys((np.zeros, np.ones, np.empty, np.zeros_like, np.ones_like, np.empty_like), _filled),
    **dict.fromkeys((np.eye, np.identity, np.arange), _sized),
    **dict.fromkeys((np.array, np.asarray, np.stack), _array),
    **dict.fromkeys((np.reshape, np.ravel), _reshape),
    **dict.fromkeys((np.transpose, np.matrix_transpose, np.swapaxes, np.moveaxis, np.expand_dims), _permuted),
    **dict.fromkeys((np.matmul, operator.matmul), _matmul),
    **dict.fromkeys((np.linalg.inv, np.linalg.det, linalg.cofactors), _linear_algebra),
    **dict.fromkeys((syntax.pack, syntax.new_stack), _list),
    **dict.fromkeys((syntax.element, syntax.fetch), _element),
    **{function: _attribute(function.__name__) for function in (np.shape, np.size, np.real, np.imag)},
    **{function: _as_it_is(function) for function in (min, range, runtime.require, runtime.sealed)},
    buffers.zeros_for: _filled,
    buffers.add_to: _add_to,
    np.linalg.norm: _norm,
    np.concatenate: _concatenate,
    unbroadcast: _unbroadcast,
    len: _length,
    operator.is_: _is_none,
    sequences.slice_bounds: lambda out, op: call(attribute(out.value(op.args[0]), "indices"), out.value(op.args[1])),
    checks.check_count: _check(lambda count, wanted: (count, wanted)),
    checks.check_same_lengths: _check(lambda first, *others: ((first,) * len(others), others)),
    checks.check_casting: _casting,
    checks.check_real_scalar: _real_scalar,
}
