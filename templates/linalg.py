"""Inverses, determinants and norms."""

from typing import Any

import numpy as np

from s2sad.registry import composite, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.complex import abs2


def inv_adjoint(a: Array, *, y: Array, dy: Array) -> Array:
    inverse = np.conjugate(y).mT
    return -(inverse @ dy @ inverse)


@general(np.linalg.inv, adjoint=inv_adjoint)
def inv(a: Array, *, y: Array, da: Array) -> Array:
    return -(y @ da @ y)


@helper
def cofactors(a: Array, determinant: Array) -> Array:
    """det(a) * inv(a).T, which stays finite where a is singular."""
    if np.all(determinant != 0):
        return np.asarray(determinant)[..., None, None] * np.linalg.inv(a).mT
    u, s, vh = np.linalg.svd(a)
    others = np.prod(np.where(np.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]), axis=-1)
    sign = np.asarray(np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return sign * np.conjugate((u * others[..., None, :]) @ vh)


def det_adjoint(a: Array, *, y: Array, dy: Array) -> Array:
    return chain(dy if a.ndim == 2 else dy[..., None, None], np.conjugate(cofactors(a, y)))


@general(np.linalg.det, adjoint=det_adjoint)
def det(a: Array, *, y: Array, da: Array) -> Array:
    return np.sum(chain(da, cofactors(a, y)), axis=(-2, -1))


def euclidean(ord: Any = None, **others: Any) -> bool:
    return ord is None


@composite(np.linalg.norm, when=euclidean)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    return np.sqrt(np.sum(abs2(x), axis, keepdims=keepdims))
