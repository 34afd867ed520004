"""Sums, means, products and extremes along axes."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, general, helper, linear, reduction
from s2sad.templates import Array, Axes, Shape
from s2sad.templates.broadcast import chain, example_of_shape, with_axes_kept
from s2sad.templates.checks import namespace
from s2sad.templates.scans import previous_rows
from s2sad.templates.transcendental import log_ratio

METHODS.update(sum=np.sum, mean=np.mean, prod=np.prod, max=np.max, min=np.min)
EXTREMES = (np.max, np.min, np.amax, np.amin, np.nanmax, np.nanmin)
EXTREME_REDUCTIONS = (np.maximum.reduce, np.minimum.reduce, np.fmax.reduce, np.fmin.reduce)


def count(a: Array, axis: Axes) -> Array:
    """How many elements go into each result."""
    if axis is None:
        return np.size(a)
    if not isinstance(axis, tuple):
        return np.shape(a)[axis]
    total = 1
    for each in axis:
        total = total * np.shape(a)[each]
    return total


def indicator(mask: Array, y: Array) -> Array:
    """A mask as ones and zeros of y's precision."""
    return np.asarray(mask, np.result_type(np.real(y)))


def present(a: Array, where: Array) -> Array:
    """The elements that a function which skips NaN takes in."""
    return ~np.isnan(a) if where is True else ~np.isnan(a) & where


@linear(np.sum)
def sum(a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, dy: Array) -> Array:
    return np.broadcast_to(with_axes_kept(dy, axis, keepdims), np.shape(a))


@linear(np.sum, wrt=("a", "initial"))
def sum_of_some(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Array = 0,
    where: Array = True,
    dy: Array,
) -> Array:
    spread = sum(a, axis, keepdims=keepdims, dy=dy)
    return spread if where is True else np.where(where, spread, 0), np.sum(dy)


@composite(np.add.reduce)
def add_reduce(array: Array, /, axis: Axes = 0, dtype: Any = None, **options: Any) -> Array:
    return np.sum(array, axis, dtype, **options)


@composite(np.nansum)
def nansum(a: Array, axis: Axes = None, dtype: Any = None, **options: Any) -> Array:
    return np.sum(np.where(np.isnan(a), 0, a), axis, dtype, **options)


@linear(np.mean)
def mean(a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, dy: Array) -> Array:
    return np.broadcast_to(with_axes_kept(dy / count(a, axis), axis, keepdims), np.shape(a))


def equal_shares(mask: Array, axis: Axes, y: Array) -> Array:
    ones = indicator(mask, y)
    return chain(ones, 1 / np.sum(ones, axis, keepdims=True))


@reduction(np.mean)
def mean_of_some(
    a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, where: Array, y: Array
) -> Array:
    return equal_shares(np.broadcast_to(where, np.shape(a)), axis, y)


@reduction(np.nanmean)
def nanmean(
    a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, where: Array = True, y: Array
) -> Array:
    return equal_shares(present(a, where), axis, y)


@helper
def reduced_axes(ndim: int, axis: Any) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None or ndim == 0 else tuple(axis) if np.iterable(axis) else (axis,)


@helper
def merge_axes(a: Array, axis: Axes) -> Array:
    """A copy in which the axes of a reduction are one, and come first."""
    axes = reduced_axes(np.ndim(a), axis)
    moved = np.moveaxis(namespace(a).asarray(a), axes, tuple(range(len(axes)))).copy()
    return moved.reshape(np.prod(moved.shape[: len(axes)], dtype=int), *moved.shape[len(axes) :])


@helper
def unmerge_axes(rows: Array, shape: Shape, axis: Axes) -> Array:
    axes = reduced_axes(len(shape), axis)
    moved = rows.reshape((*(shape[each] for each in axes), *rows.shape[1:]))
    return np.moveaxis(moved, tuple(range(len(axes))), axes).copy()


@linear(merge_axes)
def merge_axes_adjoint(a: Array, axis: Axes, *, dy: Array) -> Array:
    return unmerge_axes(dy, np.shape(a), axis)


