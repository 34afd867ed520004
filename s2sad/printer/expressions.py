"""Operands and operations as Python expressions."""

from __future__ import annotations

import ast
import math
import operator
from typing import Any

import numpy as np

from s2sad.frontend.expressions import OPERATORS
from s2sad.frontend.externals import library_of
from s2sad.frontend.source import Node
from s2sad.ir.kinds import BOOL
from s2sad.ir.nodes import If, Op, Operand, Record, Subroutine, Symbol, Var
from s2sad.ir.walk import operand_kind
from s2sad.printer.folding import Folding
from s2sad.printer.scope import Scope
from s2sad.templates import buffers, syntax

OPERATOR_NODES = {function: getattr(ast, node.__name__) for node, function in OPERATORS.items()}
ARRAY_ATTRIBUTES = {np.shape: "shape", np.size: "size", np.ndim: "ndim", np.result_type: "dtype", np.transpose: "T"}
ARRAY_ATTRIBUTES |= {np.matrix_transpose: "mT", np.real: "real", np.imag: "imag"}
ARRAY_METHODS: dict[Any, str] = {
    np.reshape: "reshape",
    np.ravel: "ravel",
    buffers.cast: "astype",
    buffers.owned: "copy",
}
ARRAY_METHODS |= {buffers.snapshot: "copy"}
SPECIAL_FLOATS = {repr(getattr(np, each)): each for each in ("pi", "inf", "nan")}
ON_THE_HOST = (np.shape, np.size, np.ndim, np.result_type, np.errstate, np.iscomplexobj, np.isscalar)


def name(text: str) -> Node:
    return ast.Name(text)


def attribute(value: Node, attr: str) -> Node:
    return ast.Attribute(value, attr)


def subscript(value: Node, index: Node) -> Node:
    return ast.Subscript(value, index)


def call(function: Node, *args: Node, **kwargs: Node) -> Node:
    return ast.Call(function, list(args), [ast.keyword(key, value) for key, value in kwargs.items()])


def as_tuple(items: list[Node]) -> Node:
    return ast.Tuple(items)


