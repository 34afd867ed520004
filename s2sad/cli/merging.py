"""One module from a derivative's native form and its NumPy form, to which native code hands over what it cannot do."""

from __future__ import annotations

import ast
import re

from s2sad.generated import Module
from s2sad.printer.imports import import_groups

HANDOVER = '''\
def {entry}({parameters}):
    """{summary}"""
    # Native code raises wherever it cannot match NumPy, and has had no effect by then.
    with contextlib.suppress(Exception):
        return {entry}_native({arguments})
    return {entry}_numpy({arguments})'''


def merged(plain: Module, native: Module) -> str:
    entry, docstring = plain.entry, plain.text.partition("\n")[0]
    (function,) = [node for node in ast.parse(plain.text).body if getattr(node, "name", "") == entry]
    assert isinstance(function, ast.FunctionDef) and not plain.takes_function
    arguments = ", ".join(argument.arg for argument in function.args.args)
    summary, parameters = ast.get_docstring(function), ast.unparse(function.args)
    handover = HANDOVER.format(entry=entry, parameters=parameters, summary=summary, arguments=arguments)

    imports, first = _split(plain.text)
    native_imports, second = _split(native.text)
    clashes = {name for name in first.keys() & second.keys() if first[name] != second[name]} | {entry}
    while more := {name for name in first.keys() & second.keys() if _mentions(second[name], clashes)} - clashes:
        clashes |= more
    new_names = {name: f"{name}_native" for name in clashes}
    kept = [text for name, text in second.items() if name in clashes or name not in first]
    # The function for the gradient alone, which calls the entry, is needed once.
    kept = [_renamed(text, new_names) for text in kept if not re.match(r"def grad_", text)]
    first[entry] = first[entry].replace(f"def {entry}(", f"def {entry}_numpy(", 1)
    heading = "\n\n".join([docstring, *import_groups(["import contextlib", *imports, *native_imports])])
    return "\n\n\n".join([heading, handover, *first.values(), *kept]) + "\n"


def _split(text: str) -> tuple[list[str], dict[str, str]]:
    """The imports, one name each, and the text of each definition by its name."""
    lines, imports, definitions = text.split("\n"), [], {}
    for node in ast.parse(text).body[1:]:
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        source = "\n".join(lines[start - 1 : node.end_lineno])
        if isinstance(node, ast.ImportFrom):
            imports += [f"from {node.module} import {ast.unparse(alias)}" for alias in node.names]
        elif isinstance(node, ast.Import):
            imports.append(source)
        else:
            name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", source)
            definitions[name] = source
    return imports, definitions


def _mentions(text: str, names: set[str]) -> bool:
    return any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(ast.parse(text)))


def _renamed(text: str, new_names: dict[str, str]) -> str:
    lines, places = text.encode().split(b"\n"), []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Name | ast.arg):
            places.append((node.lineno, node.col_offset, node.id if isinstance(node, ast.Name) else node.arg))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            keyword = "def " if isinstance(node, ast.FunctionDef) else "class "
            places.append((node.lineno, node.col_offset + len(keyword), node.name))
    for number, column, name in sorted(places, reverse=True):
        if name in new_names:
            line = lines[number - 1]
            lines[number - 1] = line[:column] + new_names[name].encode() + line[column + len(name.encode()) :]
    return b"\n".join(lines).decode()
