"""The emitted text is the product. Run with UPDATE_GOLDEN=1 to rewrite these files, and read the difference."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

GOLDEN = Path(__file__).with_name("golden")


@pytest.mark.parametrize(
    ("file", "function", "options"),
    [
        ("logistic_grad.py", "logistic", ["--args", "f64[:], f64[:,:], f64[:]"]),
        ("smooth_grad.py", "smooth", ["--args", "f64[:], f64, int", "--wrt", "u,rate"]),
        ("smooth_jvp.py", "smooth", ["--args", "f64[:], f64, int", "--mode", "forward"]),
        ("newton_root_grad.py", "newton_root", ["--args", "f64"]),
        ("intensity_grad.py", "intensity", []),
    ],
)
def test_emitted_text(file, function, options):
    command = [sys.executable, "-m", "s2sad", "emit", f"{GOLDEN / 'functions.py'}:{function}", *options]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / file).write_text(text)
    assert text == (GOLDEN / file).read_text()
