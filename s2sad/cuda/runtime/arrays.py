"""Making, copying and choosing among arrays."""

import functools
import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.scatters import add_at, extreme_at
from s2sad.cuda.runtime.transfers import (
    apart_from,
    as_operand,
    joint_type,
    on_device,
    plain_integers,
)


@instead_of("numpy.array")
def new_array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0, subok: Any = 0
) -> Any:
    array = on_device(object, dtype)
    array = array.astype(array.dtype, order=order or "K", copy=bool(copy) and array is object)
    return array.reshape((1,) * (ndmin - array.ndim) + array.shape) if ndmin > array.ndim else array


@instead_of("numpy.asarray", "numpy.asanyarray")
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, like: Any = None) -> Any:
    return new_array(a, dtype, copy=copy, order=order)


@instead_of("numpy.require")
def _require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    """Every array on a device is aligned and can be written."""
    flags, a = {flag[0].upper() for flag in requirements or ()}, on_device(a, dtype)
    order = "C" if "C" in flags else "F" if "F" in flags else "K"
    return new_array(a, copy="O" in flags and a.base is not None, order=order)


@instead_of("numpy.ravel")
def _ravel(a: Any, order: Any = "C") -> Any:
    """CuPy gives a view whenever strides allow one, and NumPy only of contiguous memory."""
    a = on_device(a)
    flat = cupy.ravel(a, order)
    return flat if flat.flags.c_contiguous else flat.copy()


@instead_of("numpy.copyto")
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    cupy.copyto(dst, apart_from(as_operand(src), dst), casting, None if where is True else on_device(where))


@instead_of("numpy.linspace")
def _linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None, axis: Any = 0
) -> Any:
    """CuPy's waits to see whether the step is zero."""
    start, stop, (num, axis) = as_operand(start), as_operand(stop), plain_integers((num, axis))
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    inexact, intervals = joint_type(start, stop, 1.0), num - bool(endpoint)
    start, stop = on_device(start, inexact), on_device(stop, inexact)
    step = (stop - start) / max(intervals, 1)
    samples = cupy.arange(num).astype(inexact).reshape((num,) + (1,) * step.ndim) * step + start
    if endpoint and num > 1:
        samples[-1] = stop
    samples = cupy.floor(samples) if numpy.dtype(dtype).kind in "iu" else samples
    samples = cupy.moveaxis(on_device(samples, dtype), 0, axis)
    return (samples, step if intervals > 0 else numpy.nan) if retstep else samples


@instead_of("numpy.geomspace")
def _geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None, axis: Any = 0) -> Any:
    start, stop = as_operand(start), as_operand(stop)
    inexact = joint_type(start, stop, 1.0, numpy.dtype(dtype))
    start, stop = on_device(start, inexact), on_device(stop, inexact)
    if ((start == 0) | (stop == 0)).any():
        raise ValueError("Geometric sequence cannot include zero")
    sign = start / abs(start)
    samples = sign * 10 ** _linspace(cupy.log10(start / sign), cupy.log10(stop / sign), num, endpoint)
    samples[:1] = start
    if endpoint and len(samples) > 1:
        samples[-1] = stop
    return cupy.moveaxis(on_device(samples, dtype), 0, plain_integers(axis))


@instead_of("numpy.indices")
def _indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    lengths = plain_integers(tuple(dimensions))
    if not sparse:
        return cupy.indices(lengths, dtype)
    shapes = [[length if axis == k else 1 for k in range(len(lengths))] for axis, length in enumerate(lengths)]
    return tuple(cupy.arange(math.prod(shape), dtype=dtype).reshape(shape) for shape in shapes)


def _positions_between(height: int, bounds: Any) -> tuple[Any, Any]:
    """`bounds(xp, rows)` gives the range of columns in each row. CuPy searches a mask, for which the host waits."""
    first, stop = bounds(numpy, numpy.arange(height))
    order = cupy.arange(int(numpy.sum(stop - first)))
    first, stop = bounds(cupy, cupy.arange(height))
    ends = cupy.cumsum(stop - first)
    rows = cupy.searchsorted(ends, order, "right")
    return rows, order + (stop - ends)[rows]


@instead_of("numpy.triu_indices")
def upper_positions(n: Any, k: Any = 0, m: Any = None) -> tuple[Any, Any]:
    n, k, m = plain_integers((n, k, n if m is None else m))
    return _positions_between(n, lambda xp, rows: (xp.minimum(xp.maximum(rows + k, 0), m), m))


@instead_of("numpy.tril_indices")
def _lower_positions(n: Any, k: Any = 0, m: Any = None) -> tuple[Any, Any]:
    n, k, m = plain_integers((n, k, n if m is None else m))
    return _positions_between(n, lambda xp, rows: (0, xp.minimum(xp.maximum(rows + k + 1, 0), m)))


instead_of("numpy.triu_indices_from")(lambda arr, k=0: upper_positions(*_height_offset_width(arr, k)))
instead_of("numpy.tril_indices_from")(lambda arr, k=0: _lower_positions(*_height_offset_width(arr, k)))


def _height_offset_width(arr: Any, k: Any) -> tuple[int, Any, int]:
    height, width = arr.shape
    return height, k, width


@instead_of("numpy.clip")
def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = on_device(a)
    for bound, pick in ((a_min, cupy.maximum), (min, cupy.maximum), (a_max, cupy.minimum), (max, cupy.minimum)):
        if bound is not None:
            result = pick(result, as_operand(bound))
    if out is not None:
        cupy.copyto(out, result)
    return out if out is not None else result.copy() if result is a else result


def _first_that_holds(conditions: Any, choices: Any, default: Any) -> Any:
    *choices, result = map(as_operand, (*choices, default))
    dtype = joint_type(*choices, result)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = cupy.where(condition, on_device(choice, dtype), on_device(result, dtype))
    return result


@instead_of("numpy.select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions = [*map(on_device, condlist)]
    if not conditions or any(each.dtype != bool for each in conditions):
        raise ValueError("select needs at least one condition, and each must be boolean")
    return _first_that_holds(conditions, choicelist, default)


@instead_of("numpy.choose")
def _choose(a: Any, choices: Any, *, mode: str = "raise") -> Any:
    a, count = on_device(a, numpy.int64), len(choices)
    a = cupy.clip(a, 0, count - 1) if mode == "clip" else a % count
    return _first_that_holds([a == k for k in range(count)], choices, choices[0])


@instead_of("numpy.interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = (new_array(each, copy=False, order="C") for each in (x, xp, fp))
    return cupy.interp(x, on_device(xp, float), on_device(fp, joint_type(fp, numpy.dtype(float))), left, right, period)


def _sharing(test: Any, a: Any, b: Any) -> bool:
    on_the_device = isinstance(a, cupy.ndarray) and isinstance(b, cupy.ndarray)
    return on_the_device and cupy.may_share_memory(a, b) and bool(test(a, b))


instead_of("numpy.may_share_memory")(functools.partial(_sharing, cupy.may_share_memory))
instead_of("numpy.shares_memory")(functools.partial(_sharing, cupy.shares_memory))
instead_of("numpy.add.at")(add_at)
instead_of("numpy.subtract.at")(lambda a, index, value: add_at(a, index, -on_device(value)))
instead_of("numpy.maximum.at")(functools.partial(extreme_at, 1))
instead_of("numpy.minimum.at")(functools.partial(extreme_at, -1))
