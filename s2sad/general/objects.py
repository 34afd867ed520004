"""Walking the graph of Python objects, to find the numbers that code could come upon."""

from __future__ import annotations

import collections
import contextvars
import functools
import gc
import logging
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

from s2sad.frontend.source import is_library

SCALARS = frozenset({float, complex, np.float16, np.float32, np.float64, np.longdouble})
SCALARS |= {np.complex64, np.complex128, np.clongdouble}
INERT = frozenset({int, bool, str, bytes, type(None), np.int64, np.bool_, range, types.EllipsisType})
NUMBERS = SCALARS | {int}
ATOMS = SCALARS | INERT
PLAIN: set[Any] = {*ATOMS, slice, np.ndarray}
CONTAINERS: tuple[type, ...] = (list, tuple, dict, set, frozenset, collections.deque, types.MappingProxyType)
"""Built-in types that hold references, and whose methods compute nothing."""
CONTAINERS += (contextvars.ContextVar, types.GeneratorType, BaseException, slice, type({}.keys()))
CONTAINERS += (types.SimpleNamespace,)
NOT_FOLLOWED = (type, types.ModuleType, types.CodeType, types.FrameType, np.dtype, np.ufunc, logging.Logger)


class Arrays:
    """The classes of arrays. CuPy's joins NumPy's once it has been imported."""

    types: ClassVar[Any] = (np.ndarray,)
    device: ClassVar[Any] = None

    @classmethod
    def notice_cupy(cls) -> None:
        if cls.device is None and (found := getattr(sys.modules.get("cupy"), "ndarray", None)):
            cls.device, cls.types = found, (np.ndarray, found)
            PLAIN.add(found)


def owner(array: Any) -> Any:
    """The array whose memory this one is a view of, or on a device the allocation."""
    if not isinstance(array, np.ndarray):
        return array.data.mem
    found, link = array, array.base
    while link is not None:
        found = link if isinstance(link, np.ndarray) else found
        link = link.obj if isinstance(link, memoryview) else getattr(link, "base", None)
    return found


def bytes_of(number: Any) -> bytes:
    return bytes((number if isinstance(number, Arrays.types) else np.asarray(number)).tobytes())


def numbers_in(roots: Iterable[Any]) -> Iterator[Any]:
    """Each inexact scalar and each array, the nearest first. Classes and modules are left to `Statics`."""
    queue, seen = list(roots), set()
    for thing in queue:
        cls = type(thing)
        if cls in SCALARS:
            yield thing
        elif cls not in INERT and id(thing) not in seen:
            seen.add(id(thing))
            if issubclass(cls, Arrays.types):
                yield thing
            queue += referents(thing)


def referents(thing: Any) -> Iterable[Any]:
    cls = type(thing)
    if cls is tuple or cls is list:
        return thing  # type: ignore[no-any-return]
    if cls is Arrays.device:
        return ()
    if cls is dict:
        return () if "__builtins__" in thing or "__build_class__" in thing else gc.get_referents(thing)
    if issubclass(cls, np.ndarray):
        items = [np.ndarray.tolist(thing)] if thing.dtype.hasobject else []
        return items if cls is np.ndarray else [*items, getattr(thing, "__dict__", None)]
    if cls is types.FunctionType:
        used = [] if is_library(thing) else map(thing.__globals__.get, names_in(thing.__code__))
        return [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, *used]
    if cls is np.flatiter or cls is np.void:
        return [thing.base]
    if cls is np.broadcast:
        return thing.iters  # type: ignore[no-any-return]
    if cls is np.nditer:
        return _operands(thing)
    if cls is weakref.ref:
        return [thing()]
    if cls is contextvars.ContextVar:
        return [thing.get(None)]
    return () if issubclass(cls, NOT_FOLLOWED) or "is_recorder" in vars(cls) else gc.get_referents(thing)


def _operands(iterator: Any) -> Iterable[Any]:
    try:
        return iterator.operands  # type: ignore[no-any-return]
    except ValueError:  # closed
        return ()


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> frozenset[str]:
    """The globals and attributes that a function, or one inside it, mentions."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return frozenset(code.co_names).union(*inner)
