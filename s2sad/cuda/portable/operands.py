"""Operands in the forms that CuPy takes. It converts no number or list, and reads no option from the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.cuda.portable.places import possibly_on_device, possibly_on_host
from s2sad.ir.kinds import INT, UNKNOWN, Kind
from s2sad.ir.nodes import Block, Op, Operand, Origin, Program, Var
from s2sad.ir.walk import leaves, map_vars, operand_kind, vars_in
from s2sad.templates import devices


class NotPortable(Exception):
    """The program needs the runtime for a GPU."""


def require(condition: object) -> None:
    if not condition:
        raise NotPortable


def is_sequence(operand: Operand) -> bool:
    return isinstance(operand, range) or bool(operand_kind(operand).sequence)


class Operands:
    """Each conversion is added to `block`, and so comes before the statement that is added next."""

    def __init__(self, program: Program) -> None:
        self.on_device, self._on_host = possibly_on_device(program), possibly_on_host(program)
        self.block: Block = []
        self.origin = Origin()

    def call(self, function: Any, *args: Operand, kind: Kind = UNKNOWN, **kwargs: Operand) -> Var:
        result = Var(kind)
        result.op = Op((result,), function, args, kwargs, self.origin)
        self.block.append(result.op)
        return result

    def are_on_host(self, operand: Operand) -> bool:
        return self.on_device.isdisjoint(vars_in(operand))

    def _may_be_on_host(self, leaf: Operand) -> bool:
        return not isinstance(leaf, Var) or leaf in self._on_host

    def is_mixed_list(self, operand: Operand) -> bool:
        return (
            is_sequence(operand) and not self.are_on_host(operand) and any(map(self._may_be_on_host, leaves(operand)))
        )

    def as_array(self, operand: Operand) -> Operand:
        if self.is_mixed_list(operand):
            return self.call(devices.array_of, np, operand)
        return self.call(np.asarray, operand) if is_sequence(operand) or self._may_be_on_host(operand) else operand

    def without_list(self, operand: Operand) -> Operand:
        return self.as_array(operand) if is_sequence(operand) else operand

    def with_host_integers(self, operand: Operand) -> Operand:
        def fetch(var: Var) -> Var:
            return self.call(int, var, kind=INT) if var.kind.integer and var in self.on_device else var

        return map_vars(fetch, operand)

    def fetched(self, scalar: Var) -> Var:
        return self.call(devices.fetched, scalar, kind=scalar.kind) if scalar in self.on_device else scalar
