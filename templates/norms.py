"""Norms of vectors and matrices, and condition numbers. Only the Euclidean norm is a primitive."""

from typing import Any

import numpy as np

from s2sad.registry import composite, general
from s2sad.templates import Array, Axes
from s2sad.templates.broadcast import chain, with_axes_kept
from s2sad.templates.buffers import promoted


def euclidean_adjoint(
    x: Array, ord: None = None, axis: Axes = None, keepdims: bool = False, *, y: Array, dy: Array
) -> Array:
    return chain(with_axes_kept(chain(dy, 1 / y), axis, keepdims), x)


@general(np.linalg.norm, when=lambda ord=None, **others: ord is None, adjoint=euclidean_adjoint)
def euclidean(x: Array, ord: None = None, axis: Axes = None, keepdims: bool = False, *, y: Array, dx: Array) -> Array:
    return chain(np.sum(np.real(np.conjugate(x) * dx), axis, keepdims=keepdims), 1 / y)


def euclidean_norm(x: Array, axis: Axes, keepdims: bool) -> Array:
    if keepdims:
        return np.linalg.norm(x, axis=axis, keepdims=True)
    return np.linalg.norm(x) if axis is None else np.linalg.norm(x, axis=axis)


def norm_of_vectors(x: Array, ord: Any, axis: Axes, keepdims: bool) -> Array:
    # A float order may itself be differentiated, so it takes no short cut at 1 or 2.
    if isinstance(ord, int) and ord == 2 and (not isinstance(axis, tuple) or len(axis) <= 2):
        return euclidean_norm(x, axis, keepdims)
    sizes = np.abs(x)
    if isinstance(ord, int) and ord == 1:
        return np.sum(sizes, axis, keepdims=keepdims)
    if ord == np.inf:
        return np.max(sizes, axis, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(sizes, axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(sizes != 0, axis, sizes.dtype, keepdims=keepdims)
    return np.sum(sizes**ord, axis, keepdims=keepdims) ** (1 / ord)


def norm_of_matrices(x: Array, ord: Any, axis: Any, keepdims: bool) -> Array:
    if ord in ("fro", "f"):
        return euclidean_norm(x, axis, keepdims)
    x = x if axis is None else np.moveaxis(x, axis, (-2, -1))
    if ord == "nuc":
        result = np.sum(np.linalg.svdvals(x), -1)
    else:
        if ord == 2 or ord == -2:
            sizes = np.linalg.svdvals(x)
        elif ord == 1 or ord == -1:
            sizes = np.sum(np.abs(x), -2)
        elif ord == np.inf or ord == -np.inf:
            sizes = np.sum(np.abs(x), -1)
        else:
            raise ValueError("Invalid norm order for matrices.")
        result = np.max(sizes, -1) if ord > 0 else np.min(sizes, -1)
    return np.expand_dims(result, (0, 1) if axis is None else axis) if keepdims else result


@composite(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    x = promoted(np.asarray(x))
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if count == 2:
        return norm_of_matrices(x, ord, axis, keepdims)
    if count != 1:
        raise ValueError("Improper number of dimensions to norm.")
    if isinstance(ord, str):
        raise ValueError("Invalid norm order for vectors")
    return norm_of_vectors(x, ord, axis, keepdims)


@composite(np.linalg.vector_norm)
def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    return norm_of_vectors(promoted(np.asarray(x)), ord, axis, keepdims)


@composite(np.linalg.matrix_norm)
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    return np.linalg.norm(x, ord, None if np.ndim(x) == 2 else (-2, -1), keepdims)


COND_STAYS_COMPLEX = np.iscomplexobj(np.linalg.cond([[1j]], 1))
"""Older versions of NumPy give this real number the dtype of the matrix."""


@composite(np.linalg.cond)
def cond(x: Array, p: Any = None) -> Array:
    if p is None or p == 2 or p == -2:
        s = np.linalg.svdvals(x)
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    result = np.linalg.matrix_norm(x, ord=p) * np.linalg.matrix_norm(np.linalg.inv(x), ord=p)
    return result + 0j if COND_STAYS_COMPLEX and np.iscomplexobj(x) else result
