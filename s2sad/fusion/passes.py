"""Plan a block: operations become steps, and steps become loop nests. What it is given is left as it was."""

from __future__ import annotations

import dataclasses
from collections import Counter

from s2sad.analyses.storage import storage_of
from s2sad.fusion.builder import Builder, Knowledge, PartialShape, is_shape
from s2sad.fusion.inlining import inline_steps
from s2sad.fusion.memory import Memory, defined_by
from s2sad.fusion.nests import arrays_of, nest_operations
from s2sad.fusion.operations import lower
from s2sad.fusion.plan import Item, Step
from s2sad.fusion.products import Library
from s2sad.fusion.schedule import Schedule
from s2sad.fusion.updates import gather_updates
from s2sad.ir.nodes import Block, Carry, Effect, If, Loop, Merge, Op, Operand, Var
from s2sad.ir.walk import free_vars, loop_variables, map_vars, results, vars_in
from s2sad.native.runtime import sizes
from s2sad.templates import syntax


def fuse(block: Block, result: Operand, knowledge: Knowledge) -> tuple[Block, Operand]:
    """The planned block, and its result. Every operation on whole arrays must be one that `operations` can lower."""
    planner = _Planner(knowledge)
    planner.lengths.define(free_vars(block))
    planner.visit(block)
    result = planner.renamed(result)
    return planner.finish(vars_in(result)), result


