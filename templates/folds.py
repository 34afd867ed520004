"""A ufunc over many ranges of an axis at once, in steps that do not depend on the ranges, so a GPU need not wait.

A range is a few nodes of a binary tree over the axis: at each level, at most one at either end.
"""

import numpy as np

from s2sad.registry import elementwise, helper
from s2sad.templates import Array

EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)
Node = tuple[Array, Array]
"""Values, and for an extreme the number of elements that tie for each."""


@helper
def shared(extreme: Array, a: Array, b: Array, share: Array) -> Array:
    """The extreme of a and b, of whose derivative a has this share."""
    return np.copy(extreme)


@elementwise(shared, wrt=("a", "b"), inert=("extreme", "share"))
def shared_partials(extreme: Array, a: Array, b: Array, share: Array) -> Array:
    return share, 1 - share


def joined(ufunc: np.ufunc, left: Node, right: Node) -> Node:
    result = ufunc(left[0], right[0])
    if ufunc not in EXTREMES:
        return result, left[1]
    ties = [count * ((part == result) | (np.isnan(part) & np.isnan(result))) for part, count in (left, right)]
    return shared(result, left[0], right[0], ties[0] / (ties[0] + ties[1])), ties[0] + ties[1]


def with_node(ufunc: np.ufunc, so_far: Node, level: Node, position: Array, belongs: Array) -> Node:
    position = np.minimum(position, level[0].shape[-1] - 1)
    values, counts = joined(ufunc, so_far, (level[0][..., position], level[1][..., position]))
    return np.where(belongs, values, so_far[0]), np.where(belongs, counts, so_far[1])


def over_ranges(ufunc: np.ufunc, first: Array, others: Array, low: Array, high: Array) -> Array:
    """Element k of the last axis is ufunc.reduce over first[..., k] and then others[..., low[k] : high[k]]."""
    among_others = np.add if ufunc is np.subtract else np.multiply if ufunc is np.divide else ufunc
    so_far, level = [(each, np.ones(each.shape, np.real(each).dtype)) for each in (first, others)]
    while level[0].shape[-1]:
        so_far = with_node(ufunc, so_far, level, low, (low < high) & (low % 2 == 1))
        so_far = with_node(ufunc, so_far, level, high - 1, (low < high) & (high % 2 == 1))
        low, high = (low + 1) // 2, high // 2
        even, odd = [(level[0][..., part], level[1][..., part]) for part in (slice(0, -1, 2), slice(1, None, 2))]
        level = joined(among_others, even, odd)
    return so_far[0]
