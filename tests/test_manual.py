"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["operators.md", "own-rules.md"])
def test_examples_run(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    for i, example in enumerate(examples):
        (script := tmp_path / f"example_{i}.py").write_text(example)
        subprocess.run([sys.executable, script], check=True)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_digits_example_learns():
    shown = subprocess.run(
        [sys.executable, ROOT / "examples" / "digits.py"], capture_output=True, text=True, check=True
    )
    assert float(re.search(r"held-out images: ([\d.]+)%", shown.stdout)[1]) > 97
