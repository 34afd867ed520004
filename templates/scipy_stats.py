"""scipy.stats: what the distributions of one variable share.

A class stands for each family, and its constructor has the parameters of SciPy's distribution. The templates are
on the methods of SciPy's base classes, which every distribution object reaches, also one that was frozen outside
the differentiated function. As in SciPy, a parameter that is out of range gives NaN, and results are float64.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import special, stats

from s2sad.registry import composite, elementwise, helper, no_derivative
from s2sad.templates import Array, object_of
from s2sad.templates.checks import NotDifferentiable

T = TypeVar("T", bound=type)
Formula = Callable[..., Array]

FAMILIES: dict[type, Any] = {}


def family(distribution: Any) -> Callable[[T], T]:
    """The class stands for this distribution of SciPy's."""

    def decorate(cls: T) -> T:
        FAMILIES[type(distribution)] = cls
        return cls

    return decorate


@helper
def family_of(cls: type) -> Any:
    return FAMILIES[cls]


@helper
def positive(parameter: Array) -> Array:
    return np.where(parameter > 0, parameter, np.float64("nan"))[()]


@helper
def between(parameter: Array, low: float, high: float) -> Array:
    return np.where((parameter >= low) & (parameter <= high), parameter, np.float64("nan"))[()]


@elementwise(positive, between, wrt=("parameter",))
def in_range(parameter: Array, low: float = 0.0, high: float = np.inf) -> Array:
    return 1


def double(x: Array) -> Array:
    converted = np.asarray(x) if isinstance(x, list | tuple | range) else x
    if np.iscomplexobj(converted):
        raise NotDifferentiable("a distribution has no derivative at complex arguments")
    return np.float64(converted) if np.ndim(converted) == 0 else np.asarray(converted, float)


def choose(condition: Array, chosen: Array, otherwise: Array) -> Array:
    """np.where, with a scalar in place of an array of rank 0."""
    return double(np.where(condition, chosen, otherwise))


def quiet_log(x: Array) -> Array:
    """log(x), with no warning at 0."""
    return special.xlogy(1.0, x)


@helper
def frozen_by_scipy(name: str, args: Any, kwds: Any) -> Any:
    return getattr(stats, name).freeze(*args, **kwds)


no_derivative(frozen_by_scipy)


class Frozen:
    """Like SciPy's, it keeps its arguments and reads them at each call."""

    def __init__(self, cls: Any, name: str, args: Any, kwds: Any) -> None:
        self._family, self._name, self.args, self.kwds = cls, name, args, kwds

    def as_original(self) -> Any:
        return frozen_by_scipy(self._name, self.args, self.kwds)

    def __getattr__(self, name: str) -> Any:
        """Whatever has no formula here is SciPy's, and is refused if a parameter varies."""
        if hasattr(self._family, name):
            return getattr(self._family(*self.args, **self.kwds), name)
        return getattr(self.as_original(), name)

    @property
    def random_state(self) -> Any:
        """A property, so that setting it is refused and not ignored."""
        return self.as_original().random_state


class Distribution:
    shapes: tuple[Array, ...] = ()
    is_frozen_by_scipy = False
    """Then the methods without a formula, such as the moments, are differentiated from SciPy's source."""

    def where_valid(self, condition: Array) -> Array:
        for shape in self.shapes:
            condition = condition & ~np.isnan(shape)
        return condition


def log_of_tail(tail: Array, other_tail: Array) -> Array:
    return choose(tail < 0.5, quiet_log(tail), special.log1p(-other_tail))


def has_formula(name: str) -> Callable[..., bool]:
    def test(self: Any, **others: Any) -> bool:
        return hasattr(FAMILIES.get(type(object_of(self))), name)

    return test


def is_frozen_here(self: Any, **others: Any) -> bool:
    return not getattr(FAMILIES.get(type(object_of(self))), "is_frozen_by_scipy", True)


@composite(stats.rv_continuous.__call__, stats.rv_continuous.freeze, when=is_frozen_here)
def freeze(self: Any, *args: Array, **kwds: Array) -> Any:
    return Frozen(family_of(type(self)), self.name, args, kwds)


def register_function_of_a_point(base: type, name: str, point: str) -> None:
    @composite(getattr(base, name), when=has_formula(name))
    def at_point(self: Any, *args: Array, **kwds: Array) -> Array:
        x = args[0] if args else kwds.pop(point)
        return getattr(family_of(type(self))(*args[1:], **kwds), name)(x)


