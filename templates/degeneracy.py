"""Where eigenvectors and singular vectors are not determined: equal values, phases, and the basis of a null space.

The guards here leave a derivative as it is, or refuse. Forward mode can see only whether the direction mixes the
vectors of equal values, and reverse mode only whether the result reads them, so each mode has its own guard.

Reverse mode takes a zero adjoint to mean unread. One case escapes it: v * f(w) @ v.T at a repeated root of f, where
the result reads no diagonal entry of that block, and does read another eigenvector.
"""

import numpy as np

from s2sad.registry import constant, general, helper, linear, multilinear
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.matrices import like_first, reciprocal_except


@helper
def negligible(gaps: Array, scale: Array) -> Array:
    """Whether dividing by a gap would leave little but rounding error, in a matrix with entries like `scale`."""
    largest = np.max(abs(scale), (-2, -1), keepdims=True) if scale.size else 0
    return abs(gaps) <= np.finfo(gaps.dtype).eps ** 0.75 * largest


constant(negligible)


def holds_anywhere(mask: Array) -> bool:
    """For a guard's `doubt`, without which it tests nothing. A GPU so waits once for all the guards of a rule."""
    return bool(np.any(mask))


@helper
def unmixed(coupling: Array, tied: Array, scale: Array, doubt: bool) -> Array:
    """The coupling between vectors, which must vanish for each pair whose values are tied."""
    if doubt and np.any(tied & ~negligible(coupling, scale)):
        raise NotDifferentiable("this direction mixes the vectors of equal eigenvalues or singular values")
    return coupling.copy()


@linear(unmixed, inert=("tied", "scale"), example=like_first)
def unmixed_adjoint(coupling: Array, tied: Array, scale: Array, doubt: bool, *, dy: Array) -> Array:
    return dy


@helper
def unread(d: Array, tied: Array, doubt: bool) -> Array:
    """A tangent, of whose columns the result must not read those that are tied."""
    return d.copy()


@helper
def zero_where_tied(d: Array, tied: Array, doubt: bool) -> Array:
    if doubt and np.any(tied & (d != 0)):
        raise NotDifferentiable("the result depends on the vectors of equal eigenvalues or singular values")
    return d.copy()


@linear(unread, inert=("tied",), example=like_first)
def unread_adjoint(d: Array, tied: Array, doubt: bool, *, dy: Array) -> Array:
    return zero_where_tied(dy, tied, doubt)


@helper
def unread_vectors(d: Array, tied: Array, doubt: bool) -> Array:
    """The same for vectors, whose adjoint is also zero if they were read and then multiplied by zero."""
    return d.copy()


@helper
def zero_only_where_tied(d: Array, tied: Array, doubt: bool) -> Array:
    """An adjoint that is zero throughout cannot tell which vectors were read."""
    if doubt:
        zero_where_tied(~d.any((-2, -1), keepdims=True), tied, doubt)
    return zero_where_tied(d, tied, doubt)


@linear(unread_vectors, inert=("tied",), example=like_first)
def unread_vectors_adjoint(d: Array, tied: Array, doubt: bool, *, dy: Array) -> Array:
    return zero_only_where_tied(dy, tied, doubt)


@general(zero_where_tied, zero_only_where_tied, inert=("tied",), example=like_first)
def checked_tangent(d: Array, tied: Array, doubt: bool, *, dd: Array) -> Array:
    return dd


def gaps_and_ties(spectrum: Array, values: Array, first: int = 0) -> Array:
    """1 / (values[j] - spectrum[i]) or 0, and which different pairs are equal. `values` start at index `first`."""
    gaps = values[..., None, :] - spectrum[..., None]
    close = negligible(gaps, spectrum[..., None])
    own = np.eye(gaps.shape[-2], gaps.shape[-1], -first, dtype=bool)
    return reciprocal_except(gaps, close | own), close & ~own


@helper
def anchors(v: Array, row: int | None) -> Array:
    """The entry of each unit vector that LAPACK keeps real: in one row, or else the largest. None that is zero."""
    small = np.finfo(v.dtype).eps ** 0.5
    size = np.where(abs(v.imag) <= small * abs(v), abs(v), 0)
    chosen = size.argmax(-2)[..., None, :] if row is None else row % max(v.shape[-2], 1)
    return (np.arange(v.shape[-2])[:, None] == chosen) & (size > small)


constant(anchors)


def phase_tangent(v: Array, dv: Array, anchor: Array) -> Array:
    """The imaginary multiple of each vector to add to its tangent, so that its anchor stays real."""
    return -1j * np.sum(np.imag(dv) * reciprocal_except(np.real(v), ~anchor), axis=-2, keepdims=True)


def phase_adjoint(v: Array, turn: Array, anchor: Array) -> Array:
    """What keeping the anchors real adds to the adjoint of v. `turn` is the derivative by each vector's phase."""
    return -1j * turn[..., None, :] * reciprocal_except(np.real(v), ~anchor)


@helper
def chain_matmul(a: Array, b: Array) -> Array:
    """a @ b for equal stacks, where a factor that is all zero beats NaN."""
    return a @ b if a.any() and b.any() else np.zeros_like(a) @ np.zeros_like(b)


@multilinear(chain_matmul)
def chain_matmul_transposes(a: Array, b: Array, *, dy: Array) -> Array:
    return chain_matmul(dy, b.mT), chain_matmul(a.mT, dy)


@helper
def of_any_basis(d: Array, basis: Array) -> Array:
    """The tangent of a basis that could also turn within its span: NaN, unless it is one real vector."""
    return d.copy() if basis.shape[-1] == 1 and not np.iscomplexobj(basis) else d * np.nan


@helper
def same_for_any_basis(d: Array, basis: Array) -> Array:
    turn = basis.conj().mT @ d
    can_turn = turn.shape[-1] > (0 if np.iscomplexobj(turn) else 1)
    if can_turn and np.any(abs(turn - turn.conj().mT) > np.finfo(d.dtype).eps ** 0.5 * np.max(abs(d), initial=0)):
        raise NotDifferentiable("the result depends on which basis of a null space svd chose")
    return d.copy()


@linear(of_any_basis, inert=("basis",), example=like_first)
def of_any_basis_adjoint(d: Array, basis: Array, *, dy: Array) -> Array:
    return same_for_any_basis(dy, basis)


@general(same_for_any_basis, inert=("basis",), example=like_first)
def same_for_any_basis_tangent(d: Array, basis: Array, *, dd: Array) -> Array:
    return dd
