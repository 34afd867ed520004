"""SciPy's overwrite_* arguments. They allow a function to destroy its input, and are always declined."""

import inspect
from typing import Any

from s2sad.registry import Function, composite


def never_overwrite(*functions: Function) -> None:
    """Call this before giving the functions their other templates, which then name no overwrite_* parameter.

    Those templates get every later argument by keyword.
    """
    for function in functions:
        _decline(function)


def _decline(function: Function) -> None:
    names = tuple(inspect.signature(function).parameters)
    flags = tuple(name for name in names if name.startswith("overwrite"))
    first = names.index(flags[0])

    def has_flag(args: tuple[Any, ...] = (), kwargs: Any = ()) -> bool:
        return len(args) > first or any(flag in kwargs for flag in flags)

    @composite(function, when=has_flag)
    def without_overwriting(*args: Any, **kwargs: Any) -> Any:
        for position, value in enumerate(args[first:]):
            kwargs[names[first + position]] = value
        return function(*args[:first], **{name: value for name, value in kwargs.items() if name not in flags})
