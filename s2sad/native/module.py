"""A derivative program as a module whose work is done by Numba."""

from __future__ import annotations

import dataclasses

from s2sad.analyses.storage import NotNative
from s2sad.fusion.plan import Nest, steps_in
from s2sad.generated import Module
from s2sad.ir.nodes import Program, Symbol
from s2sad.ir.walk import ops
from s2sad.native import arrays
from s2sad.native.layout import KernelLayout, same_type
from s2sad.native.outline import Kernel, Outline, Thin, machine_scalar, outline
from s2sad.native.runtime import calling, lowering, releasing
from s2sad.native.spelling import Shared, Spelling
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Line
from s2sad.printer.module import CHECK, Writer
from s2sad.printer.names import assign_names
from s2sad.request import Mode

__all__ = ["NotNative", "print_native_module"]

KERNEL = '@numba.njit(error_model="numpy", boundscheck=True, no_cfunc_wrapper=True, nogil=True, pipeline_class={})'


class _NativeWriter(Writer):
    takes_shortcuts = False
    """Kernels guard their products at almost no cost."""

    def __init__(self, program: Program, mode: Mode, defaults: dict[str, str] | None, thin: Thin) -> None:
        super().__init__(program, mode, defaults)
        self.shared = Shared(self.scope)
        self.scope.reference = self.shared.reference  # type: ignore[method-assign]
        self.scope.module("numba")
        self.decorator = KERNEL.format(self.scope.reference(releasing.Releasing))
        launch = Symbol(self.scope.reference(calling.launch))
        self.outlines = [outline(program, f"native_{self.name}", thin, launch)]
        self.program = self.outlines[0].python
        if mode is Mode.GRADIENT:
            alone = outline(
                dataclasses.replace(program, result=program.result[1]), f"native_grad_{self.name}", thin, launch
            )
            self.outlines += [alone] if _work(alone) < _work(self.outlines[0]) else []
        self.kernels = [kernel for each in self.outlines for kernel in each.kernels]
        self.scope.names |= {each.name for kernel in self.kernels for each in (kernel.planned, kernel.on_numpy) if each}

    def _gradient_alone(self, guarded: str) -> Program | None:
        return self.outlines[1].python if self.outlines[1:] else None

    def add_kernel(self, kernel: Kernel) -> None:
        program, folding = kernel.planned, Folding(kernel.planned)
        self.scope.parameters |= set(program.parameters)
        spelling = Spelling(self.shared, folding, arrays.OPERATIONS)
        KernelLayout(spelling, dry=True).function_body(program.body, program.result)
        spelling.names = assign_names(program, folding, self.scope.names, same_type)
        body = KernelLayout(spelling).function_body(program.body, program.result)
        self.functions.append(
            [Line(self.decorator), Line(f"def {program.name}({', '.join(program.parameters)}):"), *body]
        )

    def add_attempt(self, kernel: Kernel, program: Program) -> None:
        reference, native = self.scope.reference, kernel.planned.name
        self.scope.parameters |= set(program.parameters)
        named = list(zip(program.parameters, kernel.arguments, strict=True))
        arguments = [f"{reference(to)}({name})" if (to := machine_scalar(var)) else name for name, var in named]
        states = [name for name, var in named if var.kind.unknown]
        error = self.scope.global_name("failure")
        start = [
            '"""This call cannot be made again, so where the kernel stops, NumPy does its work here."""',
            f"if {reference(calling.can_try)}({', '.join([native, *states])}):",
            f"{INDENT}try:",
            f"{INDENT * 2}return {native}({', '.join(arguments)})",
            f"{INDENT}except Exception as {error}:",
            f"{INDENT * 2}{reference(calling.note_failure)}({native}, {error})",
        ]
        body, namespace = self._body(program, CHECK)
        start += [f"{namespace} = {self.scope.module('numpy')}"] if namespace else []
        heading = Line(f"def {program.name}({', '.join(program.parameters)}):")
        self.functions.append([heading, *(Line(INDENT + line) for line in start), *body])

    def add_nests(self) -> None:
        for name, nest in self.shared.nests.values():
            heading = [f"@{self.shared.reference(lowering.nest)}", f"def {name}({', '.join(nest.parameters)}):"]
            self.functions.append([*map(Line, heading + nest.lines)])


def _work(found: Outline) -> int:
    operations = [
        op for program in (found.python, *(kernel.planned for kernel in found.kernels)) for op in ops(program.body)
    ]
    steps = [step for op in operations if isinstance(op.function, Nest) for step in steps_in(op.function.body)]
    return len(steps) + len(operations)


def print_native_module(
    program: Program, mode: Mode, defaults: dict[str, str] | None = None, thin: Thin = frozenset()
) -> Module:
    """Raises NotNative, with the line that decided it, if no part of the program is native.

    `thin` comes from `calling.Stretched`. A module that sets HAS_EFFECTS must not be called again after it has raised.
    """
    writer = _NativeWriter(program, mode, defaults, thin)
    writer.add_entry()
    for kernel in writer.kernels:
        if kernel.on_numpy:
            writer.add_attempt(kernel, kernel.on_numpy)
    for kernel in writer.kernels:
        writer.add_kernel(kernel)
    writer.add_nests()
    settings = ["HAS_EFFECTS = True"] * (not program.repeatable) + [f"THIN_AXES = {sorted(thin)}"] * bool(thin)
    writer.functions[:0] = [[*map(Line, settings)]] if settings else []
    return dataclasses.replace(writer.module(), notes=writer.outlines[0].notes)
