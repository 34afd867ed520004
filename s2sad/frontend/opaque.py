"""Calls that the compiler runs without understanding. They are right as long as no derivative passes through."""

from __future__ import annotations

import array
import functools
import inspect
import logging
import sys
import types
import warnings
from typing import Any

import gast
import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.frontend.context import Context
from s2sad.frontend.externals import FIXED_LIBRARIES, can_look_up, check_identity, library_of, peek
from s2sad.frontend.operands import is_static, materialise, may_vary, reachable
from s2sad.frontend.source import is_library, source_of
from s2sad.frontend.values import Conflict, Container, External, Partial, Value
from s2sad.ir.kinds import UNKNOWN, Kind
from s2sad.ir.nodes import Effect, Symbol, Var
from s2sad.ir.walk import leaves, vars_in
from s2sad.registry import Aliasing, is_template_code
from s2sad.sources import codes_in

LOG_LEVELS = ("debug", "info", "warning", "error", "critical", "log")
REPORTERS = (print, warnings.warn, *(getattr(owner, n) for owner in (logging, logging.Logger) for n in LOG_LEVELS))
"""These show a value to a person and hand nothing back."""
WRITING_NAMES = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask", "shuffle", "nditer"}
WRITING_NAMES |= {"delattr", "delitem", "eval", "exec", "iconcat", "next", "setattr", "setitem"}
WRITING_KEYWORDS = ("out", "copy", "overwrite")
WITHOUT_SIGNATURE: dict[Any, tuple[str, ...]] = {np.dot: ("a", "b", "out"), np.concatenate: ("arrays", "axis", "out")}
"""The parameters of functions that are written in C, for the versions of NumPy that do not give them."""
ITERATOR_NAMES = {"enumerate", "filter", "iter", "itertools", "map", "reversed", "zip"}
HANDS_BACK_ITEMS = (iter, sorted, filter, min, max)
NEEDS_FRAME = (eval, exec, globals, locals, vars, sys._getframe)


def name_of(function: Value) -> str:
    known = function.value if isinstance(function, External) else function
    name = peek(known, "__qualname__") or peek(known, "__name__")
    if name is None:
        return function.text if isinstance(function, External) else "a callable that is chosen at run time"
    library = library_of(known)
    return f"{library.strip('_')}.{name}" if library in FIXED_LIBRARIES - {"builtins"} else str(name)


@functools.lru_cache(maxsize=1024)
def positional_names(function: Any) -> tuple[str, ...]:
    if isinstance(function, np.ufunc):
        return ("",) * function.nin + ("out",) * (function.nout == 1)
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return WITHOUT_SIGNATURE.get(function, ())
    return tuple(p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))


def no_rule(ctx: Context, what: str) -> DifferentiationError:
    advice = "Express it with functions that `s2sad rules` lists, or keep it away from the differentiated values."
    return DifferentiationError(f"there is no derivative rule for {what}", ctx.origin.position, advice)


def read_only_call(
    ctx: Context,
    function: Any,
    args: tuple[Value, ...],
    what: str,
    kind: Kind = UNKNOWN,
    kwargs: dict[str, Value] | None = None,
) -> Var:
    """An operation that changes nothing, but whose result may be part of an argument."""
    operands = materialise(ctx, args), {key: materialise(ctx, value) for key, value in (kwargs or {}).items()}
    options = {"effect": Effect.ORDERED, "aliasing": Aliasing.SOMETIMES, "refusal": no_rule(ctx, what)}
    result: Var = ctx.emit(function, *operands, kind=kind, **options)  # type: ignore[arg-type]
    return result


def unknown_call(
    ctx: Context, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value], refusal: DifferentiationError
) -> Var:
    def lose(container: Container) -> None:
        reason = f"a {container.cls.__name__} is used after code that could not be compiled may have changed it"
        ctx.store(container.cell, Conflict(reason, ctx.origin.position, container.sites))

    containers: list[Container] = []
    callee, given, values = materialise(ctx, (function, args, tuple(kwargs.values())), keep=containers.append)
    if function is not next and any(var.kind.unknown for var in vars_in((callee, given, values))):
        containers += ctx.lent
    for container in containers:
        lose(container)
    options = dict(zip(kwargs, values, strict=True))
    result: Var = ctx.emit(callee, given, options, kind=UNKNOWN, effect=Effect.ANYTHING, refusal=refusal)
    return result


