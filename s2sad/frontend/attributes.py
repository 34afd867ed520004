"""Reading and writing `value.name`."""

from __future__ import annotations

import enum
import functools
import inspect
import itertools
import sys
import types
from typing import Any

import numpy as np

from s2sad.frontend.context import Context
from s2sad.frontend.externals import (
    FIXED_LIBRARIES,
    changes_during_call,
    check,
    guard,
    library_of,
    lift,
    lift_from_library,
    peek,
    reach,
    root,
)
from s2sad.frontend.instances import MISSING, class_member, is_template_class, set_field
from s2sad.frontend.methods import builtin_method
from s2sad.frontend.opaque import no_rule, read_only_call, unknown_call
from s2sad.frontend.operands import class_of, is_static, make_volatile, may_vary, setting
from s2sad.frontend.primitives import as_number
from s2sad.frontend.values import Container, External, Intrinsic, Partial, Range, Super, Value
from s2sad.ir.kinds import TEXT, is_number, kind_of
from s2sad.ir.nodes import Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.registry import ATTRIBUTES, METHODS, TEMPLATE_PACKAGE, templates_of
from s2sad.templates import checks, writes
from s2sad.templates.syntax import throw
from s2sad.wrappers import Wrapper

CHANGING_ARRAY_METHODS = {"byteswap", "dump", "partition", "put", "resize", "setfield", "setflags", "sort", "tofile"}


def mangled(ctx: Context, name: str) -> str:
    if not name.startswith("__") or name.endswith("__"):
        return name
    scopes = ctx.frame.home.function.__code__.co_qualname.split(".")
    owners = [a for a, b in itertools.pairwise(scopes) if "<locals>" not in (a, b)]
    return f"_{owners[-1].lstrip('_')}{name}" if owners else name


def get_attribute(ctx: Context, value: Value, name: str, default: Value = MISSING) -> Value:
    found = _find(ctx, value, name)
    if found is MISSING and default is MISSING:
        cls = class_of(value)
        ctx.throw(AttributeError, f"{cls.__name__ if cls else 'numpy.ndarray'!r} object has no attribute {name!r}")
    return default if found is MISSING else found


def optional_attribute(ctx: Context, value: Value, name: str, default: Value) -> Value:
    """Python takes the default after any AttributeError, even one from inside a property."""
    if is_number(value):
        return get_attribute(ctx, value, name) if hasattr(value, name) else default
    region = ctx.isolated(lambda: get_attribute(ctx, value, name, default), conditional=False)
    if region.diverged or any(op.function is throw or op.refusal for op in ops(region.block)):
        ctx.refuse(f"only running this object's own code tells whether it has the attribute {name!r}")
    return ctx.commit(region)


def _find(ctx: Context, value: Value, name: str) -> Value:
    if isinstance(value, tuple) and name in getattr(value, "_fields", ()):
        if isinstance(inspect.getattr_static(type(value), name), property):
            return class_member(ctx, type(value), name, value)
        return getattr(value, name)
    if (method := builtin_method(ctx, value, name)) is not None:
        return method
    if isinstance(value, Var) or is_number(value):
        return _of_number(ctx, value, name)
    if isinstance(value, Super):
        cls = value.receiver if isinstance(value.receiver, type) else class_of(value.receiver)
        if cls is None:
            ctx.refuse("super() is compiled only for an object whose class is known")
        return class_member(ctx, cls, name, value.receiver, value.after)
    if isinstance(value, External):
        return _of_external(ctx, value, name)
    if isinstance(value, Container | tuple):
        return _of_instance(ctx, value, name)
    if isinstance(value, Range | slice) and name in ("start", "stop", "step"):
        return getattr(value, name)
    if not is_static(value):
        ctx.refuse(f"the attribute {name!r} of a local function or an iterator is not compiled")
    if not hasattr(value, name):
        if isinstance(value, frozenset) and hasattr(set, name):
            ctx.refuse("this changes a set")
        if isinstance(value, type):
            _assume_absent(ctx, value, name)
        return MISSING
    if isinstance(value, types.ModuleType):
        return lift_from_library(ctx, value, name)
    if isinstance(value, type) and library_of(value) not in FIXED_LIBRARIES and not name.startswith("__"):
        if (found := class_member(ctx, value, name, value)) is MISSING:
            ctx.refuse(f"{value.__name__}.{name} comes from a metaclass, which the compiler does not follow")
        return found
    if isinstance(value, enum.Enum) and library_of(type(value)) not in {*FIXED_LIBRARIES, "s2sad"}:
        return _of_enum_member(ctx, value, name)
    found = getattr(value, name)
    if (
        isinstance(value, type)
        and library_of(value) not in FIXED_LIBRARIES
        and not (callable(found) or type(found) is str)
    ):
        return lift(ctx, found, f"{root(ctx, value, value.__name__)}.{name}")
    return lift(ctx, found, None) if not isinstance(found, list | dict) else ctx.refuse(f"{name} is not compiled")


