"""Calling a function that has no template. It is compiled if it can be, and otherwise runs rewritten."""

from __future__ import annotations

import dataclasses
import dis
import functools
import inspect
import linecache
import logging
import sys
import types
import warnings
from typing import Any

import numpy as np

from s2sad.errors import CacheMiss, DifferentiationError
from s2sad.frontend.externals import library_of
from s2sad.frontend.opaque import REPORTERS, name_of
from s2sad.frontend.source import is_engine, is_library, source_of
from s2sad.general import attributes, pairs, primitives, text
from s2sad.general.device_scalars import fetched, with_host_integers
from s2sad.general.objects import ATOMS, Arrays
from s2sad.general.pairs import Pair, Signature
from s2sad.general.recorder import KEYED, KEYED_ADVICE, Recorder
from s2sad.general.rewriting import rewritten, with_recorder
from s2sad.general.watching import watched
from s2sad.postponement import postponement
from s2sad.registry import METHODS, is_template_code, templates_of
from s2sad.signatures import argument_names, position_in
from s2sad.templates.checks import NotDifferentiable

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
SHOWING = {id(each) for each in (*REPORTERS, warnings.warn_explicit, np.array2string, np.array_repr, np.array_str)}
COMPUTING_INSTRUCTIONS = ("BINARY_", "UNARY_NEG", "CALL", "FOR_ITER", "UNPACK_", "STORE_SUBSCR", "LOAD_ATTR")
GENERATED_METHODS = {"__eq__", "__lt__", "__le__", "__gt__", "__ge__", "__repr__", "__hash__", "__setattr__"}
KEEP_NO_NUMBERS = {"numpy", "scipy", *sys.stdlib_module_names}
"""The functions of these libraries compute from their arguments alone."""
CONCURRENT = {"threading", "queue", "concurrent", "multiprocessing", "asyncio"}
STEPPED: tuple[str, ...] = ("s2sad.api.operators", "s2sad.backends", "s2sad.points", "s2sad.wrappers")
STEPPED += tuple(f"s2sad.templates.{name}" for name in ("lazy", "matrices_of_maps", "operators", "rules"))
STEPPED += ("s2sad.templates.sparse_by_coordinates",)
"""These are mostly reached after the compiler has refused the user's function, and would only be refused again."""
WRITING_BY_INDEX = ("s2sad.templates.elements", "s2sad.templates.writes")
"""Left to CuPy, any of their writes to one place would win."""
FAILED = object()
THREADED = "this hands differentiated values to another thread or process, which is not recorded"
THREADED_ADVICE = "Use a plain loop here, or take the derivative inside each task."


