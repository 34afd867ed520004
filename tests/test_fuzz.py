import pytest
from fuzz.faults import FAULTS, PACKAGE
from fuzz.search import NATIVE, search


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(3))
def test_random_programs(seed, monkeypatch):
    monkeypatch.setenv("S2SAD_CACHE", "off")
    assert search(60, seed)["compiled and general"] >= 30


@pytest.mark.parametrize("fault", FAULTS)
def test_each_deliberate_fault_still_has_its_place(fault):
    file, right, _ = FAULTS[fault]
    assert (PACKAGE / file).read_text().count(right) == 1


@pytest.mark.exhaustive
def test_random_programs_under_jit(monkeypatch):
    monkeypatch.setenv("S2SAD_CACHE", "off")
    assert search(5, 0, NATIVE)["compiled and general"] >= 2
