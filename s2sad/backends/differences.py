"""Derivatives from values alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.backends.base import Arrays, Backend, Function
from s2sad.templates.buffers import detached

WEIGHTS = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}


@dataclass(frozen=True)
class FiniteDifference(Backend):
    """The five-point central difference.

    No element moves by more than twice `step` times its magnitude, or than twice `step` if it is smaller than 1.
    The default is the fifth root of the machine epsilon, which balances truncation against rounding.
    """

    step: float | None = None

    def pushforward(self, f: Function, primals: Arrays, tangents: Arrays) -> Any:
        pairs = list(zip(primals, tangents, strict=True))
        reach = max([np.max(np.abs(t) / np.maximum(np.abs(x), 1)) for x, t in pairs if np.size(x)], default=0)
        epsilon = max([np.finfo(np.result_type(x)).eps for x in primals], default=1)
        step = float((self.step or epsilon**0.2) / detached(reach)) if reach else 1.0
        total = 0.0
        for k, weight in WEIGHTS.items():
            total = total + np.multiply(weight, f(*[_moved(x, k * step * t) for x, t in pairs]))
        return total / step


def _moved(x: Any, change: Any) -> Any:
    return type(x)(x + change) if np.isscalar(x) else (x + change)[...]
