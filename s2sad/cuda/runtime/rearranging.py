"""The functions that find elements by position. An index out of range wraps around, as in CuPy's subscripts."""

from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.arrays import new_array
from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.transfers import NotDifferentiable, as_operand, asked_once, holds_any, on_device, plain_integers


@instead_of("numpy.roll")
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    """A shift on the device stays there."""
    a, axis = on_device(a), plain_integers(axis)
    stays = a.size and holds_any(shift, cupy.ndarray)
    return cupy.roll(a, on_device(shift, int) if stays else plain_integers(shift), axis)


@instead_of("numpy.take")
def _take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a, indices, axis = on_device(a), on_device(indices, numpy.int64), plain_integers(axis)
    if mode == "clip":
        indices = cupy.clip(indices, 0, (a.size if axis is None else a.shape[axis]) - 1)
    return cupy.take(a, indices, axis, out)


@instead_of("numpy.unravel_index")
def _unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    rest, lengths, found = on_device(indices, numpy.int64), numpy.ravel(plain_integers(shape)).tolist(), []
    direction = -1 if order == "C" else 1
    for length in lengths[::direction]:
        found.append(rest % length)
        rest = rest // length
    return tuple(found[::direction])


def _sorting(sort: Any) -> Any:
    """Every sort of CuPy's is stable."""

    def run(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
        return sort(on_device(a), plain_integers(axis))

    return run


instead_of("numpy.sort")(_sorting(cupy.sort))
instead_of("numpy.argsort")(_sorting(cupy.argsort))


def occurrences(ar: Any, axis: Any, equal_nan: bool) -> tuple[Any, ...]:
    """Takes the place of the templates' helper. CuPy's unique waits once for each of its results."""
    ar = on_device(ar)
    if axis is not None:
        return tuple(cupy.unique(ar, True, True, True, plain_integers(axis), equal_nan=equal_nan)[1:])
    order, is_first, inverse = cupy.argsort(ar.ravel()), cupy.ones(ar.size, bool), cupy.empty(ar.size, int)
    ordered = ar.ravel()[order]
    is_first[1:] = (ordered[1:] != ordered[:-1]) & ~(cupy.isnan(ordered[:-1]) & bool(equal_nan))
    inverse[order] = cupy.cumsum(is_first) - 1
    (starts,) = cupy.nonzero(is_first)
    return order[starts], inverse.reshape(ar.shape), cupy.diff(cupy.concatenate([starts, cupy.full(1, ar.size)]))


def _with_axis(a: Any, axis: Any) -> tuple[Any, int]:
    a = on_device(a)
    return (a.ravel(), 0) if axis is None or not a.ndim else (a, range(a.ndim)[plain_integers(axis)])


def _as_numbers(given: Any) -> Any:
    return asked_once(cupy.asnumpy, given) if isinstance(given, cupy.ndarray) else plain_integers(given)


def _has_axes(given: Any) -> bool:
    return isinstance(given, cupy.ndarray) and given.ndim > 0


def _each_so_often(counts: Any, is_wrong: Any) -> Any:
    """The positions of a vector, repeated. One wait tells both how many that makes and whether anything is wrong."""
    ends = cupy.cumsum(counts, dtype=numpy.int64)
    if (total := int(cupy.where(is_wrong.any(), -1, ends[-1:].sum()))) < 0:
        raise ValueError("a count or an index is out of range")
    return cupy.searchsorted(ends, cupy.arange(total), "right")


def _places_to_repeat(repeats: Any, length: int) -> Any:
    return _each_so_often(cupy.broadcast_to(repeats, (length,)), (repeats < 0) | (repeats.dtype.kind not in "biu"))


def _places_to_keep(obj: Any, length: int) -> Any:
    if obj.dtype == bool:
        return _each_so_often(~obj.ravel(), cupy.full((), obj.shape != (length,)))
    kept = cupy.ones(length, bool)
    kept[obj] = False
    return _each_so_often(kept, (obj.astype(int) < -length) | (obj.astype(int) >= length))


@instead_of("numpy.repeat")
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a, axis = _with_axis(a, axis)
    if _has_axes(repeats):
        return _take(a, asked_once(_places_to_repeat, repeats, a.shape[axis]), axis)
    if numpy.ndim(repeats := _as_numbers(repeats)):
        return _take(a, numpy.repeat(numpy.arange(a.shape[axis]), repeats), axis)
    return cupy.repeat(a, int(repeats), axis)


@instead_of("numpy.delete")
def _delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr, axis = _with_axis(arr, axis)
    if _has_axes(obj):
        return _take(arr, asked_once(_places_to_keep, obj, arr.shape[axis]), axis)
    return _take(arr, numpy.delete(numpy.arange(arr.shape[axis]), _as_numbers(obj)), axis)


@instead_of("numpy.insert")
def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    (arr, axis), obj = _with_axis(arr, axis), _as_numbers(obj)
    old, values = numpy.arange(arr.shape[axis]), new_array(values, arr.dtype, copy=False, ndmin=arr.ndim)
    values = values if isinstance(obj, slice) or numpy.ndim(obj) else cupy.moveaxis(values, 0, axis)
    count = len(numpy.insert(old, obj, 0)) - len(old)
    count = values.shape[axis] if count == 1 else count
    values = cupy.broadcast_to(values, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    return _take(cupy.concatenate([arr, values], axis), numpy.insert(old, obj, len(old) + numpy.arange(count)), axis)


@instead_of("numpy.lib.stride_tricks.sliding_window_view")
def sliding_windows(x: Any, window_shape: Any, axis: Any = None, **hints: Any) -> Any:
    """CuPy's waits for the device to check the widths, and takes no axis twice."""
    x, widths = on_device(x), numpy.ravel(plain_integers(window_shape)).tolist()
    axes = range(x.ndim) if axis is None else [range(x.ndim)[each] for each in numpy.ravel(plain_integers(axis))]
    shape = list(x.shape)
    for width, each in zip(widths, axes, strict=True):
        if not 0 <= width <= shape[each]:
            raise ValueError("a window does not fit the array")
        shape[each] -= width - 1
    return cupy.lib.stride_tricks.as_strided(x, (*shape, *widths), (*x.strides, *(x.strides[each] for each in axes)))


def _padded_with_copies(rows: Any, before: int, after: int, mode: str, is_odd: bool) -> Any:
    """CuPy's reflections and wraps go wrong where the padding is wider than the array."""
    length, places = len(rows), cupy.arange(-before, len(rows) + after)
    if mode == "wrap":
        return rows[places % length]
    if mode == "edge" or length == 1:
        return rows[cupy.clip(places, 0, length - 1)]
    period = length - (mode == "reflect")
    turns, within = places // period, places % period
    copies = rows[cupy.where(turns % 2 == 1, length - 1 - within, within)]
    if not is_odd:
        return copies
    turns = turns.reshape((-1,) + (1,) * (rows.ndim - 1))
    rises = (turns - turns % 2).astype(rows.dtype)
    mirrored = cupy.where(turns == -1, 2 * rows[0] - copies, 2 * rows[-1] - copies + rises * (rows[-1] - rows[0]))
    padded = cupy.where(turns % 2 == 1, mirrored, copies + rises * (rows[-1] - rows[0]))
    padded[before : before + length] = rows
    return padded


@instead_of("numpy.pad")
def _pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    padded = array = on_device(array)
    if isinstance(pad_width, dict):
        by_axis = {axis % array.ndim: numpy.broadcast_to(width, 2) for axis, width in pad_width.items()}
        pad_width = [by_axis.get(axis, (0, 0)) for axis in range(array.ndim)]
    widths = numpy.broadcast_to(_as_numbers(pad_width), (array.ndim, 2)).tolist()
    values = as_operand(options.get("constant_values", 0))
    if callable(mode):
        raise NotDifferentiable("on CuPy arrays the mode of np.pad cannot be a function")
    copies = mode in ("edge", "wrap", "reflect", "symmetric") and array.size and numpy.min(widths, initial=0) >= 0
    if not (copies or isinstance(values, cupy.ndarray)):
        return cupy.pad(array, widths, mode, **options)
    for axis, (before, after) in enumerate(widths):
        rows = cupy.moveaxis(padded, axis, 0)
        if copies:
            rows = _padded_with_copies(rows, before, after, mode, options.get("reflect_type") == "odd")
        else:
            ends = cupy.broadcast_to(on_device(values, array.dtype), (array.ndim, 2))[axis]
            first, last = (cupy.broadcast_to(ends[k], (widths[axis][k], *rows.shape[1:])) for k in (0, 1))
            rows = cupy.concatenate([first, rows, last])
        padded = cupy.moveaxis(rows, 0, axis)
    by_columns = array.flags.f_contiguous and not array.flags.c_contiguous
    return new_array(padded, copy=padded is array, order="F" if by_columns else "C")
