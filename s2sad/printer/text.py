"""From syntax trees to text. This is the only module that knows astor."""

from __future__ import annotations

import ast
import warnings
from typing import Any

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from astor.code_gen import SourceGenerator, set_precedence
    from astor.op_util import Precedence


class _Generator(SourceGenerator):  # type: ignore[misc]
    """astor predates Python 3.9's subscripts, and its literals go through classes that Python has dropped."""

    def get__pp(self, node: ast.AST) -> int:
        """The precedence of a node's parent. astor would make this method anew for each expression."""
        return getattr(node, "_pp", Precedence.highest)  # type: ignore[no-any-return]

    def visit_Attribute(self, node: ast.Attribute) -> None:
        """A node that has been printed before still has the precedence of that place, so each parent must set it."""
        set_precedence(Precedence.highest, node.value)
        self.write(node.value, ".", node.attr)

    def visit_Call(self, node: ast.Call) -> None:
        set_precedence(Precedence.highest, node.func)
        set_precedence(Precedence.Comma, *node.args, *(each.value for each in node.keywords))
        self.write(node.func, "(")
        for i, argument in enumerate(node.args):
            self.write(", " if i else "", argument)
        for i, each in enumerate(node.keywords, len(node.args)):
            self.write(", " if i else "", f"{each.arg}=", each.value)
        self.write(")")

    def visit_Constant(self, node: ast.Constant) -> None:
        text = "..." if node.value is ... else repr(node.value)
        if isinstance(node.value, str) and text[0] == "'" and '"' not in node.value and "'" not in node.value:
            text = f'"{text[1:-1]}"'
        self.write(text)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
        set_precedence(Precedence.highest, node.value)
        set_precedence(Precedence.Comma, *parts)
        self.write(node.value, "[")
        self.comma_list(parts, isinstance(node.slice, ast.Tuple) and len(node.slice.elts) == 1)
        self.write("]")

    def visit_Slice(self, node: ast.Slice) -> None:
        set_precedence(Precedence.Comma, node.lower, node.upper, node.step)
        self.conditional_write(node.lower)
        self.write(":")
        self.conditional_write(node.upper)
        self.conditional_write(":", node.step)


def expression_text(node: Any, *, bare_tuple: bool = False) -> str:
    if type(node) is ast.Name:
        return node.id
    set_precedence(Precedence.Assign if bare_tuple else Precedence.Comma, node)
    generator = _Generator("    ")
    generator.visit(node)
    return "".join(generator.result)


def as_comment(text: str, width: int) -> str:
    """The user's text on one line, with nothing in it that could end a comment."""
    flat = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return flat if len(flat) <= width else flat[: width - 3] + "..."
