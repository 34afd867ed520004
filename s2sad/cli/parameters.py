"""The parameters of the emitted function, each with its kind."""

from __future__ import annotations

import dataclasses
import inspect
import math
import types
from dataclasses import dataclass
from typing import Any

from s2sad.cli.annotations import from_annotation
from s2sad.cli.declarations import ANY, ONLY_NONE, Declaration, NotData, either, like, scalar
from s2sad.cli.target import Target
from s2sad.cli.usage import UsageError
from s2sad.frontend.values import Declared

EMPTY = inspect.Parameter.empty
STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Parameter:
    name: str
    declaration: Declaration
    keyword: bool
    default: Any = EMPTY
    declared: bool = True
    """False if nothing says what kind it has."""
    given: bool = False
    """The command line has it, so its default does not apply."""


def parameters_of(target: Target, positional: list[Any], named: dict[str, Any]) -> list[Parameter]:
    """A parameter whose default is not data, such as a function, is left to that default."""
    signature, borrowed = _signature(target.function)
    try:
        given = signature.bind_partial(*positional, **named).arguments
    except TypeError as error:
        raise UsageError(f"--args does not fit {target.name}({', '.join(signature.parameters)}): {error}") from None
    namespace = inspect.unwrap(target.function).__globals__ if borrowed else target.function.__globals__
    found: list[Parameter] = []
    left_out = False
    for name, parameter in signature.parameters.items():
        keyword = left_out or parameter.kind is parameter.KEYWORD_ONLY
        if parameter.kind is parameter.VAR_POSITIONAL:
            found += [Parameter(f"{name}_{i}", item, False) for i, item in enumerate(given.get(name, ()))]
        elif parameter.kind is parameter.VAR_KEYWORD:
            found += [Parameter(key, item, True) for key, item in given.get(name, {}).items()]
        elif name in given:
            found.append(Parameter(name, given[name], keyword, EMPTY if borrowed else parameter.default, given=True))
        elif parameter.default is EMPTY:
            annotated = from_annotation(parameter.annotation, namespace)
            found.append(Parameter(name, annotated or ANY, keyword, declared=annotated is not None))
        elif borrowed or not _is_data(parameter.default) or (left_out and parameter.kind is parameter.POSITIONAL_ONLY):
            left_out = True
        else:
            declaration = _with_default(from_annotation(parameter.annotation, namespace), parameter.default)
            found.append(Parameter(name, declaration, keyword, parameter.default))
    return found


def parameter_names(target: Target) -> list[str] | None:
    """None if any name will do."""
    parameters = _signature(target.function)[0].parameters
    return None if any(each.kind is each.VAR_KEYWORD for each in parameters.values()) else list(parameters)


def _signature(function: types.FunctionType) -> tuple[inspect.Signature, bool]:
    """A decorator's `wrapper(*args, **kwargs)` borrows the names of what it wraps, but may pass other defaults."""
    own = inspect.signature(function, follow_wrapped=False)
    wraps = isinstance(inspect.unwrap(function), types.FunctionType) and hasattr(function, "__wrapped__")
    borrowed = wraps and all(parameter.kind in STARRED for parameter in own.parameters.values())
    return inspect.signature(function) if borrowed else own, borrowed


def _is_data(value: Any) -> bool:
    try:
        like(value)
    except NotData:
        return False
    return True


def _with_default(annotated: Declaration | None, default: Any) -> Declaration:
    """The default must be accepted even where it does not match the annotation, as in `scale: float = 1`."""
    usual = like(default)
    if isinstance(annotated, Declared) and (default is None or isinstance(usual, Declared)):
        return either(annotated, usual or ONLY_NONE)
    return usual


def choose(target: Target, parameters: list[Parameter], wrt: str | None) -> tuple[str, ...]:
    """The names of the parameters to differentiate."""
    names = [parameter.name for parameter in parameters]
    if not names:
        raise UsageError(f"{target.name} has no argument to differentiate; if it takes *args, give those with --args")
    chosen = (names[0],) if wrt is None else tuple(name.strip() for name in wrt.split(","))
    for name in chosen:
        if name not in names:
            raise UsageError(f"--wrt names {name!r}, but the arguments of {target.name} are: {', '.join(names)}")
        if chosen.count(name) > 1:
            raise UsageError(f"--wrt names {name!r} twice")
    return chosen


def widened(parameter: Parameter) -> Parameter:
    """An integer that is differentiated stands for a real number, so a float is accepted too."""
    if parameter.declaration != scalar(int):
        return parameter
    return dataclasses.replace(parameter, declaration=either(scalar(float), scalar(int)))


def is_literal(value: Any) -> bool:
    """Whether repr gives source for the same value."""
    if type(value) in (tuple, list, dict):
        return all(map(is_literal, value.items() if type(value) is dict else value))
    return value is None or type(value) in (str, bool, int) or (type(value) is float and math.isfinite(value))
