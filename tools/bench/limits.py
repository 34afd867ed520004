"""Time the transformation of large functions, with no cache. It exits 1 if 5,000 statements take 10 s or more."""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
os.environ["S2SAD_CACHE"] = "off"

import large
from fuzz.program import load

import s2sad

SIZES = {
    large.statements: (10, 1250, 2500, 5000),
    large.terms: (2000,),
    large.recursion: (500,),
    large.doubling: (30,),
    large.branches: (78,),
    large.loops: (8, 12),
}


def main():
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        for write, size in ((write, size) for write, sizes in SIZES.items() for size in sizes):
            gradient, start = s2sad.grad(load(write(size), folder), strict=True), time.perf_counter()
            # A call of the doubling helpers would itself make 2**30 calls.
            (gradient.source if write is large.doubling else gradient)(0.7)
            times[write, size] = time.perf_counter() - start
            print(f"{write.__name__:12}{size:6}{times[write, size]:7.2f} s", flush=True)
    return int(times[large.statements, 5000] >= 10)


if __name__ == "__main__":
    sys.exit(main())
