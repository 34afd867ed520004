"""Recording a call of a function that has a template."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.frontend.externals import LARGEST_CONSTANT
from s2sad.frontend.opaque import name_of
from s2sad.general import pairs
from s2sad.general.pairs import Pair, Signature
from s2sad.general.recorder import Recorder
from s2sad.general.tracking import SCALARS, owner
from s2sad.ir.kinds import is_number
from s2sad.modes.entries import Mode
from s2sad.registry import Aliasing, Style, templates_of
from s2sad.templates.checks import NotDifferentiable
from s2sad.templates.syntax import assign

ANY_INTEGER = {operator.getitem, operator.setitem, operator.add, operator.sub, operator.mul, operator.truediv}
"""Their integers are data, so one pair serves for every value."""
_on_scalars: dict[Any, tuple[Callable[..., Any], tuple[int, ...]] | None] = {}


def _apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


@functools.cache
def _signature(mode: Mode, count: int, keywords: tuple[str, ...], constants: bool) -> Signature:
    names = ("callee", *(f"x{i}" for i in range(count)), *keywords)
    return Signature(mode, names, count + 1, primitive=True, constants=constants)


def on_scalars(recorder: Recorder, function: Any, args: tuple[Any, ...]) -> Any:
    """The inner loop of scalar code: the pair is found by the operands' types alone."""
    recording = recorder.recording
    scalars = recording.scalars
    tracked = [id(arg) in scalars for arg in args]
    if True not in tracked:
        return function(*args)
    exponent = (
        args[-1] if function is operator.pow and type(args[-1]) is int and abs(args[-1]) <= LARGEST_CONSTANT else None
    )
    key = (recording.mode, function, exponent, *map(type, args), *tracked)
    found = _on_scalars.get(key)
    if found is None:
        if key not in _on_scalars:
            _on_scalars[key] = _scalar_pair(recorder, function, args)
        return apply(recorder, function, args, {})
    try:
        return recording.on_scalars(found[0], (function, *args), [args[i] for i in found[1]])
    except TypeError as error:
        _refuse_if_not_differentiable(recorder, error)
        raise


def _scalar_pair(recorder: Recorder, function: Any, args: tuple[Any, ...]) -> Any:
    pair = _find(recorder, function, args, {})
    by_value = function not in {*ANY_INTEGER, operator.pow} and int in map(type, args)
    if not isinstance(pair, Pair) or by_value or bool in map(type, args) or pair.loaded.count is None:
        return None
    single = isinstance(function, np.ufunc) and function.nout == 1
    if not (single or all(template.style is Style.ELEMENTWISE for template in templates_of(function)[:1])):
        return None
    return pair.loaded.entry, tuple(int(pair.summary.inputs[i][1:]) for i in pair.summary.tracked)


def _find(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> pairs.Outcome:
    recording = recorder.recording
    signature = _signature(recording.mode, len(args), tuple(kwargs), function not in ANY_INTEGER)
    assert isinstance(_apply, types.FunctionType)
    return pairs.find(function, _apply, signature, (function, *args, *kwargs.values()), recording)


def is_constant(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    writes = "out" in kwargs or (isinstance(function, np.ufunc) and len(args) > function.nin)
    return not writes and all(template.style is Style.CONSTANT for template in templates_of(function))


def as_view(recorder: Recorder, result: Any, source: Any) -> bool:
    """Whether a result is a view of a tracked array. It then has that array's shadow, and needs no record."""
    if not (isinstance(result, np.ndarray) and isinstance(source, np.ndarray) and owner(result) is owner(source)):
        return False
    sizes = [np.finfo(each.dtype).bits if each.dtype.kind in "fc" else 0 for each in (result, source)]
    if sizes[1] and sizes[0] != sizes[1] and recorder.recording.holds(source):
        recorder.refuse(f"this reads the bytes of differentiated numbers as {result.dtype}")
    return True


def _plain(recorder: Recorder, value: Any) -> Any:
    """An object that NumPy would convert by calling its Python code is converted here, where that is recorded."""
    if is_number(value) or type(value) in (str, slice, type(None)):
        return value
    if type(value) in (list, tuple):
        nested = not all(type(item) in SCALARS for item in value)
        return type(value)([_plain(recorder, item) for item in value]) if nested else value
    if isinstance(value, np.flatiter):
        return recorder.call(np.ravel, value.base)
    if isinstance(value, float) and type(value) not in SCALARS:
        return float(value)
    for name in ("__array__", "__float__"):
        convert = getattr(type(value), name, None)
        if isinstance(convert, types.FunctionType) and not isinstance(value, np.ndarray):
            return recorder.call(convert, value)
    return value


def apply(recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    templates = templates_of(function)
    if templates and is_constant(function, args, kwargs):
        return function(*args, **kwargs)
    may_be_view = templates and templates[0].aliasing is not Aliasing.NEVER and args and isinstance(args[0], np.ndarray)
    if may_be_view and as_view(recorder, view := function(*args, **kwargs), args[0]):
        return view
    if not isinstance(function, types.FunctionType) or "." not in function.__qualname__:
        args, kwargs = _plain(recorder, args), {key: _plain(recorder, value) for key, value in kwargs.items()}
    pair = _find(recorder, function, args, kwargs)
    if isinstance(pair, DifferentiationError):
        return _from_source(recorder, function, args, kwargs, pair)
    try:
        return recorder.recording.run(pair, _apply, (function, *args, *kwargs.values()))  # type: ignore[arg-type]
    except TypeError as error:
        _refuse_if_not_differentiable(recorder, error)
        raise


def _refuse_if_not_differentiable(recorder: Recorder, error: Exception) -> None:
    if type(error).__name__ == NotDifferentiable.__name__:
        recorder.refuse(str(error))


def _from_source(
    recorder: Recorder, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], refusal: DifferentiationError
) -> Any:
    """A call that does not compile may still run step by step: as its composite, or as the library's own Python."""
    for template in templates_of(function):
        try:
            given = template.bind(args, kwargs)
        except TypeError:
            continue
        if template.style is not Style.COMPOSITE or "out" in kwargs:
            break
        if template.when is None or _holds(template.when, given):
            return recorder.step_through(template.formula, args, kwargs)
    python = getattr(function, "_implementation", function)
    if isinstance(python, types.FunctionType | types.MethodType) and python is not assign:
        bound = (python.__self__,) if isinstance(python, types.MethodType) else ()
        return recorder.step_through(getattr(python, "__func__", python), (*bound, *args), kwargs)
    odd = [type(arg).__name__ for arg in args if isinstance(arg, np.ndarray) and not is_number(arg)]
    if odd:
        recorder.refuse(f"{name_of(function)} is given a {odd[0]} that is not a plain numeric array")
    recorder.refuse(refusal.reason)


def _holds(condition: Callable[..., bool], given: dict[str, Any]) -> bool:
    try:
        return bool(condition(**given))
    except (AttributeError, TypeError, ValueError):
        return False
