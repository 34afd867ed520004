"""What the checks on a device share. They run in a process of their own, which tests/test_cuda.py starts."""

import contextlib
import importlib
import os
import runpy

import numpy as np
import on_device
import pytest
import run
from case import Case, leaves
from on_device import cupy, fetched, sent

from s2sad import cli

__all__ = ["EVERYTHING", "assert_right", "assert_same", "cupy", "emitted", "fetched", "on_stand_in", "sent", "traffic"]

STAND_IN, EMULATED, EVERYTHING = (bool(os.getenv(f"S2SAD_TEST_{x}")) for x in ("STANDIN", "EMULATOR", "EVERYTHING"))
ON_A_GPU = not (STAND_IN or EMULATED)
TRAFFIC = None if ON_A_GPU else importlib.import_module("standin.arrays" if STAND_IN else "emulator.driver").TRAFFIC
on_stand_in = pytest.mark.skipif(not STAND_IN, reason="only the stand-in can tell")


def emitted(target, file, *options):
    """The globals of the module that `s2sad emit` writes."""
    assert cli.main(["emit", target, *options, "-o", str(file)]) == 0
    return runpy.run_path(file)


def assert_right(function, *args, wrt=(0,), modes=(run.reverse, run.forward), **options):
    """On the device, against finite differences on the host."""
    for mode in modes:
        mode(on_device, Case(function, args, wrt, None, may_refuse=False), options)


def assert_same(got, want, tolerance=1e-9):
    """A result from the device and one from the host."""
    for ours, theirs in zip(leaves(fetched(got)), leaves(want), strict=True):
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * np.max(np.abs(theirs), initial=0))


@contextlib.contextmanager
def traffic(waits=0, launches=None):
    """The block must upload nothing, and wait and launch just so often. Only the stand-in knows s2sad's launches."""
    if ON_A_GPU:
        yield
        return
    TRAFFIC.clear()
    yield
    assert (TRAFFIC["waits"], TRAFFIC["uploads"]) == (waits, 0)
    assert EMULATED or launches in (None, TRAFFIC["launches"])
