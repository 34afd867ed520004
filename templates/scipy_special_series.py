"""scipy.special: hypergeometric functions, and the integrals and orthogonal polynomials that are cases of them."""

import math
from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import constant, elementwise, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.checks import NotDifferentiable


@elementwise(special.hyp0f1, wrt=("z",))
def hyp0f1(b: Array, z: Array, /) -> Array:
    return special.hyp0f1(np.add(b, 1.0), z) / b


@elementwise(special.hyp1f1, wrt=("z",))
def hyp1f1(a: Array, b: Array, z: Array, /) -> Array:
    # A series that ends after its first term is 1, but SciPy gives inf for it at a pole in b.
    higher = np.multiply(np.not_equal(a, -1), b) + 1.0
    return chain(np.divide(a, b), special.hyp1f1(np.add(a, 1.0), higher, z))


@elementwise(special.hyp2f1, wrt=("z",))
def hyp2f1(a: Array, b: Array, c: Array, z: Array, /) -> Array:
    # For real z, SciPy cancels a against c even where both are 0.
    ratio = np.where(np.equal(a, 0) & np.equal(c, 0), 0 if np.iscomplexobj(z) else 1, np.divide(a, c))
    # Where b and c are one negative integer, SciPy gives NaN near the roots of this polynomial, but not just beside c.
    higher = np.add(c, 1.0) - 2e-13 * (np.equal(b, c) & np.less(b, -1) & np.equal(b, np.floor(b)))
    return chain(chain(ratio, b), special.hyp2f1(np.add(a, 1.0), np.add(b, 1.0), higher, z))


@elementwise(special.hyperu, wrt=("x",))
def hyperu(a: Array, b: Array, x: Array, /) -> Array:
    # SciPy gives NaN for U(a, 0, x) with a negative a. Kummer's transformation makes that x U(a + 1, 2, x).
    shift = np.equal(b, -1) & np.less(a, -1) & np.greater(x, 0)
    higher = special.hyperu(np.add(a, 1.0) + shift, np.add(b, 1.0) + 2 * shift, x)
    return chain(np.multiply(-1.0, a), np.where(shift, x, 1) * higher)


@elementwise(special.exp1)
def exp1(x: Array, /) -> Array:
    return -np.exp(-x) / x


@elementwise(special.expi)
def expi(x: Array, /) -> Array:
    return np.exp(x) / x


@elementwise(special.expn, wrt=("x",))
def expn(n: Array, x: Array, /, *, y: Array) -> Array:
    return -np.where(np.less(n, 1), y + y / x, special.expn(np.maximum(n, 1) - 1, x))


@general(special.sici)
def sici(x: Array, /, *, dx: Array) -> Any:
    return chain(dx, special.spherical_jn(0, x)), chain(dx, np.cos(x) / x)


@general(special.shichi)
def shichi(x: Array, /, *, dx: Array) -> Any:
    return chain(dx, special.spherical_in(0, x)), chain(dx, np.cosh(x) / x)


@elementwise(special.spence)
def spence(z: Array, /) -> Array:
    return -special.hyp2f1(1.0, 1.0, 2.0, 1 - z) if np.iscomplexobj(z) else -1 / special.exprel(np.log(z))


# The usual formulas in K and E divide by m, and these are smooth at m = 0.


@elementwise(special.ellipk)
def ellipk(m: Array, /) -> Array:
    return math.pi / 8 * special.hyp2f1(0.5, 0.5, 2.0, m) / (1 - m)


@elementwise(special.ellipkm1)
def ellipkm1(p: Array, /) -> Array:
    return -math.pi / 8 * special.hyp2f1(0.5, 0.5, 2.0, 1 - p) / p


@elementwise(special.ellipe)
def ellipe(m: Array, /) -> Array:
    return -math.pi / 8 * special.hyp2f1(0.5, 1.5, 2.0, m)


