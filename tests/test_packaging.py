"""What importing s2sad costs. tools/check-install checks the wheel and an install from git."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
import s2sad, s2sad.cli
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_importing_s2sad_imports_no_extra():
    root = Path(__file__).parents[1]
    imported = set(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=root, text=True).split())
    assert "s2sad" in imported
    assert imported.isdisjoint({"cupy", "llvmlite", "matplotlib", "numba", "scipy"})
