"""A derivative program as a module whose work is done by Numba."""

from __future__ import annotations

import gast

from s2sad.analyses.aliases import Aliases
from s2sad.frontend.source import Node
from s2sad.ir.nodes import Block, Loop, Op, Program, Statement, Var
from s2sad.ir.walk import operand_kind
from s2sad.native import arrays
from s2sad.native.outline import Kernel, outline
from s2sad.native.scalars import bits
from s2sad.native.spelling import Spelling
from s2sad.native.storage import NotNative, storage_of
from s2sad.printer.expressions import call, subscript
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Layout, Line
from s2sad.printer.module import Module, Writer
from s2sad.printer.names import assign_names
from s2sad.request import Mode
from s2sad.templates import syntax

KERNEL = '@numba.njit(error_model="numpy", boundscheck=True, no_cfunc_wrapper=True)'
INNER = 'inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)'
"""Only native code calls the loop nests and helpers, and leaving out their wrappers saves much compile time."""
INDEXING = '@numba.njit(error_model="numpy", boundscheck=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)'


class _NativeLayout(Layout):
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
        out.sizes[loop.index] = max(out.sizes.get(b, bits(b)) if isinstance(b, Var) else bits(b) for b in loop.bounds)
        if not loop.backwards:
            return super().iterable(loop)
        start, stop, step = map(out.value, loop.bounds)
        one = out.constant(1)
        if loop.bounds[2] == 1:
            before = (
                out.constant(loop.bounds[0] - 1)
                if isinstance(loop.bounds[0], int)
                else gast.BinOp(start, gast.Sub(), one)
            )
            return call(out.function(range), gast.BinOp(stop, gast.Sub(), one), before, out.constant(-1))
        count = call(out.function(len), call(out.function(range), start, stop, step))
        last = gast.BinOp(start, gast.Add(), gast.BinOp(gast.BinOp(count, gast.Sub(), one), gast.Mult(), step))
        return call(out.function(range), last, gast.BinOp(start, gast.Sub(), step), gast.UnaryOp(gast.USub(), step))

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
        elif op.function in arrays.SIGNS and (written := arrays.write(out, op)):
            self.line(self.text(written))
        elif op.function in arrays.SIGNS:
            array, index, value = op.args
            if operand_kind(value).ndim:
                raise NotNative("this stores an array in one element")
            element = self.text(out.scalars.converted(value, storage_of(array).type))
            self.line(
                f"{self.text(subscript(out.value(array), out.index(index)))} {arrays.SIGNS[op.function]} {element}"
            )
        elif op.function is syntax.throw:
            raise NotNative("this always raises")
        else:
            super().operation(op)


def _same_type(a: Var, b: Var) -> bool:
    """Numba gives a name one type wherever paths meet."""
    if a.kind.numeric and b.kind.numeric and a.kind.optional == b.kind.optional:
        return storage_of(a) == storage_of(b)
    return a.kind == b.kind


def _print_kernel(writer: Writer, kernel: Kernel, nests: dict[tuple[str, ...], str]) -> None:
    program, folding = kernel.program, Folding(kernel.program)
    spelling = Spelling(writer.scope, folding, Aliases(program), arrays.OPERATIONS)
    spelling.nests, spelling.may_hand_over = nests, kernel.may_hand_over
    writer.scope.parameters |= set(program.parameters)
    _NativeLayout(spelling, dry=True).function_body(program.body, program.result)
    spelling.names = assign_names(program, folding, writer.scope.names, _same_type)
    body = _NativeLayout(spelling).function_body(program.body, program.result)
    heading = f"def {program.name}({', '.join(program.parameters)}):"
    writer.functions.append([Line(KERNEL), Line(heading), *body])


def print_native_module(program: Program, mode: Mode) -> Module:
    """Consumes the program. Raises NotNative, with the line that decided it."""
    kernels = outline(program, f"native_{program.name if program.name.isidentifier() else 'function'}")
    writer = Writer(program, mode)
    writer.scope.module("numba")
    writer.scope.names |= {kernel.program.name for kernel in kernels}
    writer.functions.append([Line(INNER)])
    writer.add_entry()
    nests: dict[tuple[str, ...], str] = {}
    for kernel in kernels:
        _print_kernel(writer, kernel, nests)
    for (parameters, *body), name in nests.items():
        indexes = any("[x" in line for line in body)
        heading = [INDEXING if indexes else "@inner", f"def {name}{parameters}"]
        writer.functions.append([*map(Line, heading), *(Line(INDENT + line) for line in body)])
    return writer.module({"s2sad.native.runtime": "@inner"})
