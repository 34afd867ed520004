"""The host waits no more for a derivative than for the plain call, unless a rule must look at the data to refuse."""

import contextlib
import functools
import math
import pkgutil
import random

import numpy as np
import on_device
import pytest
import samples
from case import leaves
from check_templates import samples_in
from checking import real
from fuzz import shaped, statements
from fuzz.program import load
from helpers import EVERYTHING, ON_A_GPU, TRAFFIC, assert_same, sent, traffic
from scipy import fft, linalg, signal, special
from scipy.spatial import distance

import s2sad
import s2sad.nn
from s2sad.dispatch.invocation import Invocation
from s2sad.frontend.twins import load_twins
from s2sad.request import Mode, Recipe
from s2sad.trees import leaves_of

A, WEIGHTS = real(3, 3) + 2 * np.eye(3), real(3, 3, seed=1)
RANK_ONE, RANK_TWO = np.outer([1.0, 2.0, 4.0], [1.0, -1.0, 0.5]), np.arange(1.0, 10.0).reshape(3, 3)
NILPOTENT = np.diag([1.0, 1.0], 1)


def total_of(call):
    return lambda a: sum([np.sum(np.sin(np.abs(y) ** 2)) for y in leaves_of(call(a))])


def written(a):
    b = a + 0j
    b[0, 0], b[1, 1] = complex(np.nan, 1), complex(2, -np.inf)
    np.putmask(b, a > 2, a[0, :2])
    b[a[0] == np.min(a[0])] = 1j
    b[a[1] == np.max(a[1])] = a[0, 1]
    b[a < 0.7] = b[2, 0, ...]
    return np.nan_to_num(b, nan=a[2, 2], neginf=-2.0)


