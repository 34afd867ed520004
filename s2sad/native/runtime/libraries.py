"""Matrix products and linear algebra: plain loops for tiny matrices, and NumPy's own compiled loops for the rest.

Those loops are found in NumPy's ufunc objects, so native code shares its BLAS and its threads, and needs no SciPy.
Every array here is seen as a stack of matrices.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.np.numpy_support import as_dtype
from numpy.linalg import _umath_linalg

from s2sad.native.runtime.arithmetic import require
from s2sad.native.runtime.elementary import SMALLEST_NORMAL
from s2sad.native.runtime.lowering import lowered, primitive
from s2sad.native.runtime.machine import (
    address_of,
    address_of_symbol,
    array_at,
    call_c,
    letter_of,
    magnitude,
    on_stack,
    with_sign,
    words,
)
from s2sad.native.runtime.values import Code, Value

TINY_PRODUCT = 100
"""Up to this many multiplications, calling BLAS costs more than it saves."""
TINY_ORDER = 8
WEAK_PIVOT = 1e-8
"""Relative to the largest element. LAPACK decides whether such a matrix is singular."""
DET, SLOGDET, INV, SOLVE, CHOLESKY = (
    getattr(_umath_linalg, x) for x in ("det", "slogdet", "inv", "solve", "cholesky_lo")
)
UNFUSED = (np.power, np.tan, np.sinh, np.cosh, np.exp2, np.log2, np.log10, np.cbrt, np.arctan2)
UNFUSED += (np.arcsin, np.arccos, np.arctan, np.arcsinh, np.arccosh, np.arctanh)  # type: ignore[assignment]
"""NumPy has vector code for these, and `elementary` has none."""
LOOPS = [(ufunc, letter) for ufunc in (np.matmul, DET, SLOGDET, INV, SOLVE, CHOLESKY, *UNFUSED) for letter in "fdFD"]


class _Ufunc(ctypes.Structure):
    """The start of PyUFuncObject, which is part of NumPy's public ABI."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        *((name, ctypes.c_int) for name in ("nin", "nout", "nargs", "identity")),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
        ("ntypes", ctypes.c_int),
    )


def _loop_of(ufunc: np.ufunc, letter: str) -> tuple[int, int]:
    """The address of the loop for a dtype, and of its data."""
    found = _Ufunc.from_address(id(ufunc))
    if (found.nin, found.nout, found.ntypes) != (ufunc.nin, ufunc.nout, ufunc.ntypes):
        raise ImportError("this version of NumPy keeps the loops of its ufuncs in a way that s2sad does not know")
    k = next((k for k, letters in enumerate(ufunc.types) if letters.startswith(letter * ufunc.nin)), None)
    return (0, 0) if k is None else (found.functions[k], found.data[k] or 0 if found.data else 0)


_TABLE = np.array([_loop_of(*each) for each in LOOPS], np.uint64)
binding.add_symbol("s2sad_loops", _TABLE.ctypes.data)


@primitive
def run_loop(code: Code, ufunc: Any, arrays: tuple[Value, ...], lengths: tuple[Any, ...]) -> None:
    """The first axis of each array counts the calls, and `lengths` are those of the ufunc's signature."""
    strides = [code.attribute(array, "strides") for array in arrays]
    steps = [each[0] for each in strides] + [step for each in strides for step in each[1:]]
    count = code.attribute(arrays[-1], "shape")[0]
    tables = ([address_of(code, array) for array in arrays], (count, *lengths), steps)
    loops = array_at(code, address_of_symbol(code, "s2sad_loops"), _TABLE.shape, np.int64)
    loop, data = (code.load(loops, (LOOPS.index((ufunc, as_dtype(arrays[0].type.dtype).char)), k)) for k in range(2))
    call_c(code, loop, *(address_of(code, words(code, *table)) for table in tables), data)


