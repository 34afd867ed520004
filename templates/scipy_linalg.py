"""Linear systems, inverses and determinants in scipy.linalg."""

from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import OneOf, composite, constant, general, helper
from s2sad.templates import Array
from s2sad.templates import linalg as numpy_linalg
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.least_squares import least_squares_tangent, pseudoinverse_tangent
from s2sad.templates.linalg import residual_tangent
from s2sad.templates.matrices import as_columns, as_tuple, dagger, from_columns, half_of, hermitian_from
from s2sad.templates.overwriting import never_overwrite
from s2sad.templates.singular_values import singular_values_tangent
from s2sad.templates.squares import MAGNITUDES

never_overwrite(scipy.linalg.solve, scipy.linalg.solve_triangular, scipy.linalg.cho_solve, scipy.linalg.lu_solve)
never_overwrite(scipy.linalg.inv, scipy.linalg.det, scipy.linalg.lstsq)
constant(scipy.linalg.bandwidth, scipy.linalg.issymmetric, scipy.linalg.ishermitian)
MAGNITUDES.add(scipy.linalg.norm)

HERMITIAN = ("her", "hermitian", "pos", "positive definite")
SYMMETRIC = ("sym", "symmetric")
PATTERNS = ("diagonal", "tridiagonal", "upper triangular", "lower triangular")
STRUCTURES = (None, "gen", "general", "banded", *HERMITIAN, *SYMMETRIC, *PATTERNS)


def has_known_structure(assume_a: Any = None, **others: Any) -> bool:
    return assume_a in STRUCTURES


def within_pattern(a: Array, assume_a: str | None) -> Array:
    if assume_a == "diagonal":
        return np.triu(np.tril(a))
    if assume_a == "tridiagonal":
        return np.triu(np.tril(a, 1), -1)
    return np.triu(a) if assume_a == "upper triangular" else np.tril(a) if assume_a == "lower triangular" else a


def as_assumed(a: Array, assume_a: str | None, lower: bool) -> Array:
    """The matrix that a solver sees, when it reads only what its structure needs."""
    if assume_a in HERMITIAN:
        return hermitian_from(a, lower)
    if assume_a in SYMMETRIC:
        half = half_of(a, lower)
        return half + half.mT
    return within_pattern(a, assume_a)


def as_assumed_adjoint(d: Array, assume_a: str | None, lower: bool) -> Array:
    if assume_a in HERMITIAN or assume_a in SYMMETRIC:
        return half_of(d + (dagger(d) if assume_a in HERMITIAN else d.mT), lower)
    return within_pattern(d, assume_a)


def rank_of(operand: Any) -> int | None:
    """The rank of an argument that a `when` test is given, if it is known."""
    return 0 if np.isscalar(operand) else getattr(getattr(operand, "kind", None), "ndim", None)


@composite(scipy.linalg.solve, when=lambda a, **others: rank_of(a) in (0, 1))
def solve_one_equation(a: Array, b: Array, **options: Any) -> Array:
    return scipy.linalg.solve(np.atleast_2d(a), np.atleast_1d(b), **options)


def is_one_number(a: Array) -> bool:
    """SciPy divides by such a matrix, however many rows the right-hand side has."""
    return bool(np.size(a) == 1)


def solve_adjoint(
    a: Array,
    b: Array,
    lower: bool = False,
    *,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
    y: Array,
    dy: Array,
) -> Array:
    if assume_a in HERMITIAN and not transposed:
        db = scipy.linalg.solve(a, as_columns(dy, b), lower, check_finite=False, assume_a=assume_a)
    else:
        matrix = as_assumed(a, assume_a, lower)
        db = scipy.linalg.solve(
            np.conjugate(matrix if transposed else matrix.mT), as_columns(dy, b), check_finite=False
        )
    da = -db * np.conjugate(as_columns(y, b)) if is_one_number(a) else -db @ dagger(as_columns(y, b))
    da = as_assumed_adjoint(da.mT if transposed else da, assume_a, lower)
    return unbroadcast(da, a.shape), unbroadcast(from_columns(db, b), b.shape)


