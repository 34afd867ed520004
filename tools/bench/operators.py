"""Time the operators beyond grad: value_and_grad, Hessian-vector products, a dense Jacobian, and checkpoints.

    python tools/bench/operators.py [--only value|hvp|jacobian|checkpoint]

Needs autograd and Numba. Each figure is the best of several interleaved rounds. It exits 1 if a target is missed.
"""

import argparse
import functools
import statistics
import sys
import time
import tracemalloc

import numpy as np
from workloads import WORKLOADS

import s2sad


def best_of(*thunks, rounds=7, budget=0.05):
    """Milliseconds for each."""

    def once(thunk):
        times, end = [], time.perf_counter() + budget
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            thunk()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times)

    for thunk in thunks:
        thunk()
    return np.min([[once(thunk) for thunk in thunks] for _ in range(rounds)], axis=0)


def products():
    ratios = []
    for name, (function, make_args) in WORKLOADS.items():
        x, *rest = make_args(np.random.default_rng(0))
        gradient, product = s2sad.grad(function), s2sad.hvp(function)
        first, second = best_of(lambda: gradient(x, *rest), lambda: product(x, x, *rest), rounds=3)  # noqa: B023
        ratios.append(second / first)
        print(f"{name:16} grad {first:8.3f} ms   hvp {second:8.3f} ms   {ratios[-1]:.1f} gradients", flush=True)
    print(f"hvp: {statistics.geometric_mean(ratios):.1f} gradients in geometric mean, at most {max(ratios):.1f}")
    return max(ratios) <= 3


def values():
    """There is no target: the value may cost more than all the rest."""
    ratios = []
    for name, (function, make_args) in WORKLOADS.items():
        args = make_args(np.random.default_rng(0))
        tools = function, s2sad.grad(function), s2sad.value_and_grad(function)
        alone, gradient, both = best_of(*(functools.partial(tool, *args) for tool in tools), rounds=3)
        ratios.append(both / gradient)
        print(f"{name:16} function {alone:8.3f} ms   grad {gradient:8.3f} ms   both {both:8.3f} ms", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"value_and_grad: {mean:.2f} gradients in geometric mean, at most {max(ratios):.2f}")
    return True


def bratu(xp):
    """The residual of a Bratu problem with advection, which autograd can run too."""

    def residual(u):
        padded = xp.concatenate([xp.zeros(1), u, xp.zeros(1)])
        left, right = padded[:-2], padded[2:]
        return left - 2 * u + right + 0.1 * xp.exp(u) - 0.5 * u * (right - left)

    return residual


def jacobians():
    import autograd
    import autograd.numpy

    u = np.sin(np.linspace(0, np.pi, 200))
    tools = autograd.jacobian(bratu(autograd.numpy)), s2sad.jacobian(bratu(np)), s2sad.jacobian(bratu(np), jit=True)
    for tool in tools[1:]:
        np.testing.assert_allclose(tool(u), tools[0](u), atol=1e-14)
    peer, plain, native = best_of(*(lambda tool=tool: tool(u) for tool in tools))
    print(f"200 x 200 Jacobian: autograd {peer:.2f} ms, s2sad {plain:.2f} ms ({peer / plain:.1f}x), ", end="")
    print(f"jit {native:.2f} ms ({peer / native:.1f}x)")
    return peer / plain >= 5 and peer / native >= 10


def peak_megabytes(thunk):
    tracemalloc.start()
    thunk()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def checkpoints():
    heat, make_args = WORKLOADS["heat"]
    args, holds = (*make_args(np.random.default_rng(0))[:2], 5000), True
    for jit in (False, True):
        thunks = [lambda g=s2sad.grad(heat, jit=jit, checkpoint=each): g(*args) for each in (False, True)]  # noqa: B008
        np.testing.assert_allclose(thunks[1](), thunks[0](), rtol=1e-10)
        (whole, bounded), (large, small) = best_of(*thunks, rounds=3), map(peak_megabytes, thunks)
        print(f"heat, 5,000 steps, jit={jit}: {large:.0f} MB and {whole:.0f} ms; with checkpoints ", end="")
        print(f"{small:.0f} MB ({small / large:.2f}x) and {bounded:.0f} ms ({bounded / whole:.2f}x)")
        holds &= small < large / 10 and bounded < 2 * whole
    return holds


def main():
    parts = {"value": values, "hvp": products, "jacobian": jacobians, "checkpoint": checkpoints}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    return int(not all([part() for name, part in parts.items() if only in (None, name)]))


if __name__ == "__main__":
    sys.exit(main())
