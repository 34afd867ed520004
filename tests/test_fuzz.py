from fuzz.properties import fuzz


def test_random_programs(monkeypatch):
    monkeypatch.setenv("S2SAD_CACHE", "off")
    assert fuzz(30, start=0) >= 15
