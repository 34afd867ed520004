"""One module from a derivative's native form and its NumPy form, to which native code hands over what it cannot do."""

from __future__ import annotations

import ast

from s2sad.cli.vendoring import import_block
from s2sad.generated import Module

HANDOVER = '''\
def {name}({parameters}):
    """{summary}"""
    # Native code raises wherever it cannot match NumPy, and has had no effect by then.
    with contextlib.suppress(Exception):
        return {name}_native({arguments})
    return {name}_numpy({arguments})'''


def merged(plain: Module, native: Module) -> str:
    """Where the two use one name for different things, the NumPy form gives way."""
    first, second = _definitions(plain.text), _definitions(native.text)
    public = list(dict.fromkeys([plain.entry, plain.entry.removeprefix("value_and_")]))
    shared = first.keys() & second.keys()
    clashes = {*public, *(name for name in shared if first[name] != second[name])}
    while more := {name for name in shared if _mentions(first[name], clashes)} - clashes:
        clashes |= more
    kept = [text for name, text in first.items() if name in clashes or name not in shared]
    parts = [_handover(first[name]) for name in public]
    parts += [_renamed(text, {name: f"{name}_numpy" for name in clashes}) for text in kept]
    parts += [_renamed(text, {name: f"{name}_native" for name in public}) for text in second.values()]
    imports = [text for text in parts if text.startswith(("import ", "from "))]
    heading = "\n\n".join([plain.text.partition("\n")[0], *import_block(["import contextlib", *imports])])
    return "\n\n\n".join([heading, *(text for text in parts if text not in imports)]) + "\n"


def _handover(text: str) -> str:
    (function,) = ast.parse(text).body
    assert isinstance(function, ast.FunctionDef)
    arguments = ", ".join(argument.arg for argument in function.args.args)
    summary, parameters = ast.get_docstring(function), ast.unparse(function.args)
    return HANDOVER.format(name=function.name, parameters=parameters, summary=summary, arguments=arguments)


def _definitions(text: str) -> dict[str, str]:
    """The statement that defines or imports each global."""
    lines = text.split("\n")
    found: dict[str, str] = {}
    for node in ast.parse(text).body[1:]:
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        source = "\n".join(lines[start - 1 : node.end_lineno])
        if isinstance(node, ast.Import | ast.ImportFrom):
            keyword = "import" if isinstance(node, ast.Import) else f"from {node.module} import"
            found |= {each.asname or each.name: f"{keyword} {ast.unparse(each)}" for each in node.names}
        else:
            found[ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", source)] = (
                source
            )
    return found


def _mentions(text: str, names: set[str]) -> bool:
    return any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(ast.parse(text)))


def _renamed(text: str, new_names: dict[str, str]) -> str:
    if text.startswith(("import ", "from ")):
        name = text.split()[-1]
        return f"{text.partition(' as ')[0]} as {new_names[name]}" if name in new_names else text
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
