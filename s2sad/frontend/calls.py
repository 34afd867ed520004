"""Calls: each is run at compile time, matched to a template, inlined, or left opaque."""

from __future__ import annotations

import contextlib
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.context import Context, NeedsUnrolling, Restart, TooLarge
from s2sad.frontend.externals import (
    can_look_up,
    check,
    check_identity,
    guard,
    has_template,
    library_of,
    lift,
    reach,
    root,
)
from s2sad.frontend.instances import can_construct, construct, is_template_class, special_method
from s2sad.frontend.intrinsics import INTRINSICS
from s2sad.frontend.jumps import RESULT
from s2sad.frontend.opaque import name_of, opaque_call
from s2sad.frontend.operands import class_of, is_static, may_vary, new_dict, opened, reachable, setting, shown_by
from s2sad.frontend.placement import arrays_by_place
from s2sad.frontend.primitives import HELPER, apply, apply_template
from s2sad.frontend.scopes import definition
from s2sad.frontend.sealing import is_for_device
from s2sad.frontend.source import Node, is_engine, is_library, source_of, title_of
from s2sad.frontend.subroutines import call_subroutine
from s2sad.frontend.twins import host_twin, is_sparse_code
from s2sad.frontend.values import UNBOUND, Closure, External, Frame, Home, Intrinsic, Partial, Value, View, Walk
from s2sad.ir.nodes import Phase, Var
from s2sad.ir.walk import map_leaves
from s2sad.registry import HELPERS, RECORDED, STRUCTURAL, is_template_code
from s2sad.templates import sequences, syntax
from s2sad.wrappers import LinearMap

DEEPEST_CALLS = 150
DEEPEST_RECURSION = 16
MOST_INLINED_OPERATIONS = 10_000
MOST_INLININGS = 8
LISTING = (sorted, set, frozenset)
"""These are not compiled, and use up an iterator at once."""


