"""The conformance cases on device arrays."""

from pathlib import Path

import on_device
import pytest
import run
import stepwise
from helpers import EVERYTHING

CASES = {path.stem: run.load(path) for path in sorted((Path(__file__).parents[1] / "conformance/cases").glob("*.py"))}
OF_NUMPY = [file for file in CASES if not file.startswith("scipy")]
WITH_KERNELS = OF_NUMPY if EVERYTHING else ["core"]
"""The stand-in takes about a second to build each module's kernels."""
REFUSED = {
    "a global that stays on the host": {"globals_and_function_tables", "opaque_calls_on_constants"},
    "CuPy lacks it": {"np_histogram"},
}


def cases(*files):
    return [pytest.param(name, case, id=f"{file}.{name}") for file in files for name, case in CASES[file].items()]


def require_right_or_known(name, case, mode, **options):
    result, why = run.outcome(mode, on_device, case, options, verbose=True)
    may_refuse = case.may_refuse or any(name in names for names in REFUSED.values())
    assert result == "right" or (result == "refused" and may_refuse), why


@pytest.mark.parametrize(("name", "case"), cases(*OF_NUMPY))
def test_reverse(name, case):
    require_right_or_known(name, case, run.reverse)


@pytest.mark.parametrize(("name", "case"), cases(*OF_NUMPY if EVERYTHING else ("core", "mutation", "language")))
def test_forward(name, case):
    require_right_or_known(name, case, run.forward)


@pytest.mark.parametrize(("name", "case"), cases(*OF_NUMPY if EVERYTHING else ("core", "mutation")))
def test_on_the_general_path(name, case):
    with stepwise.forced():
        require_right_or_known(name, case, run.reverse)


@pytest.mark.parametrize(("name", "case"), cases("scipy_functions"))
def test_scipy_is_right_or_refused(name, case):
    result, why = run.outcome(run.reverse, on_device, case, {}, verbose=True)
    assert result in ("right", "refused"), why


@pytest.mark.parametrize(("name", "case"), cases(*WITH_KERNELS))
def test_with_kernels(name, case):
    require_right_or_known(name, case, run.reverse, jit=True)
