"""The promises that hold for every function: meaning, side effects, freshness, kinks and refusals."""

import contextlib
import importlib
import linecache
import math
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from checking import assert_right, real
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import DifferentiationError, grad, jvp, value_and_grad, vjp

X = np.array([0.5, 1.0, 2.0])
SCALE = 2.0
SETTINGS = {"power": 2, "mode": "square"}
SCRATCH = np.zeros(3)
CALLS = 0


def helper(x):
    return x**2


def uses_globals(x):
    return SCALE * np.sum(helper(x) if SETTINGS["mode"] == "square" else x ** SETTINGS["power"])


def test_globals_and_helpers_are_read_at_call_time(monkeypatch):
    gradient, module = grad(uses_globals, strict=True), sys.modules[__name__]
    assert_allclose(gradient(X), 4 * X)
    monkeypatch.setattr(module, "SCALE", 3.0)
    assert_allclose(gradient(X), 6 * X)
    monkeypatch.setattr(module, "SCALE", np.float32(0.5))
    assert_allclose(gradient(X), X)
    monkeypatch.setattr(module, "helper", lambda x: x**3)
    assert_allclose(gradient(X), 1.5 * X**2)
    monkeypatch.setitem(SETTINGS, "mode", "power")
    monkeypatch.setitem(SETTINGS, "power", 4)
    assert_allclose(gradient(X), 2 * X**3)


def test_cells_and_defaults_are_read_at_call_time():
    gain = 2.0

    def f(x, offset=1.0):
        return gain * offset * x

    gradient = grad(f, strict=True)
    assert gradient(1.0) == 2.0
    gain, f.__defaults__ = 5.0, (3.0,)
    assert gradient(1.0) == 15.0


def test_an_edited_file_is_noticed(tmp_path, monkeypatch):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x * 2.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = importlib.import_module("edited")
    path.write_text("def f(x):\n    return x * 30.0\n")
    with pytest.raises(DifferentiationError, match="changed since it was imported"):
        grad(module.f)(1.0)
    assert grad(importlib.reload(module).f)(1.0) == 30.0


def test_side_effects_happen_once_and_in_order(capsys):
    log, generator = [], np.random.default_rng(1)

    def f(x):
        global CALLS
        total = 0.0
        for i in range(2):
            CALLS += 1
            print(f"step {i}: {x[i]:.1f}")
            log.append(i)
            total += x[i] * generator.normal()
        return total

    before = CALLS
    gradient = grad(f, strict=True)(X)
    assert_array_equal(gradient, [*np.random.default_rng(1).normal(size=2), 0])
    assert (capsys.readouterr().out, log, CALLS - before) == ("step 0: 0.5\nstep 1: 1.0\n", [0, 1], 2)


def test_an_unknown_call_may_overwrite_what_was_used():
    def f(x, weights):
        first = np.sum(weights * x**2)
        np.random.default_rng(0).shuffle(weights)
        return first + np.sum(weights * x)

    weights = np.array([1.0, 2.0, 3.0])
    shuffled = np.random.default_rng(0).permutation(weights)
    assert_allclose(grad(f, strict=True)(X, weights), 2 * weights * X + shuffled)
    assert_array_equal(weights, [1, 2, 3])


def test_a_global_work_array():
    def f(x):
        SCRATCH[:] = x**2
        return np.sum(SCRATCH * x)

    assert_allclose(grad(f, strict=True)(X), 3 * X**2)
    assert_array_equal(SCRATCH, X**2)


def test_a_written_argument_keeps_its_strides():
    def f(x):
        x.ravel()[0] = 0.0
        return np.sum(x**2)

    strided = np.arange(1.0, 7.0)[::2]
    assert value_and_grad(f, strict=True)(strided)[0] == f(np.arange(1.0, 7.0)[::2]) == 35


@pytest.mark.parametrize("strict", [True, False])
def test_a_written_argument_must_not_overlap_another(strict):
    def f(x, work):
        work *= 2
        return np.sum(x * work)

    with pytest.raises(DifferentiationError, match=r"test_contract\.py:\d+.*work.*shares memory with x"):
        grad(f, strict=strict)(X, X[::-1])


