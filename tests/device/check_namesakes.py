"""Functions under CuPy's own names, where those are in an unusual place or read their arguments otherwise."""

import importlib

import numpy as np
import pytest
from checking import real
from helpers import assert_same, cupy, sent
from scipy import linalg, signal

import s2sad

their_linalg, their_signal = (importlib.import_module(f"cupyx.scipy.{name}") for name in ("linalg", "signal"))
X, A = real(6), real(2, 3)


def recorded(f):
    def on_the_general_path(x):
        try:
            return next(f(each) for each in [x])
        finally:
            pass

    return on_the_general_path


on_both_paths = pytest.mark.parametrize("path", [lambda f: f, recorded], ids=["compiled", "general"])

WITH_STATE = {
    "lfilter": lambda x: their_signal.lfilter(x[:3], x[3:4], x, zi=x[:2])[0],
    "by position": lambda x: their_signal.lfilter(x[:3], x[3:4], x, -1, x[:2])[0],
    "sosfilt": lambda x: their_signal.sosfilt(x[None] / x[3], x, zi=x[None, :4])[0],
    "lfilter_zi": lambda x: their_signal.lfilter_zi(x[:3], x[3:4]),
    "sosfilt_zi": lambda x: their_signal.sosfilt_zi(x[None] / x[3]),
}


@on_both_paths
@pytest.mark.parametrize("name", WITH_STATE)
def test_the_state_of_cupys_filters_is_refused(name, path):
    with pytest.raises(s2sad.DifferentiationError, match=r"check_namesakes.py:\d+: CuPy's filters keep"):
        s2sad.vjp(path(WITH_STATE[name]), sent(X))


def section(a):
    return a.reshape(1, 6) / a[1, 0]


def copied(x):
    result = cupy.zeros_like(x)
    cupy.copyto(result, x * x, where=None)
    cupy.copyto(result, x, where=x > 1)
    return result


ALIKE = {
    "lfilter": (lambda a: their_signal.lfilter(a[0], a[1], a, zi=None), lambda a: signal.lfilter(a[0], a[1], a)),
    "sosfilt": (lambda a: their_signal.sosfilt(section(a), a, axis=0), lambda a: signal.sosfilt(section(a), a, 0)),
    "toeplitz": (lambda a: their_linalg.toeplitz(a, r=a.T), lambda a: linalg.toeplitz(a.ravel(), a.T.ravel())),
    "hankel": (lambda a: their_linalg.hankel(a), lambda a: linalg.hankel(a.ravel())),
    "circulant": (lambda a: their_linalg.circulant(a), lambda a: linalg.circulant(a.ravel())),
    "copyto": (copied, lambda a: np.where(a > 1, a, a * a)),
    "polyval": (
        lambda a: cupy.polynomial.polynomial.polyval(a, a[0]),
        lambda a: np.polynomial.polynomial.polyval(a, a[0]),
    ),
    "polyvander": (
        lambda a: cupy.polynomial.polynomial.polyvander(a, 3),
        lambda a: np.polynomial.polynomial.polyvander(a, 3),
    ),
}


@pytest.mark.parametrize("name", ALIKE)
def test_the_meaning_is_that_of_the_plain_call(name):
    theirs, ours = ALIKE[name]
    expected, a = s2sad.jvp(ours, (A,), (A,)), sent((A,))
    assert_same(s2sad.jvp(theirs, a, a, strict=True), expected)
    assert_same(s2sad.jvp(recorded(theirs), a, a), expected)
