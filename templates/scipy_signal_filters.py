"""scipy.signal: recursive filters.

With * for convolution, lfilter solves a * y = b * x + a[0] zi over the length of x. What is left over beyond that
length is a[0] times the final state.
"""

from typing import Any

import numpy as np
from scipy import signal

from s2sad.registry import composite, general, helper, no_derivative
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.scipy_ndimage_windows import along_axis, full_convolution, sliding_sum

no_derivative(signal.butter, signal.bessel, signal.cheby1, signal.cheby2, signal.ellip, signal.iirnotch, signal.firwin)


def with_length(a: Array, length: int) -> Any:
    """Unpacking with * would need a known rank."""
    return np.shape(a)[:-1] + (length,)  # noqa: RUF005


def to_length(a: Array, length: int) -> Array:
    """With zeros added at the end of the last axis."""
    return np.concatenate([a, np.zeros(with_length(a, length - np.shape(a)[-1]), np.result_type(a))], -1)


def convolved(taps: Array, x: Array, length: int) -> Array:
    return to_length(full_convolution(x, along_axis(taps, -1, x)), length)


@helper
def deconvolved(a: Array, u: Array) -> Array:
    """The y for which a * y = u along the last axis."""
    return signal.lfilter(np.ones(1, a.dtype), a, u)


def deconvolved_adjoint(a: Array, u: Array, *, y: Array, dy: Array) -> Array:
    du = deconvolved(np.conjugate(a), dy[..., ::-1])[..., ::-1]
    return -np.ravel(sliding_sum(to_length(du, np.shape(u)[-1] + len(a) - 1), np.conjugate(y))), du


@general(deconvolved, wrt=("a", "u"), adjoint=deconvolved_adjoint)
def deconvolved_tangent(a: Array, u: Array, *, y: Array, da: Array = None, du: Array) -> Array:
    length = np.shape(u)[-1]
    return deconvolved(a, du if da is None else du - convolved(da, y, length + len(a))[..., :length])


def example_of_lfilter(b: Array, a: Array, x: Array, axis: int = -1, zi: Array = None) -> Any:
    b, a = np.ravel(b)[:1].repeat(2), np.ravel(a)[:1].repeat(2)
    return signal.lfilter(b, a, x, -1, None if zi is None else zi[..., :1])


@general(signal.lfilter, wrt=("b", "a", "x", "zi"), example=example_of_lfilter)
def lfilter(
    b: Array,
    a: Array,
    x: Array,
    axis: int = -1,
    zi: Array = None,
    *,
    y: Any,
    db: Array = None,
    da: Array = None,
    dx: Array = None,
    dzi: Array = None,
) -> Any:
    def last(array: Array) -> Array:
        return np.moveaxis(array, axis, -1)

    output, poles, count = last(y if zi is None else y[0]), np.ravel(a), np.shape(x)[axis]
    length = count + max(np.size(a), np.size(b)) - 1
    terms = [] if dx is None else [convolved(b, last(dx), length)]
    terms += [] if db is None else [convolved(db, last(x), length)]
    terms += [] if da is None else [-convolved(da, output, length)]
    terms += [] if da is None or zi is None else [np.ravel(da)[0] * to_length(last(zi), length)]
    terms += [] if dzi is None else [poles[0] * to_length(last(dzi), length)]
    forcing = np.broadcast_to(sum(terms), with_length(output, length))
    doutput = deconvolved(poles, forcing[..., :count])
    if zi is None:
        return np.moveaxis(doutput, -1, axis)
    left_over = (forcing - convolved(poles, doutput, length))[..., count:]
    left_over = left_over if da is None else left_over - np.ravel(da)[0] * last(y[1])
    return np.moveaxis(doutput, -1, axis), np.moveaxis(left_over / poles[0], -1, axis)


@composite(signal.lfilter_zi)
def lfilter_zi(b: Array, a: Array) -> Array:
    length = max(np.size(a), np.size(b))
    b, a = to_length(np.ravel(b), length), to_length(np.ravel(a), length)
    if a[0] == 0:
        raise ValueError("the first coefficient of a must not be 0")
    return np.cumsum((b - np.sum(b) / np.sum(a) * a)[:0:-1])[::-1] / a[0]


def sections_of(sos: Array) -> Array:
    sections = np.atleast_2d(sos)
    if np.ndim(sections) != 2 or np.shape(sections)[1] != 6 or np.any(sections[:, 3] != 1):
        raise ValueError("sos must have the shape (n_sections, 6), and sos[:, 3] should be all ones")
    return sections


