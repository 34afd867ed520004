import contextlib
import re
import zlib

import pytest
import stepwise
from checking import MISSING_EXTRAS
from projects import Project


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, metavar="N", help="run a fixed sample of the exhaustive tests")


def pytest_collection_modifyitems(config, items):
    sweeps = (item for item in items if item.get_closest_marker("exhaustive"))
    left_out = {item for item in sweeps if zlib.crc32(item.nodeid.encode()) % config.getoption("one_in")}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_make_collect_report(collector):
    """A file of tests is skipped if it imports, at its top, an extra that is not installed."""
    text = collector.path.read_text(encoding="utf-8") if isinstance(collector, pytest.Module) else ""
    if missing := MISSING_EXTRAS.intersection(re.findall(r"^(?:import|from) (\w+)", text, re.MULTILINE)):
        return pytest.CollectReport(collector.nodeid, "skipped", (str(collector.path), 1, f"needs {min(missing)}"), [])


@pytest.fixture(autouse=True)
def skip_jit_without_numba(monkeypatch):
    if "numba" in MISSING_EXTRAS:
        monkeypatch.setattr("s2sad.api.options.require_numba", lambda: pytest.skip("needs numba"))


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("S2SAD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["compiled", "general"])
def options(request):
    """For an operator, so that the test runs once on each path."""
    with stepwise.forced() if request.param == "general" else contextlib.nullcontext():
        yield {"strict": request.param == "compiled"}
