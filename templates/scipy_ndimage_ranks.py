"""scipy.ndimage: the filters that pick one element of each window. Elements that tie share equally."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from s2sad.registry import constant, general, helper
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import chain
from s2sad.templates.scipy_ndimage import reach_before
from s2sad.templates.scipy_ndimage_windows import along_axis, reach_after, with_border


@helper
def window_mask(a: Array, size: Any, footprint: Array) -> Array:
    if footprint is not None:
        return np.asarray(footprint, bool)
    return np.ones(size if np.ndim(size) else (size,) * a.ndim, bool)


constant(window_mask, example=lambda a, size, footprint: np.ones(a.shape, bool))


def picked(a: Array, da: Array, y: Array, mask: Array, before: Shape, mode: str, cval: float) -> Array:
    after, flat = reach_after(np.shape(mask), before), np.shape(y) + (np.size(mask),)  # noqa: RUF005
    windows = np.reshape(sliding_window_view(with_border(a, before, after, mode, cval), np.shape(mask)), flat)
    dwindows = np.reshape(sliding_window_view(with_border(da, before, after, mode, None), np.shape(mask)), flat)
    ties = (np.equal(windows, y[..., None]) & np.ravel(mask)).astype(np.result_type(y))
    return np.sum(chain(ties, dwindows), -1) / np.sum(ties, -1)


def one_mode(output: Any = None, mode: Any = "reflect", **others: Any) -> bool:
    return output is None and isinstance(mode, str)


def example_of_pick(input: Array, *others: Any, **options: Any) -> Array:
    return input


PICKS: dict[str, Any] = {"when": one_mode, "example": example_of_pick}


@general(ndimage.maximum_filter, ndimage.minimum_filter, ndimage.median_filter, **PICKS)
def extreme_filter(
    input: Array,
    size: Any = None,
    footprint: Array = None,
    output: None = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    y: Array,
    dinput: Array,
) -> Array:
    mask = window_mask(input, size, footprint)
    return picked(input, dinput, y, mask, reach_before(np.shape(mask), origin, None, False), mode, cval)


@general(ndimage.rank_filter, ndimage.percentile_filter, **PICKS)
def rank_filter(
    input: Array,
    rank: Any,
    /,
    size: Any = None,
    footprint: Array = None,
    output: None = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    y: Array,
    dinput: Array,
) -> Array:
    return extreme_filter(input, size, footprint, None, mode, cval, origin, y=y, dinput=dinput)


@general(ndimage.maximum_filter1d, ndimage.minimum_filter1d, **PICKS)
def extreme_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: None = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    y: Array,
    dinput: Array,
) -> Array:
    mask = along_axis(np.ones(size, bool), axis, input)
    return picked(input, dinput, y, mask, reach_before(np.shape(mask), origin, axis, False), mode, cval)
