"""Helpers for lists. They need Numba's own compiler."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from s2sad.native.runtime.arithmetic import require


@register_jitable  # type: ignore[untyped-decorator]
def vector_of(items: list[Any]) -> Any:
    """Where Numba sees `np.array(items)` after a loop it drops the loop's appends, even if that reads the list."""
    return np.array(items)


@register_jitable  # type: ignore[untyped-decorator]
def stacked_items(items: list[Any]) -> Any:
    result = np.empty((len(items), *items[0].shape), items[0].dtype)
    rows = result.reshape(len(items), -1)
    for i, item in enumerate(items):
        require(item.shape == items[0].shape)
        for j, value in enumerate(item.flat):
            rows[i, j] = value
    return result


@register_jitable  # type: ignore[untyped-decorator]
def add_to_items(shadow: list[Any], d: Any) -> None:
    for i in range(len(d)):
        shadow[i] += d[i]
