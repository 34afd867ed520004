"""Putting back the caller's arrays after uncompiled code was handed the objects that hold them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError, Position
from s2sad.ir.kinds import is_number
from s2sad.trees import arrays_in, map_leaves

Saved = list[tuple[str, Any, Any]]
"""For each array: the argument that holds it, itself, and a copy."""


def with_arrays_restored(run: Callable[[], Any], lent: dict[str, Any], varied: dict[str, Any], at: Position) -> Any:
    """Both give arguments by name."""
    saved = [(name, array, array.copy()) for name, array in _named_arrays(lent) if _is_writable(array)]
    try:
        result = run()
    except BaseException:
        _restore(_written(saved))
        raise
    written = _written(saved)
    try:
        for name, array, before in written:
            for other, theirs in _named_arrays(varied):
                if other != name and _shares(array, theirs, np.shares_memory) and _differ(array, before):
                    reason = f"the function writes {name}, which shares memory with {other}"
                    raise DifferentiationError(reason, at, "Pass a copy of one of them.")
        return _detached(result, [array for _, array, _ in written])
    finally:
        _restore(written)


def _written(saved: Saved) -> Saved:
    """To compare on a device would make the host wait."""
    return [
        (name, array, before)
        for name, array, before in saved
        if array.shape == before.shape and (not isinstance(array, np.ndarray) or _differ(array, before))
    ]


def _restore(saved: Saved) -> None:
    for _, array, before in saved:
        array[...] = before


def _named_arrays(arguments: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, array) for name, tree in arguments.items() for array in arrays_in(tree) if is_number(array)]


def _is_writable(array: Any) -> bool:
    return getattr(array.flags, "writeable", True)


def _differ(array: Any, before: Any) -> bool:
    return bool(array.tobytes() != before.tobytes())


def _shares(a: Any, b: Any, test: Callable[[Any, Any], Any] = np.may_share_memory) -> bool:
    return isinstance(a, np.ndarray) == isinstance(b, np.ndarray) and bool(test(a, b))


def _detached(result: Any, restored: list[Any]) -> Any:
    """A result that is a view of an argument must not change when that argument is restored."""
    views = {id(array) for array in arrays_in(result) if any(_shares(array, other) for other in restored)}

    def own(leaf: Any, *_: Any) -> Any:
        return leaf.copy("K") if id(leaf) in views else leaf

    return map_leaves(own, result, "the result", rest=own) if views else result
