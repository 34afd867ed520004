"""Objects of the user's classes: making them, and finding their fields, methods and properties."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import types
from typing import Any

from s2sad.frontend.context import Context
from s2sad.frontend.externals import assume_members, check, has_template, is_plain_tuple, is_standard, lift, peek, root
from s2sad.frontend.operands import change, class_of, setting
from s2sad.frontend.values import Cell, Container, External, Intrinsic, Partial, Value
from s2sad.ir.walk import ops
from s2sad.points import Derived
from s2sad.registry import OWN_CODE
from s2sad.trees import WRITTEN_IN_C, is_plain_class
from s2sad.wrappers import Wrapper

MISSING = object()


def is_template_class(cls: type) -> bool:
    return cls.__module__.startswith(OWN_CODE)


def _path(ctx: Context, cls: type, steps: str) -> str:
    return f"{root(ctx, cls, cls.__name__)}.{steps}"


def class_member(ctx: Context, cls: type, name: str, receiver: Value, after: type | None = None) -> Value:
    """What `receiver.name` finds on its class, bound as Python binds it. A class is its own receiver."""
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    owner = next((base for base in bases if name in vars(base)), None)
    if owner is None:
        return MISSING
    member = vars(owner)[name]
    start = owner if after else cls
    for skipped in bases[: bases.index(owner)] if after else ():
        check(ctx, f"{name!r} not in vars({ctx.assumptions.name(skipped)})")
    text = _path(ctx, start, name) if not is_template_class(owner) else None
    if isinstance(member, classmethod):
        return Partial(lift(ctx, member.__func__, text and f"{text}.__func__"), (cls,))
    if isinstance(member, staticmethod) or not hasattr(type(member), "__get__"):
        return lift(ctx, getattr(start, name), text)
    if receiver is cls:
        return lift(ctx, getattr(start, name), text)
    if isinstance(member, Derived):
        primal, recipe = (lift(ctx, getattr(member, part), text and f"{text}.{part}") for part in ("primal", "recipe"))
        return Container(Derived, Cell({"primal": Partial(primal, (receiver,)), "recipe": setting(ctx, recipe)}))
    if isinstance(member, types.FunctionType | Wrapper):
        return Partial(lift(ctx, member, text), (receiver,))
    if isinstance(member, property):
        getter = lift(ctx, member.fget, text and f"{text}.fget")
        if not (text and hasattr(cls, "__getattr__")):
            return ctx.call(getter, receiver)
        region = ctx.isolated(lambda: ctx.call(getter, receiver), conditional=False)
        if any(op.function is AttributeError for op in ops(region.block)):
            ctx.refuse(f"{cls.__name__}.{name} may leave the answer to __getattr__")
        return ctx.commit(region)
    if member is object.__init__:
        return Intrinsic(lambda: None)
    return ctx.refuse(f"{cls.__name__}.{name} is a {type(member).__name__}, which the compiler does not follow")


def special_method(ctx: Context, value: Value, name: str) -> Value | None:
    """The bound method for an operator, if the value's class defines it in Python."""
    if isinstance(value, External) and has_template(bound := peek(value.value, name)):
        return lift(ctx, bound, f"{value.text}.{name}")
    is_constant = isinstance(value, type | enum.Enum)
    cls = class_of(value) if is_constant or isinstance(value, Container | External | tuple) else None
    cls = Derived if cls and issubclass(cls, Derived) else cls
    if cls is None:
        return None
    owner = next((base for base in cls.__mro__ if name in vars(base)), object)
    member = vars(owner).get(name)
    if member is None or owner.__flags__ & WRITTEN_IN_C or (is_constant and is_standard(owner)):
        return None
    if isinstance(member, types.FunctionType):
        return class_member(ctx, cls, name, value)
    if not isinstance(value, External):
        ctx.refuse(f"{cls.__name__}.{name} is a {type(member).__name__}, which the compiler does not follow")
    return None


