"""scipy.spatial: distances between points.

The commonest metrics keep SciPy's own loops for the value. The rest are written out over all pairs.
"""

import math
from typing import Any

import numpy as np
from scipy import spatial, special
from scipy.spatial import distance

from s2sad.registry import Function, composite, elementwise, general, helper
from s2sad.templates import Array
from s2sad.templates.broadcast import chain
from s2sad.templates.complex import abs2

NORMS = ("euclidean", "sqeuclidean", "cityblock", "minkowski")
OTHER_METRICS = ("chebyshev", "cosine", "correlation", "seuclidean", "mahalanobis", "canberra", "braycurtis")


def is_norm(metric: Any = "euclidean", p: Any = 2, **others: Any) -> bool:
    return metric in NORMS and isinstance(p, int | float) and p != math.inf


def has_formula(metric: Any = "euclidean", **others: Any) -> bool:
    return metric in NORMS + OTHER_METRICS


def norm_tangent(metric: str, p: float, gap: Array, dgap: Array, y: Array) -> Array:
    if metric == "cityblock":
        return np.sum(chain(np.sign(gap), dgap), -1)
    if metric == "sqeuclidean":
        return 2 * np.sum(chain(gap, dgap), -1)
    if p == 2:
        return chain(np.sum(chain(gap, dgap), -1), 1 / y)
    direction = chain(gap, 1 / y[..., None])
    return np.sum(chain(np.sign(gap) * np.abs(direction) ** (p - 1), dgap), -1)


@general(distance.cdist, wrt=("XA", "XB"), when=is_norm, real=True)
def cdist(
    XA: Array, XB: Array, metric: str = "euclidean", *, p: float = 2, y: Array, dXA: Array = None, dXB: Array = None
) -> Array:
    change = -dXB if dXA is None else dXA[:, None] if dXB is None else dXA[:, None] - dXB
    return norm_tangent(metric, p, XA[:, None] - XB, change, y)


@general(distance.pdist, when=is_norm, real=True)
def pdist(X: Array, metric: str = "euclidean", *, p: float = 2, y: Array, dX: Array) -> Array:
    first, second = np.triu_indices(len(X), 1)
    return norm_tangent(metric, p, X[first] - X[second], dX[first] - dX[second], y)


@general(distance.squareform, example=lambda X, *others, **options: np.diag(X))
def squareform(X: Array, force: str = "no", checks: bool = True, *, y: Array, dX: Array) -> Array:
    if np.ndim(X) == 2:
        return dX[np.triu_indices(len(X), 1)]
    upper = np.zeros(np.shape(y), np.result_type(dX))
    upper[np.triu_indices(len(y), 1)] = dX
    return upper + upper.T


@helper
def within_range(cosine_distance: Array) -> Array:
    """Only rounding takes it outside, so this changes no derivative."""
    return np.clip(cosine_distance, 0, 2)


@elementwise(within_range)
def within_range_partial(cosine_distance: Array) -> Array:
    return 1


def total(terms: Array, w: Array) -> Array:
    return np.sum(terms if w is None else np.asarray(w) * terms, -1)


def between(metric: str, u: Array, v: Array, w: Array = None, p: Array = 2, V: Array = None, VI: Array = None) -> Array:
    """The distance along the last axis."""
    if w is not None and np.any(np.less(w, 0)):
        raise ValueError("Input weights should be all non-negative")
    if metric == "correlation":
        count = np.shape(u)[-1] if w is None else np.sum(w)
        u, v = u - (total(u, w) / count)[..., None], v - (total(v, w) / count)[..., None]
    if metric in ("cosine", "correlation"):
        return within_range(1 - total(u * v, w) / np.sqrt(total(u * u, w) * total(v * v, w)))
    gap = u - v
    if metric == "sqeuclidean":
        return total(gap * gap, w)
    if metric == "cityblock":
        return total(np.abs(gap), w)
    if metric == "seuclidean":
        return np.sqrt(total(gap * gap / np.asarray(V), None))
    if metric == "mahalanobis":
        return np.sqrt(total((gap @ np.atleast_2d(VI)) * gap, None))
    if metric == "braycurtis":
        return total(np.abs(gap), w) / total(np.abs(u + v), w)
    if metric == "canberra":
        size = np.abs(u) + np.abs(v)
        return total(np.abs(gap) / np.where(size == 0, 1, size), w)
    if metric == "chebyshev" or p == np.inf:
        return np.max(np.abs(gap) if w is None else np.not_equal(w, 0) * np.abs(gap), -1)
    if metric == "euclidean":
        return np.sqrt(total(abs2(gap), w))
    return total(np.abs(gap) ** p if p < 2 else abs2(gap) ** (p / 2), w) ** (1 / p)


