"""The operations that a plan leaves outside its loop nests, spelled for Numba. Any other runs on NumPy."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, common_type, storage, storage_of
from s2sad.frontend.source import Node
from s2sad.fusion.builder import allocate
from s2sad.fusion.nests import fold
from s2sad.fusion.views import PERMUTATIONS, permutation
from s2sad.ir.nodes import Op, Operand, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.nests import COMBINERS
from s2sad.native.runtime import arithmetic, calling, lists, memory, sizes
from s2sad.native.spelling import Spelling
from s2sad.printer.expressions import as_tuple, attribute, call, subscript
from s2sad.templates import buffers, checks, sequences, syntax


def _item(out: Spelling, op: Op) -> Node:
    array, index = op.args
    if index is ...:
        return out.value(array)
    if storage(op.target.kind).rank == 0:
        raise NotNative("this takes a view with no axes")
    return subscript(out.value(array), out.index(index))


def _arange(out: Spelling, op: Op) -> Node:
    if op.kwargs or not all(operand_kind(arg).scalar for arg in op.args):
        raise NotNative("arange has arguments that are not native")
    return out.scalars.call(np.arange, *map(out.value, op.args))


def _array_of_list(out: Spelling, op: Op) -> Node:
    items = operand_kind(op.args[0]).sequence
    if not items or len(items.items) != 1 or storage(items.items[0]).type is not storage(op.target.kind).type:
        raise NotNative("this makes an array from nested or mixed lists")
    return out.scalars.call(lists.stacked_items if items.items[0].array else lists.vector_of, out.value(op.args[0]))


def _reshape(out: Spelling, op: Op) -> Node:
    shape = -1 if op.function is np.ravel else op.kwargs.get("shape", op.args[1:] and op.args[1])
    if storage_of(op.args[0]).rank <= 0:
        raise NotNative("this reshapes a scalar")
    whole = out.scalars.call(np.ascontiguousarray, out.value(op.args[0]))
    return call(attribute(whole, "reshape"), out.value(tuple(shape) if isinstance(shape, list) else shape))


def _permuted(out: Spelling, op: Op) -> Node:
    order, array = permutation(op), out.value(op.args[0])
    if None in order:
        return subscript(array, out.index(tuple(None if axis is None else slice(None) for axis in order)))
    if order == tuple(reversed(range(len(order)))):
        return attribute(array, "T")
    return call(attribute(array, "transpose"), out.value(order))


def _attribute(name: str) -> Callable[[Spelling, Op], Node]:
    return lambda out, op: attribute(out.value(op.args[0]), name)


def _length_of(out: Spelling, op: Op) -> Node:
    return subscript(attribute(out.value(op.args[0]), "shape"), out.constant(op.args[1]))


def _fold(out: Spelling, op: Op) -> Node:
    return out.scalars.call(arithmetic.fold_chunks, out.function(COMBINERS[op.args[1]]), out.value(op.args[0]))


def opened(state: Any) -> Any:
    return state.values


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
    return ast.List([out.assigned(Var(items.items[0]), item) for item in op.args[0]])


def _element(out: Spelling, op: Op) -> Node:
    return subscript(out.value(op.args[0]), out.value(op.args[1]))


def _check(condition: Callable[..., tuple[Operand, Operand]]) -> Callable[[Spelling, Op], Node]:
    def check(out: Spelling, op: Op) -> Node:
        left, right = map(out.value, condition(*op.args))
        return out.scalars.call(arithmetic.require, ast.Compare(left, [ast.Eq()], [right]))

    return check


def _casting(out: Spelling, op: Op) -> Node:
    allowed = np.can_cast(common_type([operand_kind(arg) for arg in op.args]), storage_of(op.args[1]).type, "same_kind")
    return out.scalars.call(arithmetic.require, out.constant(bool(allowed)))


def _as_it_is(function: Any) -> Callable[[Spelling, Op], Node]:
    return lambda out, op: out.scalars.call(function, *map(out.value, op.args))


def _length(out: Spelling, op: Op) -> Node:
    source = op.args[0]
    counts = isinstance(source, Var) and source.op is not None and source.op.function is range
    if not (operand_kind(source).sequence or counts):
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
    return out.scalars.call(lists.add_to_items, *map(out.value, op.args))


def _is_none(out: Spelling, op: Op) -> Node:
    if op.args[1] is not None:
        raise NotNative("this compares identities")
    return ast.Compare(out.operand(op.args[0]), [ast.Is()], [out.constant(None)])


def _real_scalar(out: Spelling, op: Op) -> Node:
    found = storage_of(op.args[0])
    value = out.value(op.args[0])
    return (
        value if found.rank <= 0 and found.letter != "c" else out.scalars.call(arithmetic.require, out.constant(False))
    )


OPERATIONS: dict[Any, Callable[[Spelling, Op], Node]] = {
    **dict.fromkeys((syntax.item, syntax.gather), _item),
    **dict.fromkeys((np.array, np.asarray, np.stack), _array_of_list),
    **dict.fromkeys((np.reshape, np.ravel), _reshape),
    **dict.fromkeys(PERMUTATIONS, _permuted),
    **dict.fromkeys((syntax.pack, syntax.new_stack), _list),
    **dict.fromkeys((syntax.element, syntax.fetch), _element),
    **{function: _attribute(function.__name__) for function in (np.real, np.imag)},
    **{function: _as_it_is(function) for function in (min, range, np.nonzero, arithmetic.require, calling.State)},
    **{function: _as_it_is(function) for function in (memory.new_pools, memory.from_pool, memory.close_pools)},
    **{function: _as_it_is(function) for function in (*sizes.LENGTHS, *sizes.CHECKS)},
    allocate: _as_it_is(memory.empty),
    sizes.length_of: _length_of,
    fold: _fold,
    opened: _attribute("values"),
    np.arange: _arange,
    buffers.add_to: _add_to,
    len: _length,
    operator.is_: _is_none,
    sequences.slice_bounds: lambda out, op: call(attribute(out.value(op.args[0]), "indices"), out.value(op.args[1])),
    checks.check_count: _check(lambda count, wanted: (count, wanted)),
    checks.check_same_lengths: _check(lambda first, *others: ((first,) * len(others), others)),
    checks.check_casting: _casting,
    checks.check_real_scalar: _real_scalar,
}
