import numpy as np
from checking import real
from scipy import spatial
from scipy.spatial import distance

from s2sad.templates import scipy_spatial
from samples import sample

A, B, W = real(5, 3), real(2, 3), real(3)
WEIGHTED = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "canberra", "braycurtis")
METRICS = (*WEIGHTED, "seuclidean", "mahalanobis", "minkowski")
REAL = {"complex_too": False}

sample(distance.cdist, lambda f, a, b: [f(a, b, metric) for metric in METRICS], A, B, **REAL)
sample(distance.cdist, lambda f, a: (f(a, a), f(a, B, "minkowski", p=3), f(B, a, "minkowski", p=np.inf)), A, **REAL)
sample(distance.cdist, lambda f, a, w, p: (f(a, B, w=w), f(a, B, "minkowski", p=p)), A, W, 1.5, **REAL)
sample(distance.pdist, lambda f, a: [f(a, metric) for metric in METRICS], A, **REAL)
sample(distance.squareform, lambda f, w, a: (f(w), f(a[:3], checks=False)), W, A)
sample([getattr(distance, name) for name in WEIGHTED], lambda f, b, w: (f(b[0], b[1]), f(b[0], b[1], w)), B, W, **REAL)
sample(distance.minkowski, lambda f, b, w: (f(b[0], b[1]), f(b[0], b[1], 3, w)), B, W, **REAL)
sample(distance.seuclidean, None, B[0], B[1], W, **REAL)
sample(distance.mahalanobis, None, B[0], B[1], A[:3] + 3 * np.eye(3), **REAL)
sample(distance.jensenshannon, lambda f, b: (f(b[0], b[1]), f(b, b[::-1], 2, axis=1)), B, **REAL)
sample(spatial.distance_matrix, lambda f, a, b: (f(a, b), f(a, b, 1)), A, B, **REAL)
sample(scipy_spatial.within_range, None, W, **REAL)
for name in (*WEIGHTED, "minkowski"):
    if scipy_spatial.takes_stacks(getattr(distance, name)):
        sample(getattr(distance, name), lambda f, a, b, w: (f(a[:2], b), f(a, b[0], w=w)), A, B, W, **REAL)
if scipy_spatial.SEUCLIDEAN_STACKS:
    sample(distance.seuclidean, None, A[:2], B, W, **REAL)
