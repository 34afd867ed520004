"""Linear systems, inverses, determinants and powers of matrices."""

import contextlib
from typing import Any

import numpy as np

from s2sad.registry import composite, constant, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.broadcast import chain, unbroadcast
from s2sad.templates.checks import NotDifferentiable, namespace
from s2sad.templates.guards import may_hold
from s2sad.templates.matrices import as_columns, dagger, from_columns

constant(np.linalg.matrix_rank)


def residual_tangent(da: Array, db: Array, x: Array, b: Array) -> Array:
    """db - da @ x as a matrix, where either tangent may be None."""
    if da is None:
        return as_columns(db, b)
    return -(da @ as_columns(x, b)) if db is None else as_columns(db, b) - da @ as_columns(x, b)


def solve_adjoint(a: Array, b: Array, *, y: Array, dy: Array) -> Array:
    if a.ndim == 2 and b.ndim <= 2:
        db = np.linalg.solve(np.conjugate(a).T, dy)
        return -db[:, None] * np.conjugate(y) if b.ndim == 1 else -db @ np.conjugate(y).T, db
    db = np.linalg.solve(dagger(a), as_columns(dy, b))
    return unbroadcast(-db @ dagger(as_columns(y, b)), a.shape), unbroadcast(from_columns(db, b), b.shape)


@general(np.linalg.solve, wrt=("a", "b"), adjoint=solve_adjoint)
def solve(a: Array, b: Array, *, y: Array, da: Array = None, db: Array = None) -> Array:
    return from_columns(np.linalg.solve(a, residual_tangent(da, db, y, b)), b)


@helper
def inverse_of_regular(a: Array) -> Array:
    """The inverse, for a derivative that does not exist without one."""
    with contextlib.suppress(np.linalg.LinAlgError):
        if namespace(a) is np or np.linalg.slogdet(a)[0].all():  # CuPy does not raise.
            return np.linalg.inv(a)
    raise NotDifferentiable("this has no derivative at a singular matrix")


def inv_adjoint(a: Array, *, y: Array, dy: Array) -> Array:
    inverse = dagger(y)
    return -(inverse @ dy @ inverse)


@general(np.linalg.inv, inverse_of_regular, adjoint=inv_adjoint)
def inv(a: Array, *, y: Array, da: Array) -> Array:
    return -(y @ da @ y)


@helper
def products_of_others(s: Array) -> Array:
    """For each element, the product of the others along the last axis."""
    before, after = np.ones_like(s), np.ones_like(s)
    before[..., 1:] = np.cumprod(s[..., :-1], axis=-1)
    after[..., :-1] = np.cumprod(s[..., :0:-1], axis=-1)[..., ::-1]
    return before * after


@helper
def cofactors(a: Array) -> Array:
    """det(a) * inv(a).T, which stays finite where a is singular."""
    determinant = np.linalg.det(a) if a.ndim == 2 else np.linalg.det(a)[..., None, None]
    vanishes = abs(determinant) < np.finfo(determinant.dtype).tiny
    if not may_hold(vanishes):
        return determinant * np.linalg.inv(a).mT
    identity = namespace(a).eye(a.shape[-1], dtype=a.dtype)
    inverse = np.linalg.inv(np.where(vanishes, identity, a)).mT
    # The condition of the determinant, whatever the units. Where it is large, det and inv must round alike.
    condition = np.sum(abs(a * inverse), (-2, -1), keepdims=True)
    is_steady = condition <= a.shape[-1] * np.finfo(determinant.dtype).eps ** -0.25
    doubtful = vanishes | (np.isfinite(determinant) & ~is_steady)
    u, s, vh = np.linalg.svd(np.where(doubtful, a, identity))
    found = np.linalg.det(u @ vh)[..., None, None] * np.conjugate((u * products_of_others(s)[..., None, :]) @ vh)
    return np.where(doubtful, found, determinant * inverse)


@helper
def cofactors_tangent(da: Array, a: Array) -> Array:
    """The change in the cofactors. Unless a is far from singular, this must not divide by a singular value."""
    determinant = np.linalg.det(a)
    if a.ndim == 2 and a.size and not may_hold(abs(determinant) < np.finfo(determinant.dtype).tiny):
        inverse = np.linalg.inv(a)
        if abs(inverse).max() * abs(a).max() < 100:
            change = inverse @ da
            return determinant * (change.trace() * inverse - change @ inverse).T
    u, s, vh = np.linalg.svd(np.where(np.isfinite(a), a, 0))  # As `finite_part`, which a helper cannot call.
    s = np.where(np.isfinite(a).all(-1).all(-1, keepdims=True), s, np.nan)
    diagonal = namespace(a).eye(s.shape[-1], dtype=bool)
    minors = np.where(diagonal, 0, products_of_others(np.where(diagonal, 1, s[..., None, :])))
    rotated = u.conj().mT @ da @ vh.conj().mT
    change = diagonal * (minors @ rotated.diagonal(0, -2, -1)[..., None]) - minors * rotated.mT
    return np.linalg.det(u @ vh)[..., None, None] * (u.conj() @ change @ vh.conj())


