"""The manual's snippets run and print what it says, and its links lead somewhere."""

import re
import shutil

import pytest
from projects import ROOT
from snippets import Reader, blocks_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITHOUT_A_GPU = f"""
import sys
sys.path.append({str(ROOT / "tests")!r})
import numpy as np, s2sad, standin
cupy, w, X = standin.install(), np.ones(2), np.eye(2)
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_snippets(page, project):
    on_gpu = page.name == "gpu.md"
    if on_gpu:
        pytest.importorskip("cupy")
        pytest.importorskip("nvidia.cu13", reason="NVRTC is not installed")
        if not shutil.which("c++"):
            pytest.skip("there is no C++ compiler")
    # The copy at the top is the project that a page's `s2sad build` finds, if the page gives none.
    for folder, place in [("examples", "examples"), ("tools", "tools"), ("examples", ".")]:
        shutil.copytree(ROOT / folder, project.folder / place, dirs_exist_ok=True)
    Reader(page, project, WITHOUT_A_GPU * on_gpu).follow()


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} <= set(re.findall(r"\(docs/([\w.-]+)\)", PAGES[0].read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
