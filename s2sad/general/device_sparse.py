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
from s2sad.general.objects import Arrays, numbers_in
from s2sad.general.recorder import Recorder
from s2sad.templates import sparse_by_coordinates as formulas

CLASS_NAME = re.compile(r"(csr|csc|coo|dia)_(array|matrix)")
READS_NO_ENTRY = {"shape", "get_shape", "ndim", "dtype", "nnz", "size", "getnnz", "getformat", "coords", "__repr__"}
READS_NO_ENTRY |= {"__iadd__", "__isub__", "issparse", "isspmatrix", "isspmatrix_csr", "isspmatrix_csc"}
ADVICE = "docs/gpu.md lists the operations on sparse matrices that have a derivative on a GPU."


def call(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name, varies = function.__name__, recorder.recording.reaches(args, kwargs)
    places = {type(each) for each in numbers_in([args, kwargs])}
    if np.ndarray in places and (varies or Arrays.device in places):
        recorder.refuse(f"the sparse {name} is given arrays on the host and on a GPU", MIXED_ADVICE)
    if np.ndarray in places or (library_of(function) == "cupyx" and not varies):
        return functions.untouched(recorder, function, args, kwargs)
    if name in READS_NO_ENTRY:
        return _on_gpu(recorder, function)(*args, **kwargs)
    if name == "spsolve" and varies:
        return _solution(recorder, *args, **kwargs)
    formula = (formulas.METHODS if "." in function.__qualname__ else formulas.FUNCTIONS).get(name)
    if CLASS_NAME.fullmatch(name):
        formula, args = formulas.constructed, (name, varies, *args)
    if formula and _accepts(formula, args, kwargs):
        return recorder.step_through(formula, args, kwargs)
    if varies:
        how = " with these arguments" if formula else ""
        recorder.refuse(f"on a GPU there is no derivative rule for the sparse {name}{how}", ADVICE)
    return functions.untouched(recorder, _on_gpu(recorder, function), args, kwargs)


def _accepts(formula: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(formula).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _on_gpu(recorder: Recorder, function: Any) -> Any:
    if library_of(function) == "cupyx":
        return function
    library = importlib.import_module(formulas.LIBRARY + ".linalg" * (".linalg" in function.__module__))
    if not hasattr(library, function.__name__):
        recorder.refuse(f"CuPy has no sparse {function.__name__}", ADVICE)
    return getattr(library, function.__name__)


def _solution(recorder: Recorder, A: Any, b: Any, *_: Any, **__: Any) -> Any:
    """Where A x = b, dx solves A dx = db - dA x, whose right side is the derivative of the residual at a fixed x."""
    recording = recorder.recording
    if recording.outer:
        recorder.refuse("spsolve has a rule only for first derivatives")
    if formulas.family_of(b) or not formulas.family_of(A):
        recorder.refuse("on a GPU spsolve has a derivative rule only for a sparse matrix and an array", ADVICE)
    spsolve, dtype = importlib.import_module(f"{formulas.LIBRARY}.linalg").spsolve, np.result_type(A.dtype, b.dtype)

    def solver(*changes: str) -> Any:
        matrix = A
        for name in changes:
            matrix = recording.version_of(formulas.METHODS[name])(matrix)
        matrix = recording.version_of(formulas.constructed)("csr_matrix", False, matrix, dtype=dtype)
        return lambda sides: [spsolve(matrix, sides[0].astype(dtype))]

    forwards, backwards = solver(), solver("transpose", "conj")
    (x,) = forwards([b])
    residual = recorder.call(np.subtract, b, recorder.step_through(formulas.matmul, (A, x), {}))
    x = x.copy()
    recording.linear(forwards, backwards, [residual], [x])
    return x
