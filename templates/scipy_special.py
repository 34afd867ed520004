"""scipy.special: exponentials, logistic functions, entropies, losses and error functions."""

import math
from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import constant, elementwise, general
from s2sad.templates import Array
from s2sad.templates.broadcast import chain

ROOT_PI = math.sqrt(math.pi)
DEGREE = math.pi / 180

constant(special.round, broadcasts=True)


@elementwise(special.exp2)
def exp2(x: Array, /, *, y: Array) -> Array:
    return math.log(2) * y


@elementwise(special.exp10)
def exp10(x: Array, /, *, y: Array) -> Array:
    return math.log(10) * y


@elementwise(special.expm1)
def expm1(x: Array, /) -> Array:
    return np.exp(x)


@elementwise(special.log1p)
def log1p(x: Array, /) -> Array:
    return 1 / (1 + x)


@elementwise(special.exprel)
def exprel(x: Array, /) -> Array:
    # Far beyond the point where it overflows, SciPy's series takes hours to say so.
    return 0.5 * special.hyp1f1(2.0, 3.0, np.minimum(x, 1000.0))


@elementwise(special.cbrt)
def cbrt(x: Array, /, *, y: Array) -> Array:
    return 1 / (3 * y * y)


@elementwise(special.cosm1)
def cosm1(x: Array, /) -> Array:
    return -np.sin(x)


@elementwise(special.sindg)
def sindg(x: Array, /) -> Array:
    return DEGREE * special.cosdg(x)


@elementwise(special.cosdg)
def cosdg(x: Array, /) -> Array:
    return -DEGREE * special.sindg(x)


@elementwise(special.tandg)
def tandg(x: Array, /, *, y: Array) -> Array:
    return DEGREE * (1 + y * y)


@elementwise(special.cotdg)
def cotdg(x: Array, /, *, y: Array) -> Array:
    return -DEGREE * (1 + y * y)


@elementwise(special.lambertw, wrt=("z",), inert=("tol",))
def lambertw(z: Array, k: Array = 0, tol: float = 1e-8, *, y: Array) -> Array:
    return 1 / (z + np.exp(y))


@elementwise(special.wrightomega)
def wrightomega(z: Array, /, *, y: Array) -> Array:
    return y / (1 + y)


@elementwise(special.expit)
def expit(x: Array, /, *, y: Array) -> Array:
    return y * special.expit(-x)


@elementwise(special.log_expit)
def log_expit(x: Array, /) -> Array:
    return special.expit(-x)


@elementwise(special.logit)
def logit(x: Array, /) -> Array:
    return 1 / (x * (1 - x))


@elementwise(*([special.softplus] if hasattr(special, "softplus") else []))
def softplus(x: Array) -> Array:
    return special.expit(x)


@elementwise(special.xlogy)
def xlogy(x: Array, z: Array, /, *, y: Array) -> Array:
    return np.log(z + 0j if np.iscomplexobj(y) else z), chain(x, 1 / z)


@elementwise(special.xlog1py)
def xlog1py(x: Array, z: Array, /, *, y: Array) -> Array:
    return special.log1p(z + 0j if np.iscomplexobj(y) else z), chain(x, 1 / (1 + z))


@elementwise(special.entr)
def entr(x: Array, /) -> Array:
    return -1 - np.log(x)


@elementwise(special.rel_entr)
def rel_entr(p: Array, q: Array, /) -> Array:
    ratio = chain(p, 1 / q)
    return np.log(ratio) + 1, -ratio


@elementwise(special.kl_div)
def kl_div(p: Array, q: Array, /) -> Array:
    ratio = chain(p, 1 / q)
    return np.log(ratio), 1 - ratio


@elementwise(special.huber)
def huber(delta: Array, r: Array, /) -> Array:
    return np.maximum(np.abs(r) - delta, 0), np.where(np.abs(r) <= delta, r, delta * np.sign(r))


@elementwise(special.pseudo_huber)
def pseudo_huber(delta: Array, r: Array, /, *, y: Array) -> Array:
    excess = y / delta / delta
    return delta * excess * (excess / (1 + excess)), r / (1 + excess)


