"""A linear sweep for many directions at once: each value that depends on the direction gets a first axis."""

from __future__ import annotations

import inspect

from s2sad.analyses.activity import Activity
from s2sad.analyses.aliases import Aliases
from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import Kind, Number
from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Program, Record, Var
from s2sad.ir.walk import blocks, defined_in, is_constant, map_vars, operand_kind, reads, substitute
from s2sad.modes.splicer import Splicer
from s2sad.registry import Function, Style
from s2sad.templates import batching


class Unbatchable(Exception):
    """The sweep is better run once for each direction."""


def batch(block: Block, directions: dict[Var, Operand], count: Operand, result: Operand) -> tuple[Operand, ...]:
    """Rewrite the block. `directions` has the many values for each of its free directions."""
    try:
        return _Batcher(block, directions, count).run(result)
    except DifferentiationError as error:
        raise Unbatchable from error


class _Batcher:
    def __init__(self, block: Block, directions: dict[Var, Operand], count: Operand) -> None:
        self.block, self.count, self.code = block, count, Splicer()
        self.code.assumed_unwritten = None  # The sweep is tidy, so it writes into values without copying them.
        program = Program.fragment(block, directions)
        self.aliases = Aliases(program)
        activity = Activity(program, self.aliases, None)
        self.own = defined_in(block)
        self.varied = {var for var in (*self.own, *directions) if activity.varied(var)}
        self.many = dict(directions)
        self.measures: dict[Var, Operand] = {}
        """The shapes and sizes of one direction's values."""

    def run(self, result: Operand) -> tuple[Operand, ...]:
        self._block(self.block, in_loop=False)
        with self.code.writing(self.block):
            found = tuple(self._spread(leaf) for leaf in result)
        substitute(self.block, self.measures)
        return found

    def _wrapped(self, operand: Operand) -> Operand:
        return map_vars(lambda v: Record(batching.Many, {"array": self.many[v]}) if v in self.varied else v, operand)

    def _spread(self, operand: Operand) -> Operand:
        if operand is None:
            raise Unbatchable
        return self.code.splice(batching.spread, (self._wrapped(operand), self.count), {})

    def _widened(self, var: Var) -> Var:
        if var.kind.ndim is None or var.kind.optional:
            raise Unbatchable
        self.many[var] = many = Var(
            Kind.of(*(Number(n.dtype.type, var.kind.ndim + 1) for n in var.kind.numbers)), var.name
        )
        return many

    def _block(self, block: Block, *, in_loop: bool) -> None:
        before, block[:] = list(block), []
        for statement in before:
            with self.code.writing(block, statement.origin):
                if isinstance(statement, Op):
                    self._operation(statement, in_loop)
                    continue
                if isinstance(statement, If):
                    self._branches(statement, in_loop)
                elif isinstance(statement, Loop):
                    self._loop(statement)
                block.append(statement)

    def _branches(self, statement: If, in_loop: bool) -> None:
        merges = [merge for merge in statement.merges if merge.var in self.varied]
        for side, inner in zip(("then", "orelse"), blocks(statement), strict=True):
            self._block(inner, in_loop=in_loop)
            with self.code.writing(inner):
                for merge in merges:
                    setattr(merge, side, self._spread(getattr(merge, side)))
        for merge in merges:
            merge.var = self._widened(merge.var)

    def _loop(self, loop: Loop) -> None:
        carried = [carry for carry in loop.carried if carry.var in self.varied]
        for carry in carried:
            carry.initial, carry.var = self._spread(carry.initial), self._widened(carry.var)
        self._block(loop.body, in_loop=True)
        with self.code.writing(loop.body):
            for carry in carried:
                carry.next, carry.result = self._spread(carry.next), self._widened(carry.result)

    def _operation(self, op: Op, in_loop: bool) -> None:
        code = self.code
        if op.effect is Effect.WRITES and op.args[0] not in self.varied & self.own:
            raise Unbatchable
        if op.effect > Effect.RAISES and op.effect is not Effect.WRITES:
            raise Unbatchable
        if self.varied.isdisjoint(reads(op)):
            code.region.block.append(op)
            for var in self.varied.intersection(op.targets):
                self.many[var] = code.splice(batching.repeated, (var, self.count), {})
            return
        ranks = [var.kind.ndim for var in (*op.targets, *reads(op)) if var in self.varied]
        # In a loop over scalars, an operation on a short array costs more than a few on numbers.
        if op.unpacks or None in ranks or (in_loop and not any(ranks)):
            raise Unbatchable
        formula, rank = self._formula(op), op.target.kind.ndim if op.targets else None
        args, kwargs = self._wrapped(((op.function, self.count, rank, *op.args), op.kwargs))
        try:
            inspect.signature(formula).bind(*args, **kwargs)
        except TypeError:
            raise Unbatchable from None
        found = code.splice(formula, args, kwargs)
        for var in op.targets:
            if var not in self.varied:
                self.measures[var] = found
            elif operand_kind(found).ndim != rank + 1:  # type: ignore[operator]
                raise Unbatchable
            else:
                self.many[var] = found
                found.name = found.name or var.name

    def _formula(self, op: Op) -> Function:
        formula = batching.FORMULAS.get(op.function)
        if formula is None and op.template and op.template.style is Style.ELEMENTWISE:
            formula = batching.pointwise
        if formula is None or not self._allows(formula, op):
            raise Unbatchable
        return formula

    def _allows(self, formula: Function, op: Op) -> bool:
        if formula in (batching.item, batching.write):
            return _keeps_first_axis(op.args[1]) and op.args[0].kind.array
        if formula is batching.product:
            return all(operand_kind(arg).ndim in (1, 2) for arg in op.args)
        if formula is batching.reshaped:
            return not self.aliases[op.target].written
        if formula in (batching.broadcast, batching.summed_down):
            return bool(operand_kind(op.args[1]).sequence)
        if formula is batching.along_axis:
            return op.kwargs.get("axis") is not None and is_constant(op.kwargs)
        if formula is batching.joined:
            return None not in (*op.args[1:], *op.kwargs.values()) and isinstance(op.args[0], list | tuple)
        return True


def _keeps_first_axis(index: Operand) -> bool:
    """NumPy moves the axes of index arrays to the front, if a slice lies between them."""
    parts = index if isinstance(index, tuple) else (index,)
    places = [i for i, part in enumerate(parts) if not (part is None or part is ... or isinstance(part, slice))]
    if not all(operand_kind(parts[i]).numeric or isinstance(parts[i], list) for i in places):
        return False
    return all(operand_kind(parts[i]).integer for i in places) or places[-1] - places[0] < len(places)
