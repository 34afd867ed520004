"""scipy.stats: the distributions of counts. A count, its offset and a number of trials have no derivative."""

import numpy as np
from scipy import special, stats

from s2sad.registry import elementwise, helper, no_derivative
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.scipy_stats import (
    Distribution,
    Formula,
    between,
    choose,
    double,
    family,
    log_of_tail,
    positive,
    quiet_log,
)


@helper
def counts(k: Array, loc: Array) -> Array:
    return np.subtract(k, loc, dtype=float)


@helper
def number_of_trials(n: Array) -> Array:
    return np.where(np.greater_equal(n, 0) & np.equal(n, np.floor(n)), n, np.float64("nan"))[()]


no_derivative(counts, number_of_trials)


# As exp(logpmf), a mass of 0 at the end of a parameter's range would lose its slope there.


@helper
def poisson_mass(k: Array, mu: Array) -> Array:
    return stats.poisson.pmf(k, mu)


@elementwise(poisson_mass, wrt=("mu",))
def poisson_mass_partial(k: Array, mu: Array, *, y: Array) -> Array:
    return poisson_mass(k - 1, mu) - y


@helper
def binomial_mass(k: Array, n: Array, p: Array) -> Array:
    return stats.binom.pmf(k, n, p)


@elementwise(binomial_mass, wrt=("p",))
def binomial_mass_partial(k: Array, n: Array, p: Array) -> Array:
    return chain(n, binomial_mass(k - 1, n - 1, p) - binomial_mass(k, n - 1, p))


@helper
def waiting_mass(k: Array, n: Array, p: Array) -> Array:
    return stats.nbinom.pmf(k, n, p)


@elementwise(waiting_mass, wrt=("n", "p"))
def waiting_mass_partials(k: Array, n: Array, p: Array, *, y: Array) -> Array:
    return chain(y, special.psi(k + n) - special.psi(n) + np.log(p)), n / p * (y - waiting_mass(k - 1, n + 1, p))


class Discrete(Distribution):
    """A subclass gives its formulas for the counts from 0 to `largest`."""

    log_mass: Formula
    lower_tail: Formula
    upper_tail: Formula
    moments: Formula
    """The mean and the variance."""

    def place(self, loc: Array, largest: Array, *shapes: Array) -> None:
        self.loc, self.largest, self.shapes = loc, largest, shapes

    def logpmf(self, k: Array) -> Array:
        k = counts(k, self.loc)
        impossible = (k < 0) | (k > self.largest) | (k > np.floor(k))
        return choose(self.where_valid(impossible), -np.inf, self.log_mass(np.where(impossible, 0.0, k)))

    def on_support(self, formula: Array, k: Array, below: float) -> Array:
        k = np.floor(counts(k, self.loc))
        under, over = self.where_valid(k < 0), self.where_valid(k >= self.largest)
        return choose(under, below, np.where(over, 1 - below, formula(np.where(under | over, 0.0, k))))

    def cdf(self, k: Array) -> Array:
        return self.on_support(self.lower_tail, k, 0.0)

    def sf(self, k: Array) -> Array:
        return self.on_support(self.upper_tail, k, 1.0)

    def logcdf(self, k: Array) -> Array:
        return log_of_tail(self.cdf(k), self.sf(k))

    def mean(self) -> Array:
        return self.moments()[0] + double(self.loc)

    def var(self) -> Array:
        return self.moments()[1] + np.zeros_like(double(self.loc))

    def std(self) -> Array:
        return np.sqrt(self.var())

    def logsf(self, k: Array) -> Array:
        return log_of_tail(self.sf(k), self.cdf(k))


@family(stats.poisson)
class Poisson(Discrete):
    def __init__(self, mu: Array, loc: Array = 0) -> None:
        self.mu = between(double(mu), 0.0, np.inf)
        self.place(loc, np.inf, self.mu)

    def pmf(self, k: Array) -> Array:
        return poisson_mass(counts(k, self.loc), self.mu)

    def log_mass(self, k: Array) -> Array:
        return special.xlogy(k, self.mu) - special.gammaln(k + 1) - self.mu

    def lower_tail(self, k: Array) -> Array:
        return special.pdtr(k, self.mu)

    def upper_tail(self, k: Array) -> Array:
        return special.pdtrc(k, self.mu)

    def moments(self) -> Array:
        return self.mu, self.mu


@family(stats.binom)
class Binomial(Discrete):
    def __init__(self, n: Array, p: Array, loc: Array = 0) -> None:
        self.n, self.p = number_of_trials(n), between(double(p), 0.0, 1.0)
        self.place(loc, self.n, self.n, self.p)

    def pmf(self, k: Array) -> Array:
        return binomial_mass(counts(k, self.loc), self.n, self.p)

    def log_mass(self, k: Array) -> Array:
        ways = special.gammaln(self.n + 1) - (special.gammaln(k + 1) + special.gammaln(self.n - k + 1))
        return ways + special.xlogy(k, self.p) + special.xlog1py(self.n - k, -self.p)

    def lower_tail(self, k: Array) -> Array:
        return special.betaincc(k + 1, self.n - k, self.p)

    def upper_tail(self, k: Array) -> Array:
        return special.betainc(k + 1, self.n - k, self.p)

    def moments(self) -> Array:
        return self.n * self.p, self.n * self.p * (1 - self.p)


@family(stats.bernoulli)
class Bernoulli(Binomial):
    def __init__(self, p: Array, loc: Array = 0) -> None:
        super().__init__(1, p, loc)

    def log_mass(self, k: Array) -> Array:
        return special.xlogy(k, self.p) + special.xlog1py(1 - k, -self.p)


@family(stats.nbinom)
class NegativeBinomial(Discrete):
    def __init__(self, n: Array, p: Array, loc: Array = 0) -> None:
        self.n, self.p = positive(double(n)), between(positive(double(p)), 0.0, 1.0)
        self.place(loc, np.inf, self.n, self.p)

    def pmf(self, k: Array) -> Array:
        return waiting_mass(counts(k, self.loc), self.n, self.p)

    def log_mass(self, k: Array) -> Array:
        ways = special.gammaln(self.n + k) - special.gammaln(k + 1) - special.gammaln(self.n)
        return ways + self.n * quiet_log(self.p) + special.xlog1py(k, -self.p)

    def lower_tail(self, k: Array) -> Array:
        return special.betainc(self.n, k + 1, self.p)

    def upper_tail(self, k: Array) -> Array:
        return special.betaincc(self.n, k + 1, self.p)

    def moments(self) -> Array:
        return self.n * (1 - self.p) / self.p, self.n * (1 - self.p) / self.p**2


@family(stats.geom)
class Geometric(NegativeBinomial):
    def __init__(self, p: Array, loc: Array = 0) -> None:
        super().__init__(1.0, p, np.add(loc, 1))
