"""Reductions and running results, with NumPy's options."""

import functools
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.transfers import on_device, on_host, plain_integers


@instead_of("numpy.sum")
def _sum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = 0, **options: Any) -> Any:
    a = on_device(a)
    if (where := options.pop("where", True)) is not True:
        a = cupy.where(on_device(where), a, a.dtype.type(0))
    total = cupy.sum(a, plain_integers(axis), dtype, out, bool(keepdims))
    if "initial" in options:
        total += on_device(options.pop("initial"), total.dtype)
    return total


@instead_of("numpy.count_nonzero")
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(on_device(a) != 0, axis, keepdims=keepdims)


@instead_of("numpy.mean")
def _mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = 0, *, where: Any = True) -> Any:
    a, axis = on_device(a), plain_integers(axis)
    if where is True:
        return cupy.mean(a, axis, dtype, out, bool(keepdims))
    chosen = cupy.broadcast_to(on_device(where), a.shape)
    total = cupy.mean(cupy.where(chosen, a, a.dtype.type(0)), axis, dtype, out, bool(keepdims))
    total /= cupy.mean(chosen, axis, total.real.dtype, keepdims=bool(keepdims))
    return total


def _skipping_nan(reduce: Any) -> Any:
    def reduced(a: Any, *args: Any, where: Any = True, **options: Any) -> Any:
        return reduce(a, *args, where=~cupy.isnan(on_device(a)) & on_device(where), **options)

    return reduced


instead_of("numpy.nanmean")(_skipping_nan(_mean))


@instead_of("numpy.var")
def _var(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, ddof: Any = 0, keepdims: Any = 0, **options: Any
) -> Any:
    a, axis, ddof = on_device(a), plain_integers(axis), on_host(options.pop("correction", ddof))
    if not options and isinstance(ddof, int) and a.dtype.kind == "f" and dtype is None:
        return cupy.var(a, axis, None, out, ddof, bool(keepdims))
    chosen = cupy.broadcast_to(on_device(options.get("where", True)), a.shape)
    mean = options.get("mean")
    deviations = a - (_mean(a, axis, dtype, None, True, where=chosen) if mean is None else on_device(mean))
    total = _sum((deviations * deviations.conj()).real, axis, dtype, out, keepdims, where=chosen)
    total /= cupy.maximum(_sum(chosen, axis, keepdims=keepdims) - ddof, 0).astype(total.real.dtype)
    return total


@instead_of("numpy.std")
def _std(*args: Any, **options: Any) -> Any:
    variance = _var(*args, **options)
    return cupy.sqrt(variance, out=variance)


instead_of("numpy.nanvar")(_skipping_nan(_var))
instead_of("numpy.nanstd")(_skipping_nan(_std))


@instead_of("numpy.average")
def _average(a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False) -> Any:
    a, axis, weights = on_device(a), plain_integers(axis), None if weights is None else on_device(weights)
    if isinstance(axis, tuple) and weights is not None and weights.shape == tuple(a.shape[k] for k in axis) != a.shape:
        longer = weights.reshape(weights.shape + (1,) * (a.ndim - weights.ndim))
        weights = cupy.broadcast_to(cupy.moveaxis(longer, tuple(range(len(axis))), axis), a.shape)
    return cupy.average(a, axis, weights, returned, keepdims=bool(keepdims))


def _with_initial(reduce: Any, combine: Any, usual_axis: Any = None) -> Any:
    def reduced(
        a: Any, axis: Any = usual_axis, out: Any = None, keepdims: Any = 0, initial: Any = None, where: Any = True
    ) -> Any:
        a, axis, keepdims = on_device(a), plain_integers(axis), bool(keepdims)
        if initial is None:
            return reduce(a, axis=axis, out=out, keepdims=keepdims)
        initial = on_device(initial, a.dtype)
        a = a if where is True else cupy.where(on_device(where), a, initial)
        if a.size:
            return combine(reduce(a, axis=axis, keepdims=keepdims), initial, out=out)
        return cupy.broadcast_to(initial, cupy.sum(a, axis=axis, keepdims=keepdims).shape).copy()

    return reduced


