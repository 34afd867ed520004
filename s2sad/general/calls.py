"""Recording a call: telling what kind of callable it is."""

from __future__ import annotations

import functools
import types
from typing import Any

import numpy as np

from s2sad.frontend.externals import can_look_up, library_of
from s2sad.frontend.opaque import name_of
from s2sad.frontend.twins import host_twin, is_sparse_code
from s2sad.general import classes, device_sparse, functions, methods, movers, primitives, scalars, wrapped
from s2sad.general.device_scalars import counts_fetched, fetched
from s2sad.general.members import in_python
from s2sad.general.objects import NUMBERS, Arrays
from s2sad.general.pairs import Pair
from s2sad.general.recorder import Recorder
from s2sad.general.rewriting import with_recorder
from s2sad.general.special import GETTERS, SPECIAL, call_getter
from s2sad.general.standins import STANDINS
from s2sad.generated import is_rewritten
from s2sad.registry import RECORDED, STRUCTURAL, TEMPLATES, load_scipy_templates
from s2sad.templates.scipy_sparse_device_solvers import OF_FACTORS
from s2sad.wrappers import LinearMap, Wrapper

BUILTIN_METHODS = (types.BuiltinMethodType, types.MethodWrapperType)
UNBOUND_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
TREATED: dict[Any, Any] = {**OF_FACTORS}
"""Functions of s2sad's that the recorder runs itself. `entry` adds those that start a recording of their own."""
_templates_loaded_for: set[str] = set()


def call(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    cls = type(function)
    if cls is types.FunctionType and is_rewritten(function.__code__):
        own = any(cell is recorder.cell for cell in function.__closure__)
        return (function if own else with_recorder(function, function.__code__, recorder.cell))(*args, **kwargs)
    on_gpu = recorder.recording.writes and not in_python(function, "__getattr__")
    if on_gpu and type(getattr(function, "__self__", None)) is Arrays.device:
        return methods.call_builtin_method(recorder, function, *counts_fetched(recorder, function, args, kwargs))
    if on_gpu and recorder.recording.devices:
        if str(getattr(function, "__module__", "")).split(".")[:2] == ["numpy", "ma"]:
            recorder.refuse("CuPy has no masked arrays")
        if is_sparse_code(function):
            return device_sparse.call(recorder, function, args, kwargs)
        if not isinstance(function, type) or recorder.recording.reaches(args, kwargs):
            function = host_twin(function, len(args)) or function
        args, kwargs = counts_fetched(recorder, function, args, kwargs)
    if _can_look_up(function) and (treatment := _treatment(function)):
        return treatment(recorder, function, args, kwargs)
    return _call_unlisted(recorder, function, args, kwargs)


def _can_look_up(function: Any) -> bool:
    cls = type(function)
    if cls is types.FunctionType or cls is types.BuiltinFunctionType or cls is np.ufunc:
        return True
    if cls is types.MethodType:
        return type(function.__func__) is types.FunctionType
    return can_look_up(function)


def _treatment(function: Any) -> Any:
    if function in SPECIAL:
        return _call_special
    if function in STRUCTURAL:
        return _call_structural
    if function in TREATED:
        return _call_treated
    if function in STANDINS:
        return _call_standin
    if function in movers.MOVERS:
        return movers.run_mover
    if function not in TEMPLATES:
        _load_templates_for(function)
    return _call_recorded if function in RECORDED else _call_primitive if function in TEMPLATES else None


def _load_templates_for(function: Any) -> None:
    module = function.__module__ if type(function) is types.FunctionType else None
    if module not in _templates_loaded_for and library_of(function) == "scipy":
        load_scipy_templates()
        _templates_loaded_for.update([module] if module else [])


def _call_special(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return SPECIAL[function](recorder, *args, **kwargs)


def _call_structural(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def _call_treated(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return TREATED[function](recorder, *args, **kwargs)


def _call_standin(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    may_be_kernel = function is np.vectorize.__call__ and recorder.recording.devices
    if may_be_kernel and isinstance(pair := primitives.find(recorder, function, args, kwargs), Pair):
        result = functions.run_pair(recorder, pair, primitives.APPLY, (function, *args), kwargs)
        if result is not functions.FAILED:
            return result
    return functions.step_through(recorder, STANDINS[function], args, kwargs)


def _call_recorded(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    recording = recorder.recording
    if recording.reaches(args, kwargs) or (recording.escaped and any(map(callable, (*args, *kwargs.values())))):
        if recording.devices:
            recorder.refuse(f"{name_of(function)} runs on the host, but these arrays are on a GPU")
        if recording.outer:
            advice = "For the outer derivative, pass backend=s2sad.backends.FiniteDifference()."
            recorder.refuse(f"{name_of(function)} has a rule only for first derivatives", advice)
        return primitives.guarded(recorder, functools.partial(RECORDED[function], recorder, *args, **kwargs))
    return (_call_primitive if function in TEMPLATES else _call_unlisted)(recorder, function, args, kwargs)


def _call_primitive(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    on_scalars = args and not kwargs and NUMBERS.issuperset(map(type, args)) and _has_one_result(function)
    if on_scalars and not (recorder.recording.devices and _may_make_array(function)):
        return scalars.apply(recorder, function, args)
    if recorder.recording.reaches(*args, kwargs, getattr(function, "__self__", None)):
        return primitives.apply(recorder, function, args, kwargs)
    return functions.untouched(recorder, function, args, kwargs)


def _may_make_array(function: Any) -> bool:
    return type(function) is not np.ufunc and library_of(function) == "numpy"


def _has_one_result(function: Any) -> bool:
    if type(function) is np.ufunc:
        return function.nout == 1
    return type(function) is types.BuiltinFunctionType or function is float


def _call_unlisted(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    cls = type(function)
    if cls is types.FunctionType:
        return functions.call_python(recorder, function, args, kwargs)
    if cls is types.MethodType:
        return call(recorder, function.__func__, (function.__self__, *args), kwargs)
    if isinstance(function, Wrapper | LinearMap):
        return wrapped.call_wrapper(recorder, function, args, kwargs)
    if method := in_python(function, "__call__"):
        return call(recorder, method, (function, *args), kwargs)
    if isinstance(function, functools.partial):
        return call(recorder, function.func, (*function.args, *args), function.keywords | kwargs)
    if isinstance(function, type):
        return classes.instantiate(recorder, function, args, kwargs)
    if cls is staticmethod:
        return call(recorder, function.__func__, args, kwargs)
    if cls in UNBOUND_METHODS and args:
        return call(recorder, function.__get__(fetched(recorder, args[0])), args[1:], kwargs)
    if cls in BUILTIN_METHODS and not isinstance(function.__self__, types.ModuleType | types.NoneType | np.ufunc):
        return methods.call_builtin_method(recorder, function, args, kwargs)
    if cls in GETTERS:
        return call_getter(recorder, function, *args)
    return functions.call_opaque(recorder, function, args, kwargs)
