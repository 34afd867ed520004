"""Differences, integrals, interpolation and convolution of samples."""

from typing import Any

import numpy as np

from s2sad.registry import composite, constant, elementwise, general, helper, linear, multilinear
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import chain
from s2sad.templates.checks import namespace
from s2sad.templates.scans import one_thick


@helper
def diff_transpose(dy: Array, shape: Shape, axis: int) -> Array:
    total = np.zeros_like(dy, shape=shape)
    rows, differences = total.swapaxes(0, axis), dy.swapaxes(0, axis)
    rows[1:] = differences
    rows[:-1] -= differences
    return total


@linear(diff_transpose, example=lambda dy, shape, axis: dy)
def diff_transpose_adjoint(differences: Array, shape: Shape, axis: int, *, dy: Array) -> Array:
    return np.diff(dy, axis=axis)


def of_first_order(n: Any = 1, **others: Any) -> bool:
    return isinstance(n, int) and n == 1


@linear(np.diff, when=of_first_order)
def diff(a: Array, n: int = 1, axis: int = -1, *, dy: Array) -> Array:
    return diff_transpose(dy, np.shape(a), axis)


def as_border(values: Array, a: Array, axis: int) -> Array:
    values = np.asarray(values)
    return np.broadcast_to(values, one_thick(a.shape, axis)) if values.ndim == 0 else values


@composite(np.diff)
def repeated_diff(a: Array, n: int = 1, axis: int = -1, prepend: Array = None, append: Array = None) -> Array:
    if n < 0:
        raise ValueError("order must be non-negative")
    if n == 0:
        return a
    a = np.asarray(a)
    if prepend is not None or append is not None:
        before = () if prepend is None else (as_border(prepend, a, axis),)
        after = () if append is None else (as_border(append, a, axis),)
        a = np.concatenate((*before, a, *after), axis)
    for _ in range(n):
        a = np.diff(a, axis=axis)
    return a


@composite(np.ediff1d)
def ediff1d(ary: Array, to_end: Array = None, to_begin: Array = None) -> Array:
    flat = np.ravel(ary)
    differences = flat[1:] - flat[:-1]
    if to_begin is None and to_end is None:
        return differences
    before = () if to_begin is None else (np.ravel(to_begin),)
    after = () if to_end is None else (np.ravel(to_end),)
    joined = np.concatenate((*before, differences, *after))
    if not np.can_cast(joined.dtype, flat.dtype, "same_kind"):
        raise TypeError("dtype of `to_begin` and `to_end` must be compatible with `ary` under the `same_kind` rule.")
    return np.asarray(joined, flat.dtype)


def axis_last(a: Array, axis: int) -> Array:
    return a if a.ndim == 1 or axis in (-1, a.ndim - 1) else np.swapaxes(a, axis, -1)


def as_inexact(a: Array) -> Array:
    return np.asarray(a, np.result_type(np.asarray(a), 1.0))


