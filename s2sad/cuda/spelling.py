"""Elementwise operations in CUDA C++.

Each operand is first converted to the type that NumPy would compute in, so C++'s own promotion never decides, and a
float32 kernel meets no double.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, common_type, storage_of
from s2sad.ir.nodes import Op, Operand
from s2sad.ir.walk import operand_kind
from s2sad.templates.broadcast import chain
from s2sad.templates.complex import abs2, real_like
from s2sad.templates.transcendental import log_ratio, share_of_odds

TYPES: dict[Any, str] = {np.bool_: "bool", np.int64: "Int", np.float32: "float", np.float64: "double"}
TYPES |= {np.complex64: "Complex<float>", np.complex128: "Complex<double>"}
SIGNS: dict[Any, str] = {operator.add: "+", operator.sub: "-", operator.mul: "*"}
COMPARISONS: dict[Any, str] = {operator.eq: "==", operator.ne: "!=", operator.lt: "<", operator.le: "<="}
COMPARISONS |= {operator.gt: ">", operator.ge: ">="}
LOGIC: dict[Any, str] = dict.fromkeys((operator.and_, np.logical_and, operator.mul), "&&") | {operator.xor: "!="}
LOGIC |= dict.fromkeys((operator.or_, np.logical_or, operator.add), "||")
C_NAMES = "sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt hypot floor ceil trunc rint copysign"
C_LIBRARY: dict[Any, str] = {getattr(np, name): name for name in (*C_NAMES.split(), "fmax", "fmin")}
C_LIBRARY |= {getattr(np, f"arc{name}"): f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")}
C_LIBRARY |= {operator.pow: "pow", np.absolute: "fabs"}
C_LIBRARY |= {math.erf: "erf", math.erfc: "erfc", math.gamma: "tgamma", math.lgamma: "lgamma"}
"""Each has a form for float, whose name ends in f."""
ORDERED: dict[Any, str] = {np.maximum: "larger", np.minimum: "smaller", np.sign: "sign"}
ORDERED |= {operator.floordiv: "floor_divide", operator.mod: "modulo"}
OF_FLOATS: dict[Any, str] = {np.logaddexp: "logaddexp", log_ratio: "log_ratio", share_of_odds: "share_of_odds"}
OF_FLOATS |= {np.sin: "sine", np.cos: "cosine", np.tan: "tangent"}
OF_COMPLEX: dict[Any, str] = {
    getattr(np, n): f"complex_{n}" for n in ("exp", "log", "sqrt", "sin", "cos", "tanh", "sign")
}
COMPLEX_TO_REAL: dict[Any, str] = {np.absolute: "modulus({})", abs2: "abs2({})", np.angle: "angle({})"}
COMPLEX_TO_REAL |= {np.real: "{}.re", np.imag: "{}.im"}
TESTS: dict[Any, str] = {np.isnan: "isnan", np.isinf: "isinf", np.isfinite: "isfinite"}

Converted = Callable[[int, Any], str]
"""Gives one of an operation's numbers in a type, as a name or a literal."""


def letter(element: Any) -> str:
    return str(np.dtype(element).kind)


def part_of(element: Any) -> Any:
    return np.finfo(element).dtype.type


def literal(value: Any, to: Any) -> str:
    if letter(to) == "c":
        return f"{TYPES[to]}({literal(value.real, part_of(to))}, {literal(value.imag, part_of(to))})"
    if letter(to) == "b":
        return "true" if value else "false"
    if letter(to) == "i":
        if not abs(value) < 2**63:
            raise NotNative(f"the constant {value!r} does not fit a machine type")
        return f"Int({int(value)}LL)"
    with np.errstate(over="ignore"):
        number = to(value.real)
    if not math.isfinite(number):
        bits = number.view(f"i{number.itemsize}")
        return f"__int_as_float({bits})" if to is np.float32 else f"__longlong_as_double({bits}LL)"
    text = np.format_float_scientific(number, trim="0") if number and not 1e-4 < abs(number) < 1e7 else str(number)
    text += "f" * (to is np.float32)
    return f"({text})" if text[0] == "-" else text


