"""Running sums, products and extremes. The tangent of each but the sum is a linear recurrence."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, constant, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.transcendental import logaddexp, logaddexp2

METHODS.update(cumsum=np.cumsum, cumprod=np.cumprod)


def axis_first(a: Array, axis: int | None) -> Array:
    if axis is None or np.ndim(a) == 0:
        return a if np.ndim(a) == 1 else np.ravel(a)
    return a if np.ndim(a) == 1 or axis == 0 else np.moveaxis(a, axis, 0)


def axis_back(rows: Array, axis: int | None) -> Array:
    return rows if axis is None or np.ndim(rows) == 1 or axis == 0 else np.moveaxis(rows, 0, axis)


@helper
def previous_rows(rows: Array, first: Array) -> Array:
    """Each row's predecessor, with `first` for the row that has none."""
    previous = np.empty_like(rows, np.result_type(rows, first))
    previous[:1], previous[1:] = first, rows[:-1]
    return previous


@linear(previous_rows, wrt=("rows", "first"), broadcasts=True)
def previous_rows_adjoint(rows: Array, first: Array, *, dy: Array) -> Array:
    return previous_rows(dy[::-1], 0.0)[::-1], np.sum(dy[:1])


@helper
def linear_recurrence(factors: Array, terms: Array) -> Array:
    """s[k] = factors[k] * s[k - 1] + terms[k] from s[0] = terms[0], by merging the steps in pairs."""
    states = terms.astype(np.result_type(factors, terms))
    if len(states) > 1:
        even, odd = slice(0, -1, 2), slice(1, None, 2)
        merged = chain(factors[odd], factors[even]), chain(factors[odd], terms[even]) + terms[odd]
        states[odd] = linear_recurrence(*merged)
        states[2::2] += chain(factors[2::2], states[1:-1:2])
    return states


def reverse_recurrence(factors: Array, terms: Array) -> Array:
    return linear_recurrence(previous_rows(np.conjugate(factors)[::-1], 0.0), terms[::-1])[::-1]


def recurrence_adjoint(factors: Array, terms: Array, *, y: Array, dy: Array) -> Array:
    dterms = reverse_recurrence(factors, dy)
    return chain(dterms, np.conjugate(previous_rows(y, 0.0))), dterms


@general(linear_recurrence, wrt=("factors", "terms"), adjoint=recurrence_adjoint, broadcasts=True)
def recurrence(factors: Array, terms: Array, *, y: Array, dfactors: Array = None, dterms: Array) -> Array:
    return linear_recurrence(factors, dterms if dfactors is None else dterms + chain(dfactors, previous_rows(y, 0.0)))


@linear(np.cumsum)
def cumsum(a: Array, axis: int | None = None, dtype: Any = None, *, dy: Array) -> Array:
    if axis is None or np.ndim(a) < 2:
        totals = np.cumsum(dy[::-1])[::-1]
        return totals if np.ndim(a) == 1 else np.reshape(totals, np.shape(a))
    return np.flip(np.cumsum(np.flip(dy, axis), axis), axis)


def cumprod_adjoint(a: Array, axis: int | None = None, dtype: Any = None, *, y: Array, dy: Array) -> Array:
    totals = reverse_recurrence(axis_first(a, axis), axis_first(dy, axis))
    rows = chain(totals, np.conjugate(previous_rows(axis_first(y, axis), 1.0)))
    return np.reshape(rows, np.shape(a)) if np.ndim(rows) != np.ndim(a) else axis_back(rows, axis)


@general(np.cumprod, adjoint=cumprod_adjoint)
def cumprod(a: Array, axis: int | None = None, dtype: Any = None, *, y: Array, da: Array) -> Array:
    terms = chain(axis_first(da, axis), previous_rows(axis_first(y, axis), 1.0))
    return axis_back(linear_recurrence(axis_first(a, axis), terms), axis)


@composite(np.add.accumulate)
def add_accumulate(array: Array, /, axis: int = 0, dtype: Any = None) -> Array:
    return np.cumsum(array, axis, dtype)


@composite(np.multiply.accumulate)
def multiply_accumulate(array: Array, /, axis: int = 0, dtype: Any = None) -> Array:
    return np.cumprod(array, axis, dtype)


@composite(np.nancumsum)
def nancumsum(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
    return np.cumsum(np.where(np.isnan(a), 0, a), axis, dtype)


@composite(np.nancumprod)
def nancumprod(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
    return np.cumprod(np.where(np.isnan(a), 1, a), axis, dtype)


def one_thick(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return tuple([1 if i == axis % len(shape) else length for i, length in enumerate(shape)])


def cumulative(running: Any, identity: int, x: Array, axis: int | None, dtype: Any, include_initial: bool) -> Array:
    if axis is None and np.ndim(x) > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    totals, axis = running(x, axis, dtype), 0 if axis is None else axis
    if not include_initial:
        return totals
    return np.concatenate([np.full(one_thick(totals.shape, axis), identity, totals.dtype), totals], axis)


if hasattr(np, "cumulative_sum"):  # NumPy 2.1

    @composite(np.cumulative_sum)
    def cumulative_sum(x: Array, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Array:
        return cumulative(np.cumsum, 0, x, axis, dtype, include_initial)

    @composite(np.cumulative_prod)
    def cumulative_prod(x: Array, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Array:
        return cumulative(np.cumprod, 1, x, axis, dtype, include_initial)


@helper
def running_shares(rows: Array, extremes: Array) -> Array:
    """Each row's share in the running extreme when it arrives: 1 for a record, 1 / n for the nth of a tie, else 0."""
    ties = (rows == extremes).astype(extremes.real.dtype)
    unbroken = (extremes == previous_rows(extremes, 0)).astype(ties.dtype)
    return ties / np.maximum(linear_recurrence(unbroken, ties), 1)


constant(running_shares)


@general(np.maximum.accumulate, np.minimum.accumulate, np.fmax.accumulate, np.fmin.accumulate)
def running_extreme(a: Array, /, axis: int = 0, *, y: Array, da: Array) -> Array:
    share = running_shares(axis_first(a, axis), axis_first(y, axis))
    return axis_back(linear_recurrence(1 - share, chain(axis_first(da, axis), share)), axis)


def running_log_sum(partials: Any, a: Array, axis: int, y: Array, da: Array) -> Array:
    kept, added = partials(previous_rows(axis_first(y, axis), -np.inf), axis_first(a, axis))
    return axis_back(linear_recurrence(kept, chain(axis_first(da, axis), added)), axis)


@general(np.logaddexp.accumulate)
def running_logaddexp(a: Array, /, axis: int = 0, *, y: Array, da: Array) -> Array:
    return running_log_sum(logaddexp, a, axis, y, da)


@general(np.logaddexp2.accumulate)
def running_logaddexp2(a: Array, /, axis: int = 0, *, y: Array, da: Array) -> Array:
    return running_log_sum(logaddexp2, a, axis, y, da)
