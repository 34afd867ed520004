"""SciPy's functions in their tails, at their edges and outside their supports."""

import math
import warnings

import numpy as np
import pytest
import stepwise
from checking import assert_right, real
from scipy import fft, integrate, interpolate, linalg, ndimage, signal, special, stats
from scipy.spatial import distance

import s2sad

INF = np.inf
CONTINUOUS = {
    **dict.fromkeys(["norm", "cauchy", "laplace", "logistic", "gumbel_r", "expon", "rayleigh"], ()),
    **dict.fromkeys(["halfnorm", "halfcauchy", "uniform"], ()),
    **dict.fromkeys(["t", "gamma", "chi2", "invgamma", "lognorm", "weibull_min", "pareto"], (2.5,)),
    **{"beta": (2.5, 1.5), "f": (3.5, 6.0), "truncnorm": (-0.5, 1.5), "skewnorm": (2.0,), "vonmises": (1.5,)},
}
DISCRETE = {"poisson": (), "binom": (4,), "bernoulli": (), "nbinom": (2.5,), "geom": ()}
ONLY_DENSITY = ("skewnorm", "vonmises")
WITHOUT_MOMENTS = (*ONLY_DENSITY, "t", "cauchy", "invgamma", "pareto", "halfcauchy", "f", "truncnorm")


def slopes(function, x):
    """Of an elementwise function. Both modes must agree, and neither may warn."""
    x = np.array(x, float)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        forward = s2sad.jvp(function, (x,), (np.ones_like(x),), strict=True)[1]
        (reverse,) = s2sad.vjp(function, x, strict=True)[1](np.ones_like(forward))
    np.testing.assert_allclose(forward, reverse, rtol=1e-13)
    return reverse


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: special.expit(x), [-800, -40, 40, 800], [0, math.exp(-40), math.exp(-40), 0]),
        (lambda x: special.log_expit(x), [-800, 40], [1, math.exp(-40)]),
        (lambda x: special.log_ndtr(x), [-1e9, -1e3, 40], [1e9, 1e3 + 1e-3 - 2e-9, 0]),
        (lambda x: special.erfcx(x), [1e9], [-1e-18 / math.sqrt(math.pi)]),
        (lambda x: special.dawsn(x), [-1e9], [-0.5e-18]),
        (lambda x: special.xlogy(0.0, x), [0, 1], [0, 0]),
        (lambda x: special.xlog1py(0.0, x), [-1], [0]),
        (lambda x: special.rel_entr(0.0, x), [0, 1], [0, 0]),
        (lambda x: special.exprel(x), [0, 1e-9, -1e3], [0.5, 0.5 + 1e-9 / 3, 1e-6]),
        (lambda x: special.rgamma(x), [0, -1, -3], [1, -1, -6]),
        (lambda n: special.binom(n, np.array([1, 2, 3])), [0, 1, 1], [1, 0.5, -1 / 6]),
        (lambda k: special.binom(2.0, k), [-1, 3], [1 / 3, -1 / 3]),
        (lambda z: special.poch(z, 2), [0, -1, -2], [1, -1, -3]),
        (lambda a: special.beta(a, np.array([1, 2, -0.5])), [-3, -2, 0.5], [-1 / 9, 3 / 4, -2 * math.pi]),
        (lambda b: special.betaln(2, b), [-3], [5 / 6]),
        (lambda z: special.hyp1f1(np.array([-1, -2]), np.array([-1, -2]), z), [0.3, 0.3], [1, 1.3]),
        (lambda z: special.hyp2f1(1.5, 0, 0, z), [0.3], [0]),
        (lambda z: z + special.hyp2f1(1.5, -2, -2, z), [-0.4], [1]),
        (lambda x: special.hyperu(-1.5, -1, x), [0.3], [0.45 * special.hyperu(0.5, 2, 0.3)]),
        (lambda x: special.lambertw(x).real, [0], [1]),
        (lambda x: special.j1(x) + special.i1(x), [0], [1]),
        (lambda x: special.spherical_jn(1, x), [0], [1 / 3]),
        (lambda x: special.ellipk(x) - special.ellipe(x), [0], [math.pi / 4]),
        (lambda x: special.ellipkm1(x), [1e-30], [-0.5e30]),
        (lambda x: special.gammainc(2.0, x), [0, INF], [0, 0]),
        (lambda a: special.gammainc(a, np.array([0, INF])), [2, 2], [0, 0]),
        (
            lambda a: special.gammaincc(a, 200.0),
            [1],
            [math.exp(-200) * (math.log(200) + np.euler_gamma) + special.exp1(200)],
        ),
        (lambda a: special.betainc(a, 1.0, 1e-30), [2], [1e-60 * math.log(1e-30)]),
        (lambda x: stats.norm.logsf(x), [1e9], [-1e9]),
        (lambda s: stats.norm.cdf(np.array([-INF, INF]), scale=s), [1, 1], [0, 0]),
        (lambda x: stats.laplace.cdf(x), [0], [0.5]),
        (lambda c: stats.genextreme.logcdf(2.0, c), [0], [2 * math.exp(-2)]),
        (lambda c: stats.genpareto.logpdf(3.0, c), [0], [1.5]),
        (lambda x: stats.genlogistic.logpdf(x, 3.0), [0], [1]),
        (lambda x: stats.t.logpdf(x, INF), [3], [-3]),
        (lambda a: stats.gamma.pdf(np.array([-1.0, 0.0]), a), [2, 2], [0, 0]),
        (lambda x: stats.beta.logpdf(x, 2.0, 3.0), [-1, 2], [0, 0]),
        (lambda x: stats.lognorm.pdf(x, 1.0), [-1, 0], [0, 0]),
        (lambda mu: stats.poisson.pmf([0, 1, 2], mu), [0, 0, 0], [-1, 1, 0]),
        (lambda p: stats.binom.pmf([0, 1, 3], 3, p), [0, 0, 1], [-3, 3, 3]),
        (lambda p: stats.bernoulli.logpmf([0, 1], p), [0, 1], [-1, 1]),
    ],
)
def test_slopes_at_edges(function, x, expected):
    np.testing.assert_allclose(slopes(function, x), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("a", "expected"),
    [([-INF, 0, 0], [0, 0.5, 0.5]), ([-INF, -INF], [0, 0]), ([1e20, 1e20], [0.5, 0.5]), ([-1e3, 1e3], [0, 1])],
)
def test_logsumexp_at_extremes(a, expected):
    np.testing.assert_array_equal(s2sad.grad(lambda a: special.logsumexp(a), strict=True)(np.array(a)), expected)


