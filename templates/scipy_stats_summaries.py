"""scipy.stats: summaries of a sample."""

import math

import numpy as np
from scipy import special, stats

from s2sad.registry import composite
from s2sad.templates import Array
from s2sad.templates.reductions import count


@composite(stats.entropy, real=True)
def entropy(pk: Array, qk: Array = None, base: Array = None, axis: int = 0, *, keepdims: bool = False) -> Array:
    if qk is None:
        terms = special.entr(pk / np.sum(pk, axis, keepdims=True))
    else:
        p, q = np.broadcast_arrays(pk, qk)
        terms = special.rel_entr(p / np.sum(p, axis, keepdims=True), q / np.sum(q, axis, keepdims=True))
    total = np.sum(terms, axis, keepdims=keepdims)
    return total if base is None else total / math.log(base)


def deviations(a: Array, axis: int | None) -> Array:
    return np.asarray(a) - np.mean(a, axis, keepdims=True)


@composite(stats.zscore)
def zscore(a: Array, axis: int | None = 0, ddof: int = 0) -> Array:
    return deviations(a, axis) / np.std(a, axis, ddof=ddof, keepdims=True)


@composite(stats.sem, real=True)
def sem(a: Array, axis: int | None = 0, ddof: int = 1) -> Array:
    return np.std(a, axis, ddof=ddof) / count(a, axis) ** 0.5


@composite(stats.gmean, real=True)
def gmean(a: Array, axis: int | None = 0, *, weights: Array = None) -> Array:
    return np.exp(np.average(special.xlogy(1, a), axis, weights))


def standard_moment(a: Array, order: int, axis: int | None) -> Array:
    centred = deviations(a, axis)
    return np.mean(centred**order, axis) / np.mean(centred**2, axis) ** (order / 2)


@composite(stats.skew, real=True)
def skew(a: Array, axis: int | None = 0, bias: bool = True) -> Array:
    plain, n = standard_moment(a, 3, axis), count(a, axis)
    return plain if bias or n <= 2 else plain * (math.sqrt(n * (n - 1)) / (n - 2))


@composite(stats.kurtosis, real=True)
def kurtosis(a: Array, axis: int | None = 0, fisher: bool = True, bias: bool = True) -> Array:
    excess, n = standard_moment(a, 4, axis) - 3, count(a, axis)
    if not bias and n > 3:
        excess = ((n + 1) * excess + 6) * ((n - 1) / ((n - 2) * (n - 3)))
    return excess if fisher else excess + 3
