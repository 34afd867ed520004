"""scipy.signal: convolution and correlation."""

from typing import Any

import numpy as np
from scipy import signal

from s2sad.registry import Function, composite, helper, linear, multilinear
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.scipy_ndimage_windows import reach_after, with_border


@helper
def uncropped(d: Array, first: Shape, second: Shape, axes: Any) -> Array:
    """Every mode keeps the middle of the full convolution of these two shapes. This pads it back with zeros."""
    if not first:
        return np.array(d)
    convolved = range(d.ndim) if axes is None else [axis % d.ndim for axis in ([axes] if np.isscalar(axes) else axes)]
    full = [a + b - 1 if k in convolved else max(a, b) for k, (a, b) in enumerate(zip(first, second, strict=True))]
    missing = [length - kept for length, kept in zip(full, d.shape, strict=True)]
    return np.pad(d, [(count // 2, count - count // 2) for count in missing])


@helper
def middle(a: Array, shape: Shape, first: Shape, second: Shape, axes: Any) -> Array:
    return a[tuple([slice((n - kept) // 2, (n + kept) // 2) for n, kept in zip(a.shape, shape, strict=True)])].copy()


@linear(uncropped, example=lambda d, *others: d)
def uncropped_adjoint(d: Array, first: Shape, second: Shape, axes: Any, *, dy: Array) -> Array:
    return middle(dy, np.shape(d), first, second, axes)


@linear(middle, example=lambda a, *others: a)
def middle_adjoint(a: Array, shape: Shape, first: Shape, second: Shape, axes: Any, *, dy: Array) -> Array:
    return uncropped(dy, first, second, axes)


@multilinear(signal.convolve)
def convolve(in1: Array, in2: Array, mode: str = "full", method: str = "auto", *, dy: Array) -> Array:
    full = uncropped(dy, np.shape(in1), np.shape(in2), None)
    return signal.convolve(full, np.flip(in2), "valid", method), signal.convolve(full, np.flip(in1), "valid", method)


@composite(signal.correlate)
def correlate(in1: Array, in2: Array, mode: str = "full", method: str = "auto") -> Array:
    return signal.convolve(in1, mirrored(in2), mode, method)


def mirrored(kernel: Array) -> Array:
    return np.flip(np.asarray(kernel)).conj()


def register_spectral(function: Function) -> None:
    @multilinear(function)
    def by_fft(in1: Array, in2: Array, mode: str = "full", axes: Any = None, *, dy: Array) -> Array:
        full = uncropped(dy, np.shape(in1), np.shape(in2), axes)
        first, second = (
            function(full, np.flip(in2, axes), "valid", axes),
            function(full, np.flip(in1, axes), "valid", axes),
        )
        return unbroadcast(first, np.shape(in1)), unbroadcast(second, np.shape(in2))


register_spectral(signal.fftconvolve)
register_spectral(signal.oaconvolve)


def zero_border(boundary: str = "fill", fillvalue: Any = 0, **others: Any) -> bool:
    return boundary == "fill" and isinstance(fillvalue, int | float) and fillvalue == 0


@multilinear(signal.convolve2d, when=zero_border)
def convolve2d(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: float = 0, *, dy: Array
) -> Array:
    full = uncropped(dy, np.shape(in1), np.shape(in2), None)
    return signal.convolve2d(full, np.flip(in2), "valid"), signal.convolve2d(full, np.flip(in1), "valid")


@helper
def border_mode(boundary: str) -> str:
    modes = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap"}
    return {**modes, "symm": "reflect", "symmetric": "reflect"}[boundary]


def with_boundary(image: Array, kernel: Array, mode: str, boundary: str, fill: Array, lean: int) -> Array:
    """In the mode "same", `lean` says to which side a kernel of even size reaches further."""
    if mode == "valid":
        return signal.convolve2d(image, kernel, mode)
    if mode not in ("full", "same"):
        raise ValueError("Acceptable mode flags are 'valid', 'same', or 'full'.")
    reach = reach_after(np.shape(kernel))
    before = reach if mode == "full" else ((reach[0] + lean) // 2, (reach[1] + lean) // 2)
    after = reach if mode == "full" else reach_after(np.shape(kernel), before)
    outside = np.asarray(fill, np.result_type(image, kernel))
    return signal.convolve2d(with_border(image, before, after, border_mode(boundary), outside), kernel, "valid")


@composite(signal.convolve2d)
def convolve2d_with_boundary(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Array = 0
) -> Array:
    return with_boundary(np.asarray(in1), np.asarray(in2), mode, boundary, fillvalue, 1)


@composite(signal.correlate2d)
def correlate2d(in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Array = 0) -> Array:
    result = with_boundary(np.asarray(in1), mirrored(in2), mode, boundary, fillvalue, 0)
    # SciPy swaps the two so that the larger comes first, and then conjugates the second.
    swapped = mode == "valid" and np.iscomplexobj(result) and np.size(in1) < np.size(in2)
    return np.conjugate(result) if swapped else result
