"""Totals by bin. They are linear in the weights, and do not change as a sample moves within its bin."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear
from s2sad.templates import Array


@linear(np.bincount, wrt=("weights",))
def bincount(x: Array, /, weights: Array = None, minlength: int = 0, *, dy: Array) -> Array:
    return dy[np.asarray(x, np.intp)]


def evenly_between(low: Array, high: Array, edges: Array) -> Array:
    steps = np.arange(len(edges)) / (len(edges) - 1)
    return low * (1 - steps) + high * steps


def over_all_samples(range: Any = None, **others: Any) -> bool:
    return range is None


@general(np.histogram_bin_edges, wrt=("a", "bins"), when=over_all_samples)
def bin_edges(
    a: Array, bins: Any = 10, range: None = None, *, y: Array, da: Array = None, dbins: Array = None
) -> Array:
    if not isinstance(bins, str) and np.ndim(bins) == 1:
        return np.zeros_like(y) if dbins is None else dbins
    if np.size(a) == 0:
        return np.zeros_like(y)
    return evenly_between(np.mean(da, where=a == np.min(a)), np.mean(da, where=a == np.max(a)), y)


@helper
def edges_in_range(low: Array, high: Array, a: Array, bins: Any) -> Array:
    return np.histogram_bin_edges(a, bins, (low, high))


def example_of_edges(low: Array, high: Array, a: Array, bins: Any) -> Array:
    return edges_in_range(low * 0, high * 0 + 1, a, 1)


@general(edges_in_range, wrt=("low", "high"), inert=("a",), example=example_of_edges)
def edges_tangent(low: Array, high: Array, a: Array, bins: Any, *, y: Array, dlow: Array, dhigh: Array) -> Array:
    return evenly_between(dlow, dhigh, y)


@composite(np.histogram_bin_edges)
def bin_edges_in_range(a: Array, bins: Any = 10, range: Any = None) -> Array:
    if not isinstance(bins, str) and np.ndim(bins) == 1:
        return np.histogram_bin_edges(a, bins)
    low, high = range
    return edges_in_range(low, high, np.asarray(a), bins)


@helper
def totals_by_bin(a: Array, edges: Array, weights: Array) -> Array:
    return np.histogram(a, edges, weights=weights)[0]


@helper
def bin_numbers(a: Array, edges: Array) -> Array:
    """The last bin includes its right edge. A sample outside all bins gets the number after the last."""
    return (np.searchsorted(edges, a, "right") - 1 - (a == edges[-1])) % len(edges)


constant(bin_numbers)


@linear(totals_by_bin, wrt=("weights",), inert=("a", "edges"))
def totals_by_bin_adjoint(a: Array, edges: Array, weights: Array, *, dy: Array) -> Array:
    return np.concatenate([dy, np.zeros(1, dy.dtype)])[bin_numbers(a, edges)]


@composite(np.histogram)
def histogram(a: Array, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Array = None) -> Array:
    if isinstance(bins, str) and weights is not None:
        raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
    a = np.asarray(a)
    edges = np.histogram_bin_edges(a, bins, range)
    totals = totals_by_bin(a, edges, weights)
    return totals / np.diff(edges).astype(float) / np.sum(totals) if density else totals, edges
