"""Which operations work element by element, and what each costs."""

from __future__ import annotations

import cmath
import math
import operator
from typing import Any

import numpy as np

from s2sad.ir.nodes import Op, Operand, Var
from s2sad.templates import buffers, powers, transcendental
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
ARITHMETIC = {operator.add, operator.sub, operator.mul, operator.pow}
DIVISIONS = {operator.truediv, operator.floordiv, operator.mod}
BITWISE = {operator.and_, operator.or_, operator.xor}
CONVERSIONS = {float, np.float32, np.float64, np.complex64, np.complex128, operator.pos, np.positive}
CONVERSIONS |= {buffers.cast, buffers.snapshot, buffers.owned, np.copy}
NAMES = "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh exp exp2 expm1 log log2 log10 log1p"
ELEMENTARY = {getattr(np, name) for name in NAMES.split()} | {np.arctan2, np.hypot, np.logaddexp, np.cbrt}
ELEMENTARY |= {transcendental.share_of_odds}
REAL_FUNCTIONS = {np.floor, np.ceil, np.trunc, np.rint, np.fmax, np.fmin, np.copysign, np.deg2rad, np.rad2deg}
TESTS = {np.isnan: np.isnan, np.isinf: np.isinf, np.isfinite: np.isfinite}
TESTS |= {math.isnan: np.isnan, math.isinf: np.isinf, math.isfinite: np.isfinite}  # type: ignore[dict-item]
MAY_RAISE = {
    getattr(module, name.replace("arc", "a")): getattr(np, name)
    for module in (math, cmath)
    for name in [*NAMES.split(), "sqrt", "arctan2"]
    if hasattr(module, name.replace("arc", "a"))
} | {function: function for function in (math.erf, math.erfc, math.gamma, math.lgamma)}
ROUNDINGS = {int: None, math.trunc: None, math.floor: np.floor, math.ceil: np.ceil}
OTHERS = {chain, abs2, real_like, np.absolute, np.square, np.reciprocal, np.sign, np.conjugate, np.real, np.imag}
OTHERS |= {np.angle, np.maximum, np.minimum, np.where, np.logical_and, np.logical_or, bool, complex, np.sqrt}
OTHERS |= {operator.neg, operator.not_, operator.invert, transcendental.log_ratio, np.clip}
POINTWISE = {*SAME_AS, *COMPARISONS, *ARITHMETIC, *DIVISIONS, *BITWISE, *CONVERSIONS, *ELEMENTARY, *REAL_FUNCTIONS}
POINTWISE |= {*TESTS, *MAY_RAISE, *ROUNDINGS, *OTHERS}
OF_SCIPY = {"expit": transcendental.share_of_odds}
SMALL_EXPONENT = 16
ELEMENTARY_COST, DIVISION_COST = 20, 5


def plain_function(op: Op) -> Any:
    """One function for all the ways to write an operation. SciPy's go by name, so that it need not be imported."""
    if isinstance(op.function, np.ufunc) and op.template and op.function.__name__ in OF_SCIPY:
        return OF_SCIPY[op.function.__name__]
    return SAME_AS.get(op.function, op.function)


def is_pointwise(op: Op) -> bool:
    if isinstance(op.function, Var) or len(op.targets) != 1 or not op.target.kind.numeric:
        return False
    converts = op.function in (np.array, np.asarray) and isinstance(op.args[0], Var) and op.args[0].kind.numeric
    return (converts or plain_function(op) in POINTWISE) and op.kwargs.keys() <= {"order", "dtype"}


def _converts(op: Op) -> bool:
    return op.function in CONVERSIONS or op.function in (np.array, np.asarray, real_like)


def numbers_of(op: Op) -> list[Operand]:
    """The arguments that it works on, without a dtype or a bound that is left open."""
    return [each for each in op.args[: 1 if _converts(op) else None] if each is not None]


def is_small_power(exponent: Any) -> bool:
    """Whether a few products, and perhaps a root and a quotient, give the power."""
    return type(exponent) in (int, float) and 0 < abs(exponent) <= SMALL_EXPONENT and (2 * exponent) % 1 == 0


def cost(op: Op) -> int:
    """Roughly, in additions."""
    function = plain_function(op)
    if function is operator.pow and is_small_power(op.args[1]):
        return 1 if op.args[1] in (2, 3, 4) else DIVISION_COST
    if function in ELEMENTARY or function in (operator.pow, np.angle):
        return ELEMENTARY_COST
    if function in DIVISIONS or function in (np.sqrt, np.reciprocal):
        return DIVISION_COST
    return 0 if _converts(op) or function in (np.conjugate, np.real, np.imag, operator.neg) else 1