def register_summary(name: str) -> None:
    @composite(getattr(stats.rv_continuous, name), when=has_formula(name))
    def summary(self: Any, *args: Array, **kwds: Array) -> Array:
        return getattr(family_of(type(self))(*args, **kwds), name)()


for each in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf"):
    register_function_of_a_point(stats.rv_continuous, each, "x")
for each in ("pmf", "logpmf", "cdf", "logcdf", "sf", "logsf"):
    register_function_of_a_point(stats.rv_discrete, each, "k")
for each, point in (("ppf", "q"), ("isf", "q"), ("interval", "confidence")):
    register_function_of_a_point(stats.rv_continuous, each, point)
for each in ("mean", "var", "std", "entropy", "median"):
    register_summary(each)


class Density(Distribution):
    """A subclass gives its formulas for a location of 0 and a scale of 1, inside the support."""

    log_density: Formula

    def __init__(self, loc: Array = 0, scale: Array = 1) -> None:
        self.place(loc, scale)

    def place(self, loc: Array, scale: Array, *shapes: Array) -> None:
        self.loc, self.scale, self.shapes = double(loc), positive(double(scale)), shapes

    def bounds(self) -> tuple[Array, Array]:
        """The ends of the standard support. None is no end."""
        return None, None

    def excludes_bounds(self) -> bool:
        return False

    def on_support(self, formula: Any, x: Array, below: float, above: float, excludes_bounds: bool) -> Array:
        z = (double(x) - self.loc) / self.scale
        low, high = self.bounds()
        if low is None:
            return double(formula(z))
        # The formula meets only points of the support, so that it raises no warning.
        under = z <= low if excludes_bounds else z < low
        if high is None:
            return choose(self.where_valid(under), below, formula(np.where(under, low + 1, z)))
        over = z >= high if excludes_bounds else z > high
        inside = formula(np.where(under | over, 0.5, z))
        return choose(self.where_valid(under | over), np.where(under, below, above), inside)

    def logpdf(self, x: Array) -> Array:
        return self.on_support(self.log_density, x, -np.inf, -np.inf, self.excludes_bounds()) - np.log(self.scale)

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))


class Continuous(Density):
    lower_tail: Formula
    upper_tail: Formula
    lower_quantile: Formula
    upper_quantile: Formula

    def log_lower_tail(self, z: Array) -> Array:
        return log_of_tail(self.lower_tail(z), self.upper_tail(z))

    def log_upper_tail(self, z: Array) -> Array:
        return log_of_tail(self.upper_tail(z), self.lower_tail(z))

    def cdf(self, x: Array) -> Array:
        return self.on_support(self.lower_tail, x, 0.0, 1.0, True)

    def sf(self, x: Array) -> Array:
        return self.on_support(self.upper_tail, x, 1.0, 0.0, True)

    def logcdf(self, x: Array) -> Array:
        return self.on_support(self.log_lower_tail, x, -np.inf, 0.0, True)

    def logsf(self, x: Array) -> Array:
        return self.on_support(self.log_upper_tail, x, 0.0, -np.inf, True)

    def ppf(self, q: Array) -> Array:
        return self.loc + self.scale * self.lower_quantile(between(double(q), 0.0, 1.0))

    def isf(self, q: Array) -> Array:
        return self.loc + self.scale * self.upper_quantile(between(double(q), 0.0, 1.0))

    def interval(self, confidence: Array) -> Array:
        confidence = double(confidence)
        if np.any((confidence < 0) | (confidence > 1)):
            raise ValueError("alpha must be between 0 and 1 inclusive")
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def median(self) -> Array:
        return self.ppf(0.5)


class WithMoments(Continuous):
    summaries: Formula
    """The mean, the variance and the entropy."""

    def mean(self) -> Array:
        return self.loc + self.scale * self.summaries()[0]

    def var(self) -> Array:
        return self.spread(self.scale * self.scale * self.summaries()[1])

    def std(self) -> Array:
        return np.sqrt(self.var())

    def entropy(self) -> Array:
        return self.spread(np.log(self.scale) + self.summaries()[2])

    def spread(self, summary: Array) -> Array:
        """The location does not enter this summary, but its shape does."""
        return summary if np.ndim(self.loc) == 0 else summary + np.zeros_like(self.loc)
