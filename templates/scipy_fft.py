"""The Fourier transforms of scipy.fft, which share their adjoints with NumPy's."""

from typing import Any

import numpy as np
import scipy.fft

from s2sad.registry import Function, composite, constant, linear
from s2sad.templates import Array
from s2sad.templates.fft import LAST_TWO, OPPOSITE_NORM, Norm, register_families
from s2sad.templates.overwriting import never_overwrite

FOURIER = [f"{kind}fft{axes}" for kind in ("", "i", "r", "ir", "h", "ih") for axes in ("", "2", "n")]

never_overwrite(*(getattr(scipy.fft, name) for name in FOURIER))
constant(scipy.fft.next_fast_len)


def over_one_axis(adjoint: Function, inverse: Function) -> Function:
    def transform(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None, dy: Array) -> Any:
        return adjoint(inverse, x, n, axis, norm, dy)

    return transform


def over_axes(adjoint: Function, inverse: Function, default_axes: Any) -> Function:
    def transform(
        x: Array, s: Any = None, axes: Any = default_axes, norm: Norm = None, *, workers: Any = None, dy: Array
    ) -> Array:
        return adjoint(inverse, x, s, axes, norm, dy)

    return transform


register_families(scipy.fft, over_one_axis, over_axes)


@composite(scipy.fft.hfft)
def hfft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None) -> Array:
    return scipy.fft.irfft(np.conjugate(x), n, axis, OPPOSITE_NORM[norm], workers=workers)


@composite(scipy.fft.ihfft)
def ihfft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None) -> Array:
    return np.conjugate(scipy.fft.rfft(x, n, axis, OPPOSITE_NORM[norm], workers=workers))


@composite(scipy.fft.hfft2)
def hfft2(x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None) -> Array:
    return scipy.fft.irfft2(np.conjugate(x), s, axes, OPPOSITE_NORM[norm], workers=workers)


@composite(scipy.fft.ihfft2)
def ihfft2(x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None) -> Array:
    return np.conjugate(scipy.fft.rfft2(x, s, axes, OPPOSITE_NORM[norm], workers=workers))


@composite(scipy.fft.hfftn)
def hfftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None) -> Array:
    return scipy.fft.irfftn(np.conjugate(x), s, axes, OPPOSITE_NORM[norm], workers=workers)


@composite(scipy.fft.ihfftn)
def ihfftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None) -> Array:
    return np.conjugate(scipy.fft.rfftn(x, s, axes, OPPOSITE_NORM[norm], workers=workers))


@composite(scipy.fft.fftshift)
def fftshift(x: Array, axes: Any = None) -> Array:
    return np.fft.fftshift(x, axes)


@composite(scipy.fft.ifftshift)
def ifftshift(x: Array, axes: Any = None) -> Array:
    return np.fft.ifftshift(x, axes)


@composite(scipy.fft.fftfreq)
def fftfreq(n: int, d: Array = 1.0) -> Array:
    return np.fft.fftfreq(n, d)


@composite(scipy.fft.rfftfreq)
def rfftfreq(n: int, d: Array = 1.0) -> Array:
    return np.fft.rfftfreq(n, d)


@linear(scipy.fft.fht)
def fht(a: Array, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0, *, dy: Array) -> Array:
    """The matrix of a Hankel transform is symmetric."""
    return scipy.fft.fht(dy, dln, mu, offset, bias)


@linear(scipy.fft.ifht)
def ifht(A: Array, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0, *, dy: Array) -> Array:
    return scipy.fft.ifht(dy, dln, mu, offset, bias)