def _of_enum_member(ctx: Context, member: enum.Enum, name: str) -> Value:
    """The member is a constant. Its attributes are not, and its properties may read anything."""
    cls = type(member)
    if isinstance(inspect.getattr_static(member, name, None), property) and _is_bound(member, name):
        return class_member(ctx, cls, name, member)
    found = getattr(member, name)
    if name in vars(member) and not name.startswith("_") and member.name in cls.__members__:
        return lift(ctx, found, f"{root(ctx, cls, cls.__name__)}[{member.name!r}].{name}")
    return lift(ctx, found, None) if not isinstance(found, list | dict) else ctx.refuse(f"{name} is not compiled")


def _assume_absent(ctx: Context, cls: type, name: str) -> None:
    if library_of(cls) not in {*FIXED_LIBRARIES, "s2sad"} and not hasattr(cls, name):
        check(ctx, f"not hasattr({ctx.assumptions.name(cls)}, {name!r})")


def _of_number(ctx: Context, value: Value, name: str) -> Value:
    if isinstance(value, Var) and not value.kind.numeric:
        if not (value.kind.unknown and may_vary(ctx, value) and (name in ATTRIBUTES or name in METHODS)):
            return read_only_call(ctx, getattr, (value, name), f"the attribute {name!r} of this object")
        value = as_number(ctx, value, checks.as_array)
    if name in ATTRIBUTES:
        return ctx.call(ATTRIBUTES[name], value)
    if name in METHODS:
        return Partial(METHODS[name], (value,))
    member = getattr(np.ndarray, name, None) or getattr(float, name, None) or getattr(int, name, None)
    if member is None:
        if hasattr(getattr(sys.modules.get("cupy"), "ndarray", None), name):
            ctx.refuse(f"CuPy's .{name} has no derivative rule")
        return MISSING
    bound = read_only_call(ctx, getattr, (value, name), f"ndarray.{name}")
    if not callable(member):
        return bound

    def call(*args: Value, **kwargs: Value) -> Value:
        may_be_out = any(isinstance(arg, Var) and arg.kind.may_be_array for arg in args)
        if name in CHANGING_ARRAY_METHODS or name.startswith(("__i", "__set")) or may_be_out or "out" in kwargs:
            return unknown_call(ctx, bound, args, kwargs, no_rule(ctx, f"ndarray.{name}"))
        return read_only_call(ctx, bound, args, f"ndarray.{name}", kwargs=kwargs)

    return Intrinsic(call)


def _of_instance(ctx: Context, value: Container | tuple[Value, ...], name: str) -> Value:
    cls = class_of(value)
    assert cls
    fields = ctx.load(value.cell) if isinstance(value, Container) and cls not in (list, dict) else {}
    if name == "__class__":
        return cls
    if name in fields and not isinstance(inspect.getattr_static(cls, name, None), property):
        return fields[name]
    found = class_member(ctx, cls, name, value)
    if found is MISSING:
        if isinstance(value, tuple) and cls.__dictoffset__:
            ctx.refuse(f"this {cls.__name__} may have attributes beside its items")
        _assume_absent(ctx, cls, name)
    if found is MISSING and hasattr(cls, "__getattr__"):
        return ctx.call(class_member(ctx, cls, "__getattr__", value), name)
    return found


