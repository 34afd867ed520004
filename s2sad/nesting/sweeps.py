"""An inner derivative's pushforward or pullback. Its statements are copied to each place that calls it."""

from __future__ import annotations

from dataclasses import dataclass

from s2sad.frontend.context import Context
from s2sad.frontend.iteration import all_items
from s2sad.frontend.values import Intrinsic, Value
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import INT, Kind, Number
from s2sad.ir.nodes import Block, Op, Operand, Pullback, Var
from s2sad.ir.walk import free_vars, operand_kind, resolver
from s2sad.modes.batching import Unbatchable, batch
from s2sad.nesting.inner import Inner
from s2sad.nesting.structures import all_leaves, with_leaves
from s2sad.templates import buffers, checks


@dataclass(eq=False)
class Sweep:
    inner: Inner
    function: Pullback
    source: Value
    target: Value
    name: str
    """What its argument is called in an error."""
    depth: int
    """How many branches and loops were open when it was made."""
    used: bool = False

    def __call__(self, given: Value) -> Value:
        ctx, cloner = self.inner.ctx, Cloner()
        parts = all_leaves(ctx, self.source, given, self.name)
        directions = {self._text(i): (part, text) for i, (_, part, text) in enumerate(parts)}
        body = cloner.block(self.function.body)
        if clears := [op for op in body if isinstance(op, Op) and op.function is buffers.clear]:
            if not self.used and ctx.depth == self.depth:
                body.remove(*clears)
            elif ctx.level:
                ctx.refuse("a pullback through written arrays is called again inside a differentiated function")
        self.used = True
        return with_leaves(ctx, self.target, self.inner.splice(body, cloner.operand(self.function.result), directions))

    def _text(self, position: int) -> str:
        return f"{self.function.parameter}[{position}]"

    def for_many(self, count: Operand, leaves: list[Operand]) -> tuple[Block, Operand]:
        """From an array of directions for each leaf of the source, to one for each leaf of the target."""
        cloner, given = Cloner(self.inner.replaced), {self._text(i): leaf for i, leaf in enumerate(leaves)}
        body, directions = [], {}
        for statement in cloner.block(self.function.body):
            function = statement.function if isinstance(statement, Op) else None
            if isinstance(statement, Op) and function is buffers.direction_like:
                if getattr(statement.args[1], "text", None) not in given:
                    raise Unbatchable
                directions[statement.target] = given[statement.args[1].text]
            elif function is not checks.check_structure:
                body.append(statement)
        return body, batch(body, directions, count, cloner.operand(self.function.result))


def batched(ctx: Context, linear: Value) -> Value:
    """As `matrices_of_maps.batched`."""
    if ctx.level or not (isinstance(linear, Intrinsic) and isinstance(sweep := linear.run, Sweep)):
        return None
    kinds = [operand_kind(leaf) for leaf, _, _ in all_leaves(ctx, sweep.source)]
    if any(kind.ndim is None or kind.dtype is None for kind in kinds):
        return None
    try:
        sweep.for_many(Var(INT), [Var(Kind.of(Number(k.dtype.type, k.ndim + 1))) for k in kinds])  # type: ignore[union-attr, operator]
    except Unbatchable:
        return None

    def apply(count: Value, leaves: Value) -> Value:
        body, result = sweep.for_many(count, list(all_items(ctx, leaves)))
        ctx.region.block += body
        return result

    read = map(resolver(sweep.inner.replaced), free_vars(sweep.function.body))
    arrays = {var.extent: var for var in read if isinstance(var, Var) and var.kind.array and not var.kind.optional}
    return Intrinsic(apply), tuple(arrays.values())
