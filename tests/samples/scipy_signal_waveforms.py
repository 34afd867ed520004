import numpy as np
from scipy.signal import _waveforms

from samples import sample


def by_method(f, t, f0, f1):
    return f(t, f0, 1.5, f1, "q", False), [f(t, f0, 1.5, f1, method) for method in ("li", "q", "lo", "hyp")]


for last in (0.5, 2.0):
    sample(_waveforms._chirp_phase, by_method, np.array([0.0, 0.4, 3.0]), 0.5, last, complex_too=False)
