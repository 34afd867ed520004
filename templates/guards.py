"""How a helper looks at the data."""

import numpy as np

from s2sad.registry import helper
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable, namespace


@helper
def may_hold(condition: Array) -> bool:
    """Whether to take the slower way, which is right in every case. A GPU always takes it, so as not to wait."""
    if namespace(condition) is not np:
        return True
    return condition.any() if condition.ndim else condition  # type: ignore[no-any-return]


@helper
def unless(value: Array, failed: Array, reason: str) -> Array:
    """The value, or a refusal if anything has failed."""
    if np.any(failed):
        raise NotDifferentiable(reason)
    return value


@helper
def part_of(a: Array, mask: Array, harmless: float) -> Array:
    """a[mask], for elementwise work. So as not to wait, a GPU keeps the other elements, with a harmless value."""
    return a[mask]


@helper
def set_part(a: Array, mask: Array, part: Array) -> None:
    """The way back from `part_of`."""
    a[mask] = part
