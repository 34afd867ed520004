"""Much installed code is recorded at first, and compiled once that has taken long."""

import pytest
from fuzz.program import load
from large import statements
from numpy.testing import assert_allclose

from s2sad import grad, jvp
from s2sad.api.derivative import forget_compiled
from s2sad.frontend import source

X, WAITING = 0.7, "general, because this calls so much installed code"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """With limits of 50 operations and 1,000 steps."""
    folders = (*source._library_folders(), str(tmp_path))
    monkeypatch.setattr(source, "_library_folders", lambda: folders)
    monkeypatch.setattr("s2sad.pipeline.MOST_OPERATIONS", 50)
    monkeypatch.setattr("s2sad.postponement.STEPS_TO_REPAY", 1000)
    monkeypatch.setenv("S2SAD_CACHE_DIR", str(tmp_path / "cache"))
    yield lambda text: load(text, tmp_path)
    forget_compiled()


@pytest.fixture
def large(install):
    return install(statements(50))


def slope(f):
    return (f(X + 1e-6) - f(X - 1e-6)) / 2e-6


def test_it_is_compiled_once_it_has_run_for_long(large):
    gradient = grad(lambda x: 2 * large(x))
    assert WAITING in gradient.explain(X)
    assert_allclose([gradient(X) for _ in range(15)], 2 * slope(large), rtol=1e-6)
    assert "general" not in gradient.explain(X)


def test_forward_mode_counts_too(large, monkeypatch):
    def f(x):
        return large(x)

    assert_allclose([jvp(f, (X,), (1.0,))[1] for _ in range(15)], slope(large), rtol=1e-6)
    monkeypatch.delattr("s2sad.general.entry.outermost")
    assert_allclose(jvp(f, (X,), (1.0,))[1], slope(large), rtol=1e-6)


def test_a_callee_of_the_general_path_is_compiled_within_a_long_call(large):
    def f(x, count):
        try:
            return sum(large(x) for _ in range(count))
        finally:
            pass

    assert WAITING in grad(f).explain(X, 2)
    assert_allclose(grad(f)(X, 15), 15 * slope(large), rtol=1e-6)
    assert grad(f).explain(X, 1).splitlines()[-1].endswith(": compiled")


@pytest.mark.parametrize("option", ["strict", "jit", "checkpoint"])
def test_options_that_need_the_compiler_do_not_wait(large, option):
    gradient = grad(lambda x: large(x), **{option: True})
    assert "general" not in gradient.explain(X)
    assert_allclose(gradient(X), slope(large), rtol=1e-6)


def test_source_does_not_wait(large):
    gradient = grad(lambda x: large(x))
    assert WAITING in gradient.explain(X) and "x49" in gradient.source(X)


def test_neither_does_the_function_itself_nor_a_loop_of_the_users(large):
    def f(x):
        for _ in range(3):
            x = large(x)
        return x

    assert "general" not in grad(f).explain(X) + grad(large).explain(X)


def test_a_frozen_cache_serves_a_longer_run_than_filled_it(large, monkeypatch):
    def f(x):
        return large(x)

    def g(x, count):
        try:
            return sum(large(x) for _ in range(count))
        finally:
            pass

    grad(f)(X), grad(g)(X, 2)
    forget_compiled()
    monkeypatch.setenv("S2SAD_CACHE", "frozen")
    assert_allclose([grad(f)(X) for _ in range(15)], slope(large), rtol=1e-6)
    assert_allclose(grad(g)(X, 15), 15 * slope(large), rtol=1e-6)


def test_what_only_the_compiler_follows_is_compiled_at_once(large):
    def f(x):
        return 0.0 if x in {0.0: "pole"} else large(x)

    assert_allclose(grad(f)(X), slope(large), rtol=1e-6)
