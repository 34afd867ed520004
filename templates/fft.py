"""Discrete Fourier transforms.

The adjoint of a transform is its inverse under the opposite norm, cut or padded back to the shape of the input.
"""

from typing import Any

import numpy as np

from s2sad.registry import Function, composite, constant, general, helper, linear
from s2sad.templates import Array, Shape
from s2sad.templates.checks import NotDifferentiable

Norm = str | None
OPPOSITE_NORM: dict[Norm, Any] = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}
LAST_TWO = (-2, -1)


@helper
def resized(a: Array, shape: Shape) -> Array:
    """Each axis cut, or padded with zeros, at its end."""
    common = tuple(slice(min(old, new)) for old, new in zip(a.shape, shape, strict=True))
    result = np.zeros_like(a, shape=shape)
    result[common] = a[common]
    return result


@linear(resized, example=lambda a, shape: a)
def resized_adjoint(a: Array, shape: Shape, *, dy: Array) -> Array:
    return resized(dy, a.shape)


@helper
def scale_paired(half: Array, factor: float, n: int, axis: int) -> Array:
    """Scale the terms that stand for two frequencies, in half the spectrum of n real numbers."""
    result = half.copy()
    np.moveaxis(result, axis, 0)[1 : (n + 1) // 2] *= factor
    return result


@linear(scale_paired, example=lambda half, *others: half)
def scale_paired_adjoint(half: Array, factor: float, n: int, axis: int, *, dy: Array) -> Array:
    return scale_paired(dy, factor, n, axis)


@helper
def transformed_axes(ndim: int, s: Any, axes: Any) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(0 if s is None else ndim - np.size(s), ndim))
    found = tuple(int(axis) % ndim for axis in (axes if np.ndim(axes) else [axes]))
    if len(set(found)) < len(found):
        raise NotDifferentiable("this transforms an axis twice in one call")
    return found


@helper
def transformed_lengths(shape: Shape, s: Any, axes: tuple[int, ...]) -> tuple[int, ...]:
    wanted = [None] * len(axes) if s is None else s if np.ndim(s) else [s]
    return tuple(shape[axis] if n in (None, -1) else int(n) for n, axis in zip(wanted, axes, strict=True))


constant(
    transformed_axes,
    example=lambda ndim, s, axes: transformed_axes(ndim, s, None if axes is None else range(np.size(axes))),
)
constant(transformed_lengths, example=lambda shape, s, axes: (1,) * len(axes))


def restored(d: Array, a: Array, n: Any) -> Array:
    return d if n is None else resized(d, a.shape)


def complex_adjoint(inverse: Any, a: Array, n: Any, axis: int, norm: Norm, dy: Array) -> Array:
    if axis == -1:
        return restored(inverse(dy, norm=OPPOSITE_NORM[norm]), a, n)
    return restored(inverse(dy, axis=axis, norm=OPPOSITE_NORM[norm]), a, n)


def complex_nd_adjoint(inverse: Any, a: Array, s: Any, axes: Any, norm: Norm, dy: Array) -> Array:
    axes = axes if s is None else transformed_axes(a.ndim, s, axes)
    return restored(inverse(dy, axes=axes, norm=OPPOSITE_NORM[norm]), a, s)


def to_half_adjoint(inverse: Any, a: Array, n: Any, axis: int, norm: Norm, dy: Array) -> Array:
    length = a.shape[axis] if n is None else n
    return restored(inverse(scale_paired(dy, 0.5, length, axis), length, axis, OPPOSITE_NORM[norm]), a, n)


def to_half_nd_adjoint(inverse: Any, a: Array, s: Any, axes: Any, norm: Norm, dy: Array) -> Array:
    axes = transformed_axes(a.ndim, s, axes)
    lengths = transformed_lengths(a.shape, s, axes)
    return restored(inverse(scale_paired(dy, 0.5, lengths[-1], axes[-1]), lengths, axes, OPPOSITE_NORM[norm]), a, s)