def failing(x, i):
    return x[i]


@pytest.mark.parametrize("jit", [False, True])
def test_the_users_exception_leads_to_their_line(jit):
    def f(x, i):
        return 2 * failing(x, i)

    with pytest.raises(IndexError, match="index 7 is out of bounds") as caught:
        grad(f, jit=jit)(X, 7)
    lines = [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert lines[-2:] == ["return 2 * failing(x, i)", "return x[i]"]


def checked(x):
    if x < 0:
        raise KeyError(f"negative: {x}")
    assert x < 10, "too large"
    unused = math.sqrt(5 - x)  # noqa: F841
    return 1.0 / x


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("x", [-1.0, 20.0, 7.0, 0.0])
def test_exceptions_are_those_of_a_plain_call(x, jit):
    with pytest.raises(Exception, match=r".") as plain:
        checked(x)
    with pytest.raises(plain.type) as caught:
        grad(checked, jit=jit, strict=True)(x)
    assert str(plain.value).startswith(str(caught.value))


def test_an_operation_in_place_does_not_round():
    def f(x):
        counts = np.zeros(3, int)
        counts *= x
        return counts.sum()

    with pytest.raises(TypeError, match="Cannot cast"):
        grad(f)(X)


def test_a_refusal_gives_the_line_the_chain_and_a_way_out():
    def inner(x):
        return np.frombuffer(x.tobytes())

    def outer(x):
        return np.sum(inner(x))

    with pytest.raises(DifferentiationError) as caught:
        grad(outer, strict=True)(X)
    lines = str(caught.value).splitlines()
    assert f"test_contract.py:{inner.__code__.co_firstlineno + 1}: there is no derivative rule" in lines[0]
    assert lines[1].strip() == "return np.frombuffer(x.tobytes())"
    assert f"test_contract.py:{outer.__code__.co_firstlineno + 1}, in outer" in lines[2]
    assert lines[-1].startswith("Express it")


def test_a_derivative_that_reaches_a_helper_through_a_write():
    def f(x):
        a = np.zeros(3)
        view = a[:]
        for i in range(3):
            total = np.sum(np.lib.scimath.sqrt(a**2 + 1).real) + helper(a)[0]
            view[i] = x[i] * total
        return a

    assert_right(f, X)


@pytest.mark.parametrize(
    ("f", "x", "slope"),
    [
        (lambda x: np.sum(np.where(x > 0, np.sqrt(x), 0.0)), np.array([0.0, 4.0]), [0.0, 0.25]),
        (lambda x: np.sum(np.where(x > 1, x * np.array([np.nan, 2.0]), 0.0)), np.array([0.0, 4.0]), [0.0, 2.0]),
        (lambda x: math.sqrt(x), 0.0, math.inf),
        (lambda x: x**0.5, 0.0, math.inf),
        (lambda x: math.sqrt(x * x), 0.0, 0.0),
        (lambda x: abs(x), 0.0, 0.0),
        (lambda x: max(x, 1.0) + 2 * max(1.0, x), 1.0, 1.0),
    ],
)
def test_kinks_and_poles_add_no_warning(f, x, slope):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_array_equal(grad(f, strict=True)(x), slope)
        assert jvp(f, (x,), (np.ones_like(x),), strict=True)[1] == np.sum(slope)


def test_the_users_own_warnings_remain():
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        grad(lambda x: np.sum(np.log(x)))(np.zeros(2))


def test_an_integer_power_may_be_a_float():
    def f(x, k):
        a = np.arange(3) * 2**-k
        a[0] = x
        return np.sum(a)

    assert grad(f, strict=True)(1.5, 1) == 1.0


def test_a_pullback_can_be_called_again_after_it_failed():
    def f(x):
        old, new = x.copy(), np.zeros(3)
        for _ in range(3):
            new[:] = old * old[::-1]
            old, new = new, old
        return old, new

    _, pullback = vjp(f, X)
    first = pullback((X, X))
    with pytest.raises(ValueError, match="shape"):
        pullback((X, X[:2]))
    assert_array_equal(pullback((X, X)), first)


def test_generated_modules_are_files_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("S2SAD_CACHE_DIR", str(tmp_path / "new folder"))
    gradient = grad(lambda x, y: x @ y)
    with pytest.raises(ValueError, match="matmul") as caught:
        gradient(X, X[:2])
    *_, frame = [each for each in traceback.extract_tb(caught.tb) if each.filename.startswith(str(tmp_path))]
    assert Path(frame.filename).read_text() == gradient.source(X, X)
    assert "x @ y" in frame.line


def test_a_cache_that_cannot_be_written_only_warns(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("S2SAD_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.warns(UserWarning, match="cannot write"):
        assert grad(lambda x: 7 * x)(1.0) == 7


def test_a_function_from_a_notebook_cell(monkeypatch):
    text = "import numpy as np\ndef f(x):\n    return np.sin(x)\n"
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(text), None, text.splitlines(True), "<cell 1>"))
    namespace = {"__name__": "__main__", "np": np}
    exec(compile("\n" + text.partition("\n")[2], "<cell 1>", "exec"), namespace)
    assert grad(namespace["f"], strict=True)(0.0) == 1.0


def test_parameters_may_have_the_names_of_generated_globals():
    def f(xp, chain, range, np_, len):
        return np.sum(np.sin(xp * chain)) * range * np_ * len

    assert_right(f, real(3), real(2, 1), 2.0, 3.0, 4.0, wrt=(0, 1, 2), strict=True)


def test_an_assignment_that_reads_its_own_writes_is_right_or_refused():
    def symmetrised(a):
        a[2] = a[:, 2]
        return np.sum(a * a * a)

    def crossed(a):
        a[2] = a[:, 3]
        return np.sum(a * a * a)

    assert_right(symmetrised, real(4, 4), strict=True)
    with contextlib.suppress(DifferentiationError):
        assert_right(crossed, real(4, 4), strict=True)


class Doubling:
    def __init__(self, value):
        self.value = value

    def __round__(self):
        return 2 * self.value

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.value)

    def __array_function__(self, function, types, args, kwargs):
        return function(2 * self.value)


