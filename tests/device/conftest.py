import sys

import pytest


@pytest.fixture(autouse=True)
def no_fault_in_the_emulator():
    yield
    faults = getattr(sys.modules.get("emulator.driver"), "FAULTS", [])
    found, faults[:] = faults[:1], []
    assert not found, found[0]
