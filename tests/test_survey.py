"""Real code is accepted or refused with a position. tools/survey does this for all of NumPy and SciPy."""

import importlib
import random
import sys

import numpy as np
import pytest
import survey

import s2sad
from s2sad.ir.infer import infer
from s2sad.ir.kinds import ANY_RANK, Items, Kind, Number
from s2sad.ir.nodes import Var

MODULES = ["numpy.lib._function_base_impl", "numpy.ma.core", "scipy.optimize._optimize", "scipy.signal._filter_design"]
DIGITS = "0123456789"


@pytest.mark.parametrize("name", MODULES)
def test_a_sample_of_library_functions(name):
    package = pytest.importorskip(name.partition(".")[0])
    file = importlib.import_module(name).__file__
    functions = [each for each in survey.functions_of(package) if each.__code__.co_filename == file]
    counts = survey.survey(random.Random(0).sample(functions, 15))
    assert not counts["compiler"]["faults"] and counts["general path"] == {"accepted": 15}


def test_an_exception_inside_the_compiler_counts_as_a_fault(monkeypatch):
    monkeypatch.setattr("s2sad.frontend.calls.call", None)
    assert survey.outcome(survey.compile_call, lambda x: x * x)[0] == "faults"


def lists_of_two_depths_meet(x):
    sizes = [3.0] * int(x)
    if x < 0:
        sizes = [sizes] * int(x)
    return x * sizes[0]


@pytest.mark.parametrize(
    "function",
    [
        lists_of_two_depths_meet,
        lambda x: x * (3.0 + sys.float_info.epsilon),
        lambda x: x * 3.0 if sys.version_info >= (3, 11) else x,
        lambda x: x * sys.version_info[0],
        lambda x: x * 3.0 if sys.version_info[:1] == (3,) else x,
        lambda x: x * 3.0 if DIGITS[int(x)] == "2" else x,
        lambda x: x * len(str(b"abc", "ascii")),
        lambda x: x * (np.uint8(int(x)) + 1),
        lambda x: x * len("{kind}{args}".format(kind=int(x), args=10)),  # noqa: UP032
    ],
)
def test_what_it_found(function):
    assert survey.outcome(survey.compile_call, function)[0] != "faults"
    np.testing.assert_allclose(s2sad.grad(function)(2.5), 3.0)


def test_examples_of_arrays_inside_a_list_stay_small():
    sizes = []

    def failing(arrays):
        sizes.extend(array.size for array in arrays)
        raise ValueError

    infer(failing, (Var(Kind.of(Items(list, (Kind.of(Number(np.float64, ANY_RANK)),), False))),), {})
    assert max(sizes) < 10_000
