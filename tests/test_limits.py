"""Large programs, deep ones, and interrupted ones. docs/limits.md states the limits."""

import contextvars
import gc
import linecache
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from checking import real
from fuzz.program import load
from large import branches, doubling, helpers, loops, recursion, statements, terms
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import custom_vjp, grad, value_and_grad, vjp


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("write", "size"), [(statements, 5000), (terms, 2000), (recursion, 500), (helpers, 30), (branches, 78), (loops, 8)]
)
def test_within_the_limits(write, size, tmp_path):
    f = load(write(size), tmp_path)
    assert_allclose(grad(f, strict=True)(0.7001), (f(0.7001 + 1e-6) - f(0.7001 - 1e-6)) / 2e-6, rtol=1e-6)


@pytest.mark.exhaustive
def test_helpers_that_each_call_the_next_twice_stay_small(tmp_path):
    assert len(grad(load(doubling(30), tmp_path), strict=True).source(0.7).splitlines()) < 2000


CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import model, s2sad
try:
    s2sad.grad(model.f, strict=True)(0.7001)
except s2sad.DifferentiationError as refusal:
    print(refusal)
print(abs(s2sad.grad(model.f)(0.7001) * 2e-6 / (model.f(0.700101) - model.f(0.700099)) - 1) < 1e-6)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize(
    ("source", "cause"),
    [(branches(300), "model.py:83: branches and loops nest more than 80"), (loops(19), "model.py:15: loops nest")],
    ids=["branches", "loops"],
)
def test_past_a_limit_the_compiler_refuses_and_the_general_path_answers(source, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    (tmp_path / "model.py").write_text(source)
    said = subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert cause in said.stdout and said.stdout.endswith("True\n")


def relaxed(x, steps=2):
    for i in range(steps):
        x[i] = np.sin(x[i + 1]) * x[i]
    return np.sum(x * x)


def guarded(x):
    try:
        return relaxed(x)
    finally:
        pass


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("function", "jit", "calls"), [(relaxed, False, 100_000), (relaxed, True, 100_000), (guarded, False, 3_000)]
)
def test_calls_leak_nothing(function, jit, calls):
    gradient, x = grad(function, jit=jit), real(3)
    for _ in range(100):
        gradient(x)
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(calls):
        gradient(x)
    gc.collect()
    assert sys.getallocatedblocks() - before < 300
    tracemalloc.start()
    for _ in range(1000):
        gradient(x)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 16_000


class Interrupter:
    """Raises KeyboardInterrupt before the nth line that runs, as Ctrl-C would."""

    def __init__(self, lines):
        self.left = lines

    def __call__(self, frame, event, argument):
        # The line of a `with` is met again just before __exit__, where Python takes no signal. A lock would stay held.
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
        self.left -= event == "line" and not line.lstrip().startswith("with ")
        if self.left == 0:
            raise KeyboardInterrupt
        return self


def interrupted(call, lines):
    """Gives whether the call lasted that long."""
    before = sys.gettrace()
    sys.settrace(Interrupter(lines))
    try:
        # An interrupt inside np.errstate itself would leave its settings to the next test.
        contextvars.copy_context().run(call)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.parametrize("function", [relaxed, guarded])
def test_ctrl_c_at_any_line_of_a_call_changes_nothing(function):
    x, both = real(3), value_and_grad(function)
    expected, (_, pull) = both(x), vjp(function, x)
    for call in (lambda: both(x), lambda: pull(1.0)):
        lines = 1
        while interrupted(call, lines):
            assert_array_equal(x, real(3))
            assert_allclose(np.hstack(both(x)), np.hstack(expected), rtol=1e-14)
            assert_allclose(pull(1.0)[0], expected[1], rtol=1e-14)
            lines += 1 + lines // 40
        assert lines > 10


def test_ctrl_c_while_compiling_changes_nothing(tmp_path):
    for lines in (100, 1_000, 3_000, 10_000, 20_000):
        f = load(statements(8).replace("1/4", f"1/{lines}"), tmp_path)
        assert interrupted(lambda: grad(f)(0.7), lines) and gc.isenabled()  # noqa: B023
        assert_allclose(grad(f)(0.7), (f(0.7 + 1e-6) - f(0.7 - 1e-6)) / 2e-6, rtol=1e-7)


@custom_vjp
def fussy(x):
    return x * x


def fussy_backward(x, cotangent):
    if x[0] > 5:
        raise ArithmeticError("too large")
    return (2 * x * cotangent,)


fussy.defvjp(lambda x: (x * x, x), fussy_backward)


def may_fail(x, index):
    x[1] = 2 * x[index]
    return np.sum(fussy(x))


def test_an_exception_in_either_sweep_changes_nothing(options):
    gradient = grad(may_fail, **options)
    for x, index, error in ((np.array([1.0, 2.0]), 7, IndexError), (np.array([9.0, 2.0]), 0, ArithmeticError)):
        before = x.copy()
        with pytest.raises(error):
            gradient(x, index)
        assert_array_equal(x, before)
        assert_array_equal(gradient(np.array([1.0, 2.0]), 0), [10.0, 0.0])
