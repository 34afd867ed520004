"""Built-in callables that only move references or look at values. They run as they are.

Those that iterate an argument get one whose items are tracked, and those that call back get a recorded callback.
"""

from __future__ import annotations

import _heapq
import bisect
import builtins
import collections
import copyreg
import functools
import itertools
import operator
import sys
import types
import weakref
from typing import Any

import numpy as np

from s2sad.general import iteration, text
from s2sad.general.device_scalars import fetched
from s2sad.general.objects import CONTAINERS, PLAIN, Arrays
from s2sad.general.operators import NUMERIC
from s2sad.general.recorder import Recorder
from s2sad.general.watching import recorded_callback, watched

EVERY = slice(None)
FIRST = slice(1)
AFTER_CALLBACK = slice(1, None)
ITERATES: dict[Any, slice] = {
    **dict.fromkeys((zip, itertools.chain, itertools.product, itertools.zip_longest, itertools.compress), EVERY),
    **dict.fromkeys((list, tuple, set, frozenset, enumerate, sorted, any, all, collections.deque), FIRST),
    **dict.fromkeys((itertools.combinations, itertools.permutations, itertools.pairwise, itertools.tee), FIRST),
    **dict.fromkeys((itertools.combinations_with_replacement, itertools.cycle, itertools.islice), FIRST),
    **dict.fromkeys((map, filter, itertools.filterfalse, itertools.takewhile, itertools.dropwhile), AFTER_CALLBACK),
    **dict.fromkeys((iter, max, min, itertools.groupby), FIRST),
    functools.reduce: slice(1, 2),
}
MAPPINGS = {dict: 0, collections.OrderedDict: 0, collections.defaultdict: 1}
"""The position of the argument that gives the entries."""
SHOWS = {print, repr, str, format, ascii}
SORTS = {bisect.insort_left, bisect.insort_right, *(f for f in vars(_heapq).values() if callable(f))}
CALLS_METHODS = {sorted, max, min, set, frozenset, hash, bisect.bisect_left, bisect.bisect_right, *SORTS, *SHOWS}
LOOKS = {isinstance, issubclass, type, id, callable, slice, range, super, vars, dir, sys.getsizeof, np.broadcast}
LOOKS |= {np.shape, np.ndim, np.size, np.isscalar, np.iscomplexobj, np.isrealobj, np.iterable, np.shares_memory}
LOOKS |= {np.may_share_memory, np.common_type, np.min_scalar_type, np.isfortran}
LOOKS |= {operator.is_, operator.is_not, operator.index, operator.length_hint}
ASKS_FOR_CLASS = {isinstance, type, np.isscalar}
MOVES: set[Any] = {functools.partial, types.SimpleNamespace, types.MappingProxyType, types.MethodType, itertools.repeat}
MOVES |= {weakref.ref, weakref.proxy, staticmethod, classmethod, property, operator.methodcaller}
MOVES |= {copyreg.__newobj__, builtins.__build_class__}  # type: ignore[attr-defined]
TESTS_NO_ITEM = {*LOOKS, *MOVES, *MAPPINGS, list, tuple, zip, enumerate, map, itertools.chain, functools.reduce}
MOVERS = {*ITERATES, *MAPPINGS, *CALLS_METHODS, *LOOKS, *MOVES}

ITERATING_METHODS = {"extend", "extendleft", "update", "fromkeys", "__iadd__", "__ior__", "__init__", "union"}
ITERATING_METHODS |= {"intersection", "symmetric_difference", "intersection_update", "symmetric_difference_update"}
KEYED_METHODS = {"get", "pop", "setdefault", "add", "__getitem__", "__setitem__", "__contains__"}
STORING_METHODS = {"append", "appendleft", "insert", "add", "setdefault", "set", "__setitem__", *ITERATING_METHODS}
COMPARING_METHODS = {"sort", "index", "count", "remove", "format", "format_map", "__repr__", "__eq__", "__contains__"}
OBJECT_METHODS = {"__new__", "__init__", "__reduce_ex__", "__reduce__", "__getstate__", "__init_subclass__"}
OBJECT_METHODS |= {"__eq__", "__ne__", "__hash__", "__dir__", "__delattr__", "__subclasscheck__", "__instancecheck__"}
OBJECT_METHODS |= {"__repr__", "__str__"}


