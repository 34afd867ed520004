import numpy as np
from checking import real
from scipy import signal

from s2sad.templates import scipy_signal_filters
from samples import sample

B, A, X, STATE = real(4), np.array([1.2, -0.5, 0.3]), real(5, 2), real(3, 2)
FREE = 0.3 * real(2, 5)


def sections(free):
    return np.concatenate([free[:, :3], np.ones((2, 1)), free[:, 3:]], 1)


sample(scipy_signal_filters.deconvolved, None, A, X)
sample(signal.lfilter, lambda f, b, a, x: (f(b, a, x, 0), f(b, a[0], x[:, 0]), f([1, 2], a, x)), B, A, X)
sample(signal.lfilter, lambda f, b, a, x, zi: (f(b, a, x, 0, zi), f(a, b, x[:2], 0, zi[:, :1])), B, A, X, STATE)
sample(signal.lfilter, lambda f, x: f(*signal.butter(2, 0.3), x, axis=0), X)
sample([signal.lfilter_zi, signal.freqz], None, B, A)
sample(signal.freqz, lambda f, b: (f(b, worN=4, whole=True), f(b, A, [1.0, 2.0], fs=10)), B)
sample(signal.filtfilt, lambda f, b, a, x: f(b, a, x), B, A, real(14))
sample(signal.filtfilt, lambda f, x: [f(B, A, x, 0, kind, 3) for kind in ("even", "constant", None)], X)
sample(signal.sosfilt, lambda f, free, x: (f(sections(free), x, 0), f(sections(free), x[:, 0], zi=x[:2])), FREE, X)
sample(signal.sosfilt_zi, lambda f, free: f(sections(free)), FREE)
sample(signal.sosfiltfilt, lambda f, free, x: f(sections(free), x, 0, padlen=2), FREE, X, complex_too=False)
sample(signal.sosfiltfilt, lambda f, x: f(signal.butter(3, 0.3, output="sos"), x), real(14), complex_too=False)
