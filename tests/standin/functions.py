"""The functions: NumPy's own, behind CuPy's names, signatures and restrictions."""

import importlib
import inspect
import types

import numpy as np

from standin.arrays import (
    SCALARS,
    TRAFFIC,
    as_if_compiled,
    host_index,
    ndarray,
    on_host_memory,
    require_operands,
    unwrapped,
    wrapped,
)

TAKE_HOST_DATA = {"array", "asarray", "asanyarray", "ascontiguousarray"}
NO_ARRAY_FIRST = {
    "zeros",
    "ones",
    "empty",
    "full",
    "eye",
    "identity",
    "tri",
    "arange",
    "linspace",
    "logspace",
    "einsum",
}
NO_ARRAY_FIRST |= {"result_type", "can_cast", "shape", "ndim", "isscalar", "iscomplexobj", "isrealobj", "indices"}
NO_ARRAY_FIRST |= {"diag_indices", "fftfreq", "rfftfreq", "bartlett", "blackman", "hamming", "hanning"}
SEQUENCE_FIRST = {"concatenate", "concat", "stack", "hstack", "vstack", "dstack", "column_stack", "select", "lexsort"}
SEQUENCE_FIRST |= {"ravel_multi_index"}
WAIT = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "shares_memory", "compress", "extract"}
ATOMIC = {"add": "iefdIL", "maximum": "ifdIL", "minimum": "ifdIL", "subtract": "iI"}
"""The dtypes for which each ufunc has `at`."""


class ufunc:
    __module__ = "cupy._core._kernel"

    def __init__(self, host):
        self._host, self.__name__, self.nin = host, host.__name__, host.nin

    def __call__(self, *args, **kwargs):
        if unknown := kwargs.keys() - {"out", "dtype", "casting"}:
            raise TypeError(f"Wrong arguments {unknown}")
        require_operands(args)
        return on_host_memory(self._host, args, kwargs)

    @as_if_compiled
    def at(self, a, indices, b=None):
        if a.dtype.char not in ATOMIC.get(self.__name__, ""):
            raise TypeError(f"cupy.{self.__name__}.at does not support {a.dtype}")
        require_operands([a, b])
        self._host.at(a._array, host_index(a._array, indices)[0], unwrapped(b, []))

    def outer(self, a, b):
        return on_host_memory(self._host.outer, (a, b), {})

    def reduce(self, array, axis=0, dtype=None, out=None, keepdims=False):
        return self._along("reduce", ("add", "multiply", "maximum", "minimum"), array, axis, dtype, out, keepdims)

    def accumulate(self, array, axis=0, dtype=None, out=None):
        return self._along("accumulate", ("add", "multiply"), array, axis, dtype, out)

    def reduceat(self, array, indices, axis=0, dtype=None, out=None):
        return self._along("reduceat", ("add",), array, indices, axis, dtype, out)

    def _along(self, method, supported, *args):
        if self.__name__ not in supported:
            raise NotImplementedError(f"`cupy_{self.__name__}.{method}` is not supported yet")
        return on_host_memory(getattr(self._host, method), args, {})


def _signature(function):
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _function(name, real, host):
    theirs, ours = _signature(real), _signature(host)
    pairs = zip(theirs.parameters, ours.parameters, strict=False) if theirs and ours else ()
    renamed = {a: b for a, b in pairs if a not in ours.parameters and b not in theirs.parameters}

    def call(*args, **kwargs):
        if theirs:
            theirs.bind(*args, **kwargs)
        if name in TAKE_HOST_DATA:
            return _from_host(host, *args, **kwargs)
        if args and name not in NO_ARRAY_FIRST:
            for first in args[0] if name in SEQUENCE_FIRST else args[:1]:
                if not isinstance(first, ndarray):
                    raise TypeError(f"cupy.{name} needs a CuPy array, not {type(first)}")
        if name.strip("in") in ("dct", "dst") and (args[1] if args[1:] else kwargs.get("type", 2)) not in (2, 3):
            raise NotImplementedError("Only types II and III have been implemented.")
        TRAFFIC["waits"] += name in WAIT
        kwargs = {renamed.get(key, key): value for key, value in kwargs.items()}
        if name == "take":
            kwargs["mode"] = "wrap"
        elif name in ("sort", "argsort") and len(args) < 3:
            kwargs["kind"] = "stable"
        elif name == "copyto":
            return host(
                *unwrapped(args[:3], []), **({"where": args[3]._array} if args[3:] and args[3] is not None else {})
            )
        return on_host_memory(host, args, kwargs)

    call.__name__ = call.__qualname__ = name
    call.__module__, call.__signature__ = getattr(real, "__module__", "cupy"), theirs or ours
    return call


def _from_host(host, data, *args, **kwargs):
    if isinstance(data, ndarray):
        return on_host_memory(host, (data, *args), kwargs)
    plain = unwrapped(data, found := [], host_arrays=True)
    if found and not all(isinstance(each, ndarray | list | tuple) for each in data):
        raise TypeError("a list holds both CuPy arrays and other values")
    TRAFFIC["uploads"] += not found and not isinstance(data, SCALARS)
    return wrapped(np.array(host(plain, *args, **kwargs)))


def imitation(real, host_name):
    module = types.ModuleType(real.__name__)
    host = importlib.import_module(host_name) if host_name else None
    for name, thing in vars(real).items() if host else ():
        twin = vars(host).get(name)
        if name.startswith("_") or isinstance(thing, types.ModuleType) or name not in vars(host):
            continue
        if thing is twin or not callable(thing):
            setattr(module, name, thing)
        elif isinstance(twin, np.ufunc):
            setattr(module, name, ufunc(twin))
        elif not isinstance(twin, type):
            setattr(module, name, _function(name, thing, twin))
        elif host_name == "scipy.interpolate" or name == "vectorize":
            setattr(module, name, thing)  # Its kernels cannot run here, and a derivative must not need them.
    return module


def add_own(cupy):
    from standin.kernels import RawKernel

    cupy.ndarray, cupy.ufunc, cupy.RawKernel, cupy.__version__ = ndarray, ufunc, RawKernel, "stand-in"
    cupy.asnumpy = lambda a: a.get() if isinstance(a, ndarray) else np.asarray(a)
    cupy.get_array_module = lambda *args: cupy if any(isinstance(each, ndarray) for each in args) else np
    cupy.cuda = types.SimpleNamespace(
        runtime=types.SimpleNamespace(
            getDevice=lambda: 0,
            deviceSynchronize=lambda: None,
        )
    )
