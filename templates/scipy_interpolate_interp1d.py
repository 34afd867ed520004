"""scipy.interpolate.interp1d."""

from typing import Any

import numpy as np
from scipy import interpolate, linalg

from s2sad.registry import Aliasing, composite, helper, no_derivative
from s2sad.templates import Array, object_of
from s2sad.templates.buffers import promoted
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.scipy_interpolate import Data, Piecewise, cubic_spline, for_rows, in_place_of_axis, interval_of

KINDS = ("linear", "slinear", 1, "quadratic", 2, "cubic", 3, "nearest", "nearest-up", "previous", "next", "zero", 0)
LOOKUPS = ("linear", "nearest", "nearest-up", "previous", "next")


def inexact(a: Array) -> Array:
    return np.asarray(1.0 * np.asarray(a))


def quadratic_spline(x: Array, y: Array) -> Any:
    """Its knots are midway between the points, and the unknowns are its slopes there."""
    data = Data(x, y, 0)
    h, chords = data.widths, data.chords
    if len(h) < 2:
        raise ValueError("a quadratic spline needs at least 3 points")
    share = h[1:] / (h[:-1] + h[1:])
    bands = np.zeros((3, len(h)))
    bands[1] = 4.0
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = 1 - share[1:], 3 - share[:-1] + share[1:], share[:-1]
    slopes = np.reshape(linalg.solve_banded((1, 1), bands, np.reshape(4 * chords, (len(h), -1))), np.shape(chords))
    bend, half = (slopes[1:] - slopes[:-1]) / (data.steps[:-1] + data.steps[1:]), data.steps[:-1] / 2
    c = np.stack([bend, slopes[:-1], data.y[1:-1] - half * (slopes[:-1] + half * bend)])
    return Piecewise(c, data.x[:-1] + h / 2, True, 0)


@helper
def interpolant_by_scipy(x: Array, y: Array, kind: Any, axis: int, bounds_error: Any, fill_value: Any) -> Any:
    return interpolate.interp1d(x, y, kind, axis, False, bounds_error, fill_value, True)


@helper
def spline_at(t: Array, c: Array, x: Array) -> Array:
    return interpolate.BSpline(t, c, 3)(x)


no_derivative(interpolant_by_scipy, aliasing=Aliasing.SOMETIMES)
no_derivative(spline_at, example=lambda t, c, x: c)


class Interpolant:
    """Stands for an interp1d. `x` is sorted, and `y` has the shape that it was given in."""

    def __init__(self, x: Array, y: Array, kind: Any, axis: int, bounds_error: Any, fill_value: Any) -> None:
        self.x, self.y, self.kind, self.axis = x, y, kind, axis
        self.bounds_error, self.fill_value = bounds_error, fill_value
        fit: Any = cubic_spline if kind in ("cubic", 3) else quadratic_spline if kind in ("quadratic", 2) else None
        self.knots, self.rows = x, np.moveaxis(y, axis, 0)
        self.spline = None if fit is None else fit(x, self.rows)

    def keep_what_scipy_keeps(self) -> None:
        """Of data that it did not copy, SciPy sees later writes only where it has computed nothing beforehand."""
        table = np.reshape(self.rows, (len(self.x), -1))
        if self.kind not in LOOKUPS:
            table = np.ascontiguousarray(table, np.result_type(table, np.float64))
        self.knots = self.x if self.kind == "linear" else np.copy(self.x)
        self.rows = np.reshape(table, self.rows.shape)

    def as_original(self) -> Any:
        return interpolant_by_scipy(self.x, self.y, self.kind, self.axis, self.bounds_error, self.fill_value)

    def rows_at(self, points: Array) -> Array:
        x, y = self.knots, self.rows
        if self.spline is not None:
            return self.spline(points)
        if self.kind in ("linear", "slinear", 1):
            i = interval_of(x, points)
            return y[i] + (y[i + 1] - y[i]) / for_rows(x[i + 1] - x[i], y) * for_rows(points - x[i], y)
        if self.kind in ("nearest", "nearest-up"):
            return y[np.searchsorted(x[:-1] / 2 + x[1:] / 2, points, "left" if self.kind == "nearest" else "right")]
        if self.kind == "next":
            return np.where(for_rows(points > x[-1], y), np.nan, y[np.searchsorted(x[:-1], points)])
        rows = y[np.searchsorted(x[1:], points, "right")]
        return np.where(for_rows(points < x[0], y), np.nan, rows) if self.kind == "previous" else rows

    def __call__(self, x: Array) -> Array:
        queries = inexact(x)
        points = np.ravel(queries)
        rows = self.rows_at(points)
        if not isinstance(self.fill_value, str):
            under, over = for_rows(points < self.x[0], rows), for_rows(points > self.x[-1], rows)
            if self.bounds_error and np.any(under | over):
                raise ValueError("A value in x_new is outside the interpolation range.")
            pair = isinstance(self.fill_value, tuple) and len(self.fill_value) == 2
            below, above = self.fill_value if pair else (self.fill_value, self.fill_value)
            dtype = np.result_type(rows)
            rows = np.where(under, np.asarray(below, dtype), np.where(over, np.asarray(above, dtype), rows))
        return in_place_of_axis(rows, np.shape(queries), self.axis)


@composite(interpolate.interp1d, when=lambda kind="linear", **others: kind in KINDS)
def interp1d(
    x: Array,
    y: Array,
    kind: Any = "linear",
    axis: int = -1,
    copy: bool = True,
    bounds_error: bool | None = None,
    fill_value: Any = np.nan,
    assume_sorted: bool = False,
) -> Any:
    shares, extrapolates = assume_sorted and not copy, isinstance(fill_value, str)
    x, y = (np.asarray(x), promoted(np.asarray(y))) if shares else (np.array(x), inexact(y))
    if np.ndim(x) != 1 or len(x) != np.shape(y)[axis]:
        raise ValueError("x and y arrays must be equal in length along interpolation axis.")
    if extrapolates and (bounds_error or fill_value != "extrapolate"):
        raise ValueError("Cannot extrapolate and raise at the same time.")
    if not assume_sorted:
        order = np.argsort(x, kind="stable")
        x, y = x[order], np.take(y, order, axis)
    raises = not extrapolates if bounds_error is None else bounds_error
    interpolant = Interpolant(x, y, kind, axis % np.ndim(y), raises, fill_value)
    if shares:
        interpolant.keep_what_scipy_keeps()
    return interpolant


def is_interp1d(self: Any, **others: Any) -> bool:
    found = object_of(self)
    return type(found) is interpolate.interp1d and (found._kind != "spline" or found._spline.k == 3)


@composite(interpolate.interp1d.__call__, when=is_interp1d)
def evaluate(self: Any, x: Array) -> Array:
    """For one that was made outside the differentiated function."""
    kind, y, axis = self._kind, self.y, 0 if np.ndim(self.y) == 1 else self.axis
    if kind == "spline":
        if self._spline.k != 3:
            raise NotDifferentiable("of the splines of an interp1d that was made elsewhere, only the cubic is followed")
        kind = "cubic"
        if not self.copy:
            rows = spline_at(self._spline.t, self._spline.c, self.x)
            y = np.moveaxis(np.reshape(rows, np.moveaxis(y, axis, 0).shape), 0, axis)
    return Interpolant(self.x, y, kind, axis, self.bounds_error, self._fill_value_orig)(x)
