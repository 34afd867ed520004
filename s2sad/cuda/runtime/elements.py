"""Subscripts with NumPy's meaning, for code that the compiler has not prepared for a device."""

import functools
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.scatters import selection, write_in_order
from s2sad.cuda.runtime.transfers import (
    NotDifferentiable,
    apart_from,
    as_operand,
    holds_any,
    is_device_scalar,
    on_device,
    on_host,
    own_scalar,
)


def _plain_index(index: Any) -> Any:
    if isinstance(index, slice):
        return slice(*map(on_host, (index.start, index.stop, index.step)))
    return tuple(map(_plain_index, index)) if type(index) is tuple else on_host(index)


def _is_position(part: Any) -> bool:
    return is_device_scalar(part) and part.dtype.kind in "iu"


def _is_index_array(part: Any) -> bool:
    return isinstance(part, list | tuple | numpy.ndarray | cupy.ndarray) and not is_device_scalar(part)


def has_index_array(index: Any) -> bool:
    return any(map(_is_index_array, index if type(index) is tuple else (index,)))


def index_into(container: Any, index: Any, *, reads: bool) -> Any:
    """CuPy copies what an integer on the device selects. So one is fetched only where NumPy would give a view."""
    parts = index if type(index) is tuple else (index,)
    if not isinstance(container, cupy.ndarray):
        return _plain_index(index)
    integers = sum(_is_position(part) or isinstance(part, int | numpy.integer) for part in parts)
    is_view = reads and not (integers == len(parts) == container.ndim or has_index_array(index))

    def usable(part: Any) -> Any:
        if isinstance(part, list | tuple) and holds_any(part, cupy.ndarray):
            return on_device(part)
        return part if _is_position(part) and not is_view else _plain_index(part)

    return tuple(map(usable, parts)) if type(index) is tuple else usable(index)


class Elements:
    """`Elements(a)[index]` is `a[index]`, for any container."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def __getitem__(self, index: Any) -> Any:
        a, index = self.container, index_into(self.container, index, reads=True)
        if not isinstance(a, cupy.ndarray):
            return a[index]
        parts = index if type(index) is tuple else (index,)
        found = a[selection(a, index) if has_index_array(index) else index]
        return found if any(part is ... for part in parts) else own_scalar(found)

    def __setitem__(self, index: Any, value: Any) -> None:
        a, index = self.container, index_into(self.container, index, reads=False)
        if not isinstance(a, cupy.ndarray):
            a[index] = value
        elif has_index_array(index):
            write_in_order(a, index, value)
        else:
            a[index] = apart_from(as_operand(value), a)


def refusing(helper: Any) -> Any:
    """What CuPy's arrays cannot do in a rule's own code is no fault of the user's."""

    @functools.wraps(helper)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return helper(*args, **kwargs)
        except NotDifferentiable:
            raise
        except (TypeError, AttributeError) as error:
            raise NotDifferentiable(f"the derivative rule for this does not run on CuPy arrays ({error})") from error

    return run
