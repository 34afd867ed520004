"""scipy.special: the gamma and beta functions and their relatives."""

import math
from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import constant, elementwise, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.guards import may_hold

constant(special.gammasgn, broadcasts=True)


@elementwise(special.gamma)
def gamma(x: Array, /, *, y: Array) -> Array:
    return y * special.psi(x)


@elementwise(special.gammaln, special.loggamma)
def gammaln(x: Array, /) -> Array:
    return special.psi(x)


@elementwise(special.rgamma)
def rgamma(x: Array, /, *, y: Array) -> Array:
    # The reflection formula is finite at the poles of psi, where y is 0.
    reflected = special.gamma(1 - x) * np.cos(math.pi * x) - y * special.psi(1 - x)
    return np.where(np.real(x) < 0.5, reflected, -y * special.psi(x))


@helper
def zeta_after_steps(s: int, q: Array, steps: int) -> Array:
    """The Euler-Maclaurin formula, which has all digits where the real part of q + steps is at least 20 + s."""
    far = q + steps
    total = sum((q + k) ** -s for k in range(steps)) + far ** (1 - s) / (s - 1) + far**-s / 2
    bernoulli = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
    for k, number in zip(range(2, 18, 2), bernoulli, strict=True):
        total = total + number * math.comb(s + k - 2, k - 1) / k * far ** (1 - s - k)
    return total


@helper
def complex_zeta(s: int, q: Array) -> Array:
    """Hurwitz's zeta function of a complex q."""
    if not may_hold(np.less(np.real(q), -100)):
        return zeta_after_steps(s, q, int(np.max(20 + s - np.real(q), initial=0, where=np.isfinite(q))))
    # zeta(s, q) + (-1) ** s * zeta(s, 1 - q) is a sum over all integers, and so has the period 1.
    is_left = np.real(q) < 0
    near = np.where(is_left, q - np.round(np.real(q)), q)
    direct, mirrored, beyond = zeta_after_steps(s, np.stack([near, 1 - near, 1 - q]), 21 + s)
    return np.where(is_left, direct + (-1) ** s * (mirrored - beyond), direct)[()]


@elementwise(complex_zeta, wrt=("q",))
def complex_zeta_partial(s: int, q: Array) -> Array:
    return -s * complex_zeta(s + 1, q)


@elementwise(special.psi)
def psi(x: Array, /) -> Array:
    return complex_zeta(2, x) if np.iscomplexobj(x) else special.zeta(2.0, x)


@elementwise(special.zeta, wrt=("q",))
def zeta(x: Array, q: Array = None) -> Array:
    return np.multiply(-1.0, x) * special.zeta(np.add(x, 1.0), q)


@elementwise(special.polygamma, wrt=("x",))
def polygamma(n: Array, x: Array) -> Array:
    return special.polygamma(np.add(n, 1), x)


@elementwise(special.multigammaln, wrt=("a",), example=lambda a, d: special.multigammaln(np.add(a, 1), 1))
def multigammaln(a: Array, d: int) -> Array:
    return np.sum(special.psi(np.expand_dims(a, -1) - np.arange(d) / 2), -1)


def approximate(exact: Any = False, repetition: Any = False, **others: Any) -> bool:
    return exact is False and repetition is False


@elementwise(special.factorial, wrt=("n",), when=approximate)
def factorial(n: Array, exact: bool = False, extend: str = "zero", *, y: Array) -> Array:
    return chain(y, special.psi(n + 1))


def is_pole(w: Array) -> Array:
    return (w <= 0) & (w == np.floor(w))


def times_psi(y: Array, w: Array, rest: Array) -> Array:
    """y * psi(w), for y = rest / (gamma(w) * gamma(1 - w)). The reflection formula is finite at the poles of psi."""
    return np.where(is_pole(w), y * special.psi(1 - w) - rest * np.cos(math.pi * w), y * special.psi(w))


@elementwise(special.poch)
def poch(z: Array, m: Array, /, *, y: Array) -> Array:
    by_m = y * special.psi(z + m)
    by_z = by_m - times_psi(y, z, special.gamma(z + m) * special.gamma(1 - z))
    poles_cancel = is_pole(z) & is_pole(z + m)
    return np.where(poles_cancel, y * (special.psi(1 - z - m) - special.psi(1 - z)), by_z), by_m


@elementwise(special.binom)
def binom(n: Array, k: Array, /, *, y: Array) -> Array:
    shared = times_psi(y, n - k + 1, special.beta(n + 1, k - n))
    return y * special.psi(n + 1) - shared, shared - times_psi(y, k + 1, special.beta(n + 1, -k))


@elementwise(special.comb, wrt=("N", "k"), when=approximate)
def comb(N: Array, k: Array, *, exact: bool = False, repetition: bool = False, y: Array) -> Array:
    rest = special.psi(N - k + 1)
    return chain(y, special.psi(N + 1) - rest), chain(y, rest - special.psi(k + 1))


@elementwise(special.betaln)
def betaln(a: Array, b: Array, /) -> Array:
    # Where two poles cancel, so do the terms that the reflection formula adds.
    cancel = is_pole(a + b) & (a == np.floor(a))
    both = special.psi(np.where(cancel, 1 - a - b, a + b))
    return special.psi(np.where(cancel, 1 - a, a)) - both, special.psi(np.where(cancel, 1 - b, b)) - both


@elementwise(special.beta)
def beta(a: Array, b: Array, /, *, y: Array) -> Array:
    by_a, by_b = betaln(a, b)
    at_zero = is_pole(a + b) & (y == 0)
    both = times_psi(y, a + b, special.gamma(a) * special.gamma(b) * special.gamma(1 - a - b))
    return tuple(np.where(at_zero, y * special.psi(x) - both, y * by_x) for x, by_x in ((a, by_a), (b, by_b)))
