"""Reading --args, which is written like the arguments of a call."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.cli.declarations import ANY, Declaration, array, scalar
from s2sad.cli.usage import UsageError
from s2sad.ir.kinds import ANY_RANK

MOST_AXES = 64
TYPES: dict[str, type] = {
    "f64": np.float64,
    "f32": np.float32,
    "c128": np.complex128,
    "c64": np.complex64,
    "i64": np.int64,
    "i32": np.int32,
    "bool": bool,
    "int": int,
    "float": float,
    "complex": complex,
}


def parse_kinds(text: str) -> tuple[list[Declaration], dict[str, Declaration]]:
    return parse_arguments(text, _declaration)


def parse_arguments(text: str, leaf: Callable[[ast.expr], Any]) -> tuple[list[Any], dict[str, Any]]:
    """What is given in order, and what is given by name. `leaf` reads all that is not a tuple, list or dict."""
    try:
        with warnings.catch_warnings(action="error"):
            tree = ast.parse(f"kinds({text}\n)", mode="eval")
        return _arguments(text, tree.body, leaf)
    except SyntaxError as error:
        raise UsageError(f"cannot read --args {text!r}: {error.msg}") from None
    except (ValueError, OverflowError) as error:
        raise UsageError(f"cannot read --args {text!r}: {error}") from None
    except (RecursionError, MemoryError):
        raise UsageError("cannot read --args: it is nested too deeply") from None


def _arguments(text: str, call: ast.expr, leaf: Callable[[ast.expr], Any]) -> tuple[list[Any], dict[str, Any]]:
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise UsageError(f"cannot read --args {text!r}: its brackets do not match")
    named = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in named:
            raise UsageError(f"--args must name each argument at most once, but has {ast.unparse(keyword)}")
        named[keyword.arg] = _nested(keyword.value, leaf)
    return [_nested(argument, leaf) for argument in call.args], named


def _nested(node: ast.expr, leaf: Callable[[ast.expr], Any]) -> Any:
    match node:
        case ast.Tuple(items):
            return tuple(_nested(item, leaf) for item in items)
        case ast.List(items):
            return [_nested(item, leaf) for item in items]
        case ast.Dict(keys, items):
            names = [_key(key, node) for key in keys]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise UsageError(f"{ast.unparse(node)} in --args has the key {repeated[0]!r} twice")
            return {name: _nested(item, leaf) for name, item in zip(names, items, strict=True)}
    return leaf(node)


def _declaration(node: ast.expr) -> Declaration:
    match node:
        case ast.Name("any"):
            return ANY
        case ast.Name(name) if name in TYPES:
            return scalar(TYPES[name])
        case ast.Subscript(ast.Name(name)) if name in TYPES:
            return array(TYPES[name], _rank(node))
        case ast.Constant(None | str() | bool() as value):
            return value
    raise UsageError(
        f"{ast.unparse(node)} in --args is not a kind: use one of {', '.join(TYPES)}, any, "
        "an array such as f64[:,:], a quoted string, None, or a tuple, list or dict of these"
    )


def _rank(node: ast.Subscript) -> int:
    axes = [ast.unparse(axis) for axis in (node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])]
    if axes == ["..."]:
        return ANY_RANK
    if set(axes) - {":"}:
        raise UsageError(f"{ast.unparse(node)} in --args must have a colon for each axis, as in f64[:,:], and no sizes")
    if len(axes) > MOST_AXES:
        raise UsageError(f"an array in --args has {len(axes)} axes, but NumPy's have at most {MOST_AXES} axes")
    return len(axes)


def _key(key: ast.expr | None, dictionary: ast.Dict) -> str | int:
    if isinstance(key, ast.Constant) and isinstance(key.value, str | int):
        return key.value
    raise UsageError(f"the keys of {ast.unparse(dictionary)} in --args must be quoted strings or integers")
