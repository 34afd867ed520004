"""A call of a function that works, from the values that were given and what its parameters declare."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from s2sad.checking.differences import Example
from s2sad.cli.declarations import ANY, ANY_ARRAY
from s2sad.cli.parameters import EMPTY, Parameter, choose, parameter_names, parameters_of
from s2sad.cli.target import Target
from s2sad.cli.usage import UsageError
from s2sad.cli.values import USUAL_LENGTH, parse_values, random_value, read_inputs
from s2sad.frontend.values import Declared
from s2sad.ir.kinds import ANY_RANK, SCALAR


def example_call(target: Target, wrt: str | None, text: str, inputs: Path | None, seed: int) -> Example:
    random = np.random.default_rng(seed)
    positional, named = parse_values(text, random)
    if inputs:
        saved_positional, saved = read_inputs(inputs, parameter_names(target))
        if (positional and saved_positional) or saved.keys() & named.keys():
            raise UsageError(f"--args and {inputs} give the same argument")
        positional, named = positional or saved_positional, saved | named
    parameters = parameters_of(target, positional, named)
    chosen = choose(target, parameters, wrt)
    unknown = [each.name for each in parameters if not each.declared]
    failures = []
    for rank in (1, SCALAR) if unknown else (1,):
        example = _example(target, parameters, chosen, functools.partial(_instance, random, rank))
        try:
            example.plainly(example.args)
        except Exception as error:
            failures.append(f"{type(error).__name__}: {error}")
        else:
            return example
    advice = f" Give {', '.join(unknown)} with --args or --inputs." if unknown else ""
    raise UsageError(f"{target.name} itself fails on these arguments ({failures[0]}).{advice}")


def _example(target: Target, parameters: list[Parameter], wrt: tuple[str, ...], make: Callable[[Any], Any]) -> Example:
    values = {p.name: make(p.declaration) if p.given or p.default is EMPTY else p.default for p in parameters}
    keywords = {each.name: values.pop(each.name) for each in parameters if each.keyword}
    if passed_by_name := [name for name in wrt if name in keywords]:
        raise UsageError(f"--wrt names {passed_by_name[0]!r}, which must be passed by position for this command")
    named: Any = target.wrapper or target.function
    function = functools.partial(named, **keywords) if keywords else named
    return Example(function, list(values), tuple(values.values()), tuple(map(list(values).index, wrt)))


def _instance(random: np.random.Generator, rank_of_any: int, declaration: Any) -> Any:
    """A value for what an annotation declares. What is a value already stays."""
    if type(declaration) in (tuple, list):
        return type(declaration)(_instance(random, rank_of_any, item) for item in declaration)
    if not isinstance(declaration, Declared):
        return declaration
    if declaration in (ANY, ANY_ARRAY):
        return random_value(random, float, None if declaration == ANY and rank_of_any == SCALAR else (USUAL_LENGTH,))
    number = declaration.kind.numbers[0]
    rank = 1 if number.rank == ANY_RANK else number.rank
    return random_value(random, number.type, None if rank == SCALAR else (USUAL_LENGTH,) * rank)
