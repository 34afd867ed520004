"""Check s2sad against finite differences on plain Python and NumPy functions.

    python run.py [FILE ...] [--modes reverse,forward,second] [--jit] [--strict] [-k WORD] [-v] [--validate]

With no FILE it runs everything in cases/. An outcome is right, refused (a DifferentiationError
that names a line of the case's file), crash (any other exception) or WRONG. It exits 1 unless all are right or
refused where the case allows that. --validate checks the cases themselves and needs no s2sad.
"""

import argparse
import collections
import copy
import importlib.util
import re
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
from case import args_at, flat, is_inexact, leaves, random_like, reference, slope, steps


class Wrong(Exception):
    pass


def load(path):
    spec = importlib.util.spec_from_file_location(f"cases_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {name: value.case for name, value in vars(module).items() if callable(value) and hasattr(value, "case")}


def is_real_scalar(value):
    return is_inexact(value) and np.ndim(value) == 0 and not np.iscomplexobj(value)


def prepare(case):
    value = case.function(*copy.deepcopy(case.args))
    cotangent = 1.0 if is_real_scalar(value) else random_like(value, seed=1)
    return value, cotangent, *reference(case, cotangent)


def tolerance(*trees):
    return 2e-3 if any(np.finfo(np.asarray(leaf).dtype).bits < 64 for leaf in leaves(trees)) else 1e-6


def require_close(what, got, want, error, relative):
    bound = error + relative * (np.abs(want) + 1e-2 * np.max(np.abs(want), initial=0.0)) + 1e-12
    if np.shape(got) != np.shape(want) or not np.all(np.abs(got - want) <= bound):
        raise Wrong(f"{what}: got {np.ravel(got)[:6]}, want {np.ravel(want)[:6]}")


def require_same_kinds(what, got, want):
    kinds = [[(np.shape(leaf), np.asarray(leaf).dtype.name) for leaf in leaves(tree)] for tree in (got, want)]
    if kinds[0] != kinds[1]:
        raise Wrong(f"{what} has shapes and dtypes {kinds[0]}, want {kinds[1]}")


def tangents_for(case, seed):
    return tuple(random_like(arg, seed + i) if i in case.wrt else None for i, arg in enumerate(case.args))


def require_value_and_arguments(case, args, got_value, value):
    require_close("value", flat(got_value), flat(value), 0.0, tolerance(case.args, value))
    if not np.array_equal(flat(args), flat(case.args), equal_nan=True):
        raise Wrong("the caller's arguments were changed")


def arrays(tree):
    return [leaf for leaf in leaves(tree) if isinstance(leaf, np.ndarray)]


def require_fresh(gradient, *others):
    mine = arrays(gradient)
    for i, array in enumerate(mine):
        if not array.flags.writeable or any(np.shares_memory(array, a) for a in mine[:i] + arrays(others)):
            raise Wrong("a gradient is read-only or shares its memory")


def reverse(tool, case, options):
    value, cotangent, want, error = prepare(case)
    relative = tolerance(case.args, value)
    for _ in range(2):  # the second call finds state left over from the first
        args = copy.deepcopy(case.args)
        if is_real_scalar(value):
            got_value, got = tool.value_and_grad(case.function, case.wrt, **options)(*args)
            require_value_and_arguments(case, args, got_value, value)
        else:
            got_value, pullback = tool.vjp(case.function, *args, argnums=case.wrt, **options)
            pullback(cotangent)
            require_value_and_arguments(case, args, got_value, value)
            for array in arrays([args, got_value]):  # a pullback outlives what the caller does to these
                if array.flags.writeable:
                    array[...] = np.nan
            got = pullback(cotangent)
        require_fresh(got, args, cotangent)
        require_same_kinds("gradient", got, [case.args[i] for i in case.wrt])
        require_close("gradient", flat(got), want, error, relative)


def forward(tool, case, options):
    value, cotangent, want, error = prepare(case)
    for seed in (10, 20):
        tangents = tangents_for(case, seed)
        direction, relative = flat(tangents), tolerance(case.args, value)
        args = copy.deepcopy(case.args)
        got_value, got = tool.jvp(case.function, args, tangents, **options)
        require_value_and_arguments(case, args, got_value, value)
        require_same_kinds("tangent", got, value)
        slack = (error + relative * np.abs(want)) @ direction
        require_close("tangent", flat(cotangent) @ flat(got), want @ direction, slack, relative)


def inner(weights, value):
    if isinstance(weights, dict):
        return sum([inner(weights[key], value[key]) for key in weights])
    if isinstance(weights, list | tuple):
        return sum([inner(weights[i], value[i]) for i in range(len(weights))])
    return 0.0 if weights is None else np.sum(np.real(np.conj(weights) * value))


def second(tool, case, options):
    """Forward over reverse, against differences of the tool's own gradient, away from kinks."""
    value = case.function(*copy.deepcopy(case.args))
    if case.expect is not None or tolerance(case.args, value) > 1e-6:
        return "skipped"
    function, weights = case.function, random_like(value, seed=1)
    scalar = function if is_real_scalar(value) else lambda *args: inner(weights, function(*args))
    gradient, tangents = tool.grad(scalar, case.wrt, **options), tangents_for(case, 30)
    point = flat([case.args[i] for i in case.wrt])
    step = max(steps(point).min(), 1e-3 * steps(point).max())
    want, error = slope(lambda at: flat(gradient(*args_at(case, at))), point, step * flat(tangents))
    _, got = tool.jvp(gradient, copy.deepcopy(case.args), tangents, **options)
    noise = 1e-13 * np.abs(flat(gradient(*copy.deepcopy(case.args)))).max()
    require_close("Hessian product", flat(got), want / step, (10 * error + noise) / step, 1e-5)


def validate(tool, case, options):
    value, _, want, error = prepare(case)
    if not np.all(np.isfinite(flat(value))) or not np.all(np.isfinite(want)):
        raise Wrong("not finite")
    if case.expect is None and not np.linalg.norm(error) < 1e-4 * np.linalg.norm(want):
        raise Wrong(f"differences give no reliable gradient: {want[:4]} +- {error[:4]}")


MODES = {check.__name__: check for check in (reverse, forward, second, validate)}


def outcome(check, tool, case, options, verbose):
    signal.alarm(180)
    try:
        return check(tool, case, options) or "right", ""
    except Wrong as error:
        return "WRONG", str(error)
    except Exception as error:
        if verbose:
            traceback.print_exc()
        refusal = isinstance(error, getattr(tool, "DifferentiationError", ()))
        located = re.search(re.escape(Path(case.function.__code__.co_filename).name) + r":\d+", str(error))
        return "refused" if refusal and located else "crash", f"{type(error).__name__}: {error}"
    finally:
        signal.alarm(0)


def time_out(*_):
    raise TimeoutError("no answer in 180 s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--modes", default="reverse,forward")
    parser.add_argument("--tool", default="s2sad", help="the module to check")
    parser.add_argument("--jit", action="store_true", help="pass jit=True")
    parser.add_argument("--strict", action="store_true", help="pass strict=True: no general path")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("-k", default="", help="only cases whose name contains this")
    parser.add_argument("-v", action="store_true", help="print tracebacks")
    given = parser.parse_args()
    signal.signal(signal.SIGALRM, time_out)
    tool = None if given.validate else importlib.import_module(given.tool)
    options = {name: True for name in ("jit", "strict") if getattr(given, name)}
    counts, passed = collections.Counter(), 0
    for path in given.files or sorted(Path(__file__).with_name("cases").glob("*.py")):
        for name, case in load(path).items():
            for mode in ["validate"] if given.validate else given.modes.split(","):
                if given.k not in name:
                    continue
                result, why = outcome(MODES[mode], tool, case, options, given.v)
                if result == "skipped":
                    continue
                counts[result] += 1
                if result == "right" or (result == "refused" and case.may_refuse):
                    passed += 1
                else:
                    print(f"{result:8}{path.stem}.{name} [{mode}] {' '.join(why.split())[:160]}", flush=True)
    print(
        f"{passed} of {counts.total()} hold: "
        + ", ".join(f"{counts[r]} {r}" for r in ("right", "refused", "crash", "WRONG"))
    )
    return int(passed < counts.total() or not passed)


if __name__ == "__main__":
    sys.exit(main())
