"""Scalars that stay on a GPU, as arrays without axes. One is fetched only where Python itself needs the number."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
import operator
import types
from typing import Any

import numpy as np

from s2sad.frontend.externals import library_of
from s2sad.general.objects import ATOMS, NOT_FOLLOWED, Arrays
from s2sad.general.recorder import Recorder

COUNTING = {range, slice, enumerate, operator.index, collections.deque, itertools.islice, itertools.tee}
COUNTING |= {itertools.combinations, itertools.combinations_with_replacement, itertools.permutations, itertools.product}
COUNTING |= {itertools.repeat, operator.itemgetter}
POSITION_FIRST = {"pop", "insert", "rotate", "__getitem__", "__setitem__", "__delitem__", "__mul__", "__imul__"}
KEY_FIRST = {"__delitem__", "move_to_end"}
DATA_METHODS = {"put", "fill", "clip", "dot", "searchsorted"}


def fetched(recorder: Recorder, value: Any) -> Any:
    """NumPy's own scalar, with the same derivative. Any other value stays as it is, but for a tuple or a slice."""
    recording = recorder.recording
    if not recording.devices:
        return value
    if type(value) is tuple:
        return tuple(fetched(recorder, part) for part in value)
    if type(value) is slice:
        return slice(*fetched(recorder, (value.start, value.stop, value.step)))
    if not recording.is_device_scalar(value):
        return value
    number = recording.devices.on_host(value)
    if recording.holds(value):
        recording.add(number)
        recording.move(recording.element(value, ()), number)
    return number


def is_integer(recorder: Recorder, value: Any) -> bool:
    return recorder.recording.is_device_scalar(value) and value.dtype.kind in "iu"


def with_host_integers(recorder: Recorder, value: Any, seen: set[int] | None = None) -> Any:
    """For code that the recorder does not follow. An integer has no derivative, so its holder can just swap it."""
    seen = set() if seen is None else seen
    if type(value) in ATOMS or isinstance(value, (*Arrays.types, *NOT_FOLLOWED, Recorder)):
        return fetched(recorder, value) if is_integer(recorder, value) else value
    if isinstance(value, tuple):
        parts = [with_host_integers(recorder, part, seen) for part in tuple.__iter__(value)]
        is_plain = type(value) is tuple or hasattr(type(value), "_fields")
        changed = is_plain and any(map(operator.is_not, parts, value))
        return tuple.__new__(type(value), parts) if changed else value
    if id(value) in seen or (type(value) is dict and "__builtins__" in value):
        return value
    seen.add(id(value))
    if type(value) in (list, dict, collections.OrderedDict, collections.defaultdict):
        for key, part in [*(enumerate(value) if type(value) is list else value.items())]:
            if (number := with_host_integers(recorder, part, seen)) is not part:
                value[key] = number
    elif isinstance(value, types.FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It has no value yet.
                if (number := with_host_integers(recorder, part := cell.cell_contents, seen)) is not part:
                    cell.cell_contents = number
    elif type(value).__dictoffset__:
        with contextlib.suppress(AttributeError):
            with_host_integers(recorder, object.__getattribute__(value, "__dict__"), seen)
    return value


def counts_fetched(
    recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments of a call, with the integers on the host that it takes as sizes, axes or positions."""
    if not any(_holds_integer(recorder, each) for each in (*args, *kwargs.values())):
        return args, kwargs
    kept = _taken_as_data(recorder, function, args, kwargs)

    def given(place: int | str, value: Any) -> Any:
        return value if place in kept else with_host_integers(recorder, value)

    return tuple(itertools.starmap(given, enumerate(args))), {name: given(name, each) for name, each in kwargs.items()}


def _holds_integer(recorder: Recorder, value: Any) -> bool:
    return any(is_integer(recorder, part) for part in (value if type(value) in (list, tuple) else [value]))


def _taken_as_data(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> set[Any]:
    """The positions and the keywords of the arguments that may stay on the device."""
    everything, receiver = {*range(len(args)), *kwargs}, getattr(function, "__self__", None)
    name = getattr(function, "__name__", "")
    if type(receiver) is Arrays.device:
        return {0, "indices"} if name == "take" else everything if name in DATA_METHODS or name[0] == "_" else set()
    is_numerical = library_of(function) in ("numpy", "scipy")
    if is_numerical and any(isinstance(each, np.ndarray) for each in (*args, *kwargs.values())):
        return set()
    if isinstance(receiver, list | tuple | collections.deque):
        return everything - {0} if name in POSITION_FIRST else everything
    if isinstance(receiver, dict):
        return everything - {0} if name in KEY_FIRST else everything
    if isinstance(receiver, set | frozenset | str | bytes | slice):
        return set()
    if isinstance(function, type | types.BuiltinFunctionType) and function in COUNTING:
        return {at for at, each in [*enumerate(args), *kwargs.items()] if not is_integer(recorder, each)}
    if not is_numerical or isinstance(function, np.ufunc | type):
        return everything
    data: set[Any] = recorder.recording.devices.DATA_PARAMETERS
    return {at for at, parameter in enumerate(_positional_names(function, len(args))) if parameter in data} | data


def _positional_names(function: Any, count: int) -> list[str]:
    try:
        parameters = [*inspect.signature(function).parameters.values()]
    except (TypeError, ValueError):
        return []
    rest = next((i for i, each in enumerate(parameters) if each.kind is each.VAR_POSITIONAL), count)
    return [parameters[min(i, rest)].name for i in range(count) if min(i, rest) < len(parameters)]
