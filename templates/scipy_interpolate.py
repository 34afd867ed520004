"""scipy.interpolate: piecewise polynomials and cubic splines."""

import math
import sys
from typing import Any

import numpy as np
from scipy import interpolate, linalg

from s2sad.registry import composite, constant, helper, no_derivative
from s2sad.templates import Array, object_of
from s2sad.templates.checks import NotDifferentiable


def at_least_double(a: Array) -> Array:
    return np.asarray(a) * np.float64(1)


def real_points(x: Array) -> Array:
    points = np.asarray(x)
    if np.iscomplexobj(points):
        raise NotDifferentiable("the points of an interpolant must be real")
    return np.asarray(points, float)


def for_rows(a: Array, like: Array) -> Array:
    """A vector, shaped to scale the rows of `like`."""
    return a if np.ndim(like) == 1 else np.reshape(a, (-1,) + (1,) * (np.ndim(like) - 1))


def in_place_of_axis(rows: Array, shape: tuple[int, ...], axis: int) -> Array:
    """There is a row for each query point. Put the shape of the queries where the data had its axis."""
    if np.ndim(rows) == 1:
        return np.reshape(rows, shape)
    others = np.shape(rows)[1:]
    return np.reshape(np.moveaxis(rows, 0, axis), others[:axis] + shape + others[axis:])


def interval_of(knots: Array, points: Array) -> Array:
    return np.searchsorted(knots[1:-1], points, "right")


@helper
def power_factors(count: int, nu: int) -> Array:
    """What nu derivatives multiply each of `count` falling powers by."""
    return np.array([math.perm(power, nu) for power in range(count - 1, -1, -1)], float)


constant(power_factors, example=lambda count, nu: np.ones(1))


def horner(c: Array, interval: Array, offset: Array, nu: int) -> Array:
    factors, step = power_factors(len(c), nu), for_rows(offset, c[0])
    value = factors[0] * c[0, interval]
    for j in range(1, len(c) - nu):
        value = value * step + factors[j] * c[j, interval]
    return value


@helper
def polynomial_by_scipy(c: Array, x: Array, extrapolate: Any, axis: int) -> Any:
    return interpolate.PPoly.construct_fast(np.ascontiguousarray(c), np.ascontiguousarray(x), extrapolate, axis)


no_derivative(polynomial_by_scipy)