def slopes(f: Array, spacing: Array, edge_order: int) -> Array:
    """Along the last axis. Each is the slope of the parabola through three neighbours, or of a line through two."""
    if edge_order > 2 or f.shape[-1] <= edge_order:
        raise ValueError("a gradient needs an edge_order of at most 2, and at least edge_order + 1 elements")
    if np.ndim(spacing) == 0:
        inner = (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
        first, last = (f[..., 1:2] - f[..., :1]) / spacing, (f[..., -1:] - f[..., -2:-1]) / spacing
    else:
        if np.ndim(spacing) != 1 or len(spacing) != f.shape[-1]:
            raise ValueError("distances must be scalars, or 1d and as long as the corresponding dimension")
        steps = np.diff(as_inexact(spacing))
        secants = np.diff(f) / steps
        inner = (steps[1:] * secants[..., :-1] + steps[:-1] * secants[..., 1:]) / (steps[1:] + steps[:-1])
        first, last = secants[..., :1], secants[..., -1:]
    if edge_order != 1:
        first, last = 2 * first - inner[..., :1], 2 * last - inner[..., -1:]
    return np.asarray(np.concatenate((first, inner, last), -1), f.dtype)


@composite(np.gradient)
def gradient(f: Array, *varargs: Array, axis: Any = None, edge_order: int = 1) -> Array:
    f = as_inexact(f)
    axes = tuple(range(f.ndim)) if axis is None else tuple(axis) if isinstance(axis, tuple | list) else (axis,)
    spacings = varargs if len(varargs) > 0 else (1.0,)
    spacings = spacings * len(axes) if len(spacings) == 1 and np.ndim(spacings[0]) == 0 else spacings
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    results = [axis_last(slopes(axis_last(f, i), h, edge_order), i) for i, h in zip(axes, spacings, strict=True)]
    return results[0] if len(axes) == 1 else tuple(results)


@composite(np.trapezoid, *([vars(np)["trapz"]] if "trapz" in vars(np) else []))
def trapezoid(y: Array, x: Array = None, dx: Array = 1.0, axis: int = -1) -> Array:
    y = np.asarray(y)
    rows = axis_last(y, axis)
    heights = axis_last(rows[..., 1:] + rows[..., :-1], axis)
    if x is None:
        widths = dx
    elif np.ndim(x) == 1:
        widths = np.diff(x) if y.ndim == 1 else axis_last(np.diff(x)[(None,) * (y.ndim - 1)], axis)
    else:
        widths = np.diff(x, axis=axis)
    return np.sum(widths * heights / 2.0, axis)


@helper
def enclosing_knots(x: Array, knots: Array) -> tuple[Array, Array]:
    """The knots on either side of each point. Beyond an end both are that end; on an end the point counts as inside."""
    last = len(knots) - 1
    if namespace(knots) is np and (knots[1:] < knots[:-1]).any():
        # Among knots that are out of order, only NumPy's own search finds the ones that it used.
        after = np.floor(np.fmin(np.interp(x, knots, np.arange(last + 1), -1), last)).astype(np.intp) + 1
    else:
        after = np.searchsorted(knots, x, "right") - ((x == knots[last]) & (knots[last - 1] < knots[last]))
    return np.maximum(after - 1, 0), np.minimum(after, last)


constant(enclosing_knots)


def not_periodic(period: Any = None, **others: Any) -> bool:
    return period is None


@general(np.interp, wrt=("x", "xp", "fp", "left", "right"), when=not_periodic)
def interp(
    x: Array,
    xp: Array,
    fp: Array,
    left: Array = None,
    right: Array = None,
    period: None = None,
    *,
    dx: Array = None,
    dxp: Array = None,
    dfp: Array = None,
    dleft: Array = None,
    dright: Array = None,
) -> Array:
    lower, upper = enclosing_knots(x, xp)
    knots, values = as_inexact(xp), as_inexact(fp)
    # Beyond the ends the line is flat, as if its segment had no end.
    scale = 1 / np.where(lower == upper, np.inf, knots[upper] - knots[lower])
    share, slope = chain(x - knots[lower], scale), chain(values[upper] - values[lower], scale)
    tangent = 0 if dx is None else chain(dx, slope)
    if dxp is not None:
        tangent = tangent - chain(dxp[lower] * (1 - share) + dxp[upper] * share, slope)
    if dfp is not None:
        tangent = tangent + dfp[lower] * (1 - share) + dfp[upper] * share
    if left is not None:
        tangent = np.where((x < xp[0]) & (x <= xp[-1]), 0 if dleft is None else dleft, tangent)[()]
    if right is not None:
        tangent = np.where(x > xp[-1], 0 if dright is None else dright, tangent)[()]
    return tangent


@composite(np.interp)
def periodic_interp(x: Array, xp: Array, fp: Array, left: Array = None, right: Array = None, period: Any = 0) -> Array:
    if period == 0:
        raise ValueError("period must be a non-zero value")
    period = abs(period)
    knots = np.asarray(xp, np.float64) % period
    order = np.argsort(knots)
    knots, values = knots[order], np.asarray(fp)[order]
    knots = np.concatenate((knots[-1:] - period, knots, knots[:1] + period))
    return np.interp(np.asarray(x, np.float64) % period, knots, np.concatenate((values[-1:], values, values[:1])))


def as_vector(a: Array) -> Array:
    return a if np.ndim(a) == 1 else np.ravel(a)


@multilinear(np.convolve)
def convolve(a: Array, v: Array, mode: str = "full", *, dy: Array) -> Array:
    if mode != "full":
        cut = np.size(a) + np.size(v) - 1 - len(dy)
        dy = np.concatenate((np.zeros(cut // 2, dy.dtype), dy, np.zeros(cut - cut // 2, dy.dtype)))
    da, dv = np.convolve(dy, as_vector(v)[::-1], "valid"), np.convolve(dy, as_vector(a)[::-1], "valid")
    return da if np.ndim(a) else da[0], dv if np.ndim(v) else dv[0]


@composite(np.correlate)
def correlate(a: Array, v: Array, mode: Any = "valid") -> Array:
    a, v = np.asarray(a), np.asarray(v).conj()
    # An even kernel has no middle, and NumPy rounds the other way when it is the first argument.
    if mode in ("same", 1) and len(a) < len(v):
        return np.convolve(a[::-1], v, mode)[::-1]
    return np.convolve(a, v[::-1], mode)


@elementwise(np.unwrap, wrt=("p", "period"), inert=("discont",))
def unwrap(p: Array, discont: Array = None, axis: int = -1, *, period: Array = 2 * np.pi, y: Array) -> Array:
    return 1, np.rint((y - p) / period)
