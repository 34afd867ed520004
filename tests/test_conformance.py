"""The conformance cases, on each path that must take them."""

import copy
from pathlib import Path

import numpy as np
import pytest
import run
from checking import HAS_SCIPY, is_too_new
from numpy.testing import assert_allclose

import s2sad

FILES = sorted((Path(__file__).parent / "conformance" / "cases").glob("*.py"))
CASES = {path.stem: run.load(path) for path in FILES if HAS_SCIPY or not path.stem.startswith("scipy")}
COMPILED = ("core", "mutation", "elementwise", "arrays", "linalg_fft")
MODES = [run.reverse, run.forward, run.second]
SECOND_ON_GENERAL_PATH = (CASES["elementwise"]["np_divmod"], CASES["arrays"]["np_meshgrid"])


def cases(*files):
    return [pytest.param(file, case, id=f"{file}.{name}") for file in files for name, case in CASES[file].items()]


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("file", "case"), cases(*CASES))
def test_right_or_refused(file, case, mode):
    if is_too_new(case.function, case.args):
        pytest.skip("needs a newer NumPy or SciPy")
    general = mode is run.second and any(case is other for other in SECOND_ON_GENERAL_PATH)
    result, why = run.outcome(mode, s2sad, case, {"strict": file in COMPILED and not general}, verbose=True)
    may_refuse = case.may_refuse or (file == "scipy_solvers" and mode is run.second)
    assert result in ("right", "skipped") or (result == "refused" and may_refuse), why


@pytest.mark.exhaustive
@pytest.mark.parametrize(("file", "case"), cases("core", "mutation"))
def test_right_under_jit(file, case):
    """Reverse mode only: forward mode shares all of the native printer, and compiling takes seconds a case."""
    result, why = run.outcome(run.reverse, s2sad, case, {"strict": True, "jit": True}, verbose=True)
    assert result == "right", why


@pytest.mark.exhaustive
@pytest.mark.parametrize(("file", "case"), cases("mutation"))
def test_reverse_over_reverse(file, case):
    """The Hessian is symmetric, so this must agree with forward over reverse."""
    weights, tangents = run.random_like(case.function(*copy.deepcopy(case.args)), seed=1), run.tangents_for(case, 3)
    gradient = s2sad.grad(lambda *args: run.inner(weights, case.function(*args)), case.wrt)
    found = s2sad.vjp(gradient, *case.args, argnums=case.wrt)[1](tuple(tangents[i] for i in case.wrt))
    assert_allclose(run.flat(found), run.flat(s2sad.jvp(gradient, case.args, tangents)[1]), rtol=1e-10, atol=1e-12)


@pytest.mark.exhaustive
@pytest.mark.parametrize("backend", [s2sad.backends.Forward(), s2sad.backends.Reverse()], ids=repr)
@pytest.mark.parametrize(("file", "case"), cases("mutation"))
def test_jacobians_agree_with_jvp(file, case, backend):
    first, *others = run.leaves([case.args[i] for i in case.wrt])
    if others or np.iscomplexobj(first):
        pytest.skip("needs one real argument")
    tangents = run.tangents_for(case, 3)
    (tangent,), blocks = run.leaves(tangents), s2sad.jacobian(case.function, case.wrt, backend=backend)(*case.args)
    found = [np.tensordot(block, tangent, np.ndim(tangent)) for block in run.leaves(blocks)]
    assert_allclose(run.flat(found), run.flat(s2sad.jvp(case.function, case.args, tangents)[1]), rtol=1e-10, atol=1e-12)


def test_most_of_the_language_compiles():
    results = [run.outcome(run.reverse, s2sad, c, {"strict": True}, False)[0] for c in CASES["language"].values()]
    assert set(results) == {"right", "refused"}
    assert results.count("right") >= len(results) / 2
