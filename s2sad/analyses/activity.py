"""Which variables carry a derivative, and the refusal of any that would be lost on the way.

A variable is *varied* if it depends on a differentiated argument, *useful* if the result depends on it, and
*active* if it is both. Memory that is written counts as one variable.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from s2sad.analyses.aliases import Aliases
from s2sad.errors import DifferentiationError
from s2sad.ir.nodes import Effect, Op, Operand, Program, Subroutine, Var
from s2sad.ir.walk import flows, ops, reads, statements, use_counts, vars_in
from s2sad.registry import Aliasing, Style


def operands_by_role(op: Op) -> tuple[dict[str, Operand], dict[str, Operand]]:
    """The operands that an operation can be differentiated by, and those that it depends on with no rule."""
    template = op.template
    if template is None or template.style is Style.NO_DERIVATIVE:
        return {}, {"": reads(op)}
    given = template.bind(op.args, op.kwargs)
    others = {name: operand for name, operand in given.items() if name not in template.wrt + template.inert}
    return {name: given[name] for name in template.wrt if name in given}, others


class Activity:
    def __init__(self, program: Program, aliases: Aliases, outputs: Operand) -> None:
        self._aliases = aliases
        forward: dict[object, list[object]] = defaultdict(list)
        backward: dict[object, list[object]] = defaultdict(list)
        for statement in statements(program.body):
            pairs = _dependences(statement) if isinstance(statement, Op) else flows(statement)
            for target, sources in pairs:
                for source in vars_in(sources):
                    if target.kind.inexact and source.kind.inexact:
                        forward[self._node(source)].append(self._node(target))
                        backward[self._node(target)].append(self._node(source))
        self._varied = reachable(map(self._node, program.differentiated), forward)
        self._useful = reachable(map(self._node, vars_in(outputs)), backward)

    def _node(self, var: Var) -> object:
        return self._aliases.mutable(var) or var

    def varied(self, operand: Operand) -> bool:
        if type(operand) is Var:
            return operand.kind.inexact and self._node(operand) in self._varied
        return any(map(self.varied, vars_in(operand)))

    def active(self, operand: Operand) -> bool:
        if type(operand) is Var:
            return self.varied(operand) and self._node(operand) in self._useful
        return any(map(self.active, vars_in(operand)))

    def shadowed(self, operand: Operand) -> bool:
        """Whether a variable's derivative lives in memory that mirrors its own."""
        return isinstance(operand, Var) and self._aliases[operand].mutable and self.active(operand)

    def passes_through(self, op: Op) -> bool:
        return self.active(op.args[0] if op.effect is Effect.WRITES else op.targets)

    def refuse_losses(self, program: Program) -> None:
        """Raise the first refusal of an operation through which a derivative would leave unseen."""
        used = use_counts(program.body, program.result)
        # Writes come first, because they are the cause when a whole class of memory has become varied.
        for op in ops(program.body):
            if op.effect is Effect.WRITES and self._aliases[op.args[0]].world and self.varied(op.args[-1]):
                reason = "this writes a derivative into an array that code which is not compiled can also reach"
                raise DifferentiationError(reason, op.origin.position, "Write into a copy of it.")
        for op in ops(program.body):
            for_effect = op.effect is Effect.ORDERED and not any(used[target] for target in op.targets)
            escapes = op.refusal is not None and (op.effect is Effect.ANYTHING or for_effect)
            may_share = isinstance(op.function, Subroutine) and op.aliasing is not Aliasing.NEVER
            if may_share and any(map(self.shadowed, op.targets)):
                reason = f"{op.function.name} cannot be inlined, and may return an array that is written"
                raise DifferentiationError(reason, op.origin.position, "Return a copy from it.")
            for name, operand in operands_by_role(op)[1].items():
                if self.varied(operand) and (escapes or self.passes_through(op)):
                    raise op.refusal or _no_rule(op, name)


def _no_rule(op: Op, name: str) -> DifferentiationError:
    reason = f"{getattr(op.function, '__name__', 'this')} has no derivative with respect to its argument {name!r}"
    return DifferentiationError(reason, op.origin.position, "Pass a value that does not depend on the inputs.")


def _dependences(op: Op) -> list[tuple[Var, Operand]]:
    sources = operands_by_role(op)
    return [(target, sources) for target in (vars_in(op.args[0]) if op.effect is Effect.WRITES else op.targets)]


def reachable(start: Iterable[object], edges: dict[object, list[object]]) -> set[object]:
    found = set(start)
    pending = list(found)
    while pending:
        for node in edges.get(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
