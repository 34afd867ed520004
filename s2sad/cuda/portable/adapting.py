"""Respell the operations of finished code so that they mean the same on CuPy arrays, or find that one cannot."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.cuda.portable import alike
from s2sad.cuda.portable.calls import adapt_call, adapt_conversion
from s2sad.cuda.portable.indexing import adapt_subscript, usable_index
from s2sad.cuda.portable.operands import Operands, is_sequence, require
from s2sad.cuda.portable.reshapes import doubtful_reshapes
from s2sad.cuda.subscripts import READS, WRITES
from s2sad.frontend.externals import library_of
from s2sad.frontend.placement import obstacle_on_device
from s2sad.ir.nodes import Block, Effect, Loop, Op, Phase, Program, Subroutine, Symbol, Var
from s2sad.ir.walk import blocks, map_vars, operand_kind
from s2sad.templates import buffers, devices, positions, quick, syntax


def adapt(program: Program, gradients: set[Var]) -> None:
    adapter = _Adapter(program, {var for var in gradients if var.kind.scalar})
    adapter.block(program.body)
    operands = adapter.operands
    operands.block, operands.origin = program.body, operands.origin.within(Phase.SUPPORT)
    program.result = map_vars(lambda var: operands.fetched(var) if var in adapter.to_fetch else var, program.result)


def _is_subclass(function: Any, base: type) -> bool:
    return isinstance(function, type) and issubclass(function, base)


class _Adapter:
    def __init__(self, program: Program, to_fetch: set[Var]) -> None:
        self.aliases, self.operands, self.to_fetch = Aliases(program), Operands(program), to_fetch
        self.doubtful = doubtful_reshapes(program, self.aliases)
        self.arguments = {each.var for each in program.inputs}

    def block(self, block: Block) -> None:
        adapted: Block = []
        for statement in block:
            for inner in blocks(statement):
                self.block(inner)
            self.operands.block, self.operands.origin = adapted, statement.origin
            if isinstance(statement, Op):
                self._operation(statement)
            elif isinstance(statement, Loop):
                statement.bounds = self.operands.with_host_integers(statement.bounds)
            adapted.append(statement)
        block[:] = adapted

    def _operation(self, op: Op) -> None:
        function, operands = op.function, self.operands
        require(not (isinstance(function, Var | Symbol | Subroutine) or op in self.doubtful or obstacle_on_device(op)))
        # CuPy marks no view as read-only, so nothing would show that elements of the shadow overlap.
        require(function is not buffers.add_to or not self.aliases[op.args[0]].read_only)
        if function in (*READS, *WRITES, quick.add_to_rows):
            adapt_subscript(op, operands, self.aliases, self.arguments)
        elif function in (np.array, np.asarray, np.asanyarray, buffers.owned):
            adapt_conversion(op, operands)
        elif signature := alike.signature_of(function):
            adapt_call(op, signature, operands)
        elif self._converts_scalar(op):
            self._convert_scalar(op)
        elif alike.is_elementwise(op):
            op.args = tuple(map(operands.without_list, op.args)) if op.targets[0].kind.may_be_array else op.args
        else:
            self._rare_operation(op)

    def _rare_operation(self, op: Op) -> None:
        function, args, operands = op.function, op.args, self.operands
        if function in (syntax.element, syntax.fetch, syntax.replace):
            op.args = (args[0], operands.with_host_integers(args[1]), *args[2:])
        elif function is range:
            op.args = operands.with_host_integers(args)
        elif function is np.isscalar:
            op.function = devices.is_scalar
        elif function is isinstance and args[1] is np.ndarray:
            op.function, op.args = devices.is_array, args[:1]
        elif function is buffers.zeros_for and not (is_sequence(args[0]) or operand_kind(args[0]).array):
            op.function, op.args = np.asarray, (operands.call(function, *args),)
        elif function is syntax.surviving:
            op.function, op.args = devices.is_last_write, (np, args[0], usable_index(args[1], operands))
        elif function is positions.positions_in:
            op.args = (*args, np)
        elif function is np.einsum:
            require(isinstance(args[0], str) and op.kwargs.keys() <= {"optimize"})
            op.args = (args[0], *map(operands.as_array, args[1:]))
        else:
            require(
                function in alike.WITH_ANY_ARGUMENTS or _is_subclass(function, BaseException) or self._is_pythons(op)
            )

    def _is_pythons(self, op: Op) -> bool:
        """It gives no array, and reads nothing from the device but through `float`."""
        library = library_of(op.function)
        if library == "numpy" or op.effect is Effect.ANYTHING or any(var.kind.may_be_array for var in op.targets):
            return False
        return bool(library in ("math", "cmath") and op.template) or self.operands.are_on_host((op.args, op.kwargs))

    def _converts_scalar(self, op: Op) -> bool:
        if op.function is buffers.cast:
            converts = operand_kind(op.args[0]).scalar and _is_subclass(op.args[1], np.generic)
        else:
            converts = _is_subclass(op.function, np.generic) and len(op.args) == 1
        return converts and not self.operands.are_on_host(op.args[0])

    def _convert_scalar(self, op: Op) -> None:
        scalar, cls = op.args if op.function is buffers.cast else (op.args[0], op.function)
        if op.target in self.to_fetch:
            op.function, op.args = cls, (self.operands.fetched(scalar),)
            self.to_fetch.remove(op.target)
        else:
            op.function, op.args = devices.of_type, (scalar, cls)
