"""Calls into SciPy's and CuPy's sparse packages while the arrays are on a GPU. Both make CuPy's matrices."""

from __future__ import annotations

import importlib
import inspect
import re
from typing import Any

import numpy as np

from s2sad.frontend.externals import library_of
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.general import functions
from s2sad.general.device_scalars import with_host_integers
from s2sad.general.objects import Arrays, numbers_in
from s2sad.general.recorder import Recorder
from s2sad.templates import sparse_by_coordinates as formulas
from s2sad.templates import sparse_by_coordinates_blocks as blocks
from s2sad.templates import sparse_by_coordinates_items as items
from s2sad.templates import sparse_by_coordinates_nonlinear as nonlinear
from s2sad.templates.scipy_sparse_device_solvers import ADVICE, SOLVERS, options_in_cupy

CLASS_NAME = re.compile(r"(csr|csc|coo|dia)_(array|matrix)")
READS_NO_ENTRY = {"shape", "get_shape", "ndim", "dtype", "nnz", "size", "getnnz", "getformat", "coords", "__repr__"}
READS_NO_ENTRY |= {"__iadd__", "__isub__", "issparse", "isspmatrix", "isspmatrix_csr", "isspmatrix_csc"}
READS_NO_ENTRY |= {"isspmatrix_coo", "isspmatrix_dia", "__len__", "__get_sorted", "__set_sorted"}
READS_NO_ENTRY |= {"__get_has_canonical_format", "__set_has_canonical_format"}
ONLY_LOOKS = {"argmax", "argmin", "__bool__", "__lt__", "__le__", "__eq__", "__ne__", "__ge__", "__gt__"}
"""CuPy's own code runs these, on copies."""
METHODS = formulas.METHODS | blocks.METHODS | items.METHODS | nonlinear.METHODS
FUNCTIONS = formulas.FUNCTIONS | blocks.FUNCTIONS | items.FUNCTIONS | nonlinear.FUNCTIONS


def call(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name, varies = function.__name__, recorder.recording.reaches(args, kwargs)
    args, kwargs = with_host_integers(recorder, (args, kwargs))
    places = {type(each) for each in numbers_in([args, kwargs])}
    if np.ndarray in places and (varies or Arrays.device in places):
        recorder.refuse(f"the sparse {name} is given arrays on the host and on a GPU", MIXED_ADVICE)
    if np.ndarray in places or (library_of(function) == "cupyx" and not varies):
        return functions.untouched(recorder, function, args, kwargs)
    if name in READS_NO_ENTRY:
        return _on_gpu(recorder, function)(*args, **kwargs)
    if name in SOLVERS:
        if varies:
            x = SOLVERS[name](recorder, *args, **kwargs)
            drops_an_axis = name == "spsolve" and library_of(function) == "scipy" and x.shape[1:] == (1,)
            return recorder.call(np.ravel, x) if drops_an_axis else x
        kwargs = options_in_cupy(name, kwargs)
    is_method = "." in function.__qualname__
    if is_method and name in ONLY_LOOKS:
        recorder.recording.looks_at(args)
        matrix, *others = (_constant_copy(recorder, each) for each in args)
        return getattr(matrix, name)(*others, **kwargs)
    formula = (METHODS if is_method else FUNCTIONS).get(name)
    if CLASS_NAME.fullmatch(name):
        formula, args = formulas.constructed, (name, varies, *args)
    if formula and (bound := _bound(formula, args, kwargs)):
        count, depth = blocks.OPERANDS.get(name, (0, 0))
        for parameter in [*bound.arguments][:count]:
            bound.arguments[parameter] = _as_sparse(recorder, bound.arguments[parameter], depth)
        return recorder.step_through(formula, bound.args, bound.kwargs)
    if varies:
        how = " with these arguments" if formula else ""
        recorder.refuse(f"on a GPU there is no derivative rule for the sparse {name}{how}", ADVICE)
    return functions.untouched(recorder, _on_gpu(recorder, function), args, kwargs)


def _bound(formula: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments | None:
    try:
        return inspect.signature(formula).bind(*args, **kwargs)
    except TypeError:
        return None


def _as_sparse(recorder: Recorder, value: Any, depth: int) -> Any:
    """Only the recorder knows which of several dense operands may drop their zeros."""
    if depth:
        return [_as_sparse(recorder, part, depth - 1) for part in value]
    if value is None or formulas.family_of(value):
        return value
    dense = recorder.call(np.asarray, value)
    return recorder.step_through(formulas.constructed, ("coo_matrix", recorder.recording.reaches(dense), dense), {})


def _constant_copy(recorder: Recorder, value: Any) -> Any:
    if not formulas.family_of(value):
        return value
    return recorder.recording.version_of(formulas.constructed)(f"csr_{formulas.family_of(value)}", False, value)


def _on_gpu(recorder: Recorder, function: Any) -> Any:
    if library_of(function) == "cupyx":
        return function
    library = importlib.import_module(formulas.LIBRARY + ".linalg" * (".linalg" in function.__module__))
    if not hasattr(library, function.__name__):
        recorder.refuse(f"CuPy has no sparse {function.__name__}", ADVICE)
    return getattr(library, function.__name__)