@linear(cofactors_tangent)
def cofactors_tangent_adjoint(da: Array, a: Array, *, dy: Array) -> Array:
    return cofactors_tangent(dy, np.conjugate(a))


@general(cofactors)
def second_order_of_det(a: Array, *, da: Array) -> Array:
    return cofactors_tangent(da, a)


def det_adjoint(a: Array, *, dy: Array) -> Array:
    return chain(dy if a.ndim == 2 else dy[..., None, None], np.conjugate(cofactors(a)))


@general(np.linalg.det, adjoint=det_adjoint)
def det(a: Array, *, da: Array) -> Array:
    return np.sum(chain(da, cofactors(a)), axis=(-2, -1))


def slogdet_adjoint(a: Array, *, y: Any, dy: Any) -> Array:
    weight = np.real(dy[1]) + 1j * np.imag(np.conjugate(y[0]) * dy[0]) if np.iscomplexobj(a) else dy[1]
    return (weight if a.ndim == 2 else weight[..., None, None]) * dagger(inverse_of_regular(a))


@general(np.linalg.slogdet, adjoint=slogdet_adjoint)
def slogdet(a: Array, *, y: Any, da: Array) -> Any:
    change = np.sum(inverse_of_regular(a).mT * da, axis=(-2, -1))
    return 1j * y[0] * np.imag(change) if np.iscomplexobj(a) else np.zeros_like(y[0]), np.real(change)


@helper
def axes_moved_last(ndim: int, axes: Any) -> tuple[int, ...]:
    return (*(axis for axis in range(ndim) if axis not in axes), *axes)


constant(axes_moved_last)


@composite(np.linalg.tensorsolve)
def tensorsolve(a: Array, b: Array, axes: Any = None) -> Array:
    a = np.asarray(a) if axes is None else np.transpose(a, axes_moved_last(np.ndim(a), tuple(axes)))
    return np.linalg.solve(a.reshape(np.size(b), -1), np.ravel(b)).reshape(a.shape[np.ndim(b) :])


@composite(np.linalg.tensorinv)
def tensorinv(a: Array, ind: int = 2) -> Array:
    shape, side = np.shape(a), 1
    for length in shape[ind:]:
        side = side * length
    return np.linalg.inv(np.reshape(a, (side, -1))).reshape(shape[ind:] + shape[:ind])


@composite(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Array:
    a = np.asarray(a)
    if n == 0:
        return np.zeros_like(a) + np.eye(a.shape[-1], dtype=a.dtype)
    if n < 0:
        a, n = np.linalg.inv(a), -n
    if n == 1:
        return a
    if n == 2:
        return a @ a
    power, n = a, n - 1
    while n > 0:
        if n % 2 == 1:
            power = power @ a
        n = n // 2
        if n > 0:
            a = a @ a
    return power


@composite(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Array:
    if np.ndim(arrays[-1]) == 1:
        product = arrays[-1]
        for factor in reversed(arrays[:-1]):
            product = np.dot(factor, product)
        return product
    product = arrays[0]
    for factor in arrays[1:]:
        product = np.dot(product, factor)
    return product


@composite(np.linalg.matmul)
def matmul(x1: Array, x2: Array, /) -> Array:
    return np.matmul(x1, x2)


@composite(np.linalg.matrix_transpose)
def matrix_transpose(x: Array, /) -> Array:
    return np.matrix_transpose(x)


@composite(np.linalg.outer)
def outer(x1: Array, x2: Array, /) -> Array:
    return np.outer(x1, x2)


@composite(np.linalg.trace)
def trace(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Array:
    return np.sum(np.diagonal(x, offset, -2, -1), -1, dtype)


@composite(np.linalg.diagonal)
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return np.diagonal(x, offset, -2, -1)


@composite(np.linalg.cross)
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return np.cross(x1, x2, axis=axis)


@composite(np.linalg.tensordot)
def tensordot(x1: Array, x2: Array, /, *, axes: Any = 2) -> Array:
    return np.tensordot(x1, x2, axes)


@composite(np.linalg.vecdot)
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return np.vecdot(x1, x2, axis=axis)  # type: ignore[call-overload]
