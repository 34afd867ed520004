"""Which derivative is asked for."""

from __future__ import annotations

import enum
from dataclasses import dataclass


class Mode(enum.Enum):
    GRADIENT = "value_and_grad"
    PULLBACK = "vjp"
    TANGENT = "jvp"
    LINEAR = "linearize"
    """The value, and a pair: the pushforward and the pullback."""
    VALUE = ""
    """Only the result, of a function that is itself a derivative."""


@dataclass(frozen=True)
class Request:
    """Equal requests have equal reprs, in every process."""

    mode: Mode
    has_aux: bool = False
    single: bool = False
    """Return the one gradient bare, not in a tuple."""
