"""scipy.signal: chirps.

SciPy's code takes equal frequencies as a case of its own, with no slope in the last. These formulas are smooth there.
"""

import math
import sys

import numpy as np
from scipy import signal, special

from s2sad.registry import composite
from s2sad.templates import Array

PHASE = getattr(sys.modules[signal.chirp.__module__], "_chirp_phase", None)


@composite(*filter(None, [PHASE]))
def chirp_phase(t: Array, f0: Array, t1: Array, f1: Array, method: str = "linear", vertex_zero: bool = True) -> Array:
    t, f0, t1, f1 = np.asarray(t), float(f0), float(t1), float(f1)
    if method in ("linear", "lin", "li"):
        cycles = f0 * t + (f1 - f0) / t1 * 0.5 * t * t
    elif method in ("quadratic", "quad", "q"):
        rate = (f1 - f0) / t1**2 / 3
        cycles = f0 * t + rate * t**3 if vertex_zero else f1 * t + rate * ((t1 - t) ** 3 - t1**3)
    elif method in ("logarithmic", "log", "lo") and f0 * f1 > 0:
        cycles = f0 * t * special.exprel(math.log(f1 / f0) / t1 * t)
    elif method in ("hyperbolic", "hyp") and f0 != 0 and f1 != 0:
        u = (f0 - f1) / (f1 * t1) * t
        log, near = np.log(np.abs(1 + u)), np.abs(u) < 0.5
        cycles = f0 * t * np.where(near, 1 / special.exprel(log), log / np.where(near, 1, u))
    else:
        raise ValueError(f"there is no {method!r} chirp between these frequencies")
    return 2 * math.pi * cycles