def cast(text: str, given: Any, to: Any) -> str:
    if given is to:
        return text
    if letter(to) == "b":
        return f"({text} != {literal(0, given)})"
    if letter(to) == "i" and letter(given) in "fc":
        raise NotNative("this rounds to integers")
    if letter(to) == "c" != letter(given):
        text = cast(text, given, part_of(to))
    return f"{TYPES[to]}({text}{'.re' * (letter(given) == 'c' != letter(to))})"


def operation(op: Op, number: Converted) -> str:
    function, result = pointwise.SAME_AS.get(op.function, op.function), storage_of(op.target).type
    operands = pointwise.numbers_of(op)
    if function in pointwise.CONVERSIONS or function in (np.array, np.asarray, real_like):
        return number(0, result)
    if function is np.where and len(operands) == 3:
        return f"{number(0, np.bool_)} ? {number(1, result)} : {number(2, result)}"
    if function is complex and not any(operand_kind(each).may_be_complex for each in operands):
        return f"{TYPES[result]}({', '.join(number(k, part_of(result)) for k in range(len(operands)))})"
    given = common_type([operand_kind(each) for each in operands])
    if function in COMPARISONS and (letter(given) != "c" or function in (operator.eq, operator.ne)):
        return f"{number(0, given)} {COMPARISONS[function]} {number(1, given)}"
    if function in TESTS and letter(given) == "f":
        return f"{TESTS[function]}({number(0, given)})"
    if function in COMPLEX_TO_REAL and letter(given) == "c":
        return COMPLEX_TO_REAL[function].format(number(0, given))
    if function is operator.pow and letter(result) in "fc" and (text := _small_power(number(0, result), op, result)):
        return text
    values = [number(k, result) for k in range(len(operands))]
    text = _logic(function, values) if letter(result) == "b" else _arithmetic(function, values, op.args, result)
    if not text:
        raise NotNative(f"{getattr(function, '__name__', function)} of {np.dtype(given)} has no form in a kernel")
    return text


def _small_power(base: str, op: Op, result: Any) -> str:
    exponent = op.args[1]
    if not pointwise.is_small_power(exponent) or (exponent % 1 and exponent != 0.5):
        return ""
    return _arithmetic(np.sqrt, [base], (), result) if exponent == 0.5 else f"whole_power({base}, {int(exponent)})"


def _logic(function: Any, values: list[str]) -> str:
    if function in (operator.not_, operator.invert):
        return f"!{values[0]}"
    return f" {LOGIC[function]} ".join(values) if function in LOGIC else ""


def _arithmetic(function: Any, values: list[str], args: tuple[Operand, ...], result: Any) -> str:
    first, kind = values[0], letter(result)
    if function in SIGNS or (function is operator.truediv and kind != "i"):
        return f" {SIGNS.get(function, '/')} ".join(values)
    forms: dict[Any, str] = {operator.neg: f"-{first}", np.square: f"{first} * {first}"}
    forms |= {np.reciprocal: f"{literal(1, result)} / {first}"} if kind != "i" else {}
    forms |= {np.conjugate: first, np.real: first, abs2: f"{first} * {first}"} if kind != "c" else {}
    forms |= {np.absolute: f"({first} < 0 ? -{first} : {first})"} if kind == "i" else {}
    if function in forms:
        return forms[function]
    if function is np.clip and kind != "c" and len(args) == 3:
        picks = [pick for pick, bound in zip(("larger", "smaller"), args[1:], strict=True) if bound is not None]
        for pick, bound in zip(picks, values[1:], strict=True):
            first = f"{pick}({first}, {bound})"
        return first
    names = {"c": OF_COMPLEX | {np.conjugate: "conjugate"}, "f": ORDERED | OF_FLOATS, "i": ORDERED}[kind] | {
        chain: "chain"
    }
    if kind == "f" and function in C_LIBRARY:
        return f"{C_LIBRARY[function]}{'f' * (result is np.float32)}({', '.join(values)})"
    return f"{names[function]}({', '.join(values)})" if function in names else ""
