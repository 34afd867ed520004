"""Medians and quantiles. CuPy's have five of the methods, and sort a NaN to the end instead of giving it."""

import functools
import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.transfers import NotDifferentiable, as_operand, example_of, on_device, plain_integers


def fractional_ranks(q: Any, sizes: Any, method: Any) -> Any:
    """Takes the place of the templates' helper, which asks NumPy about each size. These are Hyndman and Fan's."""
    q, last = q[:, None], sizes - 1
    offsets = {"hazen": 1 / 2, "weibull": 0, "median_unbiased": 1 / 3, "normal_unbiased": 3 / 8}
    formulas = {
        "linear": lambda: q * last,
        "lower": lambda: cupy.floor(q * last),
        "higher": lambda: cupy.ceil(q * last),
        "nearest": lambda: cupy.rint(q * last),
        "midpoint": lambda: (cupy.floor(q * last) + cupy.ceil(q * last)) / 2,
        "inverted_cdf": lambda: cupy.ceil(q * sizes) - 1,
        "averaged_inverted_cdf": lambda: (cupy.floor(q * sizes) + cupy.ceil(q * sizes) - 1) / 2,
        "closest_observation": lambda: cupy.rint(q * sizes) - 1,
        "interpolated_inverted_cdf": lambda: q * sizes - 1,
    } | dict.fromkeys(offsets, lambda: q * sizes + offsets[method] + q * (1 - 2 * offsets[method]) - 1)
    return cupy.minimum(cupy.maximum(formulas[method](), 0), last)


def _quantile(
    host: Any, a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: Any = False, **others: Any
) -> Any:
    if unknown := [key for key, value in others.items() if value is not None and value is not False]:
        raise NotDifferentiable(f"CuPy's {host.__name__} has no argument {unknown[0]!r}")
    a, whole, axis = on_device(a), 100 if "percentile" in host.__name__ else 1, plain_integers(axis)
    dtype = host(example_of(a), example_of(as_operand(q)), axis, method=method).dtype
    levels = on_device(q, float) / whole
    checked = levels if isinstance(q, cupy.ndarray) else numpy.divide(plain_integers(q), whole)
    if not ((checked >= 0) & (checked <= 1)).all():
        raise ValueError(f"q must be in the range [0, {whole}]")
    axes = range(a.ndim) if axis is None else [each % a.ndim for each in numpy.ravel(axis).tolist()]
    shape = [1 if k in axes else length for k, length in enumerate(a.shape) if keepdims or k not in axes]
    if not a.size:
        return cupy.full((*levels.shape, *shape), numpy.nan, dtype)
    rows = cupy.sort(cupy.moveaxis(a, tuple(axes), tuple(range(len(axes)))).reshape(-1, math.prod(shape)), 0)
    sizes = cupy.maximum(cupy.sum(~cupy.isnan(rows), 0), 1)
    ranks = fractional_ranks(levels.ravel(), sizes, method)
    below, above = (cupy.take_along_axis(rows, each(ranks).astype(int), 0) for each in (cupy.floor, cupy.ceil))
    below, above, share = below.astype(dtype), above.astype(dtype), (ranks - cupy.floor(ranks)).astype(dtype)
    found = cupy.where(below == above, below, below * (1 - share) + above * share)
    found = found if "nan" in host.__name__ else cupy.where(cupy.isnan(rows[-1]), rows[-1], found)
    return found.astype(dtype).reshape((*levels.shape, *shape))


def _median(host: Any, a: Any, axis: Any = None, **options: Any) -> Any:
    a = on_device(a)
    if a.dtype.kind == "c":
        raise NotDifferentiable("on CuPy arrays a median must be of real numbers")
    return _quantile(host, a, 0.5, axis, **options)


instead_of("numpy.quantile")(functools.partial(_quantile, numpy.quantile))
instead_of("numpy.nanquantile")(functools.partial(_quantile, numpy.nanquantile))
instead_of("numpy.percentile")(functools.partial(_quantile, numpy.percentile))
instead_of("numpy.nanpercentile")(functools.partial(_quantile, numpy.nanpercentile))
instead_of("numpy.median")(functools.partial(_median, numpy.quantile))
instead_of("numpy.nanmedian")(functools.partial(_median, numpy.nanquantile))
