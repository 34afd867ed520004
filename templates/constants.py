"""Functions whose derivative is zero: comparisons, rounding, counting, and questions about arrays."""

import math
import operator

import numpy as np

from s2sad.registry import ATTRIBUTES, METHODS, constant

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

ATTRIBUTES.update(shape=np.shape, ndim=np.ndim, size=np.size, dtype=np.result_type)
METHODS.update(all=np.all, any=np.any, argmax=np.argmax, argmin=np.argmin, argsort=np.argsort)
METHODS.update(nonzero=np.nonzero, round=np.round)
