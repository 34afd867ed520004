"""The runtime's NumPy against NumPy itself: values, dtypes, and which results share memory."""

import functools
import itertools

import numpy as np
import pytest
from calls import calls_made_by, departure
from check_templates import for_each_file, samples_in
from checking import real
from helpers import EVERYTHING, STAND_IN, assert_same, fetched, sent
from scipy import special

import s2sad
from s2sad.cuda.runtime import library

X, A, T = real(5), real(3, 4), real(2, 3, 4)
SQUARES, WITH_NAN = real(2, 3, 3) + 2 * np.eye(3), np.where(A > 1.2, np.nan, A)
GRADED = np.array([1e20, 1.0, 2.0, 1e-20, 3e-20])
METHODS = "linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf interpolated_inverted_cdf hazen"
METHODS += " weibull median_unbiased normal_unbiased closest_observation"
PADDINGS = ("edge", "wrap", "reflect", "symmetric")


def given(*args, **kwargs):
    return args, kwargs


CALLS = {
    "pad": [
        *(given(a, (7, 12), mode) for mode in PADDINGS for a in (X, X[:1], X[:2])),
        *(given(A, ((9, 0), (2, 11)), mode, reflect_type="odd") for mode in PADDINGS[2:]),
        *(given(A, ((1,), (2,))), given(A, (1, 2), constant_values=A[:2, :2]), given(A, 0, "edge")),
    ],
    "insert": [
        *(given(A, 1, 2.0), given(A, -1, X[:3], 1), given(A, [1], A[:, :2], 1), given(X, [3, 0, 3], X[:3])),
        *(given(A, slice(0, 3, 2), A[0], 0), given(X, np.array([5, 1]), 0.5)),
    ],
    "delete": [given(A, 2), given(A, [0, -1], 1), given(A, slice(None, None, 2), -2), given(X, X > 1), given(X, [])],
    "repeat": [given(A, 2), given(A, [1, 0, 2], 0), given(A, np.array([2]), -1)],
    "ravel": [given(A), given(X), given(A, "F")],
    "sort": [given(A, 0, "quicksort"), given(A, None, stable=True)],
    "select": [given([A > 1, A > 0.7], [A, 2], A[0]), given([X > 1], [np.arange(5)], 0.5)],
    "choose": [given(np.array([2, 0, 1, 1]), [A, 0.5, A[0]]), given(np.arange(-2, 3), [X, -X], mode="clip")],
    "linspace": [given(0, 1, 7), given(X, 2.0, 3, False, axis=-1), given(X, X, 1), given(-3, 4, 5, dtype=int)],
    "geomspace": [given(X, 9.0, 4), given(-X, -2.0, 3, False, axis=1)],
    "interp": [given(A, np.arange(5.0), X)],
    "convolve": [
        given(a, v, m) for a, v in [(X, X[:2]), (X[:3], X), (X[:4], X[1:])] for m in ("full", "same", "valid")
    ],
    "add.reduceat": [given(A, [0, 2, 1], 1), given(np.arange(-4, 3), np.array([1, 4]))],
    "var": [given(T, (2, 0), correction=0.5), given(A, 1, where=A > 0.6), given(A, 0, mean=A[:1], keepdims=True)],
    "nanstd": [given(WITH_NAN, ddof=1)],
    "nanmax": [given(WITH_NAN, 0, keepdims=True), given(A, 1, where=A > 1, initial=0.0), given(np.arange(3))],
    "average": [given(T, (2, 0), A.T[:, :2])],
    "maximum.reduce": [given(T), given(A, None, initial=1.0)],
    "fmin.accumulate": [given(WITH_NAN, 1), given(X)],
    "hypot.reduce": [given(-X[:1]), given(T, (0, 2), keepdims=True), given(X[:0]), given(X)],
    "median": [given(WITH_NAN, 1), given(T, (0, 2), keepdims=True), given(np.arange(4))],
    "nanpercentile": [given(WITH_NAN, [10, 50]), given(T, np.array([[30.0]]), -1)],
    "quantile": [given(A, [0, 0.125, 0.3, 0.5, 0.625, 1], 1, method=method) for method in METHODS.split()],
    "lib.stride_tricks.sliding_window_view": [given(A, (2, 2), (1, -1)), given(A, (2, 3))],
    "linalg.solve": [given(SQUARES, X[:3]), given(SQUARES[0], T), given(SQUARES[:, None], T[:1])],
    "linalg.pinv": [given(A, rtol=0.3), given(SQUARES, hermitian=True)],
    "linalg.lstsq": [given(A.T, X[:4]), given(A, A), given(np.outer(X, X[:2]), X, 1e-4)],
    "linalg.eigvals": [given(np.triu(SQUARES[0]))],
    "roots": [given(np.array([0.0, 2.0, -1.0, 0.0]))],
    **{
        f"fft.{name}": [given(T), given(T, (-1, 6), (1, 0)), given(T, (2, 3, 4), (2, 0, 1)), given(T, None, (1, 1))]
        for name in ("fftn", "ifftn", "rfftn", "irfftn")
    },
    "fft.hfft": [given(A + 1j, 5, 0, "ortho"), given(X + 1j * X)],
}
FINITE = ("as it is", "by columns", "strided", "single", "complex", "negative", "ties and zeros")
NOT_UNIQUE = ("eig", "svd", "partition", "searchsorted")
"""A vector's sign, the order within a part, and a place in an array that the change has unsorted."""


