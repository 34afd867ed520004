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
