"""s2sad as a tool for run.py that works on CuPy arrays: `python run.py --tool on_device`.

Arguments go to the device and results come back, so the reference is still NumPy's. With S2SAD_TEST_STANDIN=1 the
device is the stand-in in tests/standin, and with S2SAD_TEST_EMULATOR=1 it is the real CuPy over tests/emulator.
"""

import contextlib
import importlib
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from case import is_inexact, leaves, tree_map

if IMITATION := next((x for x in ("standin", "emulator") if os.getenv(f"S2SAD_TEST_{x.upper()}")), None):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    importlib.import_module(IMITATION).install()

import cupy

import s2sad

DifferentiationError = s2sad.DifferentiationError
INEXACT = (np.float16, np.float32, np.float64, np.complex64, np.complex128)


def _each(change, tree):
    return tree_map(change, tree, change)


def sent(tree):
    """With each array's layout, and one device array for one that is passed twice."""
    known = {}

    def send(leaf):
        if type(leaf) is not np.ndarray or leaf.dtype.kind not in "biufc" or leaf.dtype.char in "gG":
            return leaf
        return known.setdefault(id(leaf), cupy.asarray(leaf.copy(order="K")))

    return _each(send, tree)


def fetched(tree):
    def fetch(leaf):
        assert not isinstance(leaf, np.ndarray), "a result has left the device"
        return leaf.get() if isinstance(leaf, cupy.ndarray) else leaf

    on_device = []
    _each(lambda leaf: on_device.append(isinstance(leaf, cupy.ndarray)), tree)
    return _each(fetch, tree) if any(on_device) else tree


@contextlib.contextmanager
def _globals_sent():
    with contextlib.ExitStack() as stack:
        for names in [vars(module) for name, module in sys.modules.items() if name.startswith(("cases_", "samples."))]:
            arrays = {name: sent(value) for name, value in names.items() if type(value) is np.ndarray}
            stack.enter_context(mock.patch.dict(names, arrays))
        yield


def _run(function, args):
    """The result, once the arguments have been checked to be as they were."""
    given = sent(args)
    with _globals_sent():
        result = function(*given)
    for before, after in zip(leaves(args), leaves(fetched(given)), strict=True):
        assert np.array_equal(before, after, equal_nan=True), "the caller's arguments were changed"
    return result, given


def _require_mirrored(gradients, args):
    def places(tree):
        found = []
        _each(found.append, tree)
        return [isinstance(x, cupy.ndarray) for x in found if is_inexact(x) or getattr(x, "dtype", int) in INEXACT]

    assert places(gradients) == places(args), "a gradient is not where its argument is"


def value_and_grad(function, argnums, **options):
    def call(*args):
        (value, gradients), given = _run(s2sad.value_and_grad(function, argnums, **options), args)
        _require_mirrored(gradients, [given[i] for i in argnums])
        return fetched(value), fetched(gradients)

    return call


class grad:
    def __init__(self, function, argnums, **options):
        self.on_device = s2sad.grad(function, argnums, **options)

    def __call__(self, *args):
        return fetched(_run(self.on_device, args)[0])


def jvp(function, primals, tangents, **options):
    function = getattr(function, "on_device", function)
    return fetched(_run(lambda *args: s2sad.jvp(function, args, sent(tangents), **options), primals)[0])


def vjp(function, *primals, argnums, **options):
    (value, pullback), given = _run(lambda *args: s2sad.vjp(function, *args, argnums=argnums, **options), primals)
    kept, has_device = fetched(value), any(isinstance(leaf, np.ndarray) for leaf in leaves(primals))

    def spoil(leaf):
        if isinstance(leaf, cupy.ndarray) and leaf.dtype.kind in "fc":
            leaf[...] = np.nan

    _each(spoil, [given, value])
    return kept, lambda cotangent: fetched(pullback(sent(cotangent) if has_device else cotangent))
