"""The lines that a function was written in, and sending them to another process."""

from __future__ import annotations

import contextlib
import functools
import linecache
import types
from collections.abc import Iterator
from typing import Any

from s2sad.places import home_of

Sources = dict[str, list[str]]


def lines_of(code: types.CodeType, names: dict[str, Any] | None = None) -> list[str]:
    """The whole file, cell or input that holds the code. It may have changed since the code was compiled."""
    # From Python 3.13.3 the prompt keeps its inputs by code object, and not by file name.
    typed: list[str] = getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    return typed or linecache.getlines(code.co_filename, names)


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
    seen, waiting = {}, [function]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            waiting += _parts_sent_with(thing)
            if isinstance(thing, types.FunctionType) and _is_interactive(thing):
                sources[thing.__code__.co_filename] = lines_of(thing.__code__, thing.__globals__)
    return {file: lines for file, lines in sources.items() if lines}


def adopt_sources(sources: Sources) -> None:
    """A file that this process can read itself is left alone. Either way, text is compared with code before use."""
    for file, lines in sources.items():
        if file.startswith("<") or not linecache.getlines(file) or linecache.cache[file][1] is None:  # type: ignore[misc]
            linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


def _is_interactive(function: types.FunctionType) -> bool:
    return getattr(home_of(function.__globals__), "__spec__", None) is None or function.__module__ == "__main__"


def _parts_sent_with(thing: Any) -> list[Any]:
    if isinstance(thing, types.FunctionType):
        by_value = _is_interactive(thing) or "<" in thing.__code__.co_qualname
        defaults = (thing.__defaults__, thing.__kwdefaults__)
        return [*names_read(thing).values(), *defaults] if by_value else []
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
