"""Elementwise operations on one element, with NumPy's and Python's meaning and not Numba's.

Each operand is converted to the type that NumPy would compute in, so Numba's own promotion never decides.
"""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import gast
import numpy as np

from s2sad.frontend.source import Node
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.ir.walk import operand_kind
from s2sad.native import runtime
from s2sad.native.storage import NotNative, common_type, storage, storage_of
from s2sad.printer.expressions import OPERATOR_NODES, Expressions, attribute, call
from s2sad.templates import buffers, powers, syntax
from s2sad.templates.broadcast import chain
from s2sad.templates.complex import abs2, real_like

SAME_AS: dict[Any, Any] = {
    **{np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv},
    **{np.power: operator.pow, powers.real_power: operator.pow, math.pow: operator.pow, np.negative: operator.neg},
    **{np.floor_divide: operator.floordiv, np.remainder: operator.mod, abs: np.absolute, math.fabs: np.absolute},
    **{np.less: operator.lt, np.less_equal: operator.le, np.greater: operator.gt, np.greater_equal: operator.ge},
    **{np.equal: operator.eq, np.not_equal: operator.ne, np.logical_not: operator.not_, np.fabs: np.absolute},
}
COMPARISONS = {operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne}
CHECKED = {operator.add: runtime.integer_add, operator.sub: runtime.integer_subtract}
CHECKED |= {operator.mul: runtime.integer_multiply, operator.pow: runtime.integer_power}
DIVISIONS = {operator.truediv, operator.floordiv, operator.mod}
BITWISE = {operator.and_, operator.or_, operator.xor}
CONVERSIONS = {float, np.float32, np.float64, np.complex64, np.complex128, operator.pos, np.positive}
CONVERSIONS |= {buffers.cast, buffers.snapshot, buffers.owned, np.copy}
COSTLY = "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh exp exp2 expm1 log log2 log10 log1p"
COSTLY_FUNCTIONS = {getattr(np, name) for name in COSTLY.split()} | {np.sqrt, np.arctan2, np.hypot, np.logaddexp}
REAL_FUNCTIONS = {np.floor, np.ceil, np.trunc, np.rint, np.fmax, np.fmin, np.copysign, np.deg2rad, np.rad2deg}
TESTS = {np.isnan: np.isnan, np.isinf: np.isinf, np.isfinite: np.isfinite}
TESTS |= {math.isnan: np.isnan, math.isinf: np.isinf, math.isfinite: np.isfinite}  # type: ignore[dict-item]
MAY_RAISE = {
    getattr(module, name.replace("arc", "a")): getattr(np, name)
    for module in (math, cmath)
    for name in [*COSTLY.split(), "sqrt", "arctan2"]
    if hasattr(module, name.replace("arc", "a"))
} | {function: function for function in (math.erf, math.erfc, math.gamma, math.lgamma)}
ROUNDINGS = {int: None, math.trunc: None, math.floor: np.floor, math.ceil: np.ceil}
OTHERS = {chain, abs2, real_like, np.absolute, np.square, np.reciprocal, np.sign, np.conjugate, np.real, np.imag}
OTHERS |= {np.angle, np.maximum, np.minimum, np.where, np.logical_and, np.logical_or, bool, complex}
OTHERS |= {operator.neg, operator.not_, operator.invert}
POINTWISE = {*SAME_AS, *COMPARISONS, *CHECKED, *DIVISIONS, *BITWISE, *CONVERSIONS, *COSTLY_FUNCTIONS, *REAL_FUNCTIONS}
POINTWISE |= {*TESTS, *MAY_RAISE, *ROUNDINGS, *OTHERS}
SHAPE_BITS = 48


def is_pointwise(op: Op) -> bool:
    if isinstance(op.function, Var) or len(op.targets) != 1 or not op.target.kind.numeric:
        return False
    converts = op.function is np.array and isinstance(op.args[0], Var) and op.args[0].kind.numeric
    return (converts or op.function in POINTWISE) and op.kwargs.keys() <= {"order", "dtype"}


def bits(operand: Operand) -> int:
    """A bound on the size of an integer. Lengths, and what is counted up to them, need no overflow check."""
    if not isinstance(operand, Var):
        return abs(int(operand)).bit_length()
    op = operand.op
    if op and (op.function in (len, np.size) or (op.function is syntax.element and _is_shape(op.args[0]))):
        return SHAPE_BITS
    return 64


def _is_shape(operand: Operand) -> bool:
    return isinstance(operand, Var) and operand.op is not None and operand.op.function is np.shape