def opaque_call(
    ctx: Context,
    function: Value,
    args: tuple[Value, ...],
    kwargs: dict[str, Value],
    refusal: DifferentiationError | None = None,
) -> Value:
    known = function.value if isinstance(function, External) else function
    if any(known is special for special in NEEDS_FRAME):
        ctx.refuse(f"{name_of(known)} depends on the frame that it is called from")
    if known is id and not all(isinstance(arg, Var | External) or is_static(arg) for arg in args):
        ctx.refuse("compiled code keeps no identity for this object")
    if ctx.oracle and isinstance(known, type) and issubclass(known, BaseException):
        numbers = [var for var in reachable((args, kwargs)) if var.kind.numeric or var.kind.sequence]
        if may_vary(ctx, numbers):
            ctx.refuse("this puts a derivative in an exception, which the caller may catch")
    refusal = refusal or no_rule(ctx, name_of(function))
    reports = _reports(known, kwargs)
    harmless = reports or _only_reads(known, args, kwargs)
    if isinstance(function, External):
        if harmless:
            check_identity(ctx, function.text, known)
        if function.text.endswith(".__func__") and args and isinstance(args[0], External):
            function, args = External(known, function.text.removesuffix(".__func__")), args[1:]
    if not harmless:
        ctx.makers[result := unknown_call(ctx, function, args, kwargs, refusal)] = known
        return result
    if any(known is mover for mover in HANDS_BACK_ITEMS):
        _lend_items(ctx, args)
    result = read_only_call(ctx, materialise(ctx, function), args, "", kwargs=kwargs)
    op = result.op
    assert op
    op.refusal, op.observable = refusal, reports or _has_state(known)
    if reports:
        op.targets, op.refusal = (), None
    return None if reports else result


def may_be_iterator(ctx: Context, value: Value) -> bool:
    """A guess, which spares a refusal at run time, when it would be too late for the general path."""
    maker = ctx.makers.get(value) if isinstance(value, Var) else None
    if isinstance(maker, type):
        return hasattr(maker, "__next__")
    if not isinstance(maker, types.FunctionType):
        return str(peek(maker, "__qualname__")).startswith(("chain.", "tee"))
    if is_library(maker):
        return inspect.isgeneratorfunction(maker)
    codes = codes_in(maker.__code__)
    return any(code.co_flags & inspect.CO_GENERATOR or ITERATOR_NAMES.intersection(code.co_names) for code in codes)


def is_no_number(ctx: Context, value: Value) -> bool:
    maker = ctx.makers.get(value) if isinstance(value, Var) else None
    return isinstance(maker, type) and library_of(maker) not in ("numpy", "cupy", "builtins")


def _lend_items(ctx: Context, args: tuple[Value, ...]) -> None:
    """The call gets copies of the containers inside its arguments, so a change to either would miss the other."""
    inside: list[Container] = []
    ctx.isolated(lambda: materialise(ctx, args, keep=inside.append))
    for container in inside:
        if not any(container is arg for arg in args):
            container.copied = True
            ctx.lent.append(container)


def _has_state(function: Any) -> bool:
    words = f"{peek(function, '__module__', '')} {type(peek(function, '__self__'))} {name_of(function)}"
    return any(word in words for word in ("random", "rvs", "time", "save", "open", "input"))


def _reports(function: object, kwargs: dict[str, Value]) -> bool:
    file = kwargs.get("file")
    to_terminal = file is None or (isinstance(file, External) and file.text.endswith((".stdout", ".stderr")))
    return to_terminal and any(function is reporter for reporter in REPORTERS)


def _only_reads(function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> bool:
    if isinstance(function, type) and issubclass(function, BaseException):
        return True
    if isinstance(function, Var | Symbol):
        return False
    owner = peek(function, "__self__")
    draws = isinstance(owner, np.random.Generator | np.random.RandomState)
    if not (draws or is_template_code(function) or library_of(function) in {*FIXED_LIBRARIES, "time"}):
        return False
    if args and isinstance(args[0], External) and _changes_its_object(function):
        return False
    given = list(leaves((args, kwargs)))
    names = positional_names(function)[: len(args)] if len(args) > 1 and can_look_up(function) else ()
    return not (
        peek(function, "__name__", "") in WRITING_NAMES
        or any(key.startswith(WRITING_KEYWORDS) for key in (*names, *kwargs))
        or (isinstance(function, np.ufunc) and len(args) > function.nin)
        or any(isinstance(leaf, Partial) or (isinstance(leaf, External) and _is_open(leaf.value)) for leaf in given)
    )


def _changes_its_object(method: Any) -> bool:
    """Whether a library's method assigns to an attribute, or gives nothing and so is called for its effect."""
    if not isinstance(method, types.FunctionType) or "." not in method.__code__.co_qualname or is_template_code(method):
        return False
    try:
        definition = source_of(method).node
    except DifferentiationError:
        return True
    nodes, first = [*gast.walk(definition)], method.__code__.co_varnames[:1]
    stored = (node.value for node in nodes if isinstance(node, gast.Attribute) and isinstance(node.ctx, gast.Store))
    gives = isinstance(definition, gast.Lambda) or any(isinstance(node, gast.Return) and node.value for node in nodes)
    return not gives or any(getattr(owner, "id", None) in first for owner in stored)


def _is_open(thing: Any) -> bool:
    """Whether a function that is given this could run it, use it up, or give back a view of its memory."""
    if type(thing) is np.ndarray and thing.dtype.kind in "SUMm":
        return False
    lends = isinstance(thing, array.array | bytearray | memoryview) or hasattr(type(thing), "__array__")
    return lends or callable(thing) or hasattr(type(thing), "__next__")