def test_logsumexp_ignores_a_large_term_with_no_weight():
    gradient = s2sad.grad(lambda a: special.logsumexp(a, b=[0.0, 2.0]), strict=True)
    np.testing.assert_array_equal(gradient(np.array([1e3, 0.0])), [0, 1])


def test_single_precision_stays_single():
    def function(x):
        smooth = special.erfcx(x), special.log_ndtr(x), special.gammaln(x), special.gammainc(x, x), special.jv(1, x)
        return *smooth, special.logsumexp(x), special.softmax(x), stats.gamma.logpdf(x, x)

    assert_right(function, np.array([0.5, 1.5], np.float32), strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda v: special.jv(v, 1.0),
        lambda s: special.zeta(s),
        lambda a: special.hyp1f1(a, 2.0, 1.0),
        lambda k: stats.poisson.logpmf(k, 1.0),
        lambda n: stats.binom.logpmf(1, n, 0.5),
        lambda df: stats.t(df).var(),
        lambda loc: stats.norm(loc).rvs(),
        lambda c: stats.burr.logpdf(0.1, c, 2.0),
    ],
)
def test_what_has_no_derivative_is_refused(function):
    with pytest.raises(s2sad.DifferentiationError):
        s2sad.grad(function, strict=True)(3.0)


def every_method(name):
    distribution, only_density = getattr(stats, name), name in ONLY_DENSITY

    def function(x, q, shapes, loc, scale):
        d = distribution(*shapes, loc, scale)
        if only_density:
            return d.pdf(x), d.logpdf(x)
        return d.pdf(x), d.logpdf(x), d.cdf(x), d.logcdf(x), d.sf(x), d.logsf(x), d.ppf(q), d.isf(q)

    return function


