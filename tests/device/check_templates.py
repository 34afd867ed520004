"""The templates on device arrays."""

import functools
import importlib
import pkgutil

import numpy as np
import on_device
import pytest
import run
import samples
from case import leaves, tree_map
from checking import real
from helpers import EVERYTHING, ON_A_GPU, STAND_IN, assert_right, assert_same, sent, traffic
from scipy import fft, interpolate, linalg, ndimage, signal, special

import s2sad
from s2sad import registry
from s2sad.frontend.twins import OF_SCIPY, host_twin, load_twins
from s2sad.templates import namesakes
from s2sad.trees import leaves_of

X = real(4)


def of_cupyx(name):
    return importlib.import_module(f"cupyx.scipy.{name}")


@pytest.mark.parametrize("library", OF_SCIPY)
def test_each_name_of_cupyx_meets_its_namesakes_template(library):
    theirs, ours = vars(of_cupyx(library)), vars(importlib.import_module(f"scipy.{library}"))
    registry.load_scipy_templates()
    names = [name for name in theirs if callable(theirs[name]) and registry.templates_of(ours.get(name))]
    names = [name for name in names if f"cupyx.scipy.{library}.{name}" not in namesakes.OTHER_MEANINGS]
    twins = {name: host_twin(theirs[name], 1) for name in names if theirs[name] is not ours[name]}
    # A few of cupyx's functions are CuPy's, and so meet NumPy's template.
    assert twins and all(
        twin in (ours[name], vars(np).get(name), vars(np.fft).get(name, 0)) for name, twin in twins.items()
    )
    assert all(twins.values())


WITH_CUPYX_NAMES = [
    ("fft", "dctn", lambda f, x: f(x, 3, norm="ortho") + f(x)),
    ("linalg", "solve_triangular", lambda f, x: f(np.eye(4) + np.outer(x, x), x, lower=True)),
    ("signal", "fftconvolve", lambda f, x: f(x, x[:2], "same")),
    ("ndimage", "gaussian_filter1d", lambda f, x: f(x, 0.8, order=2)),
    ("stats", "zscore", lambda f, x: f(x)),
    ("spatial.distance", "pdist", lambda f, x: f(np.outer(x, x), "minkowski", p=3)),
    ("interpolate", "CubicSpline", lambda f, x: f(np.arange(4.0), x)(x)),
]


@pytest.mark.parametrize(("library", "name", "call"), WITH_CUPYX_NAMES, ids=[each[1] for each in WITH_CUPYX_NAMES])
def test_a_function_written_with_cupyx(library, name, call, options):
    modules = of_cupyx(library), importlib.import_module(f"scipy.{library}")
    theirs, ours = (getattr(module, name) for module in modules)
    with_cupyx, on_host = lambda x: call(theirs, x), lambda x: call(ours, x)
    assert_same(s2sad.jvp(with_cupyx, sent((X,)), sent((X,)), **options), s2sad.jvp(on_host, (X,), (X,)), 1e-8)


def test_a_spline_that_was_built_outside(options):
    def f(x, spline):
        return spline(x) * spline(x, 1) + spline.integrate(0.0, x[0])

    ours = interpolate.CubicSpline(np.arange(4.0), X)
    theirs = of_cupyx("interpolate").CubicSpline.construct_fast(*sent((ours.c, ours.x)))
    found = s2sad.jvp(f, (sent(X), theirs), (sent(X), None), **options)
    assert_same(found, s2sad.jvp(f, (X, ours), (X, None)))


ANY = np.concatenate([[0.0], np.geomspace(1e-9, 300, 60), -np.geomspace(1e-9, 300, 60)])
BELOW_ONE = np.concatenate([[0.0], 1 - np.geomspace(1e-12, 1e4, 60)])
SLOPES = {
    "exprel": (special.exprel, ANY),
    "j1": (special.j1, ANY),
    "i1": (special.i1, ANY),
    "i1e": (special.i1e, ANY),
    "yn": (lambda x: special.yn(0, x) + special.yn(2, x), ANY[1:61]),
    "polygamma": (lambda x: special.polygamma(1, x), ANY[1:61]),
    "sici": (lambda x: special.sici(x)[0] + special.shichi(x)[0], ANY),
    "ellipk": (special.ellipk, BELOW_ONE),
    "ellipkinc": (lambda m: special.ellipkinc(4.0, m) + special.ellipeinc(0.7, m), BELOW_ONE),
}


@pytest.mark.parametrize("name", SLOPES)
def test_a_slope_that_needs_a_function_which_cupyx_lacks(name):
    f, x = SLOPES[name]
    found = s2sad.jvp(f, sent((x,)), sent((np.ones_like(x),)), strict=True)[1].get()
    np.testing.assert_allclose(found, s2sad.jvp(f, (x,), (np.ones_like(x),))[1], rtol=1e-9)


