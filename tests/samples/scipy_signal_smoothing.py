import numpy as np
from checking import real
from scipy import signal

from samples import sample

X = real(7, 2)

sample(signal.detrend, lambda f, x: (f(x, 0), f(x, type="constant"), f(x[:, 0], bp=[3])), X)
sample(signal.hilbert, lambda f, x: (f(x[:, 0]), f(x, 4, 0), f(x, N=10, axis=0)), X, complex_too=False)
sample(
    signal.savgol_filter,
    lambda f, x: (f(x[:, 0], 5, 2), f(x, 4, 2, 1, 0.5, 0), f(x, 3, 1, axis=0, mode="constant", cval=1.0)),
    X,
    complex_too=False,
)
sample(signal.medfilt, lambda f, x: (f(x[:, 0]), f(x, (3, 1))), X, complex_too=False)
sample(signal.resample, lambda f, x: (f(x, 4), f(x[:6], 9), f(x, 5, axis=1), f(x[:6], 6)), X)
sample(signal.upfirdn, lambda f, h, x: (f(h, x), f(h, x, 3, 2, 0)), real(3), X)
sample(signal.decimate, lambda f, x: (f(x, 2, zero_phase=False), f(np.ravel(x), 3, n=2)), X, complex_too=False)
