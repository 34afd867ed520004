"""From the arguments of a NumPy function to those of CuPy's, which has fewer, names some anew, and converts none."""

import functools
import inspect
from typing import Any

import numpy

from s2sad.cuda.runtime.transfers import (
    HOST_SCALARS,
    NotDifferentiable,
    as_operand,
    holds_any,
    on_device,
    plain_integers,
)

ARRAY_PARAMETERS = {"a", "b", "c", "m", "p", "v", "x", "y", "z", "A", "a1", "a2", "x1", "x2", "ar", "ar1", "ar2", "arr"}
ARRAY_PARAMETERS |= {"ary", "array", "val", "values", "condition", "indices", "weights", "xp", "fp", "element", "keys"}
ARRAY_PARAMETERS |= {"test_elements", "prototype", "input", "in1", "in2", "mask", "sorter", "prepend", "append"}
SEQUENCE_PARAMETERS = {"arrays", "tup", "arys", "operands", "xi", "args"}
INTEGER_PARAMETERS = {"shape", "axis", "axes", "shift", "n", "k", "N", "M", "reps", "kth", "num", "source", "offset"}
INTEGER_PARAMETERS |= {"destination", "indices_or_sections", "new_shape", "strides", "start_or_stop", "stop", "step"}
WITHOUT_EFFECT = {"subok", "stable", "like", "check_finite", "device", "workers", "sorted"}
"""Hints on how to compute."""
TAKES_SCALARS = {"where": {"x", "y"}, "logspace": {"stop"}}
"""Python's numbers must stay weak in these."""
TAKES_ARRAYS = {"leslie": {"f", "s"}}
"""Elsewhere these names mean something else."""


def _converted(function: str, name: str, value: Any) -> Any:
    if name in TAKES_SCALARS.get(function, ()) or name in TAKES_ARRAYS.get(function, ()):
        return as_operand(value)
    if name in INTEGER_PARAMETERS:
        return plain_integers(value)
    if name in ARRAY_PARAMETERS and isinstance(value, HOST_SCALARS):
        return on_device(value)
    if name in SEQUENCE_PARAMETERS and isinstance(value, list | tuple):
        if function == "einsum" and not isinstance(value[0], str):
            return [part if isinstance(part, list) else on_device(part) for part in value]
        return [part if isinstance(part, str) else on_device(part) for part in value]
    if name == "out" and holds_any(value, numpy.ndarray):
        raise NotDifferentiable("this writes numbers from a GPU into a NumPy array")
    return as_operand(value) if name in ARRAY_PARAMETERS or isinstance(value, numpy.ndarray) else value


@functools.cache
def _signature(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


@functools.cache
def _names_in_cupy(host: Any, device: Any) -> dict[str, str | None]:
    """CuPy's name for each of NumPy's parameters. One that only CuPy has, in the same position, is a renaming."""
    ours, theirs = (list(found.parameters) if (found := _signature(each)) else [] for each in (host, device))
    renamed = {a: b for a, b in zip(ours, theirs, strict=False) if b not in ours and ours.index(a) < 2}
    takes_any = not theirs or "kwargs" in theirs
    return {name: name if name in theirs or takes_any else renamed.get(name) for name in ours}


def translated(name: str, host: Any, device: Any, args: Any, kwargs: Any) -> tuple[list[Any], dict[str, Any]]:
    signature, theirs = _signature(host), _signature(device)
    of_ufunc = isinstance(host, numpy.ufunc) or isinstance(getattr(host, "__self__", 0), numpy.ufunc)
    if signature is None or of_ufunc:
        # In older versions of NumPy the functions written in C have none, so CuPy's tells what an argument is.
        known = [] if of_ufunc or not theirs else theirs.parameters.values()
        keys = [each.name for each in known if each.kind <= each.POSITIONAL_OR_KEYWORD][: len(args)]
        given = [*map(functools.partial(_converted, name), keys, args), *map(as_operand, args[len(keys) :])]
        return given, {key: _converted(name, key, value) for key, value in kwargs.items()}
    names = _names_in_cupy(host, device)
    order = list(theirs.parameters) if theirs else list(signature.parameters)
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for key, value in signature.bind(*args, **kwargs).arguments.items():
        parameter, value, their_name = signature.parameters[key], _converted(name, key, value), names[key]
        is_next = order[len(positional) : len(positional) + 1] in ([their_name], ["args"])
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += value
        elif parameter.kind is parameter.VAR_KEYWORD:
            named |= value
        elif their_name and is_next and key not in kwargs:
            positional.append(value)
        elif their_name:
            named[their_name] = value
        elif key not in WITHOUT_EFFECT and value is not parameter.default:
            raise NotDifferentiable(f"CuPy's {name} has no argument {key!r}")
    return positional, named
