"""The singular value decomposition."""

from typing import Any

import numpy as np

from s2sad.registry import composite, general
from s2sad.templates import Array
from s2sad.templates.degeneracy import (
    anchors,
    chain_matmul,
    gaps_and_ties,
    negligible,
    of_any_basis,
    phase_tangent,
    unmixed,
    unread,
    unread_vectors,
)
from s2sad.templates.matrices import column_products, dagger, hermitian_from, reciprocal_except


def singular_values_tangent(a: Array, s: Array, da: Array) -> Array:
    """Like abs, a singular value has the derivative 0 at 0."""
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return (s > 0) * np.real(column_products(u, da @ dagger(vh)))


def beyond_span(u: Array, s: Array, image: Array) -> Array:
    """The part of the tangent of u that leaves its span, where `image` is da @ v."""
    row, is_square = s[..., None, :], u.shape[-2] == u.shape[-1]
    zero = negligible(row, row)
    outside = unmixed(image - u @ (dagger(u) @ image), zero & (not is_square), image)
    return outside * reciprocal_except(row, zero | is_square)


def with_null_space(full: Array, du: Array) -> Array:
    """The tangent of a square factor from that of its leading columns, to which the others stay orthogonal."""
    count = du.shape[-1]
    rest = full[..., count:]
    return np.concatenate(
        [du, of_any_basis(chain_matmul(-full[..., :count], chain_matmul(dagger(du), rest)), rest)], -1
    )


def svd_tangent(y: Any, da: Array, full_matrices: bool, used: Any, hermitian: bool = False) -> Any:
    s, count = y[1], y[1].shape[-1]
    u, v = (y[0][..., :count], dagger(y[2][..., :count, :])) if full_matrices else (y[0], dagger(y[2]))
    image = da @ v
    ds = np.real(column_products(u, image))
    if not (used[0] or used[2]):
        return np.zeros_like(y[0]), (s > 0) * ds, np.zeros_like(y[2])
    coupling, row = dagger(u) @ image, s[..., None, :]
    inverse_gaps, tied = gaps_and_ties(s, s)
    sums = row + s[..., None]
    both_zero = negligible(sums, row)
    together = unmixed(coupling + dagger(coupling), tied, image) * (inverse_gaps / 2)
    singular = both_zero if used[0] and used[2] else both_zero & tied
    apart = unmixed(coupling - dagger(coupling), singular, image) * reciprocal_except(2 * sums, both_zero)
    du = u @ (together + apart) + beyond_span(u, s, image)
    dv = v @ (together - apart) + beyond_span(v, s, dagger(da) @ u)

    # The vectors of a zero singular value are free on the longer side, and in phase on the side with no anchor.
    rows, columns, zero = da.shape[-2], da.shape[-1], negligible(row, row)
    free_u, free_v = zero & (rows > columns), zero & (rows < columns)
    if np.iscomplexobj(u):
        on_v = rows >= columns and not hermitian
        phase = phase_tangent(v, dv, anchors(v, 0) & on_v) + phase_tangent(u, du, anchors(u, 0) & (not on_v))
        du, dv, free_u, free_v = du + u * phase, dv + v * phase, zero & on_v, zero & (not on_v)
    repeated = np.any(tied, axis=-2, keepdims=True)
    ds = unread(ds, (repeated | (free_u & used[0]) | (free_v & used[2]))[..., 0, :])
    du, dv = unread_vectors(du, repeated | free_u), unread_vectors(dv, repeated | free_v)
    if full_matrices:
        du, dv = with_null_space(y[0], du), with_null_space(dagger(y[2]), dv)
    return du, ds, dagger(dv)


def values_only(compute_uv: Any = True, **others: Any) -> bool:
    return compute_uv in (False, 0)


def with_vectors(compute_uv: Any = True, **others: Any) -> bool:
    return compute_uv in (True, 1)


@general(np.linalg.svd, when=with_vectors)
def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    y: Any,
    da: Array,
    used: Any,
) -> Any:
    return svd_tangent(y, hermitian_from(da, True) if hermitian else da, full_matrices, used, hermitian)


@composite(np.linalg.svd, when=values_only)
def svd_values(a: Array, full_matrices: bool = True, compute_uv: bool = False, hermitian: bool = False) -> Array:
    return np.linalg.svdvals(hermitian_from(np.asarray(a), True) if hermitian else a)


@general(np.linalg.svdvals)
def svdvals(x: Array, /, *, y: Array, dx: Array) -> Array:
    return singular_values_tangent(x, y, dx)
