"""Time s2sad beside its peers on the same gradients, in one run, after checking that they agree.

    python tools/bench/race.py [--more] [--only NAME,NAME] [--peers autograd,torch,jax.jit] [--by-hand] [--json FILE]

Needs whichever of s2sad, numba, autograd, torch and jax are to be timed; the rest show as '-'.
Each figure is the best of three interleaved rounds' medians, in milliseconds.
"""

import argparse
import json
import statistics
import time

import by_hand
import more_workloads
import numpy as np
from peers import PEERS
from workloads import WORKLOADS

CONJUGATED = {"autograd", "jax.jit"}  # these return the conjugate of s2sad's complex gradient


def product(**options):
    def build(name, function, args):
        import s2sad

        gradient = s2sad.grad(function, **options)
        return lambda: gradient(*args)

    return build


def written(gradients):
    return lambda name, function, args: (lambda: gradients[name](*args)) if name in gradients else None


def flat(tree):
    if isinstance(tree, (list, tuple)):
        return np.concatenate([flat(item) for item in tree])
    return np.asarray(tree.resolve_conj() if hasattr(tree, "resolve_conj") else tree).ravel()


def median_ms(thunk, budget=0.25):
    times, end = [], time.perf_counter() + budget
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        thunk()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def race(name, function, args, tools):
    """Return each tool's time; a tool that fails or disagrees with the first one is left out."""
    thunks, first_call, reference = {"function": lambda: function(*args)}, {}, None
    for tool, build in tools.items():
        try:
            thunk = build(name, function, args)
            if thunk is None:
                continue
            start = time.perf_counter()
            result = flat(thunk())
            first_call[tool] = time.perf_counter() - start
        except ImportError:
            continue
        except Exception as error:
            print(f"{name}: {tool} failed: {type(error).__name__}: {str(error)[:100]}")
            continue
        result = result.conj() if tool in CONJUGATED else result
        reference = result if reference is None else reference
        tolerance = 1e-4 if reference.dtype == np.float32 else 1e-9
        if np.linalg.norm(result - reference) <= tolerance * np.linalg.norm(reference):
            thunks[tool] = thunk
        else:
            print(f"{name}: {tool} disagrees")
    rounds = [{tool: median_ms(thunk) for tool, thunk in thunks.items()} for _ in range(3)]
    return {"ms": {tool: min(r[tool] for r in rounds) for tool in thunks}, "first_call_s": first_call}


def speedup(rows, tool, rivals):
    """Geometric mean, over the rows that have both, of the best rival's time over the tool's."""
    ratios = [
        min(row["ms"][r] for r in rivals if r in row["ms"]) / row["ms"][tool]
        for row in rows.values()
        if tool in row["ms"] and any(r in row["ms"] for r in rivals)
    ]
    return (statistics.geometric_mean(ratios), min(ratios), len(ratios)) if ratios else (0.0, 0.0, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="the five of more_workloads.py, not the twelve")
    parser.add_argument("--only")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--by-hand", action="store_true")
    parser.add_argument("--json")
    options = parser.parse_args()
    tools = {name: PEERS[name] for name in options.peers.split(",")}
    tools |= {"s2sad": product(), "s2sad jit": product(jit=True)}
    if options.by_hand:
        tools |= {"hand numpy": written(by_hand.NUMPY), "hand numba": written(by_hand.native())}
    columns, rows = ["function", *tools], {}
    print(f"{'ms':16}" + "".join(f"{c:>11}" for c in columns))
    chosen = more_workloads.WORKLOADS if options.more else WORKLOADS
    for name in options.only.split(",") if options.only else chosen:
        function, make_args = (WORKLOADS | more_workloads.WORKLOADS)[name]
        rows[name] = race(name, function, make_args(np.random.default_rng(0)), tools)
        ms = rows[name]["ms"]
        print(f"{name:16}" + "".join(f"{ms[c]:11.3f}" if c in ms else f"{'-':>11}" for c in columns), flush=True)
    for tool, rivals in [("s2sad", ["autograd"]), ("s2sad", ["torch"]), ("s2sad jit", list(PEERS))]:
        mean, worst, count = speedup(rows, tool, rivals)
        print(f"{tool} over the best of {rivals}: {mean:.2f}x, worst {worst:.2f}x, {count} workloads")
    if options.json:
        with open(options.json, "w") as file:
            json.dump(rows, file, indent=1)


if __name__ == "__main__":
    main()
