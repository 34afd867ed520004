"""Puts NumPy and SciPy in the place of NVIDIA's libraries."""

import sys
import types

import numpy as np

from emulator import dense, fourier, sparse
from emulator.memory import at


class Library(types.ModuleType):
    """What it is not given is a constant, a handle or a setting, which do not matter here, or else is missing."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if name.startswith("CU"):
            return 99
        if name.endswith("_bufferSize"):
            return lambda *args: (1, 1) if name.startswith("x") else 1
        if name.lower().removeprefix("sp").startswith(("create", "destroy", "set", "get")):
            return lambda *args: 13000
        return lambda *args: sys.exit(f"the emulator has no {self.__name__}.{name}")


def _sort(dtype, data, keys, shape, descending=False):
    assert not descending
    at(data, dtype, shape).sort(stable=True)


def _argsort(dtype, order, data, keys, shape, descending=False):
    assert not descending
    at(order, np.intp, shape)[...] = np.argsort(at(data, dtype, shape), stable=True)


def _lexsort(dtype, order, keys, count, length):
    at(order, np.intp, length)[...] = np.lexsort(at(keys, dtype, (count, length)))


def _register(name, module):
    parent, _, child = name.rpartition(".")
    sys.modules[name] = module
    setattr(sys.modules[parent], child, module)


def _library(name, members):
    vars(library := Library(name)).update(members)
    return library


def install():
    from cupy.cuda import thrust

    thrust.sort, thrust.argsort, thrust.lexsort = _sort, _argsort, _lexsort
    _register("cupy.cuda.cufft", fourier)
    for name in ("cublas", "cusolver", "cusparse"):
        _register(f"cupy_backends.cuda.libs.{name}", _library(name, dense.ROUTINES | dense.CONSTANTS | sparse.ROUTINES))
    solvers = dense.ON_STACKS | {"csrlsvqr": sparse.csrlsvqr, "check_availability": lambda name: True}
    _register("cupyx._cusolver", _library("cusolver", solvers))
    sparse.install()