@composite(signal.sosfilt)
def sosfilt(sos: Array, x: Array, axis: int = -1, zi: Array = None) -> Any:
    return in_series(sections_of(sos), x, axis, zi)


def in_series(sections: Array, x: Array, axis: int, zi: Array) -> Any:
    output, states = np.asarray(x), []
    for i in range(len(sections)):
        if zi is None:
            output = signal.lfilter(sections[i, :3], sections[i, 3:], output, axis)
        else:
            output, state = signal.lfilter(sections[i, :3], sections[i, 3:], output, axis, zi[i])
            states.append(state)
    return output if zi is None else (output, np.stack(states))


@composite(signal.sosfilt_zi)
def sosfilt_zi(sos: Array) -> Array:
    b, a = np.asarray(sos)[:, :3], np.asarray(sos)[:, 3:]
    gains = np.sum(b, 1, keepdims=True) / np.sum(a, 1, keepdims=True)
    levels = np.concatenate([np.ones_like(gains[:1]), np.cumprod(gains[:-1], 0)])
    return levels * np.cumsum((b - gains * a)[:, :0:-1], 1)[:, ::-1] / a[:, :1]


def there_and_back(run: Any, x: Array, axis: int, padtype: str | None, padlen: Any) -> Array:
    """`run` filters along the last axis, from the steady state for its first sample."""
    x, edge = np.moveaxis(np.asarray(x), axis, -1), 0 if padtype is None else padlen
    if padtype not in ("odd", "even", "constant", None):
        raise ValueError("padtype must be 'even', 'odd', 'constant', or None.")
    count = np.shape(x)[-1]
    if count <= edge:
        raise ValueError("The length of the input vector x must be greater than padlen.")
    head, tail = x[..., 1 : edge + 1][..., ::-1], x[..., count - 1 - edge : count - 1][..., ::-1]
    if padtype == "odd":
        head, tail = 2 * x[..., :1] - head, 2 * x[..., -1:] - tail
    elif padtype == "constant":
        head, tail = np.broadcast_to(x[..., :1], np.shape(head)), np.broadcast_to(x[..., -1:], np.shape(tail))
    filtered = run(run(np.concatenate([head, x, tail], -1))[..., ::-1])[..., ::-1]
    return np.moveaxis(filtered[..., edge : edge + count], -1, axis)


@composite(signal.filtfilt, when=lambda method="pad", **others: method == "pad")
def filtfilt(
    b: Array,
    a: Array,
    x: Array,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
    method: str = "pad",
) -> Array:
    steady = lfilter_zi(b, a)

    def run(u: Array) -> Array:
        return signal.lfilter(b, a, u, -1, steady * u[..., :1])[0]

    return there_and_back(run, x, axis, padtype, 3 * max(np.size(a), np.size(b)) if padlen is None else padlen)


@composite(signal.sosfiltfilt)
def sosfiltfilt(sos: Array, x: Array, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None) -> Array:
    sections = sections_of(sos)
    steady = sosfilt_zi(sections)
    taps = 2 * len(sections) + 1 - min(np.count_nonzero(sections[:, 2] == 0), np.count_nonzero(sections[:, 5] == 0))

    def run(u: Array) -> Array:
        return in_series(sections, u, -1, np.moveaxis(steady * u[..., :1, None], -2, 0))[0]

    return there_and_back(run, x, axis, padtype, 3 * taps if padlen is None else padlen)


@helper
def frequency_grid(dtype: Any, points: Any, whole: bool, fs: float, include_nyquist: bool) -> Array:
    return signal.freqz(np.ones(1, dtype), np.ones(1, dtype), points, whole, None, fs, include_nyquist)[0]


no_derivative(frequency_grid)


def response(taps: Array, angles: Array) -> Array:
    if np.ndim(taps) > 1:
        raise NotDifferentiable("freqz is differentiated for one filter at a time")
    return np.exp(-1j * angles[..., None] * np.arange(np.size(taps))) @ np.ravel(taps)


@composite(signal.freqz)
def freqz(
    b: Array,
    a: Array = 1,
    worN: Any = 512,
    whole: bool = False,
    *,
    fs: float = 2 * np.pi,
    include_nyquist: bool = False,
) -> Any:
    frequencies = frequency_grid(np.result_type(np.asarray(b), np.asarray(a)), worN, whole, fs, include_nyquist)
    angles = 2 * np.pi / fs * frequencies
    return frequencies, response(b, angles) / response(a, angles)
