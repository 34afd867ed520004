import numpy as np
from checking import real
from scipy import interpolate

from samples import sample

X, Y = np.array([0.3, 1.0, 2.2, 2.9, 4.0]), real(2, 5)
AT = np.array([[0.1, 1.5], [3.3, 4.4]])
TABLE, TABLES = interpolate.CubicSpline(X, Y[0]), interpolate.CubicSpline(X, Y, 1)
REAL = {"complex_too": False}


def end_conditions(f, y):
    ends = ("natural", "clamped", ((1, y[0]), (2, y[1])), ((2, 0.5), "not-a-knot"))
    return [f(X, y, bc_type=end)(AT) for end in ends]


def periodic(f, x, y):
    spline = f(x, np.concatenate([y[:, :-1], y[:, :1]], 1), -1, "periodic")
    return spline(AT), spline.integrate(-0.5, 9.0)


def calculus(f, x, y, at):
    spline = f(x, y)
    return spline(at, nu=2), spline.derivative(2)(at), spline.antiderivative()(at), spline.integrate(at, 0.7), spline.c


SPLINES = [interpolate.CubicSpline, interpolate.PchipInterpolator]
sample(
    SPLINES, lambda f, x, y, at: (f(x, y, axis=1)(at), f(x[:2], y[0, :2])(at), f(x[:3], y.T[:3])(at)), X, Y, AT, **REAL
)
sample(interpolate.CubicSpline, end_conditions, Y[0])
sample(interpolate.CubicSpline, periodic, X, Y, **REAL)
sample(interpolate.CubicSpline, calculus, X, Y[0], 3.3, **REAL)
sample(interpolate.CubicSpline, lambda f, y: np.nan_to_num(f(X, y, extrapolate=False)(AT)), Y[0], **REAL)
sample(interpolate.CubicSpline, lambda f, s: s * f(X, Y[0]).solve(1.0)[0], 1.3)
sample(interpolate.CubicHermiteSpline, lambda f, y: f(X, y[0], y[1])(AT), Y)
sample(interpolate.PPoly.__call__, lambda f, at: (f(TABLE, at), TABLES(at, 1)), AT, **REAL)
sample([interpolate.PPoly.derivative, interpolate.PPoly.antiderivative], lambda f, at: f(TABLE)(at), AT, **REAL)
sample(interpolate.PPoly.integrate, lambda f, a, b: f(TABLE, a, b), 0.5, 3.3, **REAL)
