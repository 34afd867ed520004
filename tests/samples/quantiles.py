import numpy as np
from checking import real

from samples import sample

T, A = real(2, 3, 2), real(2, 5)
HOLES = np.array([[0.0, np.nan, 0.0, 0.0, 0.0], [np.nan, 0.0, 0.0, np.nan, 0.0]])
METHODS = ["lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "closest_observation"]
METHODS += ["linear", "interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased", "normal_unbiased"]

sample([np.median, np.nanmedian], lambda f, t: (f(t), f(t, 1), f(t, -1, keepdims=True), f(t, (2, 0)), f(t[0, 0, 0])), T)
sample(np.nanmedian, lambda f, a: (f(a + HOLES), f(a + HOLES, axis=1)), A)
sample(
    [np.quantile, np.nanquantile],
    lambda f, t, q: (f(t, q), f(t, [0, q, 1], 1), f(t, [q, 0.9], axis=(0, 2), keepdims=True)),
    T,
    0.37,
    complex_too=False,
)
sample([np.percentile, np.nanpercentile], lambda f, t, q: (f(t, q), f(t, [10, 75], -1)), T, 37.0, complex_too=False)
sample(np.nanquantile, lambda f, a, q: f(a + HOLES, q, axis=1), A, np.array([0.2, 0.7]), complex_too=False)
for method in METHODS:
    levels = np.array([0.03, 0.43, 0.96])
    sample(np.quantile, lambda f, a, q, method: f(a, q, 1, method=method), A, levels, method, complex_too=False)
