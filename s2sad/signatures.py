"""From any callable and its arguments to a plain Python function with named arguments."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

Argnums = int | str | tuple[int | str, ...]


def plain_function(f: Callable[..., Any]) -> tuple[types.FunctionType, tuple[Any, ...]]:
    """A Python function that does what `f` does, and the arguments that go before the caller's."""
    if isinstance(f, types.FunctionType):
        return f, ()
    if isinstance(f, types.MethodType) and isinstance(f.__func__, types.FunctionType):
        return f.__func__, (f.__self__,)
    if not callable(f):
        raise TypeError(f"only a function can be differentiated, not a value of type {type(f).__name__}")
    call = inspect.getattr_static(type(f), "__call__")
    return (call if isinstance(call, types.FunctionType) else _call), (f,)  # type: ignore[return-value]


def _call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


@functools.lru_cache(maxsize=1024)
def argument_names(code: types.CodeType, count: int, keywords: tuple[str, ...]) -> tuple[str, ...]:
    """A name for each positional argument, followed by the keywords."""
    names = list(code.co_varnames[: min(count, code.co_argcount)])
    if count > code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
        raise TypeError(f"{code.co_name}() takes {code.co_argcount} positional arguments but {count} were given")
    star = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if count > code.co_argcount else ""
    names += [f"{star}_{i}" for i in range(count - len(names))]
    for keyword in keywords:
        if keyword in names or not keyword.isidentifier():
            raise TypeError(f"{code.co_name}() got multiple values for, or cannot take, the argument {keyword!r}")
    return (*names, *keywords)


def check_argnums(argnums: Any) -> tuple[int | str, ...]:
    chosen = tuple(argnums) if isinstance(argnums, tuple | list) else (argnums,)
    if not chosen or not all(isinstance(each, int | str) and not isinstance(each, bool) for each in chosen):
        raise TypeError(f"argnums must be a position, a name, or a tuple of them, not {argnums!r}")
    return chosen


def resolve_argnums(
    f: Callable[..., Any], argnums: tuple[int | str, ...], count: int, keywords: tuple[str, ...]
) -> tuple[str, ...]:
    """The names of the differentiated arguments. One that the call leaves to its default is named too."""
    function, leading = plain_function(f)
    code = function.__code__
    given = argument_names(code, count + len(leading), keywords)[len(leading) :]
    declared = code.co_varnames[len(leading) : code.co_argcount]
    by_position = [*given[:count], *declared[count:]]
    by_name = {
        name: name for name in (*given, *code.co_varnames[len(leading) : code.co_argcount + code.co_kwonlyargcount])
    }
    if isinstance(f, functools.partial):
        by_name |= dict(zip(inspect.signature(f).parameters, given[:count], strict=False))
    title = getattr(f, "__name__", type(f).__name__)
    names = []
    for each in argnums:
        if isinstance(each, int) and not -count <= each < len(by_position):
            raise ValueError(f"argnums {each} is out of range: {title} has {len(by_position)} positional arguments")
        if isinstance(each, str) and each not in by_name:
            raise ValueError(f"argnums names {each!r}, but the arguments of {title} are: {', '.join(by_name)}")
        names.append(by_name[each] if isinstance(each, str) else by_position[each % count if each < 0 else each])
    if len(set(names)) < len(names):
        raise ValueError(f"argnums {argnums!r} names one argument twice")
    return tuple(names)


def default_of(function: types.FunctionType, name: str) -> Any:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    if name not in defaults:
        raise TypeError(f"argnums selects {name!r}, but {function.__name__}() was called without that argument")
    return defaults[name]
