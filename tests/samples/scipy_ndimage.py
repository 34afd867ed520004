import numpy as np
from checking import real
from scipy import ndimage

from samples import sample

IMAGE, KERNEL, TAPS = real(3, 4), real(2, 3), real(4)
MODES = ("reflect", "mirror", "nearest", "wrap", "grid-constant")
REAL = {"complex_too": False}

sample([ndimage.convolve, ndimage.correlate], lambda f, a, k: [f(a, k, mode=mode) for mode in MODES], IMAGE, KERNEL)
sample(
    [ndimage.convolve, ndimage.correlate],
    lambda f, a, k, c: f(a, k, mode="constant", cval=np.real(c), origin=(-1, 1)),
    *(IMAGE, KERNEL, 0.3),
)
sample([ndimage.convolve1d, ndimage.correlate1d], lambda f, a, k: (f(a, k), f(a, k, 0, origin=1)), IMAGE, TAPS)
sample([ndimage.uniform_filter1d, ndimage.uniform_filter], lambda f, a: (f(a, 3), f(a, 4, mode="wrap")), IMAGE)
sample(
    ndimage.uniform_filter, lambda f, a: (f(a, (1, 2), origin=(0, -1)), f(a, axes=0, mode="constant", cval=1)), IMAGE
)
sample(ndimage.gaussian_filter1d, lambda f, a, s: (f(a, s), f(a, s, 0, 3, radius=2)), IMAGE, 0.8, **REAL)
sample(ndimage.gaussian_filter, lambda f, a: (f(a, [0, 2.0], [0, 1], mode=MODES[:2]), f(a, 0.7, axes=(1,))), IMAGE)
sample(
    [ndimage.gaussian_filter, ndimage.gaussian_laplace, ndimage.gaussian_gradient_magnitude],
    *(None, IMAGE, np.array([0.7, 1.0])),
    **REAL,
)
sample([ndimage.laplace, ndimage.sobel, ndimage.prewitt], lambda f, a: (f(a), f(a, mode=MODES[1:3])), IMAGE)
sample(ndimage.sobel, lambda f, a: f(a, 0, mode="constant", cval=1.0), IMAGE)
sample(ndimage.center_of_mass, None, IMAGE)
