"""Diagonals and triangles."""

from typing import Any

import numpy as np

from s2sad.registry import METHODS, composite, constant, helper, linear, view
from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import example_of_shape, unbroadcast
from s2sad.templates.checks import namespace
from s2sad.templates.positions import tiny

METHODS.update(diagonal=np.diagonal, trace=np.trace)

constant(np.tril_indices, np.triu_indices, example=lambda *args, **options: np.tril_indices(1))
constant(np.tril_indices_from, np.triu_indices_from, np.diag_indices_from)


@helper
def on_diagonal(d: Array, shape: Shape, offset: int, axis1: int, axis2: int) -> Array:
    """Zeros, with d where np.diagonal reads."""
    result, steps = np.zeros_like(d, shape=shape), namespace(d).arange(d.shape[-1])
    np.moveaxis(result, (axis1, axis2), (-2, -1))[..., steps - min(offset, 0), steps + max(offset, 0)] = d
    return result


@linear(on_diagonal, example=lambda d, shape, *others: example_of_shape(d, shape))
def on_diagonal_adjoint(d: Array, shape: Shape, offset: int, axis1: int, axis2: int, *, dy: Array) -> Array:
    return np.diagonal(dy, offset, axis1, axis2)


@view(np.diagonal, read_only=True, example=lambda a, *others, **options: np.diagonal(tiny(a)))
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, *, dy: Array) -> Array:
    return on_diagonal(dy, a.shape, offset, axis1, axis2)


@linear(np.diagflat)
def diagflat(v: Array, k: int = 0, *, dy: Array) -> Array:
    return np.diagonal(dy, k) if np.ndim(v) == 1 else np.reshape(np.diagonal(dy, k), np.shape(v))


@composite(np.diag)
def diag(v: Array, k: int = 0) -> Array:
    if np.ndim(v) == 1:
        return np.diagflat(v, k)
    if np.ndim(v) != 2:
        raise ValueError("Input must be 1- or 2-d.")
    return np.diagonal(v, k)


@composite(np.trace)
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Array:
    entries = np.diagonal(a, offset, axis1, axis2)
    return np.sum(entries, -1) if dtype is None else np.sum(entries, -1, dtype)


@linear(np.tril)
def tril(m: Array, k: int = 0, *, dy: Array) -> Array:
    return np.tril(dy, k) if m.ndim > 1 else unbroadcast(np.tril(dy, k), m.shape)


@linear(np.triu)
def triu(m: Array, k: int = 0, *, dy: Array) -> Array:
    return np.triu(dy, k) if m.ndim > 1 else unbroadcast(np.triu(dy, k), m.shape)
