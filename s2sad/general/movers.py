"""Built-in callables that only move references or look at values. They run as they are.

Those that iterate an argument get one whose items are tracked, and those that call back get a recorded callback.
"""

from __future__ import annotations

import _heapq
import bisect
import builtins
import collections
import contextvars
import copyreg
import functools
import itertools
import operator
import sys
import types
import weakref
from typing import Any

import numpy as np

from s2sad.general import protocols, text
from s2sad.general.recorder import Recorder

EVERY = slice(None)
FIRST = slice(1)
AFTER_CALLBACK = slice(1, None)
ITERATES: dict[Any, slice] = {
    **dict.fromkeys((zip, itertools.chain, itertools.product, itertools.zip_longest, itertools.compress), EVERY),
    **dict.fromkeys((list, tuple, dict, set, frozenset, iter, enumerate, sorted, any, all), FIRST),
    **dict.fromkeys((collections.deque, collections.OrderedDict, itertools.cycle, itertools.islice), FIRST),
    **dict.fromkeys((itertools.combinations, itertools.permutations, itertools.pairwise, itertools.tee), FIRST),
    **dict.fromkeys((itertools.combinations_with_replacement, itertools.groupby), FIRST),
    **dict.fromkeys((map, filter, itertools.filterfalse, itertools.takewhile, itertools.dropwhile), AFTER_CALLBACK),
    functools.reduce: slice(1, 2),
}
SHOWS = {print, repr, str, format, ascii}
LOOKS = {len, isinstance, issubclass, type, id, callable, bool, hash, slice, range, int, round, delattr, super, vars}
LOOKS |= {np.shape, np.ndim, np.size, np.isscalar, np.iscomplexobj, np.isrealobj, np.iterable, np.shares_memory}
LOOKS |= {np.may_share_memory, np.common_type, np.min_scalar_type, np.isfortran, np.broadcast, sys.getsizeof}
LOOKS |= {operator.is_, operator.is_not, operator.not_, operator.truth, operator.index, operator.length_hint}
MOVES = {functools.partial, collections.defaultdict, types.SimpleNamespace, types.MappingProxyType, types.MethodType}
MOVES |= {itertools.repeat, weakref.ref, staticmethod, classmethod, property, operator.delitem, operator.methodcaller}
MOVES |= {copyreg.__newobj__, builtins.__build_class__, bisect.bisect_left, bisect.bisect_right}  # type: ignore[attr-defined]
MOVES |= {bisect.insort_left, bisect.insort_right, *(f for f in vars(_heapq).values() if callable(f))}
CONTAINERS = (list, tuple, dict, set, frozenset, collections.deque, types.MappingProxyType, contextvars.ContextVar)
CONTAINERS += (types.GeneratorType, BaseException, slice, type({}.keys()), types.SimpleNamespace)  # type: ignore[assignment]
ITERATING_METHODS = {"extend", "extendleft", "update", "fromkeys", "__iadd__", "__init__"}
KEYED_METHODS = {"get", "pop", "setdefault", "add", "__getitem__", "__contains__"}
OBJECT_METHODS = {"__new__", "__init__", "__reduce_ex__", "__reduce__", "__getstate__", "__init_subclass__"}
OBJECT_METHODS |= {"__eq__", "__ne__", "__hash__", "__dir__", "__delattr__", "__subclasscheck__", "__instancecheck__"}


def is_mover(function: Any) -> bool:
    if isinstance(function, type) and issubclass(function, BaseException):
        return type(function.__init__) is not types.FunctionType  # type: ignore[misc]
    try:
        return function in LOOKS or function in ITERATES or function in MOVES or function in SHOWS
    except TypeError:  # not hashable
        return False


def _recorded(recorder: Recorder, callback: Any) -> Any:
    return functools.partial(recorder.call, callback) if callable(callback) else callback


def _with_key(recorder: Recorder, kwargs: dict[str, Any]) -> dict[str, Any]:
    return kwargs | {"key": _recorded(recorder, kwargs["key"])} if "key" in kwargs else kwargs


def run_mover(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if function in SHOWS or (isinstance(function, type) and issubclass(function, BaseException)):
        text.shown(recorder, args)
    iterated = ITERATES.get(function)
    if (
        iterated is None
        or (function is iter and len(args) > 1)
        or (function is dict and args and hasattr(args[0], "keys"))
    ):
        return function(*args, **kwargs)
    given = list(args)
    given[iterated] = [protocols.iterable(recorder, each) for each in given[iterated]]
    if iterated.start:
        given[0] = _recorded(recorder, given[0])
    if function in (dict, collections.OrderedDict) and given and not hasattr(given[0], "keys"):
        given[0] = (protocols.iterable(recorder, pair) for pair in given[0])
    return function(*given, **(kwargs if function is dict else _with_key(recorder, kwargs)))


def extreme(recorder: Recorder, function: Any, *args: Any, **kwargs: Any) -> Any:
    """max and min, which return one of their items."""
    items = (protocols.iterable(recorder, args[0]),) if len(args) == 1 else args
    return function(*items, **_with_key(recorder, kwargs))


def moves_only(receiver: Any, name: str) -> bool:
    """Whether a built-in method only moves references."""
    owner = receiver if isinstance(receiver, type) else type(receiver)
    iterates = name in ("__next__", "__iter__") and not issubclass(owner, np.ndarray | np.flatiter | np.nditer)
    return issubclass(owner, (*CONTAINERS, str)) or iterates or (name in OBJECT_METHODS and not _is_numeric(owner))


def _is_numeric(cls: type) -> bool:
    return issubclass(cls, np.ndarray | np.generic | float | complex)


def run_method(recorder: Recorder, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    receiver, name = method.__self__, method.__name__
    if isinstance(receiver, str):
        text.shown(recorder, (args, kwargs))
    if name in KEYED_METHODS and args:
        protocols.check_key(recorder, receiver, args[0])
    if name in ITERATING_METHODS and args and not hasattr(args[0], "keys") and not isinstance(receiver, BaseException):
        args = (protocols.iterable(recorder, args[0]), *args[1:])
    if name == "__new__" and len(args) == 2 and issubclass(receiver, tuple):
        args = (args[0], protocols.iterable(recorder, args[1]))
    return method(*args, **(_with_key(recorder, kwargs) if name == "sort" else kwargs))
