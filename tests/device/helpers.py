"""What the checks on a device share. They run in a process of their own, which tests/test_cuda.py starts."""

import contextlib
import os
from unittest import mock

import numpy as np
import on_device
import pytest
import run
from case import Case, leaves
from on_device import cupy, fetched, sent

__all__ = ["assert_right", "assert_same", "cupy", "fetched", "on_stand_in", "sent", "traffic"]

on_stand_in = pytest.mark.skipif(not os.environ.get("S2SAD_TEST_STANDIN"), reason="only the stand-in can tell")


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
def traffic():
    from standin.arrays import TRAFFIC

    with mock.patch.dict(TRAFFIC, clear=True):
        counts = {}
        yield counts
        counts.update({name: TRAFFIC[name] for name in ("waits", "uploads", "launches")})
