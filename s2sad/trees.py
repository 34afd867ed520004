"""The containers that arguments and results may be nested in."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import is_array, is_number
from s2sad.registry import structural
from s2sad.templates.buffers import instance_of

WRITTEN_IN_C = 1 << 8
"""Py_TPFLAGS_IMMUTABLETYPE, which no class statement sets."""
EVERY_LEAF = object()
"""A selection is this, None for no leaf, or a tangent that has None where a leaf is left out."""


def is_plain_class(cls: type) -> bool:
    """Whether an instance is nothing but its attributes."""
    frozen = dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
    hooks = ("__new__", "__getattribute__", *(() if frozen else ("__setattr__",)))
    unhooked = all(getattr(cls, name) is getattr(object, name) for name in hooks)
    return unhooked and type(cls).__call__ is type.__call__ and not cls.__flags__ & WRITTEN_IN_C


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


def _nothing(leaf: Any) -> None:
    return None


def map_leaves(
    change: Callable[[Any, Any, str], Any],
    tree: Any,
    text: str,
    other: Any = None,
    rest: Callable[[Any], Any] = _nothing,
) -> Any:
    """`change(leaf, part of other, text)` for each inexact leaf. `other` may be None or EVERY_LEAF throughout."""

    def visit(tree: Any, text: str, other: Any, parents: tuple[int, ...]) -> Any:
        if is_number(tree) and np.result_type(tree).kind in "fc":
            return change(tree, other, text)
        parts = parts_of(tree, subclasses=True)
        if parts is None:
            return rest(tree)
        if id(tree) in parents:
            raise DifferentiationError(f"{text} contains itself", advice="Use the numbers or arrays that it holds.")
        others = _matching(other, tree, parts, text)
        step = "{}[{!r}]" if isinstance(tree, tuple | list | dict) else "{}.{}"
        inside = (*parents, id(tree))
        return rebuilt(tree, {k: visit(part, step.format(text, k), others[k], inside) for k, part in parts.items()})

    return visit(tree, text, other, ())


def _matching(other: Any, tree: Any, parts: dict[Any, Any], text: str) -> dict[Any, Any]:
    if other is None or other is EVERY_LEAF:
        return dict.fromkeys(parts, other)
    rows = isinstance(other, np.ndarray) and other.ndim and isinstance(tree, list | tuple)
    others = dict(enumerate(other)) if rows else parts_of(other, subclasses=True)
    if others is None or others.keys() != parts.keys():
        raise ValueError(f"{text} does not have the structure of its primal")
    return others


def pinned(tree: Any, text: str) -> Any:
    """The same numbers in containers and views of their own, which later changes of structure do not reach."""
    return map_leaves(
        lambda leaf, *_: leaf.view() if isinstance(leaf, np.ndarray) or is_array(leaf) else leaf, tree, text
    )


def arrays_in(tree: Any) -> Iterator[Any]:
    queue, seen = [tree], set()
    for part in queue:
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, np.ndarray) or is_array(part):
                yield part
            elif isinstance(part, SimpleNamespace):
                queue += vars(part).values()
            elif not is_number(part):
                queue += (parts_of(part, subclasses=True) or {}).values()


@structural
def leaves_of(tree: Any) -> tuple[Any, ...]:
    """The inexact numbers and arrays."""
    found: list[Any] = []
    map_leaves(lambda leaf, *_: found.append(leaf), tree, "the value")
    return tuple(found)


@structural
def with_leaves(tree: Any, leaves: Iterable[Any]) -> Any:
    """The same containers with these in place of the inexact leaves, and None in place of the others."""
    remaining = iter(leaves)
    return map_leaves(lambda *_: next(remaining), tree, "the value")


@structural
def replacing_leaves(tree: Any, leaves: Iterable[Any]) -> Any:
    """The same, but the other leaves stay."""
    remaining = iter(leaves)
    return map_leaves(lambda *_: next(remaining), tree, "the value", rest=lambda other: other)


@structural
def leaves_beside(tree: Any, other: Any, name: str) -> tuple[tuple[Any, Any, str], ...]:
    """Each inexact leaf, the part of `other` that is in its place, and the text that names that part."""
    found: list[Any] = []
    map_leaves(lambda *parts: found.append(parts), tree, name, other)
    return tuple(found)


def pattern_of(selection: Any) -> Any:
    """A key that tells apart selections with None in different places."""
    parts = parts_of(selection, subclasses=True)
    return selection is not None if parts is None else tuple((key, pattern_of(part)) for key, part in parts.items())
