"""The vector forms of the elementary functions: their error in ulp over their range, and their special values."""

import re

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from s2sad.native.runtime.elementary import LARGEST_ANGLE, cos, exp, expm1, hypot, log, log1p, sin, tanh
from s2sad.native.runtime.lowering import independent, nest

ULP = {"exp": 1.1, "expm1": 2.0, "log": 1.0, "log1p": 1.0, "tanh": 3.0, "sin": 2.0, "cos": 2.0, "hypot": 1.5}
"""The bounds that docs/jit.md gives."""
SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 800.0, -800.0, 1e-40, -1e-40, 5e-324, -2.0]


@nest
def all_functions(x, out):
    for i in independent(x.shape[0]):
        out[0, i], out[1, i], out[2, i], out[3, i] = exp(x[i]), expm1(x[i]), log(x[i]), log1p(x[i])
        out[4, i], out[7, i] = tanh(x[i]), hypot(x[i], 0.75 * x[i])
        angle = x[i] if abs(x[i]) <= LARGEST_ANGLE or x[i] - x[i] != 0 else x.dtype(1)
        out[5, i], out[6, i] = sin(angle), cos(angle)


@numba.njit(error_model="numpy")
def kernel(x, out):
    all_functions(x, out)


def results(x):
    """For each function: what native code gives, and the same in more precision."""
    out = np.empty((len(ULP), len(x)), x.dtype)
    kernel(x, out)
    wide = x.astype(np.longdouble if x.dtype == np.float64 else np.float64)
    angle = np.where((abs(x) <= LARGEST_ANGLE) | ~np.isfinite(x), wide, 1)
    arguments = {"sin": (angle,), "cos": (angle,), "hypot": (wide, (0.75 * x).astype(wide.dtype))}
    return {name: (got, getattr(np, name)(*arguments.get(name, (wide,)))) for name, got in zip(ULP, out, strict=True)}


def samples(dtype, count):
    """All magnitudes, the ordinary ones densely, and the places where a reduced argument is smallest."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    every = 2.0 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp, count) * rng.choice([-1, 1], count)
    near = [rng.uniform(-width, width, count) for width in (0.01, 1, 4, 40, 750)]
    turns = np.pi / 2 * np.rint(2.0 ** rng.uniform(0, 39, count))
    return np.concatenate([every, *near, 1 + near[0], turns]).astype(dtype)


def worst_error(got, exact):
    rounded = exact.astype(got.dtype)
    finite = np.isfinite(rounded)
    assert_array_equal(got[~finite], rounded[~finite])
    return float(np.max(abs(got - exact)[finite] / np.spacing(abs(rounded[finite]))))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_error_is_within_its_bound(dtype):
    if dtype is np.float64 and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("there is no wider float to compare with")
    with np.errstate(all="ignore"):
        errors = {name: worst_error(*pair) for name, pair in results(samples(dtype, 50_000)).items()}
    assert {name: error for name, error in errors.items() if error > ULP[name]} == {}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_values_and_the_sign_of_zero(dtype):
    with np.errstate(all="ignore"):
        for name, (got, exact) in results(np.array(SPECIAL * 4, dtype)).items():
            rounded = exact.astype(dtype)
            special = ~np.isfinite(rounded) | (rounded == 0) | (abs(rounded) == 1)
            assert_array_equal(got[special], rounded[special], name)
            assert_array_equal(np.signbit(got[rounded == 0]), np.signbit(rounded[rounded == 0]), name)


def test_the_loop_is_vector_code():
    kernel(np.ones(1), np.empty((len(ULP), 1)))
    signature = next(each for each in kernel.signatures if each[0].dtype == numba.float64)
    assert re.search(r"@llvm\.fma\.v\d+f64", kernel.inspect_llvm(signature))
