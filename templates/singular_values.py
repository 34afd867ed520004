"""The singular value decomposition."""

from typing import Any

import numpy as np

from s2sad.registry import composite, general
from s2sad.templates import Array
from s2sad.templates.degeneracy import (
    anchors,
    chain_matmul,
    gaps_and_ties,
    holds_anywhere,
    negligible,
    of_any_basis,
    phase_adjoint,
    phase_tangent,
    same_for_any_basis,
    unmixed,
    zero_only_where_tied,
    zero_where_tied,
)
from s2sad.templates.matrices import (
    column_products,
    dagger,
    finite_part,
    hermitian_from,
    hermitian_from_adjoint,
    reciprocal_except,
)


def singular_values_tangent(a: Array, s: Array, da: Array) -> Array:
    """Like abs, a singular value has the derivative 0 at 0."""
    u, _, vh = np.linalg.svd(finite_part(a), full_matrices=False)
    return np.sign(s) * np.real(column_products(u, da @ dagger(vh)))


def beyond_span(u: Array, s: Array, image: Array, doubt: bool = True) -> Array:
    """The part of the tangent of u that leaves its span, where `image` is da @ v."""
    row, is_square = s[..., None, :], u.shape[-2] == u.shape[-1]
    zero = negligible(row, row)
    outside = unmixed(image - u @ (dagger(u) @ image), zero & (not is_square), image, doubt)
    return outside * reciprocal_except(row, zero | is_square)


def with_null_space(full: Array, du: Array) -> Array:
    """The tangent of a square factor from that of its leading columns, to which the others stay orthogonal."""
    count = du.shape[-1]
    rest = full[..., count:]
    return np.concatenate(
        [du, of_any_basis(chain_matmul(-full[..., :count], chain_matmul(dagger(du), rest)), rest)], -1
    )


def leading_vectors(y: Any, full_matrices: bool) -> Any:
    count = y[1].shape[-1]
    return (y[0][..., :count], dagger(y[2][..., :count, :])) if full_matrices else (y[0], dagger(y[2]))


def anchors_of(u: Array, v: Array, hermitian: bool) -> Any:
    """A pair of complex vectors shares a phase, which makes the shorter one start with a real entry."""
    on_v = u.shape[-2] >= v.shape[-2] and not hermitian
    return anchors(u, 0) & (not on_v), anchors(v, 0) & on_v


def undetermined(u: Array, s: Array, v: Array, tied: Array, used: Any, hermitian: bool) -> Any:
    """Which columns of u, s and v must go unread.

    At a zero singular value the longer vector is free, and if complex so is the phase of the one with no anchor.
    """
    rows, columns, zero = u.shape[-2], v.shape[-2], negligible(s[..., None, :], s[..., None, :])
    if np.iscomplexobj(u):
        free_u, free_v = zero & (rows >= columns and not hermitian), zero & (rows < columns or hermitian)
    else:
        free_u, free_v = zero & (rows > columns), zero & (rows < columns)
    repeated = np.any(tied, axis=-2, keepdims=True)
    read = free_u | free_v if used[0] and used[2] else free_u if used[0] else free_v
    return repeated | free_u, repeated | read, repeated | free_v


def svd_tangent(y: Any, da: Array, full_matrices: bool, used: Any, hermitian: bool = False) -> Any:
    s, (u, v) = y[1], leading_vectors(y, full_matrices)
    image = da @ v
    ds = np.real(column_products(u, image))
    if not (used[0] or used[2]):
        return np.zeros_like(y[0]), (s > 0) * ds, np.zeros_like(y[2])
    coupling, sums = dagger(u) @ image, s[..., None, :] + s[..., None]
    inverse_gaps, tied = gaps_and_ties(s, s)
    both_zero = negligible(sums, sums)
    singular = both_zero if used[0] and used[2] else both_zero & tied
    doubt = holds_anywhere(tied | both_zero | negligible(s[..., None, :], s[..., None, :]))
    together = unmixed(coupling + dagger(coupling), tied, image, doubt) * (inverse_gaps / 2)
    apart = unmixed(coupling - dagger(coupling), singular, image, doubt) * reciprocal_except(2 * sums, both_zero)
    du = u @ (together + apart) + beyond_span(u, s, image, doubt)
    dv = v @ (together - apart) + beyond_span(v, s, dagger(da) @ u, doubt)
    if np.iscomplexobj(u):
        on_u, on_v = anchors_of(u, v, hermitian)
        phase = phase_tangent(u, du, on_u) + phase_tangent(v, dv, on_v)
        du, dv = du + u * phase, dv + v * phase
    if full_matrices:
        du, dv = with_null_space(y[0], du), with_null_space(dagger(y[2]), dv)
    return du, ds, dagger(dv)