def from_half_adjoint(inverse: Any, a: Array, n: Any, axis: int, norm: Norm, dy: Array) -> Array:
    return restored(scale_paired(inverse(dy, None, axis, OPPOSITE_NORM[norm]), 2, dy.shape[axis], axis), a, n)


def from_half_nd_adjoint(inverse: Any, a: Array, s: Any, axes: Any, norm: Norm, dy: Array) -> Array:
    axes = transformed_axes(a.ndim, s, axes)
    half = inverse(dy, None, axes, OPPOSITE_NORM[norm])
    return restored(scale_paired(half, 2, dy.shape[axes[-1]], axes[-1]), a, s)


def example_of(dtype_like: Any) -> Any:
    """A transform keeps the rank, whatever its lengths and axes are."""

    def example(*args: Any, **options: Any) -> Array:
        a: Any = args[0] if args else options.get("a", options.get("x"))
        return np.ones((1,) * np.ndim(a), dtype_like(np.ones(2, np.result_type(a))).dtype)

    return example


COMPLEX, REAL = example_of(np.fft.fft), example_of(np.fft.irfft)
FAMILIES = [
    ("fft", "ifft", complex_adjoint, complex_nd_adjoint, COMPLEX),
    ("ifft", "fft", complex_adjoint, complex_nd_adjoint, COMPLEX),
    ("rfft", "irfft", to_half_adjoint, to_half_nd_adjoint, COMPLEX),
    ("irfft", "rfft", from_half_adjoint, from_half_nd_adjoint, REAL),
]
"""The name of a transform and of its inverse, its adjoints over one axis and over several, and its example."""


def register_families(module: Any, over_one_axis: Function, over_axes: Function) -> None:
    for name, inverse, adjoint, nd_adjoint, example in FAMILIES:
        linear(getattr(module, name), example=example)(over_one_axis(adjoint, getattr(module, inverse)))
        for suffix, default_axes in (("2", LAST_TWO), ("n", None)):
            formula = over_axes(nd_adjoint, getattr(module, inverse + suffix), default_axes)
            linear(getattr(module, name + suffix), example=example)(formula)


def over_one_axis(adjoint: Function, inverse: Function) -> Function:
    def transform(a: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, dy: Array) -> Array:
        return adjoint(inverse, a, n, axis, norm, dy)

    return transform


def over_axes(adjoint: Function, inverse: Function, default_axes: Any) -> Function:
    def transform(a: Array, s: Any = None, axes: Any = default_axes, norm: Norm = None, *, dy: Array) -> Array:
        return adjoint(inverse, a, s, axes, norm, dy)

    return transform


register_families(np.fft, over_one_axis, over_axes)


@composite(np.fft.hfft)
def hfft(a: Array, n: Any = None, axis: int = -1, norm: Norm = None) -> Array:
    return np.fft.irfft(np.conjugate(a), n, axis, OPPOSITE_NORM[norm])


@composite(np.fft.ihfft)
def ihfft(a: Array, n: Any = None, axis: int = -1, norm: Norm = None) -> Array:
    return np.conjugate(np.fft.rfft(a, n, axis, OPPOSITE_NORM[norm]))


@linear(np.fft.fftshift, example=lambda x, axes=None: np.asarray(x))
def fftshift(x: Array, axes: Any = None, *, dy: Array) -> Array:
    return np.fft.ifftshift(dy) if axes is None else np.fft.ifftshift(dy, axes)


@linear(np.fft.ifftshift, example=lambda x, axes=None: np.asarray(x))
def ifftshift(x: Array, axes: Any = None, *, dy: Array) -> Array:
    return np.fft.fftshift(dy) if axes is None else np.fft.fftshift(dy, axes)


@general(np.fft.fftfreq, np.fft.rfftfreq, wrt=("d",))
def frequencies(n: int, d: Array = 1.0, device: Any = None, *, y: Array, dd: Array) -> Array:
    return y * (-dd / d)
