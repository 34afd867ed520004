"""The runtime as text: its names, and the part of it that an emitted module must carry."""

from __future__ import annotations

import ast
import functools
import graphlib
import importlib.resources
import itertools
import re
from dataclasses import dataclass

RUNTIME = "s2sad.cuda.runtime"


@dataclass(frozen=True)
class _Definition:
    file: str
    text: str
    defines: frozenset[str]
    replaces: tuple[str, ...]
    uses: frozenset[str]
    is_import: bool


def _definition(file: str, node: ast.stmt, text: str) -> _Definition:
    inside = list(ast.walk(node))
    targets = [*getattr(node, "targets", ()), *getattr(node, "names", ()), getattr(node, "target", node)]
    targets = [part for each in targets for part in getattr(each, "elts", [each])]
    calls = [each for each in inside if isinstance(each, ast.Call) and getattr(each.func, "id", "") == "instead_of"]
    return _Definition(
        file,
        text,
        frozenset(name for each in targets if (name := getattr(each, "id", getattr(each, "name", "")))),
        tuple(ast.literal_eval(path) for call in calls for path in call.args),
        frozenset(each.id for each in inside if isinstance(each, ast.Name)),
        isinstance(node, ast.Import | ast.ImportFrom),
    )


def _is_note(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _sources() -> dict[str, str]:
    """The text of each file, after those that it imports names from."""
    paths = [path for path in importlib.resources.files(RUNTIME).iterdir() if re.fullmatch(r"[a-z]\w*\.py", path.name)]
    sources = dict(sorted((path.name.removesuffix(".py"), path.read_text(encoding="utf-8")) for path in paths))
    imported = {file: re.findall(rf"^from {RUNTIME}\.(\w+)", source, re.MULTILINE) for file, source in sources.items()}
    return {file: sources[file] for file in graphlib.TopologicalSorter(imported).static_order()}


def _definitions_in(file: str, source: str) -> list[_Definition]:
    """Each keeps the note below it."""
    nodes = [each for each in ast.parse(source).body if not _is_note(each)]
    lines = source.splitlines()
    starts = [min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1 for node in nodes]
    return [
        _definition(file, node, "\n".join(lines[start:end]).strip())
        for node, (start, end) in zip(nodes, itertools.pairwise([*starts, len(lines)]), strict=True)
        if not getattr(node, "module", "").startswith(RUNTIME)
    ]


@functools.cache
def _definitions() -> list[_Definition]:
    return [each for file, source in _sources().items() for each in _definitions_in(file, source)]


@functools.cache
def runtime_names() -> dict[str, str]:
    """The file that defines each name."""
    return {name: each.file for each in _definitions() if not each.is_import for name in each.defines}


def excerpt(names: set[str], code: str) -> tuple[list[str], str]:
    """The imports and the definitions that these names need, and that the library's functions in the code do."""
    names, words = set(names), set(re.findall(r"\w+", code))
    kept: set[_Definition] = set()

    def is_needed(each: _Definition) -> bool:
        return not names.isdisjoint(each.defines) or any(words.issuperset(x.split(".")[1:]) for x in each.replaces)

    while added := set(filter(is_needed, _definitions())) - kept:
        kept |= added
        names.update(*(each.uses for each in added))
        words.update(word for each in added for word in re.findall(r"\bnp\.(\w+)", each.text))
    imports = sorted({each.text for each in kept if each.is_import})
    texts = [each.text for each in _definitions() if each in kept and not each.is_import]
    return imports, "".join(
        text + _gap(text, following) for text, following in itertools.pairwise([*texts, ""])
    ).strip()


def _gap(*texts: str) -> str:
    return "\n\n\n" if any(text.startswith(("def ", "class ", "@")) for text in texts) else "\n"
