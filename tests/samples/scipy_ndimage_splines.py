import numpy as np
from checking import real
from scipy import ndimage

from s2sad.templates import scipy_ndimage_splines
from samples import sample

IMAGE, POINTS = real(4, 5), np.array([[0.3, 2.6, -0.4, 5.2, 1.2], [1.7, 3.9, 2.2, -1.3, 16.3]])
MODES = ("constant", "nearest", "mirror", "reflect", "grid-wrap", "grid-constant")
REAL = {"complex_too": False}


def each_mode(order):
    return lambda f, a, points: [f(a, points, order=order, mode=mode, cval=0.5) for mode in MODES]


sample(scipy_ndimage_splines.tap_weights, lambda f, fraction: f(fraction, 3, 0), real(2), **REAL)
for order in (0, 1, 2, 3):
    sample(ndimage.map_coordinates, each_mode(order), IMAGE, POINTS, **REAL)
sample(ndimage.map_coordinates, lambda f, a: (f(a, POINTS, prefilter=False), f(a[0], [[0.5, 1.2]], order=5)), IMAGE)
sample(ndimage.shift, lambda f, a, by: (f(a, by), f(a, by[0], order=1, mode="nearest")), IMAGE, real(2), **REAL)
sample(ndimage.zoom, lambda f, a: (f(a, 1.5), f(a, (0.5, 2), order=1, mode="nearest", grid_mode=True)), IMAGE, **REAL)
sample(
    ndimage.affine_transform,
    lambda f, a, m: (f(a, m[:, :2], m[:, 2], (2, 3)), f(a, m, order=1, mode="mirror")),
    *(IMAGE, real(2, 3)),
    **REAL,
)
