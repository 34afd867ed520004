"""A derivative program as a whole Python module that needs nothing but NumPy and the user's own code."""

from __future__ import annotations

from typing import Any

from s2sad.finishing.passes import finished, gradient_alone, shortcut
from s2sad.generated import CHECK, FUNCTION_PARAMETER, Module, SourceText
from s2sad.ir.nodes import Guard, Program, Subroutine, Symbol
from s2sad.ir.walk import leaves, ops
from s2sad.modes.subroutines import subroutines_of
from s2sad.printer.expressions import Expressions
from s2sad.printer.folding import Folding
from s2sad.printer.layout import INDENT, Layout, Line
from s2sad.printer.names import assign_names
from s2sad.printer.scope import Scope
from s2sad.request import Mode
from s2sad.templates import checks

GRADIENT_ALONE = "Gradient of {name} with respect to {wrt}."
GUARDED = "What to call after a NaN: it has a guard on every product."
SUMMARIES = {
    Mode.GRADIENT: "Value and gradient of {name} with respect to {wrt}.",
    Mode.PULLBACK: "Value of {name}, and the pullback of a cotangent to {wrt}.",
    Mode.TANGENT: "Value of {name}, and its tangent for a change in {wrt}.",
    Mode.LINEAR: "Value of {name}, and its pushforward and pullback with respect to {wrt}.",
    Mode.VALUE: "The {name}.",
}


__all__ = ["CHECK", "Module", "Writer", "print_module"]