def among(points: Array, metric: str, u: Array, v: Array, w: Array, p: Array, V: Array, VI: Array) -> Array:
    """Two metrics take their scale from all the points, unless it is given."""
    if metric == "seuclidean" and V is None:
        V = np.var(points, 0, ddof=1)
    if metric == "mahalanobis" and VI is None:
        centred = points - np.mean(points, 0)
        VI = np.linalg.inv(centred.T @ centred / (len(points) - 1))
    return between(metric, u, v, w, p, V, VI)


def rows_of(X: Array) -> Array:
    if np.ndim(X) != 2:
        raise ValueError("A 2-dimensional array must be passed.")
    return np.asarray(X, float)


def unit_rows(X: Array, centred: bool) -> Array:
    rows = X - np.mean(X, 1, keepdims=True) if centred else X
    return rows / np.sqrt(np.sum(rows * rows, 1, keepdims=True))


@composite(distance.cdist, when=has_formula, real=True)
def cdist_written_out(
    XA: Array, XB: Array, metric: str = "euclidean", *, w: Array = None, p: Array = 2, V: Array = None, VI: Array = None
) -> Array:
    a, b = rows_of(XA), rows_of(XB)
    if metric in ("cosine", "correlation") and w is None:
        return within_range(1 - unit_rows(a, metric == "correlation") @ unit_rows(b, metric == "correlation").T)
    return among(np.concatenate([a, b]), metric, a[:, None], b, w, p, V, VI)


@composite(distance.pdist, when=has_formula, real=True)
def pdist_written_out(
    X: Array, metric: str = "euclidean", *, w: Array = None, p: Array = 2, V: Array = None, VI: Array = None
) -> Array:
    points = rows_of(X)
    first, second = np.triu_indices(len(points), 1)
    return among(points, metric, points[first], points[second], w, p, V, VI)


@composite(spatial.distance_matrix, real=True)
def distance_matrix(x: Array, y: Array, p: Array = 2, threshold: int = 1000000) -> Array:
    return distance.cdist(x, y, "minkowski", p=p)


def takes_stacks(function: Function, *others: Array) -> bool:
    """Newer versions of SciPy do for some metrics, and then give no Python float."""
    try:
        return np.shape(function(np.ones((2, 3)), np.ones((2, 3)), *others)) == (2,)
    except ValueError:
        return False


MINKOWSKI_STACKS, SEUCLIDEAN_STACKS = takes_stacks(distance.minkowski), takes_stacks(distance.seuclidean, np.ones(3))


def vector(u: Array, stacks: bool = False) -> Array:
    if not stacks and np.ndim(u) != 1:
        raise ValueError("Input vector should be 1-D.")
    return np.asarray(u)


def register_weighted(function: Function, metric: str) -> None:
    stacks = takes_stacks(function)

    @composite(function, real=True)
    def of_two_vectors(u: Array, v: Array, w: Array = None) -> Array:
        found = between(metric, vector(u, stacks), vector(v, stacks), w)
        return float(found) if metric == "euclidean" and not stacks else found


for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "canberra", "braycurtis"):
    register_weighted(getattr(distance, name), name)


@composite(distance.correlation, real=True)
def correlation(u: Array, v: Array, w: Array = None, centered: bool = True) -> Array:
    return between("correlation" if centered else "cosine", vector(u), vector(v), w)


@composite(distance.minkowski, real=True)
def minkowski(u: Array, v: Array, p: Array = 2, w: Array = None) -> Array:
    if p <= 0:
        raise ValueError("p must be greater than 0")
    found = between("minkowski", vector(u, MINKOWSKI_STACKS), vector(v, MINKOWSKI_STACKS), w, p)
    return float(found) if p == 2 and not MINKOWSKI_STACKS else found


@composite(distance.seuclidean, real=True)
def seuclidean(u: Array, v: Array, V: Array) -> Array:
    return between("seuclidean", vector(u, SEUCLIDEAN_STACKS), vector(v, SEUCLIDEAN_STACKS), V=V)


@composite(distance.mahalanobis, real=True)
def mahalanobis(u: Array, v: Array, VI: Array) -> Array:
    return between("mahalanobis", vector(u), vector(v), VI=VI)


@composite(distance.jensenshannon, real=True)
def jensenshannon(p: Array, q: Array, base: Array = None, *, axis: int = 0, keepdims: bool = False) -> Array:
    p, q = p / np.sum(p, axis, keepdims=True), q / np.sum(q, axis, keepdims=True)
    mixture = (p + q) / 2
    divergence = np.sum(special.rel_entr(p, mixture) + special.rel_entr(q, mixture), axis, keepdims=keepdims) / 2
    return np.sqrt(divergence if base is None else divergence / np.log(base))
