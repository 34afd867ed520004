"""Built-in functions that spell an operator, or that call one special method."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.general import attributes, cursors, functions, iteration, operators, subscripts
from s2sad.general.device_scalars import fetched
from s2sad.general.members import MISSING, in_python
from s2sad.general.objects import PLAIN
from s2sad.general.recorder import Recorder
from s2sad.general.standins import backwards

GETTERS = (operator.itemgetter, operator.attrgetter, operator.methodcaller)


def call_getter(recorder: Recorder, getter: Any, value: Any) -> Any:
    maker, given = getter.__reduce__()[:2]
    if isinstance(getter, operator.methodcaller):
        name, *rest = maker.args + given if isinstance(maker, functools.partial) else given
        return recorder.call(attributes.attribute(recorder, value, name), *rest, **getattr(maker, "keywords", {}))
    read = subscripts.item if isinstance(getter, operator.itemgetter) else _dotted
    found = tuple(read(recorder, value, key) for key in given)
    return found if len(found) > 1 else found[0]


def _dotted(recorder: Recorder, value: Any, path: str) -> Any:
    return functools.reduce(functools.partial(attributes.attribute, recorder), path.split("."), value)


def _getattr(recorder: Recorder, value: Any, name: str, *default: Any) -> Any:
    try:
        return attributes.attribute(recorder, value, name)
    except AttributeError:
        if not default:
            raise
    return default[0]


def _hasattr(recorder: Recorder, value: Any, name: str) -> bool:
    if type(value) in PLAIN:
        return hasattr(recorder.recording.lookalike(value), name)
    return _getattr(recorder, value, name, MISSING) is not MISSING


def _next(recorder: Recorder, iterator: Any, *default: Any) -> Any:
    try:
        return iteration.following(recorder, iterator)
    except StopIteration:
        if not default:
            raise
    return default[0]


def _reversed(recorder: Recorder, sequence: Any) -> Any:
    if method := in_python(sequence, "__reversed__"):
        return recorder.call(method, sequence)
    plain = reversed(sequence)
    return plain if hasattr(sequence, "__reversed__") else functions.step_through(recorder, backwards, (sequence,), {})


def _evaluate(function: Any, recorder: Recorder, code: Any, *namespaces: Any) -> Any:
    if not namespaces or recorder.recording.reaches([list(each.values()) for each in namespaces if each]):
        recorder.refuse(f"{function.__name__} runs code that has no source", "Write that code as a function.")
    return functions.untouched(recorder, function, (code, *namespaces), {})


def _power(recorder: Recorder, base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return operators.binary(recorder, "pow", base, exp)
    return functions.call_opaque(recorder, pow, (base, exp, mod), {})


def _through_method(function: Any, name: str) -> Callable[..., Any]:
    """For plain numbers, these give integers or steps, which have no derivative."""

    def call(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
        method = args and type(args[0]) not in PLAIN and in_python(args[0], name)
        if method:
            return recorder.call(method, *args, **kwargs)
        if recorder.recording.devices and function is not len:
            recorder.recording.looks_at(args)
            args = fetched(recorder, args)
        return function(*args, **kwargs)

    return call


def _operator(protocol: Callable[..., Any], name: str) -> Callable[..., Any]:
    return lambda recorder, *operands: protocol(recorder, name, *operands)


def _operators() -> dict[Any, Callable[..., Any]]:
    table = {getattr(operator, name): _operator(operators.compare, name) for name in operators.MIRRORED}
    for name, function in operators.FUNCTIONS.items():
        is_unary = name in ("neg", "pos", "abs", "invert")
        table[function] = _operator(operators.unary if is_unary else operators.binary, name)
        if in_place := getattr(operator, f"i{name.strip('_')}", None):
            table[in_place] = _operator(operators.in_place, name)
    return table


SPECIAL: dict[Any, Callable[..., Any]] = {
    **_operators(),
    **{f: _through_method(f, f"__{f.__name__}__") for f in (len, round, int, math.floor, math.ceil, math.trunc)},
    operator.abs: _operator(operators.unary, "abs"),
    operator.contains: operators.contains,
    operator.truth: operators.truth,
    operator.not_: lambda recorder, value: not operators.truth(recorder, value),
    bool: lambda recorder, value=False: operators.truth(recorder, value),
    pow: _power,
    operator.getitem: subscripts.item,
    operator.setitem: subscripts.set_item,
    operator.delitem: subscripts.delete_item,
    getattr: _getattr,
    hasattr: _hasattr,
    setattr: attributes.set_attribute,
    delattr: attributes.delete_attribute,
    next: _next,
    reversed: _reversed,
    np.nditer: cursors.start,
    eval: functools.partial(_evaluate, eval),
    exec: functools.partial(_evaluate, exec),
}
"""Each gets the recorder, and then the call's arguments."""