@primitive
def flattened(code: Code, arrays: tuple[Value, ...]) -> tuple[Value, ...]:
    """Contiguous arrays as vectors. One with no axes stands for any number of elements."""
    size = code.attribute(arrays[-1], "size")
    steps = [code.attribute(each, "itemsize") if each.type.ndim else 0 for each in arrays]
    return tuple(
        array_at(code, address_of(code, a), (size,), a.type.dtype, 0, (s,)) for a, s in zip(arrays, steps, strict=True)
    )


@lowered(inline=False)
def by_numpy(out: Any, ufunc: Any, *operands: Any) -> None:
    if out.size > 0:
        run_loop(ufunc, flattened((*operands, out)), ())


@primitive
def stacked(code: Code, array: Value, *axes: int | None) -> Value:
    """A view with these axes, counted from the end. None, or an axis that the array lacks, has length 1."""
    shape, strides = (code.attribute(array, name) for name in ("shape", "strides"))
    found = [(1, 0) if k is None or k < -len(shape) else (shape[k], strides[k]) for k in axes]
    lengths, steps = zip(*found, strict=True)
    return array_at(code, address_of(code, array), lengths, array.type.dtype, 0, steps)  # type: ignore[no-any-return]


@lowered(inline=False)
def multiply_stacks(a: Any, b: Any, out: Any) -> None:
    count, rows, columns = out.shape
    inner = a.shape[2]
    if rows * inner * columns > TINY_PRODUCT:
        run_loop(np.matmul, (a, b, out), (rows, inner, columns))
        return
    for n in range(count):
        for i in range(rows):
            for j in range(columns):
                total = out.dtype(0)
                for k in range(inner):
                    total += a[n, i, k] * b[n, k, j]
                out[n, i, j] = total


@lowered(inline=False)
def matmul(out: Any, a: Any, b: Any) -> None:
    if a.ndim == 1:
        right = stacked(b, None, -1, None) if b.ndim == 1 else stacked(b, -3, -2, -1)
        multiply_stacks(stacked(a, None, None, -1), right, stacked(out, -2, None, -1))
    elif b.ndim == 1:
        multiply_stacks(stacked(a, -3, -2, -1), stacked(b, None, -1, None), stacked(out, -2, -1, None))
    else:
        multiply_stacks(stacked(a, -3, -2, -1), stacked(b, -3, -2, -1), stacked(out, -3, -2, -1))


@lowered(lambda *arguments: types.float64, inline=False)
def eliminate(a: Any, n: int, out: Any) -> Any:
    """Gauss-Jordan elimination on a[n] and the right sides in out[n]. Gives the determinant, or 0 if it gave up."""
    order, largest, determinant = a.shape[1], 0.0, 1.0
    work = array_at(address_of(on_stack(TINY_ORDER * TINY_ORDER, np.float64)), (TINY_ORDER, TINY_ORDER), np.float64)
    for i in range(order):
        for j in range(order):
            work[i, j] = a[n, i, j]
            largest = largest if largest >= magnitude(work[i, j]) else magnitude(work[i, j])
            if work[i, j] != work[i, j]:
                return 0.0
    for k in range(order):
        best = k
        for i in range(k + 1, order):
            best = i if magnitude(work[i, k]) > magnitude(work[best, k]) else best
        pivot = work[best, k]
        if not (magnitude(pivot) > WEAK_PIVOT * largest and 1e-30 < largest < 1e30):
            return 0.0
        determinant *= pivot if best == k else -pivot
        for j in range(k, order):
            work[best, j], work[k, j] = work[k, j], work[best, j] / pivot
        for j in range(out.shape[2]):
            out[n, best, j], out[n, k, j] = out[n, k, j], out[n, best, j] / pivot
        for i in range(k + 1, order):
            subtract_row(work, out, n, i, k, order)
    for step in range(order):
        for i in range(order - 1 - step):
            subtract_row(work, out, n, i, order - 1 - step, 0)
    return determinant


@lowered()
def subtract_row(work: Any, out: Any, n: int, i: int, k: int, stop: int) -> None:
    factor = work[i, k]
    for j in range(k + 1, stop):
        work[i, j] -= factor * work[k, j]
    for j in range(out.shape[2]):
        out[n, i, j] -= factor * out[n, k, j]