def call(ctx: Context, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    if isinstance(function, Partial):
        return call(ctx, function.function, (*function.args, *args), {**function.kwargs, **kwargs})
    if isinstance(function, Intrinsic):
        return _run_intrinsic(ctx, function.run, args, kwargs)
    if isinstance(function, Closure):
        defaults = function.defaults.__getitem__
        return _inline(ctx, function.node, function.frame.home, function.frame, defaults, args, kwargs)
    if isinstance(function, External) and _is_own(function.value):
        check_identity(ctx, function.text, function.value)
        function = function.value
    if isinstance(function, External) and (twin := _twin(ctx, function.value, args)):
        check_identity(ctx, function.text, function.value)
        function = twin
    elif isinstance(function, type) and (twin := _twin(ctx, function, args)):
        function = twin
    if can_look_up(function) and function in INTRINSICS:
        result = _run_intrinsic(ctx, INTRINSICS[function], (ctx, *args), kwargs)
        if result is not NotImplemented:
            return result
    if args and isinstance(args[0], Walk) and any(function is each for each in LISTING):
        args = (ctx.call(list, args[0]), *args[1:])
    if has_template(function) and not _is_inlined_helper(function, args, kwargs):
        if library_of(function) not in ("numpy", "scipy") or function is np.fromiter:
            args = tuple(shown_by(ctx, arg) if isinstance(arg, View) else arg for arg in args)
        elif any(isinstance(arg, View | Walk) for arg in args):
            ctx.refuse(f"{name_of(function)} does not look inside an iterator or a view of a dict", "Make a list.")
        return apply(ctx, function, args, kwargs)
    if can_look_up(function) and function in STRUCTURAL:
        return _run_structural(ctx, function, args, kwargs)
    if function is sequences.extend and isinstance(args[-1], Walk) and args[-1].lazy:
        function = syntax.extend_lazily
    if is_template_code(function):
        if function in HELPERS and not _is_inlined_helper(function, args, kwargs):
            return apply_template(ctx, function, HELPER, args, kwargs)
        return inline_function(ctx, function, None, args, kwargs)
    if class_of(function) is LinearMap:
        ctx.refuse("this calls a pushforward or a pullback that was made outside the differentiated function")
    if not isinstance(function, type) and (method := special_method(ctx, function, "__call__")):
        return call(ctx, method, args, kwargs)
    if ctx.origin.phase is not Phase.PRIMAL and is_static(function) and not isinstance(function, type):
        return _call_in_rule(ctx, function, args, kwargs)
    return _call_python(ctx, function, args, kwargs)


def _is_inlined_helper(function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> bool:
    if not HELPERS.get(function):
        return False
    return all(var.kind.ndim is not None or not var.kind.numeric for var in reachable((args, kwargs)))


def _twin(ctx: Context, function: Any, args: tuple[Value, ...]) -> Any:
    """A function on host arrays may use the GPU for work that has no derivative. That is left as it is."""
    twin = host_twin(function, len(args))
    on_host = (
        twin
        and not ctx.for_device
        and (arrays_by_place(ctx.assumptions.guards)[0] or (ctx.oracle and not ctx.oracle.on_device))
    )
    return None if on_host else twin


def _needs_cupys_matrices(ctx: Context, function: Any, args: tuple[Value, ...]) -> bool:
    """Only the general path makes those. That an array is not sparse is known here."""
    if not is_sparse_code(function) or (function.__name__ == "issparse" and not any(map(_is_object, args))):
        return False
    return library_of(function) == "cupyx" or is_for_device(ctx)


def _is_object(value: Value) -> bool:
    return isinstance(value, External) or (isinstance(value, Var) and value.kind.unknown)


def _call_in_rule(ctx: Context, function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    """What a user's template calls is taken to be pure."""
    if isinstance(function, types.FunctionType) and not is_library(function):
        with contextlib.suppress(DifferentiationError):
            return ctx.attempt(lambda: inline_function(ctx, function, None, args, kwargs))
    return apply_template(ctx, function, HELPER, args, kwargs)


def _is_own(thing: object) -> bool:
    if isinstance(thing, type):
        return is_template_class(thing)
    return (
        isinstance(thing, types.FunctionType)
        and not thing.__closure__
        and (is_template_code(thing) or thing in STRUCTURAL)
    )


def _run_structural(ctx: Context, function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    args, kwargs = map_leaves(lambda leaf: setting(ctx, leaf), (opened(ctx, args), kwargs))
    if not is_static((args, kwargs)):
        ctx.refuse("the options of a derivative are known only at run time", "Write them as constants.")
    try:
        return function(*args, **kwargs)
    except (TypeError, ValueError) as error:
        ctx.throw(type(error), str(error))


def _run_intrinsic(ctx: Context, run: Callable[..., Value], args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    try:
        return run(*args, **kwargs)
    except TypeError:
        try:
            inspect.signature(run).bind(*args, **kwargs)
        except TypeError as error:
            mismatch = str(error)
        else:
            raise
    ctx.refuse(f"this built-in is not compiled with these arguments ({mismatch})")


def _call_python(ctx: Context, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    known = function.value if isinstance(function, External) else function
    varied = may_vary(ctx, (args, kwargs))
    sparse_on_gpu = _needs_cupys_matrices(ctx, known, args)
    if sparse_on_gpu or (can_look_up(known) and known in RECORDED):
        reason = DifferentiationError(f"{name_of(known)} is differentiated on the general path", ctx.origin.position)
        if varied or sparse_on_gpu:
            raise reason
        return opaque_call(ctx, function, args, kwargs, reason)
    lower: Callable[[], Value]
    if isinstance(known, types.FunctionType):
        wanted = varied or (ctx.inline_inactive and not is_library(known))
        wanted &= library_of(known) != "logging" and not is_engine(known)

        def lower() -> Value:
            text = reach(ctx, function) if isinstance(function, External) else None
            with ctx.changed(in_package=ctx.in_package or (not ctx.loops and is_installed(known))):
                return inline_function(ctx, known, text or root(ctx, known, known.__name__), args, kwargs)

    elif isinstance(known, type) and can_construct(known):
        wanted = varied or issubclass(known, tuple) or is_template_class(known) or not _from_library(known)

        def lower() -> Value:
            return construct(ctx, known, args, kwargs)

    else:
        wanted = False
    if not wanted:
        return opaque_call(ctx, function, args, kwargs)
    try:
        return ctx.commit(ctx.restarting(lower))
    except DifferentiationError as refusal:
        # Even with a varied argument the call may turn out to carry no derivative, but the refusal is the better guess.
        if isinstance(refusal, TooLarge) or (
            varied and (isinstance(refusal, NeedsUnrolling) or not ctx.hints.all_varied)
        ):
            raise
        _note(ctx, known, f"called as it is ({refusal.position}: {refusal.reason})")
        return opaque_call(ctx, function, args, kwargs, refusal)


def is_installed(function: types.FunctionType) -> bool:
    return is_library(function) and library_of(function) != "s2sad"


def _from_library(cls: type) -> bool:
    return any(isinstance(member, types.FunctionType) and is_library(member) for member in vars(cls).values())


def _note(ctx: Context, function: Any, outcome: str) -> None:
    if isinstance(function, types.FunctionType):
        ctx.assumptions.functions[title_of(function)] = outcome


def inline_function(
    ctx: Context, function: types.FunctionType, text: str | None, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value:
    if text:
        name = ctx.assumptions.name
        check(
            ctx, f"{text}.__code__ is {name(function.__code__)} and {text}.__globals__ is {name(function.__globals__)}"
        )
        _note(ctx, function, "")
    source = source_of(function, ctx.origin.position)

    def default(place: Any) -> Value:
        attribute = "__defaults__" if isinstance(place, int) else "__kwdefaults__"
        defaults = getattr(function, attribute)
        if text:
            guard(ctx, f"{text}.{attribute}", defaults)
        if isinstance(place, int):
            # The defaults belong to the last parameters, even if the function was given others than its source has.
            place += len(defaults or ()) - len(source.node.args.defaults)
            if place < 0:
                ctx.refuse(f"{function.__name__} has fewer defaults than its source gives it")
        return lift(ctx, defaults[place], text and f"{text}.{attribute}[{place!r}]")

    return _inline(ctx, source.node, Home(function, text, source), None, default, args, kwargs)


def _inline(
    ctx: Context,
    node: Node,
    home: Home,
    enclosing: Frame | None,
    default: Callable[[Any], Value],
    args: tuple[Value, ...],
    kwargs: dict[str, Value],
) -> Value:
    found, name = definition(node), getattr(node, "name", "<lambda>")
    if found.generator:
        position = Position(home.source.file, node.lineno, name, home.source.lines[node.lineno - 1].strip())
        raise DifferentiationError(f"{name} is a generator", ctx.origin.position or position)
    try:
        given = found.bind(args, kwargs)
    except TypeError as error:
        ctx.throw(TypeError, f"{name}(): {error}")
    arguments = {each.name: _argument(each, given, default) for each in found.signature.parameters.values()}

    def lower(values: dict[str, Value]) -> Value:
        frame = Frame(home, name, found.local_names, found.global_names, enclosing, next(iter(values), ""))
        for parameter, value in values.items():
            if isinstance(value, Var) and not value.name and home.text:
                value.name = parameter
            frame.variable(parameter).value = value
        caller = ctx.origin.position if home.text else ctx.caller
        calls = [*ctx.calls, (ctx.node, node, ctx.depth)]
        with ctx.changed(frame=frame, caller=caller, calls=calls, in_template=not home.text, origin=ctx.origin):
            ctx.execute(found.body)
            result = ctx.load(frame.variable(RESULT))
        return None if result is UNBOUND else result

    if not (ctx.origin.position and _is_outlined(ctx, node, name, user=home.text is not None)):
        return lower(arguments)
    try:
        return call_subroutine(ctx, node, enclosing or home.function, arguments, lower)
    except DifferentiationError:
        if node in ctx.hints.recursive:
            raise
    ctx.hints.outlined[node] = False
    raise Restart


def _argument(parameter: inspect.Parameter, given: dict[str, Value], default: Callable[[Any], Value]) -> Value:
    if parameter.kind is parameter.VAR_KEYWORD:
        return new_dict(given.get(parameter.name, {}))
    if parameter.kind is parameter.VAR_POSITIONAL:
        return given.get(parameter.name, ())
    return given[parameter.name] if parameter.name in given else default(parameter.default)


def _is_outlined(ctx: Context, node: Node, name: str, *, user: bool) -> bool:
    """Inlining is better for all later stages, so it goes on until a function recurs at run time or multiplies."""
    hints = ctx.hints
    if hints.outlined.get(node):
        return True
    ctx.inlinings[node] += user
    depths = [depth for _, function, depth in ctx.calls if function is node]
    if user and (len(set(depths)) > 1 or len(depths) > DEEPEST_RECURSION):
        hints.recursive.add(node)
        hints.outlined[node] = True
        raise Restart
    if len(ctx.calls) > DEEPEST_CALLS:
        ctx.refuse(f"the calls that lead to {name} nest more than {DEEPEST_CALLS} deep")
    if ctx.operations > MOST_INLINED_OPERATIONS:
        frequent = {each for each, count in ctx.inlinings.items() if count > MOST_INLININGS} - hints.outlined.keys()
        if frequent:
            hints.outlined |= dict.fromkeys(frequent, True)
            raise Restart
    return False
