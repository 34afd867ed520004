import numpy as np
from checking import real
from scipy import interpolate

from samples import sample

X, Y = np.array([2.2, 0.3, 1.0, 4.0, 2.9]), real(2, 5)
INSIDE, AROUND = np.array([[0.5], [3.3]]), np.array([0.1, 1.5, 4.4])
LINES, CURVE = interpolate.interp1d(X, Y), interpolate.interp1d(X, Y[0], "cubic", fill_value="extrapolate")
KINDS = ("linear", "quadratic", "cubic", "slinear", "nearest", "nearest-up", "previous", "next", "zero")
REAL = {"complex_too": False}


def outside(f, y, at, fill):
    filled = f(X, y.T, axis=0, bounds_error=False, fill_value=(fill, y[:, 0]))
    return filled(at), f(X, y[0], fill_value="extrapolate")(at), f(X, y[0])(at[1])


def written_afterwards(f, y):
    x, data = np.arange(5.0), y[0] * 1
    curves = [f(x, data, kind, copy=False, assume_sorted=True) for kind in ("linear", "zero")]
    data *= y[1]
    x[3] += 0.5
    return [curve(INSIDE) for curve in curves]


SHARED = interpolate.interp1d(np.arange(5.0), Y.copy(), "cubic", copy=False, assume_sorted=True)
SHARED.y[:] = 0

sample(interpolate.interp1d, written_afterwards, Y, **REAL)
sample(interpolate.interp1d, lambda f, x, y, at: [f(x, y, kind)(at) for kind in KINDS], X, Y, INSIDE, **REAL)
sample(interpolate.interp1d, lambda f, y: (f(X, y)(INSIDE), f(X, y, kind=3)(INSIDE), f(X[:3], y[0, :3], 2)(1.5)), Y)
sample(interpolate.interp1d, outside, Y, AROUND, 0.7, **REAL)
sample(interpolate.interp1d.__call__, lambda f, at: (f(LINES, at), CURVE(at + 2), SHARED(at)), INSIDE, **REAL)
