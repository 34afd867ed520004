"""Comparing s2sad with finite differences, through the conformance harness."""

import importlib.util

import numpy as np
import run
from case import Case

import s2sad

MISSING_EXTRAS = {name for name in ("numba", "scipy") if importlib.util.find_spec(name) is None}
HAS_SCIPY = "scipy" not in MISSING_EXTRAS


def assert_right(function, *args, wrt=0, expect=None, **options):
    """Both modes agree with finite differences, or with `expect`, and keep the rest of the contract."""
    if isinstance(wrt, int):
        wrt, expect = (wrt,), None if expect is None else (expect,)
    case = Case(function, args, wrt, expect, may_refuse=False)
    run.reverse(s2sad, case, options)
    run.forward(s2sad, case, options)


def real(*shape, low=0.4, high=1.6, seed=0):
    """Numbers that differ from each other, the same on every run."""
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)[()]
