"""scipy.sparse.linalg: linear systems. Where A x = b, dx = A^-1 (db - dA x), which takes one sparse factorisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates.scipy_sparse import define
from s2sad.templates.scipy_sparse_arithmetic import matrix_product
from s2sad.templates.scipy_sparse_entries import Entries, Flow, deliver, entries_of, follow, is_operand, whole
from s2sad.templates.scipy_sparse_factors import Factors, factors_and_matrix

ITERATIVE = ("cg", "cgs", "bicg", "bicgstab", "gmres", "lgmres", "minres", "qmr", "gcrotmk", "tfqmr")
WITHOUT_RULE = (
    "eigs",
    "eigsh",
    "svds",
    "lobpcg",
    "lsqr",
    "lsmr",
    "expm_multiply",
    "expm",
    "inv",
    "spilu",
    "onenormest",
)
UNSOLVED = "the linear system is singular or its solver did not converge, so the result has no derivative"
ADVICE = "Check the matrix, and the solver's tolerance."
TRANSPOSED = {"N": "T", "T": "N"}


@dataclass(frozen=True)
class Inverse:
    factors: Any
    is_complex: bool
    dtype: Any
    trans: str = "N"

    @property
    def shape(self) -> tuple[int, int]:
        return self.factors.shape  # type: ignore[no-any-return]

    @property
    def T(self) -> "Inverse":
        return Inverse(self.factors, self.is_complex, self.dtype, TRANSPOSED[self.trans])

    def __matmul__(self, b: Array) -> Array:
        if np.iscomplexobj(b) and not self.is_complex:
            return self @ b.real + 1j * (self @ b.imag)
        return self.factors.solve(b.astype(self.dtype), self.trans)


def inverse_of(factors: Any, trans: str = "N") -> Inverse:
    dtype = factors.solve(np.zeros((factors.shape[0], 1), bool)).dtype
    return Inverse(factors, dtype.kind == "c", dtype, trans)


def factorised(a: Entries) -> Inverse | None:
    used = a.values != 0
    values = a.values[used].astype(np.result_type(a.values, float))
    try:
        return inverse_of(linalg.splu(sparse.csc_array((values, np.divmod(a.keys[used], a.shape[1])), a.shape)))
    except RuntimeError:  # singular
        return None


def solution(recorder: Recorder, a: Entries | None, inverse: Inverse | None, b: Entries, x: Array) -> Array:
    """Give x its derivative. `a` is None for a constant matrix."""
    if inverse is None or not np.all(np.isfinite(x)):
        return callbacks.undefined(recorder, x, UNSOLVED, ADVICE)
    x = np.array(x)
    flows = [whole(b)]
    if a is not None:
        flows.append(matrix_product(a, Entries(x.shape, np.arange(x.size), -x.ravel()))[0])
    return callbacks.carry(recorder, x, [(inverse, deliver(recorder, np.zeros(x.shape, x.dtype), flows))])


def solved(recorder: Recorder, solver: Any, A: Any, b: Any) -> tuple[Entries, Entries, Any]:
    """The entries of the system, and the result of SciPy's solver, which may tidy the matrix in place."""
    if not is_operand(A):
        recorder.refuse("this solver has a derivative rule only for a matrix, not for an operator", "Give it a matrix.")
    a, right = entries_of(recorder, A), entries_of(recorder, b)
    (result,) = follow(recorder, lambda: [solver()], [each for each in (A, b) if sparse.issparse(each)], list)
    return a, right, result


@recorded(linalg.spsolve)
def spsolve(recorder: Recorder, A: Any, b: Any, *args: Any, **kwargs: Any) -> Array:
    a, right, x = solved(recorder, lambda: linalg.spsolve(A, b, *args, **kwargs), A, b)
    if sparse.issparse(x):
        recorder.refuse(
            "spsolve has no derivative rule for a sparse solution", "Give the right-hand sides as an array."
        )
    return solution(recorder, a, factorised(a), right, x)


@recorded(linalg.spsolve_triangular)
def spsolve_triangular(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Array:
    given = callbacks.arguments_of(linalg.spsolve_triangular, args, kwargs)
    if given["overwrite_A"] or given["overwrite_b"]:
        recorder.refuse("spsolve_triangular has no derivative rule for overwriting its arguments", "Leave that out.")
    a, right, x = solved(recorder, lambda: linalg.spsolve_triangular(*args, **kwargs), given["A"], given["b"])
    rows, columns = np.divmod(a.keys, a.shape[1])
    if np.any(a.values[columns > rows if given["lower"] else columns < rows]):
        recorder.refuse("spsolve_triangular is given a matrix that is not triangular", "Apply tril or triu first.")
    used = np.flatnonzero(
        (columns < rows if given["lower"] else columns > rows) | (rows == columns) & (not given["unit_diagonal"])
    )
    ones = np.arange(a.shape[0] * bool(given["unit_diagonal"])) * (a.shape[0] + 1)
    values = np.append(a.values[used], np.ones(ones.size))
    values = deliver(recorder, values, [Flow(np.arange(used.size), a.values, used)])
    a = Entries(a.shape, np.append(a.keys[used], ones), values)
    return solution(recorder, a, factorised(a), right, x)


def iterated(solver: Any, recorder: Recorder, A: Any, b: Any, *args: Any, **kwargs: Any) -> tuple[Array, int]:
    if kwargs.get("shift") or recorder.recording.holds(kwargs.get("shift")):
        recorder.refuse("minres has no derivative rule for `shift`", "Subtract it from the matrix.")
    with callbacks.watching(recorder, kwargs.get("callback")):
        a, right, (x, info) = solved(recorder, lambda: solver(A, b, *args, **kwargs), A, b)
    return solution(recorder, a, None if info else factorised(a), right, x), info


@recorded(linalg.splu)
def splu(recorder: Recorder, A: Any, *args: Any, **kwargs: Any) -> Factors:
    a, _, factors = solved(recorder, lambda: linalg.splu(A, *args, **kwargs), A, 0.0)
    return Factors(factors, a)


@recorded(linalg.factorized)
def factorized(recorder: Recorder, A: Any) -> Any:
    return splu(recorder, recorder.call(sparse.csc_array, A)).solve


@recorded(Factors.solve, linalg.SuperLU.solve)
def solve_factorised(recorder: Recorder, lu: Any, rhs: Array, trans: str = "N") -> Array:
    factors, a = factors_and_matrix(lu)
    inverse = inverse_of(factors, "N" if trans == "N" else "T")
    if trans == "H" and inverse.is_complex:
        recorder.refuse("SuperLU.solve has no derivative rule for trans='H'", "Use trans='T' on the conjugates.")
    if a is not None and trans != "N":
        a = a._replace(keys=a.keys % a.shape[0] * a.shape[0] + a.keys // a.shape[0])
    return solution(recorder, a, inverse, entries_of(recorder, rhs), factors.solve(rhs, trans))


define([getattr(linalg, name) for name in ITERATIVE], iterated)
for name in WITHOUT_RULE:
    advice = "Use spsolve, or the dense function of scipy.linalg on `toarray()`."
    recorded(getattr(linalg, name))(callbacks.Refusal(f"scipy.sparse.linalg.{name}", advice))
