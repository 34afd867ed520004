"""Ctrl-C at line after line. This needs a process of its own: it also strikes inside np.errstate and contextlib."""

import gc
import linecache
import sys

import numpy as np
from fuzz.program import load
from large import statements
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import grad, value_and_grad, vjp


def relaxed(x, steps=2):
    for i in range(steps):
        x[i] = np.sin(x[i + 1]) * x[i]
    return np.sum(x * x)


def guarded(x):
    try:
        return relaxed(x)
    finally:
        pass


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
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def in_a_call(function):
    x, both = np.array([0.5, 0.9, 1.3]), value_and_grad(function)
    expected, (_, pull) = both(x), vjp(function, x)
    for call in (lambda: both(x), lambda: pull(1.0)):
        lines = 1
        while interrupted(call, lines):
            assert_array_equal(x, np.array([0.5, 0.9, 1.3]))
            assert_allclose(np.hstack(both(x)), np.hstack(expected), rtol=1e-14)
            assert_allclose(pull(1.0)[0], expected[1], rtol=1e-14)
            lines += 1 + lines // 40
        assert lines > 10


def while_compiling(folder):
    for lines in (100, 1_000, 3_000, 10_000, 20_000):
        f = load(statements(8).replace("1/4", f"1/{lines}"), folder)
        assert interrupted(lambda: grad(f)(0.7), lines) and gc.isenabled()  # noqa: B023
        assert_allclose(grad(f)(0.7), (f(0.7 + 1e-6) - f(0.7 - 1e-6)) / 2e-6, rtol=1e-7)


if __name__ == "__main__":
    in_a_call(relaxed)
    in_a_call(guarded)
    while_compiling(sys.argv[1])
