"""The special functions that cupyx.scipy lacks, of those that the derivatives of its own call."""

import math
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of, of_cupyx
from s2sad.cuda.runtime.transfers import NotDifferentiable, as_operand, joint_type, on_device

HIGHEST_ORDER = 8
SERIES_TERMS = 40
DUPLICATIONS = 32


def _in_double_precision(function: Any) -> Any:
    """For a function whose last argument is real, and gives the precision of the result."""

    def run(*args: Any) -> Any:
        x = on_device(args[-1])
        if x.dtype.kind == "c":
            raise NotDifferentiable("CuPy has this special function only for real numbers")
        return function(*args[:-1], x.astype(float)).astype(numpy.result_type(x.dtype, 1.0))

    return run


@instead_of("numpy.sinc")
def _sinc(x: Any) -> Any:
    """CuPy's gives 1 for NaN."""
    x = on_device(x)
    return cupy.where(cupy.isnan(x), x, cupy.sinc(x))


@instead_of("scipy.special.exprel")
def _exprel(x: Any) -> Any:
    """CuPy's gives 1 for NaN."""
    x = on_device(x)
    return cupy.where(cupy.isnan(x), x, of_cupyx("special").exprel(x))


def _whole_order(order: Any, name: str, highest: float = HIGHEST_ORDER) -> int:
    if isinstance(order, cupy.ndarray | list | tuple) or order % 1 or abs(order) > highest:
        raise NotDifferentiable(f"CuPy has no scipy.special.{name}, and s2sad has it only for a small whole order")
    return int(order)


def _bessel(name: str, sign: int, first: str, second: str) -> Any:
    """The recurrence from orders 0 and 1 loses digits near 0, where the series does not."""

    @_in_double_precision
    def of_order(order: Any, x: Any) -> Any:
        n, special = abs(_whole_order(order, name)), of_cupyx("special")
        below, value = getattr(special, first)(x), getattr(special, second)(x)
        for k in range(1, n):
            below, value = value, sign * (below - 2 * k / x * value)
        series = 1.0
        for k in range(SERIES_TERMS, 0, -1):
            series = 1 + series * x * x * (sign / (4 * k * (k + n)))
        series = series * (x / 2) ** n / math.factorial(n) * (cupy.exp(-abs(x)) if name == "ive" else 1)
        return cupy.where(abs(x) < n + 1, series, value if n else below) * (sign**n if order < 0 else 1)

    return of_order


_jv = instead_of("scipy.special.jv")(_bessel("jv", -1, "j0", "j1"))
_iv = instead_of("scipy.special.iv")(_bessel("iv", 1, "i0", "i1"))
instead_of("scipy.special.ive")(_bessel("ive", 1, "i0e", "i1e"))


@instead_of("scipy.special.yn")
def _yn(order: Any, x: Any) -> Any:
    """CuPy's gives NaN for a negative order."""
    order = cupy.trunc(on_device(order, float))
    found = of_cupyx("special").yn(abs(order), on_device(x))
    return cupy.where(cupy.isnan(order), math.nan, cupy.where((order < 0) & (order % 2 == 1), -found, found))


@instead_of("scipy.special.yv")
def _yv(order: Any, x: Any) -> Any:
    order = as_operand(order)
    if joint_type(order).kind == "f" and numpy.any(order % 1):
        raise NotDifferentiable("CuPy has no scipy.special.yv, and s2sad has it only for whole orders")
    return _yn(order, x)


def _bessel_derivative(function: Any, sign: int) -> Any:
    def derivative(v: Any, z: Any, n: int = 1) -> Any:
        return sum(sign**k * math.comb(n, k) * function(v - n + 2 * k, z) for k in range(n + 1)) / 2**n

    return derivative


instead_of("scipy.special.jvp")(_bessel_derivative(_jv, -1))
instead_of("scipy.special.yvp")(_bessel_derivative(_yv, -1))
slope_of_iv = instead_of("scipy.special.ivp")(_bessel_derivative(_iv, 1))


def _spherical(name: str, sign: int, sine: Any, cosine: Any) -> Any:
    """As `_bessel`, from the orders -1 and 0."""

    def of_order(n: Any, z: Any, derivative: bool = False) -> Any:
        n, z = _whole_order(n, name), on_device(z)
        if derivative or n < 0:
            raise NotDifferentiable(f"CuPy has no scipy.special.{name}")
        dtype = numpy.result_type(z.dtype, 1.0)
        z = z.astype(numpy.result_type(dtype, float))
        below, value = cosine(z) / z, sine(z) / z
        for k in range(n):
            below, value = value, sign * (below - (2 * k + 1) / z * value)
        series = 1.0
        for k in range(SERIES_TERMS, 0, -1):
            series = 1 + series * z * z * (sign / (2 * k * (2 * k + 2 * n + 1)))
        value = cupy.where(abs(z) < n + 1, series * math.prod([z] * n) / math.prod(range(1, 2 * n + 2, 2)), value)
        if dtype.kind != "c":
            limit = 0 if sign < 0 else cupy.sign(z) ** n * math.inf
            value = cupy.where(cupy.isinf(z) | cupy.isinf(sine(z)), limit, value)
        return value.astype(dtype)

    return of_order


