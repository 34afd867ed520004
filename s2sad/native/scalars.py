"""Elementwise operations on one element, with NumPy's and Python's meaning and not Numba's.

Each operand is converted to the type that NumPy would compute in, so Numba's own promotion never decides.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses.pointwise import (
    BITWISE,
    COMPARISONS,
    CONVERSIONS,
    DIVISIONS,
    MAY_RAISE,
    REAL_FUNCTIONS,
    ROUNDINGS,
    SAME_AS,
    TESTS,
    is_small_power,
    plain_function,
)
from s2sad.analyses.storage import NotNative, common_type, storage, storage_of
from s2sad.frontend.source import Node
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.ir.walk import operand_kind
from s2sad.native.runtime import arithmetic, elementary, libraries, machine, sizes
from s2sad.printer.expressions import OPERATOR_NODES, Expressions, attribute, call
from s2sad.templates.broadcast import chain
from s2sad.templates.complex import abs2, real_like
from s2sad.templates.transcendental import log_ratio, share_of_odds

CHECKED = {operator.add: arithmetic.integer_add, operator.sub: arithmetic.integer_subtract}
CHECKED |= {operator.mul: arithmetic.integer_multiply, operator.pow: arithmetic.integer_power}
OWN_FORMS: dict[Any, Any] = {chain: arithmetic.chain_product, np.conjugate: arithmetic.conjugate}
OWN_FORMS |= {log_ratio: arithmetic.log_difference, share_of_odds: arithmetic.sigmoid}
OWN_FORMS |= {np.maximum: arithmetic.larger, np.minimum: arithmetic.smaller}
VECTOR_FORMS: dict[Any, Any] = {
    (getattr(np, name), "f"): getattr(elementary, name)
    for name in ("exp", "expm1", "tanh", "log", "log1p", "sin", "cos", "hypot")
} | {(np.exp, "c"): elementary.complex_exp, (np.logaddexp, "f"): arithmetic.logaddexp}
ORDERING = {*REAL_FUNCTIONS, np.maximum, np.minimum, np.clip, share_of_odds}
SHAPE_BITS = 48


def quicker_ufunc(op: Op) -> Any:
    """A loop that called the C library for each element would be slower than NumPy's."""
    is_power = SAME_AS.get(op.function, op.function) is operator.pow
    ufunc = (None if is_small_power(op.args[1]) else np.power) if is_power else op.function
    return ufunc if ufunc in libraries.UNFUSED and not op.kwargs else None


def bits(operand: Operand) -> int:
    """A bound on the size of an integer. Lengths, and what is counted up to them, need no overflow check."""
    if not isinstance(operand, Var):
        return abs(int(operand)).bit_length()
    is_length = operand.op is not None and operand.op.function in (len, sizes.length_of, *sizes.LENGTHS)
    return SHAPE_BITS if is_length else 64


