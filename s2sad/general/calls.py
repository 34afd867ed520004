"""Recording a call. A Python function is compiled if it can be, and otherwise runs rewritten."""

from __future__ import annotations

import dataclasses
import dis
import functools
import inspect
import logging
import operator
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.frontend.externals import library_of
from s2sad.frontend.opaque import REPORTERS, name_of
from s2sad.frontend.source import is_engine, is_library, source_of
from s2sad.general import movers, pairs, primitives, protocols, text
from s2sad.general.pairs import Pair, Signature
from s2sad.general.recorder import Recorder
from s2sad.general.rewriting import OPERATORS, is_rewritten, rewritten, with_recorder
from s2sad.general.standins import STANDINS, backwards, nested_lists
from s2sad.general.tracking import SCALARS
from s2sad.ir.kinds import is_number
from s2sad.registry import METHODS, RECORDED, is_template_code, load_scipy_templates, templates_of
from s2sad.signatures import argument_names
from s2sad.templates.checks import NotDifferentiable

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
BUILTIN_METHODS = (types.BuiltinMethodType, types.MethodWrapperType)
UNBOUND_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
VIEW_METHODS = {"reshape", "ravel", "transpose", "squeeze", "swapaxes", "view", "diagonal", "__array__"}
LOOKING_METHODS = {"is_integer", "setflags", "__len__", "__array_namespace__", "__bool__", "__eq__", "__hash__"}
LOOKING_METHODS |= {"__lt__", "__le__", "__gt__", "__ge__", "__ne__", "__int__", "__round__", "__array_finalize__"}
SHOWING_METHODS = {"__repr__", "__str__", "__format__"}
SHOWING = (*REPORTERS, warnings.warn_explicit, np.array2string, np.array_repr, np.array_str)
COMPUTING_INSTRUCTIONS = ("BINARY_", "UNARY_NEG", "CALL", "FOR_ITER", "UNPACK_", "STORE_SUBSCR", "LOAD_ATTR")
SPECIAL: dict[Any, Callable[..., Any]] = {}
"""Callables with a treatment of their own. Each gets the recorder, and then the call's arguments."""


