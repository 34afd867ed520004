import contextlib

import pytest
import stepwise
from projects import Project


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