def slope_of(f):
    return s2sad.grad(lambda x: np.sum(np.real(f(x))), strict=True)


CURVATURES = {
    "sici": (lambda x: special.sici(x)[0], ANY),
    "shichi": (lambda x: special.shichi(x)[0], ANY),
    "complex sici": (lambda z: special.sici(z)[0], ANY * (0.6 + 0.8j)),
    "complex shichi": (lambda z: special.shichi(z)[0], ANY * (0.6 + 0.8j)),
    "ellipk": (special.ellipk, BELOW_ONE),
    "ellipkm1": (special.ellipkm1, 1 - BELOW_ONE),
    "psi": (special.psi, np.array([0.3 + 1j, -4.5 + 0.2j, 30 - 2j])),
}


@pytest.mark.parametrize("name", CURVATURES)
def test_higher_derivatives_that_need_such_a_function(name):
    f, x = CURVATURES[name]
    second = slope_of(slope_of(f))
    for derivative in (second, slope_of(second)):
        np.testing.assert_allclose(derivative(sent(x)).get(), derivative(x), rtol=1e-9)
    single = x[:3].astype(np.complex64 if np.iscomplexobj(x) else np.float32)
    assert second(sent(single)).dtype == single.dtype


def total_of(call):
    def total(*args):
        return sum([np.sum(np.real(y * y) + np.imag(y)) for y in leaves_of(call(*args))])

    return total


def assert_same_to_second_order(call, x, tolerance=1e-9):
    f = total_of(call)
    assert_same(s2sad.value_and_grad(f)(sent(x)), s2sad.value_and_grad(f)(x), tolerance)
    for second in (lambda x: s2sad.hvp(f)(x, x), s2sad.grad(total_of(s2sad.grad(f)))):
        assert_same(second(sent(x)), second(x), tolerance)


A = real(3, 4)
HISTOGRAMS = {
    "weights": lambda a: np.histogram(a, 3, weights=a * a),
    "density": lambda a: np.histogram(a, 3, density=True),
    "range": lambda a: np.histogram(a, 3, (a[0, 0] / 2, 1.3), True, a),
    "edges": lambda a: np.histogram(a, np.sort(a[0]), density=True),
    "complex weights": lambda a: np.histogram(a, [0.5, 1, 1.2], weights=a * (1 + 2j)),
    "whole weights": lambda a: np.histogram(a, 3, weights=np.arange(-9, 3).reshape(3, 4))[0] * a[:, 0],
}


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_histogram(name):
    assert_same_to_second_order(HISTOGRAMS[name], A)


def test_a_histogram_keeps_float32_and_checks_its_arguments():
    single = A.astype(np.float32)
    value, pullback = s2sad.vjp(HISTOGRAMS["weights"], sent(single))
    assert_same(value, HISTOGRAMS["weights"](single), 1e-6)
    with traffic():
        assert pullback(value)[0].dtype == np.float32
    with pytest.raises(ValueError, match="same shape"):
        s2sad.vjp(lambda a: np.histogram(a, weights=a[0]), sent(A))
    with pytest.raises(s2sad.DifferentiationError, match=r"check_templates.py:\d+: CuPy's histogram"):
        s2sad.vjp(lambda a: np.histogram(a, "sturges", density=True), sent(A))


def spectrum(a):
    """No real signal has it."""
    return a + 1j * a * a


OTHER_MEANINGS = {
    "irfft": lambda a: (np.fft.irfft(spectrum(a)), np.fft.irfft(spectrum(a), 5, 0), fft.irfft(x=spectrum(a), n=4)),
    "irfftn": lambda a: (np.fft.irfft2(spectrum(a)), fft.irfftn(spectrum(a), (5, 2), (1, 0), "ortho", workers=1)),
    "rfft": lambda a: (spectrum(np.fft.rfft(a)), spectrum(fft.rfftn(a, [-1, 3])), np.fft.hfft(spectrum(a))),
    "lfilter": lambda a: signal.lfilter(a[0, :2], a[1, :3] + [2, 0, 0], a, 0, spectrum(a[:2])),
    "long state": lambda a: signal.lfilter(a[0], 2.0, a[:, :2], zi=a[:1, :3]),
    "filtfilt": lambda a: signal.filtfilt(a[0, :2], [2, a[1, 0]], np.ravel(a)),
    "sosfiltfilt": lambda a: signal.sosfiltfilt(signal.butter(2, 0.3, output="sos"), np.ravel(a)),
    "complex right side": lambda a: linalg.solve_triangular(a[:, :3], spectrum(a[:, 3]), "C", True),
    "stacks": lambda a: linalg.solve_triangular(a[:2, :2], a.reshape(3, 2, 2)),
    "stacked matrices": lambda a: linalg.solve_triangular(a.reshape(3, 2, 2), a[0, :2]),
}


