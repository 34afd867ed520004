"""Time the general path: the first call on each wild case, and warm scalar loops beside autograd.

    python tools/bench/general.py [--only first|warm] [-k WORD] [--cpu]

Needs autograd and the packages in tests/conformance/wild/requirements.txt. Each first call runs in a process that has
imported the case's packages but not s2sad, with an empty cache; importing s2sad is part of the time.
It exits 1 if a first call takes 3 s or more, or if a warm gradient is slower than autograd's.
"""

import argparse
import compileall
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

CONFORMANCE = Path(__file__).parents[2] / "tests" / "conformance"
FIRST_CALL_LIMIT = 3.0
STEPS = 2000


def first_call(case, cotangent, clock, answer):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["S2SAD_CACHE_DIR"] = cache
        start = clock()
        import s2sad

        try:
            s2sad.vjp(case.function, *case.args, argnums=case.wrt)[1](cotangent)
        except s2sad.DifferentiationError:
            answer.send((clock() - start, "refused"))
        else:
            answer.send((clock() - start, ""))


def first_calls(word, clock):
    # Installing a package compiles its bytecode, which a checkout may lack.
    compileall.compile_dir(CONFORMANCE.parents[1] / "s2sad", quiet=1)
    compileall.compile_dir(CONFORMANCE.parents[1] / "templates", quiet=1)
    sys.path.insert(0, str(CONFORMANCE))
    from case import random_like
    from run import load

    processes, times = multiprocessing.get_context("fork"), {}
    for path in sorted(CONFORMANCE.glob("wild/packages_*.py")):
        for name, case in load(path).items():
            if word in name:
                cotangent = random_like(case.function(*case.args), seed=1)
                results, answer = processes.Pipe(duplex=False)
                process = processes.Process(target=first_call, args=(case, cotangent, clock, answer))
                process.start()
                answer.close()
                times[name], note = results.recv()
                process.join()
                print(f"{name:42}{times[name]:6.2f} s {note}", flush=True)
    print(f"first call: median {statistics.median(times.values()):.2f} s, slowest {max(times.values()):.2f} s")
    return max(times.values()) < FIRST_CALL_LIMIT


def scalar_loops(xp):
    """Each loops over a generator that is given x, which keeps it on the general path."""

    def steps(x):
        yield from range(STEPS)

    def recurrence(x):
        y = x
        for _ in steps(x):
            y = 0.9 * xp.sin(y) + x * y / (1 + y**2)
        return y

    def elements(x):
        total = 0.0
        for i in steps(x):
            total += (x[i + 1] - x[i]) ** 2 * x[i]
        return total

    class Pendulum:
        def __init__(self, angle):
            self.angle, self.speed = angle, 0.0

        def step(self, dt):
            self.speed = self.speed - dt * xp.sin(self.angle)
            self.angle = self.angle + dt * self.speed

    def objects(x):
        pendulum = Pendulum(x)
        for _ in steps(x):
            pendulum.step(0.01)
        return pendulum.angle

    def spring(stretch, stiffness):
        return stiffness * stretch if stretch > 0 else 0.5 * stiffness * stretch

    def helpers(x):
        position, speed = 1.0, 0.0
        for _ in steps(x):
            speed = speed - 0.01 * spring(position, x)
            position = position + 0.01 * speed
        return position

    return {recurrence: 0.7, elements: np.linspace(0.4, 1.6, STEPS + 1), objects: 0.7, helpers: 0.7}


def seconds(gradient, x, clock):
    start = clock()
    gradient(x)
    return clock() - start


def warm_loops(clock):
    import autograd
    import autograd.numpy

    import s2sad

    holds = True
    for (function, x), theirs in zip(scalar_loops(np).items(), scalar_loops(autograd.numpy), strict=True):
        gradients = s2sad.grad(function), autograd.grad(theirs)
        assert ": general" in gradients[0].explain(x).splitlines()[0]
        np.testing.assert_allclose(gradients[0](x), gradients[1](x), rtol=1e-8, atol=1e-14)
        rounds = [[seconds(gradient, x, clock) for gradient in gradients] for _ in range(7)]
        ours, peer = np.min(rounds, axis=0)
        print(
            f"{function.__name__:12} s2sad {1e3 * ours:7.1f} ms   autograd {1e3 * peer:7.1f} ms   {peer / ours:4.1f}x"
        )
        holds &= ours <= peer
    return holds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=("first", "warm"))
    parser.add_argument("-k", default="", help="only wild cases whose name contains this")
    parser.add_argument("--cpu", action="store_true", help="use CPU time, on a machine that is busy")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    clock = time.process_time if given.cpu else time.perf_counter
    first = given.only == "warm" or first_calls(given.k, clock)
    warm = given.only == "first" or warm_loops(clock)
    return int(not (first and warm))


if __name__ == "__main__":
    sys.exit(main())
