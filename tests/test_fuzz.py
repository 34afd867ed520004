from fuzz.search import search


def test_random_programs(monkeypatch):
    monkeypatch.setenv("S2SAD_CACHE", "off")
    assert search(30, start=0)["compiled and general"] >= 10
