"""Functions of matrices, and the Sylvester, Lyapunov and Riccati equations."""

from typing import Any

import numpy as np
import scipy.linalg

from s2sad.registry import OneOf, composite, constant, general, helper, linear
from s2sad.templates import Array
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.eigen import or_complex
from s2sad.templates.guards import unless
from s2sad.templates.matrices import dagger, like_first
from s2sad.templates.matrix_exponential import scaled_and_squared


@helper
def balancing_scale(a: Array, direction: Array) -> Array:
    """A power of two that makes the direction no larger than a."""
    sizes = [np.frexp(np.max(abs(m), (-2, -1), keepdims=True, initial=0))[1] for m in (a, direction)]
    limits = np.finfo(np.result_type(a.real, direction.real))
    return np.ldexp(limits.dtype.type(1), np.clip(sizes[0] - sizes[1] - 1, limits.minexp, limits.maxexp - 2))


constant(balancing_scale)


def frechet(function: Any, a: Array, direction: Array, *others: Any) -> Array:
    """The derivative along a direction is a corner of the same function of a matrix twice the size."""
    size, scale = a.shape[-1], balancing_scale(a, direction)
    top, bottom = np.concatenate([a, scale * direction], -1), np.concatenate([np.zeros_like(a), a], -1)
    return function(np.concatenate([top, bottom], -2), *others)[..., :size, size:] / scale


composite(scipy.linalg.expm, on_gpu=True)(scaled_and_squared)


def expm_adjoint(A: Array, *, dy: Array) -> Array:
    return frechet(scipy.linalg.expm, dagger(A), dy)


@general(scipy.linalg.expm, adjoint=expm_adjoint)
def expm(A: Array, *, dA: Array) -> Array:
    return frechet(scipy.linalg.expm, A, dA)


@composite(scipy.linalg.expm_frechet)
def expm_frechet(A: Array, E: Array, method: Any = None, compute_expm: bool = True, check_finite: bool = True) -> Any:
    change = frechet(scipy.linalg.expm, np.asarray(A), np.asarray(E))
    return (scipy.linalg.expm(A), change) if compute_expm else change


@helper
def off_the_cut(a: Array) -> Array:
    w: Array = np.linalg.eigvals(a)
    if np.any(
        (abs(w.imag) <= np.finfo(w.dtype).eps ** 0.5 * -w.real) | (abs(w) <= np.spacing(abs(w).max(-1))[..., None])
    ):
        raise NotDifferentiable("the matrix has an eigenvalue that is zero or negative, where this function branches")
    return a.copy()


@general(off_the_cut, example=like_first)
def off_the_cut_tangent(a: Array, *, da: Array) -> Array:
    return da


def logm_adjoint(A: Array, *, dy: Array) -> Array:
    return frechet(scipy.linalg.logm, dagger(off_the_cut(A)), dy)


@general(scipy.linalg.logm, adjoint=logm_adjoint, example=lambda A: or_complex(scipy.linalg.logm(A)))
def logm(A: Array, *, dA: Array) -> Array:
    return frechet(scipy.linalg.logm, off_the_cut(A), dA)


def power_by_exponent(A: Array, y: Array) -> Array:
    return y @ scipy.linalg.logm(off_the_cut(A))


def fractional_matrix_power_adjoint(A: Array, t: float, *, y: Array, dy: Array) -> Array:
    dA = frechet(scipy.linalg.fractional_matrix_power, dagger(off_the_cut(A)), dy, t)
    return dA, np.sum(dy * np.conjugate(power_by_exponent(A, y)))


def example_of_power(A: Array, t: float) -> Any:
    return OneOf(
        *(part for each in (0.5, 1) for part in or_complex(scipy.linalg.fractional_matrix_power(A, each)).examples)
    )


@general(
    scipy.linalg.fractional_matrix_power,
    wrt=("A", "t"),
    adjoint=fractional_matrix_power_adjoint,
    example=example_of_power,
)
def fractional_matrix_power(A: Array, t: float, *, y: Array, dA: Array, dt: Array = None) -> Array:
    change = frechet(scipy.linalg.fractional_matrix_power, off_the_cut(A), dA, t)
    return change if dt is None else change + dt * power_by_exponent(A, y)


