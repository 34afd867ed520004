"""The statements of a kernel as lines that Numba compiles with their plain meaning."""

from __future__ import annotations

import ast

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.frontend.source import Node
from s2sad.fusion.views import SIGNS
from s2sad.ir.nodes import Block, Loop, Op, Statement, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.scalars import bits
from s2sad.native.spelling import Spelling
from s2sad.printer.expressions import call, subscript
from s2sad.printer.layout import Layout
from s2sad.templates import syntax


class KernelLayout(Layout):
    MANAGES_MEMORY = False
    expressions: Spelling

    def errstate_of(self, statement: Statement) -> tuple[tuple[str, str], ...]:
        return ()

    def may_warn(self, block: Block) -> bool:
        return False

    def iterable(self, loop: Loop) -> Node:
        out = self.expressions
        assert loop.bounds and loop.index
        if not all(operand_kind(bound).integer for bound in loop.bounds):
            raise NotNative("this counts to a number that may not be an integer", loop.origin.position)
        out.scalars.sizes[loop.index] = max(
            out.scalars.sizes.get(b, bits(b)) if isinstance(b, Var) else bits(b) for b in loop.bounds
        )
        if not loop.backwards:
            return super().iterable(loop)
        start, stop, step = map(out.value, loop.bounds)
        one = out.constant(1)
        if loop.bounds[2] == 1:
            before = (
                out.constant(loop.bounds[0] - 1)
                if isinstance(loop.bounds[0], int)
                else ast.BinOp(start, ast.Sub(), one)
            )
            return call(out.function(range), ast.BinOp(stop, ast.Sub(), one), before, out.constant(-1))
        count = call(out.function(len), call(out.function(range), start, stop, step))
        last = ast.BinOp(start, ast.Add(), ast.BinOp(ast.BinOp(count, ast.Sub(), one), ast.Mult(), step))
        return call(out.function(range), last, ast.BinOp(start, ast.Sub(), step), ast.UnaryOp(ast.USub(), step))

    def operation(self, op: Op) -> None:
        try:
            self._operation(op)
        except NotNative as reason:
            reason.position = reason.position or op.origin.position
            raise

    def _operation(self, op: Op) -> None:
        out = self.expressions
        if isinstance(op.function, Var):
            raise NotNative("this calls a Python object")
        if op.function in (syntax.append, syntax.replace):
            target, item = (
                out.value(op.args[0]),
                self.text(out.assigned(Var(op.args[0].kind.sequence.items[0]), op.args[-1])),
            )
            place = self.text(subscript(target, out.value(op.args[1]))) if op.function is syntax.replace else None
            self.line(f"{place} = {item}" if place is not None else f"{self.text(target)}.append({item})")
        elif op.function in SIGNS:
            array, index, value = op.args
            if operand_kind(value).ndim:
                raise NotNative("this stores an array in one element")
            element = self.text(out.scalars.converted(value, storage_of(array).type))
            sign = ("=", "+=", "-=")[SIGNS[op.function]]
            self.line(f"{self.text(subscript(out.value(array), out.index(index)))} {sign} {element}")
        elif op.function is syntax.throw:
            raise NotNative("this always raises")
        else:
            super().operation(op)


def same_type(a: Var, b: Var) -> bool:
    """Numba gives a name one type wherever paths meet."""
    if a.kind.numeric and b.kind.numeric and a.kind.optional == b.kind.optional:
        return storage_of(a) == storage_of(b)
    return a.kind == b.kind
