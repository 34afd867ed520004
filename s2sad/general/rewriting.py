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
from s2sad.generated import RECORDER

NEED_THE_FRAME = {"super", "locals", "globals", "vars", "dir"}
OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos"},
    ast.Invert: "invert",
}
COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Eq: "eq", ast.NotEq: "ne", ast.GtE: "ge", ast.Gt: "gt"}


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
        inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
        code = next(each for each in inner if each.co_name != "__annotate__")
    return _renamed(code, code.co_qualname, original.co_qualname).replace(co_name=original.co_name)


def _renamed(code: types.CodeType, old: str, new: str) -> types.CodeType:
    constants = [_renamed(each, old, new) if isinstance(each, types.CodeType) else each for each in code.co_consts]
    return code.replace(co_qualname=new + code.co_qualname.removeprefix(old), co_consts=tuple(constants))


def _hook(name: str, at: ast.AST, *args: Any, keywords: list[ast.keyword] | None = None) -> ast.Call:
    method = ast.Attribute(ast.Name(RECORDER, ast.Load()), name, ast.Load())
    given = [arg if isinstance(arg, ast.AST) else ast.Constant(arg) for arg in args]
    call = ast.Call(method, given, keywords or [])  # type: ignore[arg-type]
    start = {"lineno": at.lineno, "col_offset": at.col_offset}  # type: ignore[attr-defined]
    vars(method).update(start, end_lineno=start["lineno"], end_col_offset=start["col_offset"])
    return ast.copy_location(call, at)


def _key(node: ast.expr) -> ast.expr:
    return node if isinstance(node, ast.Constant | ast.Starred) else _hook("key", node, node)


def _pattern(target: ast.expr) -> Any:
    """How a target unpacks: None for a plain one, ... for a starred one, and a tuple for a sequence."""
    if isinstance(target, ast.Tuple | ast.List):
        return tuple(map(_pattern, target.elts))
    return ... if isinstance(target, ast.Starred) else None


def _with_decorators(node: Any) -> Any:
    node.decorator_list = [_hook("recording_calls_of", each, each) for each in node.decorator_list]
    return node


def _members_read(pattern: ast.AST) -> list[str]:
    """The attributes and special methods through which a pattern of a `match` reads its subject."""
    if isinstance(pattern, ast.MatchClass):
        named = [*pattern.kwd_attrs, *(["__match_args__"] if pattern.patterns else [])]
        return [*named, "__getattr__", "__getattribute__"] if named else []
    return ["__getitem__", "__iter__"] if isinstance(pattern, ast.MatchSequence | ast.MatchMapping) else []