@helper
def regular_root(root: Array) -> Array:
    """Rounding turns a zero eigenvalue of the square into one of the root near the square root of eps."""
    sizes = abs(np.linalg.eigvals(root))
    if not np.all(sizes**2 > np.spacing(sizes.max(-1, keepdims=True) ** 2)):
        raise NotDifferentiable("the square root of a singular matrix has no derivative")
    return root.copy()


@general(regular_root, example=like_first)
def regular_root_tangent(root: Array, *, droot: Array) -> Array:
    return droot


@general(scipy.linalg.sqrtm, example=lambda A: or_complex(scipy.linalg.sqrtm(A)))
def sqrtm(A: Array, *, y: Array, dA: Array) -> Array:
    # Older versions of SciPy give a complex root in extended precision, which LAPACK does not take.
    root = regular_root(y.astype(complex) if y.dtype == np.clongdouble else y)
    return sylvester(root, root, dA)


@composite(scipy.linalg.cosm)
def cosm(A: Array) -> Array:
    turn = 1j * np.asarray(A)
    if np.iscomplexobj(A):
        return 0.5 * (scipy.linalg.expm(turn) + scipy.linalg.expm(-turn))
    return np.real(scipy.linalg.expm(turn))


@composite(scipy.linalg.sinm)
def sinm(A: Array) -> Array:
    turn = 1j * np.asarray(A)
    if np.iscomplexobj(A):
        return -0.5j * (scipy.linalg.expm(turn) - scipy.linalg.expm(-turn))
    return np.imag(scipy.linalg.expm(turn))


@composite(scipy.linalg.tanm)
def tanm(A: Array) -> Array:
    return scipy.linalg.solve(scipy.linalg.cosm(A), scipy.linalg.sinm(A))


@composite(scipy.linalg.coshm)
def coshm(A: Array) -> Array:
    return 0.5 * (scipy.linalg.expm(A) + scipy.linalg.expm(np.negative(A)))


@composite(scipy.linalg.sinhm)
def sinhm(A: Array) -> Array:
    return 0.5 * (scipy.linalg.expm(A) - scipy.linalg.expm(np.negative(A)))


@composite(scipy.linalg.tanhm)
def tanhm(A: Array) -> Array:
    return scipy.linalg.solve(scipy.linalg.coshm(A), scipy.linalg.sinhm(A))


def sylvester(a: Array, b: Array, q: Array) -> Array:
    """SciPy mistakes a real Schur form for a triangular one when another operand is complex."""
    if np.iscomplexobj(a) or np.iscomplexobj(b) or np.iscomplexobj(q):
        return scipy.linalg.solve_sylvester(a + 0j, b + 0j, q + 0j)
    return scipy.linalg.solve_sylvester(a, b, q)


@helper
def if_solved(derivative: Array, residual: Array, allowed: Array) -> Array:
    failed = np.abs(residual) > np.max(allowed, (-2, -1), keepdims=True, initial=0)
    reason = "SciPy's result does not solve this equation, which mixes real and complex matrices: make them all complex"
    return unless(np.array(derivative), failed, reason)


@linear(if_solved, inert=("residual", "allowed"))
def if_solved_adjoint(derivative: Array, residual: Array, allowed: Array, *, dy: Array) -> Array:
    return if_solved(dy, residual, allowed)


def slack(a: Array) -> Array:
    """SciPy factorises each matrix in its own precision."""
    return np.finfo(np.result_type(a, 1.0)).eps ** 0.5 * abs(a)


def if_sylvester_solved(derivative: Array, a: Array, b: Array, q: Array, x: Array) -> Array:
    if not np.iscomplexobj(x) or (np.iscomplexobj(a) and np.iscomplexobj(b)):
        return derivative
    return if_solved(derivative, a @ x + x @ b - q, slack(a) @ abs(x) + abs(x) @ slack(b) + slack(q))


def solve_sylvester_adjoint(a: Array, b: Array, q: Array, *, y: Array, dy: Array) -> Array:
    dq = sylvester(dagger(a), dagger(b), if_sylvester_solved(dy, a, b, q, y))
    return unbroadcast(-dq @ dagger(y), a.shape), unbroadcast(-dagger(y) @ dq, b.shape), unbroadcast(dq, q.shape)


@general(scipy.linalg.solve_sylvester, wrt=("a", "b", "q"), adjoint=solve_sylvester_adjoint)
def solve_sylvester(a: Array, b: Array, q: Array, *, y: Array, da: Array, db: Array, dq: Array) -> Array:
    return if_sylvester_solved(sylvester(a, b, dq - da @ y - y @ db), a, b, q, y)


