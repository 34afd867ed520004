"""Small operations on stacks of matrices that the formulas of linear algebra share."""

from typing import Any

import numpy as np

from s2sad.registry import elementwise, helper, linear
from s2sad.templates import Array
from s2sad.templates.checks import namespace


def finite_part(a: Array) -> Array:
    """Asked for the singular vectors of a matrix that holds an infinity, LAPACK may never return."""
    return np.where(np.isfinite(a), a, 0)


def dagger(a: Array) -> Array:
    return np.conjugate(a).mT if np.iscomplexobj(a) else a.mT


def column_products(u: Array, v: Array) -> Array:
    """The diagonal of dagger(u) @ v."""
    return np.sum(np.conjugate(u) * v, axis=-2)


def as_columns(x: Array, b: Array) -> Array:
    """x as a matrix, in a system whose right-hand side b may be a vector."""
    return x[..., None] if b.ndim == 1 else x


def from_columns(x: Array, b: Array) -> Array:
    return x[..., 0] if b.ndim == 1 else x


@helper
def lower_half(a: Array) -> Array:
    """The lower triangle, with half of the diagonal."""
    half = np.tril(a / 1)
    diagonal = namespace(a).arange(min(a.shape[-2:]))
    half[..., diagonal, diagonal] /= 2
    return half


@linear(lower_half)
def lower_half_adjoint(a: Array, *, dy: Array) -> Array:
    return lower_half(dy)


def half_of(a: Array, lower: bool) -> Array:
    return lower_half(a) if lower else lower_half(a.mT).mT


def hermitian_from(a: Array, lower: bool) -> Array:
    """The Hermitian matrix that LAPACK sees when it reads one triangle."""
    half = half_of(a, lower)
    return half + dagger(half)


def hermitian_from_adjoint(d: Array, lower: bool) -> Array:
    return half_of(d + dagger(d), lower)


@helper
def reciprocal_except(x: Array, dropped: Array) -> Array:
    """1 / x, and 0 where `dropped` holds."""
    return np.where(dropped, 0, 1 / np.where(dropped, 1, x))


@elementwise(reciprocal_except, wrt=("x",), inert=("dropped",))
def reciprocal_except_partial(x: Array, dropped: Array, *, y: Array) -> Array:
    return -y * y


def as_tuple(function: Any) -> Any:
    """The example for a SciPy function, which gives the results for a stack as a list."""

    def example(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        return tuple(result) if isinstance(result, list) else result

    return example


def like_first(first: Array, *others: Any, **options: Any) -> Array:
    """The example for a helper whose result has the kind of its first argument."""
    return first
