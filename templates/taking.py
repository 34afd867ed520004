"""Taking elements by position or by condition."""

import math
from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, constant, helper, linear, method
from s2sad.templates import Array
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.joins import like_sequence
from s2sad.templates.positions import as_ndarray, example_of_axis_or_flat, positions_in, sent_back, tiny

METHODS.update(take=np.take, choose=np.choose)


def example_of_take(a: Array, indices: Any, axis: int | None = None, mode: str = "raise") -> Array:
    return np.take(tiny(a), np.zeros((1,) * np.ndim(indices), int), None if axis is None else 0)


@linear(np.take, example=example_of_take)
def take(a: Array, indices: Any, axis: int | None = None, *, mode: Any = "raise", dy: Array) -> Array:
    positions = positions_in(np.shape(a))
    taken = np.take(positions, indices, axis) if mode == "raise" else np.take(positions, indices, axis, mode=mode)
    return sent_back(dy, taken, np.shape(a))


@linear(np.take_along_axis, example=lambda arr, indices, axis=-1: example_of_axis_or_flat(arr, indices, axis))
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1, *, dy: Array) -> Array:
    return sent_back(dy, np.take_along_axis(positions_in(arr.shape), indices, axis), arr.shape)


@helper
def chosen_places(condition: Any, shape: tuple[int, ...], axis: int | None) -> Array:
    return np.compress(condition, np.arange(math.prod(shape) if axis is None else (shape or (1,))[axis]))


constant(chosen_places, example=lambda condition, shape, axis: np.zeros(1, np.intp))


@composite(np.compress)
def compress(condition: Any, a: Array, axis: int | None = None) -> Array:
    places = chosen_places(condition, np.shape(a), axis)
    return np.ravel(a)[places] if axis is None else np.take(a, places, axis)


@method("compress")
def compress_method(a: Array, condition: Any, axis: int | None = None) -> Array:
    return np.compress(condition, a, axis)


@composite(np.extract)
def extract(condition: Any, arr: Array) -> Array:
    return np.compress(np.ravel(condition), arr)


@helper
def nonzero_span(a: Array) -> tuple[int, int]:
    (places,) = np.nonzero(a)
    return (int(places[0]), int(places[-1]) + 1) if places.size else (0, 0)


constant(nonzero_span, example=lambda a: (0, 0))


def is_vector(filt: Any, **others: Any) -> bool:
    return getattr(getattr(filt, "kind", None), "ndim", None) == 1


@composite(np.trim_zeros, when=is_vector)
def trim_zeros(filt: Array, trim: str = "fb") -> Array:
    if trim.lower() not in ("fb", "bf", "f", "b"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    start, stop = nonzero_span(filt)
    if "b" not in trim.lower() and stop > 0:
        stop = len(filt)
    return filt[start if "f" in trim.lower() else 0 : stop]


def shared_out(dy: Array, chosen: Array, choices: Any) -> Any:
    """For each choice, the part of dy where it was chosen."""
    parts = [unbroadcast(np.where(chosen == i, dy, 0), np.shape(choice)) for i, choice in enumerate(choices)]
    return like_sequence(parts, choices)


def tiny_items(items: Any) -> list[Any]:
    """Python numbers stay as they are, because they take the dtype of the others."""
    return [item if np.isscalar(item) else tiny(item) for item in items]


@linear(
    np.choose,
    wrt=("choices",),
    sequence=True,
    example=lambda a, choices, mode="raise": np.choose(tiny(a), tiny_items(choices), mode="clip"),
)
def choose(a: Array, choices: Any, *, mode: Any = "raise", dy: Array) -> Any:
    return shared_out(dy, np.choose(a, np.arange(len(choices)), mode=mode), choices)


def example_of_select(condlist: Any, choicelist: Any, default: Array = 0) -> Array:
    choices = tiny_items(choicelist)
    condition = np.ones((1,) * max(map(np.ndim, condlist)), bool)
    return np.select([condition] * len(choices), choices, *tiny_items([default]))


@linear(np.select, wrt=("choicelist", "default"), sequence=True, example=example_of_select)
def select(condlist: Any, choicelist: Any, default: Array = 0, *, dy: Array) -> Any:
    chosen = np.select(condlist, np.arange(len(choicelist)), -1)
    return shared_out(dy, chosen, choicelist), unbroadcast(np.where(chosen < 0, dy, 0), np.shape(default))


def open_axis(indices: Any, axis: int, ndim: int) -> Array:
    if isinstance(indices, list | tuple) and len(indices) == 0:
        indices = np.zeros(0, np.intp)
    indices = as_ndarray(indices)
    if np.ndim(indices) != 1:
        raise ValueError("Cross index must be 1 dimensional")
    indices = np.nonzero(indices)[0] if indices.dtype == np.bool_ else indices
    return indices[(None,) * axis + (slice(None),) + (None,) * (ndim - axis - 1)]


@composite(np.ix_)
def ix(*args: Any) -> Any:
    return tuple(open_axis(indices, axis, len(args)) for axis, indices in enumerate(args))
