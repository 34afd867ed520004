"""From any callable and its arguments to a plain Python function with named arguments."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeGuard

from s2sad.errors import Position
from s2sad.registry import RECORDED, TEMPLATES, load_scipy_templates, load_templates
from s2sad.request import Argnums, Recipe
from s2sad.sources import file_of, lines_of
from s2sad.wrappers import Wrapper


class Callee(NamedTuple):
    """A Python function, the arguments that go before the caller's, and the operators applied to the rest."""

    function: Any
    leading: tuple[Any, ...] = ()
    inner: tuple[Recipe, ...] = ()


def has_rule(function: types.FunctionType) -> bool:
    library = str(function.__module__).partition(".")[0]
    if library in ("numpy", "scipy"):
        load_templates() if library == "numpy" else load_scipy_templates()
    return function in TEMPLATES or function in RECORDED


def _is_read(function: Any) -> TypeGuard[types.FunctionType]:
    """Whether its derivative comes from its source. A rule applies where a function is called."""
    return isinstance(function, types.FunctionType) and not has_rule(function)


def callee_of(f: Callable[..., Any]) -> Callee:
    if _is_read(f):
        return Callee(f)
    if isinstance(f, types.MethodType) and _is_read(f.__func__):
        return Callee(f.__func__, (f.__self__,))
    if not callable(f):
        raise TypeError(f"only a function can be differentiated, not a value of type {type(f).__name__}")
    if isinstance(f, Wrapper) and f.recipe and f.recipe.compiles and f.recipe.operator != "hvp":
        function, leading, inner = callee_of(f.primal)
        return Callee(function, leading, (*inner, f.recipe))
    call = inspect.getattr_static(type(f), "__call__")
    own = _is_read(call) and not call.__module__.startswith("s2sad.")
    return Callee(call if own else call_of, (f,))


def call_of(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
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
    function, leading, _ = callee_of(f)
    code = function.__code__
    given = argument_names(code, count + len(leading), keywords)[len(leading) :]
    declared = code.co_varnames[len(leading) : code.co_argcount]
    named = code.co_varnames[len(leading) : code.co_argcount + code.co_kwonlyargcount]
    if function is call_of and not all(isinstance(each, int) and -count <= each < count for each in argnums):
        declared, named = _declared_by(f)
    by_position = [*given[:count], *declared[count:]]
    by_name = {name: name for name in (*given, *named)} | dict(zip(declared, given[:count], strict=False))
    title = callable_name(f)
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


def _parameters_of(f: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(f).parameters
    except ValueError:  # Not every function in C has a signature.
        return {}


def _declared_by(f: Callable[..., Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parameters that have a position, and those that can be named."""
    parameters = _parameters_of(f).values()
    return (
        tuple(p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)),
        tuple(p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)),
    )


def places_of(
    f: Callable[..., Any], argnums: Argnums, count: int, keywords: tuple[str, ...]
) -> tuple[tuple[int | str, ...], dict[str, Any]]:
    """The position or keyword of each differentiated argument, and the defaults of those that the call leaves out."""
    function, leading, _ = callee_of(f)
    names = resolve_argnums(f, argnums if isinstance(argnums, tuple) else (argnums,), count, keywords)
    given = argument_names(function.__code__, len(leading) + count, ())[len(leading) :]
    defaults = {name: default_of(f, name) for name in names if name not in (*given, *keywords)}
    return tuple(given.index(name) if name in given else name for name in names), defaults


def default_of(f: Callable[..., Any], name: str) -> Any:
    function = callee_of(f).function
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    if function is call_of:
        defaults = {key: each.default for key, each in _parameters_of(f).items() if each.default is not each.empty}
    if name not in defaults:
        raise TypeError(f"argnums selects {name!r}, but {callable_name(f)}() was called without that argument")
    return defaults[name]


def callable_name(f: Callable[..., Any]) -> str:
    return getattr(f, "__name__", type(f).__name__)


def position_in(code: types.CodeType, line: int | None = None, caller: Position | None = None) -> Position:
    """By default that of the function's first line."""
    line = line or code.co_firstlineno
    return Position(file_of(code), line, code.co_name, "".join(lines_of(code)[line - 1 : line]).strip(), caller)
