"""The containers that arguments and results may be nested in."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from typing import Any

from s2sad.templates.buffers import instance_of


def is_plain_class(cls: type) -> bool:
    """Whether an instance is nothing but its attributes."""
    frozen = dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
    hooks = ("__new__", "__getattribute__", *(() if frozen else ("__setattr__",)))
    unhooked = all(getattr(cls, name) is getattr(object, name) for name in hooks)
    return unhooked and type(cls).__call__ is type.__call__ and cls is not object


def attributes_of(instance: object) -> dict[str, Any]:
    slots = [n for base in type(instance).__mro__ for n, v in vars(base).items() if inspect.ismemberdescriptor(v)]
    return {name: getattr(instance, name) for name in slots if hasattr(instance, name)} | getattr(
        instance, "__dict__", {}
    )


def parts_of(tree: Any, *, subclasses: bool = False) -> dict[Any, Any] | None:
    """The parts of a container by key, or None for a leaf. The compiler follows no subclass of list or dict."""
    if isinstance(tree, tuple) or type(tree) is list or (subclasses and isinstance(tree, list)):
        return dict(enumerate(tree))
    if type(tree) is dict or (subclasses and isinstance(tree, dict)):
        return dict(tree)
    fields = attributes_of(tree) if is_plain_class(type(tree)) else {}
    return fields if fields or (dataclasses.is_dataclass(tree) and not isinstance(tree, type)) else None


def rebuilt(tree: Any, parts: dict[Any, Any]) -> Any:
    """A container like this one, with other parts."""
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), parts.values())
    if not isinstance(tree, list | dict):
        return instance_of(type(tree), **parts)
    made = copy.copy(tree)
    for key, part in parts.items():
        made[key] = part
    return made