def integral_of_sine_squared(phi: Array, m: Array, power: int) -> Array:
    """The integral of sin**2 / (1 - m sin**2) ** (power / 2) from 0 to phi, for a power of 1 or 3."""
    turns = np.rint(phi / math.pi)
    sine = np.sin(phi - math.pi * turns)
    cosine_2, delta_2 = np.cos(phi) ** 2, 1 - m * sine * sine
    if power == 1:
        return (sine**3 * special.elliprd(cosine_2, delta_2, 1.0) + chain(2 * turns, special.elliprd(0, 1 - m, 1))) / 3
    return (sine**3 * special.elliprd(cosine_2, 1.0, delta_2) + chain(2 * turns, special.elliprd(0, 1, 1 - m))) / 3


@elementwise(special.ellipkinc)
def ellipkinc(phi: Array, m: Array, /) -> Array:
    return 1 / np.sqrt(1 - m * np.sin(phi) ** 2), 0.5 * integral_of_sine_squared(phi, m, 3)


@elementwise(special.ellipeinc)
def ellipeinc(phi: Array, m: Array, /) -> Array:
    return np.sqrt(1 - m * np.sin(phi) ** 2), -0.5 * integral_of_sine_squared(phi, m, 1)


@general(special.ellipj)
def ellipj(u: Array, m: Array, /, *, y: Any, du: Array) -> Any:
    sn, cn, dn, _ = y
    return chain(du, cn * dn), chain(du, -sn * dn), chain(du, -sn * cn * m), chain(du, dn)


@helper
def degree_below(n: Array) -> Array:
    """The degree of a polynomial's derivative, and 0 for that of a constant."""
    if np.any(np.less(n, 0) | np.not_equal(n, np.floor(n))):
        raise NotDifferentiable("the degree of this polynomial is negative or not whole")
    return np.maximum(np.asarray(n, np.int64) - 1, 0)


constant(degree_below)


@elementwise(special.eval_legendre, wrt=("x",))
def legendre(n: Array, x: Array, /) -> Array:
    return np.greater(n, 0) * special.eval_gegenbauer(degree_below(n), 1.5, x)


@elementwise(special.eval_chebyt, wrt=("x",))
def chebyt(n: Array, x: Array, /) -> Array:
    return np.multiply(n, special.eval_chebyu(degree_below(n), x))


@elementwise(special.eval_chebyu, wrt=("x",))
def chebyu(n: Array, x: Array, /) -> Array:
    return gegenbauer(n, 1.0, x)


@elementwise(special.eval_gegenbauer, wrt=("x",))
def gegenbauer(n: Array, alpha: Array, x: Array, /) -> Array:
    return 2 * np.greater(n, 0) * alpha * special.eval_gegenbauer(degree_below(n), np.add(alpha, 1.0), x)


@elementwise(special.eval_jacobi, wrt=("x",))
def jacobi(n: Array, alpha: Array, beta: Array, x: Array, /) -> Array:
    a, b = np.add(alpha, 1.0), np.add(beta, 1.0)
    return np.greater(n, 0) * (a + b + n - 1) / 2 * special.eval_jacobi(degree_below(n), a, b, x)


@elementwise(special.eval_hermite, wrt=("x",))
def hermite(n: Array, x: Array, /) -> Array:
    return 2 * np.multiply(n, special.eval_hermite(degree_below(n), x))


@elementwise(special.eval_hermitenorm, wrt=("x",))
def hermitenorm(n: Array, x: Array, /) -> Array:
    return np.multiply(n, special.eval_hermitenorm(degree_below(n), x))


@elementwise(special.eval_laguerre, wrt=("x",))
def laguerre(n: Array, x: Array, /) -> Array:
    return genlaguerre(n, 0.0, x)


@elementwise(special.eval_genlaguerre, wrt=("x",))
def genlaguerre(n: Array, alpha: Array, x: Array, /) -> Array:
    return np.greater(n, 0) * -special.eval_genlaguerre(degree_below(n), np.add(alpha, 1.0), x)
