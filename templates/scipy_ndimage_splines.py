"""scipy.ndimage: sampling an array between its elements with B-splines."""

from typing import Any

import numpy as np
from scipy import ndimage

from s2sad.registry import composite, constant, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.scipy_ndimage import chosen_axes, for_axis
from s2sad.templates.scipy_ndimage_windows import along_axis, with_border

MARGIN = 12
"""SciPy extends an array by this much before it fits a spline, in the modes that have no exact boundary."""


@helper
def tap_weights(fraction: Array, order: int, nu: int) -> Array:
    """The weight of each of the order + 1 elements around a point, differentiated nu times."""
    weights = np.full((1, len(fraction)), float(nu <= order))
    for degree in range(1, order + 1):
        left, right = np.pad(weights, [(1, 0), (0, 0)]), np.pad(weights, [(0, 1), (0, 0)])
        distance = np.arange(1, degree + 2)[:, None] - fraction
        weights = left - right if degree > order - nu else ((degree + 1 - distance) * left + distance * right) / degree
    return weights


@general(tap_weights)
def tap_weights_tangent(fraction: Array, order: int, nu: int, *, dfraction: Array) -> Array:
    return tap_weights(fraction, order, nu + 1) * dfraction


@helper
def element_at(positions: Array, length: int, mode: str) -> Array:
    """Which element a whole position stands for. In the mode "grid-constant" that may be none, which is -1."""
    positions = positions.astype(np.intp)
    if mode == "nearest":
        return np.clip(positions, 0, length - 1)
    if mode == "grid-constant":
        return np.where((positions >= 0) & (positions < length), positions, -1)
    if mode == "grid-wrap":
        return positions % length
    repeats_edge = mode in ("reflect", "grid-mirror")
    period = 2 * length if repeats_edge else max(2 * length - 2, 1)
    return np.minimum(positions % period, period - repeats_edge - positions % period)


@helper
def fitting_matrix(length: int, order: int, mode: str) -> Array:
    return ndimage.spline_filter1d(np.eye(length), order, 1, mode=mode)


constant(element_at, example=lambda positions, length, mode: positions.astype(np.intp))
constant(fitting_matrix, example=lambda length, order, mode: np.eye(1))


def spline_coefficients(a: Array, order: int, mode: str, margin: int, cval: Array) -> Array:
    margins = (margin,) * np.ndim(a)
    a = with_border(a * np.float64(1), margins, margins, mode, cval)
    for axis in chosen_axes(a, None):
        a = np.moveaxis(np.moveaxis(a, axis, -1) @ fitting_matrix(np.shape(a)[axis], order, mode), -1, axis)
    return a


def sampled(c: Array, points: Array, order: int, mode: str, cval: Array, slope_axis: int | None) -> Array:
    """The spline with the coefficients c, or its slope along one axis. Each column of `points` is one point."""
    flat, weights, present = np.zeros((1, 1), np.intp), np.ones((1, 1)), np.ones((1, 1), bool)
    rows = (-1, np.shape(points)[1])
    for axis in chosen_axes(c, None):
        shifted = points[axis] - (order - 1) / 2
        start, length = np.floor(shifted), np.shape(c)[axis]
        if mode == "constant" and order == 1:
            start = np.minimum(start, length - 2)  # on the last element, the slope is the one inside the array
        index = element_at(start + np.arange(order + 1)[:, None], length, mode)
        taps = tap_weights(shifted - start, order, int(axis == slope_axis))
        flat, weights = np.reshape(flat[:, None] * length + index, rows), np.reshape(weights[:, None] * taps, rows)
        present = np.reshape(present[:, None] & (index >= 0), rows)
    values = np.where(present, np.ravel(c)[np.where(present, flat, 0)], 0.0 if cval is None else cval)
    return np.sum(chain(weights, values), 0)


def has_formula(output: Any = None, mode: Any = "constant", **others: Any) -> bool:
    """The old mode "wrap" overlaps the two ends."""
    return output is None and isinstance(mode, str) and mode != "wrap"


def example_of_sampling(input: Array, coordinates: Array, *others: Any, **options: Any) -> Array:
    return np.ones(np.shape(coordinates)[1:], input.dtype)


@general(ndimage.map_coordinates, wrt=("input", "coordinates"), when=has_formula, example=example_of_sampling)
def map_coordinates(
    input: Array,
    coordinates: Array,
    output: None = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    y: Array,
    dinput: Array = None,
    dcoordinates: Array = None,
) -> Array:
    fits = prefilter and order > 1
    margin = MARGIN if fits and mode in ("nearest", "grid-constant") else 0
    points = np.reshape(coordinates, (np.ndim(input), -1)) + np.float64(margin)
    terms = []
    if dinput is not None:
        dc = spline_coefficients(dinput, order, mode, margin, None) if fits else dinput * np.float64(1)
        terms.append(sampled(dc, points, order, mode, None, None))
    if dcoordinates is not None:
        c = spline_coefficients(input, order, mode, margin, cval) if fits else input * np.float64(1)
        terms += [
            chain(np.ravel(dcoordinates[axis]), sampled(c, points, order, mode, cval, axis))
            for axis in chosen_axes(input, None)
        ]
    tangent: Array = sum(terms)
    if mode == "constant":
        tangent = np.where(np.all((points >= 0) & (points <= np.array(np.shape(input))[:, None] - 1), 0), tangent, 0.0)
    return np.reshape(tangent, np.shape(y))


def grid(axes: list[Array], like: Array) -> Array:
    return np.stack(np.broadcast_arrays(*[along_axis(points, i, like) for i, points in enumerate(axes)]))


@composite(ndimage.shift, when=has_formula)
def shift(
    input: Array,
    shift: Any,
    output: None = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Array:
    axes = chosen_axes(input, None)
    points = grid([np.arange(np.shape(input)[i]) - np.float64(for_axis(shift, i, axes)) for i in axes], input)
    return ndimage.map_coordinates(input, points, None, order, mode, cval, prefilter)


def zoomed_points(length: int, factor: float, grid_mode: bool) -> Array:
    count = round(length * factor)
    if grid_mode:
        return (np.arange(count) + 0.5) * (length / count) - 0.5
    return np.arange(count) * ((length - 1) / max(count - 1, 1))


@composite(ndimage.zoom, when=has_formula, real=True)
def zoom(
    input: Array,
    zoom: Any,
    output: None = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    axes = chosen_axes(input, None)
    points = grid([zoomed_points(np.shape(input)[i], for_axis(zoom, i, axes), grid_mode) for i in axes], input)
    return ndimage.map_coordinates(input, points, None, order, mode, cval, prefilter)


@composite(ndimage.affine_transform, when=has_formula)
def affine_transform(
    input: Array,
    matrix: Array,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: None = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Array:
    axes, shape = chosen_axes(input, None), np.shape(input) if output_shape is None else output_shape
    matrix = np.diag(np.asarray(matrix, float)) if np.ndim(matrix) == 1 else np.asarray(matrix, float)
    start = matrix[: len(axes), -1] if np.shape(matrix)[1] > len(axes) else np.zeros(len(axes)) + np.asarray(offset)
    steps = [along_axis(np.arange(shape[j]), j, input) for j in axes]
    points = np.stack([sum([matrix[i, j] * steps[j] for j in axes], start[i]) for i in axes])
    return ndimage.map_coordinates(input, points, None, order, mode, cval, prefilter)