def _extreme_of_numbers(reduce: Any, worst: float) -> Any:
    """CuPy's nanmax and nanmin wait, to warn of a slice that is all NaN."""

    def reduced(a: Any, axis: Any, keepdims: bool, out: Any = None) -> Any:
        missing = cupy.isnan(a)
        found = reduce(cupy.where(missing, worst, a) if a.dtype.kind in "fc" else a, axis, out, keepdims)
        if a.dtype.kind in "fc":
            found[...] = cupy.where(cupy.all(missing, axis, keepdims=keepdims), numpy.nan, found)
        return found

    return reduced


instead_of("numpy.max", "numpy.amax")(_with_initial(cupy.max, cupy.maximum))
instead_of("numpy.min", "numpy.amin")(_with_initial(cupy.min, cupy.minimum))
instead_of("numpy.maximum.reduce")(_with_initial(cupy.max, cupy.maximum, 0))
instead_of("numpy.minimum.reduce")(_with_initial(cupy.min, cupy.minimum, 0))
instead_of("numpy.nanmax")(_with_initial(_extreme_of_numbers(cupy.max, -numpy.inf), cupy.fmax))
instead_of("numpy.nanmin")(_with_initial(_extreme_of_numbers(cupy.min, numpy.inf), cupy.fmin))
instead_of("numpy.fmax.reduce")(_with_initial(_extreme_of_numbers(cupy.max, -numpy.inf), cupy.fmax, 0))
instead_of("numpy.fmin.reduce")(_with_initial(_extreme_of_numbers(cupy.min, numpy.inf), cupy.fmin, 0))


def _accumulate(combine: Any, a: Any, axis: Any = 0) -> Any:
    """Each round doubles the number of rows that a result covers."""
    rows, reach = cupy.moveaxis(on_device(a), plain_integers(axis), 0), 1
    rows = rows.astype(combine(rows[:0], rows[:0]).dtype)
    while reach < len(rows):
        rows[reach:], reach = combine(rows[:-reach], rows[reach:]), 2 * reach
    return cupy.moveaxis(rows, 0, plain_integers(axis))


def _fold(combine: Any, identity: float, a: Any, axis: Any = 0, *, keepdims: Any = False) -> Any:
    """Each round halves the number of rows."""
    a = on_device(a)
    axes = tuple(range(a.ndim)) if axis is None else tuple(numpy.ravel(plain_integers(axis)).tolist())
    for each in axes:
        rows = cupy.moveaxis(combine(a, identity), each, 0)
        while len(rows) != 1:
            spare = cupy.full((2 - len(rows) % 2, *rows.shape[1:]), identity, rows.dtype)
            rows = cupy.concatenate([rows, spare]) if len(rows) % 2 or not len(rows) else rows
            rows = combine(rows[::2], rows[1::2])
        a = cupy.moveaxis(rows, 0, each)
    return a if keepdims else a.squeeze(axes)


instead_of("numpy.maximum.accumulate")(functools.partial(_accumulate, cupy.maximum))
instead_of("numpy.minimum.accumulate")(functools.partial(_accumulate, cupy.minimum))
instead_of("numpy.fmax.accumulate")(functools.partial(_accumulate, cupy.fmax))
instead_of("numpy.fmin.accumulate")(functools.partial(_accumulate, cupy.fmin))
instead_of("numpy.logaddexp.accumulate")(functools.partial(_accumulate, cupy.logaddexp))
instead_of("numpy.logaddexp2.accumulate")(functools.partial(_accumulate, cupy.logaddexp2))
instead_of("numpy.logaddexp.reduce")(functools.partial(_fold, cupy.logaddexp, -numpy.inf))
instead_of("numpy.logaddexp2.reduce")(functools.partial(_fold, cupy.logaddexp2, -numpy.inf))
instead_of("numpy.hypot.reduce")(functools.partial(_fold, cupy.hypot, 0.0))