def departures(calls, changes):
    found = (
        (f.path, change, departure(f, arguments, change))
        for (f, arguments), change in itertools.product(calls, changes)
    )
    return [each for each in found if each[2]]


@pytest.mark.parametrize("path", CALLS)
def test_a_replacement_gives_numpys_result(path):
    function = functools.reduce(getattr, path.split("."), library.np)
    changes = FINITE[:4] if EVERYTHING or STAND_IN else FINITE[:1]
    assert not departures([(function, arguments) for arguments in CALLS[path]], changes)


@pytest.mark.skipif(STAND_IN or not EVERYTHING, reason="it takes minutes, and the stand-in's numbers are NumPy's")
@for_each_file
def test_so_does_each_call_that_a_sample_makes(file):
    calls = [call for call in calls_made_by(*samples_in(file)).values() if call[0].__name__ not in NOT_UNIQUE]
    changes = FINITE[: 3 if "signal" in file else 4] if file.startswith("scipy") else FINITE
    assert not [each for each in departures(calls, changes) if not each[2].startswith("refused")]


def test_small_terms_keep_their_digits():
    np.testing.assert_allclose(fetched(library.np.add.reduceat(sent(GRADED), [0, 1, 3])), [1e20, 3, 4e-20])
    np.testing.assert_allclose(fetched(library.np.convolve(*sent((GRADED, GRADED)))), np.convolve(GRADED, GRADED))


def test_special_functions_keep_single_precision():
    gradient = s2sad.value_and_grad(lambda x: np.sum(special.digamma(x) * special.zeta(2.5, x)))
    assert_same(gradient(sent(X.astype(np.float32))), gradient(X.astype(np.float32)), 1e-4)


def test_a_users_mistake_raises_as_on_the_host():
    with pytest.raises(np.linalg.LinAlgError, match="must be square"):
        s2sad.vjp(lambda a: np.linalg.solve(a, a[:, 0]), sent(A))


def by_columns(x):
    a = np.sin(x * 2.0) + x[0]
    a.ravel()[1] = 0.0
    a.ravel(order="F")[2] *= x[0, 0]
    x[0, ::2].ravel()[0] = 5.0
    return np.sum(a**2) + x[0, 0] + np.arange(a.size) @ np.ravel(np.exp(x), "K")


def given_back(x):
    results = [np.roll(x, 0), np.fft.fftshift(x, ()), np.tile(x, 1), np.pad(x, 0), np.resize(x, x.shape)]
    for result in results:
        result *= x
    return np.sum(x * sum(results))


@pytest.mark.parametrize("f", [by_columns, given_back])
def test_views_and_copies_are_numpys(f, options):
    x = np.asfortranarray(A)
    assert_same(s2sad.value_and_grad(f, **options)(sent(x)), s2sad.value_and_grad(f)(x))


@pytest.mark.parametrize(
    "vectors",
    [
        lambda z: np.linalg.svd(z)[0],
        lambda z: np.linalg.svd(z[:2], False)[2],
        lambda z: np.linalg.eigh(z[None], "U")[1],
    ],
)
def test_complex_vectors_have_numpys_phases(vectors):
    gradient = s2sad.value_and_grad(lambda z: np.sum(np.imag(vectors(z) ** 2)))
    z = SQUARES[0] + 1j * SQUARES[1]
    assert_same(gradient(sent(z)), gradient(z), 1e-8)