class Writer:
    """Collects the functions of a module. `defaults` holds the text of each parameter's default, if it has one."""

    takes_shortcuts = True
    expressions = Expressions

    def __init__(self, program: Program, mode: Mode, defaults: dict[str, str] | None = None) -> None:
        self.program, self.mode, self.defaults = program, mode, defaults or {}
        self.title = program.name if program.name.isidentifier() else "function"
        self.name = "_".join((*program.operators, self.title))
        self.entry = "_".join(filter(None, (mode.value, self.name)))
        texts = [leaf.text for leaf in leaves(_operands(program)) if isinstance(leaf, Symbol)]
        texts += [guard.text for guard in program.guards]
        self.takes_function = any(text.startswith(FUNCTION_PARAMETER) for text in texts)
        self.given = [name for name in program.parameters if name != FUNCTION_PARAMETER]
        self.hidden = [FUNCTION_PARAMETER] * self.takes_function
        inner = [name for subroutine in subroutines_of(program) for name in subroutine.program.parameters]
        self.scope = Scope(program.roots, [*program.parameters, *program.directions, *inner])
        self.scope.module("numpy")
        self.functions: list[list[Line]] = []
        self._needs_namespace = False

    def signature(self) -> str:
        """Directions come after the required parameters, so that those with defaults can still be left out."""
        required = [name for name in self.given if name not in self.defaults]
        optional = [f"{name}={self.scope.symbol(self.defaults[name])}" for name in self.given if name in self.defaults]
        return ", ".join([*required, *self.program.directions, *optional, *self.hidden])

    def heading(self, entry: str, summary: str) -> list[Line]:
        *most, last = self.program.wrt or ["nothing"]
        wrt = f"{', '.join(most)} and {last}" if most else last
        name = " of ".join((*self.program.operators, self.title))
        docstring = f'"""{summary.format(name=name, wrt=wrt)}"""'
        return [Line(f"def {entry}({self.signature()}):"), Line(INDENT + docstring)]

    def check_call(self) -> str:
        return f"{self.scope.global_name(CHECK)}({', '.join(self.given + self.hidden)})"

    def _finished(self, program: Program) -> Program:
        return finished(program)

    def _body(self, program: Program, find_namespace: str) -> tuple[list[Line], str | None]:
        """The lines of a function, and the name of its array namespace if it needs one."""
        program = self._finished(program)
        folding = Folding(program)
        expressions = self.expressions(self.scope, folding, {})
        self.scope.global_name(find_namespace)
        while True:
            expressions.names = assign_names(program, folding, {*self.scope.names, expressions.namespace})
            reserved, body = {*self.scope.names}, Layout(expressions).function_body(program.body, program.result)
            # Printing shows which global names are needed, and it is rare that a variable has taken one.
            if (self.scope.names - reserved).isdisjoint(expressions.names.values()):
                break
        return body, expressions.namespace if expressions.uses_namespace else None

    def add_entry(self) -> None:
        guarded, summary = f"guarded_{self.entry}", SUMMARIES[self.mode]
        quick = shortcut(self.program, self.mode, guarded, self._arguments()) if self.takes_shortcuts else None
        call = f"{guarded if quick else self.entry}({', '.join(self._arguments())})"
        self.add_function(self.entry, summary, quick or self.program, call)
        if self.mode is Mode.GRADIENT:
            self.add_gradient_only(self._gradient_alone(guarded if quick else self.entry), f"{call}[1]")
        if quick and not quick.deferred:
            self.add_function(guarded, GUARDED, self.program)
        for subroutine in subroutines_of(self.program):
            self._add_subroutine(subroutine)
        self.add_check(gives_namespace=self._needs_namespace)

    def add_function(self, name: str, summary: str, program: Program, guarded_call: str = "") -> None:
        body, namespace = self._body(program, CHECK)
        start = Line(INDENT + (f"{namespace} = " if namespace else "") + self.check_call())
        self.functions.append([*self.heading(name, summary), start, *body])
        self._needs_namespace |= namespace is not None

    def _arguments(self) -> list[str]:
        required, optional = (
            [name for name in self.given if (name in self.defaults) is each] for each in (False, True)
        )
        return [*required, *self.program.directions, *optional, *self.hidden]

    def _gradient_alone(self, guarded: str) -> Program | None:
        return gradient_alone(self.program, guarded, self._arguments()) if self.takes_shortcuts else None

    def _add_subroutine(self, subroutine: Subroutine) -> None:
        parameters = ", ".join(subroutine.program.parameters)
        body, namespace = self._body(subroutine.program, checks.namespace.__name__)
        start = [f"{namespace} = {self.scope.reference(checks.namespace)}({parameters})"] if namespace else []
        docstring = f'"""Results of {subroutine.name}, and the linear function that is its derivative there."""'
        self.scope.subroutine(subroutine)
        heading = Line(f"def {self.scope.subroutines[subroutine]}({parameters}):")
        self.functions.append([heading, *(Line(INDENT + line) for line in (docstring, *start)), *body])

    def add_gradient_only(self, program: Program | None, guarded_call: str) -> None:
        if program:
            return self.add_function(f"grad_{self.name}", GRADIENT_ALONE, program, guarded_call)
        arguments = [name if name not in self.defaults else f"{name}={name}" for name in self.given] + self.hidden
        arguments.sort(key=lambda text: "=" in text)
        heading = self.heading(f"grad_{self.name}", GRADIENT_ALONE)
        self.functions.append([*heading, Line(f"{INDENT}return {self.entry}({', '.join(arguments)})[1]")])

    def add_check(self, *, gives_namespace: bool) -> None:
        lines = [
            '"""Raise TypeError for kinds that this module was not generated for."""',
            *map(self._guard, self.program.guards),
        ]
        if found := self._namespace_of_arguments(is_needed=gives_namespace):
            lines.append(f"return {found}")
        heading = Line(f"def {CHECK}({', '.join(self.given + self.hidden)}):")
        self.functions.append([heading, *(Line(INDENT + line) for line in lines)])

    def _namespace_of_arguments(self, *, is_needed: bool) -> str | None:
        arrays = [each.text for each in self.program.inputs if each.argument and each.var.kind.may_be_array]
        return f"{self.scope.reference(checks.namespace)}({', '.join(arrays)})" if is_needed else None

    def _guard(self, guard: Guard) -> str:
        check = checks.expect_each if guard.each else checks.expect if guard.descriptions else checks.expect_number
        arguments = [quoted(guard.text), self.scope.symbol(guard.text), *map(quoted, guard.descriptions)]
        arguments += ["anywhere=True"] * guard.anywhere
        return f"{self.scope.reference(check)}({', '.join(arguments)})"

    def module(self, decorators: dict[str, str] | None = None) -> Module:
        """`decorators` holds the line to put above the helpers of each source module."""
        lines = [
            Line(f'"""Derivative of {self.title}, generated by s2sad. Edit {self.title} and generate it again."""')
        ]
        supplied = self.scope.unreachable()
        note = [f"# s2sad sets these when it loads the module: {', '.join(supplied)}"] if supplied else []
        for group in [*self.scope.header(), *note]:
            lines += [Line(""), *map(Line, group.splitlines())]
        for function in [
            *self.functions,
            *([*map(Line, text.splitlines())] for text in self.scope.footer(decorators or {})),
        ]:
            lines += [Line(""), Line(""), *function]
        positions = {number: line.position for number, line in enumerate(lines, 1) if line.position}
        text = SourceText("".join(f"{line.text}\n" for line in lines))
        return Module(text, self.entry, self.takes_function, positions, supplied, self.scope.importable())


def _operands(program: Program) -> Any:
    return [(op.function, op.args, op.kwargs) for op in ops(program.body)], program.result


def quoted(text: str) -> str:
    return repr(text) if '"' in text or "\\" in repr(text) else f'"{text}"'


def print_module(
    program: Program, mode: Mode, defaults: dict[str, str] | None = None, *, shortcuts: bool = True
) -> Module:
    writer = Writer(program, mode, defaults)
    writer.takes_shortcuts = shortcuts
    writer.add_entry()
    return writer.module()
