"""Real arguments for a function, from --args and --inputs."""

from __future__ import annotations

import ast
import functools
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from s2sad.checking.differences import Example
from s2sad.cli.declarations import ANY, ANY_ARRAY
from s2sad.cli.grammar import TYPES, parse_arguments
from s2sad.cli.parameters import EMPTY, Parameter, choose, parameter_names, parameters_of
from s2sad.cli.target import Target
from s2sad.cli.usage import UsageError, suggestion
from s2sad.frontend.values import Declared
from s2sad.ir.kinds import ANY_RANK, SCALAR

USUAL_LENGTH = 3
"""For an axis whose length is not given, and for an integer."""
FLOATS = (0.2, 0.8)
"""Inside the domains of log, sqrt, arcsin and the like."""


def example_call(target: Target, wrt: str | None, text: str, inputs: Path | None, seed: int) -> Example:
    random = np.random.default_rng(seed)
    positional, named = parse_arguments(text, functools.partial(_value, random))
    if inputs:
        saved_positional, saved = _read_inputs(inputs, parameter_names(target))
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
        return _random(random, float, None if declaration == ANY and rank_of_any == SCALAR else (USUAL_LENGTH,))
    number = declaration.kind.numbers[0]
    rank = 1 if number.rank == ANY_RANK else number.rank
    return _random(random, number.type, None if rank == SCALAR else (USUAL_LENGTH,) * rank)


def _random(random: np.random.Generator, number_type: type, shape: tuple[int, ...] | None) -> Any:
    dtype = np.dtype(number_type)
    real, imaginary = random.uniform(*FLOATS, (2, *(shape or ())))
    if dtype.kind in "fc":
        values = np.array(real + 1j * imaginary if dtype.kind == "c" else real, dtype)
    else:
        values = np.array(USUAL_LENGTH if shape is None else real > imaginary).astype(dtype)
    return values if shape is not None else _as_scalar(values)


def _as_scalar(array: np.ndarray[Any, Any]) -> Any:
    """Python's own number where there is one of that precision."""
    return array.item() if array.dtype.kind == "U" or array.dtype in (bool, int, float, complex) else array[()]


def _value(random: np.random.Generator, node: ast.expr) -> Any:
    match node:
        case ast.Name(name) if name in TYPES:
            return _random(random, TYPES[name], None)
        case ast.Subscript(ast.Name(name), axes) if name in TYPES:
            lengths = [ast.unparse(axis) for axis in (axes.elts if isinstance(axes, ast.Tuple) else [axes])]
            if all(length == ":" or length.isdecimal() for length in lengths):
                try:
                    return _random(random, TYPES[name], tuple(USUAL_LENGTH if n == ":" else int(n) for n in lengths))
                except (ValueError, MemoryError) as error:
                    raise UsageError(f"cannot make {ast.unparse(node)} of --args: {error}") from None
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise UsageError(
            f"{ast.unparse(node)} in --args is not a value: use a number, a quoted string, None, "
            f"one of {', '.join(TYPES)}, an array such as f64[3,4], or a tuple, list or dict of these"
        ) from None


def _read_inputs(path: Path, names: list[str] | None) -> tuple[list[Any], dict[str, Any]]:
    """The arrays that numpy.savez was given in order, and those that it was given by name."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise UsageError(f"{path} is not a file of plain arrays from numpy.savez: {error}") from None
    values = {name: array if array.ndim else _as_scalar(array) for name, array in arrays.items()}
    positional: list[Any] = []
    while f"arr_{len(positional)}" in values:
        positional.append(values.pop(f"arr_{len(positional)}"))
    for name in values:
        if names is not None and name not in names:
            raise UsageError(f"{path} holds {name!r}, which is not a parameter{suggestion(name, names)}")
    return positional, values
