from checking import real
from scipy import signal

from s2sad.templates import scipy_signal
from samples import sample

IMAGE, KERNEL = real(3, 4), real(2, 3)
MODES = ("full", "same", "valid")
SPECTRAL, PLANAR = [signal.fftconvolve, signal.oaconvolve], [signal.convolve2d, signal.correlate2d]
ANY_RANK = [signal.convolve, signal.correlate, *SPECTRAL]


def each_mode(f, a, b):
    return [(f(a, b, mode), f(b, a, mode)) for mode in MODES]


sample(ANY_RANK + PLANAR, each_mode, IMAGE, KERNEL)
sample(ANY_RANK, each_mode, real(6), real(4))
sample(signal.correlate, lambda f, a, b: (f(a, b, "same", "direct"), f(b, a, "same", method="fft")), IMAGE, KERNEL)
sample(SPECTRAL, lambda f, a, b: (f(a, b[:1], axes=1), f(b[:1], a, "same", [-1])), IMAGE, KERNEL)
sample(PLANAR, lambda f, a, b: (f(a, b, "same", "symm"), f(a, b, boundary="wrap")), IMAGE, KERNEL)
sample(PLANAR, lambda f, a, b, c: f(a, b, "same", fillvalue=c), IMAGE, KERNEL, 0.3, complex_too=False)
sample(scipy_signal.uncropped, lambda f, a: f(a, (3, 4), (2, 3), None), IMAGE)
sample(scipy_signal.middle, lambda f, a: f(a, (2, 2), (2, 2), (2, 3), None), IMAGE)
