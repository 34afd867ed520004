"""Sparse linear systems on a GPU. CuPy solves them.

Where A x = b, dx solves A dx = db - dA x, whose right side is the derivative of the residual at a fixed x.
"""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.general import callbacks
from s2sad.general.objects import Arrays
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import sparse_by_coordinates as formulas
from s2sad.templates.scipy_sparse_factors import NO_TRIANGLES, TRIANGLES, Factors, factors_and_matrix
from s2sad.templates.sparse_by_coordinates_blocks import triangle
from s2sad.templates.sparse_by_coordinates_entries import LIBRARY, asformat, family_of

ADVICE = "docs/gpu.md lists the operations on sparse matrices that have a derivative on a GPU."
UNSOLVED = "the solver of this linear system did not converge, so the result has no derivative"
Solve = Callable[[Any], Any]


def _cupys(name: str) -> Any:
    return getattr(importlib.import_module(f"{LIBRARY}.linalg"), name)


def _require_system(recorder: Recorder, name: str, A: Any, b: Any) -> None:
    if recorder.recording.outer:
        recorder.refuse(f"{name} has a rule only for first derivatives")
    if type(b) is not Arrays.device or not family_of(A):
        recorder.refuse(f"on a GPU {name} has a derivative rule only for a sparse matrix and an array", ADVICE)


def _constant(recorder: Recorder, A: Any, dtype: Any, *changes: str) -> Any:
    """A copy with no derivative, which CuPy's code may reorder."""
    version_of = recorder.recording.version_of
    for name in changes:
        A = version_of(formulas.METHODS[name])(A)
    return version_of(formulas.constructed)("csr_matrix", False, A, dtype=dtype)


def _both_ways(recorder: Recorder, A: Any, b: Any, forwards: Any, backwards: Any) -> tuple[Solve, Solve]:
    """Solvers with the matrix and with its conjugate transpose, from two that take a matrix and an array."""
    dtype = np.result_type(A.dtype, b.dtype)
    matrix, adjoint = _constant(recorder, A, dtype), _constant(recorder, A, dtype, "transpose", "conj")
    return (
        lambda side: forwards(matrix, side.astype(dtype)).astype(dtype, copy=False),
        lambda side: backwards(adjoint, side.astype(dtype)).astype(dtype, copy=False),
    )


def _solution(recorder: Recorder, A: Any, b: Any, forwards: Solve, backwards: Solve, x: Any = None) -> Any:
    """`A` is None if it is constant."""
    x = forwards(b) if x is None else x
    product = np.zeros_like(x) if A is None else recorder.step_through(formulas.matmul, (A, x), {})
    residual, x = recorder.call(np.subtract, b, product), x.copy()
    recorder.recording.linear(lambda ds: [forwards(ds[0])], lambda ds: [backwards(ds[0])], [residual], [x])
    return x


def _spsolve(recorder: Recorder, A: Any, b: Any, *_: Any, **__: Any) -> Any:
    _require_system(recorder, "spsolve", A, b)
    return _solution(recorder, A, b, *_both_ways(recorder, A, b, _cupys("spsolve"), _cupys("spsolve")))


