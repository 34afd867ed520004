"""scipy.signal: smoothing, resampling and other fixed operations along one axis."""

from typing import Any

import numpy as np
from scipy import ndimage, signal

from s2sad.registry import composite, general, helper, linear, no_derivative
from s2sad.templates import Array
from s2sad.templates.scipy_ndimage_windows import along_axis, full_convolution


def keeps_data(overwrite_data: Any = False, **others: Any) -> bool:
    return overwrite_data is False


@linear(signal.detrend, when=keeps_data, example=lambda data, *others, **options: signal.detrend(data))
def detrend(
    data: Array, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False, *, dy: Array
) -> Array:
    """An orthogonal projection is its own adjoint."""
    return signal.detrend(dy, axis, type, bp)


@linear(signal.hilbert, real=True, example=lambda x, N=None, axis=-1: signal.hilbert(x))
def hilbert(x: Array, N: int | None = None, axis: int = -1, *, dy: Array) -> Array:
    """The transform is antisymmetric. It is applied after x is cut or padded to N samples."""
    whole = np.moveaxis(np.real(dy) - np.imag(signal.hilbert(np.imag(dy), None, axis)), axis, 0)
    count = np.shape(x)[axis]
    unread = np.zeros_like(np.moveaxis(x, axis, 0)[len(whole) :])
    return np.moveaxis(np.concatenate([whole[:count], unread]), 0, axis)


@helper
def savgol_weights(window_length: int, polyorder: int, deriv: int, delta: float) -> Array:
    return signal.savgol_coeffs(window_length, polyorder, deriv, delta)


@helper
def savgol_fits(window_length: int, polyorder: int, deriv: int, delta: float) -> Array:
    """Column i gives the fitted value at place i of a window."""
    return signal.savgol_filter(np.eye(window_length), window_length, polyorder, deriv, delta)


no_derivative(savgol_weights, example=lambda *args: np.ones(1))
no_derivative(savgol_fits, example=lambda *args: np.ones((1, 1)))


@general(signal.savgol_filter, real=True, example=lambda x, *others, **options: signal.savgol_filter(x, 1, 0))
def savgol_filter(
    x: Array,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
    *,
    dx: Array,
) -> Array:
    weights = savgol_weights(window_length, polyorder, deriv, delta)
    if mode != "interp":
        return ndimage.convolve1d(dx, weights, axis, None, mode)
    fits, rows, half = (
        savgol_fits(window_length, polyorder, deriv, delta),
        np.moveaxis(dx, axis, -1),
        window_length // 2,
    )
    inner = ndimage.convolve1d(rows, weights)[..., half : np.shape(rows)[-1] - half]
    head, tail = (
        rows[..., :window_length] @ fits[:, :half],
        rows[..., -window_length:] @ fits[:, window_length - half :],
    )
    return np.moveaxis(np.concatenate([head, inner, tail], -1), -1, axis)


@composite(signal.medfilt, real=True)
def medfilt(volume: Array, kernel_size: Any = None) -> Array:
    size: Any = 3 if kernel_size is None else kernel_size
    if any([length % 2 != 1 for length in (size if np.ndim(size) else [size])]):
        raise ValueError("Each element of kernel_size should be odd.")
    return ndimage.median_filter(volume, size, mode="constant")


@composite(signal.resample)
def resample(x: Array, num: int, *, axis: int = 0) -> Array:
    if np.iscomplexobj(x):
        return resampled(np.real(x), num, axis) + 1j * resampled(np.imag(x), num, axis)
    return resampled(x, num, axis)


def resampled(x: Array, num: int, axis: int) -> Array:
    rows = np.moveaxis(np.asarray(x), axis, -1)
    count = np.shape(rows)[-1]
    kept = min(num, count)
    spectrum = np.fft.rfft(rows)[..., : kept // 2 + 1] * (num / count)
    if kept % 2 == 0 and num != count:
        # The shorter signal's highest frequency stands for two of the longer one's.
        spectrum[..., -1] *= 2.0 if num < count else 0.5
    return np.moveaxis(np.fft.irfft(spectrum, num), -1, axis)


@composite(signal.upfirdn)
def upfirdn(h: Array, x: Array, up: int = 1, down: int = 1, axis: int = -1) -> Array:
    if up < 1 or down < 1:
        raise ValueError("Both up and down must be >= 1")
    rows = np.moveaxis(np.asarray(x), axis, -1) * np.float32(1)
    places = np.arange((np.shape(rows)[-1] - 1) * up + 1)
    spread = np.where(places % up == 0, rows[..., places // up], 0)
    return np.moveaxis(full_convolution(spread, along_axis(h, -1, spread))[..., ::down], -1, axis)


@composite(signal.decimate, when=lambda ftype="iir", **others: ftype == "iir")
def decimate(
    x: Array, q: int, n: int | None = None, ftype: str = "iir", axis: int = -1, zero_phase: bool = True
) -> Array:
    rows = np.moveaxis(np.asarray(x), axis, -1)
    sos = np.asarray(signal.cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos"), np.result_type(rows, 1.0))
    smooth = signal.sosfiltfilt(sos, rows) if zero_phase else signal.sosfilt(sos, rows)
    return np.moveaxis(smooth[..., ::q], -1, axis)