def assert_same_values(function, *args):
    with warnings.catch_warnings(record=True) as plain:
        warnings.simplefilter("always")
        expected = function(*args)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if plain else "error")
        values = s2sad.vjp(function, *args, argnums=0, strict=True)[0]
    for value, wanted in zip(values, expected, strict=True):
        np.testing.assert_allclose(value, wanted, rtol=1e-11, atol=1e-15, strict=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distribution(name):
    function, shapes = every_method(name), CONTINUOUS[name]
    x = np.array([1.9, 3.0]) if name == "pareto" else np.array([0.3, 1.2])
    assert_right(
        function, x, np.array([0.2, 0.7]), shapes, 0.1, 1.3, wrt=(0, 1, *[2][: len(shapes)], 3, 4), strict=True
    )
    x, q = np.array([-3, 0, 0.5, 1, 2, 9, np.nan]), np.array([-0.1, 0, 0.5, 1, 1.1, np.nan])
    assert_same_values(function, x, q, shapes, 0.0, 2.0)
    assert_same_values(function, x, q, shapes, 0.0, -2.0)
    assert_same_values(function, x, q, tuple(-shape for shape in shapes), 0.0, 2.0)


@pytest.mark.exhaustive
@pytest.mark.parametrize("distribution", [stats.genextreme, stats.genpareto], ids=lambda each: each.name)
def test_extreme_values(distribution):
    def function(x, q, c):
        d = distribution
        return d.logpdf(x, c), d.cdf(x, c), d.logsf(x, c), d.ppf(q, c), d.isf(q, c)

    assert_right(function, np.array([0.3]), np.array([0.7]), np.array([-0.6, 0, 2]), wrt=(0, 1, 2), strict=True)
    x, q = np.array([-INF, -2, 0, 0.5, 1, 2, INF, np.nan]), np.array([-0.1, 0, 0.5, 1, np.nan])
    assert_same_values(function, x, q, np.array([[-2], [-1], [0], [0.5], [1], [2], [INF]]))
    assert_right(lambda c: distribution(c).mean(), 0.2)


def test_a_library_function_that_is_given_to_an_operator_keeps_its_rule():
    gradient = s2sad.grad(stats.skewnorm.logpdf, 1, strict=True)
    assert gradient(1.0, 0.0) == pytest.approx(math.sqrt(2 / math.pi))
    assert gradient.explain(1.0, 0.0).startswith("logpdf: compiled")


def test_a_real_derivative_of_a_complex_array():
    assert_right(lambda x: fft.dct(x + 1j, orthogonalize=True).real, real(3), strict=True)


@pytest.mark.parametrize(
    "solve",
    [
        lambda a, q: linalg.solve_sylvester(a, a, q),
        lambda a, q: linalg.solve_continuous_lyapunov(a, q),
        lambda a, q: linalg.solve_discrete_lyapunov(a, q, "bilinear"),
    ],
)
def test_a_wrong_solution_of_a_real_and_complex_equation_is_refused(solve):
    a, q = np.array([[0.1, 0.2], [-0.3, 0.1]]), 1j * real(2, 2)
    if np.allclose(solve(a, q), solve(a + 0j, q)):
        pytest.skip("this SciPy solves it")
    with pytest.raises(s2sad.DifferentiationError, match="does not solve"):
        s2sad.vjp(solve, a, q)[1](q)
    with pytest.raises(s2sad.DifferentiationError, match="does not solve"):
        s2sad.jvp(solve, (a, q), (None, q))


def test_degenerate_shapes():
    assert_right(lambda a, b: signal.fftconvolve(a, b), np.array(2.0), np.array(3.0), wrt=(0, 1), strict=True)
    try:
        linalg.solve(real(1, 1), real(3, 1))
    except ValueError:
        pytest.skip("this SciPy does not divide a column by a matrix of one element, as the derivative asks")
    assert_right(lambda a, b: linalg.solve(a, b), real(1, 1), real(3), wrt=(0, 1), strict=True)


def test_edges_of_a_complex_image():
    assert_right(lambda a: ndimage.gaussian_gradient_magnitude(a + 1j * a[::-1] ** 2, 1.0), real(4), strict=True)


@pytest.mark.parametrize("name", [name for name in CONTINUOUS if name not in WITHOUT_MOMENTS])
def test_summaries(name):
    distribution = getattr(stats, name)

    def function(parameters):
        d = distribution(*parameters)
        return d.mean(), d.var(), d.entropy()

    assert_right(function, (*CONTINUOUS[name], 0.1, 1.3), strict=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distribution(name):
    distribution, fixed = getattr(stats, name), DISCRETE[name]

    def function(p, k):
        d = distribution(*fixed, p, loc=1)
        return d.pmf(k), d.logpmf(k), d.cdf(k), d.sf(k), d.logcdf(k)

    def moments(p):
        return distribution.mean(*fixed, p), distribution(*fixed, p).std()

    assert_right(function, np.array([[0.2], [0.7]]), np.array([2]), strict=True)
    assert_right(moments, 0.3, strict=True)
    assert_same_values(function, np.array([-0.1]), np.array([-1, 1]))
    assert_same_values(function, np.array([[0.0], [0.3], [1.0]]), np.array([-1, 1, 2, 5, 7]))


SPLINE_MODES = ("constant", "nearest", "mirror", "reflect", "grid-wrap", "grid-constant")
COUNTS = np.arange(12).reshape(3, 4) ** 2
ON_IMAGES = {
    "convolve": lambda a: (signal.convolve(a, a[:2], "same"), signal.fftconvolve(a, COUNTS), signal.correlate2d(a, a)),
    "lfilter": lambda a: (signal.lfilter(a[0], a[1, :2], a), signal.lfilter(a[0, :2], 2.0, a, zi=a[:, :1])),
    "filtfilt": lambda a: signal.filtfilt(a[0, :2], [1, 0.5], a, padlen=2),
    "smoothing": lambda a: (signal.savgol_filter(a, 3, 1), signal.detrend(a), signal.hilbert(a)),
    "ndimage": lambda a: (ndimage.gaussian_filter(a, 1), ndimage.convolve(a, a), ndimage.maximum_filter(a, 2)),
    "sampling": lambda a: (ndimage.shift(a, 0.3), ndimage.map_coordinates(a, a[:2], order=1)),
    "distances": lambda a: (distance.cdist(a, COUNTS), distance.pdist(a, "cosine"), distance.euclidean(a[0], a[1])),
    "simpson": lambda a: (integrate.simpson(a), integrate.simpson(a, axis=0), integrate.simpson(a, x=COUNTS)),
    "trapezoid": lambda a: (integrate.trapezoid(a, COUNTS[0]), integrate.cumulative_trapezoid(a, initial=0)),
    "splines": lambda a: (interpolate.CubicSpline([0, 1, 3], a)(a), interpolate.interp1d(range(4), a[0])(a)),
    "multivariate": lambda a: stats.multivariate_normal([0, 1, 0, 1], a[0]).logpdf(a),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ON_IMAGES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lists_integers_and_precisions_mix(name, dtype):
    assert_right(ON_IMAGES[name], real(3, 4).astype(dtype), strict=True)


def test_filters_of_integers_round_as_in_scipy():
    def function(s):
        return s * ndimage.gaussian_filter(COUNTS, 1), s * ndimage.uniform_filter(COUNTS), s * ndimage.sobel(COUNTS)

    assert_right(function, 1.5, strict=True)


@pytest.mark.parametrize("order", [1, 3])
def test_sampling_far_outside_an_image(order):
    def function(a, by):
        return [
            (ndimage.shift(a, by, order=order, mode=mode), ndimage.zoom(a, 1.7, None, order, mode))
            for mode in SPLINE_MODES
        ]

    assert_right(function, real(3, 4), np.array([-0.3, 13.4]), wrt=(0, 1), strict=True)


def test_slope_of_linear_sampling_on_the_last_element():
    assert slopes(lambda x: ndimage.map_coordinates(np.array([0.0, 1.0, 3.0]), [x], order=1), [2]) == 2


def test_coinciding_points_have_no_slope():
    def total(points):
        return np.sum(distance.pdist(points)) + np.sum(distance.cdist(points, points, "minkowski", p=3))

    np.testing.assert_array_equal(s2sad.grad(total, strict=True)(np.ones((2, 3))), 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: interpolate.interp1d([0, 1], [0, 1])(x),
        lambda x: interpolate.CubicSpline([0, 0, 1], [x, 1, 2])(0.5),
        lambda x: stats.dirichlet.logpdf([x, 0.5], [1, 2]),
        lambda x: stats.multivariate_normal.logpdf([0, 0], cov=[[1, x], [x, 1]]),
    ],
)
def test_what_scipy_rejects_is_rejected(function):
    with pytest.raises(ValueError):
        function(3.0)
    with pytest.raises(ValueError):
        s2sad.grad(function, strict=True)(3.0)


@pytest.mark.filterwarnings("ignore")
def test_a_formula_for_real_numbers_is_not_used_for_complex_ones():
    z = np.array([1 + 1j, 2 - 0.5j, 0.3 + 2j])
    np.testing.assert_allclose(s2sad.jvp(lambda z: stats.kurtosis(z), (z,), (z,))[0], stats.kurtosis(z))


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "place"), [("pearsonr", 0), ("linregress", 2)])
def test_a_statistic_that_comes_in_a_result_object(name, place):
    x, y = np.array([0.3, 1.1, 0.7, 2.0]), np.array([1.0, 0.2, 0.5, 0.9])
    expected = s2sad.grad(lambda x: np.corrcoef(x, y)[0, 1])(x)
    np.testing.assert_allclose(s2sad.grad(lambda x: getattr(stats, name)(x, y)[place])(x), expected)


@pytest.mark.exhaustive
def test_describe():
    assert_right(lambda x: stats.describe(x)[3], real(4))


def test_the_attributes_of_a_lapack_function():
    gesv = linalg.get_lapack_funcs("gesv")
    with stepwise.forced():
        assert s2sad.grad(lambda x: x * len(gesv.typecode))(2.0) == 1
