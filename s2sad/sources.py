"""The lines that a function was written in, and sending them to another process."""

from __future__ import annotations

import contextlib
import functools
import linecache
import sys
import types
from collections.abc import Iterator
from typing import Any

from s2sad.places import found_in

NO_FILE = "<dynamic-code>"
"""What cloudpickle puts in place of the file's name."""
Mark = tuple[Any, ...]
Sources = dict[str, tuple[list[str], list[Mark]]]
"""For each file or cell: its lines, and the functions that were written there."""

_files: dict[Mark, str] = {}


def file_of(code: types.CodeType) -> str:
    return _files.get(_mark(code), NO_FILE) if code.co_filename == NO_FILE else code.co_filename


def lines_of(code: types.CodeType, names: dict[str, Any] | None = None) -> list[str]:
    """The whole file, cell or input that holds the code. It may have changed since the code was compiled."""
    # From Python 3.13.3 the prompt keeps its inputs by code object, and not by file name.
    typed: list[str] = getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    return typed or linecache.getlines(file_of(code), names)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def names_read(function: types.FunctionType) -> dict[str, Any]:
    """The globals that a function mentions, and the contents of its cells."""
    names = (name for code in codes_in(function.__code__) for name in code.co_names)
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def carried_sources(function: object) -> Sources:
    """The text of the code that cloudpickle sends along with a callable, because no import would find it."""
    sources: Sources = {}
    for sent in _functions_sent_with(function):
        if lines := lines_of(sent.__code__, sent.__globals__):
            sources.setdefault(file_of(sent.__code__), (lines, []))[1].extend(map(_mark, codes_in(sent.__code__)))
    return sources


def adopt_sources(sources: Sources) -> None:
    """A file that this process can read itself is left alone. Either way, text is compared with code before use."""
    for file, (lines, marks) in sources.items():
        _files.update(dict.fromkeys(marks, file))
        if not linecache.getlines(file) or linecache.cache[file][1] is None:  # type: ignore[misc]
            linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


def adopt_script(function: types.FunctionType) -> None:
    """A function that was sent on its own has no text with it, but its globals name the script that it is from."""
    if file_of(function.__code__) == NO_FILE:
        for sent in _functions_sent_with(function):
            for code in codes_in(sent.__code__) if sent.__globals__.get("__file__") else ():
                _files.setdefault(_mark(code), sent.__globals__["__file__"])


def _mark(code: types.CodeType) -> Mark:
    """Tells functions apart in any process."""
    constants = [each for each in code.co_consts if isinstance(each, int | float | complex | str)]
    return code.co_qualname, code.co_firstlineno, code.co_code, code.co_linetable, code.co_names, repr(constants)


def _functions_sent_with(start: object) -> Iterator[types.FunctionType]:
    seen, waiting = {}, [start]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            waiting += _parts_sent_with(thing)
            if isinstance(thing, types.FunctionType) and _is_sent_by_value(thing):
                yield thing


def _is_sent_by_value(function: types.FunctionType) -> bool:
    module = sys.modules.get(str(function.__module__))
    return function.__module__ == "__main__" or not module or found_in(module, function.__qualname__) is not function


def _parts_sent_with(thing: Any) -> list[Any]:
    if isinstance(thing, types.FunctionType):
        defaults = (thing.__defaults__, thing.__kwdefaults__)
        return [*names_read(thing).values(), *defaults] if _is_sent_by_value(thing) else []
    if isinstance(thing, type):
        return [*vars(thing).values(), *thing.__bases__] if thing.__module__ == "__main__" else []
    if isinstance(thing, tuple | list | dict):
        items = thing.values() if isinstance(thing, dict) else thing
        return [type(thing), *(item for item in items if not isinstance(item, float | int | str))]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, types.MethodType | classmethod | staticmethod):
        return [thing.__func__, getattr(thing, "__self__", None)]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    return [] if isinstance(thing, types.ModuleType) else [type(thing), getattr(thing, "__dict__", None)]
