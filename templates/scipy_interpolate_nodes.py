"""scipy.interpolate: at a node, the barycentric formula is replaced by the value there."""

from typing import Any

import numpy as np
from scipy import interpolate

from s2sad.templates import Array
from s2sad.templates.special_cases import Cases, refuse_at


def on_node(self: Any, x: Array) -> Cases:
    offsets = x[..., np.newaxis] - self.xi
    yield offsets, offsets == 0


refuse_at(on_node, "a point on a node", interpolate.BarycentricInterpolator._evaluate)
