"""Products of vectors, matrices and tensors."""

import math
import operator
from typing import Any

import numpy as np

from s2sad.registry import METHODS, Aliasing, OneOf, composite, helper, helper_if_rank_unknown, multilinear, view
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import example_of_shape, unbroadcast
from s2sad.templates.positions import as_ndarray, is_fixed, tiny
from s2sad.templates.shapes import with_leading_axes

METHODS.update(dot=np.dot)


@helper_if_rank_unknown
def matmul_left(dy: Array, a: Array, b: Array) -> Array:
    """The transpose of a @ b as a function of a."""
    if b.ndim == 1:
        return dy * b if a.ndim == 1 else dy[..., None] * b
    if b.ndim == 2:
        return b @ dy if a.ndim == 1 else dy @ b.T
    return unbroadcast((b @ dy[..., None])[..., 0] if a.ndim == 1 else dy @ b.mT, a.shape)


@helper_if_rank_unknown
def matmul_right(dy: Array, a: Array, b: Array) -> Array:
    """The transpose of a @ b as a function of b."""
    if a.ndim == 1:
        return dy * a if b.ndim == 1 else a[:, None] * dy[..., None, :]
    if a.ndim == 2 and b.ndim <= 2:
        return a.T @ dy
    return unbroadcast((a.mT @ dy[..., None])[..., 0] if b.ndim == 1 else a.mT @ dy, b.shape)


@multilinear(matmul_left, wrt=("d", "b"), inert=("a",))
def matmul_left_adjoint(d: Array, a: Array, b: Array, *, dy: Array) -> Any:
    return dy @ b, matmul_right(d, dy, b)


@multilinear(matmul_right, wrt=("d", "a"), inert=("b",))
def matmul_right_adjoint(d: Array, a: Array, b: Array, *, dy: Array) -> Any:
    return a @ dy, matmul_left(d, a, dy)


@multilinear(np.matmul, operator.matmul)
def matmul(a: Array, b: Array, /, *, dy: Array) -> Array:
    return matmul_left(dy, a, b), matmul_right(dy, a, b)


@helper
def dot_left(d: Array, a: Array, b: Array) -> Array:
    """The transpose of np.dot(a, b) as a function of a."""
    if np.ndim(a) == 0 or np.ndim(b) == 0 or a.ndim == b.ndim == 1:
        return unbroadcast(d * b, np.shape(a))
    return np.tensordot(d, np.moveaxis(b, max(b.ndim - 2, 0), -1), b.ndim - 1)


@helper
def dot_right(d: Array, a: Array, b: Array) -> Array:
    """The transpose of np.dot(a, b) as a function of b."""
    if np.ndim(a) == 0 or np.ndim(b) == 0 or a.ndim == b.ndim == 1:
        return unbroadcast(d * a, np.shape(b))
    return np.moveaxis(np.tensordot(np.moveaxis(a, -1, 0), d, a.ndim - 1), 0, max(b.ndim - 2, 0))


@multilinear(dot_left, wrt=("d", "b"), inert=("a",))
def dot_left_adjoint(d: Array, a: Array, b: Array, *, dy: Array) -> Any:
    return np.dot(dy, b), dot_right(d, dy, b)


@multilinear(dot_right, wrt=("d", "a"), inert=("b",))
def dot_right_adjoint(d: Array, a: Array, b: Array, *, dy: Array) -> Any:
    return np.dot(a, dy), dot_left(d, a, dy)


def has_unknown_rank(a: Any, b: Any) -> bool:
    """The composite would then print a branch for each rank."""
    return any(hasattr(each, "kind") and each.kind.numeric and each.kind.ndim is None for each in (a, b))


@multilinear(np.dot, when=has_unknown_rank)
def dot_of_any_ranks(a: Array, b: Array, *, dy: Array) -> Array:
    return dot_left(dy, a, b), dot_right(dy, a, b)


@composite(np.dot)
def dot(a: Array, b: Array) -> Array:
    if np.ndim(b) == 0 or np.ndim(a) == 0:
        return np.multiply(as_ndarray(a), as_ndarray(b))
    return np.matmul(a, b) if np.ndim(b) <= 2 else np.tensordot(a, np.moveaxis(b, -2, 0), 1)


@composite(np.inner)
def inner(a: Array, b: Array, /) -> Array:
    return np.dot(a, b) if np.ndim(a) == 0 or np.ndim(b) < 2 else np.dot(a, np.matrix_transpose(b))


@composite(np.outer)
def outer(a: Array, b: Array) -> Array:
    return np.ravel(a)[:, None] * np.ravel(b)


def conjugated(a: Array) -> Array:
    return np.conjugate(a) if np.iscomplexobj(a) else a


@composite(np.vdot)
def vdot(a: Array, b: Array, /) -> Array:
    return np.matmul(conjugated(np.ravel(a)), np.ravel(b))