def run_mover(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if recorder.recording.rules and function not in TESTS_NO_ITEM:
        recorder.recording.looks_at(args, kwargs)
    if recorder.recording.devices and args and type(args[0]) is Arrays.device and not kwargs:
        if function in ASKS_FOR_CLASS:
            return _class_of_device_array(recorder, function, *args)
        args = fetched(recorder, args) if function in (hash, np.min_scalar_type, *SHOWS) else args
    if function in LOOKS or function in MOVES:
        return function(*args, **kwargs)
    if function in MAPPINGS:
        at = MAPPINGS[function]
        return function(*args[:at], *(iteration.entries(recorder, each) for each in args[at:]), **kwargs)
    given, options = _tracked_arguments(recorder, function, list(args)), _tracked_keywords(recorder, kwargs)
    if function not in CALLS_METHODS:
        return function(*given, **options)
    compared = given
    if function in SHOWS:
        text.shown(recorder, args)
    elif function in ITERATES and len(given) == 1:
        items = tuple(given[0])
        given[0] = compared = list(fetched(recorder, items) if function in (set, frozenset) else items)
    plain = PLAIN.issuperset(map(type, compared)) and "key" not in kwargs
    result = function(*given, **options) if plain else watched(recorder, function, *given, **options)
    if function in SORTS:
        recorder.recording.stored(args[0], args[1:])
    return result


def _class_of_device_array(recorder: Recorder, function: Any, array: Any, *rest: Any) -> Any:
    """As in compiled code, it also counts as one of NumPy's."""
    value = recorder.recording.lookalike(array)
    return function(value, *rest) or (function is isinstance and value is array and isinstance(np.empty(0), *rest))


def _tracked_arguments(recorder: Recorder, function: Any, args: list[Any]) -> list[Any]:
    if len(args) > 1 and function in (iter, max, min):
        return [recorded_callback(recorder, args[0]), *args[1:]] if function is iter else args
    if iterated := ITERATES.get(function):
        args[iterated] = [iteration.iterable(recorder, each) for each in args[iterated]]
        if iterated.start:
            args[0] = recorded_callback(recorder, args[0])
    if function is itertools.groupby:
        args[1:] = [recorded_callback(recorder, key) for key in args[1:]]
    return args


def _tracked_keywords(recorder: Recorder, kwargs: dict[str, Any]) -> dict[str, Any]:
    changes = {"key": recorded_callback, "iterable": iteration.iterable, "data": iteration.iterable}
    return {name: changes[name](recorder, value) if name in changes else value for name, value in kwargs.items()}


def moves_only(receiver: Any, name: str) -> bool:
    """Whether a built-in method only moves references."""
    cls = receiver if isinstance(receiver, type) else type(receiver)
    if issubclass(cls, (*CONTAINERS, str)) or (name == "__iter__" and cls.__module__ != "numpy"):
        return True
    return name in OBJECT_METHODS and (cls is object or (not issubclass(cls, NUMERIC) and _is_pure_python(cls)))


def _is_pure_python(cls: type) -> bool:
    builtin = (base for base in cls.__mro__ if isinstance(vars(base).get("__new__"), types.BuiltinMethodType))
    return next(builtin) is object


def run_method(recorder: Recorder, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    receiver, name = method.__self__, method.__name__
    if isinstance(receiver, str) or name in ("__repr__", "__str__"):
        text.shown(recorder, (receiver, args, kwargs))
    if name in KEYED_METHODS and args and isinstance(receiver, dict | set | frozenset):
        args = fetched(recorder, args[0]), *args[1:]
        recorder.check_key(args[0])
    if isinstance(receiver, list | collections.deque) and name in ("sort", "__init__"):
        kwargs = _tracked_keywords(recorder, kwargs)
    args = _tracked_method_arguments(recorder, receiver, name, args)
    compares = name in COMPARING_METHODS and not (isinstance(receiver, str) and PLAIN.issuperset(map(type, args)))
    result = watched(recorder, method, *args, **kwargs) if compares else method(*args, **kwargs)
    if name in STORING_METHODS:
        recorder.recording.stored(receiver, receiver if name in ITERATING_METHODS else args)
    return result


def _tracked_method_arguments(recorder: Recorder, receiver: Any, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    if name == "__new__" and len(args) == 2 and issubclass(receiver, tuple | frozenset):
        return args[0], iteration.iterable(recorder, args[1])
    if name == "__setitem__" and isinstance(receiver, list) and type(args[0]) is slice:
        return args[0], iteration.iterable(recorder, args[1])
    if name == "join" or name == "fromkeys":
        return (*(iteration.keys(recorder, each) for each in args[:1]), *args[1:])
    if name not in ITERATING_METHODS or not isinstance(receiver, dict | list | set | frozenset | collections.deque):
        return args
    if isinstance(receiver, dict):
        at = int(name == "__init__" and isinstance(receiver, collections.defaultdict))
        return (*args[:at], *(iteration.entries(recorder, each) for each in args[at:]))
    items = iteration.keys if isinstance(receiver, set | frozenset) else iteration.iterable
    return tuple(items(recorder, each) for each in args)