def _of_external(ctx: Context, external: External, name: str) -> Value:
    value, text = external.value, f"{reach(ctx, external)}.{name}"
    member = inspect.getattr_static(value, name, MISSING)
    if isinstance(member, property) or (isinstance(member, Wrapper) and _is_bound(value, name)):
        return class_member(ctx, type(value), name, external)
    if _runs_python(value, member):
        return unknown_call(ctx, getattr, (external, name), {}, no_rule(ctx, f"the attribute {name!r}"))
    if not hasattr(value, name):
        check(ctx, f"not hasattr({external.text}, {name!r})")
        if text in ctx.hints.volatile:
            ctx.refuse(f"the function itself adds the attribute {name!r} to an object from outside")
        if changes_during_call(ctx, text) and ctx.may_have_changed():
            guard(ctx, f"hasattr({external.text}, {name!r})", False)
        return MISSING
    found = getattr(value, name)
    if str(peek(value, "__name__", "")).startswith(TEMPLATE_PACKAGE):
        return found
    is_method = isinstance(found, types.MethodType) and isinstance(member, types.FunctionType)
    if is_method and not templates_of(found):
        check(ctx, f"{name!r} not in getattr({external.text}, '__dict__', ())")
        return Partial(lift(ctx, member, f"{text}.__func__"), (external,))
    return setting(ctx, lift(ctx, found, text))


def _is_bound(value: Any, name: str) -> bool:
    """An attribute of a module, or one of the instance itself, is no method."""
    return name not in getattr(value, "__dict__", ()) and not isinstance(value, type)


def _runs_python(value: Any, member: Any) -> bool:
    """Whether merely reading an attribute could have an effect, which compiling must not set off."""
    if isinstance(value, types.ModuleType):
        return False
    cls = type(value)
    hooks = [cls.__getattribute__, getattr(cls, "__getattr__", None) if member is MISSING else None]
    descriptor = None if isinstance(member, functools.partial) else getattr(type(member), "__get__", None)
    return any(isinstance(hook, types.FunctionType) for hook in [*hooks, descriptor])


def restore_attribute(ctx: Context, target: Value, name: str, value: Value) -> None:
    """The assignment that ends `target.name += ...` when the value changed in place. Mostly it changes nothing."""
    cls = class_of(target)
    member = inspect.getattr_static(cls, name, None)
    if isinstance(target, Container | External | tuple) and cls and not _stores_plainly(cls, member):
        if isinstance(target, External) and isinstance(member, property) and member.fset and _stores_plainly(cls):
            ctx.call(lift(ctx, member.fset, f"{root(ctx, cls, cls.__name__)}.{name}.fset"), target, value)
        else:
            set_attribute(ctx, target, name, value)
    elif isinstance(target, Container) and ctx.load(target.cell).get(name) is not value:
        set_attribute(ctx, target, name, value)


def _stores_plainly(cls: type, member: Any = None) -> bool:
    hooked = isinstance(cls.__setattr__, types.FunctionType)
    return not hooked and (inspect.ismemberdescriptor(member) or not hasattr(type(member), "__set__"))


def _already_holds(ctx: Context, target: External, name: str, value: Value) -> bool:
    cls = type(target.value)
    same = isinstance(value, Var) and ctx.assumptions.read_at_entry.get(f"{target.text}.{name}") is value
    return same and not _is_bound(target.value, name) and _stores_plainly(cls, inspect.getattr_static(cls, name, None))


def _keeps_kind(target: External, name: str, value: Value) -> bool:
    """Whether an assignment can leave standing what is assumed of an attribute. That is checked at run time."""
    if not (isinstance(value, Var) or type(value) in (int, float, complex)):
        return False
    old = inspect.getattr_static(target.value, name, MISSING)
    if isinstance(old, property) or _runs_python(target.value, old):
        return True
    old, kind = getattr(target.value, name, None), operand_kind(value)
    return is_number(old) and (kind.unknown or kind == kind_of(old))


def set_attribute(ctx: Context, target: Value, name: str, value: Value) -> None:
    if isinstance(target, External) and _already_holds(ctx, target, name, value):
        return
    if isinstance(target, Container) and target.cls not in (list, dict):
        if not (_stores_plainly(target.cls) or is_template_class(target.cls)):
            ctx.refuse(f"this assigns to a field of a frozen {target.cls.__name__}")
        set_field(ctx, target, name, value)
    elif isinstance(target, Var) and target.kind.numeric:
        if name not in ("real", "imag", "flat"):
            ctx.refuse(f"assigning to ndarray.{name} is not compiled")
        ctx.inline(writes.set_part, target, name, value)
    else:
        if isinstance(target, External) and not _keeps_kind(target, name, value):
            make_volatile(ctx, f"{target.text}.{name}")
        unknown_call(ctx, setattr, (target, name, value), {}, no_rule(ctx, "storing a value outside the function"))


def text_of(ctx: Context, function: Any, value: Value) -> Value:
    if is_static(value):
        return function(set(value) if isinstance(value, frozenset) else value)
    return read_only_call(ctx, function, (value,), "text that is read back as a number", TEXT)