@lowered(lambda *arguments: types.boolean)
def solved_in_place(a: Any, out: Any) -> Any:
    if letter_of(a) == "c":
        return False
    if a.shape[1] > TINY_ORDER:
        return False
    for n in range(out.shape[0]):  # noqa: SIM110
        if eliminate(a, n, out) == 0:
            return False
    return True


@lowered()
def require_success(out: Any) -> None:
    """NumPy's loops fill a result with NaN where its functions raise LinAlgError."""
    for n in range(out.shape[0] if out.size else 0):
        require(out[n, 0, 0] == out[n, 0, 0])


@lowered(inline=False)
def solve(result: Any, matrices: Any, sides: Any) -> None:
    a = stacked(matrices, -3, -2, -1)
    b = stacked(sides, None, -1, None) if sides.ndim == 1 else stacked(sides, -3, -2, -1)
    out = stacked(result, -2, -1, None) if sides.ndim == 1 else stacked(result, -3, -2, -1)
    for n in range(out.shape[0]):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                out[n, i, j] = b[n, i, j]
    if not solved_in_place(a, out):
        run_loop(SOLVE, (a, b, out), out.shape[1:])
        require_success(out)


@lowered(inline=False)
def inv(result: Any, matrices: Any) -> None:
    a, out = stacked(matrices, -3, -2, -1), stacked(result, -3, -2, -1)
    for n in range(out.shape[0]):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                out[n, i, j] = np.float64(i == j)
    if not solved_in_place(a, out):
        run_loop(INV, (a, out), out.shape[2:])
        require_success(out)


@lowered(inline=False)
def det(result: Any, matrices: Any) -> None:
    a, out = stacked(matrices, -3, -2, -1), stacked(result, -1)
    if letter_of(a) != "c":  # noqa: SIM102
        if a.shape[1] <= TINY_ORDER:
            found = True
            for n in range(out.shape[0]):
                out[n] = eliminate(a, n, stacked_nothing(a))
                found &= out[n] != 0
            if found:
                return
    run_loop(DET, (a, out), a.shape[2:])


@primitive
def stacked_nothing(code: Code, like: Value) -> Value:
    return array_at(code, 0, (0, 0, 0), like.type.dtype, 0, (0, 0, 0))  # type: ignore[no-any-return]


@lowered(inline=False)
def cholesky(result: Any, matrices: Any) -> None:
    a, out = stacked(matrices, -3, -2, -1), stacked(result, -3, -2, -1)
    run_loop(CHOLESKY, (a, out), a.shape[2:])
    require_success(out)


@lowered(inline=False)
def cofactor_matrix(result: Any, matrices: Any) -> None:
    """det(a) * inv(a).T. A singular matrix is left to NumPy."""
    inv(result, matrices)
    a, out, found = stacked(matrices, -3, -2, -1), stacked(result, -3, -2, -1), on_stack(1, result.dtype)
    for n in range(out.shape[0]):
        det(found, array_at(address_of(a) + n * a.strides[0], a.shape[1:], a.dtype, 0, a.strides[1:]))
        require(magnitude(found[0].real) + magnitude(found[0].imag) >= SMALLEST_NORMAL)
        for i in range(out.shape[1]):
            for j in range(i + 1):
                out[n, i, j], out[n, j, i] = found[0] * out[n, j, i], found[0] * out[n, i, j]


@lowered(inline=False)
def slogdet(result: Any, matrix: Any) -> None:
    a, sign = stacked(matrix, None, -2, -1), stacked(result, None)
    if a.shape[1] <= TINY_ORDER:
        found = eliminate(a, 0, stacked_nothing(a))
        if found != 0:
            result[0], result[1] = with_sign(1.0, found), np.log(magnitude(found))
            return
    run_loop(SLOGDET, (a, sign, array_at(address_of(result) + result.itemsize, (1,), result.dtype)), a.shape[2:])
