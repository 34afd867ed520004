"""Reading the world outside the function: arguments, globals, closure cells and defaults.

Numbers and arrays are read at call time. All else that shapes the program is assumed, and each assumption is
recorded, so that a call for which it no longer holds gets another program.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import functools
import inspect
import keyword
import operator
import re
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from s2sad.conditions import Namespace, member_count
from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.context import Context
from s2sad.frontend.twins import load_twins
from s2sad.frontend.values import Declared, External, Home, Partial, Range, Value
from s2sad.ir.kinds import BOOL, UNKNOWN, Items, Kind, Other, is_array, is_device_class, is_number, kind_of, union
from s2sad.ir.nodes import Effect, Guard, Input, Phase, Symbol, Var
from s2sad.ir.walk import leaves, rebuild_tuple
from s2sad.places import home_of
from s2sad.registry import TEMPLATES, is_hashable, load_scipy_templates, templates_of
from s2sad.templates import checks
from s2sad.templates.syntax import identity
from s2sad.trees import WRITTEN_IN_C, arrays_in

FIXED_LIBRARIES = {"builtins", "cmath", "math", "numpy", "operator", "_operator", "scipy"}
"""Nobody rebinds the names in these, so what is found there is not guarded."""
LONGEST_UNROLLED = 16
"""A longer list of like numbers or arrays stays a list, and its length is a size."""
LARGEST_CONSTANT = 8
RESERVED = {"np", "xp", "math", "cmath", "operator", "scipy", "numba", "sys"}


def peek(thing: object, name: str, default: Any = None) -> Any:
    """`getattr` without the object's own hooks. They may raise anything, above all before `__init__` has run."""
    cls = type(thing)
    hooked = type(cls.__getattribute__) is types.FunctionType or hasattr(cls, "__getattr__")
    return (inspect.getattr_static if hooked and not issubclass(cls, type) else getattr)(thing, name, default)


@contextlib.contextmanager
def refusing_hidden_classes(position: Position) -> Iterator[None]:
    """`isinstance` reads `__class__`, which an object's `__getattribute__` may fail to give."""
    try:
        yield
    except Exception as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            names = [each for each in frame.f_locals.values() if type(each) is str]
            if frame.f_code.co_name == "__getattribute__" and "__class__" in names:
                reason = f"{frame.f_code.co_qualname} raises when it is asked for __class__"
                raise DifferentiationError(reason, position, "Let it pass that name on unchanged.") from None
        raise


def library_of(thing: object) -> str:
    """The top-level package that defines a module, function or class."""
    if isinstance(thing, types.ModuleType):
        return thing.__name__.partition(".")[0]
    owner = getattr(thing, "__self__", None) if isinstance(thing, types.BuiltinMethodType) else None
    if isinstance(owner, np.ufunc):
        return library_of(owner)
    if isinstance(thing, np.ufunc):
        special = sys.modules.get("scipy.special")
        return "numpy" if vars(np).get(thing.__name__) is thing else "scipy" if hasattr(special, thing.__name__) else ""
    return str(peek(thing, "__module__", "")).partition(".")[0]


def can_look_up(thing: object) -> bool:
    """An object may hash by its contents, which can be slow, fail, or compute. Its class must have a rule first."""
    cls = type(thing)
    if type(cls.__hash__) is types.FunctionType and cls not in map(type, TEMPLATES):
        return False
    return is_hashable(thing)


def has_template(thing: object) -> bool:
    return can_look_up(thing) and bool(templates_of(thing))


def root(ctx: Context, thing: object, hint: str) -> str:
    """The name under which generated code reaches a module or object."""
    roots = ctx.assumptions.roots
    for name, known in roots.items():
        if known is thing or (type(known) is type(thing) is Namespace and vars(known) is vars(thing)):
            return name
    name = "np" if thing is np else re.sub(r"\W|^(?=\d)", "_", hint.rpartition(".")[2])
    taken = {*roots, *ctx.parameters, *vars(builtins), *keyword.kwlist, *(() if thing is np else RESERVED)}
    while name in taken:
        name += "_"
    roots[name] = thing
    return name


def globals_root(ctx: Context, function: types.FunctionType) -> str:
    return root(ctx, home_of(function.__globals__), str(function.__globals__.get("__name__")))