@general(scipy.linalg.solve, wrt=("a", "b"), when=has_known_structure, adjoint=solve_adjoint)
def solve(
    a: Array,
    b: Array,
    lower: bool = False,
    *,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
    y: Array,
    da: Array = None,
    db: Array = None,
) -> Array:
    if da is not None:
        da = as_assumed(da, assume_a, lower).mT if transposed else as_assumed(da, assume_a, lower)
    if da is not None and is_one_number(a):
        change = -da * as_columns(y, b) if db is None else as_columns(db, b) - da * as_columns(y, b)
    else:
        change = residual_tangent(da, db, y, b)
    if transposed:
        return from_columns(scipy.linalg.solve(as_assumed(a, assume_a, lower).mT, change, check_finite=False), b)
    if assume_a is None:
        return from_columns(scipy.linalg.solve(a, change, lower, check_finite=False), b)
    return from_columns(scipy.linalg.solve(a, change, lower, check_finite=False, assume_a=assume_a), b)


def triangle(a: Array, lower: bool, unit_diagonal: bool) -> Array:
    if unit_diagonal:
        return np.tril(a, -1) if lower else np.triu(a, 1)
    return np.tril(a) if lower else np.triu(a)


def is_plain(trans: Any) -> bool:
    return trans == "N" if isinstance(trans, str) else bool(trans == 0)


def is_transposed(trans: Any) -> bool:
    return trans == "T" if isinstance(trans, str) else bool(trans == 1)


def applied(a: Array, trans: Any) -> Array:
    return a if is_plain(trans) else a.mT if is_transposed(trans) else dagger(a)


def solve_triangular_adjoint(
    a: Array,
    b: Array,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check_finite: bool = True,
    y: Array,
    dy: Array,
) -> Array:
    matrix = np.conjugate(a) if is_transposed(trans) else a
    opposite = 2 if is_plain(trans) else 0
    db = scipy.linalg.solve_triangular(matrix, as_columns(dy, b), opposite, lower, unit_diagonal, check_finite=False)
    da = triangle(applied(-db @ dagger(as_columns(y, b)), trans), lower, unit_diagonal)
    return unbroadcast(da, a.shape), unbroadcast(from_columns(db, b), b.shape)


@general(scipy.linalg.solve_triangular, wrt=("a", "b"), adjoint=solve_triangular_adjoint)
def solve_triangular(
    a: Array,
    b: Array,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check_finite: bool = True,
    y: Array,
    da: Array = None,
    db: Array = None,
) -> Array:
    change = residual_tangent(None if da is None else applied(triangle(da, lower, unit_diagonal), trans), db, y, b)
    return from_columns(scipy.linalg.solve_triangular(a, change, trans, lower, unit_diagonal, check_finite=False), b)


@composite(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Any, b: Array, *, check_finite: bool = True) -> Array:
    (c, lower), b = c_and_lower, np.asarray(b)
    x = b if np.ndim(c) == 2 else as_columns(b, b)
    x = scipy.linalg.solve_triangular(c, x, 0 if lower else 2, lower, check_finite=check_finite)
    x = scipy.linalg.solve_triangular(c, x, 2 if lower else 0, lower, check_finite=False)
    return x if np.ndim(c) == 2 else from_columns(x, b)


@helper
def row_order(pivots: Array, rows: int) -> Array:
    """The permutation that LAPACK's row swaps amount to, as a column."""
    order = np.empty((*pivots.shape[:-1], rows), int)
    for stack in np.ndindex(pivots.shape[:-1]):
        each = list(range(rows))
        for i, j in enumerate(pivots[stack].tolist()):
            each[i], each[j] = each[j], each[i]
        order[stack] = each
    return order[..., None]


constant(row_order, example=lambda pivots, rows: np.zeros((*pivots.shape, 1), int))


def rows_taken(x: Array, order: Array) -> Array:
    if order.ndim == 2:
        return x[..., order[:, 0], :]
    stack = np.broadcast_shapes(x.shape[:-2], order.shape[:-2])
    return np.take_along_axis(
        np.broadcast_to(x, stack + x.shape[-2:]), np.broadcast_to(order, stack + order.shape[-2:]), -2
    )


