"""The tangents or adjoints of tracked values. All views of one array share one shadow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from s2sad.general.objects import Arrays, owner


class Element(NamedTuple):
    array: Any
    position: Any


Place = Any
"""A tracked scalar or array, an Element, or a list of places with None for each item that is not tracked."""


class Derivatives:
    def __init__(self) -> None:
        self.scalars: dict[int, Any] = {}
        self._memory: dict[int, Any] = {}
        self._views: dict[int, tuple[Any, Any]] = {}

    def shadow(self, array: Any) -> Any:
        view = self._views.get(id(array), (None, None))[1]
        if view is None or view.shape != array.shape:
            memory = owner(array)
            if id(memory) not in self._memory:
                low, high = byte_bounds(memory)
                self._memory[id(memory)] = np.zeros(max(high - low, 1), np.uint8), low
            buffer, low = self._memory[id(memory)]
            offset = array.__array_interface__["data"][0] - low if array.size else 0
            view = np.ndarray(array.shape, array.dtype, buffer, offset, array.strides if array.size else None)
            self._views[id(array)] = array, view
        return view

    def get(self, place: Place) -> Any:
        if type(place) is list:
            return [self.get(item) for item in place]
        if type(place) is Element:
            return self.shadow(place.array)[place.position]
        return self.shadow(place) if isinstance(place, Arrays.types) else self.scalars.get(id(place), 0.0)

    def set(self, place: Place, d: Any) -> None:
        if type(place) is Element:
            self.shadow(place.array)[place.position] = d
        elif isinstance(place, Arrays.types):
            self.shadow(place)[...] = d if place.dtype.kind == "c" else np.real(d)
        else:
            self.scalars[id(place)] = d[()] if isinstance(d, np.ndarray) else d

    def add(self, place: Place, d: Any) -> None:
        if type(place) is list:
            for item, part in zip(place, d, strict=True):
                self.add(item, part)
        elif type(place) is Element:
            self.shadow(place.array)[place.position] += d
        elif place is not None:
            # A real item of a list that also holds complex ones is handed a complex adjoint.
            d = d.real if np.iscomplexobj(d) and not np.iscomplexobj(place) else d
            if not isinstance(place, Arrays.types):
                self.scalars[id(place)] = self.scalars.get(id(place), 0.0) + d
            elif may_overlap(place):
                np.add.at(*self._cells(place), d)
            else:
                self.shadow(place)[...] += d

    def take(self, place: Place) -> Any:
        """Remove a derivative and give it. None stands for zero."""
        array = place.array if type(place) is Element else place
        if not isinstance(array, Arrays.types):
            return self.scalars.pop(id(place), None)
        if id(owner(array)) not in self._memory:
            return None
        d = self.get(place).copy()
        if array is place and may_overlap(place):
            d[~self._first_showings(place)] = 0
        self.set(place, 0.0)
        return d

    def copy(self, d: Any) -> Any:
        """What `get` gave, safe from later writes."""
        return np.copy(d)

    def _first_showings(self, array: Any) -> Any:
        """Memory that a view shows many times has one adjoint, which goes to the first of those elements."""
        first = np.zeros(array.size, bool)
        first[np.unique(self._cells(array)[1], return_index=True)[1]] = True
        return first.reshape(array.shape)

    def _cells(self, array: Any) -> tuple[Any, Any]:
        """The whole shadow as a flat array, and the position there of each element of a view."""
        self.shadow(array)
        buffer, low = self._memory[id(owner(array))]
        start = array.__array_interface__["data"][0] - low
        offsets = sum(map(np.multiply, np.indices(array.shape, sparse=True), array.strides), start)
        skipped = start % array.itemsize
        count = (buffer.size - skipped) // array.itemsize
        return np.ndarray(count, array.dtype, buffer, skipped), np.broadcast_to(offsets // array.itemsize, array.shape)


def may_overlap(array: Any) -> bool:
    if array.flags.c_contiguous or array.flags.f_contiguous:
        return False
    reach = array.itemsize
    for stride, length in sorted((abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1):
        if stride < reach:
            return True
        reach += stride * (length - 1)
    return False
