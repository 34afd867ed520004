"""Functions that CuPy has under NumPy's or SciPy's name, but with another meaning or a needless wait."""

from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.arguments import plain_integers
from s2sad.cuda.runtime.supplements import of_cupyx
from s2sad.cuda.runtime.transfers import NotDifferentiable, on_device


def _irfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
    """NumPy ignores the imaginary parts that no real signal has. What cuFFT makes of them is undefined."""
    a, (n, axis) = on_device(a), plain_integers((n, axis))
    if a.dtype.kind == "c":
        a = a.copy()
        imaginary = cupy.moveaxis(a.imag, axis, 0)
        length = 2 * (len(imaginary) - 1) if n is None else n
        imaginary[:1] = 0
        if length % 2 == 0:
            imaginary[length // 2 : length // 2 + 1] = 0
    return cupy.fft.irfft(a, n, axis, norm)


def _irfftn(a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
    a = on_device(a)
    s, axes = (each if each is None else numpy.ravel(plain_integers(each)).tolist() for each in (s, axes))
    axes = [*range(-(a.ndim if s is None else len(s)), 0)] if axes is None else axes
    if s is not None:
        s = [a.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True)]
    if len(axes) > 1:
        a = cupy.fft.ifftn(a, s and tuple(s[:-1]), tuple(axes[:-1]), norm)
    return _irfft(a, s and s[-1], axes[-1], norm)


def _irfft2(a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> Any:
    return _irfftn(a, s, axes, norm)


def _as_in_scipy(transform: Any) -> Any:
    def run(x: Any, *args: Any, overwrite_x: Any = False, workers: Any = None, plan: None = None, **named: Any) -> Any:
        return transform(x, *args[:3], **named)

    return run


def _lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """CuPy's state is the latest inputs and outputs. SciPy's is what they still add to the equation a * y = b * x."""
    lfilter, x = of_cupyx("signal").lfilter, on_device(x)
    b, a = (cupy.atleast_1d(on_device(each)) for each in (b, a))
    if zi is None:
        return lfilter(b, a, x, axis)
    x, zi = cupy.moveaxis(x, axis, -1), cupy.moveaxis(on_device(zi), axis, -1)
    count, order = x.shape[-1], max(len(a), len(b)) - 1
    if zi.ndim != x.ndim or zi.shape[-1] != order:
        raise ValueError(f"zi must have the axes of x, with a length of {order} along the one that is filtered")
    one = cupy.ones(1, numpy.result_type(b.dtype, a.dtype, x.dtype, zi.dtype, 1.0))

    def convolved(taps: Any, signal: Any) -> Any:
        longer = cupy.zeros((*x.shape[:-1], count + order), one.dtype)
        longer[..., :count] = signal
        return lfilter(taps * one / a[0], one, longer)

    forcing = convolved(b, x)
    forcing[..., :order] += zi
    y = lfilter(one, a * one / a[0], forcing[..., :count])
    return cupy.moveaxis(y, -1, axis), cupy.moveaxis((forcing - convolved(a, y))[..., count:], -1, axis)


def _solve_triangular(a: Any, b: Any, *args: Any, **named: Any) -> Any:
    """CuPy casts b to the dtype of a, even if that drops an imaginary part, and broadcasts no stacks."""
    a, b = on_device(a), on_device(b)
    dtype, columns = numpy.result_type(a.dtype, b.dtype, numpy.float32), b[:, None] if b.ndim == 1 else b
    stack = numpy.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    a, columns = (cupy.broadcast_to(on_device(each, dtype), stack + each.shape[-2:]) for each in (a, columns))
    x = of_cupyx("linalg").solve_triangular(a, columns, *args, **named) if columns.size else columns.copy()
    return x[..., 0] if b.ndim == 1 else x


def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, **others: Any) -> Any:
    """CuPy's drops the small singular values through a mask, for which the host waits."""
    if hermitian or others:
        raise NotDifferentiable(f"CuPy's pinv has no argument {next(iter(others), 'hermitian')!r}")
    u, s, vh = cupy.linalg.svd(on_device(a), full_matrices=False)
    kept = s > on_device(1e-15 if rcond is None else rcond)[..., None] * s[..., :1]
    return vh.conj().mT @ (cupy.where(kept, 1 / s, s * 0)[..., None] * u.conj().mT)


_TO_REAL = {"irfft": _irfft, "irfft2": _irfft2, "irfftn": _irfftn}
CORRECTED: dict[str, Any] = {
    **{f"numpy.fft.{name}": transform for name, transform in _TO_REAL.items()},
    **{f"scipy.fft.{name}": _as_in_scipy(transform) for name, transform in _TO_REAL.items()},
    "numpy.linalg.pinv": _pinv,
    "scipy.signal.lfilter": _lfilter,
    "scipy.linalg.solve_triangular": _solve_triangular,
}
