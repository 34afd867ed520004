"""What s2sad adds to the start of a new process, in milliseconds: the best of several processes.

    python tools/bench/startup.py [--repeats N] [WORKLOAD ...]

Each process imports NumPy, and under jit=True Numba, before the clock starts. A first gradient is given less the time
of the second. Bytecode is cached, as in an installed package.
Warm runs have a frozen cache, so they compile nothing. The exit status is 1 if a figure is over its limit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LIMITS = {"import": 50, "warm": 30, "warm, jit": 500}
PROCESS = """
import sys, time, numpy, workloads
name, jit = sys.argv[1], sys.argv[2] == "True"
start = time.perf_counter()
import s2sad
grad = s2sad.grad
imported = time.perf_counter()
if jit:
    import numba
function, make_args = workloads.WORKLOADS[name]
args = make_args(numpy.random.default_rng(0))
ready = time.perf_counter()
gradient = grad(function, jit=jit)
gradient(*args)
first = time.perf_counter()
gradient(*args)
second = time.perf_counter()
print([1e3 * (imported - start), 1e3 * (first - ready), 1e3 * (second - first)])
"""


def process(name, jit, scratch, policy):
    """The time to import s2sad, and the times of the first and the second gradient."""
    here = Path(__file__).parent
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, [here, here.parents[1]])),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode",
        "S2SAD_CACHE_DIR": "" if sys.platform == "linux" else f"{scratch}/cache",
        "XDG_CACHE_HOME": scratch,
        "S2SAD_CACHE": policy,
    }
    return json.loads(subprocess.check_output([sys.executable, "-c", PROCESS, name, str(jit)], env=environment))


def measure(name, repeats, scratch):
    figures = {}
    for jit, suffix in [(False, ""), (True, ", jit")]:
        _, cold, _ = process(name, jit, scratch, "on")
        runs = [process(name, jit, scratch, "frozen") for _ in range(repeats)]
        importing, first, second = map(min, zip(*runs, strict=True))
        figures |= {f"cold{suffix}": cold - second, f"warm{suffix}": first - second}
        figures.setdefault("import", importing)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["logistic", "mlp", "pendulum", "kalman"])
    parser.add_argument("--repeats", type=int, default=15)
    options, over = parser.parse_args(), False
    columns = ["import", "cold", "warm", "cold, jit", "warm, jit"]
    print(f"{'':16}" + "".join(f"{column:>12}" for column in columns))
    with tempfile.TemporaryDirectory() as scratch:
        process("logistic", True, scratch, "off")
        for name in options.workloads:
            figures = measure(name, options.repeats, scratch)
            over |= any(figures[column] > limit for column, limit in LIMITS.items())
            print(f"{name:16}" + "".join(f"{figures[column]:12.1f}" for column in columns), flush=True)
    print(f"{'limit':16}" + "".join(f"{LIMITS.get(column, ''):>12}" for column in columns))
    return int(over)


if __name__ == "__main__":
    sys.exit(main())
