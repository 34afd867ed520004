"""Recording a call of a function that has a template."""

from __future__ import annotations

import functools
import numbers
import operator
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from s2sad.analyses.linearity import BLIND
from s2sad.errors import DifferentiationError
from s2sad.frontend.externals import is_standard, library_of
from s2sad.frontend.opaque import name_of
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.frontend.twins import is_sparse_code
from s2sad.general import pairs, text
from s2sad.general.members import in_python
from s2sad.general.objects import ATOMS, PLAIN, Arrays, owner
from s2sad.general.pairs import Signature
from s2sad.general.recorder import Recorder
from s2sad.general.squares import Squares
from s2sad.general.watching import watched
from s2sad.ir.kinds import is_number
from s2sad.ir.walk import leaves
from s2sad.registry import Aliasing, Style, templates_of
from s2sad.request import Mode
from s2sad.signatures import call_of
from s2sad.templates.checks import NotDifferentiable, check_assignment
from s2sad.templates.squares import MAGNITUDES, square_of
from s2sad.templates.syntax import assign

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
ANY_INTEGER = {operator.getitem, operator.setitem, operator.add, operator.sub, operator.mul, operator.truediv}
"""Their integers are data, so one pair serves for every value."""
OBJECT_METHODS: dict[Any, str] = {np.absolute: "__abs__", np.negative: "__neg__", np.positive: "__pos__"}
"""Other ufuncs call the method of their own name, except those that are given none here."""
OBJECT_METHODS |= dict.fromkeys((np.square, np.reciprocal, np.sign), "")


APPLY: Any = call_of


@functools.cache
def _signature(mode: Mode, count: int, keywords: tuple[str, ...], constants: bool) -> Signature:
    names = ("callee", *(f"x{i}" for i in range(count)), *keywords)
    return Signature(mode, names, count + 1, primitive=True, constants=constants)


