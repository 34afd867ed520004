"""Evenly spaced numbers, coordinate grids, and the objects that build arrays from an index."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.positions import as_ndarray
from s2sad.templates.shapes import stretched, with_leading_axes


@general(np.arange, wrt=("start", "step"), inert=("stop",))
def arange(
    start: Array = 0,
    stop: Array = None,
    step: Array = 1,
    dtype: Any = None,
    *,
    device: Any = None,
    y: Array,
    dstart: Array = None,
    dstep: Array = None,
) -> Array:
    # With no second argument, the first is the stop.
    offsets = np.zeros_like(y) if dstart is None or stop is None else np.broadcast_to(dstart, np.shape(y))
    return offsets if dstep is None else offsets + dstep * np.arange(len(y), dtype=np.real(y).dtype)


def example_of_spacing(start: Array, stop: Array, num: int = 50, endpoint: bool = True, **options: Any) -> Array:
    return np.linspace(start, stop, 2, dtype=options.get("dtype"))


@linear(np.linspace, wrt=("start", "stop"), example=example_of_spacing)
def linspace(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, *, dtype: Any = None, axis: int = 0, dy: Array
) -> Any:
    fractions = np.linspace(0, 1, num, endpoint)
    samples = dy if np.ndim(dy) == 1 else np.moveaxis(dy, axis, -1)
    return unbroadcast(samples @ (1 - fractions), np.shape(start)), unbroadcast(samples @ fractions, np.shape(stop))


@composite(np.linspace)
def linspace_and_step(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    samples = np.linspace(start, stop, num, endpoint, dtype=dtype, axis=axis)
    if not retstep:
        return samples
    intervals = int(num) - 1 if endpoint else int(num)
    return samples, np.subtract(stop, start) / intervals if intervals > 0 else np.nan


@composite(np.logspace)
def logspace(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    base: Array = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Array:
    if np.ndim(base):
        ndim = max(np.ndim(start), np.ndim(stop), np.ndim(base))
        start, stop = with_leading_axes(as_ndarray(start), ndim), as_ndarray(stop)
        base = np.expand_dims(with_leading_axes(as_ndarray(base), ndim), axis)
    samples = np.power(base, np.linspace(start, stop, num, endpoint, axis=axis))
    return samples if dtype is None else samples.astype(dtype)


def example_of_geomspace(start: Array, stop: Array, num: int = 50, *others: Any, **options: Any) -> Array:
    return np.geomspace(start, stop, 2, *others, **options)


@general(np.geomspace, wrt=("start", "stop"), example=example_of_geomspace)
def geomspace(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
    *,
    y: Array,
    dstart: Array,
    dstop: Array,
) -> Array:
    return y * np.linspace(dstart / start, dstop / stop, num, endpoint, axis=axis)


def example_of_indices(dimensions: Shape, dtype: Any = int, sparse: Any = False) -> Any:
    return np.indices((1,) * len(dimensions), dtype, sparse)


constant(np.indices, example=example_of_indices)


@composite(np.meshgrid)
def meshgrid(*xi: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    ndim = len(xi)
    axes = (1, 0, *range(2, ndim)) if indexing == "xy" and ndim > 1 else tuple(range(ndim))
    lines = [np.reshape(x, (1,) * axis + (-1,) + (1,) * (ndim - axis - 1)) for x, axis in zip(xi, axes, strict=True)]
    if sparse:
        return tuple(np.copy(line) for line in lines) if copy else lines
    shape = tuple(np.size(xi[axis]) for axis in axes)
    if copy:
        return tuple(np.copy(np.broadcast_to(line, shape), "C") for line in lines)
    return tuple(stretched(line, shape) for line in lines)


def spanned(span: slice) -> Array:
    """The numbers that a slice stands for. An imaginary step is their count."""
    start, step = 0 if span.start is None else span.start, 1 if span.step is None else span.step
    return np.linspace(start, span.stop, int(abs(step))) if np.iscomplexobj(step) else np.arange(start, span.stop, step)


def grid_lines(spans: tuple[slice, ...]) -> list[Array]:
    bounds = [bound for span in spans for bound in (span.start, span.stop, span.step) if bound is not None]
    dtype = np.result_type(0, *[abs(bound) for bound in bounds])
    return [np.asarray(spanned(span), dtype) for span in spans]


@composite(np.mgrid.__getitem__)
def mgrid(key: Any) -> Array:
    if isinstance(key, slice):
        return spanned(key)
    return np.array(np.meshgrid(*grid_lines(key), copy=False, indexing="ij"))


@composite(np.ogrid.__getitem__)
def ogrid(key: Any) -> Any:
    return spanned(key) if isinstance(key, slice) else np.meshgrid(*grid_lines(key), sparse=True, indexing="ij")


@composite(np.s_.__getitem__)
def index_itself(item: Any) -> Any:
    return item


@composite(np.index_exp.__getitem__)
def index_as_tuple(item: Any) -> Any:
    return item if isinstance(item, tuple) else (item,)


@helper
def join_settings(directive: str, defaults: tuple[int, ...]) -> tuple[int, ...]:
    """The axis, the least rank and the place of the old axes, from text such as "0,2,-1"."""
    given = tuple(int(number) for number in directive.split(","))
    return given + defaults[len(given) :]


constant(join_settings, example=lambda directive, defaults: defaults)


def raised(a: Array, ndim: int, place: int) -> Array:
    added = ndim - np.ndim(a)
    if added <= 0:
        return a
    before = place + added + 1 if place < 0 else min(place, added)
    return a[(None,) * before + (...,) + (None,) * (added - before)]


def joined_by_index(key: Any, settings: tuple[int, ...]) -> Array:
    items = key if isinstance(key, tuple) else (key,)
    if isinstance(items[0], str):
        settings, items = join_settings(items[0], settings), items[1:]
    axis, ndim, place = settings
    parts = [spanned(item) if isinstance(item, slice) else item for item in items]
    parts = [part if np.isscalar(part) else as_ndarray(part) for part in parts]
    # Python numbers take the dtype of the arrays.
    dtype = np.result_type(*parts)
    arrays = [np.array(part, dtype) if np.isscalar(part) else part for part in parts]
    return np.concatenate([raised(a, ndim, place) for a in arrays], axis)


def makes_no_matrix(key: Any) -> bool:
    first = key[0] if isinstance(key, tuple) else key
    return not isinstance(first, str) or (isinstance(key, tuple) and first not in ("r", "c"))


@composite(np.r_.__getitem__, when=makes_no_matrix)
def rows_by_index(key: Any) -> Array:
    return joined_by_index(key, (0, 1, -1))


@composite(np.c_.__getitem__, when=makes_no_matrix)
def columns_by_index(key: Any) -> Array:
    return joined_by_index(key, (-1, 2, 0))
