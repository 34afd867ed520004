"""NumPy and SciPy as seen by code whose arrays are on a GPU."""

import contextlib
import functools
import importlib
import types
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime import (  # noqa: F401 - Each adds its replacements.
    arrays,
    fourier,
    histograms,
    matrices,
    quantiles,
    rearranging,
    reductions,
    scipy_functions,
    segments,
    special,
)
from s2sad.cuda.runtime.arguments import translated
from s2sad.cuda.runtime.replacing import REPLACEMENTS
from s2sad.cuda.runtime.transfers import (
    NotDifferentiable,
    example_of,
    holds_any,
    is_device_scalar,
    on_device,
    on_host,
    with_each_array,
)

ABOUT_ARRAYS = {"shape", "size", "ndim", "result_type", "iscomplexobj", "isrealobj", "can_cast", "issubdtype"}
"""These look at no element."""
MAKES_ARRAYS = {"zeros", "ones", "empty", "full", "eye", "identity", "tri", "arange", "linspace", "broadcast_to"}
MAKES_ARRAYS |= {"logspace", "indices", "diag_indices", "tril_indices", "triu_indices", "fftfreq", "rfftfreq"}
MAKES_ARRAYS |= {"bartlett", "blackman", "hamming", "hanning"}
"""With no array given, these still run on the device. Any other function then runs on the host."""


class _ArrayClass(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cupy.ndarray) and value.ndim > 0


class ArrayWithAxes(metaclass=_ArrayClass):
    """Stands for np.ndarray in tests at run time, where an array without axes is a scalar."""


def _twin_of(path: str) -> Any:
    library, *names = path.split(".")
    found = cupy if library == "numpy" else importlib.import_module("cupyx.scipy")
    for name in names:
        if isinstance(found, types.ModuleType) and not hasattr(found, name):
            with contextlib.suppress(ImportError):
                importlib.import_module(f"{found.__name__}.{name}")
        found = getattr(found, name, None)
    return found


def _described(value: Any) -> Any:
    """A host array with the shape and dtype of a device array, and no memory."""
    if isinstance(value, cupy.ndarray):
        return numpy.ndarray(value.shape, value.dtype, bytes(value.itemsize), strides=(0,) * value.ndim)
    return [*map(_described, value)] if holds_any(value, cupy.ndarray) else value


def _uploaded(result: Any) -> Any:
    if isinstance(result, list | tuple) and holds_any(result, numpy.ndarray):
        parts = map(_uploaded, result)
        return tuple.__new__(type(result), parts) if isinstance(result, tuple) else list(parts)
    return on_device(result) if isinstance(result, numpy.ndarray) and result.dtype.kind in "biufc" else result


class DeviceFunction:
    """A function of NumPy's or SciPy's, which gives device arrays."""

    def __init__(self, host: Any, path: str) -> None:
        self.host, self.path, self.__name__ = host, path, path.rpartition(".")[2]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.host, name)
        return DeviceFunction(found, f"{self.path}.{name}") if callable(found) else found

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        name, given = self.__name__, (*args, *kwargs.values())
        if name in ABOUT_ARRAYS:
            return self.host(*map(_described, args), **kwargs)
        if name == "isscalar":
            return is_device_scalar(*args) or self.host(*args)
        if not holds_any(given, cupy.ndarray):
            if holds_any(given, numpy.ndarray):
                return self.host(*args, **kwargs)
            if name not in MAKES_ARRAYS:
                return _uploaded(self.host(*args, **kwargs))
        try:
            return self._in_the_hosts_precision(self._on_device(args, kwargs), args, kwargs)
        except NotDifferentiable:
            raise
        except (TypeError, AttributeError, ValueError, IndexError, OverflowError, RuntimeError) as error:
            reason = f"CuPy cannot run {self.path} with these arguments ({error})"
        # If the arguments are at fault, the user's exception is the host's.
        args, values = with_each_array(cupy.asnumpy, (args, [*kwargs.values()]))
        found = self.host(*args, **dict(zip(kwargs, values, strict=True)))
        if holds_any(given, cupy.ndarray):
            raise NotDifferentiable(reason)
        return _uploaded(found)

    def _in_the_hosts_precision(self, result: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """CuPy's special functions promote single precision otherwise than SciPy's, which the compiler has asked."""
        is_single = any(isinstance(each, cupy.ndarray) and each.dtype.char in "fF" for each in args)
        if not (is_single and self.path.startswith("scipy.special") and isinstance(result, cupy.ndarray)):
            return result
        example = self.host(*map(example_of, args), **{key: example_of(value) for key, value in kwargs.items()})
        return result.astype(example.dtype, copy=False)

    @functools.cached_property
    def twin(self) -> Any:
        return _twin_of(self.path)

    def _on_device(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """What the device cannot do with scalars alone, the host does."""
        has_axes = holds_any((*args, *kwargs.values()), ArrayWithAxes)
        if self.path in REPLACEMENTS:
            with contextlib.suppress(*() if has_axes else (NotDifferentiable,)):
                return REPLACEMENTS[self.path](*args, **kwargs)
        elif self.twin is not None:
            positional, named = translated(self.__name__, self.host, self.twin, args, kwargs)
            return self.twin(*positional, **named)
        elif has_axes:
            raise NotDifferentiable(f"CuPy has no {self.path}")
        return _uploaded(self.host(*map(on_host, args), **{key: on_host(value) for key, value in kwargs.items()}))


class DeviceLibrary:
    """A module of NumPy or SciPy. Its constants and classes are the host's own."""

    def __init__(self, path: str) -> None:
        self._path, self._host = path, importlib.import_module(path)

    def __getattr__(self, name: str) -> Any:
        path = f"{self._path}.{name}"
        found = getattr(self._host, name) if hasattr(self._host, name) else importlib.import_module(path)
        if isinstance(found, types.ModuleType):
            found = DeviceLibrary(path)
        elif found is numpy.ndarray:
            found = ArrayWithAxes
        elif callable(found) and not isinstance(found, type):
            found = DeviceFunction(found, path)
        vars(self)[name] = found
        return found


np = DeviceLibrary("numpy")
