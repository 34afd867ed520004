"""The general path on CuPy arrays.

Its arrays and derivatives are on the device. So are the scalars taken from arrays, each with memory of its own.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cupy
import numpy as np

from s2sad.cuda.rebinding import rebound
from s2sad.cuda.runtime import scatters
from s2sad.cuda.runtime.arguments import ARRAY_PARAMETERS, SEQUENCE_PARAMETERS
from s2sad.cuda.runtime.elements import Elements, has_index_array, index_into
from s2sad.cuda.runtime.library import DeviceFunction
from s2sad.cuda.runtime.transfers import SCALARS_ON_DEVICE, as_operand, as_scalar, on_host, own_scalar
from s2sad.frontend.externals import library_of
from s2sad.general.derivatives import Derivatives, Element, Place
from s2sad.places import public_place
from s2sad.registry import is_hashable, is_template_code

__all__ = [
    "DATA_PARAMETERS",
    "SCALARS_ON_DEVICE",
    "DeviceDerivatives",
    "Elements",
    "as_operand",
    "as_scalar",
    "has_index_array",
    "index_into",
    "item",
    "on_host",
    "version_of",
]

KEEP_AN_ARRAY: set[Any] = {np.array, np.asarray, np.asanyarray, np.copy, np.reshape, np.squeeze, np.broadcast_to}
KEEP_AN_ARRAY |= {np.where, np.transpose, np.tensordot}
KEEP_AN_ARRAY |= {np.zeros, np.ones, np.empty, np.full, np.zeros_like, np.ones_like, np.empty_like, np.full_like}
"""Where these give no axes, NumPy still gives an array and not a scalar."""
DATA_PARAMETERS = ARRAY_PARAMETERS - {"m", "p"} | SEQUENCE_PARAMETERS - {"args"}
DATA_PARAMETERS |= {"object", "fill_value", "a_min", "a_max", "min", "max", "multi_index", "arrays_and_dtypes"}
"""The parameters of NumPy's functions whose integers are operands, and not sizes or axes."""
ARRAY_METHODS = {"astype", "copy", "reshape", "squeeze", "transpose", "view", "__copy__", "__deepcopy__"}


def version_of(function: Any) -> Any:
    """What does a function's work with device arrays."""
    if not is_hashable(function) or isinstance(function, type):
        return function
    if is_template_code(function):
        return rebound(function)
    owner, method = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, cupy.ndarray):
        keeps_array = method in ARRAY_METHODS and id(owner) not in SCALARS_ON_DEVICE
        return _with_scalars(getattr(_unshared(owner), method), keeps_array)
    if isinstance(owner, np.ufunc):
        place = (found := public_place(owner)) and (found[0], f"{found[1]}.{method}")
    else:
        place = public_place(function) if library_of(function) in ("numpy", "scipy") else None
    if not place or place[0].startswith("numpy.random"):
        return function
    return _with_scalars(DeviceFunction(function, ".".join(place)), function in KEEP_AN_ARRAY)


def _unshared(value: Any) -> Any:
    """No array may be a view of a scalar, which nothing writes."""
    if type(value) in (list, tuple):
        return type(value)(map(_unshared, value))
    return value.copy() if id(value) in SCALARS_ON_DEVICE else value


def _with_scalars(function: Any, keeps_array: bool) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*_unshared(args), **{name: _unshared(each) for name, each in kwargs.items()})
        return result if keeps_array else as_scalar(result)

    return call


def item(array: Any, index: Any) -> Any:
    parts: Iterable[Any] = index if type(index) is tuple else (index,)
    found = _unshared(array)[scatters.selection(array, index) if has_index_array(index) else index]
    return found if any(part is ... for part in parts) else as_scalar(found)


class DeviceDerivatives(Derivatives):
    """A view is known by its device pointer, within the allocation that it shares with the others."""

    def shadow(self, array: Any) -> Any:
        view = self._views.get(id(array), (None, None))[1]
        if view is None or view.shape != array.shape:
            if not array.size:
                return cupy.zeros(array.shape, array.dtype)
            memory = array.data.mem
            if id(memory) not in self._memory:
                self._memory[id(memory)] = cupy.zeros(memory.size, np.uint8)
            start = self._memory[id(memory)].data + (array.data.ptr - memory.ptr)
            view = cupy.ndarray(array.shape, array.dtype, start, array.strides)
            self._views[id(array)] = array, view
        return view

    def get(self, place: Place) -> Any:
        return own_scalar(super().get(place)) if type(place) is Element else super().get(place)

    def set(self, place: Place, d: Any) -> None:
        if isinstance(place, cupy.ndarray):
            Elements(self.shadow(place))[...] = d if place.dtype.kind == "c" else d.real
        else:
            super().set(place, own_scalar(d))

    def add(self, place: Place, d: Any) -> None:
        if isinstance(place, cupy.ndarray):
            scatters.add_into(self.shadow(place), d)
        else:
            super().add(place, d)

    def copy(self, d: Any) -> Any:
        return d.copy() if isinstance(d, cupy.ndarray) else d

    def _first_showings(self, array: Any) -> Any:
        memory, positions = self._cells(array)
        backwards = positions.ravel()[::-1]
        return scatters.surviving(memory.shape, backwards)[::-1].reshape(array.shape)

    def _cells(self, array: Any) -> tuple[Any, Any]:
        return scatters.cells_of(self.shadow(array))
