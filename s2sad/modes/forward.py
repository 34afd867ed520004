"""Forward mode: a second sweep, in the same order as the primal, that is linear in the tangents.

The tangent of written memory is written alike, and each view is taken of it too. The sweep reads primal
variables freely; `interleaving` or `stacks` later brings it to them.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from s2sad.analyses.activity import operands_by_role
from s2sad.ir.kinds import INT, NONE, Kind
from s2sad.ir.naming import like
from s2sad.ir.nodes import Block, Carry, Effect, If, Loop, Merge, Op, Operand, Origin, Phase, Program, Var
from s2sad.ir.walk import operand_kind, statements
from s2sad.modes import rules
from s2sad.modes.markers import drop_recomputation
from s2sad.modes.shadows import is_view, stored_items
from s2sad.modes.splicer import derivative_kind, name_after, shadow_kind
from s2sad.modes.sweep import Sweep
from s2sad.templates import buffers, syntax


class Forward(Sweep):
    def __init__(self, program: Program, outputs: Operand) -> None:
        """Rewrites the program's body into the primal sweep."""
        drop_recomputation(program)
        super().__init__(program, outputs)
        self.primal = set(statements(program.body))
        self.keep_operands()
        self.tangents: dict[Var, Operand] = {}

    def run(self) -> None:
        self._block(self.program.body)

    def tangent(self, operand: Operand) -> Operand:
        return self.tangents.get(operand) if isinstance(operand, Var) else None

    def define(self, var: Var, tangent: Operand) -> None:
        """Give a new variable its tangent: memory of its own if it is written."""
        if tangent is not None and not var.kind.sequence:
            tangent = self.code.fit(tangent, var)
        if self.activity.shadowed(var):
            tangent = self._buffer(var, tangent)
        if tangent is not None:
            self.tangents[var] = tangent
            name_after(tangent, var)

    def _buffer(self, var: Var, tangent: Operand) -> Operand:
        code = self.code
        if var.kind.sequence:
            return code.zeros(var) if tangent is None else code.copy(buffers.snapshot, tangent, shadow_kind(var.kind))
        if var.kind.array and not self.aliases[var].by_layout:
            return code.zeros(var, array=True) if tangent is None else code.owned(tangent, var)
        buffer = code.zeros_with_layout(var)
        if tangent is not None:
            code.add_into(buffer, tangent)
        return buffer

    def _read(self, operand: Operand) -> Operand:
        """The tangent of an operand as it is now, with None for what is inactive."""
        if isinstance(operand, tuple | list):
            return (list if isinstance(operand, list) else tuple)(map(self._read, operand))
        tangent = self.tangent(operand)
        return self.code.snapshot(tangent) if tangent is not None and self.activity.shadowed(operand) else tangent

    def held(self, operand: Operand, into: Var | None = None) -> Operand:
        """The tangent that goes wherever the operand itself goes: the same memory, and never None."""
        if isinstance(operand, Var) and operand in self.tangents:
            return self.tangents[operand]
        return None if operand is None and into and into.kind.reference else self.code.zeros(operand)

    def _block(self, block: Block) -> None:
        for statement in block:
            if statement in self.primal:
                self.code.origin = Origin(statement.origin.position, Phase.TANGENT)
                if isinstance(statement, Op):
                    self._operation(statement)
                elif isinstance(statement, If):
                    self._branches(statement)
                elif isinstance(statement, Loop):
                    self._loop(statement)

    def _operation(self, op: Op) -> None:
        if op not in self.seen or any(target in self.program.differentiated for target in op.targets):
            return
        if op.effect is Effect.WRITES:
            return self._write(op)
        if op.function in (syntax.pack, syntax.element) or (is_view(op) and self.activity.shadowed(op.target)):
            return self._mirror(op)
        operands = {name: x for name, x in operands_by_role(op)[0].items() if self._has_tangent(x)}
        tangents = {name: self._read(operand) for name, operand in operands.items()}
        result = rules.tangents_of(self.code, op, self.seen[op], tangents) if tangents else None
        for i, target in enumerate(op.targets):
            if self.activity.active(target):
                self.define(target, result[i] if op.unpacks and result is not None else result)

    def _has_tangent(self, operand: Operand) -> bool:
        if isinstance(operand, tuple | list):
            return any(map(self._has_tangent, operand))
        return isinstance(operand, Var) and operand in self.tangents

    def _mirror(self, op: Op) -> None:
        var = op.target
        source = [self.held(item) for item in op.args[0]] if op.function is syntax.pack else self.held(op.args[0])
        tangent = Var(shadow_kind(var.kind) if var.kind.array else self._kind(var))
        operands: dict[str, Any] = {"args": (source, *self.seen[op].args[1:]), "kwargs": self.seen[op].kwargs}
        tangent.op = dataclasses.replace(
            op, targets=(tangent,), origin=self.code.origin, effect=Effect.NONE, **operands
        )
        self.code.region.block.append(tangent.op)
        tangent.extent, self.tangents[var] = var.extent, tangent
        name_after(tangent, var)

    def _write(self, op: Op) -> None:
        target, value = self.tangents[op.args[0]], op.args[-1]
        if stored_items(op):
            tangent = self.held(value)
        elif self._has_tangent(value):
            tangent = self.code.storable(self.held(value), target)
        elif op.function in (syntax.store, syntax.scatter):
            tangent = 0.0
        else:
            return
        args = (target, *self.seen[op].args[1:-1], tangent)
        self.code.region.block.append(dataclasses.replace(op, args=args, origin=self.code.origin))

    def _kind(self, primal: Var) -> Kind:
        if self.activity.shadowed(primal) and primal.kind.array:
            return shadow_kind(primal.kind)
        return derivative_kind(primal.kind) | (shadow_kind(primal.kind) if primal.kind.reference else operand_kind(0.0))

    def _variable(self, primal: Var) -> Var:
        kind = self._kind(primal)
        var = self.tangents[primal] = like(primal, kind | NONE if primal.kind.optional else kind)
        return var

    def _branches(self, statement: If) -> None:
        origin = self.code.origin
        merges = [merge for merge in statement.merges if self.activity.active(merge.var)]
        mirrors, sources = [], []
        for side, block in (("then", statement.then), ("orelse", statement.orelse)):
            with self.code.writing([], origin) as mirror:
                self._block(block)
                sources.append([self.held(getattr(merge, side), merge.var) for merge in merges])
            mirrors.append(mirror)
        merged = [Merge(self._variable(merge.var), *pair) for merge, *pair in zip(merges, *sources, strict=True)]
        self.code.region.block.append(If(statement.test, mirrors[0], mirrors[1], merged, origin, statement))

    def _loop(self, loop: Loop) -> None:
        origin = self.code.origin
        carried = [carry for carry in loop.carried if self.activity.active(carry.var)]
        initial = [self.held(carry.initial, carry.var) for carry in carried]
        variables = [self._variable(carry.var) for carry in carried]
        with self.code.writing([], origin) as body:
            self._block(loop.body)
            following = [self.held(carry.next, carry.var) for carry in carried]
        finals = [self._variable(carry.result) for carry in carried]
        carries = [Carry(*parts) for parts in zip(variables, initial, following, finals, strict=True)]
        self.code.region.block.append(Loop(Var(INT), (0, 0, 1), body, carries, origin, mirror=loop))