class Piecewise:
    """Stands for a PPoly: c[j, i] multiplies a falling power of the distance from x[i]."""

    def __init__(self, c: Array, x: Array, extrapolate: Any, axis: int) -> None:
        self.c, self.x, self.axis = c, x, axis
        self.extrapolate = True if extrapolate is None else extrapolate

    def as_original(self) -> Any:
        return polynomial_by_scipy(self.c, self.x, self.extrapolate, self.axis)

    def __getattr__(self, name: str) -> Any:
        """Whatever has no formula here is SciPy's, and is refused if the polynomial varies."""
        if name == "extend":
            raise NotDifferentiable("extending a piecewise polynomial in place is not differentiated")
        return getattr(self.as_original(), name)

    def __call__(self, x: Array, nu: int = 0, extrapolate: Any = None) -> Array:
        mode, queries = self.extrapolate if extrapolate is None else extrapolate, real_points(x)
        points, start, end = np.ravel(queries), self.x[0], self.x[-1]
        if mode == "periodic":
            points = start + (points - start) % (end - start)
        interval = interval_of(self.x, points)
        rows = horner(self.c, interval, points - self.x[interval], nu)
        if not mode:
            rows = np.where(for_rows((points >= start) & (points <= end), rows), rows, np.nan)
        return in_place_of_axis(rows, np.shape(queries), self.axis)

    def derivative(self, nu: int = 1) -> Any:
        return Piecewise(self.shifted(nu), self.x, self.mode_after(nu), self.axis)

    def antiderivative(self, nu: int = 1) -> Any:
        return self.derivative(-nu)

    def mode_after(self, nu: int) -> Any:
        """An antiderivative is not periodic."""
        return False if self.extrapolate == "periodic" and nu < 0 else self.extrapolate

    def shifted(self, nu: int) -> Array:
        """The coefficients after nu derivatives, or after -nu integrals from the first knot."""
        c = self.c
        if nu >= 0:
            return (for_rows(power_factors(len(c), nu), c) * c)[: max(len(c) - nu, 1)]
        for _ in range(-nu):
            raised = c / for_rows(np.arange(len(c), 0, -1), c)
            steps = self.x[1:] - self.x[:-1]
            areas = for_rows(steps, c[0]) * horner(raised, np.arange(len(steps)), steps, 0)
            starts = np.concatenate([np.zeros_like(areas[:1]), np.cumsum(areas[:-1], 0)])
            c = np.concatenate([raised, starts[None]])
        return c

    def integrate(self, a: Array, b: Array, extrapolate: Any = None) -> Array:
        mode = self.extrapolate if extrapolate is None else extrapolate
        primitive = Piecewise(self.shifted(-1), self.x, mode, self.axis)
        area = primitive(b) - primitive(a)
        if mode == "periodic":
            start, end = self.x[0], self.x[-1]
            area = area + ((b - start) // (end - start) - (a - start) // (end - start)) * primitive(end, 0, True)
        return np.asarray(area)


def is_ascending_ppoly(self: Any, **others: Any) -> bool:
    polynomial = object_of(self)
    of_cupy = sys.modules.get("cupyx.scipy.interpolate", interpolate).PPoly
    return isinstance(polynomial, interpolate.PPoly | of_cupy) and bool(polynomial.x[0] < polynomial.x[-1])


def stand_in(polynomial: Any) -> Any:
    """For one that was made outside the differentiated function."""
    c, x = polynomial.c, polynomial.x
    if x[0] > x[-1]:
        raise NotDifferentiable("this piecewise polynomial has descending knots")
    return Piecewise(c, x, polynomial.extrapolate, 0 if np.ndim(c) == 2 else polynomial.axis)


@composite(interpolate.PPoly.__call__, when=is_ascending_ppoly)
def evaluate(self: Any, x: Array, nu: int = 0, extrapolate: Any = None) -> Array:
    return stand_in(self)(x, nu, extrapolate)


@composite(interpolate.PPoly.derivative, when=is_ascending_ppoly)
def derivative(self: Any, nu: int = 1) -> Any:
    return stand_in(self).derivative(nu)


@composite(interpolate.PPoly.antiderivative, when=is_ascending_ppoly)
def antiderivative(self: Any, nu: int = 1) -> Any:
    return stand_in(self).antiderivative(nu)


@composite(interpolate.PPoly.integrate, when=is_ascending_ppoly)
def integrate(self: Any, a: Array, b: Array, extrapolate: Any = None) -> Array:
    return stand_in(self).integrate(a, b, extrapolate)


class Data:
    """Knots and values, with the steps and the slopes of the chords between them. The rows are the first axis."""

    def __init__(self, x: Array, y: Array, axis: int) -> None:
        self.x, values = np.array(real_points(x)), at_least_double(y)
        self.y, self.axis = np.moveaxis(values, axis, 0), axis % np.ndim(values)
        if np.ndim(self.x) != 1 or len(self.x) < 2 or len(self.x) != len(self.y):
            raise ValueError("`x` must be a vector of at least 2 elements, as long as `y` is along `axis`.")
        if not (np.all(np.isfinite(self.x)) and np.all(np.isfinite(self.y))):
            raise ValueError("`x` and `y` must contain only finite values.")
        if np.any(self.x[1:] <= self.x[:-1]):
            raise ValueError("`x` must be strictly increasing sequence.")
        self.widths = self.x[1:] - self.x[:-1]
        self.steps = for_rows(self.widths, self.y)
        self.chords = (self.y[1:] - self.y[:-1]) / self.steps

    def cubic(self, slopes: Array, extrapolate: Any) -> Any:
        early, late = (self.chords - slopes[:-1]) / self.steps, (slopes[1:] - self.chords) / self.steps
        c = np.stack([(late - early) / self.steps, 2 * early - late, slopes[:-1], self.y[:-1]])
        return Piecewise(c, self.x, extrapolate, self.axis)


@composite(interpolate.CubicHermiteSpline)
def hermite_spline(x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Any = None) -> Any:
    return Data(x, y, axis).cubic(np.moveaxis(at_least_double(dydx), axis, 0), extrapolate)


def end_equation(condition: Any, h: Array, chords: Array, outward: int, both_free: bool) -> Any:
    """The factors of the end slope and of its neighbour, and their sum. The arrays start at this end."""
    if isinstance(condition, str) and condition == "not-a-knot":
        if len(h) == 1:
            return 1.0, 0.0, chords[0]
        if len(h) == 2 and both_free:
            return 1.0, 1.0, 2 * chords[0]
        return h[1], h[0] + h[1], ((3 * h[0] + 2 * h[1]) * h[1] * chords[0] + h[0] ** 2 * chords[1]) / (h[0] + h[1])
    if isinstance(condition, str):
        if condition not in ("clamped", "natural"):
            raise ValueError("this bc_type is not allowed")
        return end_equation((1 if condition == "clamped" else 2, 0.0), h, chords, outward, both_free)
    order, value = condition
    if order == 1:
        return 1.0, 0.0, np.zeros_like(chords[0]) + value
    if order != 2:
        raise ValueError("The specified derivative order must be 1 or 2.")
    return 2.0, 1.0, 3 * chords[0] + outward * h[0] / 2 * np.asarray(value)


def smooth_slopes(h: Array, chords: Array, first: Any, last: Any) -> Array:
    """The slopes at the knots that make the second derivative continuous."""
    steps = for_rows(h, chords)
    inner = 3 * (steps[1:] * chords[:-1] + steps[:-1] * chords[1:])
    sums = np.concatenate([np.expand_dims(first[2], 0), inner, np.expand_dims(last[2], 0)])
    bands = np.zeros((3, len(h) + 1))
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    bands[1, 0], bands[0, 1], bands[1, -1], bands[2, -2] = first[0], first[1], last[0], last[1]
    return np.reshape(linalg.solve_banded((1, 1), bands, np.reshape(sums, (len(sums), -1))), np.shape(sums))


def periodic_slopes(data: Any) -> Array:
    """A spline with flat ends, plus so much of one with unit end slopes that the ends join smoothly."""
    if not np.allclose(data.y[0], data.y[-1], rtol=1e-15, atol=1e-15):
        raise ValueError("The first and last `y` point must be identical when bc_type='periodic'.")
    h, chords = data.widths, data.chords
    level, tilted = (1.0, 0.0, np.zeros_like(chords[0])), (1.0, 0.0, 1.0)
    flat, unit = smooth_slopes(h, chords, level, level), smooth_slopes(h, np.zeros_like(h), tilted, tilted)
    mismatch = h[0] * (3 * chords[-1] - flat[-2]) + h[-1] * (3 * chords[0] - flat[1])
    return flat + for_rows(unit, flat) * mismatch / (h[0] * (2 + unit[-2]) + h[-1] * (2 + unit[1]))


@composite(interpolate.CubicSpline)
def cubic_spline(x: Array, y: Array, axis: int = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None) -> Any:
    data = Data(x, y, axis)
    if isinstance(bc_type, str) and bc_type == "periodic":
        return data.cubic(periodic_slopes(data), "periodic" if extrapolate is None else extrapolate)
    start, end = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
    both_free = isinstance(start, str) and isinstance(end, str) and start == end
    first = end_equation(start, data.widths, data.chords, -1, both_free)
    last = end_equation(end, data.widths[::-1], data.chords[::-1], 1, both_free)
    return data.cubic(smooth_slopes(data.widths, data.chords, first, last), extrapolate)


def monotone_end_slope(h: Array, chords: Array) -> Array:
    """The slope of the parabola through three points, limited so that the end does not overshoot."""
    near, far = chords[:1], chords[1:2]
    slope = near + h[0] / (h[0] + h[1]) * (near - far)
    limited = np.where((np.sign(near) != np.sign(far)) & (np.abs(slope) > 3 * np.abs(near)), 3 * near, slope)
    return np.where(np.sign(slope) == np.sign(near), limited, 0.0)


@composite(interpolate.PchipInterpolator, real=True)
def monotone_spline(x: Array, y: Array, axis: int = 0, extrapolate: Any = None) -> Any:
    data = Data(x, y, axis)
    h, chords = data.steps, data.chords
    if len(h) == 1:
        slopes = np.concatenate([chords, chords])
    else:
        before, after = chords[:-1], chords[1:]
        steady = np.sign(before) * np.sign(after) > 0
        weighted = np.where(steady, (2 * h[1:] + h[:-1]) * after + (h[1:] + 2 * h[:-1]) * before, 1.0)
        inner = np.where(steady, 3 * (h[1:] + h[:-1]) * before * after / weighted, 0.0)
        slopes = np.concatenate([monotone_end_slope(h, chords), inner, monotone_end_slope(h[::-1], chords[::-1])])
    return data.cubic(slopes, extrapolate)
