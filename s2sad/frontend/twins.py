"""The NumPy or SciPy function that a function of CuPy's stands for, so that both meet the same template."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import types
from typing import Any

import numpy as np

from s2sad.registry import TEMPLATES, load_scipy_templates, templates_of
from s2sad.templates.namesakes import OTHER_MEANINGS

OF_NUMPY = ("linalg", "fft", "lib.stride_tricks", "polynomial.polynomial")
LIBRARIES = {"cupy": "numpy", **{f"cupy.{name}": f"numpy.{name}" for name in OF_NUMPY}}
OF_SCIPY = ("special", "linalg", "fft", "signal", "ndimage", "stats", "spatial", "spatial.distance", "interpolate")
LIBRARIES |= {f"cupyx.scipy.{name}": f"scipy.{name}" for name in OF_SCIPY}
SPARSE = ("scipy.sparse.", "scipy._lib._sparse.", "cupyx.scipy.sparse.")
_ADAPTED: dict[Any, Any] = {}
"""For a twin that reads its arguments otherwise, the function that reads them as CuPy does."""


@functools.cache
def _twins(imported: tuple[str, ...]) -> dict[int, tuple[Any, Any]]:
    found: dict[int, tuple[Any, Any]] = {}
    hosts = {name: importlib.import_module(LIBRARIES[name]) for name in imported}
    load_scipy_templates()
    for name, host in hosts.items():
        for key, function in vars(sys.modules[name]).items():
            twin = None if key.startswith("_") else vars(host).get(key)
            if callable(twin) and twin is not function and (not isinstance(twin, type) or templates_of(twin)):
                found.setdefault(id(function), (function, twin))
                if adapt := OTHER_MEANINGS.get(f"{name}.{key}"):
                    _ADAPTED.setdefault(twin, adapt(twin))
    if "cupy" in hosts:
        _share_templates(np.vectorize, sys.modules["cupy"].vectorize)
    if splines := hosts.get("cupyx.scipy.interpolate"):
        _share_templates(splines.PPoly, sys.modules["cupyx.scipy.interpolate"].PPoly)
    return found


def _share_templates(ours: type, theirs: type) -> None:
    """A method cannot be swapped for its twin: where no template applies, only CuPy's can run."""
    for name in dir(theirs):
        if inspect.isfunction(method := getattr(theirs, name)) and (found := templates_of(getattr(ours, name, None))):
            TEMPLATES[method] = found


def load_twins() -> dict[int, tuple[Any, Any]]:
    return _twins(tuple(name for name in LIBRARIES if name in sys.modules))


def _positional_names(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def host_twin(function: Any, count: int) -> Any:
    """None if there is none, or if the two would read `count` positional arguments differently."""
    if "cupy" not in sys.modules:
        return None
    twins = load_twins()
    _, owner = twins.get(id(getattr(function, "__self__", None)), (None, None))
    if isinstance(owner, np.ufunc):
        return getattr(owner, function.__name__, None)
    if id(function) not in twins:
        return None
    twin = twins[id(function)][1]
    theirs, ours = _positional_names(function), _positional_names(twin)
    differ = any(a != b and (a in ours or b in theirs) for a, b in zip(theirs[:count], ours, strict=False))
    return None if differ else _ADAPTED.get(twin, twin)


def is_sparse_code(function: Any) -> bool:
    is_code = isinstance(function, types.FunctionType | type)
    return is_code and f"{function.__module__}.".startswith(SPARSE)
