"""Between real and complex numbers.

The adjoint of z is dL/dRe(z) + i dL/dIm(z). With that convention the four cases need no formulas of their own:

    real to real        dx = dy * p
    real to complex     dx = Re(dy * conj(p))
    complex to complex  dx = dy * conj(p)         for a holomorphic function with derivative p
    complex to real     dx = dy * g               for g = df/dRe + i df/dIm
"""

import cmath
import operator

import numpy as np

from s2sad.registry import ATTRIBUTES, Aliasing, composite, constant, general, helper, linear, method, real_valued, view
from s2sad.templates import Array
from s2sad.templates.broadcast import chain

ATTRIBUTES.update(real=np.real, imag=np.imag)


@linear(np.conjugate, broadcasts=True)
def conjugate(x: Array, /, *, dy: Array) -> Array:
    return np.conjugate(dy)


@method("conj")
@method("conjugate")
def conjugate_method(x: Array) -> Array:
    """The method, unlike the function, returns a real array itself."""
    return np.conjugate(x) if np.iscomplexobj(x) else x


@view(np.real, broadcasts=True)
def real(val: Array, *, dy: Array) -> Array:
    return np.real(dy)


@view(np.imag, aliasing=Aliasing.SOMETIMES, broadcasts=True)
def imag(val: Array, *, dy: Array) -> Array:
    return 1j * np.real(dy)


@helper
def real_like(d: Array, like: Array) -> Array:
    """The real part of d, unless like is complex."""
    return d if np.iscomplexobj(like) else np.real(d)


@view(real_like, inert=("like",))
def real_like_adjoint(d: Array, like: Array, *, dy: Array) -> Array:
    return real_like(dy, like)


@real_valued(np.absolute, np.fabs, abs, operator.abs)
def absolute(x: Array, /) -> Array:
    return np.sign(x)


@helper
def abs2(z: Array) -> Array:
    """abs(z) ** 2, which is smooth at 0."""
    return z.real * z.real + z.imag * z.imag if np.iscomplexobj(z) else z * z


@real_valued(abs2)
def abs2_gradient(z: Array) -> Array:
    return 2 * z


@real_valued(np.angle, cmath.phase)
def angle(z: Array) -> Array:
    return 1j / np.conjugate(z)


@composite(np.angle)
def angle_in_degrees(z: Array, deg: bool) -> Array:
    return np.angle(z) * (180 / np.pi) if deg else np.angle(z)


@linear(complex, wrt=("real", "imag"))
def python_complex(real: Array = 0.0, imag: Array = 0.0, *, dy: Array) -> Array:
    return dy, -1j * dy


constant(np.sign, real=True, broadcasts=True)


@general(np.sign, broadcasts=True)
def complex_sign(z: Array, /, *, y: Array, dz: Array) -> Array:
    turn = chain(np.imag(np.conjugate(y) * dz), 1 / np.abs(z))
    return real_like(1j * y * turn, z)
