"""scipy.integrate: the rules for sampled values."""

import warnings
from typing import Any

import numpy as np
from scipy import integrate

from s2sad.registry import composite
from s2sad.templates import Array


def samples_and_steps(y: Array, x: Array, dx: Array, axis: int) -> Any:
    """Both along the last axis. Without positions the step is dx as it was given."""
    samples = np.moveaxis(np.asarray(y), axis, -1)
    if x is None:
        return samples, dx
    positions = np.asarray(x) if np.ndim(x) == 1 else np.moveaxis(np.asarray(x), axis, -1)
    if np.shape(positions)[-1] != np.shape(samples)[-1]:
        raise ValueError("If given, length of x along axis must be the same as y.")
    return samples, positions[..., 1:] - positions[..., :-1]


def trapezia(y: Array, x: Array, dx: Array, axis: int) -> Array:
    samples, steps = samples_and_steps(y, x, dx, axis)
    if np.ndim(steps) > 1 and x is None:
        steps = np.moveaxis(steps, axis, -1)
    elif np.ndim(steps) == 1 and x is None and np.ndim(samples) > 1:
        steps = np.moveaxis(np.reshape(steps, (1,) * (np.ndim(samples) - 1) + (-1,)), axis, -1)
    return steps * (samples[..., 1:] + samples[..., :-1]) / 2.0


KEEPS_PRECISION = bool(integrate.trapezoid(np.ones(2, np.float32), np.ones(2)).dtype == np.float32)
"""In older versions of SciPy the positions may widen the result."""


@composite(integrate.trapezoid)
def trapezoid(y: Array, x: Array = None, dx: Array = 1.0, axis: int = -1) -> Array:
    return np.sum(trapezia(y, x, dx, axis), -1, np.result_type(np.asarray(y), 1.0) if KEEPS_PRECISION else None)


def running_total(areas: Array, from_zero: bool, axis: int) -> Array:
    totals = np.cumsum(areas, -1)
    if from_zero:
        totals = np.concatenate([np.zeros_like(np.sum(areas, -1, keepdims=True)), totals], -1)
    return np.moveaxis(totals, -1, axis)


@composite(integrate.cumulative_trapezoid)
def cumulative_trapezoid(y: Array, x: Array = None, dx: Array = 1.0, axis: int = -1, initial: Array = None) -> Array:
    if initial is not None and initial != 0:
        raise ValueError("`initial` must be `None` or `0`.")
    return running_total(trapezia(y, x, dx, axis), initial is not None, axis)


def ratio(a: Array, b: Array) -> Array:
    """SciPy takes a quotient to be 0 where two positions coincide."""
    return np.where(b == 0, 0.0, a / np.where(b == 0, 1.0, b))


def under_parabola(near: Array, centre: Array, far: Array, step: Array, other_step: Array) -> Array:
    """The area between `near` and `centre`, under the parabola through all three samples."""
    share, stretch = ratio(step, step + other_step), ratio(step, other_step)
    return step / 6 * ((3 - share) * near + ratio(step + 3 * other_step, other_step) * centre - share * stretch * far)


@composite(integrate.simpson)
def simpson(y: Array, x: Array = None, *, dx: Array = 1.0, axis: int = -1) -> Array:
    samples, steps = samples_and_steps(y, x, dx, axis)
    count = np.shape(samples)[-1]
    if count == 2:
        return np.sum(trapezia(y, x, dx, axis), -1)
    stop = count - 1 - (count - 1) % 2
    left, centre, right = samples[..., 0:stop:2], samples[..., 1:stop:2], samples[..., 2 : stop + 1 : 2]
    if x is None:
        area = np.sum(left + 4.0 * centre + right, -1) * (dx / 3.0)
    else:
        steps = steps * np.float64(1)
        first, second = steps[..., 0:stop:2], steps[..., 1:stop:2]
        width = first + second
        ends = (2 - ratio(second, first)) * left + (2 - ratio(first, second)) * right
        area = np.sum(width / 6 * (ends + width * ratio(width, first * second) * centre), -1)
    if count % 2 == 0:
        last, previous = (dx, dx) if x is None else (steps[..., -1], steps[..., -2])
        area += under_parabola(samples[..., -1], samples[..., -2], samples[..., -3], last, previous)
    return area


with warnings.catch_warnings(action="ignore"):
    SIMPSON_IS_REAL = not np.iscomplexobj(integrate.cumulative_simpson(np.ones(3, complex)))
    """Older versions of SciPy drop the imaginary part."""


@composite(integrate.cumulative_simpson, real=SIMPSON_IS_REAL)
def cumulative_simpson(y: Array, *, x: Array = None, dx: Array = 1.0, axis: int = -1, initial: Array = None) -> Array:
    samples, steps = samples_and_steps(y, x, dx, axis)
    count = np.shape(samples)[-1] - 1
    if count < 2:
        areas = trapezia(y, x, dx, axis)
    else:
        if x is None:
            steps = (dx if np.ndim(dx) == 0 else np.moveaxis(dx, axis, -1)) * np.ones(count)
        elif np.any(steps <= 0):
            raise ValueError("Input x must be strictly increasing.")
        # Intervals pair up, and each looks towards its partner. One that is left over looks back.
        i = np.arange(count)
        way = np.where((i % 2 == 0) & (i < count - 1), 1, -1)
        near = i + (way < 0)
        points = samples[..., near], samples[..., near + way], samples[..., near + 2 * way]
        areas = under_parabola(*points, steps, steps[..., i + way])
    totals = running_total(areas, initial is not None, axis)
    return totals if initial is None else totals + initial
