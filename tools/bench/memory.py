"""Peak memory of one gradient beside autograd's, and how time and memory grow with ten times the work.

    OPENBLAS_NUM_THREADS=1 NUMBA_NUM_THREADS=1 python tools/bench/memory.py [--only NAME,NAME] [--json FILE]

Memory is what tracemalloc sees, which includes NumPy's and Numba's arrays. Growth is the figure at the larger size over
that at the usual one. Time is the CPU time of one thread, since more threads at the larger size would hide growth.
"""

import argparse
import functools
import json
import time
import tracemalloc

import more_workloads
import numpy as np
import workloads
from peers import autograd
from race import product

ALL = workloads.WORKLOADS | more_workloads.WORKLOADS
TOOLS = {"s2sad": product(), "s2sad jit": product(jit=True)}


def tiled(array, *repeats):
    return np.tile(array, repeats + (1,) * (array.ndim - len(repeats)))


def spread(points):
    """Three times as many, none on top of another."""
    return np.concatenate([points + 20.0 * k for k in range(3)])


LARGER = {
    "logistic": lambda w, X, y: (w, tiled(X, 10), tiled(y, 10)),
    "mlp": lambda params, X, onehot: (params, tiled(X, 10), tiled(onehot, 10)),
    "rosenbrock": lambda x: (tiled(x, 10),),
    "mixture": lambda params, X: (params, tiled(X, 10)),
    "lennard_jones": lambda pos: (spread(pos),),
    "phase_retrieval": lambda *images: tuple(tiled(image, 5, 2) for image in images),
    "calibration": lambda gains, *cubes: (gains, *(tiled(cube, 1, 1, 10) for cube in cubes)),
    "pendulum": lambda p, steps: (p, 10 * steps),
    "heat": lambda kappa, u0, steps: (kappa, u0, 10 * steps),
    "gauss_seidel": lambda source, sweeps: (source, 10 * sweeps),
    "kalman": lambda A, H, ys: (A, H, tiled(ys, 10)),
    "rnn": lambda params, xs: (params, tiled(xs, 10)),
    "heston": lambda p, shocks: (p, tiled(shocks, 1, 1, 10)),
    "denoising": lambda *images: tuple(tiled(image, 10) for image in images),
    "truss": lambda nodes, *edges: (nodes, *(tiled(each, 10) for each in edges)),
    "gaussian_process": lambda theta, X, y: (theta, spread(X), tiled(y, 3)),
    "burgers": lambda u, target, steps: (tiled(u, 10), tiled(target, 10), steps),
}


def peak_mb(thunk):
    thunk()
    tracemalloc.start()
    thunk()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def cpu_seconds(thunk, budget=0.02):
    times = []
    while sum(times) < budget:
        start = time.thread_time()
        thunk()
        times.append(time.thread_time() - start)
    return min(times)


def time_growth(thunks):
    """From the best of three interleaved rounds at each size."""
    small, large = np.min([[cpu_seconds(thunk) for thunk in thunks] for _ in range(3)], axis=0)
    return large / small


def measure(name):
    function, make_args = ALL[name]
    usual = make_args(np.random.default_rng(0))
    sizes = (usual, LARGER[name](*usual))
    peer = autograd(name, function, usual)
    row = {"peak_mb": {"autograd": peak_mb(peer)} if peer else {}, "memory_growth": {}}
    row["time_growth"] = {"function": time_growth([functools.partial(function, *args) for args in sizes])}
    for tool, build in TOOLS.items():
        thunks = [build(name, function, args) for args in sizes]
        small, large = map(peak_mb, thunks)
        row["peak_mb"][tool], row["memory_growth"][tool] = small, large / small
        row["time_growth"][tool] = time_growth(thunks)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(ALL))
    parser.add_argument("--json")
    options = parser.parse_args()
    rows = {}
    for name in options.only.split(","):
        rows[name] = measure(name)
        parts = [f"{key} " + " ".join(f"{tool}={x:.3g}" for tool, x in row.items()) for key, row in rows[name].items()]
        print(f"{name:17}" + "; ".join(parts), flush=True)
    if options.json:
        with open(options.json, "w") as file:
            json.dump(rows, file, indent=1)


if __name__ == "__main__":
    main()