def check(ctx: Context, expression: str) -> None:
    """The expression may call builtins, even those that a parameter hides."""
    if hidden := vars(builtins).keys() & ctx.parameters:
        tree = ast.parse(expression, mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in hidden:
                node.func.id = ctx.assumptions.name(getattr(builtins, node.func.id))
        expression = ast.unparse(tree)
    ctx.assumptions.checks[expression] = None


def check_identity(ctx: Context, text: str, thing: object) -> None:
    bound = isinstance(thing, types.MethodType | types.BuiltinMethodType)
    check(ctx, f"{text} {'==' if bound else 'is'} {ctx.assumptions.name(thing)}")


def is_standard(cls: type) -> bool:
    """Whether a class is one that nobody changes."""
    library = library_of(cls)
    return bool(cls.__flags__ & WRITTEN_IN_C) or library in {*FIXED_LIBRARIES, *sys.stdlib_module_names, "s2sad"}


def assume_members(ctx: Context, cls: type) -> None:
    """The program also rests on what a class lacks, such as an operator, a property or a hook."""
    name = ctx.assumptions.name
    for base in cls.__mro__:
        if not is_standard(base):
            quick, count = f"len({name(base)}.__dict__) == {len(vars(base))}", member_count(base)
            check(ctx, f"{quick} or {name(member_count)}({name(base)}) == {count}")


def changes_during_call(ctx: Context, text: str) -> bool:
    parameter = ctx.parameter_of(text)
    return ctx.hints.world_changes and (parameter is None or (parameter in ctx.hints.escaped and parameter != text))


def guard(ctx: Context, text: str, value: object) -> None:
    """Assume that `text` gives something that `checks.kind_of` describes as it does `value`."""
    if isinstance(value, Declared):
        ctx.assumptions.guards[Guard(text, value.descriptions)] = None
        return
    name = ctx.assumptions.name
    test = f"type({text}) is {name(type(value))}"
    if is_array(value):
        test += f" and {text}.ndim == {value.ndim} and {text}.dtype == {name(value.dtype)}"  # type: ignore[attr-defined]
    elif isinstance(value, list | tuple):
        test += f" and len({text}) == {len(value)}"
    elif isinstance(value, dict):
        test += f" and list({text}) == {name(list(value))}"
        if any(type(key) is not str for key in value) and all(map(is_literal_key, value)):
            test += f" and repr(list({text})) == {repr(list(value))!r}"
    elif isinstance(value, str | bool):
        test += f" and {text} == {value!r}"
    check(ctx, test)
    description = checks.kind_of(value)
    if changes_during_call(ctx, text):
        with ctx.changed(origin=ctx.origin.within(Phase.SUPPORT)):
            ctx.emit(checks.expect_unchanged, (text, Symbol(text), description), effect=Effect.ORDERED)
    else:
        ctx.assumptions.guards[Guard(text, (description,))] = None


def is_literal_key(key: object) -> bool:
    return all(leaf is None or type(leaf) in (str, int, bool) for leaf in leaves(key))


def _expect_same(ctx: Context, text: str, moment: tuple[int, int]) -> None:
    """Check at run time that `text` gives what it gave at entry, if unknown code may have run since that moment."""
    if not ctx.may_have_changed(moment):
        return
    with ctx.changed(origin=ctx.origin.within(Phase.SUPPORT)):
        originals = ctx.assumptions.originals
        if text not in originals:
            originals[text] = ctx.emit(identity, (Symbol(text),), kind=Kind.of(Other(object)), effect=Effect.ORDERED)
            originals[text].hint = "original"
            ctx.assumptions.prologue.append(ctx.region.block.pop())
        same = ctx.emit(operator.is_, (Symbol(text), originals[text]), kind=BOOL, effect=Effect.ORDERED)
        subject = f"whether {text} is the object that it was at first"
        ctx.emit(checks.expect_unchanged, (subject, same, "True"), effect=Effect.ORDERED)


def reach(ctx: Context, external: External) -> str:
    """The text of an object that was read earlier, and is used now."""
    if external.moment:
        _expect_same(ctx, external.text, external.moment)
    return external.text


def _may_be_rebound(ctx: Context, text: str, value: object) -> bool:
    """Nobody rebinds a module or a method, nor what goes by its own name."""
    if not changes_during_call(ctx, text) or isinstance(value, types.ModuleType) or text.isidentifier():
        return False
    own = peek(value, "_name_" if isinstance(value, enum.Enum) else "__name__")
    return text.rpartition(".")[2] not in (own, "__func__", "fget", "fset") and ".__closure__" not in text


def has_key(ctx: Context, table: External, key: object) -> bool:
    """A large dict, such as `sys.modules`, may gain and lose other keys."""
    found = key in table.value
    if len(table.value) > LONGEST_UNROLLED and type(key) is str:
        guard(ctx, f"{table.text}.__contains__({key!r})", found)
    else:
        guard(ctx, table.text, table.value)
    return found


def read(ctx: Context, text: str, kind: Kind, value: object = None) -> Var:
    assumptions = ctx.assumptions
    if text in assumptions.read_at_entry:
        return assumptions.read_at_entry[text]
    shared = changes_during_call(ctx, text)
    var: Var = ctx.emit(identity, (Symbol(text),), kind=kind, effect=Effect.RAISES if shared else Effect.NONE)
    if not shared:
        assumptions.prologue.append(ctx.region.block.pop())
        assumptions.read_at_entry[text] = var
    var.name, var.hint = text * (text in ctx.parameters), re.findall(r"[^\W\d]\w*", text)[-1]
    if ctx.oracle and kind.inexact:
        var.varied = ctx.oracle.holds(value)
        check(ctx, f"{ctx.oracle.PARAMETER}.holds({text}) is {var.varied}")
    if ctx.parameter_of(text) and (shared or kind.unknown) and next(arrays_in(value), None) is not None:
        ctx.borrowed.add(var)
    assumptions.inputs.append(Input(var, text, ctx.parameter_of(text) is not None, shared, var.varied))
    return var


def _kind_read(ctx: Context, value: Any, text: str) -> Kind:
    """On a GPU only the general path knows whether an array without axes stands for a scalar."""
    if not (ctx.oracle and is_device_class(type(value)) and value.ndim == 0):
        return kind_of(value)
    seen = ctx.oracle.lookalike(value)
    check(ctx, f"type({ctx.oracle.PARAMETER}.lookalike({text})) is {ctx.assumptions.name(type(seen))}")
    return kind_of(seen)


def _items_read(ctx: Context, value: Any, text: str) -> tuple[Any, str]:
    """The same for the items of a list, and an expression that gives them."""
    if ctx.oracle and ctx.oracle.on_device and type(value) in (list, tuple):
        return type(value)(map(ctx.oracle.lookalike, value)), f"map({ctx.oracle.PARAMETER}.lookalike, {text})"
    return value, text


def is_long_list(value: object) -> bool:
    if type(value) not in (list, tuple) or len(value) <= LONGEST_UNROLLED:  # type: ignore[arg-type]
        return False
    items: Any = value
    return all(map(is_number, items)) and len({(is_array(item), np.ndim(item)) for item in items}) == 1


def read_long_list(ctx: Context, value: Any, text: str) -> Var:
    seen, items = _items_read(ctx, value, text)
    descriptions = tuple(sorted(set(map(checks.kind_of, seen))))
    name = ctx.assumptions.name
    same_items = f"set(map({name(checks.kind_of)}, {items})) == {name(set(descriptions))}"
    check(ctx, f"type({text}) is {name(type(value))} and {same_items}")
    if ctx.oracle:
        # A higher derivative lowers the call again, and must not find a list that it would unroll.
        check(ctx, f"len({text}) > {LONGEST_UNROLLED}")
    ctx.assumptions.guards[Guard(text, descriptions, each=True)] = None
    return read(ctx, text, Kind.of(Items(type(value), (union(map(kind_of, seen)),), False)), value)


def lift(ctx: Context, value: Any, text: str | None) -> Value:
    """The compile-time value for an object that `text` reaches. With no text, it belongs to a template."""
    if library_of(value) == "scipy" or library_of(type(value)) == "scipy":
        load_scipy_templates()
    elif library_of(type(value)) == "cupyx":
        load_twins()
    if text is None or ctx.simplify:
        return _lift_fixed(ctx, value)
    if text in ctx.hints.volatile:
        return read(ctx, text, UNKNOWN, value)
    if value is None or type(value) in (str, bool):
        guard(ctx, text, value)
        return value
    if type(value) is int and ctx.oracle and ctx.oracle.small_integers_are_constant:
        small = abs(value) <= LARGEST_CONSTANT
        size = f"{text} == {value}" if small else f"abs({text}) > {LARGEST_CONSTANT}"
        check(ctx, f"type({text}) is {ctx.assumptions.name(int)} and {size}")
        if small:
            return value
    if isinstance(value, Declared) or is_number(value):
        guard(ctx, text, value)
        return read(ctx, text, value.kind if isinstance(value, Declared) else _kind_read(ctx, value, text), value)
    if is_long_list(_items_read(ctx, value, text)[0]) and not changes_during_call(ctx, text):
        return read_long_list(ctx, value, text)
    if is_plain_tuple(type(value)):
        guard(ctx, text, value)
        assume_members(ctx, type(value))
        return rebuild_tuple(value, [lift(ctx, item, f"{text}[{i}]") for i, item in enumerate(value)])
    rebound = _may_be_rebound(ctx, text, value)
    if _is_fixed(value):
        check_identity(ctx, text, value)
        if rebound and not isinstance(value, types.MethodType | types.BuiltinMethodType | np.dtype):
            _expect_same(ctx, text, (0, 0))
        return value
    check(ctx, f"type({text}) is {ctx.assumptions.name(type(value))}")
    assume_members(ctx, type(value))
    if isinstance(value, np.ndarray):
        check(ctx, f"{text}.dtype == {ctx.assumptions.name(value.dtype)}")
    if isinstance(value, slice):
        return slice(*(lift(ctx, getattr(value, part), f"{text}.{part}") for part in ("start", "stop", "step")))
    if type(value) is range:
        return Range(*(lift(ctx, getattr(value, part), f"{text}.{part}") for part in ("start", "stop", "step")))
    if isinstance(value, types.MethodType) and isinstance(value.__func__, types.FunctionType):
        return Partial(lift(ctx, value.__func__, f"{text}.__func__"), (lift(ctx, value.__self__, f"{text}.__self__"),))
    if isinstance(value, functools.partial):
        guard(ctx, f"{text}.keywords", value.keywords)
        keywords = {key: lift(ctx, item, f"{text}.keywords[{key!r}]") for key, item in value.keywords.items()}
        function, args = lift(ctx, value.func, f"{text}.func"), lift(ctx, value.args, f"{text}.args")
        return Partial(function, args, keywords, type(value))
    if rebound and isinstance(value, types.FunctionType):
        return External(value, text, (0, 0))
    has_state = type(value) in (list, dict, types.SimpleNamespace) or not is_standard(type(value))
    return External(value, text, (ctx.unknown_calls, ctx.loops) if rebound and has_state else None)


def is_plain_tuple(cls: type) -> bool:
    """Others are read like any object. A record such as sys.float_info cannot be rebuilt."""
    if not issubclass(cls, tuple) or hasattr(cls, "n_sequence_fields"):
        return False
    return all(getattr(cls, name) is getattr(tuple, name) for name in ("__getitem__", "__iter__", "__len__"))


def _is_fixed(value: object) -> bool:
    if isinstance(value, type | np.dtype | enum.Enum | types.EllipsisType | types.UnionType) or has_template(value):
        return True
    if value is cast:
        return True
    owner = peek(value, "__self__")
    bound = owner is not None and not isinstance(owner, types.ModuleType | np.ufunc)
    if bound or not (callable(value) or isinstance(value, types.ModuleType)):
        return False
    named = peek(value, "__name__") is not None and not isinstance(value, np.vectorize)
    return named and library_of(value) in FIXED_LIBRARIES and "<locals>" not in peek(value, "__qualname__", "")


def _lift_fixed(ctx: Context, value: Any) -> Value:
    if isinstance(value, types.ModuleType) and library_of(value) not in {*FIXED_LIBRARIES, "s2sad"}:
        return External(value, root(ctx, value, value.__name__))
    return value


def lift_from_library(ctx: Context, module: types.ModuleType, name: str) -> Value:
    value = getattr(module, name)
    if value is None or isinstance(value, str | float | int) or _is_fixed(value) or library_of(module) == "s2sad":
        return lift(ctx, value, None)
    package, dot, rest = module.__name__.partition(".")
    text = root(ctx, np, "np") + dot + rest if package == "numpy" else root(ctx, module, module.__name__)
    return lift(ctx, value, f"{text}.{name}")


def lookup(ctx: Context, home: Home, name: str) -> Value:
    """A name that is not local: a closure cell, a global or a builtin."""
    function = home.function
    if name in function.__code__.co_freevars:
        assert function.__closure__
        position = function.__code__.co_freevars.index(name)
        try:
            value = function.__closure__[position].cell_contents
        except ValueError:
            ctx.refuse(f"the variable {name!r} of the enclosing function has no value yet")
        return _named(lift(ctx, value, home.text and f"{home.text}.__closure__[{position}].cell_contents"), name)
    module = home.text and globals_root(ctx, function)
    if name in function.__globals__:
        return lift(ctx, function.__globals__[name], module and f"{module}.{name}")
    if module:
        check(ctx, f"{name!r} not in {ctx.assumptions.name(function.__globals__)}")
    if not hasattr(builtins, name):
        ctx.throw(NameError, f"name {name!r} is not defined")
    value = getattr(builtins, name)
    return value if _is_fixed(value) or not module else lift_from_library(ctx, builtins, name)


def _named(value: Value, name: str) -> Value:
    if isinstance(value, Var) and not value.name:
        value.name = name
    return value
