"""The Lotka-Volterra fit reaches the known optimum."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import s2sad

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "lotka_volterra.py"
LOSS, PARAMETERS = "2.01866", ["0.5402", "0.02717", "0.7964", "0.02369", "34.60", "5.845"]


def test_the_plain_tier_finds_the_optimum():
    example = runpy.run_path(str(EXAMPLE))
    result = example["fit"](s2sad.value_and_grad(example["loss"]), example["read_pelts"]()[1])
    assert result.success
    assert_allclose(result.fun, float(LOSS), atol=5e-6)
    assert_allclose(np.exp(result.x), np.array(PARAMETERS, float), rtol=2e-4)


def test_the_script_prints_the_native_derivative_and_the_optimum(tmp_path):
    command = [sys.executable, EXAMPLE, "--plot", tmp_path / "fit.png"]
    printed = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)}, text=True)
    source, _, report = printed.partition("The fit")
    assert "def value_and_grad_loss(" in source
    assert re.findall(r"^(\w+) \(.+:\d+\): native", source, re.MULTILINE) == ["loss", "simulate", "growth"]
    assert [line.split()[-1] for line in report.splitlines()[1:8]] == [LOSS, *PARAMETERS]
    assert "finite differences" in report
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
