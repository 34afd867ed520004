"""A derivative program as a module for CuPy arrays."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from s2sad.cuda.kernels import Kernel
from s2sad.cuda.layouts import keep_layouts
from s2sad.cuda.masks import share_masks
from s2sad.cuda.porting import RuntimeFunction, port
from s2sad.cuda.scope import DeviceScope
from s2sad.cuda.stretches import Stretch, Thin, cut_stretches
from s2sad.frontend.source import Node
from s2sad.generated import CHECK, Module
from s2sad.ir.nodes import Guard, Op, Operand, Program, Symbol, Var
from s2sad.printer.expressions import Expressions, name
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Layout, Line
from s2sad.printer.module import Writer
from s2sad.printer.names import assign_names
from s2sad.request import Mode
from s2sad.tidy.drafts import draft_of


@dataclass(frozen=True)
class DeviceOptions:
    fused: bool = False
    thin: Thin = field(default_factory=dict)
    standalone: bool = False
    """The module carries the runtime, instead of importing it."""
    is_pair: bool = False
    """The module serves the general path."""


class _DeviceExpressions(Expressions):
    scope: DeviceScope

    def function(self, function: Any) -> Node:
        if isinstance(function, RuntimeFunction):
            return name(self.scope.runtime(function.name))
        if isinstance(function, Kernel):
            return name(self.scope.kernel(function))
        return self.operand(function) if isinstance(function, Var | Symbol) else name(self.scope.reference(function))

    def _on_array(self, function: Any, args: tuple[Operand, ...]) -> Node | None:
        """CuPy's method `ravel` gives a view where NumPy's copies."""
        return None if function is np.ravel else super()._on_array(function, args)


class _DeviceLayout(Layout):
    def _update(self, op: Op, node: Node, target: str) -> None:
        """`s += e` would change a device scalar under its other names."""


class _DeviceWriter(Writer):
    takes_shortcuts = False
    """The host's shortcut looks for a NaN in the result, which here would mean waiting for the device."""
    scope: DeviceScope

    def __init__(self, program: Program, mode: Mode, defaults: dict[str, str] | None, options: DeviceOptions) -> None:
        super().__init__(program, mode, defaults)
        self.scope = DeviceScope(program.roots, [*self.scope.parameters], standalone=options.standalone)
        self.scope.module("numpy")
        self.options = options
        self.stretches: list[Stretch] = []

    def _body(self, program: Program, find_namespace: str) -> tuple[list[Line], str | None]:
        mode, program = self.mode if program is self.program else None, draft_of(program)
        if self.options.fused:
            self.stretches += cut_stretches(program, self.options.thin, len(self.stretches) + 1)
            self.scope.names |= {each.name for stretch in self.stretches for each in stretch}
        return self._lines(program, mode), None

    def _lines(self, program: Program, mode: Mode | None) -> list[Line]:
        keep_layouts(program, is_pair=self.options.is_pair)
        port(program, mode, is_pair=self.options.is_pair)
        share_masks(program)
        folding = Folding(program)
        expressions = _DeviceExpressions(self.scope, folding, {})
        _DeviceLayout(expressions, dry=True).function_body(program.body, program.result)
        self.scope.global_name(CHECK)
        expressions.names = assign_names(program, folding, set(self.scope.names))
        return _DeviceLayout(expressions).function_body(program.body, program.result)

    def add_stretches(self) -> None:
        for program in (each for stretch in self.stretches for each in stretch):
            self.scope.parameters |= set(program.parameters)
            heading = Line(f"def {program.name}({', '.join(program.parameters)}):")
            self.functions.append([heading, *self._lines(program, None)])

    def _guard(self, guard: Guard) -> str:
        test = super()._guard(guard)
        if guard.descriptions and not any(each.endswith("GPU") for each in guard.descriptions):
            return test
        arguments = f"{json.dumps(guard.text)}, {self.scope.symbol(guard.text)}"
        return f"{self.scope.runtime('require_device')}({arguments})\n{INDENT}{test}"

    def add_check(self, *, gives_namespace: bool) -> None:
        super().add_check(gives_namespace=False)
        self.functions[-1] = [Line(text) for line in self.functions[-1] for text in line.text.splitlines()]


def print_device_module(
    program: Program, mode: Mode, options: DeviceOptions, defaults: dict[str, str] | None = None
) -> Module:
    writer = _DeviceWriter(draft_of(program), mode, defaults, options)
    writer.add_entry()
    writer.add_stretches()
    writer.scope.code = "\n".join(line.text for function in writer.functions for line in function)
    return writer.module()
