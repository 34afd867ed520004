"""Rewrite a function so that whatever could compute goes through the recorder. All else stays Python's.

    y = f(a * x[i])    ->    y = r.call(f, r.binary("mul", a, r.item(x, i)))

The new code keeps the file name and lines of the old, so tracebacks show the user's source.
"""

from __future__ import annotations
import __future__

import ast
import functools
import itertools
import types
from typing import Any

import gast

from s2sad.frontend.source import Source

RECORDER = "_s2sad_recorder"
NEED_THE_FRAME = {"super", "locals", "globals", "vars", "dir"}
OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos"},
}


def is_rewritten(code: types.CodeType) -> bool:
    return RECORDER in code.co_freevars


def with_recorder(function: types.FunctionType, code: types.CodeType, recorder: types.CellType) -> types.FunctionType:
    """A function like this one, with other code, and with its own cells, so that `nonlocal` reaches them."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)) | {RECORDER: recorder}
    closure = tuple(cells[name] for name in code.co_freevars)
    made = types.FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


@functools.cache
def rewritten(source: Source, original: types.CodeType) -> types.CodeType:
    node = gast.gast_to_ast(source.node)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    body = node.body if isinstance(node.body, list) else [ast.copy_location(ast.Return(node.body), node.body)]
    scopes = original.co_qualname.split(".")
    classes = [a for a, b in itertools.pairwise(scopes) if "<locals>" not in (a, b)]
    # Python mangles private names by the class that a function is written in, so it is compiled in one again.
    names = ", ".join([RECORDER, *(name for name in original.co_freevars if name != "__class__")])
    module: Any = ast.parse(f"def outer({names}):\n class {classes[-1] if classes else '_'}:\n  def _(): pass")
    holder = module.body[0].body[0]
    if holder.name not in original.co_freevars:
        module.body[0].body.insert(0, ast.Global([holder.name]))
    function = ast.copy_location(holder.body[0], node)
    function.args, function.body = node.args, [ast.Expr(ast.Name(RECORDER, ast.Load())), *body]
    _Rewriter(classes[-1] if classes else "").generic_visit(function)
    flags = __future__.annotations.compiler_flag
    code = compile(ast.fix_missing_locations(module), source.file, "exec", flags, dont_inherit=True)
    for _ in range(3):
        code = next(constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return code.replace(co_name=original.co_name, co_qualname=original.co_qualname)


def _hook(name: str, at: ast.AST, *args: Any, keywords: list[ast.keyword] | None = None) -> ast.Call:
    method = ast.Attribute(ast.Name(RECORDER, ast.Load()), name, ast.Load())
    given = [arg if isinstance(arg, ast.AST) else ast.Constant(arg) for arg in args]
    call = ast.Call(method, given, keywords or [])  # type: ignore[arg-type]
    start = {"lineno": at.lineno, "col_offset": at.col_offset}  # type: ignore[attr-defined]
    vars(method).update(start, end_lineno=start["lineno"], end_col_offset=start["col_offset"])
    return ast.copy_location(call, at)


def _pattern(target: ast.expr) -> Any:
    """How a target unpacks: None for a plain one, ... for a starred one, and a tuple for a sequence."""
    if isinstance(target, ast.Tuple | ast.List):
        return tuple(map(_pattern, target.elts))
    return ... if isinstance(target, ast.Starred) else None


class _Rewriter(ast.NodeTransformer):
    def __init__(self, class_name: str) -> None:
        self.class_name = class_name

    def _leave(self, node: ast.AST) -> ast.AST:
        return node

    visit_arg = visit_MatchValue = visit_MatchClass = visit_MatchMapping = _leave

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        return _Rewriter(node.name).generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        node.body.insert(bool(ast.get_docstring(node)), ast.Expr(ast.Name(RECORDER, ast.Load())))
        return self.generic_visit(node)

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        self.generic_visit(node)
        node.body = ast.BoolOp(ast.And(), [ast.Name(RECORDER, ast.Load()), node.body])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return _hook("binary", node, OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if type(node.op) not in OPERATORS or isinstance(node.operand, ast.Constant):
            return self.generic_visit(node)
        return _hook("unary", node, OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn):
            found = _hook("contains", node, node.left, node.comparators[0])
            return found if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Not(), found)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in NEED_THE_FRAME:
            return node
        return _hook("call", node, node.func, *node.args, keywords=node.keywords)

    def _mangled(self, name: str) -> str:
        private = self.class_name and name.startswith("__") and not name.endswith("__")
        return f"_{self.class_name.lstrip('_')}{name}" if private else name

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _hook("attribute", node, node.value, self._mangled(node.attr))
        node.value = _hook("place", node, node.value) if isinstance(node.ctx, ast.Store) else node.value
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _hook("item", node, node.value, node.slice)
        node.value = _hook("place", node, node.value) if isinstance(node.ctx, ast.Store) else node.value
        return node

    def visit_Slice(self, node: ast.Slice) -> Any:
        parts = (part and self.visit(part) for part in (node.lower, node.upper, node.step))
        return _hook("slice", node if hasattr(node, "lineno") else _NOWHERE, *parts)

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        value = _hook("in_place", node, OPERATORS[type(node.op)], ast.Name(node.target.id, ast.Load()), node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.target, node.value = self.visit(node.target), node.value and self.visit(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        patterns = [_pattern(target) for target in node.targets]
        if not any(patterns):
            return node
        if len(patterns) == 1:
            node.value = _hook("unpacked", node, node.value, patterns[0])
            return node
        node.value = _hook("unpacked_for_each", node, node.value, tuple(patterns))
        node.targets = [ast.Tuple(node.targets, ast.Store())]
        return node

    def _loop(self, node: ast.For | ast.comprehension) -> Any:
        self.generic_visit(node)
        node.iter = _hook("each", node.iter, node.iter, _pattern(node.target))
        return node

    visit_For = visit_comprehension = _loop

    def visit_Starred(self, node: ast.Starred) -> Any:
        self.generic_visit(node)
        node.value = _hook("iterable", node, node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
        node.value = _hook("iterable", node, self.visit(node.value))
        return node

    def visit_withitem(self, node: ast.withitem) -> Any:
        self.generic_visit(node)
        node.context_expr = _hook("context", node.context_expr, node.context_expr)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        self.generic_visit(node)
        node.value = _hook("show", node.value, node.value)
        return node


_NOWHERE = ast.parse("0").body[0]
