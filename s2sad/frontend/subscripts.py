"""Reading and writing `container[index]`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend import lists
from s2sad.frontend.context import Context, NeedsUnrolling
from s2sad.frontend.externals import guard, has_key, is_literal_key, is_standard, lift, reach
from s2sad.frontend.instances import special_method
from s2sad.frontend.opaque import no_rule, read_only_call, unknown_call
from s2sad.frontend.operands import (
    change,
    class_of,
    is_static,
    items_of,
    make_volatile,
    materialise,
    may_vary,
    opened,
)
from s2sad.frontend.primitives import as_number, emit_primitive
from s2sad.frontend.sealing import counted_on_host, is_for_device
from s2sad.frontend.values import Container, External, Value
from s2sad.ir.kinds import Other, open_tuple
from s2sad.ir.nodes import Operand, Var
from s2sad.ir.walk import operand_kind
from s2sad.registry import Aliasing, Function, templates_of
from s2sad.templates import checks, sequences, writes
from s2sad.templates.syntax import gather, identity, item, scatter, store


def getitem(ctx: Context, container: Value, index: Value) -> Value:
    if method := special_method(ctx, container, "__getitem__"):
        return ctx.call(method, index)
    bases = container.__mro__ if isinstance(container, type) else ()
    if any("__class_getitem__" in vars(base) and not is_standard(base) for base in bases):
        ctx.refuse("this class has a __class_getitem__ of its own")
    if isinstance(index, Container) and class_of(container) in (list, tuple):
        ctx.refuse(f"this uses a {index.cls.__name__} as an index")
    if is_static((container, index)):
        return _constant_item(ctx, container, index)
    if isinstance(container, Var) and container.kind.sequence:
        if isinstance(index, slice):
            return _slice_of_list(ctx, container, index)
        if isinstance(index, Var) and index.kind.unknown and container.kind.inexact:
            as_number(ctx, index, checks.as_array)  # It may be a slice.
        return lists.read_element(ctx, container, counted_on_host(ctx, index))
    if isinstance(container, Var) and container.kind.unknown and may_vary(ctx, container):
        container = as_number(ctx, container, checks.as_array)
    if isinstance(container, Var) and container.kind.numeric:
        return _array_item(ctx, container, index)
    if isinstance(container, External):
        return _external_item(ctx, container, index)
    if isinstance(container, Container | tuple | str):
        return _static_item(ctx, container, index)
    return read_only_call(ctx, operator.getitem, (container, index), "indexing this object")


def _constant_item(ctx: Context, container: Any, index: Any) -> Value:
    try:
        return container[index]
    except (LookupError, TypeError) as error:
        ctx.throw(type(error), error.args[0])


def _slice_of_list(ctx: Context, sequence: Var, index: slice) -> Value:
    whole = lists.unpacked(ctx, sequence)
    if isinstance(whole, tuple) and is_static(index):
        return whole[index]
    if class_of(sequence) is not list and not sequence.kind.inexact:
        return read_only_call(ctx, operator.getitem, (sequence, index), "", open_tuple(sequence.kind))
    part = ctx.inline(sequences.list_slice, sequence, index)
    items = sequence.kind.sequence
    return ctx.call(tuple, part) if items and items.container is tuple and items.items[0].reference else part


def _static_item(ctx: Context, container: Value, index: Value) -> Value:
    contents = ctx.load(container.cell) if isinstance(container, Container) else container
    if is_static(index):
        found = _constant_item(ctx, contents, index)
        return lists.new_list(ctx, found) if isinstance(index, slice) and class_of(container) is list else found
    if isinstance(contents, dict):
        reason = "this dict is indexed by a key that is known only at run time"
        raise NeedsUnrolling(reason, ctx.origin.position)
    return getitem(ctx, lists.at_run_time(ctx, container), index)


def _external_item(ctx: Context, container: External, index: Value) -> Value:
    if type(container.value) in (list, dict) and is_static(index):
        reach(ctx, container)
        if isinstance(index, slice) and (items := items_of(ctx, container)) is not None:
            return lists.new_list(ctx, items[index])
        if is_literal_key(index):
            if type(container.value) is dict:
                has_key(ctx, container, index)
            else:
                guard(ctx, container.text, container.value)
            return lift(ctx, _constant_item(ctx, container.value, index), f"{container.text}[{index!r}]")
    if type(container.value) is list and (items := items_of(ctx, container)) is not None:
        return getitem(ctx, lists.at_run_time(ctx, items), index)
    return unknown_call(ctx, operator.getitem, (container, index), {}, no_rule(ctx, "a lookup keyed by this value"))


def array_index(ctx: Context, index: Value) -> Operand:
    index = lists.unpacked(ctx, index)
    if isinstance(index, tuple):
        return tuple(_index_part(ctx, part) for part in index)
    return _index_part(ctx, index)


def _index_part(ctx: Context, part: Value) -> Operand:
    part = opened(ctx, part)
    if isinstance(part, External) and hasattr(type(part.value), "__len__"):
        # The backward sweep must not find it changed or replaced.
        return read_only_call(ctx, np.array, (part,), "this index")
    return materialise(ctx, part)


def _parts(index: Operand) -> list[Operand]:
    parts = index if isinstance(index, tuple) else (index,)
    return [part for part in parts if not (part is None or part is ... or isinstance(part, slice))]


def _is_basic(part: Operand) -> bool:
    kind = operand_kind(part)
    return kind.integer or set(kind.present) == {Other(slice)}


def may_repeat(index: Operand) -> bool:
    """Whether an index can name one element twice."""
    kinds = [operand_kind(part) for part in _parts(index) if not _is_basic(part)]
    return any(kind.letters != {"b"} for kind in kinds)


def _array_item(ctx: Context, array: Var, index: Value) -> Value:
    operand = array_index(ctx, index)
    advanced = [operand_kind(part) for part in _parts(operand) if not _is_basic(part)]
    copies = any(kind.array or (kind.sequence and kind.sequence.container is list) for kind in advanced)
    # A NumPy scalar can be indexed too, but only by what adds axes.
    adds_only = all(part is None or part is ... for part in (operand if isinstance(operand, tuple) else (operand,)))
    uncertain = advanced or (adds_only and not array.kind.array)
    aliasing = Aliasing.NEVER if copies else Aliasing.SOMETIMES if uncertain else Aliasing.ALWAYS
    function = gather if may_repeat(operand) else item
    result = emit_primitive(ctx, function, templates_of(function)[0], (array, operand), {}, aliasing)
    if isinstance(result, Var) and array.kind.ndim and result.kind.ndim and (trims := _trims(operand, array.kind.ndim)):
        result.extent = ctx.trimmed.setdefault((array.extent, trims), result.extent) if any(trims) else array.extent
    return result


def _trims(index: Operand, ndim: int) -> tuple[int, ...] | None:
    """By how much slices such as `[2:, 1:-1]` shorten each axis. The terms of a stencil then have one extent."""
    trims = []
    for part in index if isinstance(index, tuple) else (index,):
        if not (isinstance(part, slice) and is_static(part) and part.step is None):
            return None
        if not all(type(end) in (int, type(None)) for end in (part.start, part.stop)):
            return None
        if (part.start or 0) < 0 or (part.stop is not None and part.stop >= 0):
            return None
        trims.append((part.start or 0) - (part.stop or 0))
    return (*trims, *[0] * (ndim - len(trims)))


def write_array(ctx: Context, function: Function, array: Var, index: Operand, value: Value) -> None:
    if items_of(ctx, value) is not None or operand_kind(value).sequence:
        value = ctx.call(np.array, value)
    elif isinstance(value, Container):
        ctx.refuse(f"this stores a {value.cls.__name__} in an array")
    elif operand_kind(value := materialise(ctx, value)).unknown:
        value = as_number(ctx, value)
    if function is store and _fills_a_mask(ctx, array, index, value):
        ctx.inline(writes.fill_masked, array, index, value)
    else:
        emit_primitive(ctx, function, templates_of(function)[0], (array, index, value), {})


def _fills_a_mask(ctx: Context, array: Var, index: Operand, value: Operand) -> bool:
    mask, number = operand_kind(index), operand_kind(value)
    is_mask = mask.array and mask.ndim and mask.letters == {"b"}
    fits = array.kind.letters == {"c"} or (array.kind.letters == {"f"} and not number.may_be_complex)
    is_number = number.ndim == 0 and may_vary(ctx, value)
    return bool(is_mask and is_number and fits and array.kind.ndim and is_for_device(ctx))


def setitem(ctx: Context, container: Value, index: Value, value: Value) -> None:
    if method := special_method(ctx, container, "__setitem__"):
        ctx.call(method, index, value)
    elif isinstance(container, External):
        make_volatile(ctx, container.text)
    elif isinstance(container, Container):
        _set_static(ctx, container, index, value)
    elif not isinstance(container, Var):
        ctx.throw(TypeError, f"{type(container).__name__!r} object does not support item assignment")
    elif container.kind.sequence:
        if isinstance(index, slice):
            ctx.refuse("this assigns to a slice of a list whose length is known only at run time")
        lists.replace_element(ctx, container, counted_on_host(ctx, index), value)
    elif container.kind.numeric or may_vary(ctx, (container, value)):
        array = container if container.kind.numeric else as_number(ctx, container, checks.as_array)
        operand = array_index(ctx, index)
        write_array(ctx, scatter if may_repeat(operand) else store, array, operand, value)
    else:
        if not (container.op and container.op.function is identity):
            ctx.refuse_borrowed(container)
        unknown_call(ctx, operator.setitem, (container, index, value), {}, no_rule(ctx, "writing into this object"))


def _set_static(ctx: Context, container: Container, index: Value, value: Value) -> None:
    contents = ctx.load(container.cell)
    if not is_static(index):
        ctx.build_at_run_time(container.sites)
        reason = f"this {container.cls.__name__} is written at a place that is known only at run time"
        raise NeedsUnrolling(reason, ctx.origin.position)
    if container.cls is dict:
        return change(ctx, container, {**contents, index: value})
    if container.cls is not list:
        ctx.throw(TypeError, f"{container.cls.__name__!r} object does not support item assignment")
    if isinstance(index, slice) and (value := items_of(ctx, value)) is None:
        ctx.refuse("this assigns a sequence of unknown length to a slice of a list")
    items = list(contents)
    try:
        items[index] = value
    except (IndexError, TypeError, ValueError) as error:
        ctx.throw(type(error), str(error))
    return change(ctx, container, tuple(items))


def delitem(ctx: Context, container: Value, index: Value) -> None:
    if not isinstance(container, Container) or container.cls not in (list, dict) or not is_static(index):
        ctx.refuse("this deletes from a container whose structure is known only at run time")
    contents = container.cls(ctx.load(container.cell))
    _constant_item(ctx, contents, index)
    del contents[index]
    change(ctx, container, contents if container.cls is dict else tuple(contents))
