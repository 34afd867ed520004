"""Matrix products."""

import operator

import numpy as np

from s2sad.registry import METHODS, composite, helper_if_rank_unknown, multilinear
from s2sad.templates import Array
from s2sad.templates.broadcast import unbroadcast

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


@multilinear(np.matmul, operator.matmul)
def matmul(a: Array, b: Array, /, *, dy: Array) -> Array:
    return matmul_left(dy, a, b), matmul_right(dy, a, b)


@composite(np.dot)
def dot(a: Array, b: Array) -> Array:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    if np.ndim(a) == 1 or np.ndim(b) <= 2:
        return np.matmul(a, b)
    rows = np.reshape(a, (-1, np.shape(a)[-1]))
    return np.moveaxis(rows @ b, -2, 0).reshape(np.shape(a)[:-1] + np.shape(b)[:-2] + np.shape(b)[-1:])


@composite(np.outer)
def outer(a: Array, b: Array) -> Array:
    return np.ravel(a)[:, None] * np.ravel(b)
