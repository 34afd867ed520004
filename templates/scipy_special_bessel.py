"""scipy.special: Bessel and Airy functions. No order has a derivative."""

from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import Function, elementwise, general
from s2sad.templates import Array
from s2sad.templates.broadcast import chain


def register_with_derivatives(function: Function, derivatives: Function) -> None:
    """SciPy has every derivative of these functions."""

    @elementwise(function, wrt=("z",))
    def bessel(v: Array, z: Array, /) -> Array:
        return derivatives(v, z)

    @elementwise(derivatives, wrt=("z",))
    def bessel_derivative(v: Array, z: Array, n: int = 1) -> Array:
        return derivatives(v, z, n + 1)


register_with_derivatives(special.jv, special.jvp)
register_with_derivatives(special.yv, special.yvp)
register_with_derivatives(special.iv, special.ivp)
register_with_derivatives(special.kv, special.kvp)
register_with_derivatives(special.hankel1, special.h1vp)
register_with_derivatives(special.hankel2, special.h2vp)


@elementwise(special.j0)
def j0(x: Array, /) -> Array:
    return -special.j1(x)


@elementwise(special.j1)
def j1(x: Array, /) -> Array:
    return 0.5 * (special.j0(x) - special.jv(2.0, x))


@elementwise(special.y0)
def y0(x: Array, /) -> Array:
    return -special.y1(x)


@elementwise(special.y1)
def y1(x: Array, /, *, y: Array) -> Array:
    return special.y0(x) - y / x


@elementwise(special.yn, wrt=("x",))
def yn(n: Array, x: Array, /) -> Array:
    return 0.5 * (special.yn(np.trunc(n) - 1.0, x) - special.yn(np.trunc(n) + 1.0, x))


@elementwise(special.i0)
def i0(x: Array, /) -> Array:
    return special.i1(x)


@elementwise(special.i1)
def i1(x: Array, /) -> Array:
    return 0.5 * (special.i0(x) + special.iv(2.0, x))


@elementwise(special.i0e)
def i0e(x: Array, /, *, y: Array) -> Array:
    return special.i1e(x) - np.sign(x) * y


@elementwise(special.i1e)
def i1e(x: Array, /, *, y: Array) -> Array:
    return 0.5 * (special.i0e(x) + special.ive(2.0, x)) - np.sign(x) * y


@elementwise(special.k0)
def k0(x: Array, /) -> Array:
    return -special.k1(x)


@elementwise(special.k1)
def k1(x: Array, /, *, y: Array) -> Array:
    return -special.k0(x) - y / x


@elementwise(special.kn, wrt=("x",))
def kn(n: Array, x: Array, /) -> Array:
    return special.kvp(np.trunc(n), x)


@elementwise(special.k0e)
def k0e(x: Array, /, *, y: Array) -> Array:
    return y - special.k1e(x)


@elementwise(special.k1e)
def k1e(x: Array, /, *, y: Array) -> Array:
    return y - special.k0e(x) - y / x


def neighbours(function: Function, v: Array, z: Array, sign: int) -> Array:
    return 0.5 * (function(np.subtract(v, 1.0), z) + sign * function(np.add(v, 1.0), z))


@elementwise(special.kve, wrt=("z",))
def kve(v: Array, z: Array, /, *, y: Array) -> Array:
    return y - neighbours(special.kve, v, z, 1)


@elementwise(special.hankel1e, wrt=("z",))
def hankel1e(v: Array, z: Array, /, *, y: Array) -> Array:
    return neighbours(special.hankel1e, v, z, -1) - 1j * y


@elementwise(special.hankel2e, wrt=("z",))
def hankel2e(v: Array, z: Array, /, *, y: Array) -> Array:
    return neighbours(special.hankel2e, v, z, -1) + 1j * y


# These three are scaled by the modulus of one part of z, so they are not holomorphic.


@general(special.ive, wrt=("z",), broadcasts=True)
def ive(v: Array, z: Array, /, *, y: Array, dz: Array) -> Array:
    return chain(dz, neighbours(special.ive, v, z, 1)) - chain(np.real(dz), np.sign(np.real(z)) * y)


@general(special.jve, wrt=("z",), broadcasts=True)
def jve(v: Array, z: Array, /, *, y: Array, dz: Array) -> Array:
    return chain(dz, neighbours(special.jve, v, z, -1)) - chain(np.imag(dz), np.sign(np.imag(z)) * y)


@general(special.yve, wrt=("z",), broadcasts=True)
def yve(v: Array, z: Array, /, *, y: Array, dz: Array) -> Array:
    return chain(dz, neighbours(special.yve, v, z, -1)) - chain(np.imag(dz), np.sign(np.imag(z)) * y)


def register_spherical(function: Function, sign_below: int, sign_above: int) -> None:
    """The recurrence has no 1 / z, so it holds at 0, and for the derivatives as for the functions."""

    @elementwise(function, wrt=("z",))
    def spherical(n: Array, z: Array, derivative: bool = False) -> Array:
        n = n if isinstance(n, int) else np.asarray(n, int)
        below, above = function(abs(n - 1), z, derivative), function(n + 1, z, derivative)
        return (sign_below * n * below + sign_above * (n + 1) * above) / (2 * n + 1)


register_spherical(special.spherical_jn, 1, -1)
register_spherical(special.spherical_yn, 1, -1)
register_spherical(special.spherical_in, 1, 1)
register_spherical(special.spherical_kn, -1, -1)


@general(special.airy)
def airy(z: Array, /, *, y: Any, dz: Array) -> Any:
    ai, ai_slope, bi, bi_slope = y
    return chain(dz, ai_slope), chain(dz, z * ai), chain(dz, bi_slope), chain(dz, z * bi)
