"""Operations that Python spells as syntax: subscripts, list displays, assignment and raise."""

from typing import Any

import numpy as np

from s2sad.registry import Aliasing, constant, helper, linear, view, write
from s2sad.templates import Array
from s2sad.templates.buffers import snapshot


def identity(value: Any) -> Any:
    return value


def throw(error: BaseException) -> None:
    raise error


def item(a: Array, index: Any) -> Array:
    """`a[index]`, where the index names no element twice."""
    return a[index]


def gather(a: Array, index: Any) -> Array:
    return a[index]


def store(a: Array, index: Any, value: Array) -> None:
    """`a[index] = value`, where the index names no element twice."""
    a[index] = value


def assign(a: Array, value: Array) -> None:
    a[...] = value


def scatter(a: Array, index: Any, value: Array) -> None:
    a[index] = value


def increment(a: Array, index: Any, value: Array) -> None:
    a[index] += value


def decrement(a: Array, index: Any, value: Array) -> None:
    a[index] -= value


def pack(items: Any) -> Any:
    """A list or tuple display."""
    return items


def element(items: Any, index: int) -> Any:
    return items[index]


def append(items: list[Any], value: Any) -> None:
    items.append(value)


def extend_lazily(items: list[Any], iterator: Any) -> None:
    """An item may be computed from those that came before it."""
    for value in iterator:
        items.append(value)


def replace(items: list[Any], index: int, value: Any) -> None:
    items[index] = value


def new_stack() -> list[Any]:
    return []


def push(stack: list[Any], *values: Any) -> None:
    stack.append(values)


def fetch(stack: list[Any], index: int) -> Any:
    return stack[index]


constant(new_stack, push, fetch)


def example_item(a: Array, index: Any) -> Array:
    """Indexes with the same kinds of parts, each made to fit a tiny array."""
    a = np.ones((1,) * np.ndim(a), a.dtype) if isinstance(a, np.ndarray) else a

    def fitted(part: Any) -> Any:
        if part is None or part is ... or isinstance(part, slice):
            return slice(None) if isinstance(part, slice) else part
        positions = np.asarray(part)
        if positions.dtype == bool:
            return np.ones((1,) * positions.ndim, bool)
        if positions.size and positions.dtype.kind not in "iu":
            raise TypeError("an index must be an integer or a mask")
        return np.zeros((1,) * positions.ndim, int) if isinstance(part, np.ndarray | list | tuple) else 0

    return a[tuple(map(fitted, index)) if isinstance(index, tuple) else fitted(index)]


@view(item, example=example_item)
def item_adjoint(a: Array, index: Any, *, dy: Array, da: Array) -> None:
    da[index] += dy


@view(gather, aliasing=Aliasing.SOMETIMES, example=example_item)
def gather_adjoint(a: Array, index: Any, *, dy: Array, da: Array) -> None:
    np.add.at(da, index, dy)


@write(store, wrt=("a", "value"))
def store_adjoint(a: Array, index: Any, value: Array, *, da: Array) -> Array:
    dvalue = snapshot(da[index])
    da[index] = 0.0
    return dvalue


@helper
def surviving(shape: tuple[int, ...], index: Any) -> Array:
    """Which of the writes through an index are not overwritten by a later one."""
    last = np.empty(shape, np.intp)
    selected = np.shape(last[index])
    order = np.arange(np.prod(selected, dtype=np.intp)).reshape(selected)
    last[index] = order
    return last[index] == order


constant(surviving, example=lambda shape, index: example_item(np.ones(shape, bool), index))


@write(scatter, wrt=("a", "value"))
def scatter_adjoint(a: Array, index: Any, value: Array, *, da: Array) -> Array:
    dvalue = np.where(surviving(a.shape, index), da[index], 0.0)
    da[index] = 0.0
    return dvalue


@write(increment, np.add.at, wrt=("a", "value"))
def increment_adjoint(a: Array, index: Any, value: Array, /, *, da: Array) -> Array:
    return snapshot(da[index])


@write(decrement, np.subtract.at, wrt=("a", "value"))
def decrement_adjoint(a: Array, index: Any, value: Array, /, *, da: Array) -> Array:
    return -da[index]


@helper
def updated(result: Array, target: Array) -> Array:
    """What `target op= ...` leaves in target, which is an array on some paths and a scalar on others."""
    if not (isinstance(target, np.ndarray) or getattr(target, "shape", None)):
        return result
    if (np.shape(result), np.result_type(result)) != (target.shape, target.dtype):
        target = np.empty_like(target)
        np.copyto(target, result)
        return target
    return result if target.ndim else np.asarray(result)


@view(updated, aliasing=Aliasing.SOMETIMES, inert=("target",), broadcasts=True)
def updated_adjoint(result: Array, target: Array, *, dy: Array) -> Array:
    return dy


def updated_in_place(result: Array, target: Array) -> Array:
    """The same, where another name could see the write."""
    if isinstance(target, np.ndarray):
        np.copyto(target, result)
        return target
    return result


# The shadow of a list holds the adjoints of its scalars and the shadows of its arrays. `length` is the length
# that the list had, or None if it never grows.


def slot(index: int, length: int | None) -> int:
    return index if length is None else index % length


@linear(pack, sequence=True)
def pack_adjoint(items: Any, *, dy: Any) -> Any:
    return dy


@view(tuple, sequence=True)
def tuple_adjoint(items: Any, *, dy: Any) -> Any:
    return dy


@linear(element, sequence=True)
def element_adjoint(items: Any, index: int, *, dy: Array, ditems: Any, length: int | None) -> None:
    ditems[slot(index, length)] += dy


@write(append, wrt=("items", "value"), sequence=True)
def append_adjoint(items: Any, value: Any, *, ditems: Any, length: int) -> Array:
    return ditems[length]


@write(replace, wrt=("items", "value"), sequence=True)
def replace_adjoint(items: Any, index: int, value: Any, *, ditems: Any, length: int | None) -> Array:
    dvalue = ditems[slot(index, length)]
    ditems[slot(index, length)] = 0.0
    return dvalue
