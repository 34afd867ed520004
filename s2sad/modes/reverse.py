"""Reverse mode: the statements backwards, each adding to the adjoints of its operands.

The adjoint of a value is a plain variable, and absent while it is zero. An array that is indexed, or that is
used inside a nested block, collects its adjoint in place instead, in memory like the shadow of a written array.
The backward statements read primal variables freely; `stacks` later carries those across.
"""

from __future__ import annotations

import dataclasses

from s2sad.analyses.activity import operands_by_role
from s2sad.ir.kinds import INT, UNKNOWN
from s2sad.ir.naming import like
from s2sad.ir.nodes import Block, Carry, Effect, If, Loop, Merge, Op, Operand, Origin, Phase, Program, Var
from s2sad.ir.walk import blocks, defined_in, loop_variables, results, statements, vars_in
from s2sad.modes import rules, transpose
from s2sad.modes.recomputation import Recomputation
from s2sad.modes.shadows import Shadows, box_scalars, is_view, stored_items
from s2sad.modes.splicer import derivative_kind, name_after
from s2sad.modes.sweep import Sweep
from s2sad.registry import Aliasing
from s2sad.templates import buffers, syntax


class Reverse(Sweep):
    def __init__(self, program: Program, outputs: Operand) -> None:
        """Rewrites the program's body into the primal sweep."""
        while transpose.splice_tangent_formulas(Sweep(program, outputs)):
            pass
        box_scalars(Sweep(program, outputs))
        super().__init__(program, outputs)
        self.primal = {statement for statement in statements(program.body)}
        self.keep_operands()
        self.shadows = Shadows(self)
        self.adjoints: dict[Var, Operand] = {}
        self.passed_on: set[Var] = set()
        """Views whose adjoint is a view of their source's, so that nothing is left to do for them."""
        self.backward: Block = []
        self.homes: dict[Var, Block] = {}
        """For each variable in scope, the backward block that mirrors the block which defines it."""
        self.reversing: dict[int, Origin] = {}
        """For each open backward block, by its id: the origin of the statement that is being reversed there."""
        self.twins: dict[Op, Op] = {}
        """For each end of a recomputed call, its place in the backward sweep."""
        self._mirror_shadows()
        self._enter(program.body, self.backward)

    def _mirror_shadows(self) -> None:
        body, origin = self.program.body, Origin(self.program.position, Phase.SUPPORT)
        prologue: Block = []
        if self.program.deferred and any(map(self.shadows.follows_primal, defined_in(body))):
            with self.code.writing(prologue, origin):
                self.shadows.registry = self.code.raw(syntax.new_stack, (), UNKNOWN)
                self.shadows.registry.name = "shadows"
            with self.code.writing(self.backward, origin):
                self.code.emit(buffers.clear, (self.shadows.registry,), effect=Effect.ORDERED)
        self.shadows.mirror(body)
        body[:0] = prologue

    def _enter(self, block: Block, backward: Block, variables: list[Var] | None = None) -> None:
        defined = [var for statement in block for var in results(statement)]
        self.homes |= dict.fromkeys(defined + (variables or []), backward)

    def run(self) -> None:
        self._block(self.program.body)
        Recomputation(self, self.shadows, self.backward).run(self.twins)

    def shadow(self, var: Var) -> Var:
        """The memory in which a variable's adjoint is collected."""
        if var not in self.shadows.of:
            op, pending = var.op, self.adjoints.pop(var, None)
            indexed = op and op.function is syntax.item and op.aliasing is Aliasing.ALWAYS and pending is None
            source = self.shadow(op.args[0]) if op and (indexed or self._is_shadowed_view(op)) else None
            with self.code.writing(self.homes[var], self.reversing.get(id(self.homes[var]))):
                if pending is not None:
                    self.shadows.adopt(var, self.code.owned(pending, var))
                else:
                    self.shadows.make(var, source, later=True)
            self.passed_on |= {var} if source else set()
        return self.shadows.of[var]

    def _is_shadowed_view(self, op: Op) -> bool:
        return is_view(op) and self.activity.shadowed(op.target)

    def accumulate(self, operand: Operand, d: Operand, shaped: Operand = None, op: Op | None = None) -> None:
        if d is None or not self.activity.active(operand):
            return
        if isinstance(operand, tuple | list):
            for i, item in enumerate(operand):
                self.accumulate(item, rules.part_of(self.code, d, i) if self.activity.active(item) else None, None, op)
            return
        d = self.code.fit(d, operand, shaped)
        nested = operand.kind.reference and self.homes[operand] is not self.code.region.block
        if operand.kind.reference and (nested or self.activity.shadowed(operand) or operand in self.shadows.of):
            shadow = (op and self.shadows.read_by.get((op, operand))) or self.shadow(operand)
            overlapping = self.aliases[operand].read_only and self.activity.shadowed(operand)
            self.code.add_into(shadow, d, overlapping=overlapping)
        else:
            self.adjoints[operand] = total = self.code.add(self.adjoints.get(operand), d)
            name_after(total, operand)

    def take(self, var: Var) -> Operand:
        """The whole adjoint of a variable, once all its uses have been reversed. None if it is zero."""
        return self.shadows.collected(var) if var in self.shadows.of else self.adjoints.pop(var, None)

    def _block(self, block: Block) -> None:
        home = id(self.code.region.block)
        for statement in reversed(block):
            if statement in self.primal:
                self.code.origin = self.reversing[home] = Origin(statement.origin.position, Phase.ADJOINT)
                if isinstance(statement, Op):
                    self._operation(statement)
                elif isinstance(statement, If):
                    self._branches(statement)
                elif isinstance(statement, Loop):
                    self._loop(statement)
        self.reversing.pop(home, None)

    def _operation(self, op: Op) -> None:
        if op.function in (buffers.begin_recomputed, buffers.end_recomputed):
            self.code.region.block.append(twin := dataclasses.replace(op))
            self.twins[op] = twin
        if (
            op not in self.seen
            or op.function is syntax.identity
            or (op.targets[:1] and op.targets[0] in self.passed_on)
        ):
            return
        if (op.targets and self._is_shadowed_view(op)) or self._stores_a_reference(op):
            return
        operands = operands_by_role(op)[0]
        wanted = {name for name, operand in operands.items() if self.activity.active(operand)}
        if not wanted or any(target in self.program.differentiated for target in op.targets):
            return
        found = [self.take(target) for target in op.targets]
        if op.targets and all(each is None for each in found):
            return
        if op.function is syntax.pack:
            return self._unpack(op, found[0])
        for target, d in zip(op.targets, found, strict=True):
            name_after(d, target)
        filled = [self.code.zeros(target) if d is None else d for target, d in zip(op.targets, found, strict=True)]
        dy = tuple(filled) if op.unpacks else filled[0] if filled else None
        cells: dict[Var, Var] = {}
        contributions = rules.adjoints(self.code, op, self.seen[op], dy, lambda v: self._into(op, v, cells), wanted)
        assert op.template
        seen = op.template.bind(self.seen[op].args, self.seen[op].kwargs)
        for name in (name for name in contributions if name in wanted):
            self.accumulate(operands[name], contributions[name], seen[name] if rules.may_be_broadcast(op) else None, op)
        for var, cell in cells.items():
            self.accumulate(var, cell)

    def _into(self, op: Op, var: Var, cells: dict[Var, Var]) -> Var:
        """A scalar that is indexed borrows memory for the one operation. So does a view whose elements may overlap."""
        only_reads = op.effect is not Effect.WRITES and var.kind.numeric
        if var.kind.reference and not (only_reads and self.shadows.may_be_read_only(var)):
            return self.shadow(var)
        cells[var] = self.code.zeros(var, array=True)
        return cells[var]

    def _stores_a_reference(self, op: Op) -> bool:
        return op.effect is Effect.WRITES and any(kind.reference for _, kind in stored_items(op))

    def _unpack(self, op: Op, shadow: Var) -> None:
        for i, (item, kind) in enumerate(stored_items(op)):
            if not kind.reference and self.activity.active(item):
                self.accumulate(item, self.code.raw(syntax.element, (shadow, i), derivative_kind(kind)))

    def _is_value(self, var: Var) -> bool:
        return self.activity.active(var) and not self.activity.shadowed(var)

    def _variable(self, primal: Var) -> Var:
        return like(primal, derivative_kind(primal.kind))

    def _outer_scalars(self, statement: If | Loop) -> list[Var]:
        """The scalars from outside whose adjoints a statement may add to."""
        inside, found = defined_in([statement]), []
        for each in statements([statement]):
            if isinstance(each, Op):
                found += vars_in(operands_by_role(each)[0]) if each in self.seen else []
            elif isinstance(each, If):
                found += vars_in([(m.then, m.orelse) for m in each.merges if self._is_value(m.var)])
            elif isinstance(each, Loop):
                carried = [carry for carry in each.carried if self._is_value(carry.var)]
                found += vars_in([(c.next, None if each is statement else c.initial) for c in carried])
        return [v for v in dict.fromkeys(found) if v not in inside and not v.kind.reference and self._is_value(v)]

    def _branches(self, statement: If) -> None:
        origin, scalars = self.code.origin, self._outer_scalars(statement)
        merged = [(merge, self.take(merge.var)) for merge in statement.merges if self._is_value(merge.var)]
        before = {var: self.adjoints.pop(var, None) for var in scalars}
        mirrors: list[Block] = []
        after = []
        for side, block in zip(("then", "orelse"), blocks(statement), strict=True):
            self.adjoints |= {var: d for var, d in before.items() if d is not None}
            with self.code.writing([], origin) as backward:
                self._enter(block, backward)
                for merge, d in merged:
                    self.accumulate(getattr(merge, side), d)
                self._block(block)
            mirrors.append(backward)
            after.append({var: self.adjoints.pop(var, None) for var in scalars})
        mirror = If(statement.test, mirrors[0], mirrors[1], [], origin, statement)
        for var in scalars:
            first, second = (0.0 if side[var] is None else side[var] for side in after)
            if any(side[var] is not before[var] for side in after):
                mirror.merges.append(Merge(self._variable(var), first, second))
                self.adjoints[var] = mirror.merges[-1].var
            elif before[var] is not None:
                self.adjoints[var] = before[var]
        self.code.region.block.append(mirror)

    def _loop(self, loop: Loop) -> None:
        origin, code = self.code.origin, self.code
        carried = [carry for carry in loop.carried if self._is_value(carry.var)]
        scalars = self._outer_scalars(loop)
        outer = [*(carry.result for carry in carried), *scalars]
        inner = [*(carry.var for carry in carried), *scalars]
        initial = [self.take_or_zeros(var) for var in outer]
        variables = [self._variable(var) for var in inner]
        for variable, carry in zip(variables, carried, strict=False):
            variable.extent = carry.next.extent if isinstance(carry.next, Var) else variable.extent
        with code.writing([], origin) as backward:
            self._enter(loop.body, backward, loop_variables(loop))
            self.adjoints |= dict(zip(scalars, variables[len(carried) :], strict=True))
            for carry, variable in zip(carried, variables, strict=False):
                self.accumulate(carry.next, variable)
            self._block(loop.body)
            following = [self.take_or_zeros(var) for var in inner]
        finals = [self._variable(var) for var in inner]
        carries = [Carry(*parts) for parts in zip(variables, initial, following, finals, strict=True)]
        code.origin = origin
        code.region.block.append(Loop(Var(INT), (0, 0, 1), backward, carries, origin, backwards=True, mirror=loop))
        self.adjoints |= dict(zip(scalars, finals[len(carried) :], strict=True))
        for carry, final in zip(carried, finals, strict=False):
            final.extent = carry.initial.extent if isinstance(carry.initial, Var) else final.extent
            self.accumulate(carry.initial, final)

    def take_or_zeros(self, var: Var) -> Operand:
        d = self.take(var)
        return self.code.zeros(var) if d is None else d
