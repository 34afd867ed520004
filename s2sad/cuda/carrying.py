"""The templates' helpers, which are written for NumPy, as a module for a GPU carries them.

a[i], a[j] = a[j], a[i]    ->    Elements(a)[i], Elements(a)[j] = Elements(a)[j], Elements(a)[i]
total += e                 ->    total = own_scalar(total); total += e
"""

from __future__ import annotations

import ast
import functools

USES = ("Elements", "own_scalar", "refusing")


def _call(function: str, argument: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), [argument], [])


class _Rewriter(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        is_shape = getattr(node.value, "attr", getattr(node.value, "id", "")) in ("shape", "strides")
        node.value = node.value if is_shape else _call("Elements", node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return [node]
        return [ast.Assign([node.target], _call("own_scalar", node.target), lineno=0), node]


@functools.cache
def for_device(source: str) -> str:
    (node,) = ast.parse(source).body
    if not isinstance(node, ast.FunctionDef):
        return source
    return f"@refusing\n{ast.unparse(_Rewriter().visit(node))}"
