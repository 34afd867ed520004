"""Large programs, deep ones, and interrupted ones. docs/limits.md states the limits."""

import gc
import subprocess
import sys
import tracemalloc

import interruptions
import numpy as np
import pytest
from checking import real
from fuzz.program import load
from interruptions import guarded, relaxed
from large import branches, doubling, helpers, loops, nesting, recursion, statements, terms
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import custom_vjp, grad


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
    [
        (branches(300), "model.py:83: branches and loops nest more than 80"),
        (loops(19), "model.py:15: loops nest"),
        (nesting("items = [items] * len(items)"), "model.py:5: this list may hold lists or tuples nested more than 8"),
        (nesting("items.append((items[-1], items[0]))"), "model.py:5: this list may hold lists or tuples nested"),
    ],
    ids=["branches", "loops", "lists", "tuples"],
)
def test_past_a_limit_the_compiler_refuses_and_the_general_path_answers(source, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    (tmp_path / "model.py").write_text(source)
    said = subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert cause in said.stdout and said.stdout.endswith("True\n")


def collect():
    # CPython's attribute cache, which is bounded, keeps the names that NumPy makes anew for each lookup.
    (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
    gc.collect()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("function", "jit", "calls"), [(relaxed, False, 100_000), (relaxed, True, 100_000), (guarded, False, 3_000)]
)
def test_calls_leak_nothing(function, jit, calls):
    gradient, x = grad(function, jit=jit), real(3)
    for _ in range(100):
        gradient(x)
    collect()
    before = sys.getallocatedblocks()
    for _ in range(calls):
        gradient(x)
    collect()
    assert sys.getallocatedblocks() - before < 300
    tracemalloc.start()
    for _ in range(1000):
        gradient(x)
    collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 16_000


def test_ctrl_c_changes_nothing(tmp_path):
    script = [sys.executable, interruptions.__file__, tmp_path]
    done = subprocess.run(script, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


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
