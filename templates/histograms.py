"""Totals by bin. They are linear in the weights, and do not change as a sample moves within its bin."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear
from s2sad.templates import Array


@linear(np.bincount, wrt=("weights",))
def bincount(x: Array, /, weights: Array = None, minlength: int = 0, *, dy: Array) -> Array:
    return dy[np.asarray(x, np.intp)]


@general(np.histogram_bin_edges, wrt=("a", "bins", "range"), example=lambda a, *rest: example_of_edges(a, *rest))
def bin_edges(
    a: Array, bins: Any = 10, range: Any = None, *, y: Array, da: Array = None, dbins: Array = None, drange: Any = None
) -> Array:
    if not isinstance(bins, str) and np.ndim(bins) == 1:
        return np.zeros_like(y) if dbins is None else dbins
    steps = np.linspace(0.0, 1.0, len(y))
    if range is not None:
        return np.zeros_like(y) if drange is None else drange[0] * (1 - steps) + drange[1] * steps
    lowest, highest = np.equal(a, np.min(a)), np.equal(a, np.max(a))
    return np.mean(da, where=lowest) * (1 - steps) + np.mean(da, where=highest) * steps


def example_of_edges(a: Array, bins: Any = 10, range: Any = None) -> Array:
    return np.histogram_bin_edges(a, bins if np.ndim(bins) else 1, None if range is None else (range[0], range[0] + 1))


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