instead_of("scipy.special.spherical_jn")(_spherical("spherical_jn", -1, cupy.sin, cupy.cos))
instead_of("scipy.special.spherical_in")(_spherical("spherical_in", 1, cupy.sinh, cupy.cosh))


@instead_of("scipy.special.hyp1f1")
@_in_double_precision
def _hyp1f1(a: Any, b: Any, x: Any) -> Any:
    """The derivatives of exprel have b = a + 1."""
    n = _whole_order(a, "hyp1f1")
    if isinstance(b, cupy.ndarray) or b != n + 1 or n < 1:
        raise NotDifferentiable("CuPy has no scipy.special.hyp1f1")
    value, series = cupy.expm1(x) / x, 1.0
    for k in range(2, n + 1):
        value = k * (cupy.exp(x) - value) / x
    for k in range(SERIES_TERMS, 0, -1):
        series = 1 + series * x * ((n + k - 1) / ((n + k) * k))
    return cupy.where(abs(x) < n, series, cupy.where(cupy.isinf(cupy.exp(x)), math.inf, value))


@instead_of("scipy.special.elliprd")
def _elliprd(x: Any, y: Any, z: Any) -> Any:
    """Carlson's duplication, until the three arguments are all but equal."""
    dtype = joint_type(x, y, z, 1.0)
    x, y, z = (on_device(each, numpy.result_type(dtype, float)) for each in (x, y, z))
    total, at_a_pole = 0.0, (x == 0) & (y == 0)
    for k in range(DUPLICATIONS):
        a, b, c = cupy.sqrt(x), cupy.sqrt(y), cupy.sqrt(z)
        step = a * b + b * c + c * a
        total = total + 3 / 4**k / (c * (z + step))
        x, y, z = (x + step) / 4, (y + step) / 4, (z + step) / 4
    return cupy.where(at_a_pole, math.inf, total + ((x + y + 3 * z) / 5) ** -1.5 / 4.0**DUPLICATIONS).astype(dtype)


@instead_of("scipy.special.hyp2f1")
@_in_double_precision
def _hyp2f1(a: Any, b: Any, c: Any, z: Any) -> Any:
    """The derivatives of ellipk have a = b = n + 1/2 and c = n + 2. The differential equation raises n."""
    if any(isinstance(each, cupy.ndarray) for each in (a, b, c)) or not 0 < a == b == c - 1.5:
        raise NotDifferentiable("CuPy has no scipy.special.hyp2f1")
    n = _whole_order(c - 2, "hyp2f1")
    below = 4 / math.pi * cupy.where(z == 1, 1, (1 - z) * _elliprd(0, 1, 1 - z) / 3)
    if not n:
        return below
    value = 4 * (4 / math.pi * _elliprd(0, 1 - z, 1) / 3 - below) / z
    for k in range(n - 1):
        step = (k + 2) * below - (k + 2 - (2 * k + 2) * z) * value
        below, value = value, (k + 3) / (k + 1.5) ** 2 * step / (z * (1 - z))
    series = 1.0
    for k in range(SERIES_TERMS - 1, -1, -1):
        series = 1 + series * z * ((a + k) ** 2 / ((c + k) * (k + 1)))
    return cupy.where(abs(z) < 0.3, series, cupy.where(z == 1, math.inf, value))


@instead_of("scipy.special.eval_hermitenorm")
def _eval_hermitenorm(n: Any, x: Any) -> Any:
    below, value = cupy.zeros_like(x), cupy.ones_like(x)
    for k in range(_whole_order(n, "eval_hermitenorm", math.inf)):
        below, value = value, x * value - k * below
    return value


@instead_of("scipy.special.polygamma")
def _polygamma(n: Any, x: Any) -> Any:
    return of_cupyx("special").polygamma(on_device(n), on_device(x))


@instead_of("scipy.special.spherical_yn")
def _spherical_yn(n: Any, z: Any, derivative: bool = False) -> Any:
    """CuPy's own derivative is wrong."""
    of_order, n, z = of_cupyx("special").spherical_yn, on_device(n, int), on_device(z)
    return n / z * of_order(n, z) - of_order(n + 1, z) if derivative else of_order(n, z)