def find(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> pairs.Outcome:
    recording = recorder.recording
    signature = _signature(recording.mode, len(args), tuple(kwargs), function not in ANY_INTEGER)
    return recording.find(function, APPLY, signature, (function, *args, *kwargs.values()))


def apply(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    templates, plain = templates_of(function), PLAIN.issuperset(map(type, args)) and not kwargs
    if not plain and (result := _overridden(recorder, function, args, kwargs)) is not NotImplemented:
        return result
    if getattr(function, "__name__", "").startswith("poly") and any(isinstance(arg, np.poly1d) for arg in args):
        # NumPy's polynomial functions give a poly1d for one, which their templates do not.
        return recorder.step_through(getattr(function, "_implementation", function), args, kwargs)
    if not plain and (not isinstance(function, types.FunctionType) or "." not in function.__qualname__):
        keeps_objects = library_of(function) in ("numpy", "_operator") and not _is_given_dtype(function, args, kwargs)
        args, given = _converted(recorder, (args, tuple(kwargs.values())), keeps_objects)
        kwargs = dict(zip(kwargs, given, strict=True))
    if templates and all(template.style is Style.CONSTANT for template in templates):
        return _constant(recorder, function, args, kwargs)
    if not (plain or kwargs) and len(args) == 1 and (method := _object_loop(function, args[0])):
        return recorder.call(method, *args)
    if templates and not _writes(function, args, kwargs):
        may_be_view = templates[0].aliasing is not Aliasing.NEVER and args and isinstance(args[0], Arrays.types)
        if may_be_view and as_view(recorder, view := _plainly(recorder, function, args, kwargs), args[0]):
            return view
    for arg in args:
        if type(arg) in Arrays.types and arg.dtype.kind not in "fc" and recorder.recording.holds(arg):
            recorder.refuse(f"this reads the bytes of differentiated numbers as {arg.dtype}")
    text.checked_for_parsing(recorder, args)
    if (function is assign or function is np.copyto) and [*map(type, args[:2])] == [np.ndarray] * 2:
        # The pair writes a copy, and so would not see the overlap.
        guarded(recorder, check_assignment, args[0], ..., args[1])
    if recorder.recording.squares and not _writes(function, args, kwargs):
        return _with_smooth_squares(recorder, recorder.recording.squares, function, args, kwargs)
    return _by_pair(recorder, function, args, kwargs)


def _with_smooth_squares(recorder: Recorder, squares: Squares, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    if not kwargs and (square := squares.given_by(function, args)) is not None:
        return _by_pair(recorder, np.multiply if isinstance(function, np.ufunc) else operator.mul, (1.0, square), {})
    result, call = _by_pair(recorder, function, args, kwargs), (function, *args)
    is_magnitude = function in MAGNITUDES and recorder.recording.varies(result)
    # The square is computed at once, since the arguments may be written before it is asked for.
    if is_magnitude and not isinstance(find(recorder, square_of, call, kwargs), DifferentiationError):
        with np.errstate(all="ignore"):
            squares.keep(result, _by_pair(recorder, square_of, call, kwargs), (*call, *kwargs))
    return result


def _by_pair(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    pair = find(recorder, function, args, kwargs)
    if isinstance(pair, DifferentiationError):
        if pair.advice == MIXED_ADVICE:
            recorder.refuse(pair.reason, pair.advice)
        return _from_source(recorder, function, args, kwargs, pair)
    try:
        return recorder.recording.record(pair, APPLY, (function, *args, *kwargs.values())).result
    except Exception as error:
        failure = error
    fail(recorder, function, args, kwargs, failure)


def fail(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords, error: Exception) -> NoReturn:
    """Raise what a plain call raises. Any other error is a refusal, which the user's `except` must not act on."""
    if not _is_refusal(error):
        _plainly(recorder, function, args, kwargs)
        recorder.refuse(f"the derivative of {name_of(function)} fails here ({type(error).__name__}: {error})")
    recorder.refuse(str(error))


def _plainly(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    recording = recorder.recording
    if not recording.writes:
        return function(*args, **kwargs)
    run = recording.writes.noting(function, recording.version_of(function))
    return guarded(recorder, functools.partial(run, *args, **kwargs))


def guarded(recorder: Recorder, function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except TypeError as error:
        if _is_refusal(error):
            recorder.refuse(str(error))
        raise


def _is_refusal(error: Exception) -> bool:
    """A generated module has its own copy of the class."""
    return type(error).__name__ == NotDifferentiable.__name__


def _writes(function: Any, args: Arguments, kwargs: Keywords) -> bool:
    return kwargs.get("out") is not None or (isinstance(function, np.ufunc) and len(args) > function.nin)


def _constant(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """What it writes to an `out` array, by whatever name or position, replaces that array's derivative with zero."""
    if recorder.recording.rules and function not in BLIND:
        recorder.recording.looks_at(args, kwargs)
    has_methods = any(type(arg) not in PLAIN and not is_standard(type(arg)) for arg in args)
    if has_methods and not recorder.recording.writes:
        result = watched(recorder, function, *args, **kwargs)
    else:
        result = _plainly(recorder, function, args, kwargs)
    is_out = "out" in kwargs or any(result is arg for arg in args[1:])
    if is_out and type(result) in Arrays.types and recorder.recording.holds(result):
        written = recorder.recording.version_of(np.broadcast_to)(kwargs.get("where", True), result.shape)
        apply(recorder, operator.setitem, (result, written, result[written]), {})
    return result


def as_view(recorder: Recorder, result: Any, source: Any) -> bool:
    """Whether a result is a view of a tracked array. It then has that array's shadow, and needs no record."""
    if not (isinstance(result, Arrays.types) and isinstance(source, Arrays.types) and owner(result) is owner(source)):
        return False
    if recorder.recording.is_device_scalar(source):
        return False
    if result.dtype != source.dtype and source.dtype.kind in "fc" and recorder.recording.holds(source):
        same_parts = result.dtype.kind in "fc" and result.real.dtype == source.real.dtype
        if not same_parts:
            recorder.refuse(f"this reads the bytes of differentiated numbers as {result.dtype}")
    return True


def _overridden(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """The result from an operand that takes NumPy's functions over, as a quantity with a unit does."""
    ufunc = function if isinstance(function, np.ufunc) else getattr(function, "__self__", None)
    listed = [item for arg in args for item in (arg if type(arg) in (list, tuple) else [arg])]
    for operand in (each for each in listed if type(each) not in PLAIN):
        result = NotImplemented
        if isinstance(ufunc, np.ufunc) and (hook := in_python(operand, "__array_ufunc__")):
            name = "__call__" if ufunc is function else function.__name__
            result = recorder.call(hook, operand, ufunc, name, *args, **kwargs)
        elif hasattr(function, "_implementation") and (hook := in_python(operand, "__array_function__")):
            classes = tuple({type(each): None for each in listed if hasattr(each, "__array_function__")})
            result = recorder.call(hook, operand, function, classes, args, kwargs)
        if result is not NotImplemented:
            return result
    return NotImplemented


def _object_loop(function: Any, operand: Any) -> Any:
    """The method that a ufunc calls, of an object that NumPy does not look into."""
    is_whole = is_sparse_code(type(operand)) or not (isinstance(operand, np.generic) or hasattr(operand, "__len__"))
    if not (isinstance(function, np.ufunc) and "O->O" in function.types and is_whole):
        return None
    return in_python(operand, OBJECT_METHODS.get(function, function.__name__))


def _is_given_dtype(function: Any, args: Arguments, kwargs: Keywords) -> bool:
    classes = (isinstance(each, type | np.dtype) for each in (function, *args))
    return function is operator.setitem or "dtype" in kwargs or any(classes)


def _converted(recorder: Recorder, value: Any, keeps_objects: bool) -> Any:
    """An object that NumPy would convert by calling its Python code is converted here, where that is recorded."""
    if type(value) in PLAIN or isinstance(value, np.ndarray | np.generic | type):
        return value
    if type(value) in (list, tuple):
        flat = ATOMS.issuperset(map(type, value))
        return value if flat else type(value)([_converted(recorder, item, keeps_objects) for item in value])
    if isinstance(value, np.flatiter):
        return recorder.call(np.ravel, value.base)
    if convert := in_python(value, "__array__"):
        return recorder.call(convert, value)
    if keeps_objects and not isinstance(value, numbers.Number):
        return value
    if convert := in_python(value, "__float__") or in_python(value, "__complex__"):
        return recorder.call(convert, value)
    return float(value) if isinstance(value, float) else value


def _from_source(
    recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords, refusal: DifferentiationError
) -> Any:
    """A call that does not compile may still run step by step: as its composite, or as the library's own Python."""
    on_gpu = bool(recorder.recording.devices)
    python = _composite(function, args, kwargs, on_gpu) or getattr(function, "_implementation", function)
    attempt = (python, *map(id, args[:1]))
    # NumPy's functions call the methods of the same names, whose templates are those functions again.
    again = attempt in recorder.expanding
    if isinstance(python, types.FunctionType | types.MethodType) and python is not assign and not again:
        bound = (python.__self__,) if isinstance(python, types.MethodType) else ()
        recorder.expanding.add(attempt)
        try:
            return recorder.step_through(getattr(python, "__func__", python), (*bound, *args), kwargs)
        finally:
            recorder.expanding.discard(attempt)
    for arg in args:
        if isinstance(arg, Arrays.types) and not is_number(arg):
            kind = f"an array of dtype {arg.dtype}" if type(arg) is np.ndarray else f"a {type(arg).__name__}"
            recorder.refuse(f"{name_of(function)} is given {kind}, which is not a plain numeric array")
    recorder.refuse(refusal.reason)


def _composite(function: Any, args: Arguments, kwargs: Keywords, on_gpu: bool) -> Any:
    for template in [each for each in templates_of(function) if on_gpu or not each.on_gpu]:
        try:
            given = template.bind(args, kwargs)
        except TypeError:
            continue
        if template.style is not Style.COMPOSITE or "out" in kwargs:
            break
        if template.real and any(map(_is_complex, leaves((args, kwargs)))):
            continue
        if template.when is None or _holds(template.when, given):
            return template.formula
    return None


def _is_complex(value: Any) -> bool:
    return isinstance(value, complex) or (is_number(value) and np.iscomplexobj(value))


def _holds(condition: Callable[..., bool], given: Keywords) -> bool:
    try:
        return bool(condition(**given))
    except (AttributeError, TypeError, ValueError):
        return False
