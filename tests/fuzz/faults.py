"""Mistakes made on purpose in a copy of s2sad, each of which the search must notice."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import s2sad

PACKAGE, TESTS = Path(s2sad.__file__).parent, Path(__file__).parents[1]
FAULTS = {
    "cos has the wrong sign": ("templates/transcendental.py", "return -np.sin(x)", "return np.sin(x)"),
    "roll is its own adjoint": ("templates/repeats.py", "return -shift", "return shift"),
    "cumsum is its own adjoint": ("templates/scans.py", "np.cumsum(dy[::-1])[::-1]", "np.cumsum(dy)"),
    "repeated indices add once": ("templates/syntax.py", "np.add.at(da, index, dy)", "da[index] += dy"),
    "a store keeps the old adjoint": (
        "templates/syntax.py",
        "snapshot(da[index])\n    da[index] = 0.0",
        "snapshot(da[index])",
    ),
    "adjoints are not conjugated": (
        "modes/rules.py",
        "code.call(chain, dy, code.conjugate(p))",
        "code.call(chain, dy, p)",
    ),
    "needed copies are removed": ("tidy/copies.py", "return not any(_any_between(", "return True or any(_any_between("),
    "aliases end at a branch or loop": ("analyses/aliases.py", "self.join(target, var)", "pass"),
    "live variables share a name": ("printer/names.py", " and not taken[name] & group.lifetime", ""),
    "a loop's last values are dead": ("tidy/dead_code.py", "if not _mark_ends(statement, live):", "if True:"),
}


def noticed(fault, count):
    """Runs the search on a copy with this fault, if any. Gives the kind of its first failure, or None."""
    file, right, wrong = FAULTS[fault] if fault else ("__init__.py", "", "")
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(PACKAGE, Path(folder, "s2sad")) / file
        path.write_text(path.read_text().replace(right, wrong))
        paths = os.pathsep.join(map(str, (folder, TESTS, TESTS / "conformance")))
        script = f"from fuzz.search import search; search({count}, 0, shrink=False)"
        environment = os.environ | {"PYTHONPATH": paths, "S2SAD_CACHE": "off"}
        run = subprocess.run(
            [sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True
        )
    lines = [line for line in run.stderr.splitlines() if line[:1].isalpha() and not line.startswith("Traceback")]
    return " ".join(lines[:3]) if "def f(" in run.stderr else None
