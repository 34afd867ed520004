"""The interpreter that ties the front end together, and keeps track of the line that it is on."""

from __future__ import annotations

import types
from typing import Any

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend import calls, statements
from s2sad.frontend.context import Context, Diverged, Postponed, Restart
from s2sad.frontend.expressions import EXPRESSIONS
from s2sad.frontend.source import Node
from s2sad.frontend.values import Value
from s2sad.ir.nodes import Origin
from s2sad.registry import Function

CONSTRUCTS = {
    "Try": "`try`",
    "Match": "`match`",
    "ClassDef": "a local class",
    "GeneratorExp": "a generator expression that is not used up at once",
    "SetComp": "a set comprehension",
}


class Lowering(Context):
    def evaluate(self, node: Node) -> Value:
        return self._lower(node, EXPRESSIONS)

    def execute(self, body: list[Node]) -> None:
        for node in body:
            self._lower(node, statements.STATEMENTS)

    def assign(self, target: Node, value: Value) -> None:
        statements.assign(self, target, value)

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        return calls.call(self, function, args, kwargs)

    def inline(self, function: Function, /, *args: Value, **kwargs: Value) -> Value:
        assert isinstance(function, types.FunctionType)
        return calls.inline_function(self, function, None, args, kwargs)

    def _lower(self, node: Node, handlers: dict[type, Any]) -> Value:
        outer = self.node, self.origin
        self.node = node
        if not self.in_template and hasattr(node, "lineno"):
            self._move_to(node.lineno)
        try:
            if type(node) not in handlers:
                name = type(node).__name__
                self.refuse(f"{CONSTRUCTS.get(name, name)} is not compiled")
            return handlers[type(node)](self, node)
        except (DifferentiationError, Restart, Postponed, Diverged, RecursionError):
            raise
        except Exception as error:
            reason = f"the compiler cannot work this out ({type(error).__name__}: {error})"
            raise DifferentiationError(reason, self.origin.position) from error
        finally:
            self.node, self.origin = outer

    def _move_to(self, line: int) -> None:
        now, source = self.origin.position, self.frame.home.source
        if now is None or now.line != line or now.caller is not self.caller:
            position = Position(source.file, line, self.frame.name, source.lines[line - 1].strip(), self.caller)
            self.origin = Origin(position, self.origin.phase, self.origin.errstate)