@linear(unmerge_axes, example=lambda rows, shape, axis: example_of_shape(rows, shape))
def unmerge_axes_adjoint(rows: Array, shape: Shape, axis: Axes, *, dy: Array) -> Array:
    return merge_axes(dy, axis)


def product_of_other_rows(rows: Array) -> Array:
    """With no division, so that zeros need no special case, in derivatives of any order."""
    before = previous_rows(np.cumprod(rows, 0), 1.0)
    return chain(before, previous_rows(np.cumprod(rows[::-1], 0), 1.0)[::-1])


@reduction(np.prod)
def prod(a: Array, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    if np.ndim(a) == 1 and not isinstance(axis, tuple):
        return product_of_other_rows(a)
    return unmerge_axes(product_of_other_rows(merge_axes(a, axis)), np.shape(a), axis)


@composite(np.prod)
def prod_of_some(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
) -> Array:
    product = np.prod(a if where is True else np.where(where, a, 1), axis, dtype, keepdims=keepdims)
    return product if initial is None else product * np.asarray(initial, product.dtype)


@composite(np.multiply.reduce)
def multiply_reduce(array: Array, /, axis: Axes = 0, dtype: Any = None, **options: Any) -> Array:
    return np.prod(array, axis, dtype, **options)


@composite(np.nanprod)
def nanprod(a: Array, axis: Axes = None, dtype: Any = None, **options: Any) -> Array:
    return np.prod(np.where(np.isnan(a), 1, a), axis, dtype, **options)


@reduction(*EXTREMES)
def extreme(a: Array, axis: Axes = None, *, keepdims: bool = False, y: Array) -> Array:
    ties = np.equal(a, y).astype(np.result_type(np.real(y)))
    return ties / np.sum(ties, axis, keepdims=True)


@general(*EXTREMES, wrt=("a", "initial"))
def extreme_of_some(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
    y: Array,
    da: Array,
    dinitial: Array = None,
) -> Array:
    """`initial` takes part in a tie as one more element."""
    ties = indicator(np.equal(a, with_axes_kept(y, axis, keepdims)) & where, y)
    from_initial = 0 if initial is None else indicator(np.equal(np.asarray(initial, np.result_type(y)), y), y)
    total = np.sum(chain(da, ties), axis, keepdims=keepdims)
    if dinitial is not None:
        total = total + chain(dinitial, from_initial)
    return total / (np.sum(ties, axis, keepdims=keepdims) + from_initial)


@reduction(*EXTREME_REDUCTIONS)
def extreme_reduce(a: Array, /, axis: Axes = 0, *, keepdims: bool = False, y: Array) -> Array:
    return extreme(a, axis, y=y)


@general(*EXTREME_REDUCTIONS, wrt=("a", "initial"))
def extreme_reduce_of_some(
    a: Array,
    /,
    axis: Axes = 0,
    *,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
    y: Array,
    da: Array,
    dinitial: Array = None,
) -> Array:
    return extreme_of_some(a, axis, keepdims=keepdims, initial=initial, where=where, y=y, da=da, dinitial=dinitial)


@composite(np.ptp)
def ptp(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


def normalised(weights: Array, axis: Axes) -> Array:
    """The weights of a sum of exponentials add up to 1 already, unless it is infinite or has rounded."""
    return weights / np.sum(weights, axis, keepdims=True)


@reduction(np.logaddexp.reduce)
def logaddexp_reduce(a: Array, /, axis: Axes = 0, *, keepdims: bool = False, y: Array) -> Array:
    return normalised(np.exp(log_ratio(a, y)), axis)


@reduction(np.logaddexp2.reduce)
def logaddexp2_reduce(a: Array, /, axis: Axes = 0, *, keepdims: bool = False, y: Array) -> Array:
    return normalised(np.exp2(log_ratio(a, y)), axis)


@reduction(np.hypot.reduce)
def hypot_reduce(a: Array, /, axis: Axes = 0, *, keepdims: bool = False, y: Array) -> Array:
    return chain(a, 1 / y)