class Expressions:
    """The spelling for NumPy and CuPy."""

    def __init__(self, scope: Scope, folding: Folding, names: dict[Var, str]) -> None:
        self.scope, self.folding, self.names = scope, folding, names
        self.namespace = scope.namespace()
        self.uses_namespace = False

    def operand(self, operand: Operand) -> Node:
        if isinstance(operand, Var):
            made_by = self.folding.folded.get(operand)
            if made_by is None:
                return name(self.names.get(operand, "_"))
            return self.choice(made_by) if isinstance(made_by, If) else self.operation(made_by)
        if type(operand) in (int, float):
            return self.constant(operand)
        if isinstance(operand, Symbol):
            return name(self.scope.symbol(operand.text))
        if isinstance(operand, Record):
            fields = {key: self.operand(value) for key, value in operand.fields.items()}
            return call(self.function(buffers.instance_of), self.operand(operand.cls), **fields)
        if isinstance(operand, tuple):
            items = [self.operand(item) for item in operand]
            return as_tuple(items) if type(operand) is tuple else call(self.operand(type(operand)), *items)
        if isinstance(operand, list | frozenset):
            items = [
                self.operand(item) for item in (operand if isinstance(operand, list) else sorted(operand, key=repr))
            ]
            return ast.List(items) if isinstance(operand, list) else ast.Set(items)
        if isinstance(operand, dict):
            return ast.Dict([self.operand(key) for key in operand], [self.operand(v) for v in operand.values()])
        if isinstance(operand, slice):
            return call(self.function(slice), *map(self.operand, (operand.start, operand.stop, operand.step)))
        return self.constant(operand)

    def assigned(self, target: Var, operand: Operand) -> Node:
        """An operand on its way into a merged or carried variable."""
        return self.operand(operand)

    def constant(self, value: Any) -> Node:
        if isinstance(value, np.generic):
            plain = value.item()
            return call(
                self.constant(type(value)), self.constant(str(value) if isinstance(plain, np.generic) else plain)
            )
        if isinstance(value, np.dtype):
            return call(self.constant(np.dtype), self.constant(value.name if value.isnative else value.str))
        if isinstance(value, complex):
            if math.copysign(1, value.real) > 0 and value.real == 0 and 0 < value.imag < math.inf:
                return ast.Constant(value)
            return call(self.function(complex), self.constant(value.real), self.constant(value.imag))
        if isinstance(value, int | float) and not isinstance(value, bool):
            if value < 0 or (value == 0 and math.copysign(1, value) < 0):
                return ast.UnaryOp(ast.USub(), self.constant(-value))
            if isinstance(value, float) and (special := SPECIAL_FLOATS.get(repr(value))):
                return attribute(name(self.scope.module("numpy")), special)
        if value is None or value is ... or type(value) in (bool, int, float, str, bytes):
            return ast.Constant(value)
        return name(self.scope.reference(value))

    def function(self, function: Any) -> Node:
        if isinstance(function, Var | Symbol):
            return self.operand(function)
        text = self.scope.reference(function)
        module, _, rest = text.partition(".")
        on_device = rest and module == self.scope.module("numpy") and not isinstance(function, type)
        if on_device and function not in ON_THE_HOST:
            self.uses_namespace = True
            return name(f"{self.namespace}.{rest}")
        return name(text)

    def index(self, index: Operand) -> Node:
        if isinstance(index, slice):
            parts = (index.start, index.stop, index.step)
            return ast.Slice(*(None if part is None else self.operand(part) for part in parts))
        if type(index) is tuple:
            return as_tuple([self.index(part) if isinstance(part, slice) else self.operand(part) for part in index])
        return self.operand(index)

    def test(self, operand: Operand) -> Node:
        """An operand of which only the truth matters."""
        made_by = self.folding.folded.get(operand) if isinstance(operand, Var) else None
        if isinstance(made_by, Op) and made_by.function is bool:
            return self.operand(made_by.args[0])
        return self.choice(made_by, self.test) if isinstance(made_by, If) else self.operand(operand)

    def choice(self, statement: If, each: Any = None) -> Node:
        (merge,) = statement.merges
        side = each or (lambda operand: self.assigned(merge.var, operand))
        if merge.var.kind == BOOL and each and statement.test in (merge.then, merge.orelse):
            conjunction = statement.test is merge.orelse
            operands = [self.test(statement.test), side(merge.then if conjunction else merge.orelse)]
            return ast.BoolOp(ast.And() if conjunction else ast.Or(), operands)
        return ast.IfExp(self.test(statement.test), side(merge.then), side(merge.orelse))

    def operation(self, op: Op) -> Node:
        if isinstance(op.function, Subroutine):
            return call(name(self.scope.subroutine(op.function)), *map(self.operand, op.args[0] + op.args[1]))
        special = None if op.kwargs else self._syntax(op.function, op.args)
        if special is not None:
            return special
        if op.function is np.copy and op.kwargs == {"order": "C"} and operand_kind(op.args[0]).array:
            return call(attribute(self.operand(op.args[0]), "copy"))
        if getattr(op.function, "__objclass__", None) is np.ndarray and op.args and operand_kind(op.args[0]).array:
            method, options = op.function.__name__, {key: self.operand(v) for key, v in op.kwargs.items()}
            return call(attribute(self.operand(op.args[0]), method), *map(self.operand, op.args[1:]), **options)
        spell = self._argument if op.template and library_of(op.function) == "numpy" else self.operand
        return call(self.function(op.function), *map(spell, op.args), **{key: spell(v) for key, v in op.kwargs.items()})

    def _argument(self, operand: Operand) -> Node:
        """NumPy takes a scalar type for its dtype, and that reads better."""
        plain = isinstance(operand, np.dtype) and operand.isnative and operand.kind in "biufc"
        return self.operand(operand.type if plain else operand)

    def _syntax(self, function: Any, args: tuple[Operand, ...]) -> Node | None:
        if isinstance(function, Var | Symbol):
            return None
        if function in (syntax.identity, syntax.pack, buffers.box):
            return self.operand(args[0])
        if function in (syntax.item, syntax.gather, syntax.element, syntax.fetch, operator.getitem):
            return subscript(self.operand(args[0]), self.index(args[1]))
        if function is syntax.new_stack:
            return ast.List([])
        if function is operator.contains:
            return ast.Compare(self.operand(args[1]), [ast.In()], [self.operand(args[0])])
        if function is getattr and len(args) == 2 and isinstance(args[1], str) and args[1].isidentifier():
            return attribute(self.operand(args[0]), args[1])
        if function in (str.format, str.join):
            return call(attribute(self.operand(args[0]), function.__name__), *map(self.operand, args[1:]))
        if function in OPERATOR_NODES:
            return self._operator(OPERATOR_NODES[function](), args)
        return self._on_array(function, args) if args and isinstance(args[0], Var) else None

    def _operator(self, node: Node, args: tuple[Operand, ...]) -> Node:
        if isinstance(node, ast.unaryop):
            return ast.UnaryOp(node, (self.test if isinstance(node, ast.Not) else self.operand)(args[0]))
        left, right = map(self.operand, args)
        return ast.Compare(left, [node], [right]) if isinstance(node, ast.cmpop) else ast.BinOp(left, node, right)

    def _on_array(self, function: Any, args: tuple[Operand, ...]) -> Node | None:
        kind = operand_kind(args[0])
        if function is buffers.snapshot and not kind.reference:
            return self.operand(args[0])
        if function is buffers.cast and kind.scalar:
            return call(self.operand(args[1]), self.operand(args[0]))
        if function in (np.real, np.imag) and kind.numeric:
            return attribute(self.operand(args[0]), ARRAY_ATTRIBUTES[function])
        if not kind.array or kind.optional:
            return None
        if function in ARRAY_ATTRIBUTES and len(args) == 1:
            return attribute(self.operand(args[0]), ARRAY_ATTRIBUTES[function])
        if function in ARRAY_METHODS and len(args) <= 2:
            layout = {"order": self.operand("K")} if function is buffers.snapshot and kind.ndim != 1 else {}
            return call(
                attribute(self.operand(args[0]), ARRAY_METHODS[function]), *map(self.operand, args[1:]), **layout
            )
        return None
