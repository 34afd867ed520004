"""Which arguments of a call an operator's `argnums` selects."""

from __future__ import annotations

import inspect
import types

from s2sad.frontend.attributes import get_attribute
from s2sad.frontend.context import Context
from s2sad.frontend.externals import check
from s2sad.frontend.operands import class_of, entries_of, new_dict
from s2sad.frontend.scopes import definition
from s2sad.frontend.values import Closure, External, Partial, Value
from s2sad.ir.kinds import is_number
from s2sad.ir.nodes import Var
from s2sad.ir.walk import operand_kind
from s2sad.nesting.structures import parts
from s2sad.request import Argnums
from s2sad.templates import buffers
from s2sad.wrappers import Wrapper


def positional_names(ctx: Context, function: Value) -> tuple[str, ...]:
    """Empty where the compiler cannot tell."""
    if isinstance(function, Partial):
        return positional_names(ctx, function.function)[len(function.args) :]
    if isinstance(function, Closure):
        parameters = definition(function.node).signature.parameters.values()
        return tuple(each.name for each in parameters if each.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD)
    if isinstance(function, External) and isinstance(function.value, types.FunctionType):
        code = function.value.__code__
        check(ctx, f"{function.text}.__code__ is {ctx.assumptions.name(code)}")
        return code.co_varnames[: code.co_argcount]
    if issubclass(class_of(function) or object, Wrapper):
        return positional_names(ctx, get_attribute(ctx, function, "primal"))
    return ()


def _place(ctx: Context, function: Value, argnum: int | str, count: int, keywords: list[str]) -> int | str:
    if isinstance(argnum, int) and -count <= argnum < count:
        return argnum % count
    if argnum in keywords:
        return argnum
    names = positional_names(ctx, function)
    if isinstance(argnum, str) and argnum in names[:count]:
        return names.index(argnum)
    if isinstance(argnum, int) and 0 <= argnum < len(names) and names[argnum] in keywords:
        return names[argnum]
    ctx.refuse(f"argnums {argnum!r} does not select one of the arguments that this call gives")


def differentiated(ctx: Context, function: Value, argnums: Argnums, args: tuple[Value, ...], kwargs: Value) -> Value:
    named = entries_of(ctx, kwargs)
    assert named is not None
    chosen = argnums if isinstance(argnums, tuple) else (argnums,)
    places = tuple(_place(ctx, function, argnum, len(args), list(named)) for argnum in chosen)
    if len(set(places)) < len(places):
        ctx.throw(ValueError, f"argnums {argnums!r} names one argument twice")

    def given(place: int | str, value: Value) -> Value:
        if place not in places:
            return value
        if (isinstance(value, Var) or is_number(value)) and not isinstance(value, bool):
            kind = operand_kind(value)
            return ctx.call(buffers.promoted, value) if kind.numeric and not kind.letters <= {"f", "c"} else value
        if parts(ctx, value) is None:
            ctx.refuse(f"the differentiated argument {place!r} is not a number, an array or a container of them")
        return value

    keywords = new_dict({name: given(name, value) for name, value in named.items()})
    return places, tuple(given(i, value) for i, value in enumerate(args)), keywords
