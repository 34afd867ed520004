"""Medians and quantiles. Each lies between two elements, found by a stable sort."""

from typing import Any

import numpy as np

from s2sad.registry import constant, general, helper
from s2sad.templates import Array, Axes
from s2sad.templates.broadcast import chain
from s2sad.templates.reductions import merge_axes


@helper
def fractional_ranks(q: Array, sizes: Array, method: Any) -> Array:
    """For each level and each sample size, the rank that the method chooses: the quantile of the ranks themselves."""
    sizes, size_of = np.unique(sizes, return_inverse=True)
    return np.stack([np.quantile(np.arange(float(size)), q, method=method) for size in sizes], 1)[:, size_of]


@helper
def quantile_neighbours(a: Array, q: Array, axis: Axes, method: Any, shape: Any) -> tuple[Array, ...]:
    """For each result: the flat positions of its two elements, the share of the upper one, and its slope in q."""
    rows, q = merge_axes(a, axis), np.asarray(q, np.float64)
    if not rows.size:
        return np.zeros(shape, np.intp), np.zeros(shape, np.intp), np.zeros(shape), np.zeros(shape)
    rows = rows.reshape(len(rows), -1)
    places = merge_axes(np.arange(np.size(a)).reshape(np.shape(a)), axis).reshape(rows.shape)
    places = np.take_along_axis(places, np.argsort(rows, 0, kind="stable"), 0)
    sizes = np.maximum(np.sum(~np.isnan(rows), 0), 1)
    ranks, last = fractional_ranks(q.ravel(), sizes, method), sizes - 1
    lower = np.minimum(ranks.astype(np.intp), np.maximum(last - 1, 0))
    extra = dict(interpolated_inverted_cdf=1, hazen=1, weibull=2, median_unbiased=4 / 3, normal_unbiased=5 / 4)
    moves = (ranks > 0) & (ranks < last) if method in extra else np.full(ranks.shape, method == "linear")
    below, above = (np.take_along_axis(places, rank, 0) for rank in (lower, np.minimum(lower + 1, last)))
    return tuple(part.reshape(shape) for part in (below, above, ranks - lower, moves * (last + extra.get(method, 0.0))))


def example_of_neighbours(a: Array, q: Array, axis: Axes, method: str, shape: Any) -> tuple[Array, ...]:
    return tuple(np.zeros((1,) * len(shape), dtype) for dtype in (np.intp, np.intp, float, float))


constant(quantile_neighbours, example=example_of_neighbours)


@helper
def held_fixed(value: Array) -> Array:
    return np.array(value)


constant(held_fixed)


def between(values: Array, below: Array, above: Array, share: Array) -> Array:
    flat = np.ravel(values)
    return chain(flat[below], 1 - share) + chain(flat[above], share)


def leading(levels: Array, y: Array) -> Array:
    """The axes of q come first in the result."""
    return levels[(..., *(None,) * (np.ndim(y) - np.ndim(levels)))] if np.ndim(levels) else levels


def leaves_input(overwrite_input: Any = False, weights: Any = None, **others: Any) -> bool:
    return overwrite_input is False and weights is None


@general(np.median, np.nanmedian, when=leaves_input)
def median(
    a: Array, axis: Axes = None, *, overwrite_input: bool = False, keepdims: bool = False, y: Array, da: Array
) -> Array:
    below, above, share, _ = quantile_neighbours(a, 0.5, axis, "linear", np.shape(y))
    return between(da, below, above, share)


def define_quantile(function: Any, whole: int) -> None:
    def example(a: Array, q: Array, *args: Any, **options: Any) -> Array:
        return function(a, q * 0, *args, **options)

    @general(function, wrt=("a", "q"), when=leaves_input, example=example)
    def quantile(
        a: Array,
        q: Array,
        axis: Axes = None,
        *,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        weights: None = None,
        y: Array,
        da: Array = None,
        dq: Array = None,
    ) -> Array:
        below, above, share, slope = quantile_neighbours(a, q if whole == 1 else q / whole, axis, method, np.shape(y))
        # The shift is 0, but it carries the derivative of the share into a second differentiation.
        shift = leading(q - held_fixed(q), y)
        tangent = 0 if da is None else between(da, below, above, share + shift / whole * slope)
        if dq is None:
            return tangent
        gap = np.ravel(a)[above] - np.ravel(a)[below]
        return tangent + leading(dq, y) * chain(slope / whole, gap)


define_quantile(np.quantile, whole=1)
define_quantile(np.nanquantile, whole=1)
define_quantile(np.percentile, whole=100)
define_quantile(np.nanpercentile, whole=100)
