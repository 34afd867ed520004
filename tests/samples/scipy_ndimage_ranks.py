import numpy as np
from checking import real
from scipy import ndimage

from samples import sample

IMAGE, CORNER = real(3, 4), np.array([[1, 1, 0], [1, 0, 0]])
REAL = {"complex_too": False}

sample(
    [ndimage.maximum_filter, ndimage.minimum_filter, ndimage.median_filter],
    lambda f, a: (f(a, 3), f(a, footprint=CORNER, mode="constant", cval=1.0), f(a, (1, 4), origin=(0, -1)), f(a[0], 2)),
    IMAGE,
    **REAL,
)
sample([ndimage.rank_filter, ndimage.percentile_filter], lambda f, a: f(a, 2, size=2, mode="wrap"), IMAGE, **REAL)
sample(
    [ndimage.maximum_filter1d, ndimage.minimum_filter1d], lambda f, a: (f(a, 2), f(a, 3, 0, origin=1)), IMAGE, **REAL
)
