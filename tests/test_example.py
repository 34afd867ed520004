"""Each example reaches its known answer."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from snippets import require_extras

import s2sad

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "lotka_volterra.py"
LOSS, PARAMETERS = "2.01866", ["0.5402", "0.02717", "0.7964", "0.02369", "34.60", "5.845"]
pytestmark = pytest.mark.exhaustive


def test_the_plain_tier_finds_the_optimum():
    require_extras(EXAMPLE.read_text())
    example = runpy.run_path(str(EXAMPLE))
    result = example["fit"](s2sad.value_and_grad(example["loss"]), example["read_pelts"]()[1])
    assert result.success
    assert_allclose(result.fun, float(LOSS), atol=5e-6)
    assert_allclose(np.exp(result.x), np.array(PARAMETERS, float), rtol=2e-4)


def test_the_script_prints_the_native_derivative_and_the_optimum(tmp_path):
    require_extras(EXAMPLE.read_text())
    command = [sys.executable, EXAMPLE, "--plot", tmp_path / "fit.png"]
    printed = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)}, text=True)
    source, _, report = printed.partition("The fit")
    assert "def value_and_grad_loss(" in source
    assert re.findall(r"^(\w+) \(.+:\d+\): native", source, re.MULTILINE) == ["loss", "simulate", "growth"]
    assert [line.split()[-1] for line in report.splitlines()[1:8]] == [LOSS, *PARAMETERS]
    assert "finite differences" in report
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def run(project):
    """What an example prints. It runs from a copy, beside which it saves its plot."""

    def run(name, plots=True):
        script = Path(shutil.copy(ROOT / "examples" / f"{name}.py", project.folder))
        require_extras(script.read_text())
        # On such small problems, BLAS's threads only wait for each other.
        environment = project.environment(OPENBLAS_NUM_THREADS="1")
        printed = subprocess.check_output([sys.executable, script], env=environment, text=True)
        assert not plots or script.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        return printed

    return run


def figures_in(printed):
    return [float(figure) for figure in re.findall(r": (\S+)", printed)]


def test_thirteen_atoms_form_the_icosahedron(run):
    assert figures_in(run("lennard_jones")) == [-44.326801]


def test_the_phase_is_retrieved(run):
    (error,) = figures_in(run("phase_retrieval"))
    assert error < 1e-10


def test_the_wave_speed_is_found_in_little_memory(run):
    error, whole, checkpointed = figures_in(run("wave_inversion"))
    assert error < 1e-4
    assert checkpointed < whole / 3


def test_the_greeks_are_those_of_black_and_scholes(run):
    rows = {name: [*map(float, row)] for name, *row in map(str.split, run("greeks", plots=False).splitlines()[1:])}
    assert list(rows) == ["delta", "vega", "rho", "theta", "gamma"]
    for known, exact, *simulated in rows.values():
        assert exact == pytest.approx(known, abs=2e-6)
        assert simulated == pytest.approx([known] * len(simulated), rel=0.02)


def test_the_digits_are_learnt(run):
    assert float(re.search(r"held-out images: ([\d.]+)%", run("digits", plots=False))[1]) > 97
