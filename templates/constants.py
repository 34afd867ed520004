"""Functions whose derivative is zero: comparisons, rounding, counting, and questions about arrays."""

import cmath
import math
import operator
from typing import Any

import numpy as np

from s2sad.registry import ATTRIBUTES, METHODS, constant, no_derivative
from s2sad.templates import Array, Shape

constant(operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne, broadcasts=True)
constant(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, broadcasts=True)
constant(np.logical_and, np.logical_or, np.logical_xor, np.logical_not, broadcasts=True)
constant(operator.and_, operator.or_, operator.xor, operator.invert, operator.lshift, operator.rshift, broadcasts=True)
constant(np.isnan, np.isinf, np.isfinite, np.signbit, broadcasts=True)
constant(np.floor, np.ceil, np.trunc, np.rint, np.floor_divide, operator.floordiv, broadcasts=True)
constant(int, round, np.round, math.floor, math.ceil, math.trunc, math.isnan, math.isinf, math.isfinite, math.isclose)
constant(np.all, np.any, np.count_nonzero, np.nonzero, np.allclose, np.isclose, np.array_equal)
constant(np.argmax, np.argmin, np.argsort, np.searchsorted)
constant(np.result_type, np.dtype, np.finfo, np.iinfo, np.can_cast, np.issubdtype, np.broadcast_shapes)

BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift, np.gcd, np.lcm)
constant(*BITWISE, np.invert, np.bitwise_count, broadcasts=True)
constant(np.isposinf, np.isneginf, np.isreal, np.iscomplex, np.fix, np.spacing, broadcasts=True)
constant(np.around, np.array_equiv, np.isin, np.iterable, np.isdtype, np.promote_types, np.min_scalar_type)
constant(np.flatnonzero, np.argwhere, np.nanargmax, np.nanargmin, np.argpartition, np.lexsort, np.digitize)
constant(np.diag_indices, np.packbits, np.unpackbits)
constant(math.factorial, math.comb, math.perm, math.gcd, math.lcm, math.isqrt, math.ulp, operator.index)
constant(cmath.isnan, cmath.isinf, cmath.isfinite, cmath.isclose)
no_derivative(np.bartlett, np.blackman, np.hamming, np.hanning, np.kaiser)

ufunc: np.ufunc
for ufunc in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.floor_divide):
    constant(ufunc.outer)
for ufunc in (np.logical_and, np.logical_or, np.logical_xor, *BITWISE):
    constant(ufunc.outer, ufunc.reduce, ufunc.accumulate)


def example_of_unravel(indices: Array, shape: Shape, order: Any = "C") -> Array:
    return np.unravel_index(np.zeros_like(indices), (1,) * np.size(shape))


def example_of_ravel(multi_index: Any, dims: Shape, mode: Any = "raise", order: Any = "C") -> Array:
    return np.zeros((1,) * max(map(np.ndim, multi_index)), np.intp)[()]


constant(np.unravel_index, example=example_of_unravel)
constant(np.ravel_multi_index, example=example_of_ravel)

ATTRIBUTES.update(shape=np.shape, ndim=np.ndim, size=np.size, dtype=np.result_type)
METHODS.update(all=np.all, any=np.any, argmax=np.argmax, argmin=np.argmin, argsort=np.argsort)
METHODS.update(nonzero=np.nonzero, round=np.round, searchsorted=np.searchsorted, argpartition=np.argpartition)
