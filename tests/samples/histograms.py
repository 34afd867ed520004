import numpy as np
from checking import real

from s2sad.templates import histograms
from samples import sample

X, WEIGHTS, EDGES = real(6), real(6, seed=1), np.array([0.5, 0.8, 1.1, 1.5])
REAL = {"complex_too": False}

sample(np.bincount, lambda f, w: (f([0, 3, 1, 3, 0, 0], w), f(np.arange(6), weights=w, minlength=8)), WEIGHTS, **REAL)
sample(np.histogram_bin_edges, lambda f, x, e: (f(x), f(x, e), f(x, 3, (e[0], 2)), f(x, "sturges")), X, EDGES, **REAL)
sample(np.histogram, lambda f, x, w: (f(x, 3, weights=w), f(x, 2, (0, 1), True, w), f(x, 3)), X, WEIGHTS, **REAL)
sample(np.histogram, lambda f, x, edges: (f(x, edges, density=True), f(x, 3, density=True)), X, EDGES, **REAL)
sample(histograms.totals_by_bin, lambda f, w: f(X, EDGES, w), WEIGHTS)
sample(histograms.edges_in_range, lambda f, low, high, x: f(low, high, x, 3), 0.2, 1.9, X, **REAL)
