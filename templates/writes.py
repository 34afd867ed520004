"""Functions and methods that write their argument, in terms of item assignment."""

from typing import Any

import numpy as np

from s2sad.registry import composite, method
from s2sad.templates import Array
from s2sad.templates.checks import check_casting


@composite(np.copyto)
def copyto(dst: Array, src: Array, casting: str = "same_kind", where: Array = True) -> None:
    if casting != "unsafe":
        check_casting(src, dst)
    dst[...] = src if where is True else np.where(where, src, dst)


@method("fill")
def fill(a: Array, value: Array) -> None:
    a[...] = value


@composite(np.fill_diagonal)
def fill_diagonal(a: Array, val: Array) -> None:
    positions = np.arange(min(a.shape))
    values = np.ravel(val)
    a[(positions,) * a.ndim] = values[positions % values.size]


@method("sort")
def sort(a: Array, axis: int = -1, kind: str | None = None) -> None:
    a[...] = np.sort(a, axis)


def set_part(a: Array, name: str, value: Any) -> None:
    """Assignment to `a.real`, `a.imag` or `a.flat`."""
    if name == "flat":
        values = np.ravel(value)
        a[...] = values[np.arange(a.size) % values.size].reshape(a.shape)
    else:
        getattr(a, name)[...] = value