class _Rewriter(ast.NodeTransformer):
    def __init__(self, class_name: str) -> None:
        self.class_name = class_name

    def _leave(self, node: ast.AST) -> ast.AST:
        return node

    visit_arg = visit_MatchValue = visit_MatchClass = visit_MatchMapping = _leave

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        _with_decorators(_Rewriter(node.name).generic_visit(node))
        for option in node.keywords:
            option.value = _hook("class_option", node, option.value)
        node.decorator_list.append(_hook("made_class", node).func)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        node.body.insert(bool(ast.get_docstring(node)), ast.Expr(ast.Name(RECORDER, ast.Load())))
        return _with_decorators(self.generic_visit(node))

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        self.generic_visit(node)
        node.body = ast.BoolOp(ast.And(), [ast.Name(RECORDER, ast.Load()), node.body])
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        self.generic_visit(node)
        node.generators[0].ifs.append(ast.Name(RECORDER, ast.Load()))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.visit(node.left), self.visit(node.right)
        return _hook("binary", node, OPERATORS[type(node.op)], left, right)

    def _test(self, node: ast.expr) -> Any:
        """An expression of which only the truth is used."""
        if isinstance(node, ast.BoolOp):
            node.values = list(map(self._test, node.values))
            return node
        negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        is_bool = negated or isinstance(node, ast.Compare | ast.Constant)
        return self.visit(node) if is_bool else _hook("truth", node, self.visit(node))

    def _conditional(self, node: ast.If | ast.While | ast.IfExp | ast.Assert) -> Any:
        test, node.test = node.test, ast.Constant(None)
        self.generic_visit(node)
        node.test = self._test(test)
        return node

    visit_If = visit_While = visit_IfExp = visit_Assert = _conditional

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        *tested, last = map(self.visit, node.values)
        node.values = [*(_hook("operand", node, value) for value in tested), last]
        return _hook("unwrapped", node, node)

    def visit_Match(self, node: ast.Match) -> Any:
        self.generic_visit(node)
        read = [list(filter(None, map(_members_read, ast.walk(case.pattern)))) for case in node.cases]
        names = tuple({name: None for case in read for members in case for name in members})
        # An instance may hold its attributes in a dict, which is one more level for each pattern.
        node.subject = _hook("subject", node.subject, node.subject, names, max(2 * max(map(len, read)) - 2, 0))
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            node.operand = self._test(node.operand)
        if isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant):
            return node
        return _hook("unary", node, OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        first, operands = type(node.ops[0]), [node.left, *node.comparators]
        if len(node.ops) > 1:
            if all(type(op) in COMPARISONS for op in node.ops):
                node.left = _hook("operand", node, node.left)
                node.comparators = [_hook("operand", node, each) for each in node.comparators]
        elif first in COMPARISONS:
            return _hook("compare", node, COMPARISONS[first], *operands)
        elif first in (ast.In, ast.NotIn):
            found = _hook("is_in", node, *operands)
            return found if first is ast.In else ast.UnaryOp(ast.Not(), found)
        return node

    def visit_keyword(self, node: ast.keyword) -> Any:
        self.generic_visit(node)
        node.value = node.value if node.arg else _hook("mapping", node.value, node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> Any:
        self.generic_visit(node)
        node.values = [v if k else _hook("mapping", node, v) for k, v in zip(node.keys, node.values, strict=True)]
        node.keys = [key and _key(key) for key in node.keys]
        return node

    def visit_Set(self, node: ast.Set) -> Any:
        self.generic_visit(node)
        node.elts = [*map(_key, node.elts)]
        return node

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        self.generic_visit(node)
        node.key = _key(node.key)
        return node

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        self.generic_visit(node)
        node.elt = _key(node.elt)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        name = node.func.id if isinstance(node.func, ast.Name) and not (node.args or node.keywords) else ""
        if name in NEED_THE_FRAME:
            return node if name in ("super", "dir") else _hook("variables", node, node)
        if node.keywords and len(node.args) == 1 and isinstance(node.args[0], ast.Starred):
            # Python unpacks it after the keywords only if it stays the lone positional argument.
            node.func = _hook("recording_calls_of", node, node.func)
            return node
        return _hook("call", node, node.func, *node.args, keywords=node.keywords)

    def _mangled(self, name: str) -> str:
        private = self.class_name and name.startswith("__") and not name.endswith("__")
        return f"_{self.class_name.lstrip('_')}{name}" if private else name

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _hook("attribute", node, node.value, self._mangled(node.attr))
        node.value = _hook("place", node, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _hook("item", node, node.value, node.slice)
        node.value = _hook("place", node, node.value)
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

    def visit_For(self, node: ast.For | ast.comprehension) -> Any:
        self.generic_visit(node)
        node.iter = _hook("each", node.iter, node.iter, _pattern(node.target))
        return node

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        tests, node.ifs = node.ifs, []
        self.visit_For(node).ifs = list(map(self._test, tests))
        return node

    def visit_Starred(self, node: ast.Starred) -> Any:
        self.generic_visit(node)
        node.value = _hook("iterable", node, node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
        node.value = _hook("iterable", node, self.visit(node.value))
        return node

    def visit_withitem(self, node: ast.withitem) -> Any:
        self.generic_visit(node)
        pattern = node.optional_vars and _pattern(node.optional_vars)
        node.context_expr = _hook("context", node.context_expr, node.context_expr, pattern)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        self.generic_visit(node)
        node.value = _hook("show", node.value, node.value)
        return node


_NOWHERE = ast.parse("0").body[0]
