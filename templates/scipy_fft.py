"""The Fourier transforms of scipy.fft, which share their adjoints with NumPy's."""

from typing import Any

import numpy as np
import scipy.fft

from s2sad.registry import composite, constant, linear
from s2sad.templates import Array
from s2sad.templates import fft as numpy_fft
from s2sad.templates.fft import COMPLEX, LAST_TWO, OPPOSITE_NORM, REAL, Norm
from s2sad.templates.overwriting import never_overwrite

FOURIER = [f"{kind}fft{axes}" for kind in ("", "i", "r", "ir", "h", "ih") for axes in ("", "2", "n")]

never_overwrite(*(getattr(scipy.fft, name) for name in FOURIER))
constant(scipy.fft.next_fast_len)


@linear(scipy.fft.fft, example=COMPLEX)
def fft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_adjoint(scipy.fft.ifft, x, n, axis, norm, dy)


@linear(scipy.fft.fft2, example=COMPLEX)
def fft2(x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_nd_adjoint(scipy.fft.ifft2, x, s, axes, norm, dy)


@linear(scipy.fft.fftn, example=COMPLEX)
def fftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_nd_adjoint(scipy.fft.ifftn, x, s, axes, norm, dy)


@linear(scipy.fft.ifft, example=COMPLEX)
def ifft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_adjoint(scipy.fft.fft, x, n, axis, norm, dy)


@linear(scipy.fft.ifft2, example=COMPLEX)
def ifft2(x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_nd_adjoint(scipy.fft.fft2, x, s, axes, norm, dy)


@linear(scipy.fft.ifftn, example=COMPLEX)
def ifftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.complex_nd_adjoint(scipy.fft.fftn, x, s, axes, norm, dy)


@linear(scipy.fft.rfft, example=COMPLEX)
def rfft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.to_half_adjoint(scipy.fft.irfft, x, n, axis, norm, dy)


@linear(scipy.fft.rfft2, example=COMPLEX)
def rfft2(x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.to_half_nd_adjoint(scipy.fft.irfft2, x, s, axes, norm, dy)


@linear(scipy.fft.rfftn, example=COMPLEX)
def rfftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.to_half_nd_adjoint(scipy.fft.irfftn, x, s, axes, norm, dy)


@linear(scipy.fft.irfft, example=REAL)
def irfft(x: Array, n: Any = None, axis: int = -1, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.from_half_adjoint(scipy.fft.rfft, x, n, axis, norm, dy)


@linear(scipy.fft.irfft2, example=REAL)
def irfft2(
    x: Array, s: Any = None, axes: Any = LAST_TWO, norm: Norm = None, *, workers: Any = None, dy: Array
) -> Array:
    return numpy_fft.from_half_nd_adjoint(scipy.fft.rfft2, x, s, axes, norm, dy)


@linear(scipy.fft.irfftn, example=REAL)
def irfftn(x: Array, s: Any = None, axes: Any = None, norm: Norm = None, *, workers: Any = None, dy: Array) -> Array:
    return numpy_fft.from_half_nd_adjoint(scipy.fft.rfftn, x, s, axes, norm, dy)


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
