"""Finding the syntax tree of the code that is really running."""

from __future__ import annotations
import __future__

import ast
import dis
import functools
import inspect
import linecache
import sysconfig
import warnings
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

import gast

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.bytecode import INCIDENTAL, same_code
from s2sad.sources import adopt_script, codes_in, file_of, lines_of

Node = Any
PSEUDO_FILES = ("<string>", "<stdin>")
UNPLACED = INCIDENTAL | {"RETURN_VALUE", "POP_TOP"}


@dataclass(frozen=True, eq=False)
class Source:
    node: Node
    file: str
    lines: list[str]


@dataclass(frozen=True, eq=False)
class _File:
    definitions: dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]]
    codes: dict[tuple[str, int], list[CodeType]]


_found: dict[tuple[CodeType, str], Source] = {}
_changed: set[CodeType] = set()


def source_of(function: FunctionType, caller: Position | None = None) -> Source:
    code = function.__code__
    key = (code, code.co_filename)
    if key not in _found:
        adopt_script(function)
        found = _search(function)
        if found is None:
            linecache.checkcache(file_of(code))
            found = _search(function)
        if found is None:
            raise _missing(function, caller)
        _found[key] = found
    return _found[key]


def has_changed(code: CodeType) -> bool:
    """Whether a search for the source of this code has found some other text in its place."""
    return code in _changed and (code, code.co_filename) not in _found


def is_library(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith(_library_folders())


def is_engine(function: FunctionType) -> bool:
    """Whether a function is one of s2sad's own operators, which cannot be differentiated again."""
    return str(function.__module__).startswith(("s2sad.api.", "s2sad.dispatch."))


def title_of(function: FunctionType) -> str:
    code = function.__code__
    return f"{code.co_qualname} ({file_of(code)}:{code.co_firstlineno})"


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


def _missing(function: FunctionType, caller: Position | None) -> DifferentiationError:
    code = function.__code__
    position = Position(file_of(code), code.co_firstlineno, code.co_name, "", caller)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return DifferentiationError(f"{function.__qualname__} is a coroutine", position, "Make it a plain function.")
    if not code.co_filename.startswith(PSEUDO_FILES) and lines_of(code, function.__globals__):
        _changed.add(code)
        reason = f"the source of {function.__qualname__} has changed since it was imported"
        return DifferentiationError(reason, position, "Reload its module, or restart Python.")
    reason = f"no source is available for {function.__qualname__}"
    advice = "Define it in a file or a notebook cell: Python keeps no source for exec, nor for its prompt before 3.13."
    return DifferentiationError(reason, position, advice)


def _search(function: FunctionType) -> Source | None:
    code = function.__code__
    lines = lines_of(code, function.__globals__)
    try:
        file = _parse("".join(lines), code.co_flags & __future__.annotations.compiler_flag)
    except (SyntaxError, ValueError):
        return None
    key = (code.co_name, code.co_firstlineno)
    nodes = [node for node in file.definitions.get(key, []) if _spans(node, code)]
    if not nodes:
        return None
    node = max(nodes, key=lambda node: node.col_offset)
    asserts = [n for n in ast.walk(node) if isinstance(n, ast.Assert)]
    assert_lines = {line for n in asserts for line in range(n.lineno, (n.end_lineno or n.lineno) + 1)}
    if not any(same_code(code, candidate, assert_lines) for candidate in file.codes.get(key, [])):
        return None
    return Source(gast.ast_to_gast(node), file_of(code), lines)


@functools.lru_cache(maxsize=64)
def _parse(text: str, flags: int) -> _File:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
        module = compile(tree, "<source>", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    file = _File({}, {})
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            file.definitions.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = (node.decorator_list[0] if node.decorator_list else node).lineno
            file.definitions.setdefault((node.name, first), []).append(node)
    for code in codes_in(module):
        file.codes.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return file


def _spans(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    """Tells apart lambdas that share a line, by where their instructions come from."""
    if not isinstance(node, ast.Lambda):
        return True
    start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
    places = [i.positions for i in dis.get_instructions(code) if i.opname not in UNPLACED and i.positions]
    spans: list[Any] = [((p.lineno, p.col_offset), (p.end_lineno, p.end_col_offset)) for p in places if p.col_offset]
    return all(start <= first and last <= end for first, last in spans)
