"""Matching arguments to parameters. `inspect` is slow at it, so it is asked once for each shape of call."""

from __future__ import annotations

import inspect
from typing import Any


class Binder:
    def __init__(self, signature: inspect.Signature) -> None:
        self._signature = signature
        self._places: dict[tuple[Any, ...], dict[str, Any]] = {}

    def places(self, count: int, keywords: dict[str, Any]) -> dict[str, Any]:
        """The position or keyword that each parameter gets, or a tuple or dict of them. Raises TypeError."""
        shape = (count, *keywords)
        if shape not in self._places:
            self._places[shape] = self._signature.bind(*range(count), **{key: key for key in keywords}).arguments
        return self._places[shape]

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        given = {}
        for name, place in self.places(len(args), kwargs).items():
            if type(place) is int:
                given[name] = args[place]
            elif type(place) is str:
                given[name] = kwargs[place]
            else:
                given[name] = tuple(args[place[0] :]) if type(place) is tuple else {key: kwargs[key] for key in place}
        return given
