"""Reading values: random ones of the shapes that --args gives, and saved ones from --inputs."""

from __future__ import annotations

import ast
import functools
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from s2sad.cli.grammar import TYPES, parse_arguments
from s2sad.cli.usage import UsageError, suggestion

USUAL_LENGTH = 3
"""For an axis whose length is not given, and for an integer."""
FLOATS = (0.2, 0.8)
"""Inside the domains of log, sqrt, arcsin and the like."""


def parse_values(text: str, random: np.random.Generator) -> tuple[list[Any], dict[str, Any]]:
    return parse_arguments(text, functools.partial(_value, random))


def random_value(random: np.random.Generator, number_type: type, shape: tuple[int, ...] | None) -> Any:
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
            return random_value(random, TYPES[name], None)
        case ast.Subscript(ast.Name(name), axes) if name in TYPES:
            lengths = [ast.unparse(axis) for axis in (axes.elts if isinstance(axes, ast.Tuple) else [axes])]
            if all(length == ":" or length.isdecimal() for length in lengths):
                try:
                    return random_value(
                        random, TYPES[name], tuple(USUAL_LENGTH if n == ":" else int(n) for n in lengths)
                    )
                except (ValueError, MemoryError) as error:
                    raise UsageError(f"cannot make {ast.unparse(node)} of --args: {error}") from None
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise UsageError(
            f"{ast.unparse(node)} in --args is not a value: use a number, a quoted string, None, "
            f"one of {', '.join(TYPES)}, an array such as f64[3,4], or a tuple, list or dict of these"
        ) from None


def read_inputs(path: Path, names: list[str] | None) -> tuple[list[Any], dict[str, Any]]:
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
