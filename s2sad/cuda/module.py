"""A derivative program as a module for CuPy arrays."""

from __future__ import annotations

from typing import Any

from s2sad.cuda.placement import on_device
from s2sad.cuda.porting import RuntimeFunction, port
from s2sad.cuda.scope import DeviceScope
from s2sad.frontend.source import Node
from s2sad.generated import CHECK, Module
from s2sad.ir.nodes import Guard, Op, Program, Symbol, Var
from s2sad.printer.expressions import Expressions, name
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Layout, Line
from s2sad.printer.module import Writer
from s2sad.printer.names import assign_names
from s2sad.request import Mode
from s2sad.tidy.cloning import cloned


class _DeviceExpressions(Expressions):
    scope: DeviceScope

    def function(self, function: Any) -> Node:
        if isinstance(function, RuntimeFunction):
            return name(self.scope.runtime(function.name))
        return self.operand(function) if isinstance(function, Var | Symbol) else name(self.scope.reference(function))


class _DeviceLayout(Layout):
    def _update(self, op: Op, node: Node, target: str) -> None:
        """`s += e` would change a device scalar under its other names."""


class DeviceWriter(Writer):
    scope: DeviceScope

    def __init__(
        self, program: Program, mode: Mode, defaults: dict[str, str] | None, *, standalone: bool, host_scalars: bool
    ) -> None:
        super().__init__(program, mode, defaults)
        self.scope = DeviceScope(program.roots, [*self.scope.parameters], standalone=standalone)
        self.scope.module("numpy")
        self.host_scalars = host_scalars
        program.guards = [*map(on_device, program.guards)]

    def _shortcut(self, guarded: str) -> None:
        """The host's shortcut looks for a NaN in the result, which here would mean waiting for the device."""

    def _body(self, program: Program, find_namespace: str) -> tuple[list[Line], str | None]:
        mode, program = self.mode if program is self.program else None, cloned(program)
        port(program, mode, host_scalars=self.host_scalars)
        folding = Folding(program)
        expressions = _DeviceExpressions(self.scope, folding, {})
        _DeviceLayout(expressions, dry=True).function_body(program.body, program.result)
        self.scope.global_name(CHECK)
        expressions.names = assign_names(program, folding, set(self.scope.names))
        return _DeviceLayout(expressions).function_body(program.body, program.result), None

    def _guard(self, guard: Guard) -> str:
        test = super()._guard(guard)
        if guard.descriptions and not any(each.endswith("GPU") for each in guard.descriptions):
            return test
        return (
            f"{self.scope.runtime('require_device')}({guard.text!r}, {self.scope.symbol(guard.text)})\n{INDENT}{test}"
        )

    def add_check(self, *, gives_namespace: bool) -> None:
        super().add_check(gives_namespace=False)
        self.functions[-1] = [Line(text) for line in self.functions[-1] for text in line.text.splitlines()]


def print_device_module(
    program: Program,
    mode: Mode,
    defaults: dict[str, str] | None = None,
    *,
    fused: bool = False,
    standalone: bool = False,
    host_scalars: bool = False,
) -> Module:
    """A `standalone` module carries the runtime. One with `host_scalars` is for the general path."""
    writer = DeviceWriter(cloned(program), mode, defaults, standalone=standalone, host_scalars=host_scalars)
    writer.add_entry()
    return writer.module()
