"""Which derivative is asked for."""

from __future__ import annotations

import enum
from dataclasses import dataclass


class Mode(enum.Enum):
    GRADIENT = "value_and_grad"
    PULLBACK = "vjp"
    TANGENT = "jvp"


@dataclass(frozen=True)
class Request:
    """Equal requests have equal reprs, in every process."""

    mode: Mode
    has_aux: bool = False
    single: bool = False
    """Return the one gradient bare, not in a tuple."""