@composite(scipy.linalg.lu_solve)
def lu_solve(lu_and_piv: Any, b: Array, trans: int = 0, *, check_finite: bool = True) -> Array:
    (lu, pivots), b = lu_and_piv, np.asarray(b)
    order, x = row_order(pivots, np.shape(lu)[-1]), as_columns(b, b)
    if trans == 0:
        x = scipy.linalg.solve_triangular(lu, rows_taken(x, order), 0, True, True, check_finite=check_finite)
        return from_columns(scipy.linalg.solve_triangular(lu, x, check_finite=False), b)
    x = scipy.linalg.solve_triangular(lu, x, trans, check_finite=check_finite)
    x = scipy.linalg.solve_triangular(lu, x, trans, True, True, check_finite=False)
    return from_columns(rows_taken(x, np.argsort(order, -2)), b)


def is_inverted_as_assumed(assume_a: Any = None, **others: Any) -> bool:
    """For a diagonal matrix SciPy copies the other entries into the result."""
    return assume_a in STRUCTURES and assume_a != "diagonal"


@general(scipy.linalg.inv, when=is_inverted_as_assumed)
def inv(
    a: Array, *, check_finite: bool = True, assume_a: str | None = None, lower: bool = False, y: Array, da: Array
) -> Array:
    return -(y @ as_assumed(da, assume_a, lower) @ y)


def example_of_det(a: Array, **options: Any) -> Array:
    return scipy.linalg.det(np.ones((2,) * a.ndim, a.dtype))


@general(scipy.linalg.det, example=example_of_det)
def det(a: Array, *, check_finite: bool = True, y: Array, da: Array) -> Array:
    return np.reshape(numpy_linalg.det(a, da=da), np.shape(y)) if a.ndim > 2 else numpy_linalg.det(a, da=da)


@general(scipy.linalg.pinv, inert=("atol", "rtol"), example=as_tuple(scipy.linalg.pinv))
def pinv(
    a: Array,
    *,
    atol: Any = None,
    rtol: Any = None,
    return_rank: bool = False,
    check_finite: bool = True,
    y: Any,
    da: Array,
) -> Any:
    return (pseudoinverse_tangent(a, y[0], da), 0.0) if return_rank else pseudoinverse_tangent(a, y, da)


@general(scipy.linalg.pinvh, inert=("atol", "rtol"), example=as_tuple(scipy.linalg.pinvh))
def pinvh(
    a: Array,
    atol: Any = None,
    rtol: Any = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
    *,
    y: Any,
    da: Array,
) -> Any:
    change = pseudoinverse_tangent(hermitian_from(a, lower), y[0] if return_rank else y, hermitian_from(da, lower))
    return (change, 0.0) if return_rank else change


def example_of_lstsq(a: Array, b: Array, *args: Any, **options: Any) -> OneOf:
    """The residue of a vector is a scalar, or else an empty array."""
    shapes = ((2, 1), (1, 2))
    systems = [(np.ones(shape, a.dtype), np.ones(shape[:1] + b.shape[1:], b.dtype)) for shape in shapes]
    return OneOf(*(scipy.linalg.lstsq(*system, *args, **options) for system in systems))


def is_one_system(a: Any, **others: Any) -> bool:
    return rank_of(a) in (2, None)


@general(scipy.linalg.lstsq, wrt=("a", "b"), inert=("cond",), when=is_one_system, example=example_of_lstsq)
def lstsq(
    a: Array,
    b: Array,
    cond: Any = None,
    *,
    check_finite: bool = True,
    lapack_driver: str | None = None,
    y: Any,
    da: Array = None,
    db: Array = None,
) -> Any:
    x, residues, rank, s = y
    dx, dresidues = least_squares_tangent(a, b, x, rank, da, db)
    ds = 0.0 if s is None else np.zeros_like(s) if da is None else singular_values_tangent(a, s, da)
    return dx, np.reshape(dresidues[: np.size(residues)], np.shape(residues)), 0.0, ds


@composite(scipy.linalg.norm)
def norm(a: Array, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True) -> Array:
    if check_finite and not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    if ord is None and axis is None and not keepdims:
        return np.linalg.norm(a)
    return np.linalg.norm(a, ord, axis, keepdims)