def call(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    cls = type(function)
    if cls is types.FunctionType and is_rewritten(function.__code__):
        own = any(cell is recorder.cell for cell in function.__closure__)
        return (function if own else with_recorder(function, function.__code__, recorder.cell))(*args, **kwargs)
    known = cls.__hash__ is not None and (cls is not types.MethodType or _is_hashable(function))
    if known and function in SPECIAL:
        return SPECIAL[function](recorder, *args, **kwargs)
    if known and function in STANDINS:
        return step_through(recorder, STANDINS[function], args, kwargs)
    if movers.is_mover(function):
        return movers.run_mover(recorder, function, args, kwargs)
    if cls is not types.FunctionType or function.__module__ not in _loaded_for:
        _load_templates_for(function)
    if known and function in RECORDED and recorder.recording.reaches(args, kwargs):
        return RECORDED[function](recorder, *args, **kwargs)
    if templates_of(function):
        if not kwargs and args and all(type(arg) in protocols.NUMBERS for arg in args) and _has_one_result(function):
            return primitives.on_scalars(recorder, function, args)
        if recorder.recording.reaches(args, kwargs, getattr(function, "__self__", None)):
            return primitives.apply(recorder, function, args, kwargs)
        return _untouched(recorder, function, args, kwargs)
    if cls is types.FunctionType:
        return _call_python(recorder, function, args, kwargs)
    if cls is types.MethodType and type(function.__func__) is types.FunctionType:
        return call(recorder, function.__func__, (function.__self__, *args), kwargs)
    if isinstance(function, functools.partial):
        return call(recorder, function.func, (*function.args, *args), function.keywords | kwargs)
    if method := protocols.in_python(function, "__call__"):
        return call(recorder, method, (function, *args), kwargs)
    if isinstance(function, type):
        return instantiate(recorder, function, *args, **kwargs)
    if cls in UNBOUND_METHODS and args:
        return call(recorder, function.__get__(args[0]), args[1:], kwargs)
    if cls in BUILTIN_METHODS and not isinstance(function.__self__, types.ModuleType | types.NoneType | np.ufunc):
        return _call_builtin_method(recorder, function, args, kwargs)
    return _call_opaque(recorder, function, args, kwargs)


_loaded_for: set[str] = set()


def _load_templates_for(function: Any) -> None:
    if library_of(function) == "scipy":
        load_scipy_templates()
        _loaded_for.add(getattr(function, "__module__", ""))


def _is_hashable(method: types.MethodType) -> bool:
    return type(method.__func__).__hash__ is not None


def _has_one_result(function: Any) -> bool:
    return isinstance(function, np.ufunc | types.BuiltinFunctionType) and getattr(function, "nout", 1) == 1


def _untouched(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    result = function(*args, **kwargs)
    if recorder.shown:
        text.check_result(recorder, function, (*args, getattr(function, "__self__", None)), result)
    return result


def _call_opaque(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    if isinstance(function, operator.itemgetter | operator.attrgetter):
        read = protocols.item if isinstance(function, operator.itemgetter) else _dotted
        found = tuple(read(recorder, args[0], key) for key in function.__reduce__()[1])
        return found if len(found) > 1 else found[0]
    if isinstance(function, operator.methodcaller):
        maker, given = function.__reduce__()[:2]
        name, *rest = (*getattr(maker, "args", ()), *given)
        return call(recorder, protocols.attribute(recorder, args[0], name), tuple(rest), getattr(maker, "keywords", {}))
    if any(function is showing for showing in SHOWING):
        text.shown(recorder, args)
        return function(*args, **kwargs)
    cached = getattr(function, "__wrapped__", None) if hasattr(function, "cache_info") else None
    if not recorder.recording.reaches(args, kwargs, cached or function):
        return _untouched(recorder, function, args, kwargs)
    if cached:
        recorder.refuse(protocols.KEYED, protocols.KEYED_ADVICE)
    python = getattr(function, "_implementation", None) or getattr(function, "py_func", None)
    if isinstance(python, types.FunctionType) and python.__module__ != "numpy._core.multiarray":
        return _call_python(recorder, python, args, kwargs)
    recorder.refuse(f"there is no derivative rule for {name_of(function)}, which is not written in Python")


def _dotted(recorder: Recorder, value: Any, path: str) -> Any:
    return functools.reduce(functools.partial(protocols.attribute, recorder), path.split("."), value)


def _call_builtin_method(recorder: Recorder, method: Any, args: Arguments, kwargs: Keywords) -> Any:
    receiver, name = method.__self__, method.__name__
    if isinstance(receiver, np.ndarray | np.generic | float | complex):
        if recorder.recording.reaches(receiver, args, kwargs):
            return _call_numeric_method(recorder, method, args, kwargs)
    elif name in ("__setattr__", "__getattribute__"):
        access = protocols.set_plain_attribute if name == "__setattr__" else protocols.plain_attribute
        return access(recorder, receiver, *args, *([lambda _, *rest: method(*rest)] if args[1:] else []))
    elif name == "__call__":
        is_class = isinstance(receiver, type)
        return instantiate(recorder, receiver, *args, **kwargs) if is_class else call(recorder, receiver, args, kwargs)
    elif movers.moves_only(receiver, name):
        return movers.run_method(recorder, method, args, kwargs)
    elif isinstance(receiver, np.flatiter) and name == "copy":
        return recorder.call(receiver.base.flatten)
    return _call_opaque(recorder, method, args, kwargs)


def _call_numeric_method(recorder: Recorder, method: Any, args: Arguments, kwargs: Keywords) -> Any:
    receiver, name = method.__self__, method.__name__
    if name in LOOKING_METHODS or name in SHOWING_METHODS:
        text.shown(recorder, receiver if name in SHOWING_METHODS else None)
        return method(*args, **kwargs)
    if name in VIEW_METHODS and primitives.as_view(recorder, view := method(*args, **kwargs), receiver):
        return view
    if name == "tolist" and is_number(receiver):
        return step_through(recorder, nested_lists, (receiver,), {})
    if name in ("__copy__", "__deepcopy__"):
        return recorder.call(np.copy, receiver) if isinstance(receiver, np.ndarray) else receiver
    special = {"__getitem__": protocols.array_item, "__setitem__": protocols.set_array_item}.get(name)
    if special:
        return special(recorder, receiver, *args)
    stem = name.strip("_")
    plain = {"__array__": np.array, "__float__": float, "__abs__": abs, "__iter__": iter}.get(name)
    plain = plain or (getattr(operator, stem, None) if name.startswith("__") else METHODS.get(name))
    if plain and type(receiver) in {*SCALARS, np.ndarray, np.memmap}:
        is_method = plain is METHODS.get(name)
        return (
            primitives.apply(recorder, plain, (receiver, *args), kwargs)
            if is_method
            else recorder.call(plain, receiver, *args)
        )
    if name.startswith("__r") and hasattr(operator, stem[1:]):
        return recorder.call(getattr(operator, stem[1:]), args[0], receiver)
    recorder.refuse(f"there is no derivative rule for {type(receiver).__name__}.{name}")


def instantiate(recorder: Recorder, cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What `type.__call__` does."""
    hooks = (cls.__new__, cls.__init__)
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and cls.__new__.__code__.co_filename == "<string>":
        return cls(*args, **kwargs)
    if not any(type(hook) is types.FunctionType for hook in hooks):
        if issubclass(cls, movers.CONTAINERS):
            return cls(
                *(protocols.iterable(recorder, arg) if isinstance(arg, np.ndarray) else arg for arg in args), **kwargs
            )
        return _call_opaque(recorder, cls, args, kwargs)
    plain = type(cls.__new__) is not types.FunctionType and not issubclass(cls, float | complex | np.ndarray | tuple)
    instance = cls.__new__(cls, *args, **kwargs) if plain else call(recorder, cls.__new__, (cls, *args), kwargs)
    if isinstance(instance, cls) and protocols.in_python(instance, "__init__"):
        call(recorder, type(instance).__init__, (instance, *args), kwargs)
    elif isinstance(instance, cls):
        instance.__init__(*args, **kwargs)
    return instance


def _call_python(recorder: Recorder, function: types.FunctionType, args: Arguments, kwargs: Keywords) -> Any:
    if any(function is showing for showing in SHOWING) or function.__module__ == logging.__name__:
        text.shown(recorder, args)
        return function(*args, **kwargs)
    sees_globals = recorder.everything_tainted or id(function.__globals__) in recorder.tainted_globals
    apart = is_engine(function) or ((is_library(function) or is_template_code(function)) and not sees_globals)
    if apart and not recorder.recording.reaches(args, kwargs, function):
        return _untouched(recorder, function, args, kwargs)
    if is_engine(function):
        recorder.refuse("a derivative of a derivative is not supported yet", "Differentiate only the outer function.")
    code = function.__code__
    outcome = recorder.uncompilable.get((code.co_filename, code.co_name)) or _compile(recorder, function, args, kwargs)
    if isinstance(outcome, Pair):
        recorder.notes.setdefault(code, (function, None))
        try:
            return recorder.recording.run(outcome, function, (*args, *kwargs.values()))
        except Exception as error:
            # Run again step by step, which leaves the arguments half written as a plain call would.
            if not outcome.summary.repeatable:
                raise outcome.loaded.located(error) from None
            return step_through(recorder, function, args, kwargs)
    if recorder.notes.get(code, (None, None))[1] is None:
        recorder.notes[code] = (function, outcome)
    return step_through(recorder, function, args, kwargs)


def _compile(recorder: Recorder, function: types.FunctionType, args: Arguments, kwargs: Keywords) -> pairs.Outcome:
    code, recording = function.__code__, recorder.recording
    try:
        signature = Signature(recording.mode, argument_names(code, len(args), tuple(kwargs)), len(args))
    except TypeError as error:
        return DifferentiationError(str(error))
    outcome = pairs.find((code, code.co_filename), function, signature, (*args, *kwargs.values()), recording)
    if isinstance(outcome, DifferentiationError):
        recorder.expect_refusals(outcome)
    return outcome


def step_through(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> Any:
    code = function.__code__
    try:
        source = source_of(function)
    except DifferentiationError as missing:
        return _without_source(recorder, function, args, kwargs, missing)
    if _stores_globals(code):
        recorder.tainted_globals.add(id(function.__globals__))
    try:
        return with_recorder(function, rewritten(source, code), recorder.cell)(*args, **kwargs)
    except NotDifferentiable as error:
        recorder.refuse(str(error))


@functools.cache
def _stores_globals(code: types.CodeType) -> bool:
    inner = any(_stores_globals(each) for each in code.co_consts if inspect.iscode(each))
    return inner or dis.opmap["STORE_GLOBAL"] in code.co_code[::2]


def _without_source(
    recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords, missing: DifferentiationError
) -> Any:
    if function.__name__ == "__init__" and args and dataclasses.is_dataclass(args[0]):
        return _initialise_dataclass(recorder, function, args, kwargs)
    if function.__name__ == "__new__" and hasattr(args[0], "_fields"):
        return function(*args, **kwargs)
    computes = any(i.opname.startswith(COMPUTING_INSTRUCTIONS) for i in dis.get_instructions(function))
    compares = function.__name__ in ("__eq__", "__repr__", "__setattr__", "__hash__", "__lt__")
    if computes and not compares and recorder.recording.reaches(args, kwargs, function):
        recorder.refuse(missing.reason, missing.advice)
    return _untouched(recorder, function, args, kwargs)


def _initialise_dataclass(recorder: Recorder, function: Any, args: Arguments, kwargs: Keywords) -> None:
    """A generated __init__ has no source, and would call __post_init__ unrecorded."""
    instance, bound = args[0], inspect.signature(function).bind(*args, **kwargs)
    given, cls = dict(bound.arguments), next(c for c in type(instance).__mro__ if vars(c).get("__init__") is function)
    for field in dataclasses.fields(cls):
        if field.name in given or field.default is not dataclasses.MISSING:
            value = given.get(field.name, field.default)
        elif field.default_factory is not dataclasses.MISSING:
            value = recorder.call(field.default_factory)
        else:
            continue
        store = protocols.set_plain_attribute if cls.__dataclass_params__.frozen else protocols.set_attribute  # type: ignore[attr-defined]
        store(recorder, instance, field.name, value)
    if hasattr(cls, "__post_init__"):
        bound.apply_defaults()
        fields = {field.name for field in dataclasses.fields(cls)}
        recorder.call(instance.__post_init__, *[v for n, v in list(bound.arguments.items())[1:] if n not in fields])


def _getattr(recorder: Recorder, value: Any, name: str, *default: Any) -> Any:
    try:
        return protocols.attribute(recorder, value, name)
    except AttributeError:
        if not default:
            raise
    return default[0]


def _hasattr(recorder: Recorder, value: Any, name: str) -> bool:
    if type(value) in protocols.PLAIN:
        return hasattr(value, name)
    return _getattr(recorder, value, name, protocols.MISSING) is not protocols.MISSING


def _next(recorder: Recorder, iterator: Any, *default: Any) -> Any:
    method = protocols.in_python(iterator, "__next__")
    if not method:
        return next(iterator, *default)
    try:
        return recorder.call(method, iterator)
    except StopIteration:
        if not default:
            raise
    return default[0]


def _reversed(recorder: Recorder, sequence: Any) -> Any:
    if method := protocols.in_python(sequence, "__reversed__"):
        return recorder.call(method, sequence)
    return (
        reversed(sequence) if hasattr(sequence, "__reversed__") else step_through(recorder, backwards, (sequence,), {})
    )


def _evaluate(function: Any, recorder: Recorder, code: Any, *namespaces: Any) -> Any:
    if not namespaces or recorder.recording.reaches([list(each.values()) for each in namespaces if each]):
        recorder.refuse(f"{function.__name__} runs code that has no source", "Write that code as a function.")
    return _untouched(recorder, function, (code, *namespaces), {})


def _operator(protocol: Callable[..., Any], name: str) -> Callable[..., Any]:
    return lambda recorder, *operands: protocol(recorder, name, *operands)


def _power(recorder: Recorder, base: Any, exp: Any, mod: Any = None) -> Any:
    return protocols.binary(recorder, "pow", base, exp) if mod is None else pow(base, exp, mod)


for _name in OPERATORS.values():
    SPECIAL[getattr(operator, _name)] = _operator(
        protocols.unary if _name in ("neg", "pos") else protocols.binary, _name
    )
    if _in_place := getattr(operator, f"i{_name.strip('_')}", None):
        SPECIAL[_in_place] = _operator(protocols.in_place, _name)
SPECIAL |= {
    **dict.fromkeys((abs, operator.abs), _operator(protocols.unary, "abs")),
    divmod: _operator(protocols.binary, "divmod"),
    pow: _power,
    operator.getitem: protocols.item,
    operator.setitem: protocols.set_item,
    getattr: _getattr,
    hasattr: _hasattr,
    setattr: protocols.set_attribute,
    next: _next,
    reversed: _reversed,
    max: lambda recorder, *args, **kwargs: movers.extreme(recorder, max, *args, **kwargs),
    min: lambda recorder, *args, **kwargs: movers.extreme(recorder, min, *args, **kwargs),
    eval: functools.partial(_evaluate, eval),
    exec: functools.partial(_evaluate, exec),
}