def rounded_into(x):
    y = x * x
    np.round(x, 0, y)
    return np.sum(y * x)


def test_objects_and_positional_outputs_are_not_mistaken_for_constants():
    assert_array_equal(grad(rounded_into, strict=True)(X), np.round(X))
    for f in (lambda x: round(Doubling(x)), lambda x: np.sum(Doubling(x))):
        with pytest.raises(DifferentiationError, match="own methods"):
            grad(f, strict=True)(1.3)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128, np.clongdouble])
@pytest.mark.parametrize(("function", "expected"), [(np.abs, 0.6 + 0.8j), (np.angle, -0.16 + 0.12j)])
def test_a_real_function_of_a_complex_scalar(function, expected, dtype, options):
    z = dtype(3 + 4j)
    assert_allclose(grad(lambda z: function(z), **options)(z), expected, rtol=1e-6)
    assert_allclose(jvp(lambda z: function(z), (z,), (dtype(1j),), **options)[1], expected.imag, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Casting complex values")
@pytest.mark.parametrize("convert", [float, np.float32, np.float64])
def test_a_conversion_that_drops_the_imaginary_part(convert):
    assert jvp(lambda x: convert(x * (2 + 3j)), (np.float64(1),), (1.0,), strict=True)[1] == 2


def test_rebinding_a_name_leaves_an_array_with_no_axes_alone():
    def rebound(p, s):
        s = s + p
        s = s * p
        return s

    def replaced(p):
        q = p * 0.5
        for _ in range(2):
            p = q
        return p * q

    p, s = np.array(0.75), np.array(2.0)
    assert (grad(rebound)(p, s), p, s) == (3.5, 0.75, 2.0)
    assert jvp(grad(replaced), (p,), (np.array(1.0),)) == (0.375, 0.5)


def test_assignment_rounds_where_an_operation_in_place_would_raise():
    def halved(x):
        counts = np.arange(3) + 4
        counts[1:] = counts[1:] / 2
        return x @ counts

    assert_array_equal(grad(halved, strict=True)(np.ones(3)), [4.0, 2.0, 3.0])
