"""How a helper looks at the data. A GPU has its own versions, in which the host does not wait for the answer.

There a refusal becomes NaN. That serves for an adjoint, which has met the zeros that it is going to meet in the rule's
own matrix products. A tangent has not: in `v * np.log(w)` at w = 1 the zero would beat the NaN of v, and leave a finite
wrong derivative. So where a tangent is unbounded, its guard is `at_once`.
"""

import numpy as np

from s2sad.registry import helper
from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable


@helper
def may_hold(condition: Array) -> bool:
    """Whether to take the slower way, which is right in every case. A GPU always takes it."""
    return condition.any() if condition.ndim else condition  # type: ignore[no-any-return]


@helper
def unless(value: Array, failed: Array, reason: str, at_once: bool = False) -> Array:
    """The value, or a refusal if anything has failed."""
    if np.any(failed):
        raise NotDifferentiable(reason)
    return value
