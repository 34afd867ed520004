"""scipy.special: the incomplete gamma and beta functions, their inverses, and the distribution functions they give.

Each is a closed-form factor times a series or a continued fraction. That second part is plain arithmetic, so a
tiny imaginary step in a shape parameter gives its derivative to full precision.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import elementwise, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.guards import part_of, set_part, unless


@helper
def log_slope_of_fraction(first: Array, rise: int, even: Any, odd: Any) -> tuple[Array, Array]:
    """The derivative of log(first + a1 / (b1 + a2 / ...)) after a step of 1e-30j, and whether it fails to settle.

    bn is first + n * rise. With m = n // 2, an is (c + m * dc) * (e + m * de), where even or odd is (c, dc, e, de).
    """
    slope, upper, lower = first.imag / first.real, first, 0
    settled = np.zeros(first.shape, bool)
    for n in range(1, 100_000):
        m, (c, dc, e, de) = n // 2, odd if n % 2 else even
        numerator, denominator = (c + m * dc) * (e + m * de), first + n * rise
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        factor = upper * lower
        slope = slope + np.where(settled, 0, factor.imag / factor.real)
        if n % 2 == 0:
            settled |= ~(abs(factor.imag) > 1e-15 * abs(slope)) & ~(abs(factor.real - 1) > 1e-14)
            if settled.all():
                return 1e30 * slope, False
    return slope, True


@helper
def unless_unsettled(slope: Array, failed: Array) -> Array:
    reason = "the derivative in a shape parameter does not converge for values this large"
    return unless(slope[()], failed, reason)


@helper
def gammainc_by_shape(a: Array, x: Array) -> Array:
    """The derivative of gammainc(a, x) with respect to a."""
    a, x = np.broadcast_arrays(np.asarray(a, float), np.asarray(x, float))
    slope = np.where((a > 0) & ((x == 0) | (x == np.inf)), 0.0, np.nan)
    low, high = (a > 0) & (x > 0) & (x < a + 1), (a > 0) & (x >= a + 1) & (x < np.inf)

    s, t = part_of(a, low, 1.0) + 1e-30j, part_of(x, low, 0.0)
    fraction, failed_low = log_slope_of_fraction(s, 1, (0, 1, t, 0), (s, 1, -t, 0))
    set_part(slope, low, special.gammainc(s.real, t) * (np.log(t) - special.psi(s.real) - fraction))

    s, t = part_of(a, high, 1.0) + 1e-30j, part_of(x, high, 1e3)
    fraction, failed_high = log_slope_of_fraction(t + 1 - s, 2, (0, 2, s, -2), (1, 2, s - 1, -2))
    set_part(slope, high, -special.gammaincc(s.real, t) * (np.log(t) - special.psi(s.real) - fraction))
    return unless_unsettled(slope, failed_low | failed_high)


@helper
def betainc_by_shape(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """The derivative of betainc(a, b, x) with respect to a. `rest` is 1 - x, with all its digits."""
    a, b, x, rest = np.broadcast_arrays(*(np.asarray(each, float) for each in (a, b, x, rest)))
    slope = np.where((a > 0) & (b > 0) & ((x == 0) | (rest == 0)), 0.0, np.nan)
    inside = (a > 0) & (b > 0) & (x > 0) & (rest > 0)
    a, b, x, rest = (part_of(each, inside, 0.5) for each in (a, b, x, rest))
    low = x * (a + b + 2) < a + 1
    p, q = np.where(low, a + 1e-30j, b), np.where(low, b, a + 1e-30j)
    t: Array = np.where(low, x, rest)
    fraction, failed = log_slope_of_fraction(p, 1, (0, t, q, -1), (p, 1, -(p + q) * t, -t))
    factor = np.where(low, np.log(x), np.log1p(-rest)) - special.psi(a) + special.psi(a + b)
    set_part(slope, inside, np.where(low, 1, -1) * special.betainc(p.real, q.real, t) * (factor - fraction))
    return unless_unsettled(slope, failed)


def gamma_density(a: Array, x: Array) -> Array:
    return np.where(x == np.inf, 0.0, np.exp(special.xlogy(a - 1.0, x) - x - special.gammaln(a)))


def beta_density(a: Array, b: Array, x: Array) -> Array:
    return np.exp(special.xlogy(a - 1.0, x) + special.xlog1py(b - 1.0, -x) - special.betaln(a, b))


@helper
def log_gamma_moment(a: Array, x: Array, k: int) -> Array:
    """The integral of (log t - psi(a)) ** k times the gamma density, up to x. For k = 1 it is gammainc_by_shape."""
    a, x = (each[..., None] for each in np.broadcast_arrays(np.asarray(a, float), np.asarray(x, float)))
    tau = np.arange(-128, 113) / 32
    nodes = np.exp(np.pi / 2 * np.sinh(tau))

    def tail(edge, side):  # type: ignore[no-untyped-def]
        """The exp-sinh rule in log t, outwards from an edge that is on that side of the peak."""
        step = nodes / (abs(a - edge) + np.sqrt(a))
        u = np.minimum(np.log(edge) + side * step, 700)
        terms = np.exp(a * u - np.exp(u) - special.gammaln(a)) * (u - special.psi(a)) ** k * step * np.cosh(tau)
        return np.where((edge == 0) | (edge == np.inf), 0.0, terms).sum(-1) * np.pi / 64

    return (tail(np.minimum(x, a), -1) + tail(a, 1) - tail(np.maximum(x, a), 1))[()]  # type: ignore[no-untyped-call]


@elementwise(log_gamma_moment, wrt=("a", "x"))
def log_gamma_moment_partials(a: Array, x: Array, k: int) -> Array:
    lower = gammainc_by_shape(a, x) if k == 2 else log_gamma_moment(a, x, k - 1)
    by_x = chain(gamma_density(a, x), (np.log(x) - special.psi(a)) ** k)
    return log_gamma_moment(a, x, k + 1) - k * special.polygamma(1, a) * lower, by_x


@elementwise(gammainc_by_shape)
def gammainc_by_shape_partials(a: Array, x: Array) -> Array:
    by_x = chain(gamma_density(a, x), np.log(x) - special.psi(a))
    return log_gamma_moment(a, x, 2) - special.polygamma(1, a) * special.gammainc(a, x), by_x


@elementwise(special.gammainc)
def gammainc(a: Array, x: Array, /) -> Array:
    return gammainc_by_shape(a, x), gamma_density(a, x)


@elementwise(special.gammaincc)
def gammaincc(a: Array, x: Array, /) -> Array:
    return -gammainc_by_shape(a, x), -gamma_density(a, x)


@elementwise(special.gammaincinv)
def gammaincinv(a: Array, p: Array, /, *, y: Array) -> Array:
    slope = 1 / gamma_density(a, y)
    return -chain(gammainc_by_shape(a, y), slope), slope


@elementwise(special.gammainccinv)
def gammainccinv(a: Array, p: Array, /, *, y: Array) -> Array:
    by_a, by_p = gammaincinv(a, p, y=y)
    return by_a, -by_p


@elementwise(special.betainc)
def betainc(a: Array, b: Array, x: Array, /) -> Array:
    return betainc_by_shape(a, b, x, 1 - x), -betainc_by_shape(b, a, 1 - x, x), beta_density(a, b, x)


@elementwise(special.betaincc)
def betaincc(a: Array, b: Array, x: Array, /) -> Array:
    by_a, by_b, by_x = betainc(a, b, x)
    return -by_a, -by_b, -by_x


@elementwise(special.betaincinv)
def betaincinv(a: Array, b: Array, p: Array, /, *, y: Array) -> Array:
    by_a, by_b, by_x = betainc(a, b, y)
    return -chain(by_a, 1 / by_x), -chain(by_b, 1 / by_x), 1 / by_x


@elementwise(special.betainccinv)
def betainccinv(a: Array, b: Array, p: Array, /, *, y: Array) -> Array:
    by_a, by_b, by_p = betaincinv(a, b, p, y=y)
    return by_a, by_b, -by_p


@elementwise(special.chdtr)
def chdtr(df: Array, x: Array, /) -> Array:
    return 0.5 * gammainc_by_shape(df / 2, x / 2), 0.5 * gamma_density(df / 2, x / 2)


@elementwise(special.chdtrc)
def chdtrc(df: Array, x: Array, /) -> Array:
    by_df, by_x = chdtr(df, x)
    return -by_df, -by_x


@elementwise(special.chdtri)
def chdtri(df: Array, p: Array, /, *, y: Array) -> Array:
    by_df, by_x = chdtr(df, y)
    return -chain(by_df, 1 / by_x), -1 / by_x


@elementwise(special.pdtr, wrt=("mean",), inert=("k",))
def pdtr(k: Array, mean: Array, /) -> Array:
    return -gamma_density(np.floor(k) + 1, mean)


@elementwise(special.pdtrc, wrt=("mean",), inert=("k",))
def pdtrc(k: Array, mean: Array, /) -> Array:
    return gamma_density(np.floor(k) + 1, mean)


@elementwise(special.bdtrc, wrt=("p",), inert=("k",))
def bdtrc(k: Array, n: Array, p: Array, /) -> Array:
    count = np.floor(k)
    return np.where((count < 0) | (count >= np.floor(n)), 0.0, beta_density(count + 1, np.floor(n) - count, p))


@elementwise(special.bdtr, wrt=("p",), inert=("k",))
def bdtr(k: Array, n: Array, p: Array, /) -> Array:
    return -bdtrc(k, n, p)


@elementwise(special.fdtr)
def fdtr(m: Array, n: Array, x: Array, /) -> Array:
    share, rest = 1 / (1 + n / (m * x)), n / (m * x + n)
    density = chain(beta_density(m / 2, n / 2, share), rest * rest) * m / n
    by_m = 0.5 * betainc_by_shape(m / 2, n / 2, share, rest) + chain(density, x) / m
    return by_m, -0.5 * betainc_by_shape(n / 2, m / 2, rest, share) - chain(density, x) / n, density


@elementwise(special.fdtrc)
def fdtrc(m: Array, n: Array, x: Array, /) -> Array:
    by_m, by_n, by_x = fdtr(m, n, x)
    return -by_m, -by_n, -by_x


@elementwise(special.fdtri)
def fdtri(m: Array, n: Array, p: Array, /, *, y: Array) -> Array:
    by_m, by_n, by_x = fdtr(m, n, y)
    return -chain(by_m, 1 / by_x), -chain(by_n, 1 / by_x), 1 / by_x


def student_log_density(df: Array, t: Array) -> Array:
    """Infinitely many degrees of freedom give the normal distribution."""
    normal = df == np.inf
    df = np.where(normal, 1.0, df)
    finite = -special.betaln(df / 2, 0.5) - 0.5 * np.log(df) - (df + 1) / 2 * np.log1p(t * t / df)
    return np.where(normal, -0.5 * t * t - 0.5 * math.log(2 * math.pi), finite)


@elementwise(special.stdtr)
def stdtr(df: Array, t: Array, /) -> Array:
    density = np.exp(student_log_density(df, t))
    tail_by_shape = betainc_by_shape(df / 2, 0.5, df / (df + t * t), 1 / (1 + df / (t * t)))
    return -0.25 * np.sign(t) * tail_by_shape - chain(density, t) / (2 * df), density


@elementwise(special.stdtrit)
def stdtrit(df: Array, p: Array, /, *, y: Array) -> Array:
    by_df, by_t = stdtr(df, y)
    return -chain(by_df, 1 / by_t), 1 / by_t