def untouched(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Run code that is given no derivative."""
    recording = recorder.recording
    run = functools.partial(_on_device, recorder, function) if recording.writes else function
    is_watched = recording.escaped and not recording.writes
    result = watched(recorder, run, *args, **kwargs) if is_watched else run(*args, **kwargs)
    if recorder.shown:
        text.check_result(recorder, function, (*args, *kwargs.values(), getattr(function, "__self__", None)), result)
    return result


def _on_device(recorder: Recorder, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    recording = recorder.recording
    assert recording.writes
    version = recording.version_of(function)
    is_foreign = version is function and library_of(function) not in ("cupy", "cupyx")
    if recording.devices and (is_foreign or is_template_code(function)):
        args, kwargs, _ = with_host_integers(recorder, (args, kwargs, getattr(function, "__self__", None)))
    if is_foreign:
        args, kwargs = fetched(recorder, args), {name: fetched(recorder, each) for name, each in kwargs.items()}
    run = functools.partial(watched, recorder, version) if recording.escaped else version
    try:
        return recording.writes.noting(function, run)(*args, **kwargs)
    except (TypeError, NotImplementedError) as error:
        failure = error
    # CuPy lacks the function or one of its options, which a template may supply.
    is_lacking, owner = type(failure).__name__ == "NotDifferentiable", getattr(function, "__self__", None)
    if recording.devices and type(owner) is Arrays.device and function.__name__ in METHODS:
        return primitives.apply(recorder, METHODS[function.__name__], (owner, *args), kwargs)
    if is_lacking and recording.devices and templates_of(function):
        return primitives.apply(recorder, function, args, kwargs)
    if is_lacking:
        recorder.refuse(str(failure))
    raise failure


def call_opaque(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    if id(function) in SHOWING:
        return function(*text.shown(recorder, args), **kwargs)
    cached = getattr(function, "__wrapped__", None) if hasattr(function, "cache_info") else None
    if not callable(function) or not recorder.recording.reaches(args, kwargs, cached or function):
        return untouched(recorder, function, args, kwargs)
    if cached:
        recorder.refuse(KEYED, KEYED_ADVICE)
    python = getattr(function, "_implementation", None) or getattr(function, "py_func", None)
    if isinstance(python, types.FunctionType) and python.__module__ != "numpy._core.multiarray":
        return call_python(recorder, python, args, kwargs)
    recorder.refuse(f"there is no derivative rule for {name_of(function)}, which is not written in Python")


def call_python(recorder: Recorder, function: types.FunctionType, args: Arguments, kwargs: Keywords) -> Any:
    result = _call_python(recorder, function, args, kwargs)
    # An object that comes from no argument, and that something else refers to, is such as `get_settings()` gives.
    shared = type(result) not in ATOMS and sys.getrefcount(result) > _unshared()
    if shared and ATOMS.issuperset(map(type, args)) and not recorder.recording.reaches(result):
        recorder.recording.statics.add(result)
    return result


def _unshared() -> int:
    fresh = object()
    return sys.getrefcount(fresh)


def _call_python(recorder: Recorder, function: types.FunctionType, args: Arguments, kwargs: Keywords) -> Any:
    recording, library = recorder.recording, library_of(function)
    if id(function) in SHOWING or library == logging.__name__:
        return function(*text.shown(recorder, args), **kwargs)
    if is_engine(function) or is_template_code(function) or is_library(function):
        finds_one = recording.escaped and library not in KEEP_NO_NUMBERS
        writes_by_index = recording.devices and function.__module__ in WRITING_BY_INDEX
        if not (finds_one or writes_by_index or recording.reaches(*args, kwargs, function)):
            if library in CONCURRENT:
                recorder.handed_to_threads += [*args[1:], kwargs]
            return untouched(recorder, function, args, kwargs)
        if library in CONCURRENT:
            recorder.refuse(THREADED, THREADED_ADVICE)
        if function.__globals__["__name__"].startswith(STEPPED):
            return step_through(recorder, function, args, kwargs)
        if is_engine(function) and not is_template_code(function):
            recorder.refuse(f"s2sad's {function.__qualname__} cannot be differentiated", "Call it outside.")
    code = function.__code__
    outcome: pairs.Outcome | None = recorder.uncompilable.get((code.co_filename, code.co_name))
    if outcome is None or recorder.is_due(outcome):
        outcome = compile_call(recorder, function, args, kwargs)
    if isinstance(outcome, Pair):
        recorder.notes.setdefault(code, (function, None))
        if (result := run_pair(recorder, outcome, function, args, kwargs)) is not FAILED:
            return result
        return step_through(recorder, function, args, kwargs)
    if recorder.notes.get(code, (None, None))[1] is None:
        recorder.notes[code] = (function, outcome)
    return step_through(recorder, function, args, kwargs)


def compile_call(
    recorder: Recorder, function: types.FunctionType, args: Arguments, kwargs: Keywords, subject: Any = None
) -> pairs.Outcome:
    """A function that only forwards its arguments has a list of pairs for each `subject`."""
    code, recording = function.__code__, recorder.recording
    if recording.stepwise:
        return DifferentiationError("each of its operations is to be followed")
    try:
        names = argument_names(code, len(args), tuple(kwargs))
    except TypeError as error:
        return DifferentiationError(str(error))
    key, values = (code, code.co_filename, subject), (*args, *kwargs.values())
    may_postpone = subject is None and not recording.checkpoint
    signature = Signature(recording.mode, names, len(args), checkpoint=recording.checkpoint, may_postpone=may_postpone)
    if may_postpone and recorder.allowance.puts_off(function, values):
        outcome: pairs.Outcome = postponement(position_in(code, code.co_firstlineno, None))
    else:
        outcome = recording.find(key, function, signature, values)
        recorder.allowance.charge(function, outcome)
    if recorder.is_due(outcome):
        in_full = dataclasses.replace(signature, may_postpone=False, was_postponed=True)
        try:
            outcome = recording.find(key, function, in_full, values)
        except CacheMiss:
            recorder.usage.put_off_for_good()
    if isinstance(outcome, Pair) and outcome.takes_on_trust and (recorder.shown or recording.escaped):
        return DifferentiationError("it could come upon a derivative in text or in a global")
    if isinstance(outcome, DifferentiationError):
        recorder.expect_refusals(outcome)
    return outcome


def run_pair(recorder: Recorder, pair: Pair, function: types.FunctionType, args: Arguments, kwargs: Keywords) -> Any:
    """After FAILED the call is made step by step, which leaves the arguments half written as a plain call would."""
    try:
        return recorder.recording.record(pair, function, (*args, *kwargs.values())).result
    except Exception as error:
        if not pair.summary.repeatable:
            located = pair.loaded.located(error)
            if isinstance(located, DifferentiationError):
                recorder.refuse(located.reason, located.advice)
            raise located from None
    return FAILED


def step_through(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    _load_frozen_source(function)
    try:
        source = source_of(function)
    except DifferentiationError as error:
        missing = error
    else:
        recorder.recording.statics.add_globals_of(function)
        try:
            return with_recorder(function, rewritten(source, function.__code__), recorder.cell)(*args, **kwargs)
        except NotDifferentiable as error:
            recorder.refuse(str(error))
    return _without_source(recorder, function, args, kwargs, missing)


def _load_frozen_source(function: types.FunctionType) -> None:
    """Parts of the standard library, `collections.abc` among them, are built into Python under a made-up file name."""
    name = function.__code__.co_filename
    if name.startswith("<frozen") and name not in linecache.cache:
        lines = linecache.getlines(function.__globals__.get("__file__", ""))
        linecache.cache[name] = (0, None, lines, name)


def _without_source(
    recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords, missing: DifferentiationError
) -> Any:
    name = function.__name__
    generated = function.__code__.co_filename == "<string>"
    if generated and name == "__init__" and args and dataclasses.is_dataclass(args[0]):
        return _initialise_dataclass(recorder, function, args, kwargs)
    # Those of named tuples, and of SciPy's results, only move references.
    if (name == "__new__" and hasattr(args[0], "_fields")) or (name == "__init__" and _is_bunch(function)):
        return function(*args, **kwargs)
    if not recorder.recording.reaches(args, kwargs, function):
        return untouched(recorder, function, args, kwargs)
    computes = any(i.opname.startswith(COMPUTING_INSTRUCTIONS) for i in dis.get_instructions(function))
    if computes and name not in GENERATED_METHODS:
        recorder.refuse(missing.reason, missing.advice)
    return watched(recorder, function, *args, **kwargs)


def _is_bunch(function: types.FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).startswith("namedtuple_")


def _initialise_dataclass(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> None:
    """A generated __init__ has no source, and would call __post_init__ unrecorded."""
    instance, bound = args[0], inspect.signature(function).bind(*args, **kwargs)
    given = dict(bound.arguments)
    cls: Any = next(base for base in type(instance).__mro__ if vars(base).get("__init__") is function)
    store = attributes.set_plain_attribute if cls.__dataclass_params__.frozen else attributes.set_attribute
    for field in dataclasses.fields(cls):
        if field.name in given or field.default is not dataclasses.MISSING:
            store(recorder, instance, field.name, given.get(field.name, field.default))
        elif field.default_factory is not dataclasses.MISSING:
            store(recorder, instance, field.name, recorder.call(field.default_factory))
    if hasattr(cls, "__post_init__"):
        bound.apply_defaults()
        fields = {field.name for field in dataclasses.fields(cls)}
        recorder.call(instance.__post_init__, *[v for n, v in list(bound.arguments.items())[1:] if n not in fields])
