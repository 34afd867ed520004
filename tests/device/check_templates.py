"""The templates on device arrays."""

import functools
import importlib
import pkgutil

import numpy as np
import pytest
import run
import samples
from case import leaves
from checking import real
from helpers import EVERYTHING, assert_right, assert_same, sent
from scipy import fft, interpolate, special

import s2sad
from s2sad import registry
from s2sad.frontend.twins import OF_SCIPY, host_twin

X = real(4)


def of_cupyx(name):
    return importlib.import_module(f"cupyx.scipy.{name}")


@pytest.mark.parametrize("library", OF_SCIPY)
def test_each_name_of_cupyx_meets_its_namesakes_template(library):
    theirs, ours = vars(of_cupyx(library)), vars(importlib.import_module(f"scipy.{library}"))
    registry.load_scipy_templates()
    names = [name for name in theirs if callable(theirs[name]) and registry.templates_of(ours.get(name))]
    assert names and all(host_twin(theirs[name], 1) is ours[name] for name in names if theirs[name] is not ours[name])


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
    on_device, on_host = lambda x: call(theirs, x), lambda x: call(ours, x)
    assert_same(s2sad.jvp(on_device, sent((X,)), sent((X,)), **options), s2sad.jvp(on_host, (X,), (X,)), 1e-8)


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


def test_what_cupyx_lacks_is_refused_at_its_line():
    for f in (lambda x: special.jv(0.5, x), lambda x: fft.dct(x, 1), lambda x: special.airy(x)[0]):
        with pytest.raises(s2sad.DifferentiationError, match=r"check_templates.py:\d+: CuPy"):
            s2sad.vjp(f, sent(X))


@pytest.mark.skipif(not EVERYTHING, reason="it takes minutes")
@pytest.mark.parametrize("file", [module.name for module in pkgutil.iter_modules(samples.__path__)])
def test_each_sample_is_right_or_refused(file):
    registry.load_templates()
    registry.load_templates("scipy")
    first = len(samples.SAMPLES)
    importlib.import_module(f"samples.{file}")
    for sample in samples.SAMPLES[first:]:
        wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
        try:
            assert_right(
                functools.partial(sample.call, sample.function), *sample.args, wrt=wrt, modes=[run.reverse], strict=True
            )
        except s2sad.DifferentiationError as refusal:
            assert "CuPy" in refusal.reason or "GPU" in refusal.reason, refusal