@general(scipy.linalg.solve_continuous_lyapunov, wrt=("a", "q"))
def solve_continuous_lyapunov(a: Array, q: Array, *, y: Array, da: Array, dq: Array) -> Array:
    return if_sylvester_solved(sylvester(a, dagger(a), dq - da @ y - y @ dagger(da)), a, dagger(a), q, y)


def stein(a: Array, q: Array, method: Any = None) -> Array:
    """The x with x = a @ x @ dagger(a) + q."""
    return scipy.linalg.solve_discrete_lyapunov(a + 0j if np.iscomplexobj(q) else a, q, method)


def if_stein_solved(derivative: Array, a: Array, q: Array, x: Array) -> Array:
    if np.iscomplexobj(a) or not np.iscomplexobj(x):
        return derivative
    return if_solved(derivative, a @ x @ dagger(a) + q - x, slack(a) @ abs(x) @ dagger(abs(a)) + slack(x))


def solve_discrete_lyapunov_adjoint(a: Array, q: Array, method: Any = None, *, y: Array, dy: Array) -> Array:
    dq = stein(dagger(a), if_stein_solved(dy, a, q, y), method)
    return unbroadcast(dq @ a @ dagger(y) + dagger(dq) @ a @ y, a.shape), unbroadcast(dq, q.shape)


@general(scipy.linalg.solve_discrete_lyapunov, wrt=("a", "q"), adjoint=solve_discrete_lyapunov_adjoint)
def solve_discrete_lyapunov(a: Array, q: Array, method: Any = None, *, y: Array, da: Array, dq: Array) -> Array:
    return if_stein_solved(stein(a, dq + da @ y @ dagger(a) + a @ y @ dagger(da), method), a, q, y)


def riccati_source(left: Array, gain: Array, da: Array, db: Array, dq: Array, dr: Array, ds: Array) -> Array:
    """How the cost changes while the gain, which is optimal, stays as it is. q and r must stay Hermitian."""
    half = left @ (da - db @ gain) + (dq + dagger(gain) @ dr @ gain) / 2
    half = half if ds is None else half - ds @ gain
    return half + dagger(half)


def example_of_riccati(*args: Any, balanced: bool = True, **named: Any) -> Array:
    matrices = [m for m in (*args[:6], *named.values()) if m is not None]
    return np.ones((1,) * max(2, *map(np.ndim, matrices)), np.result_type(np.float64, *matrices))


RICCATI: dict[str, Any] = {
    "wrt": ("a", "b", "q", "r", "s"),
    "when": lambda e=None, **others: e is None,
    "example": example_of_riccati,
}


@general(scipy.linalg.solve_continuous_are, **RICCATI)
def solve_continuous_are(
    a: Array,
    b: Array,
    q: Array,
    r: Array,
    e: None = None,
    s: Array = None,
    balanced: bool = True,
    *,
    y: Array,
    da: Array,
    db: Array,
    dq: Array,
    dr: Array,
    ds: Array = None,
) -> Array:
    a, b, r, da, db, dq, dr = [np.atleast_2d(m) for m in (a, b, r, da, db, dq, dr)]
    gain = np.linalg.solve(r, dagger(b) @ y if s is None else dagger(b) @ y + dagger(s))
    closed_loop = a - b @ gain
    return sylvester(dagger(closed_loop), closed_loop, -riccati_source(y, gain, da, db, dq, dr, ds))


@general(scipy.linalg.solve_discrete_are, **RICCATI)
def solve_discrete_are(
    a: Array,
    b: Array,
    q: Array,
    r: Array,
    e: None = None,
    s: Array = None,
    balanced: bool = True,
    *,
    y: Array,
    da: Array,
    db: Array,
    dq: Array,
    dr: Array,
    ds: Array = None,
) -> Array:
    a, b, r, da, db, dq, dr = [np.atleast_2d(m) for m in (a, b, r, da, db, dq, dr)]
    gain = np.linalg.solve(r + dagger(b) @ y @ b, dagger(b) @ y @ a if s is None else dagger(b) @ y @ a + dagger(s))
    closed_loop = dagger(a - b @ gain)
    return stein(closed_loop, riccati_source(closed_loop @ y, gain, da, db, dq, dr, ds))
