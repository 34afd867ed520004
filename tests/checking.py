"""Comparing s2sad with finite differences, through the conformance harness."""

import copy
import importlib.metadata
import importlib.util

import numpy as np
import run
from case import Case
from packaging.version import Version

import s2sad

MISSING_EXTRAS = {name for name in ("numba", "scipy") if importlib.util.find_spec(name) is None}
HAS_SCIPY = "scipy" not in MISSING_EXTRAS
WRITTEN_FOR = {"numpy": "2.4", "scipy": "1.17"}
OLDER_LIBRARIES = any(
    Version(importlib.metadata.version(name)) < Version(WRITTEN_FOR[name])
    for name in WRITTEN_FOR.keys() - MISSING_EXTRAS
)


def is_too_new(function, args):
    """Whether the plain call fails, in a NumPy or SciPy older than the cases and samples were written for."""
    try:
        if OLDER_LIBRARIES:
            function(*copy.deepcopy(args))
    except (AttributeError, TypeError, ValueError):
        return True
    return False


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
