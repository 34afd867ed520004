"""scipy.sparse: sums, products and entrywise functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates.positions import matches
from s2sad.templates.scipy_sparse import define, refuse_out
from s2sad.templates.scipy_sparse_entries import Entries, Flow, follow, is_operand, whole
from s2sad.templates.scipy_sparse_storage import functions_named

UFUNCS = ("sin", "tan", "arcsin", "arctan", "sinh", "tanh", "arcsinh", "arctanh", "expm1", "log1p", "sqrt")
ENTRYWISE = {name: getattr(np, name) for name in (*UFUNCS, "deg2rad", "rad2deg", "conj", "conjugate")}
ENTRYWISE |= {"__neg__": np.negative, "__abs__": np.abs, "_real": np.real, "_imag": np.imag}
Rule = Callable[[Entries, Entries], list[Flow]]


def products(keys: Array, a: Entries, i: Array, b: Entries, j: Array) -> list[Flow]:
    return [Flow(keys, a.values, i, b.values[j]), Flow(keys, b.values, j, a.values[i])]


def coordinates(a: Entries, ndim: int) -> Array:
    """One row for each axis, counting those that broadcasting adds."""
    return np.array(np.unravel_index(a.keys, (1,) * (ndim - len(a.shape)) + a.shape)).reshape(ndim, -1)


def matrix_product(a: Entries, b: Entries) -> list[Flow]:
    inner, width = a.shape[-1], math.prod(b.shape[1:])
    i, j = matches(a.keys % inner, b.keys // width)
    return products(a.keys[i] // inner * width + b.keys[j] % width, a, i, b, j)


def entrywise_product(a: Entries, b: Entries) -> list[Flow]:
    shape = np.broadcast_shapes(a.shape, b.shape)
    at_a, at_b = coordinates(a, len(shape)), coordinates(b, len(shape))
    lengths = [(1,) * (len(shape) - len(each.shape)) + each.shape for each in (a, b)]
    shared = np.equal(*lengths)[:, None]
    i, j = matches(np.ravel_multi_index(at_a * shared, shape), np.ravel_multi_index(at_b * shared, shape))
    return products(np.ravel_multi_index(np.maximum(at_a[:, i], at_b[:, j]), shape), a, i, b, j)


def kronecker_product(a: Entries, b: Entries) -> list[Flow]:
    ndim = max(len(a.shape), len(b.shape), 2)
    outer, inner = (np.array((1,) * (ndim - len(each.shape)) + each.shape) for each in (a, b))
    i, j = np.indices((a.keys.size, b.keys.size)).reshape(2, -1)
    at = coordinates(a, ndim)[:, i] * inner[:, None] + coordinates(b, ndim)[:, j]
    return products(np.ravel_multi_index(at, outer * inner), a, i, b, j)


def broadcast(a: Entries, shape: tuple[int, ...], sign: float) -> Flow:
    if a.shape == shape:
        return whole(a, weights=sign)
    positions = np.broadcast_to(np.arange(math.prod(a.shape)).reshape(a.shape), shape).ravel()
    keys, index = matches(positions, a.keys)
    return Flow(keys, a.values, index, sign)


def added(function: Any, signs: tuple[int, int], recorder: Recorder, matrix: Any, other: Any) -> Any:
    if not is_operand(other):
        return recorder.step_through(function, (matrix, other), {})
    if is_scalar(other) and recorder.recording.holds(other):
        recorder.refuse("a differentiated scalar is added to a sparse matrix", "Multiply it by a matrix first.")

    def flows(a: Entries, b: Entries) -> list[Flow]:
        shape = np.broadcast_shapes(a.shape, b.shape)
        both = zip((a, b), signs, strict=True)
        return [broadcast(each, shape, sign) for each, sign in both if recorder.recording.holds(each.values)]

    return follow(recorder, lambda: function(matrix, other), [matrix, other], flows)


def is_scalar(value: Any) -> bool:
    return not sparse.issparse(value) and np.ndim(value) == 0


def multiplied(function: Any, name: str, recorder: Recorder, matrix: Any, other: Any) -> Any:
    if not is_operand(other):
        return recorder.step_through(function, (matrix, other), {})
    starred = name in ("__mul__", "__rmul__")
    if name == "multiply" or is_scalar(other) or (starred and not isinstance(matrix, sparse.spmatrix)):
        return follow(recorder, lambda: function(matrix, other), [matrix, other], entrywise_product)
    if max(matrix.ndim, other.ndim if sparse.issparse(other) else np.ndim(other)) > 2:
        recorder.refuse("there is no derivative rule for sparse products with more than two axes")
    reflected = name.startswith("__r")
    on_columns = type(other) is np.ndarray and matrix.ndim == 2 and not (reflected and other.ndim > 1)
    if on_columns and not recorder.recording.reaches(matrix):
        constant = sparse.csr_array(matrix.T if reflected else matrix, copy=True)
        return callbacks.carry(recorder, function(matrix, other), [(constant, other)])
    operands = [other, matrix] if reflected else [matrix, other]
    return follow(recorder, lambda: function(matrix, other), operands, matrix_product)


def divided(function: Any, recorder: Recorder, matrix: Any, other: Any) -> Any:
    if sparse.issparse(other) or not is_operand(other):
        recorder.refuse("a sparse matrix is divided by something other than a number or an array")

    def flows(a: Entries, b: Entries) -> list[Flow]:
        with np.errstate(divide="ignore"):
            return entrywise_product(a, b._replace(values=recorder.call(np.divide, 1.0, b.values)))

    return follow(recorder, lambda: function(matrix, other), [matrix, other], flows)


def scaled_in_place(function: Any, operation: Any, recorder: Recorder, matrix: Any, other: Any) -> Any:
    if not (is_operand(other) and is_scalar(other)):
        return recorder.step_through(function, (matrix, other), {})

    def flows(a: Entries, b: Entries) -> list[Flow]:
        return [whole(a._replace(values=recorder.call(operation, a.values, b.values)))]

    return follow(recorder, lambda: function(matrix, other), [matrix, other], flows, written=matrix)


@recorded(sparse.kron)
def kron(recorder: Recorder, A: Any, B: Any, format: str | None = None) -> Any:
    return follow(recorder, lambda: sparse.kron(A, B, format), [A, B], kronecker_product)


def entrywise(function: Any, ufunc: Any, recorder: Recorder, matrix: Any, /, *args: Any, **kwargs: Any) -> Any:
    def flows(a: Entries) -> list[Flow]:
        return [whole(a._replace(values=recorder.call(ufunc, a.values)))]

    return follow(recorder, lambda: function(matrix, *args, **kwargs), [matrix], flows)


def power(function: Any, recorder: Recorder, matrix: Any, n: Any, dtype: Any = None) -> Any:
    def flows(a: Entries) -> list[Flow]:
        return [whole(a._replace(values=recorder.call(np.power, a.values, n)))]

    return follow(recorder, lambda: function(matrix, n, dtype), [matrix], flows)


def summed(function: Any, averages: bool, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    axis = refuse_out(recorder, function, args, kwargs)["axis"]

    def flows(a: Entries) -> list[Flow]:
        kept = np.zeros(len(a.shape), bool) if axis is None else np.ones(len(a.shape), bool)
        kept[[] if axis is None else np.ravel(axis)] = False
        shape = np.where(kept, a.shape, 1)
        keys = np.ravel_multi_index(coordinates(a, len(a.shape)) * kept[:, None], shape)
        return [whole(a, keys, math.prod(shape) / math.prod(a.shape) if averages else 1.0)]

    return follow(recorder, lambda: function(*args, **kwargs), [args[0]], flows)


for name, signs in {"__add__": (1, 1), "__radd__": (1, 1), "__sub__": (1, -1), "__rsub__": (-1, 1)}.items():
    define(functions_named(name), added, signs)
for name in ("__matmul__", "__rmatmul__", "__mul__", "__rmul__", "dot", "multiply"):
    define(functions_named(name), multiplied, name)
for name, ufunc in ENTRYWISE.items():
    define(functions_named(name), entrywise, ufunc)
define(functions_named("__truediv__"), divided)
define(functions_named("__imul__"), scaled_in_place, np.multiply)
define(functions_named("__itruediv__"), scaled_in_place, np.divide)
define(functions_named("power"), power)
define(functions_named("sum"), summed, False)
define(functions_named("mean"), summed, True)
