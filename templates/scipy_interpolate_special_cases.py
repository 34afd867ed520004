"""scipy.interpolate: at a node, the barycentric formula is replaced by the value there."""

from typing import Any

import numpy as np
from scipy import interpolate

from s2sad.templates import Array
from s2sad.templates.special_cases import Cases, refuse_at


def on_node(self: Any, x: Array) -> Cases:
    offsets = x[..., np.newaxis] - self.xi
    yield offsets, offsets == 0


def on_support_point(self: Any, z: Array) -> Cases:
    """The value is repaired there after a division by zero, which spoils the derivative in the data as well."""
    offsets = np.ravel(z)[:, np.newaxis] - self._support_points
    yield offsets, offsets == 0
    yield self._support_values, np.any(offsets == 0)


refuse_at(on_node, "a point on a node", getattr(interpolate.BarycentricInterpolator, "_evaluate", None))
if hasattr(interpolate, "AAA"):
    refuse_at(on_support_point, "a point on a node", interpolate.AAA.__call__)
