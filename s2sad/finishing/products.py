"""Fewer passes over arrays, once the products of the derivative are plain ones."""

from __future__ import annotations

import operator
from collections import defaultdict

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.finishing.fast_forms import float_rank
from s2sad.ir.nodes import Op, Operand, Phase, Program, Var
from s2sad.ir.walk import blocks, operand_kind, ops, statements, use_counts
from s2sad.templates.quick import sum_of_products
from s2sad.tidy.dead_code import remove_dead_code


def merge_products(program: Program, products: set[Op]) -> None:
    """`products` are those that have lost their guards."""
    for step in (_Merger.gather_factors, _Merger.divide_directly, _Merger.sum_directly):
        step(_Merger(program, products))
        remove_dead_code(program)


def _is_numpy_like(dividend: Operand, *others: Var) -> bool:
    """Such a scalar can be divided by Python's zero, and gives the kind that the product had."""
    kind = operand_kind(dividend)
    return kind.scalar and not kind.may_be_python and all(each.kind == kind for each in others)


class _Merger:
    def __init__(self, program: Program, products: set[Op]) -> None:
        self.aliases, self.uses = Aliases(program), use_counts(program.body, program.result)
        self.products = [op for op in ops(program.body) if op in products and op.function is operator.mul]
        self.sums = [op for op in ops(program.body) if op.function is np.sum and op.origin.phase is not Phase.PRIMAL]
        bodies = [program.body, *(inner for each in statements(program.body) for inner in blocks(each))]
        self.homes = {op: id(body) for body in bodies for op in body if isinstance(op, Op)}
        self.makers = {var: op for op in self.homes for var in op.targets if op.origin.phase is not Phase.PRIMAL}

    def _maker(self, operand: Operand, function: object, reader: Op) -> Op | None:
        """The operation of the derivative that gave an operand, if its own operands are still the same at `reader`."""
        op = self.makers.get(operand) if isinstance(operand, Var) else None
        if op is None or op.function is not function or self.homes[op] != self.homes[reader]:
            return None
        changes = any(isinstance(each, Var) and self.aliases.may_change(each) for each in (op.target, *op.args))
        return None if changes else op

    def _constant_and_array(self, operand: Operand, function: object, reader: Op) -> Op | None:
        op = self._maker(operand, function, reader)
        fits = op and type(op.args[0]) in (int, float) and 1e-4 < abs(op.args[0]) < 1e4 and float_rank(op.args[1])
        return op if fits else None

    def gather_factors(self) -> None:
        """q = 0.5 / s; a = q * (2 * x); b = q * (2 * y)    ->    q = 1.0 / s; a = q * x; b = q * y"""
        found: dict[tuple[Op, float], list[tuple[Op, Var]]] = defaultdict(list)
        for op in self.products:
            quotient = self._constant_and_array(op.args[0], operator.truediv, op)
            scaling = self._constant_and_array(op.args[1], operator.mul, op)
            if quotient and scaling and self.uses[scaling.target] == 1:
                found[quotient, scaling.args[0]].append((op, scaling.args[1]))
        for (quotient, factor), readers in found.items():
            if len(readers) == self.uses[quotient.target]:
                quotient.args = (quotient.args[0] * factor, quotient.args[1])
                for op, unscaled in readers:
                    op.args = (op.args[0], unscaled)

    def divide_directly(self) -> None:
        """a * (1 / b) is a / b."""
        for op in self.products:
            for factor, other in (op.args[::-1], op.args):
                inverse = self._maker(factor, operator.truediv, op) or self._maker(factor, np.divide, op)
                if (
                    inverse
                    and not inverse.kwargs
                    and self.uses[factor] == 1
                    and type(inverse.args[0]) in (int, float)
                    and inverse.args[0] == 1
                ):
                    kind = operand_kind(inverse.args[1])
                    if (kind == factor.kind and not kind.may_be_python) or _is_numpy_like(other, factor, op.target):
                        op.function, op.args = operator.truediv, (other, inverse.args[1])
                        break

    def sum_directly(self) -> None:
        """A running sum of float32 would be less accurate than NumPy's pairwise one."""
        for op in self.sums:
            product = self._maker(op.args[0], operator.mul, op)
            if product and len(op.args) == 1 and not op.kwargs and self.uses[product.target] == 1:  # noqa: SIM102
                if all(float_rank(each) and each.kind.dtype == np.float64 for each in product.args):
                    op.function, op.args = sum_of_products, product.args