class _Planner(Builder):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self.changing: set[Var] = set()
        """The carried arrays whose shapes may differ between iterations."""

    def renamed(self, operand: Operand) -> Operand:
        return map_vars(lambda var: self.replacements.get(var, var), operand)

    def visit(self, block: Block) -> None:
        for statement in block:
            for var in results(statement):
                for facts in (self.replacements, self.shapes, self.views):
                    facts.pop(var, None)
            if isinstance(statement, Op):
                self._operation(statement)
            else:
                assert isinstance(statement, If | Loop)
                self.add(self._branches(statement) if isinstance(statement, If) else self._loop(statement))

    def _known_shape(self, operand: Operand) -> PartialShape | None:
        if isinstance(operand, Var) and operand.kind.array and not operand.kind.optional:
            return self.shape(operand)
        if isinstance(operand, tuple) and is_shape(operand):
            return tuple(n if self.lengths.is_length(n) else None for n in operand)
        return self.shapes.get(operand) if isinstance(operand, Var) else None

    def _dense(self, operand: Operand) -> Operand:
        """What a list holds has one type, and that of a new array is the one for which loops vectorise."""
        if isinstance(operand, Var) and operand in self.views and not self.aliases[operand].written:
            return self.copy(operand, storage_of(operand).type)
        return operand

    def _operation(self, original: Op) -> None:
        op = dataclasses.replace(original, args=self.renamed(original.args), kwargs=self.renamed(original.kwargs))
        if op.function in (syntax.push, syntax.append):
            op.args = (op.args[0], *map(self._dense, op.args[1:]))
        lower(self, op)
        if op.function is syntax.push:
            self.knowledge.pushed[original] = [self._known_shape(each) for each in op.args[1:]]
        for target in op.targets if op.function is syntax.fetch else ():
            push, position = self.knowledge.pushes.get(target, (None, 0))
            if push in self.knowledge.pushed and (shape := self.knowledge.pushed[push][position]) is not None:
                self.shapes[target] = shape

    def _branches(self, statement: If) -> If:
        blocks, sources, shapes = [], [], []
        for block, side in ((statement.then, "then"), (statement.orelse, "orelse")):
            with self.lengths.inner_scope():
                self.visit(block)
                sources.append([self.renamed(getattr(merge, side)) for merge in statement.merges])
                shapes.append([self._known_shape(source) for source in sources[-1]])
                blocks.append(self.finish(vars_in(sources[-1])))
        merges = [Merge(merge.var, *both) for merge, *both in zip(statement.merges, *sources, strict=True)]
        self.lengths.define(merge.var for merge in merges)
        for merge, *both in zip(merges, *shapes, strict=True):
            given = [
                shape for shape, source in zip(both, (merge.then, merge.orelse), strict=True) if source is not None
            ]
            if given and None not in given and len({len(shape) for shape in given}) == 1:
                self.shapes[merge.var] = tuple(ns[0] if ns[0] == ns[-1] else None for ns in zip(*given, strict=True))
        return If(self.renamed(statement.test), blocks[0], blocks[1], merges, statement.origin)

    def _loop(self, loop: Loop) -> Loop:
        """A carried array is taken to keep its shape, unless the body shows that it may not."""
        initial = [self.renamed(carry.initial) for carry in loop.carried]
        steady = {
            carry.var: self.shape(first)
            for carry, first in zip(loop.carried, initial, strict=True)
            if carry.var.kind.array and not carry.var.kind.optional and first is not None
        }
        while True:
            steady = {var: shape for var, shape in steady.items() if var not in self.changing}
            with self.lengths.inner_scope(loop_variables(loop)):
                for carry in loop.carried:
                    self.shapes.pop(carry.var, None)
                self.shapes |= steady
                self.visit(loop.body)
                following = [self.renamed(carry.next) for carry in loop.carried]
                pairs = [(c.var, n) for c, n in zip(loop.carried, following, strict=True) if c.var in steady]
                if all([self._keeps_shape(var, source) for var, source in pairs]):
                    test, stop = self.renamed((loop.test, loop.stop))
                    body = self.finish(vars_in((following, test, stop)))
                    break
        carried = [Carry(c.var, a, b, c.result) for c, a, b in zip(loop.carried, initial, following, strict=True)]
        self.lengths.define(carry.result for carry in carried)
        self.shapes |= {carry.result: steady[carry.var] for carry in carried if carry.var in steady}
        return Loop(loop.index, self.renamed(loop.bounds), body, carried, loop.origin, test, stop, loop.backwards)

    def _keeps_shape(self, var: Var, following: Operand) -> bool:
        lengths = self.lengths
        pairs = list(zip(self.shape(var), self.shape(following), strict=False))
        for old, new in pairs:
            # Only a length that was read from another array, or given, is likely to be the same by design.
            is_derived = new in lengths.computed and new.op.function is not sizes.length_of  # type: ignore[union-attr]
            varies = isinstance(new, Var) and (is_derived or lengths.home(new) is lengths.scope)
            if old != new and (varies or 1 in (old, new) or not vars_in((old, new))):
                self.changing.add(var)
                return False
        for old, new in pairs:
            lengths.equate(old, new)
        return True

    def finish(self, final: list[Var]) -> Block:
        """Turn the items of the innermost scope into statements. `final` is read after them."""
        scope = self.lengths.scope
        items = self._needed(scope.items, final)
        memory = Memory(self.aliases, items, final)
        items = inline_steps(gather_updates(items, memory), memory, self.lengths)
        uses = Counter(array for item in items if isinstance(item, Step) for array in arrays_of(item))
        block: Block = []
        scope.items = block  # type: ignore[assignment]
        # What this scope has computed or checked counts again only once the schedule has placed it.
        scope.equal.maps[0].clear()
        scope.known.clear()
        for each in Schedule(items, memory, self.lengths).run():
            found = nest_operations(each, uses, memory.private, self.lengths) if isinstance(each, list) else [each]
            block += found
        return block

    def _needed(self, items: list[Item], final: list[Var]) -> list[Item]:
        live, kept = set(final), []
        for item in reversed(items):
            if isinstance(item, Step):
                array = item.target.array
                needed = item.raises or array in live or (not item.defines and self.aliases[array].written)
            elif isinstance(item, Op) and isinstance(item.function, Library):
                needed = item.function.raises or item.args[0] in live
            else:
                needed = (
                    not isinstance(item, Op) or item.effect is not Effect.NONE or not live.isdisjoint(defined_by(item))
                )
            if needed:
                kept.append(item)
                live.update(item.reads() if isinstance(item, Step) else free_vars([item]))
        return kept[::-1]