def set_field(ctx: Context, instance: Container, name: str, value: Value) -> None:
    member = inspect.getattr_static(instance.cls, name, None)
    if isinstance(member, property) and member.fset:
        text = None if is_template_class(instance.cls) else _path(ctx, instance.cls, f"{name}.fset")
        ctx.call(lift(ctx, member.fset, text), instance, value)
    elif hasattr(type(member), "__set__") and not inspect.ismemberdescriptor(member):
        ctx.refuse(f"{instance.cls.__name__}.{name} is a descriptor, which the compiler does not follow")
    elif not inspect.ismemberdescriptor(member) and not any("__dict__" in vars(base) for base in instance.cls.__mro__):
        ctx.throw(AttributeError, f"{instance.cls.__name__!r} object has no attribute {name!r}")
    else:
        change(ctx, instance, {**ctx.load(instance.cell), name: value})


def can_construct(cls: type) -> bool:
    return _is_named_tuple(cls) or is_plain_class(cls)


def _is_named_tuple(cls: type) -> bool:
    maker = next(base for base in cls.__mro__ if "__new__" in vars(base))
    return is_plain_tuple(cls) and "_fields" in vars(maker)


def construct(ctx: Context, cls: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    assume_members(ctx, cls)
    if _is_named_tuple(cls):
        given = _bind(ctx, cls, args, kwargs)
        defaults, text = cls.__new__.__defaults__, _path(ctx, cls, "__new__.__defaults__")
        places = {name: i - len(cls._fields) for i, name in enumerate(cls._fields)}
        fields = [given[n] if n in given else lift(ctx, defaults[i], f"{text}[{i}]") for n, i in places.items()]
        return tuple.__new__(cls, fields)
    if issubclass(cls, Wrapper):
        bound = inspect.signature(cls).bind(*args, **kwargs)
        bound.apply_defaults()
        return Container(Derived if issubclass(cls, Derived) else cls, Cell(bound.arguments))
    instance = Container(cls, Cell({}))
    if hasattr(cls, "__dataclass_fields__") and cls.__init__.__code__.co_filename == "<string>":
        check(ctx, f"{ctx.assumptions.name(cls)}.__init__ is {ctx.assumptions.name(cls.__init__)}")
        _initialise_dataclass(ctx, instance, _bind(ctx, cls, args, kwargs))
    elif cls.__init__ is not object.__init__:
        ctx.call(class_member(ctx, cls, "__init__", instance), *args, **kwargs)
    elif args or kwargs:
        ctx.throw(TypeError, f"{cls.__name__}() takes no arguments")
    return instance


def _bind(ctx: Context, cls: type, args: tuple[Value, ...], kwargs: dict[str, Value]) -> dict[str, Value]:
    try:
        return dict(inspect.signature(cls).bind(*args, **kwargs).arguments)
    except TypeError as error:
        ctx.throw(TypeError, f"{cls.__name__}(): {error}")


def _initialise_dataclass(ctx: Context, instance: Container, given: dict[str, Value]) -> None:
    cls: Any = next(base for base in instance.cls.__mro__ if "__init__" in vars(base))
    values = {}
    for field in dataclasses.fields(cls):
        text = _path(ctx, cls, f"__dataclass_fields__[{field.name!r}]")
        if field.name in given:
            values[field.name] = given.pop(field.name)
        elif field.default is not dataclasses.MISSING:
            values[field.name] = lift(ctx, field.default, f"{text}.default")
        elif field.default_factory is not dataclasses.MISSING:
            values[field.name] = ctx.call(lift(ctx, field.default_factory, f"{text}.default_factory"))
    for name, value in values.items():
        set_field(ctx, instance, name, value)
    if "__post_init__" in cls.__init__.__code__.co_names:
        finish = class_member(ctx, instance.cls, "__post_init__", instance)
        parameters = inspect.signature(cls).parameters
        extra = [name for name in cls.__dataclass_fields__ if name in parameters and name not in values]
        for name in [name for name in extra if name not in given]:
            text = _path(ctx, cls, f"__dataclass_fields__[{name!r}].default")
            given[name] = lift(ctx, cls.__dataclass_fields__[name].default, text)
        ctx.call(finish, *(given[name] for name in extra))
