"""The inexact leaves of an argument or a result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import EVERY_LEAF
from s2sad.ir.kinds import is_number
from s2sad.trees import parts_of, rebuilt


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
    return map_leaves(lambda leaf, *_: leaf.view() if isinstance(leaf, np.ndarray) else leaf, tree, text)


def arrays_in(tree: Any) -> Iterator[Any]:
    queue, seen = [tree], set()
    for part in queue:
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, np.ndarray):
                yield part
            elif not is_number(part):
                queue += (parts_of(part, subclasses=True) or {}).values()
