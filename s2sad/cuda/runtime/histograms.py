"""Totals by bin. Of np.histogram CuPy has only the whole, which makes the host wait while it checks the edges."""

from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.scatters import add_at
from s2sad.cuda.runtime.transfers import NotDifferentiable, as_operand, asked_once, holds_any, on_device, on_host


@instead_of("numpy.histogram_bin_edges")
def _edges_of_bins(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    """They depend only on the dtype and the extremes of the samples."""
    if isinstance(bins, str):
        raise NotDifferentiable("CuPy's histogram does not estimate a number of bins")
    a = on_device(a)
    extremes = cupy.stack([a.min(), a.max()]) if a.size else cupy.arange(2).astype(a.dtype)
    return cupy.histogram(extremes, as_operand(on_host(bins)), None if range is None else on_host(tuple(range)))[1]


def totals_by_bin(a: Any, edges: Any, weights: Any) -> Any:
    """Takes the place of the templates' helper. CuPy's atomic sums of integers are unsigned, and wrap around."""
    a = on_device(a)
    weights = cupy.ones(a.shape, int) if weights is None else on_device(weights)
    if weights.shape != a.shape:
        raise ValueError("weights should have the same shape as a.")
    totals = cupy.zeros(len(edges) + 1, {"f": "f8", "c": "c16"}.get(weights.dtype.kind, "u8"))
    add_at(totals, cupy.searchsorted(edges, a, "right") - (a == edges[-1]), weights.astype(totals.dtype))
    return totals[1:-1].astype(weights.dtype)


def _least_and_greatest(x: Any) -> Any:
    if not holds_any(x, cupy.ndarray):
        return numpy.min(x), numpy.max(x)
    return cupy.stack([on_device(x).min(), on_device(x).max()]).get()


@instead_of("numpy.bincount")
def _bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    """CuPy's waits twice to look at x, and would do so again for each tangent."""
    bins, minlength = on_device(x, None if len(x) else int), on_host(minlength)
    if weights is None or not bins.size:
        return cupy.bincount(bins, as_operand(weights), minlength)
    weights, (least, greatest) = on_device(weights), asked_once(_least_and_greatest, x)
    if bins.dtype.kind not in "biu" or weights.dtype.kind == "c" or not bins.shape == weights.shape == (bins.size,):
        raise ValueError("it needs a vector of integers, and as many real weights")
    if least < 0 or minlength < 0:
        raise ValueError("a bin or a length is negative")
    totals = cupy.zeros(max(int(greatest) + 1, minlength))
    add_at(totals, bins.astype(int, copy=False), weights.astype(float, copy=False))
    return totals
