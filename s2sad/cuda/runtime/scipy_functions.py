"""SciPy's filters, distances and structured solvers."""

import importlib
import itertools
import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.arrays import upper_positions
from s2sad.cuda.runtime.matrices import MOST_PRODUCTS, solved_in_stacks
from s2sad.cuda.runtime.replacing import instead_of, of_cupyx
from s2sad.cuda.runtime.transfers import NotDifferentiable, on_device, on_host, plain_integers

REFLECTING, LONGEST_INEXACT = ("reflect", "grid-mirror"), 22


@instead_of("scipy.signal.lfilter")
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


@instead_of("scipy.signal.detrend")
def _detrend(data: Any, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False) -> Any:
    """CuPy's waits for the breakpoints, and for a least-squares fit between each two."""
    rows = cupy.moveaxis(on_device(data), axis, -1)
    rows, length = rows.astype(rows.dtype if rows.dtype.char in "dfDF" else float), rows.shape[-1]
    is_linear = type in ("linear", "l")
    bounds = sorted({0, length, *numpy.ravel(plain_integers(bp) if is_linear else 0).tolist()})
    if type not in ("linear", "l", "constant", "c") or bounds[0] < 0 or bounds[-1] > length:
        raise ValueError("the type of the trend is unknown, or a breakpoint lies outside the data")
    for start, stop in itertools.pairwise(bounds):
        piece, count = rows[..., start:stop], stop - start
        piece -= piece.mean(-1, keepdims=True)
        if is_linear and count > 1:
            line = (cupy.arange(count) - (count - 1) / 2) / math.sqrt((count**3 - count) / 12)
            piece -= (piece @ line)[..., None] * line
    return cupy.moveaxis(rows, -1, axis)


def savgol_fits(window_length: int, *options: Any) -> Any:
    """Takes the place of the templates' helper, since CuPy's filter waits for its fits."""
    signal = importlib.import_module("scipy.signal")
    return on_device(signal.savgol_filter(numpy.eye(window_length), window_length, *on_host(options)))


def _choosing_a_method(name: str) -> Any:
    """CuPy chooses only for vectors, and then always takes Fourier transforms."""

    def run(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
        in1, in2 = on_device(in1), on_device(in2)
        suitable = "direct" if in1.size * in2.size <= MOST_PRODUCTS else "fft"
        return getattr(of_cupyx("signal"), name)(in1, in2, mode, suitable if method == "auto" else method)

    return run


instead_of("scipy.signal.convolve")(_choosing_a_method("convolve"))
instead_of("scipy.signal.correlate")(_choosing_a_method("correlate"))


@instead_of("scipy.ndimage.spline_filter1d")
def _spline_filter1d(input: Any, order: int = 3, axis: int = -1, output: Any = float, mode: str = "mirror") -> Any:
    """SciPy's reflection is not exact, which shows along a short axis. CuPy's is."""
    input = on_device(input)
    if mode not in (*REFLECTING, "nearest") or input.shape[axis] > LONGEST_INEXACT or output is not float:
        return of_cupyx("ndimage").spline_filter1d(input, order, axis, output, mode)
    matrix = importlib.import_module("scipy.ndimage").spline_filter1d(numpy.eye(input.shape[axis]), order, 1, mode=mode)
    return cupy.moveaxis(cupy.moveaxis(input, axis, -1) @ on_device(matrix), -1, axis)


@instead_of("scipy.ndimage.map_coordinates")
def _map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    input, sample = on_device(input), of_cupyx("ndimage").map_coordinates
    if prefilter and order > 1 and mode in REFLECTING and min(input.shape) <= LONGEST_INEXACT:
        output, prefilter = input.dtype if output is None else output, False
        for axis in range(input.ndim):
            input = _spline_filter1d(input, order, axis, mode=mode)
    return sample(input, on_device(coordinates), output, order, mode, on_host(cval), prefilter)


@instead_of("scipy.linalg.solve_triangular")
def _solve_triangular(a: Any, b: Any, *args: Any, **named: Any) -> Any:
    return solved_in_stacks(lambda a, b: of_cupyx("linalg").solve_triangular(a, b, *args, **named), a, b)


@instead_of("scipy.linalg.solve_banded")
def _solve_banded(l_and_u: Any, ab: Any, b: Any, check_finite: bool = True) -> Any:
    """For splines. It takes the time and memory of a full matrix."""
    (lower, upper), ab, b = l_and_u, on_device(ab), on_device(b)
    if max(ab.ndim, b.ndim) > 2:
        raise NotDifferentiable("CuPy has no scipy.linalg.solve_banded, and s2sad has it only for one matrix")
    if ab.ndim != 2 or len(ab) != lower + upper + 1:
        raise ValueError("ab must be a matrix with a row for each diagonal")
    columns = cupy.arange(ab.shape[1])
    bands = upper + columns[:, None] - columns
    full = cupy.where((bands >= 0) & (bands < len(ab)), ab[bands % len(ab), columns], ab.dtype.type(0))
    return cupy.linalg.solve(full, b)


def _distances(gaps: Any, metric: Any, p: float) -> Any:
    """CuPy's own need a further library."""
    powers = {"euclidean": 2, "sqeuclidean": 2, "cityblock": 1, "minkowski": p}
    if metric not in powers or powers[metric] == math.inf:
        raise NotDifferentiable(f"the metric {metric!r} is not available on CuPy arrays with these arguments")
    total = cupy.sum(abs(gaps) ** powers[metric], axis=-1)
    return total if metric == "sqeuclidean" else total ** (1 / powers[metric])


@instead_of("scipy.spatial.distance.cdist")
def _cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, p: float = 2) -> Any:
    XA, XB = on_device(XA, float), on_device(XB, float)
    if XA.ndim != 2 or XB.ndim != 2 or XA.shape[1] != XB.shape[1]:
        raise ValueError("XA and XB must be matrices with the same number of columns")
    return _distances(XA[:, None] - XB, metric, p)


@instead_of("scipy.spatial.distance.pdist")
def _pdist(X: Any, metric: Any = "euclidean", *, p: float = 2) -> Any:
    return _cdist(X, X, metric, p=p)[upper_positions(len(X), 1)]