@pytest.mark.parametrize("name", OTHER_MEANINGS)
def test_where_cupys_namesake_has_another_meaning(name):
    assert_same_to_second_order(OTHER_MEANINGS[name], A)


def test_a_second_derivative_through_a_list_that_becomes_a_complex_array():
    assert_same_to_second_order(lambda x: np.fromiter([each * each for each in x], complex, 2), X)


WITHOUT_WAITING = {
    "correlate": lambda a: ndimage.correlate(a, a[:2, :3], mode="wrap", origin=(0, 1)),
    "gaussian_filter": lambda a: ndimage.gaussian_filter(a, 0.5, order=(0, 9)),
    "median_filter": lambda a: ndimage.median_filter(a, (2, 3)),
    "convolve2d": lambda a: signal.convolve2d(a, a[:2, :2], "same", "symm"),
    "lfilter": lambda a: signal.lfilter(a[0], a[1], a),
    "rfftn": lambda a: np.fft.rfftn(a, (2, 5), (0, 1)),
    "dct": lambda a: fft.dct(a),
    "pad": lambda a: (np.pad(a, 1), np.pad(a, ((1, 2), (0, 3)))),
    "tile": lambda a: np.tile(a, (2, 1, 3)),
    "roll": lambda a: a * np.roll(a, (1, 2), (0, 1)),
    "ellipk": lambda a: slope_of(special.ellipk)(a / 2),
    "sici": lambda a: slope_of(lambda a: special.sici(a)[0])(a),
}


@pytest.mark.parametrize("name", WITHOUT_WAITING)
def test_lengths_and_orders_stay_on_the_host(name):
    if name == "median_filter" and not STAND_IN:
        pytest.skip("CuPy's own filter waits")
    gradient, a = s2sad.grad(total_of(WITHOUT_WAITING[name])), sent(A)
    with traffic():
        found = gradient(a)
    assert_same(found, gradient(A))


def test_what_cupyx_lacks_is_refused_at_its_line():
    for f in (lambda x: special.jv(0.5, x), lambda x: fft.dct(x, 1), lambda x: special.airy(x)[0]):
        with pytest.raises(s2sad.DifferentiationError, match=r"check_templates.py:\d+: CuPy"):
            s2sad.vjp(f, sent(X))


@functools.cache
def samples_in(file):
    registry.load_templates()
    registry.load_templates("scipy")
    first = len(samples.SAMPLES)
    importlib.import_module(f"samples.{file}")
    return samples.SAMPLES[first:]


def without_signs(sample):
    """The sign of a singular vector or an eigenvector is the library's choice."""
    call = functools.partial(sample.call, sample.function)
    if getattr(sample.function, "__name__", "") not in ("svd", "eig", "eigh"):
        return call
    return lambda *args: [part * part for part in leaves_of(call(*args))]


for_each_file = pytest.mark.parametrize("file", [module.name for module in pkgutil.iter_modules(samples.__path__)])


@pytest.mark.skipif(not EVERYTHING, reason="it takes minutes")
@for_each_file
def test_each_sample_is_right_or_refused(file):
    for sample in samples_in(file):
        wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
        try:
            assert_right(without_signs(sample), *sample.args, wrt=wrt, modes=[run.reverse], strict=True)
        except s2sad.DifferentiationError as refusal:
            assert "CuPy" in refusal.reason or "GPU" in refusal.reason, refusal


@pytest.mark.skipif(ON_A_GPU or not EVERYTHING, reason="it takes minutes, more than a check on a GPU has to spare")
@for_each_file
def test_a_function_that_cupy_has_has_the_second_derivative_of_the_host(file):
    in_cupy = {id(host) for _, host in load_twins().values()}
    for sample in [each for each in samples_in(file) if id(each.function) in in_cupy]:
        wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
        f = total_of(functools.partial(sample.call, sample.function))
        tangents = tuple(tree_map(np.cos, arg) if i in wrt else None for i, arg in enumerate(sample.args))
        try:
            on_device.grad(f, wrt)(*sample.args)
            expected = s2sad.jvp(s2sad.grad(f, wrt), sample.args, tangents)
        except s2sad.DifferentiationError:
            continue
        found = on_device.jvp(s2sad.grad(f, wrt), sample.args, tangents)
        for ours, theirs in zip(leaves(found), leaves(expected), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-8 * (1 + np.max(np.abs(theirs), initial=0)))
