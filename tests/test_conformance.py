"""The conformance cases, on each path that must take them."""

from pathlib import Path

import pytest
import run

import s2sad

CASES = {path.stem: run.load(path) for path in sorted((Path(__file__).parent / "conformance" / "cases").glob("*.py"))}
COMPILED = ("core", "mutation", "elementwise", "arrays", "linalg_fft")
MODES = [run.reverse, run.forward, run.second]


def cases(*files):
    return [pytest.param(file, case, id=f"{file}.{name}") for file in files for name, case in CASES[file].items()]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("file", "case"), cases(*CASES))
def test_right_or_refused(file, case, mode):
    result, why = run.outcome(mode, s2sad, case, {"strict": file in COMPILED}, verbose=True)
    may_refuse = case.may_refuse or (file == "scipy_solvers" and mode is run.second)
    assert result in ("right", "skipped") or (result == "refused" and may_refuse), why


@pytest.mark.parametrize(("file", "case"), cases("core", "mutation"))
def test_right_under_jit(file, case):
    """Reverse mode only: forward mode shares all of the native printer, and compiling takes seconds a case."""
    result, why = run.outcome(run.reverse, s2sad, case, {"strict": True, "jit": True}, verbose=True)
    assert result == "right", why


def test_most_of_the_language_compiles():
    results = [run.outcome(run.reverse, s2sad, c, {"strict": True}, False)[0] for c in CASES["language"].values()]
    assert set(results) == {"right", "refused"}
    assert results.count("right") >= len(results) / 2