class Scalars:
    """`element` gives an operand's value: the variable itself, or the current element in a loop nest."""

    def __init__(self, spelling: Expressions, element: Callable[[Operand], Node], sizes: dict[Var, int]) -> None:
        self.spelling, self.element, self.sizes = spelling, element, sizes

    def call(self, function: Any, *args: Node) -> Node:
        return call(self.spelling.constant(function), *args)

    def converted(self, operand: Operand, to: Any) -> Node:
        if not isinstance(operand, Var):
            return self.literal(operand, to)
        return self.cast(self.element(operand), storage_of(operand).type, to)

    def cast(self, node: Node, given: Any, to: Any) -> Node:
        if given is to:
            return node
        letters = np.dtype(given).kind, np.dtype(to).kind
        if letters[1] == "b":
            return gast.Compare(node, [gast.NotEq()], [self.spelling.constant(0)])
        node = attribute(node, "real") if letters[0] == "c" != letters[1] else node
        return self.call(runtime.truncated if letters[1] == "i" and letters[0] in "fc" else to, node)

    def literal(self, value: Any, to: Any) -> Node:
        try:
            number = np.array(value).astype(to).item() if to is not np.int64 else np.int64(value).item()
        except (OverflowError, TypeError, ValueError) as error:
            raise NotNative(f"the constant {value!r} does not fit a machine type") from error
        node = self.spelling.constant(value if to is np.float32 and type(value) is float else number)
        return self.call(to, node) if to in (np.float32, np.complex64) else node

    def operation(self, op: Op) -> Node:
        function, args, result = SAME_AS.get(op.function, op.function), op.args, storage(op.target.kind).type
        if function in CONVERSIONS or function in (np.array, real_like, bool):
            return self.converted(args[0], result)
        if function in COMPARISONS:
            common = common_type([operand_kind(arg) for arg in args])
            self._require_real(common, function not in (operator.eq, operator.ne))
            left, right = (self.converted(arg, common) for arg in args)
            return gast.Compare(left, [OPERATOR_NODES[function]()], [right])
        if function is np.where:
            return gast.IfExp(self.converted(args[0], np.bool_), *(self.converted(arg, result) for arg in args[1:]))
        if function in (np.absolute, abs2, np.real, np.imag, np.angle):
            return self._to_real(function, args[0], result)
        if function in TESTS:
            return self.call(TESTS[function], self.element(args[0]))
        if function in ROUNDINGS:
            value = self.converted(args[0], np.int64 if storage_of(args[0]).letter in "bi" else np.float64)
            rounds = ROUNDINGS[function] and storage_of(args[0]).letter == "f"
            return self.call(runtime.truncated, self.call(ROUNDINGS[function], value) if rounds else value)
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
        return self.call({np.absolute: abs, abs2: runtime.abs2}.get(function, function), value)

    def _power(self, base: Operand, exponent: Operand, result: Any) -> Node:
        value = self.converted(base, result)
        if type(exponent) in (int, float) and exponent in (2, 3, 4):
            return self.call(result, gast.BinOp(value, gast.Pow(), self.spelling.constant(int(exponent))))
        if type(exponent) is float and exponent == 0.5 and operand_kind(base).array:
            return self.call(np.sqrt, value)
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
                values[1] = self.call(runtime.divisor, values[1]) if raises else values[1]
            if letter == "c":
                return self.call(runtime.complex_divide, *values)
        if function in OPERATOR_NODES:
            node = OPERATOR_NODES[function]()
            return gast.UnaryOp(node, *values) if len(values) == 1 else gast.BinOp(values[0], node, values[1])
        if function is complex:
            imaginary = gast.BinOp(values[1], gast.Mult(), self.spelling.constant(1j)) if values[1:] else None
            return self.call(runtime.finite, gast.BinOp(values[0], gast.Add(), imaginary)) if imaginary else values[0]
        if function in (np.maximum, np.minimum):
            self._require_real(result)
            return self.call(runtime.larger if function is np.maximum else runtime.smaller, *values)
        if function is np.sign and letter == "c":
            return self.call(runtime.complex_sign, *values)
        if function in MAY_RAISE:
            return self.call(runtime.finite, self.call(MAY_RAISE[function], *values))
        self._require_real(result, function in REAL_FUNCTIONS)
        return self.call(runtime.chain if function is chain else function, *values)

    def _logic(self, function: Any, values: list[Node]) -> Node:
        if function in (operator.not_, operator.invert):
            return gast.UnaryOp(gast.Not(), *values)
        spellings = {np.logical_and: operator.and_, operator.mul: operator.and_, np.logical_or: operator.or_}
        function = (spellings | {operator.add: operator.or_}).get(function, function)
        if function not in BITWISE:
            raise NotNative("this is arithmetic on booleans")
        return gast.BinOp(values[0], OPERATOR_NODES[function](), values[1])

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
            node = self.call(runtime.finite, node)
        return self.call(runtime.exact, node) if {"i", "f"} <= kind.letters else node


def _in_python(op: Op) -> bool:
    """Whether the plain call may do this with Python's own numbers, which raise where NumPy's give inf or NaN."""
    own_operator = op.origin.phase is Phase.PRIMAL and not isinstance(op.function, np.ufunc)
    return own_operator and (op.function is math.pow or all(operand_kind(arg).may_be_python for arg in op.args))