def boxcox_by_power(log_x: Array, transformed: Array) -> Array:
    """The partial in lambda, from `transformed` = lambda * log_x. It is smooth at lambda = 0."""
    return log_x * log_x * exprel(transformed)


@elementwise(special.boxcox)
def boxcox(x: Array, power: Array, /, *, y: Array) -> Array:
    return np.power(x, power - 1.0), np.where(x == 0, y * y, boxcox_by_power(np.log(x), power * np.log(x)))


@elementwise(special.boxcox1p)
def boxcox1p(x: Array, power: Array, /, *, y: Array) -> Array:
    return np.power(1 + x, power - 1.0), np.where(x == -1, y * y, boxcox_by_power(np.log1p(x), power * np.log1p(x)))


@elementwise(special.inv_boxcox)
def inv_boxcox(x: Array, power: Array, /, *, y: Array) -> Array:
    slope = np.power(y, 1.0 - power)
    return slope, -slope * boxcox_by_power(np.log(y), power * np.log(y))


@elementwise(special.inv_boxcox1p)
def inv_boxcox1p(x: Array, power: Array, /, *, y: Array) -> Array:
    slope = np.power(1 + y, 1.0 - power)
    return slope, -slope * boxcox_by_power(np.log1p(y), power * np.log1p(y))


@elementwise(special.erf)
def erf(x: Array, /) -> Array:
    return 2 / ROOT_PI * np.exp(-x * x)


@elementwise(special.erfc)
def erfc(x: Array, /) -> Array:
    return -2 / ROOT_PI * np.exp(-x * x)


@elementwise(special.erfi)
def erfi(x: Array, /) -> Array:
    return 2 / ROOT_PI * np.exp(x * x)


@elementwise(special.erfinv)
def erfinv(x: Array, /, *, y: Array) -> Array:
    return ROOT_PI / 2 * np.exp(y * y)


@elementwise(special.erfcinv)
def erfcinv(x: Array, /, *, y: Array) -> Array:
    return -ROOT_PI / 2 * np.exp(y * y)


def far_slope(u: Array) -> Array:
    """The asymptotic series of Dawson's slope in u = 1 / (2 x**2). Beyond 50 the closed forms cancel."""
    return -u * (1 + 3 * u * (1 + 5 * u * (1 + 7 * u * (1 + 9 * u))))


@elementwise(special.erfcx)
def erfcx(x: Array, /, *, y: Array) -> Array:
    far = (np.abs(x) > 50) & (np.real(x) >= 0)
    return np.where(far, -2 / ROOT_PI * far_slope(-0.5 / (x * x)), 2 * x * y - 2 / ROOT_PI)


@elementwise(special.wofz)
def wofz(z: Array, /, *, y: Array) -> Array:
    return -1j * erfcx(-1j * z, y=y)


@elementwise(special.dawsn)
def dawsn(x: Array, /, *, y: Array) -> Array:
    far = np.real(x * x) > 2500
    return np.where(far, far_slope(0.5 / (x * x)), 1 - 2 * x * y)


@general(special.fresnel)
def fresnel(x: Array, /, *, dx: Array) -> Any:
    phase = math.pi / 2 * x * x
    return chain(dx, np.sin(phase)), chain(dx, np.cos(phase))


@elementwise(special.ndtr)
def ndtr(x: Array, /) -> Array:
    return np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


@elementwise(special.log_ndtr)
def log_ndtr(x: Array, /) -> Array:
    return math.sqrt(2 / math.pi) / special.erfcx(-math.sqrt(0.5) * x)


@elementwise(special.ndtri)
def ndtri(p: Array, /, *, y: Array) -> Array:
    return math.sqrt(2 * math.pi) * np.exp(0.5 * y * y)


@elementwise(special.ndtri_exp)
def ndtri_exp(log_p: Array, /, *, y: Array) -> Array:
    return math.sqrt(math.pi / 2) * special.erfcx(-math.sqrt(0.5) * y)


@elementwise(special.owens_t)
def owens_t(h: Array, a: Array, /) -> Array:
    stretch = 1 + a * a
    return -0.5 * ndtr(h) * special.erf(math.sqrt(0.5) * a * h), np.exp(-0.5 * h * h * stretch) / (
        2 * math.pi * stretch
    )