def _spsolve_triangular(
    recorder: Recorder,
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Any:
    _require_system(recorder, "spsolve_triangular", A, b)
    if overwrite_A or overwrite_b:
        recorder.refuse("spsolve_triangular has no derivative rule for overwriting its arguments", "Leave that out.")
    sign = -1 if lower else 1
    read = recorder.step_through(triangle, (A, sign, sign * bool(unit_diagonal), None), {})
    if unit_diagonal:
        ones = recorder.call(formulas.eye, "matrix", A.shape[0], dtype=A.dtype)
        read = recorder.step_through(formulas.add, (read, ones), {})
    solvers = [functools.partial(_cupys("spsolve_triangular"), lower=each) for each in (lower, not lower)]
    return _solution(recorder, read, b, *_both_ways(recorder, read, b, *solvers))


def options_in_cupy(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """SciPy has renamed the tolerance of minres, and CuPy has not."""
    is_old = "rtol" in options and "rtol" not in inspect.signature(_cupys(name)).parameters
    return {"tol" if key == "rtol" and is_old else key: value for key, value in options.items()}


def _iterated(name: str, recorder: Recorder, A: Any, b: Any, *args: Any, **kwargs: Any) -> tuple[Any, int]:
    recording, solver = recorder.recording, _cupys(name)
    if type(A) is Arrays.device:
        A = recorder.step_through(formulas.constructed, ("csr_matrix", recording.reaches(A), A), {})
    _require_system(recorder, name, A, b)
    try:
        options = inspect.signature(solver).bind(A, b, *args, **options_in_cupy(name, kwargs)).arguments
    except TypeError as error:
        recorder.refuse(f"CuPy's {name} does not take these arguments ({error})", ADVICE)
    if recording.holds(options.get("shift")) or options.get("shift"):
        recorder.refuse("minres has no derivative rule for `shift`", "Subtract it from the matrix.")
    dtype = np.result_type(A.dtype, b.dtype)
    options |= {"A": _constant(recorder, A, dtype), "b": b.astype(dtype)}
    if family_of(options.get("M")):
        options["M"] = _constant(recorder, options["M"], dtype)
    with callbacks.watching(recorder, options.get("callback")):
        x, info = callbacks.plainly(recorder, solver, **options)
        x = x.astype(dtype).ravel()
    if info:
        callbacks.spoil(recorder, [x], UNSOLVED, "Check the matrix, and the solver's tolerance.")
        return x, info
    b = recorder.call(np.ravel, b)
    return _solution(recorder, A, b, *_both_ways(recorder, A, b, _cupys("spsolve"), _cupys("spsolve")), x), info


class DeviceFactors(Factors):
    def solve(self, rhs: Any, trans: str = "N") -> Any:
        """A function of its own, since a rule is found by its function."""
        return self._factors.solve(rhs, trans)


def _splu(recorder: Recorder, A: Any, *args: Any, **kwargs: Any) -> Factors:
    if not family_of(A):
        recorder.refuse("on a GPU splu has a derivative rule only for a sparse matrix", ADVICE)
    matrix = recorder.step_through(asformat, (A, None, True), {})
    return DeviceFactors(_cupys("splu")(_constant(recorder, A, A.dtype), *args, **kwargs), matrix)


def _solve_factorised(recorder: Recorder, lu: Any, rhs: Any, trans: str = "N") -> Any:
    factors, A = factors_and_matrix(lu)
    _require_system(recorder, "SuperLU.solve", factors.L, rhs)
    for name in {"T": ["transpose"], "H": ["getH"]}.get(trans, []) if A is not None else []:
        A = recorder.step_through(formulas.METHODS[name], (A,), {})

    def solve(side: Any, how: str) -> Any:
        if side.dtype.kind == "c" != factors.L.dtype.kind:
            return solve(side.real, how) + 1j * solve(side.imag, how)
        return factors.solve(side, how)

    def backwards(side: Any) -> Any:
        return solve(side.conj(), "N").conj() if trans == "T" else solve(side, "H" if trans == "N" else "N")

    return _solution(recorder, A, rhs, functools.partial(solve, how=trans), backwards)


SOLVERS: dict[str, Callable[..., Any]] = {
    "spsolve": _spsolve,
    "spsolve_triangular": _spsolve_triangular,
    "splu": _splu,
    "factorized": lambda recorder, A: _splu(recorder, A).solve,
    "solve": _solve_factorised,
    **{name: functools.partial(_iterated, name) for name in ("cg", "cgs", "bicgstab", "gmres", "minres")},
}
"""By name. Each gets the recorder, and then the arguments of a call that reaches a derivative."""
OF_FACTORS: dict[Any, Callable[..., Any]] = {DeviceFactors.solve: _solve_factorised}
OF_FACTORS |= dict.fromkeys(TRIANGLES, NO_TRIANGLES)
recorded(DeviceFactors.solve)(_solve_factorised)