class Scalars:
    """`element` gives an operand's value: the variable itself, or the current element in a loop nest."""

    def __init__(self, spelling: Expressions, element: Callable[[Operand], Node], *, in_nest: bool = False) -> None:
        self.spelling, self.element, self.in_nest = spelling, element, in_nest
        self.sizes: dict[Var, int] = {}

    def call(self, function: Any, *args: Node) -> Node:
        return call(self.spelling.function(function), *args)

    def converted(self, operand: Operand, to: Any) -> Node:
        if not isinstance(operand, Var):
            return self.literal(operand, to)
        return self.cast(self.element(operand), storage_of(operand).type, to)

    def cast(self, node: Node, given: Any, to: Any) -> Node:
        if given is to:
            return node
        letters = np.dtype(given).kind, np.dtype(to).kind
        if letters[1] == "b":
            return ast.Compare(node, [ast.NotEq()], [self.spelling.constant(0)])
        node = attribute(node, "real") if letters[0] == "c" != letters[1] else node
        return self.call(arithmetic.truncated if letters[1] == "i" and letters[0] in "fc" else to, node)

    def literal(self, value: Any, to: Any) -> Node:
        try:
            number = np.array(value).astype(to).item() if to is not np.int64 else np.int64(value).item()
        except (OverflowError, TypeError, ValueError) as error:
            raise NotNative(f"the constant {value!r} does not fit a machine type") from error
        node = self.spelling.constant(value if to is np.float32 and type(value) is float else number)
        return self.call(to, node) if to in (np.float32, np.complex64) else node

    def operation(self, op: Op) -> Node:
        function, args, result = plain_function(op), op.args, storage(op.target.kind).type
        if function in CONVERSIONS or function in (np.array, np.asarray, real_like, bool):
            return self.converted(args[0], result)
        if function in COMPARISONS:
            common = common_type([operand_kind(arg) for arg in args])
            self._require_real(common, function not in (operator.eq, operator.ne))
            left, right = (self.converted(arg, common) for arg in args)
            return ast.Compare(left, [OPERATOR_NODES[function]()], [right])
        if function is np.where:
            parts = (self.converted(args[0], np.bool_), *(self.converted(arg, result) for arg in args[1:]))
            return self.call(machine.choose, *parts) if self.in_nest else ast.IfExp(*parts)
        if function is np.clip:
            self._require_real(result)
            node = self.converted(args[0], result)
            for bound, pick in zip(args[1:], (arithmetic.larger, arithmetic.smaller), strict=False):
                node = node if bound is None else self.call(pick, node, self.converted(bound, result))
            return node
        if function in (np.absolute, abs2, np.real, np.imag, np.angle):
            return self._to_real(function, args[0], result)
        if function in TESTS:
            return self.call(TESTS[function], self.element(args[0]))
        if function in ROUNDINGS:
            value = self.converted(args[0], np.int64 if storage_of(args[0]).letter in "bi" else np.float64)
            rounds = ROUNDINGS[function] and storage_of(args[0]).letter == "f"
            return self.call(arithmetic.truncated, self.call(ROUNDINGS[function], value) if rounds else value)
        if function is operator.pow and np.dtype(result).kind != "i":
            return self._checked(op, self._power(args[0], args[1], result))
        return self._checked(op, self._in_result_type(op, function, [self.converted(a, result) for a in args], result))

    def _require_real(self, element: Any, required: bool = True) -> None:
        if required and np.dtype(element).kind == "c":
            raise NotNative("this orders or rounds complex numbers")

    def _to_real(self, function: Any, arg: Operand, result: Any) -> Node:
        value, letter = self.element(arg), storage_of(arg).letter
        if letter not in "fc" and function is not np.absolute:
            value = self.converted(arg, result)
        if function in (np.real, np.imag):
            return attribute(value, function.__name__)
        if function is np.angle:
            return self.call(arithmetic.angle, value)
        return self.call(
            arithmetic.squared_size if function is abs2 else arithmetic.complex_abs if letter == "c" else abs, value
        )

    def _power(self, base: Operand, exponent: Operand, result: Any) -> Node:
        value = self.converted(base, result)
        if type(exponent) is float and exponent == 0.5 and operand_kind(base).array:
            return self.call(np.sqrt, value)
        if exponent in (1, 2) if np.dtype(result).kind == "c" else is_small_power(exponent):
            if exponent % 1:
                return self.call(arithmetic.half_power, value, self.spelling.constant(int(2 * exponent)))
            return self.call(arithmetic.whole_power, value, self.spelling.constant(int(exponent)))
        return self.call(np.power, value, self.converted(exponent, result))

    def _in_result_type(self, op: Op, function: Any, values: list[Node], result: Any) -> Node:
        letter = np.dtype(result).kind
        if letter == "b":
            return self._logic(function, values)
        if function in CHECKED and letter == "i" and self._may_overflow(op, function):
            return self.call(CHECKED[function], *values)
        if function in DIVISIONS:
            self._require_real(result, function is not operator.truediv)
            if isinstance(op.args[1], Var) or op.args[1] == 0:
                raises = letter == "i" or _in_python(op)
                values[1] = self.call(arithmetic.divisor, values[1]) if raises else values[1]
            if letter == "c":
                return self.call(arithmetic.complex_divide, *values)
        if function in OPERATOR_NODES:
            node = OPERATOR_NODES[function]()
            return ast.UnaryOp(node, *values) if len(values) == 1 else ast.BinOp(values[0], node, values[1])
        if function is complex:
            imaginary = ast.BinOp(values[1], ast.Mult(), self.spelling.constant(1j)) if values[1:] else None
            return self.call(arithmetic.finite, ast.BinOp(values[0], ast.Add(), imaginary)) if imaginary else values[0]
        if function is np.square:
            return self.call(
                arithmetic.integer_power if letter == "i" else arithmetic.whole_power,
                *values,
                self.spelling.constant(2),
            )
        if function is np.sign and letter == "c":
            return self.call(arithmetic.complex_sign, *values)
        if function in MAY_RAISE:
            return self.call(arithmetic.finite, self.call(MAY_RAISE[function], *values))
        self._require_real(result, function in ORDERING)
        form = VECTOR_FORMS.get((function, letter)) if self.in_nest else None
        return self.call(form or OWN_FORMS.get(function, function), *values)

    def _logic(self, function: Any, values: list[Node]) -> Node:
        if function in (operator.not_, operator.invert):
            return ast.UnaryOp(ast.Not(), *values)
        spellings = {np.logical_and: operator.and_, operator.mul: operator.and_, np.logical_or: operator.or_}
        function = (spellings | {operator.add: operator.or_}).get(function, function)
        if function not in BITWISE:
            raise NotNative("this is arithmetic on booleans")
        return ast.BinOp(values[0], OPERATOR_NODES[function](), values[1])

    def _may_overflow(self, op: Op, function: Any) -> bool:
        sizes = [self.sizes.get(arg, bits(arg)) if isinstance(arg, Var) else bits(arg) for arg in op.args]
        size = sum(sizes) if function is operator.mul else 64 if function is operator.pow else max(sizes) + 1
        self.sizes[op.target] = min(size, 64)
        return size > 63 and op.origin.phase is Phase.PRIMAL

    def _checked(self, op: Op, node: Node) -> Node:
        kind = op.target.kind
        if op.origin.phase is not Phase.PRIMAL:
            return node
        if SAME_AS.get(op.function, op.function) is operator.pow and _in_python(op) and kind.inexact:
            node = self.call(arithmetic.finite, node)
        return self.call(arithmetic.exact, node) if {"i", "f"} <= kind.letters else node


def _in_python(op: Op) -> bool:
    """Whether the plain call may do this with Python's own numbers, which raise where NumPy's give inf or NaN."""
    own_operator = op.origin.phase is Phase.PRIMAL and not isinstance(op.function, np.ufunc)
    return own_operator and (op.function is math.pow or all(operand_kind(arg).may_be_python for arg in op.args))