def without_null_space(full: Array, d: Array, count: int) -> Array:
    """The adjoint of `with_null_space`."""
    rest = full[..., count:]
    turn = dagger(same_for_any_basis(d[..., count:], rest)) @ full[..., :count]
    return d[..., :count] - chain_matmul(rest, turn)


def svd_pullback(y: Any, dy: Any, full_matrices: bool, used: Any, hermitian: bool = False) -> Array:
    s, (u, v) = y[1], leading_vectors(y, full_matrices)
    if not (used[0] or used[2]):
        return u * ((s > 0) * np.real(dy[1]))[..., None, :] @ dagger(v)
    inverse_gaps, tied = gaps_and_ties(s, s)
    free_u, free_s, free_v = undetermined(u, s, v, tied, used, hermitian)
    doubt = holds_anywhere(tied | negligible(s[..., None, :], s[..., None, :]))
    du = checked_vectors(y[0], dy[0], free_u, full_matrices, doubt) if used[0] else np.zeros_like(u)
    dv = checked_vectors(dagger(y[2]), dagger(dy[2]), free_v, full_matrices, doubt) if used[2] else np.zeros_like(v)
    if np.iscomplexobj(u):
        turn, (on_u, on_v) = np.imag(column_products(u, du) + column_products(v, dv)), anchors_of(u, v, hermitian)
        du, dv = du + phase_adjoint(u, turn, on_u), dv + phase_adjoint(v, turn, on_v)
    left, right, sums = dagger(u) @ du, dagger(v) @ dv, s[..., None, :] + s[..., None]
    together, apart = (left + right) * inverse_gaps, (left - right) * reciprocal_except(sums, negligible(sums, sums))
    inside = u @ (together + dagger(together) + apart - dagger(apart)) / 2
    inside = inside + u * zero_where_tied(np.real(dy[1])[..., None, :], free_s, doubt)
    return (inside + beyond_span(u, s, du, doubt)) @ dagger(v) + u @ dagger(beyond_span(v, s, dv, doubt))


def checked_vectors(factor: Array, d: Array, free: Array, full_matrices: bool, doubt: bool) -> Array:
    return zero_only_where_tied(without_null_space(factor, d, free.shape[-1]) if full_matrices else d, free, doubt)


def values_only(compute_uv: Any = True, **others: Any) -> bool:
    return compute_uv in (False, 0)


def with_vectors(compute_uv: Any = True, **others: Any) -> bool:
    return compute_uv in (True, 1)


def svd_adjoint(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    y: Any,
    dy: Any,
    used: Any,
) -> Array:
    da = svd_pullback(y, dy, full_matrices, used, hermitian)
    return hermitian_from_adjoint(da, True) if hermitian else da


@general(np.linalg.svd, when=with_vectors, adjoint=svd_adjoint)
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


def svdvals_adjoint(x: Array, /, *, y: Array, dy: Array) -> Array:
    u, _, vh = np.linalg.svd(finite_part(x), full_matrices=False)
    return u * (np.sign(y) * np.real(dy))[..., None, :] @ vh


@general(np.linalg.svdvals, adjoint=svdvals_adjoint)
def svdvals(x: Array, /, *, y: Array, dx: Array) -> Array:
    return singular_values_tangent(x, y, dx)