@composite(np.vecdot)
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, keepdims: bool = False) -> Array:
    x1, x2 = as_ndarray(x1), as_ndarray(x2)
    if axis != -1:
        x1, x2 = np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1)
    products = np.matmul(conjugated(x1)[..., None, :], x2[..., None])
    return np.moveaxis(products[..., 0], -1, axis) if keepdims else products[..., 0, 0][()]


if hasattr(np, "matvec"):

    @composite(np.matvec)
    def matvec(x1: Array, x2: Array, /) -> Array:
        return np.matmul(x1, x2) if np.ndim(x2) == 1 else np.matmul(x1, as_ndarray(x2)[..., None])[..., 0]

    @composite(np.vecmat)
    def vecmat(x1: Array, x2: Array, /) -> Array:
        return np.matmul(conjugated(as_ndarray(x1))[..., None, :], x2)[..., 0, :]


@composite(np.kron)
def kron(a: Array, b: Array) -> Array:
    ndim = max(np.ndim(a), np.ndim(b))
    a, b = with_leading_axes(as_ndarray(a), ndim), with_leading_axes(as_ndarray(b), ndim)
    blocks = np.expand_dims(a, tuple(range(1, 2 * ndim, 2))) * np.expand_dims(b, tuple(range(0, 2 * ndim, 2)))
    return np.reshape(blocks, tuple(m * n for m, n in zip(a.shape, b.shape, strict=True)))


@helper
def as_matrix(a: Array, row_axes: int) -> Array:
    shape = np.shape(a)
    return np.reshape(a, (math.prod(shape[:row_axes]), math.prod(shape[row_axes:])))


@view(as_matrix, aliasing=Aliasing.SOMETIMES, by_layout=True, example=lambda a, row_axes: tiny(a, 2))
def as_matrix_adjoint(a: Array, row_axes: int, *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a))


@composite(np.tensordot, when=lambda axes=2, **others: not is_count(axes))
def tensordot_by_axes(a: Array, b: Array, axes: Any = 2) -> Array:
    left, right = axes
    count = 1 if np.isscalar(left) else len(left)
    last, first = tuple(range(-count, 0)), tuple(range(count))
    return np.tensordot(np.moveaxis(as_ndarray(a), left, last), np.moveaxis(as_ndarray(b), right, first), count)


def is_count(axes: Any) -> bool:
    return is_fixed(axes) or bool(getattr(getattr(axes, "kind", None), "integer", False))


def example_of_tensordot(a: Array, b: Array, axes: int = 2) -> Array:
    return np.tensordot(tiny(a), tiny(b), axes)


def example_of_any_count(a: Array, b: Array, axes: int) -> OneOf:
    return OneOf(*(example_of_tensordot(a, b, count) for count in range(min(np.ndim(a), np.ndim(b)) + 1)))


@multilinear(np.tensordot, example=example_of_any_count)
@multilinear(np.tensordot, example=example_of_tensordot, when=lambda axes=2, **others: is_fixed(axes))
def tensordot(a: Array, b: Array, axes: int = 2, *, dy: Array) -> Any:
    free = np.ndim(a) - axes
    d = as_matrix(dy, free)
    return np.reshape(d @ as_matrix(b, axes).T, np.shape(a)), np.reshape(as_matrix(a, free).T @ d, np.shape(b))


@helper
def cross_left(d: Array, b: Array, shape: Shape) -> Array:
    """The transpose of np.cross(a, b) as a function of a, which has this shape. Vectors may lie in the plane."""
    if shape[-1] == b.shape[-1] == 2:
        return unbroadcast(np.stack([d * b[..., 1], -d * b[..., 0]], -1), shape)
    if b.shape[-1] == 2:
        b = np.concatenate([b, np.zeros_like(b[..., :1])], -1)
    return unbroadcast(np.cross(b, d)[..., : shape[-1]], shape)


@multilinear(cross_left, example=lambda d, b, shape: example_of_shape(tiny(d) * tiny(b), shape))
def cross_left_adjoint(d: Array, b: Array, shape: Shape, *, dy: Array) -> Any:
    return np.cross(dy, b), -cross_left(d, dy, b.shape)


def example_of_cross(a: Array, b: Array) -> OneOf:
    """The product of two vectors in the plane is a number."""
    product = tiny(a) * tiny(b)
    return OneOf(product, product[..., 0])


@multilinear(np.cross, example=example_of_cross)
def cross(a: Array, b: Array, *, dy: Array) -> Any:
    return cross_left(dy, b, a.shape), -cross_left(dy, a, b.shape)


@composite(np.cross)
def cross_along_axes(a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(as_ndarray(a), axisa, -1), np.moveaxis(as_ndarray(b), axisb, -1)
    product = np.cross(a, b)
    return product if a.shape[-1] == b.shape[-1] == 2 else np.moveaxis(product, -1, axisc)
