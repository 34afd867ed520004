"""A derivative program as a module that takes NumPy arrays, and CuPy arrays too if it can."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any

import numpy as np

from s2sad.cuda.portable.adapting import adapt
from s2sad.cuda.portable.elements import elements_to_copy
from s2sad.cuda.portable.operands import NotPortable
from s2sad.finishing.guards import start_again
from s2sad.frontend.placement import on_device
from s2sad.frontend.source import Node
from s2sad.generated import Module
from s2sad.ir.nodes import Guard, Op, Program, Var
from s2sad.ir.walk import ops, vars_in
from s2sad.printer.expressions import Expressions, call, name
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Line
from s2sad.printer.module import Writer, print_module, quoted
from s2sad.printer.scope import Scope
from s2sad.request import Mode
from s2sad.templates import checks, devices


class _PortableExpressions(Expressions):
    def __init__(self, scope: Scope, folding: Folding, names: dict[Var, str]) -> None:
        super().__init__(scope, folding, names)
        self.copied = elements_to_copy(folding) if folding.program.portable else set()

    def constant(self, value: Any) -> Node:
        self.uses_namespace |= value is np
        return name(self.namespace) if value is np else super().constant(value)

    def operation(self, op: Op) -> Node:
        node = super().operation(op)
        return node if self.copied.isdisjoint(op.targets) else call(self.function(devices.unshared), node)


class _PortableWriter(Writer):
    expressions = _PortableExpressions

    def _finished(self, program: Program) -> Program:
        program = super()._finished(program)
        if program.portable:
            others = self.program.result[0] if self.mode is Mode.GRADIENT else program.result
            adapt(program, {*vars_in(program.result)} - {*vars_in(others)})
        return program

    def add_function(self, name: str, summary: str, program: Program, guarded_call: str = "") -> None:
        if not any(op.function is start_again for op in ops(program.body)):
            return super().add_function(name, summary, program)
        super().add_function(name, summary, dataclasses.replace(program, portable=False))
        xp, (heading, docstring, _, *body) = self.scope.namespace(), self.functions[-1]
        opening = [
            f"{xp} = {self.check_call()}",
            f"if {xp} is not {self.scope.module('numpy')}:  # The search for a NaN would make the host wait.",
            f"{INDENT}return {guarded_call}",
        ]
        self.functions[-1] = [heading, docstring, *(Line(INDENT + text) for text in opening), *body]
        self._needs_namespace = True

    def _namespace_of_arguments(self, *, is_needed: bool) -> str | None:
        texts = [each.text for each in self.program.inputs if each.var.kind.may_be_array and not each.shared]
        if texts == self.given[:1]:
            return super()._namespace_of_arguments(is_needed=is_needed)
        named = ", ".join(f"{quoted(text)}: {self.scope.symbol(text)}" for text in dict.fromkeys(texts))
        return f"{self.scope.reference(checks.common_namespace)}({{{named}}})"


def _widened(guard: Guard) -> Guard:
    descriptions = tuple(dict.fromkeys(guard.descriptions + on_device(guard).descriptions))
    return Guard(guard.text, descriptions, guard.each, anywhere=not descriptions)


def print_portable_module(program: Program, mode: Mode, defaults: dict[str, str] | None = None) -> Module:
    if any(each.var.kind.may_be_array or each.var.kind.sequence for each in program.inputs):
        guards = list(map(_widened, program.guards))
        writer = _PortableWriter(dataclasses.replace(program, guards=guards, portable=True), mode, defaults)
        with contextlib.suppress(NotPortable):
            writer.add_entry()
            return writer.module()
    return print_module(program, mode, defaults)