def extremes_by_group(a):
    b = a.copy()
    np.maximum.at(b, np.argsort(a[0]) // 2, a[::-1] * 1.1)
    np.minimum.at(b, (np.arange(3) // 2, 1), a[2] - 1)
    return b


def others_by_group(a):
    b = a.copy()
    np.multiply.at(b, np.argsort(a[0]) // 2, a[::-1])
    np.logaddexp.at(b, (np.arange(3) // 2, 1), a[2])
    np.fmin.at(b, np.arange(3) // 2, a[1])
    return b


@np.vectorize
def huber(x, scale=1.0):
    return x * x if abs(x) < 1 else scale * math.sin(x)


def root_and_square(x):
    root = x
    while abs(root * root - x) > 1e-13:
        root = (root + x / root) / 2
    return root, x * x


def nested_sines(x, depth):
    return x if depth == 0 else np.sin(nested_sines(x * 1.1, depth - 1)) * x


WITHOUT_WAITS = {
    "recursion": lambda a: nested_sines(np.sum(a), len(a)),
    "spectra": lambda a: (np.linalg.eigh(a)[0], np.linalg.svd(a)[1]),
    "det": lambda a: np.linalg.det(a),
    "pinv": lambda a: (np.linalg.pinv(a[:2]), np.linalg.pinv(a, 0.5)),
    "lstsq": lambda a: np.linalg.lstsq(a, a[0] ** 2, 0.5)[0],
    "quantile": lambda a: (np.median(a, 0), np.quantile(a, 0.3), np.percentile(a, 40, 1, method="midpoint")),
    "writes": written,
    "pad": lambda a: (np.pad(a, (1, 2), "mean", stat_length=2), np.pad(a, 2, "reflect", reflect_type="odd")),
    "convolve": lambda a: (np.convolve(a[0], a[1, :2]), np.lib.stride_tricks.sliding_window_view(a, 2, 0)),
    "split": lambda a: np.array_split(a, 2)[0] * np.split(a, 3)[1],
    "bessel": lambda a: (np.i0(a), special.yn(np.arange(len(a)), a), special.yn(np.arange(len(a)) - 1.0, a + 1)),
    "psi": lambda a: special.psi((a - 1.2) * 30.0 ** np.arange(3) + 1j),
    "lu_solve": lambda a: linalg.lu_solve((a, np.arange(len(a)) // 2 + 1), a[0], check_finite=False),
    "windows": lambda a: s2sad.nn.unwrap(a, 2, (1, 2)),
    "reduceat": lambda a: (np.add.reduceat(np.ravel(a), np.argsort(a[0]) * 3), np.add.reduceat(a, np.arange(1, 3), 1)),
    "at": extremes_by_group,
    "other reduceat": lambda a: [each.reduceat(a, np.argsort(a[0]), 1) for each in (np.fmax, np.divide, np.hypot)],
    "other at": others_by_group,
    "vectorize": lambda a: (huber(a), huber(a, scale=a[0]), np.vectorize(root_and_square)(a)),
    "roll": lambda a: (
        np.roll(a, np.argmax(a)),
        np.roll(a, (np.argmin(a[1]), 1), (0, 1)),
        np.roll(a, np.argsort(a[0])),
    ),
    "triangles": lambda a: (a[np.triu_indices(3, 1)], a[np.tril_indices_from(a[:2])], distance.pdist(a)),
    "tables": lambda a: (
        a * np.hanning(3) * np.fft.fftfreq(3)
        + np.indices((3, 3))[0] * np.indices((2, 3), sparse=True)[1] * a[np.diag_indices(3)]
    ),
    "interp": lambda a: np.interp(a[0], np.sort(a[1]), a[2], a[0, 0]),
    "lexsort": lambda a: a[np.lexsort((a[0], a[1]))],
    "piecewise": lambda a: np.piecewise(a, [a < 0.8, a > 1.1], [0.5, 2.0, 1.0]) * a,
}


def through_a_mask(a, b):
    large, y = a > 1.1, a * a
    y[large] = np.sin(a[large]) * b[large]
    y[large] -= a[large]
    return np.sum(y[large] ** 2) + np.sum(y * a)


@pytest.mark.parametrize("jit", [False, True])
def test_a_mask_is_searched_once(jit):
    gradient, (a, b) = s2sad.value_and_grad(through_a_mask, (0, 1), jit=jit), sent((A, WEIGHTS))
    with traffic(waits=1):
        found = gradient(a, b)
    assert_same(found, s2sad.value_and_grad(through_a_mask, (0, 1))(A, WEIGHTS))
    with traffic(waits=1):
        tangent = s2sad.jvp(through_a_mask, (a, b), (b, None), jit=jit)[1]
    assert_same(tangent, np.sum(found[1][0].get() * WEIGHTS))
    with pytest.raises(IndexError, match="boolean index"):
        gradient(a, sent(real(3, 4)))


@pytest.mark.filterwarnings("ignore:invalid value encountered in maximum")
def test_maximum_at_shares_a_tie_and_keeps_a_nan():
    def f(a, b):
        np.maximum.at(a, [0, 0, 1, 1, 2], b)
        return a

    args = np.array([-1.0, 0.0, np.nan]), np.array([-1.0, -1.0, np.nan, 2.0, 3.0])
    for given in (args, sent(args)):
        value, pullback = s2sad.vjp(f, *given, strict=True)
        found = [each.tolist() for each in (value, *pullback(np.ones_like(value) * 3))]
        np.testing.assert_equal(found, [[-1, np.nan, np.nan], [1, 0, 3], [1, 1, 3, 0, 0]])


def masks_in_a_loop(a):
    for i in range(2):
        b, large = a.copy(), a > 1 + i / 10
        if i < len(a):
            b[large] = np.sin(a[large])
        a = b
    return a


def mask_that_changes(a):
    large = a > 1.1
    before = a[large]
    large[0] = False
    return before, a[large]


def parts_of_an_index(a):
    b, rows = a * a, a[0] > 1.1
    b[rows, [1]] = a[..., rows][0]
    np.add.at(b, (0, rows), a[rows, None, 2][:, 0])
    return b


def bounds_in_a_loop(a):
    n, parts = np.argmax(a[0]), []
    for i in range(2):
        parts.append(np.sum(np.sin(a[i, : n + 1])) * np.sum(np.tril(a, n) ** 2))
        for j in range(np.argmax(a[i]) + 1):
            parts[np.argmin(a[j]) % len(parts)] *= a[i, j]
        n = np.argmin(a[i])
    return sum(parts)


FEWEST_WAITS = {
    "bounds in a loop": (bounds_in_a_loop, 9),
    "a flag": (lambda a: np.sin(a[a[0, 0] > 1]) * np.piecewise(a[0, 0], True, [np.sin, 0]), 3),
    "expm": (lambda a: linalg.expm(np.stack([a, 3j * a.T])), 1),
    "rounds": (lambda a: (b := a.copy(), np.power.at(b, np.argsort(a[0]) // 2, a[1]))[0], 2),
    "masks in a loop": (masks_in_a_loop, 2),
    "a mask that changes": (mask_that_changes, 2),
    "parts of an index": (parts_of_an_index, 1),
    "repeat": (lambda a: np.repeat(a, np.argsort(a[0]), 1), 1),
    "delete": (lambda a: (np.delete(a, np.argsort(a[0]) - 1), np.delete(a, a[0] > 1.1, 0)), 2),
    "bincount": (lambda a: np.bincount(np.argsort(a[0]) // 2, a[1]), 1),
    "unique": (lambda a: (np.unique(np.maximum(a, 1.0), return_counts=True), np.union1d(a[0], a[1])), 2),
    "piecewise": (lambda a: np.piecewise(a, [a < 1.1], [np.exp, np.sin]), 2),
    "weights": (lambda a: distance.correlation(a[0], a[1], a[2]), 1),
    "eigh": (lambda a: np.linalg.eigh(a), 1),
    "svd": (lambda a: (np.linalg.svd(a[:2]), np.linalg.svd(a[:, :1] * 1j, full_matrices=False)), 2),
    "qr and slogdet": (lambda a: (np.linalg.qr(a), np.linalg.slogdet(a)), 2),
    "eigvals": (lambda a: np.linalg.eigvals(a + 1j * a.T), 1),
    "eig": (lambda a: np.linalg.eig(a + 1j * a.T), 2),
    "gammainc": (lambda a: special.gammainc(a, np.maximum(4 * a.T - 3, 0) + 0.1), 1),
    "betainc": (lambda a: special.betainc(a, 1.5, a[0] / 4), 1),
    "roots": (lambda a: np.roots(a[0] + 1j), 1),
}


@pytest.mark.parametrize("name", FEWEST_WAITS)
def test_a_derivative_waits_only_so_often(name):
    (call, waits), (a, direction) = FEWEST_WAITS[name], sent((A, WEIGHTS))
    f = total_of(call)
    with traffic(waits):
        value, gradient = s2sad.value_and_grad(f, strict=True)(a)
    assert_same((value, gradient), s2sad.value_and_grad(f)(A))
    with traffic(waits):
        tangent = s2sad.jvp(f, (a,), (direction,), strict=True)[1]
    assert_same(tangent, np.sum(gradient.get() * WEIGHTS))


def test_a_mask_is_searched_once_and_a_list_uploaded_once_on_either_path(options):
    def f(a):
        return np.sum(a[a > 1.1] ** 2) + np.sum(a[[2, 0, 2], 1:] ** 3) + np.sum(a[:, [True, False, True]] ** 2)

    gradient, a = s2sad.grad(f, **options), sent(A)
    assert_same(gradient(a), gradient(A))
    with traffic(waits=1):
        gradient(a)


def test_a_hankel_transform_uploads_its_coefficients_once():
    f = total_of(lambda a: (fft.fht(a, 0.3, 1.0), fft.ifht(a[:, 1:], 0.2, 0.5, 0.1, 0.3)))
    gradient, a = s2sad.grad(f), sent(A)
    assert_same(gradient(a), gradient(A))
    with traffic():
        gradient(a)


MISTAKES = {
    "part of an index": (lambda a: a[..., None, a[0, :2] > 1], IndexError),
    "repeat": (lambda a: np.repeat(a, np.argsort(a[0]) - 1, 0), ValueError),
    "delete": (lambda a: np.delete(a, np.argsort(a[0]) + 1, 0), IndexError),
    "bincount": (lambda a: np.bincount(np.argsort(a[0]) - 2, a[1]), ValueError),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_one_wait_also_finds_a_mistake(name):
    call, error = MISTAKES[name]
    with pytest.raises(error):
        s2sad.vjp(call, sent(A), strict=True)


@pytest.mark.parametrize("name", WITHOUT_WAITS)
def test_a_rule_does_not_wait(name):
    f, a = total_of(WITHOUT_WAITS[name]), sent(A)
    with traffic():
        value, gradient = s2sad.value_and_grad(f, strict=True)(a)
    assert_same((value, gradient), s2sad.value_and_grad(f)(A))
    with traffic():
        tangent = s2sad.jvp(f, (a,), (a,), strict=True)[1]
    assert_same(tangent, np.sum(gradient.get() * A))


@pytest.mark.parametrize(
    "a",
    [RANK_ONE, RANK_TWO, 0 * A, 1j * RANK_TWO, np.stack([RANK_TWO, A]), RANK_TWO.astype(np.float32)],
    ids=["rank one", "rank two", "zero", "complex", "stack", "float32"],
)
def test_a_singular_determinant(a):
    gradient = s2sad.grad(lambda a: np.sum(np.real(np.linalg.det(a) + np.sum(a))))
    assert_same(gradient(sent(a)), gradient(a), 100 * np.finfo(a.dtype).eps)


def test_a_determinant_keeps_its_digits_in_any_units():
    units, gradient = np.array([1e-12, 1.0, 1e12]), s2sad.grad(np.linalg.det)
    np.testing.assert_allclose(gradient(sent(A * units)).get(), gradient(A) / units, rtol=1e-12)


@pytest.mark.parametrize("size", [1, 2, 5, 8])
def test_row_swaps_are_composed_in_order(size):
    factors, b = linalg.lu_factor(real(size, size, seed=size)), real(size)
    gradient = s2sad.grad(lambda b, factors: np.sum(linalg.lu_solve(factors, b) ** 2))
    assert_same(gradient(*sent((b, factors))), gradient(b, factors), 1e-7)


def test_a_continued_fraction_that_does_not_settle_is_refused():
    a = sent(np.array([2.0, 1e15]))
    with pytest.raises(s2sad.DifferentiationError, match="does not converge"):
        s2sad.jvp(special.gammainc, (a, a), (a, None), strict=True)


def entry_of_logarithm(a):
    """Every path from the eigenvectors meets an exact zero."""
    w, v = np.linalg.eigh(a)
    return np.sum(v[1] * np.log(w) * v[0])


def rebuilt_by_svd(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return np.sum((u * s) @ vh)


UNDEFINED = {
    "eigh": (entry_of_logarithm, np.eye(3)),
    "svd": (rebuilt_by_svd, np.eye(3)),
    "long vectors": (rebuilt_by_svd, RANK_ONE[:, :2]),
    "eig": (lambda a: np.sum(np.abs(np.linalg.eig(a)[1]) ** 3), np.eye(3)),
    "defective": (lambda a: np.real(np.sum(np.linalg.eigvals(a) ** 2)), NILPOTENT),
    "qr": (lambda a: np.sum(np.linalg.qr(a)[0] ** 3), RANK_ONE),
    "slogdet": (lambda a: np.linalg.slogdet(a)[0] * np.exp(np.linalg.slogdet(a)[1]), RANK_ONE),
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_what_the_host_refuses_is_refused(name):
    f, a = UNDEFINED[name]
    for given in (a, sent(a)):
        with pytest.raises(s2sad.DifferentiationError):
            s2sad.grad(f)(given)
    with pytest.raises(s2sad.DifferentiationError, match=r"check_waits.py"):
        s2sad.jvp(f, sent((a,)), sent((WEIGHTS[:, : a.shape[1]],)))


WITHOUT_GRADIENT = {
    "null space": (lambda a: np.linalg.svd(a)[2][2, 1], A[:1]),
    "pinv twice": (lambda a: np.sum(s2sad.grad(total_of(np.linalg.pinv))(a)), np.diag([1.0, 2.0, 0.0])),
    "svd twice": (lambda a: np.sum(s2sad.grad(rebuilt_by_svd)(a)), np.eye(3)),
    "sosfilt": (lambda a: np.sum(signal.sosfilt(np.ravel(a)[None, :6], a)), A),
}


@pytest.mark.parametrize("name", WITHOUT_GRADIENT)
def test_so_are_these_gradients(name):
    f, a = WITHOUT_GRADIENT[name]
    for given in (a, sent(a)):
        with pytest.raises((s2sad.DifferentiationError, ValueError)):
            s2sad.grad(f)(given)


# CuPy's own function waits for the same thing, which the stand-in does not count or cannot run. Or it lacks the case.
LIKE_CUPYS = {
    "a length": "compress ix_ place where repeat bincount trim_zeros split array_split sosfiltfilt decimate"
    " unique unique_all unique_counts unique_inverse union1d intersect1d setdiff1d roots polymul lstsq polyfit"
    " expm gaussian_filter gaussian_laplace gaussian_gradient_magnitude logsumexp",
    "a dtype": "real_if_close poly",
    "a check of the arguments": "asarray_chkfinite average cov quantile percentile lfilter_zi filtfilt interp1d"
    " CubicSpline CubicHermiteSpline PchipInterpolator lu_solve",
    "CuPy's takes no functions as pieces": "piecewise",
    "CuPy's take no weights to check": "cdist canberra chebyshev cityblock correlation cosine sqeuclidean",
    "CuPy has no `at` of the ufuncs whose updates must go in order": "at",
    "SciPy's checks its sections. Under CuPy's name it does not": "sosfilt",
}
ADDED = {
    "a continued fraction that does not settle is refused": "gammainc gammaincc gammaincinv gammainccinv"
    " betainc betaincinv chdtr chdtrc chdtri fdtr fdtrc fdtri log_gamma_moment"
    " cdf sf logcdf logsf ppf isf median interval",
    "whether there is a derivative depends on the data": "eig eigvals eigh svd slogdet lu_factor lu_solve qr poly"
    " polymul",
    "these helpers do that refusing": "unmixed unread unread_vectors truncation_term zeros_at_full_rank of_full_degree"
    " determined of_full_rank whole_basis if_solved",
    "the tangent of a Python number is one too": "fsum exact_sum dist item tolist python_number nested_lists euclidean"
    " minkowski vectorize",
}


def is_listed(name, table):
    return any(name in names.split() for names in table.values())


def waits_of(run):
    TRAFFIC.clear()
    run()
    return TRAFFIC["waits"]


def waits_of_derivatives(f, args):
    """In the mode that waits most, and None if it is refused."""
    wrt, on_gpu = tuple(i for i, arg in enumerate(args) if leaves(arg)), sent(args)
    tangents = tuple(arg if i in wrt else None for i, arg in enumerate(on_gpu))

    def reverse():
        value, pullback = s2sad.vjp(f, *on_gpu, argnums=wrt, strict=True)
        pullback(value)

    with contextlib.suppress(s2sad.DifferentiationError):
        # The gradient of a number is fetched.
        backward = waits_of(reverse) - sum(not isinstance(leaf, np.ndarray) for leaf in leaves(args))
        return max(backward, waits_of(lambda: s2sad.jvp(f, on_gpu, tangents, strict=True)))


def waits_of_value(f, args):
    """With NumPy's meaning, which a plain call on CuPy arrays lacks."""
    invocation = Invocation(f, sent(args), {}, (), Mode.VALUE, Recipe("", (), None, jit=False, strict=True))
    return 0 if invocation.compiled.refusal else waits_of(invocation.run)


def waits_of_plain_call(sample, theirs):
    try:
        return waits_of(lambda: sample.call(theirs, *sent(sample.args)))
    except Exception:  # CuPy's own function takes fewer kinds of argument than a derivative does.
        return 0


@pytest.mark.skipif(ON_A_GPU or not EVERYTHING, reason="it takes minutes, and a GPU does not count waits")
@pytest.mark.parametrize("file", [module.name for module in pkgutil.iter_modules(samples.__path__)])
def test_no_sample_waits_more_than_its_value_or_its_plain_call(file):
    found, added = samples_in(file), set()
    in_cupy = {id(host): theirs for theirs, host in load_twins().values()}
    with on_device._globals_sent():
        for sample in found:
            name = getattr(sample.function, "__name__", sample.function)
            f = functools.partial(sample.call, sample.function)
            if not (waits := waits_of_derivatives(f, sample.args)) or is_listed(name, ADDED):
                continue
            owner = in_cupy.get(id(getattr(sample.function, "__self__", None)))
            theirs = getattr(owner, name, None) if owner else in_cupy.get(id(sample.function))
            if waits > waits_of_value(f, sample.args):
                added.add((name, "to the value"))
            if theirs and not is_listed(name, LIKE_CUPYS) and waits > waits_of_plain_call(sample, theirs):
                added.add((name, "to the plain call"))
    assert not sorted(added)


@pytest.mark.skipif(ON_A_GPU, reason="a GPU does not count waits")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(200 if EVERYTHING else 6))
def test_a_random_program_waits_no_more_than_its_value(seed, tmp_path):
    choices = random.Random(seed)
    source, args, wrt = choices.choice([statements, statements, shaped]).program(choices, np.float64)
    f, scalars = load(source, tmp_path), sum(not isinstance(args[i], np.ndarray) for i in wrt)
    try:
        s2sad.grad(f, wrt, strict=True)(*args)
    except (s2sad.DifferentiationError, ArithmeticError, ValueError) as why:
        pytest.skip(str(why))
    assert waits_of(lambda: s2sad.grad(f, wrt)(*sent(args))) - scalars <= waits_of_value(f, args), source
