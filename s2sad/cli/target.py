"""From `file.py:function` or `package.module:function` to the function."""

from __future__ import annotations

import ast
import contextlib
import difflib
import importlib
import importlib.machinery
import importlib.util
import keyword
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2sad.api.derivative import Derivative
from s2sad.cli.usage import UsageError
from s2sad.wrappers import Wrapper


@dataclass(frozen=True)
class Target:
    module: types.ModuleType
    function: types.FunctionType
    name: str
    """What the user called it, which is not its own name if it is a lambda or was decorated."""
    path: str
    """The attributes that lead from the module to the function."""
    wrapper: Wrapper | None = None
    """What the user named, if that wraps the function in a rule, a checkpoint or a broadcast."""


def load_target(text: str) -> Target:
    place, _, path = text.rpartition(":")
    if not place or not _is_dotted_name(path):
        raise UsageError(f"{text!r} must have the form path/to/file.py:function or package.module:function")
    sys.dont_write_bytecode = True
    is_file = place.endswith(".py") or not _is_dotted_name(place)
    with _reporting_failures(place):
        module = _import_file(Path(place)) if is_file else _import_named(place)
    return _find_function(module, place, path)


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))


@contextlib.contextmanager
def _reporting_failures(place: str) -> Iterator[None]:
    # A script that parses its command line at import must not see ours.
    argv, sys.argv = sys.argv, [place]
    try:
        yield
    except UsageError:
        raise
    except SyntaxError as error:
        where = f"{error.filename or place}{f':{error.lineno}' if error.lineno else ''}"
        raise UsageError(f"{where}: {type(error).__name__}: {error.msg}") from None
    except SystemExit:
        raise UsageError(f'{place} exits when it is imported: put that under `if __name__ == "__main__":`') from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"\n  {frame.filename}:{frame.lineno}: {frame.line}" for frame in frames if frame.name == "<module>"]
        raise UsageError(f"cannot import {place}: {type(error).__name__}: {error}{''.join(lines)}") from None
    finally:
        sys.argv = argv


def _search_first(*folders: Path) -> None:
    sys.path[:0] = map(str, folders)


def _import_named(name: str) -> types.ModuleType:
    _search_first(Path.cwd(), Path.cwd() / "src")
    return importlib.import_module(name)


def _import_file(given: Path) -> types.ModuleType:
    """Import a file under the name that the user's own code knows it by."""
    if not given.is_file():
        raise UsageError(f"{given} is a folder, not a file" if given.is_dir() else f"there is no file {given}")
    file = given.parent.resolve() / given.name
    root = _import_root(file)
    _search_first(root, Path.cwd(), Path.cwd() / "src")
    sys.path.append(str(file.parent))
    parts = [*file.parent.relative_to(root).parts, *([] if file.stem == "__init__" else [file.stem])]
    name = ".".join(parts)
    if all("." not in part for part in parts) and _is_dotted_name(name) and _leads_to(name, file):
        return importlib.import_module(name)
    # No import statement reaches this file. That matters only if the derivative needs something from it.
    loader = importlib.machinery.SourceFileLoader(f"<{name}>", str(file))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(loader.name, loader))
    sys.modules[loader.name], module.__file__ = module, str(file)
    loader.exec_module(module)
    return module


def _import_root(file: Path) -> Path:
    """The folder above the file's top package. Relative imports show packages that have no __init__.py."""
    tree = ast.parse(file.read_bytes(), str(file))
    levels = max((node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)), default=0)
    outside = (folder for folder in file.parents[levels:] if not (folder / "__init__.py").is_file())
    return next(outside, file.parents[-1])


def _leads_to(name: str, file: Path) -> bool:
    """False where another module has the name, as for a file called signal.py."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec(name), "origin", None)
    return origin is not None and Path(origin).resolve() == file.resolve()


def _find_function(module: types.ModuleType, place: str, path: str) -> Target:
    found: Any = module
    for name in path.split("."):
        if not hasattr(found, name):
            functions = [each for each in dir(found) if callable(getattr(found, each, None))]
            close = difflib.get_close_matches(name, functions, n=1)
            raise UsageError(f"{place} has no function {path!r}" + (f": did you mean {close[0]!r}?" if close else ""))
        found = getattr(found, name)
    while isinstance(found, Derivative):
        found, path = found.primal, f"{path}.primal"
    wrapper = found if isinstance(found, Wrapper) else None
    while isinstance(found, Wrapper):
        found = found.primal
    if not isinstance(found, types.FunctionType):
        advice = ": define a function that calls it, and emit that" if callable(found) else ""
        raise UsageError(f"{path} in {place} is of type {type(found).__name__}, not a Python function{advice}")
    return Target(module, found, name, path, wrapper)
