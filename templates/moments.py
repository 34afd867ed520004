"""Weighted averages, variances and covariances."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, elementwise, general, helper, reduction
from s2sad.templates import Array, Axes
from s2sad.templates.broadcast import chain, with_axes_kept
from s2sad.templates.reductions import count, indicator, present

METHODS.update(var=np.var, std=np.std)


@reduction(np.var, real=True)
def var(a: Array, /, axis: Axes = None, dtype: Any = None, *, ddof: Array = 0, keepdims: bool = False) -> Array:
    return (a - np.mean(a, axis, keepdims=True)) / ((count(a, axis) - ddof) / 2)


@reduction(np.std, real=True)
def std(
    a: Array, /, axis: Axes = None, dtype: Any = None, *, ddof: Array = 0, keepdims: bool = False, y: Array
) -> Array:
    return chain(a - np.mean(a, axis, keepdims=True), 1 / ((count(a, axis) - ddof) * y))


def half_variance_tangent(
    a: Array, axis: Axes, ddof: Array, keepdims: bool, where: Array, mean: Array, da: Array, dmean: Array
) -> Array:
    """The deviations from the sample's own mean add up to 0, so that mean's tangent drops out."""
    if where is True:
        size = count(a, axis)
        deviations = a - (np.mean(a, axis, keepdims=True) if mean is None else mean)
    else:
        size = np.sum(indicator(np.broadcast_to(where, np.shape(a)), 1.0 * a), axis, keepdims=keepdims)
        deviations = np.where(where, a - (np.mean(a, axis, keepdims=True, where=where) if mean is None else mean), 0)
    products = chain(da if dmean is None else da - dmean, np.conjugate(deviations))
    return np.sum(np.real(products), axis, keepdims=keepdims) / (size - ddof)


def define_spread(function: Any, *, skips_nan: bool, root: bool) -> None:
    @general(function, wrt=("a", "mean"))
    def spread(
        a: Array,
        axis: Axes = None,
        dtype: Any = None,
        *,
        ddof: Array = 0,
        keepdims: bool = False,
        where: Array = True,
        mean: Array = None,
        correction: Array = None,
        y: Array,
        da: Array,
        dmean: Array = None,
    ) -> Array:
        where = present(a, where) if skips_nan else where
        ddof = ddof if correction is None else correction
        half = half_variance_tangent(a, axis, ddof, keepdims, where, mean, da, dmean)
        return chain(half, 1 / y) if root else 2 * half


define_spread(np.var, skips_nan=False, root=False)
define_spread(np.std, skips_nan=False, root=True)
define_spread(np.nanvar, skips_nan=True, root=False)
define_spread(np.nanstd, skips_nan=True, root=True)


def aligned(weights: Array, a: Array, axis: Axes) -> Array:
    """Weights that were given for the averaged axes only, in a shape that broadcasts against a."""
    if np.ndim(weights) == np.ndim(a) and (not isinstance(axis, tuple) or np.shape(weights) == np.shape(a)):
        return weights
    axes: Any = axis if isinstance(axis, tuple) else (axis,)
    padded = weights[(..., *(None,) * (np.ndim(a) - np.ndim(weights)))]
    return np.moveaxis(padded, tuple(range(len(axes))), axes)


@general(np.average, wrt=("a", "weights"))
def average(
    a: Array,
    axis: Axes = None,
    weights: Array = None,
    *,
    keepdims: bool = False,
    y: Array,
    da: Array = None,
    dweights: Array = None,
) -> Array:
    if weights is None:
        return np.mean(da, axis, keepdims=keepdims)
    change = 0 if da is None else chain(da, aligned(weights, a, axis))
    if dweights is not None:
        change = change + chain(aligned(dweights, a, axis), a - with_axes_kept(y, axis, keepdims))
    return np.sum(change, axis, keepdims=keepdims) / np.sum(aligned(weights, a, axis), axis, keepdims=keepdims)


@composite(np.average)
def average_and_total(
    a: Array, axis: Any = None, weights: Array = None, returned: bool = False, *, keepdims: Any = False
) -> Array:
    mean = np.average(a, axis, weights, keepdims=keepdims)
    if not returned:
        return mean
    a = np.asarray(a)
    each = 1 if weights is None else aligned(np.asarray(weights), a, axis)
    return mean, np.sum(np.broadcast_to(each, a.shape), axis, mean.dtype, keepdims=keepdims)


def as_variables(samples: Array, transposed: bool) -> Array:
    if samples.ndim > 2:
        raise ValueError("the samples have more than 2 dimensions")
    return samples.reshape(1, -1) if samples.ndim < 2 else samples.T if transposed else samples


def sample_weights(weights: Array, length: int) -> Array:
    weights = np.asarray(weights, np.float64)
    if weights.ndim != 1 or len(weights) != length:
        raise RuntimeError("incompatible numbers of samples and weights")
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    return weights


def covariance(m: Array, y: Array, rowvar: bool, ddof: Any, fweights: Array, aweights: Array, dtype: Any) -> Array:
    """The matrix, even for a single variable."""
    rows = as_variables(np.asarray(m), not rowvar)
    if y is not None:
        y = np.asarray(y)
        rows = np.concatenate([rows, as_variables(y, not rowvar and y.ndim == 2 and len(y) != 1)])
    rows = np.asarray(rows, np.result_type(rows, np.float64) if dtype is None else dtype)
    length = rows.shape[1]
    if fweights is None and aweights is None:
        deviations = rows - np.mean(rows, 1, keepdims=True)
        return deviations @ deviations.conj().T / max(float(length - ddof), 0.0)
    frequency = 1.0 if fweights is None else sample_weights(fweights, length)
    importance = 1.0 if aweights is None else sample_weights(aweights, length)
    if np.any(frequency != np.rint(frequency)):
        raise TypeError("fweights must be integer")
    weights = frequency * importance
    deviations = np.asarray(rows - np.average(rows, 1, weights, keepdims=True), rows.dtype)
    freedom = np.sum(weights) - ddof * np.sum(weights * importance) / np.sum(weights)
    return deviations @ (deviations * weights).conj().T / np.maximum(freedom, 0.0)


def squeezed(matrix: Array) -> Array:
    return np.reshape(matrix, ()) if len(matrix) == 1 else matrix


@composite(np.cov)
def cov(
    m: Array,
    y: Array = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Array = None,
    aweights: Array = None,
    *,
    dtype: Any = None,
) -> Array:
    ddof = (0 if bias else 1) if ddof is None else ddof
    return squeezed(covariance(m, y, rowvar, ddof, fweights, aweights, dtype))


@helper
def within_unit(r: Array) -> Array:
    """Undoes the rounding that can take a correlation beyond 1."""
    return np.clip(r.real, -1, 1) + 1j * np.clip(r.imag, -1, 1) if np.iscomplexobj(r) else np.clip(r, -1, 1)


@elementwise(within_unit)
def within_unit_partial(r: Array) -> Array:
    return 1


@composite(np.corrcoef)
def corrcoef(x: Array, y: Array = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    matrix = covariance(x, y, rowvar, 1, None, None, dtype)
    diagonal = np.arange(len(matrix))
    spread = np.sqrt(matrix[diagonal, diagonal].real)
    correlation = within_unit(matrix / spread[:, None] / spread)
    return correlation[0, 0] if len(matrix) == 1 else correlation
