"""Which derivative is asked for."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

Argnums = int | str | tuple[int | str, ...]


class Mode(enum.Enum):
    GRADIENT = "value_and_grad"
    PULLBACK = "vjp"
    TANGENT = "jvp"
    LINEAR = "linearize"
    """The value, and a pair: the pushforward and the pullback."""
    VALUE = ""
    """Only the result, of a function that is itself a derivative."""


class Setting:
    """An object that can be a constant of the compiler."""

    @property
    def compiles(self) -> bool:
        """Whether it is one. Its repr then says all there is to say about it, in every process."""
        return False


@dataclass(frozen=True)
class Recipe(Setting):
    """An operator with its options: all of `jacobian(f, ...)` except f."""

    operator: str
    """The name of its formula in templates/operators.py."""
    argnums: Argnums
    backend: Any
    sparsity: Any = None
    has_aux: bool = False
    jit: bool = False
    strict: bool = False
    checkpoint: bool = False
    holomorphic: bool = False
    debug: bool = False

    @property
    def compiles(self) -> bool:
        return bool(self.backend.compiles) and self.sparsity is None and not self.operator.startswith("lazy")

    @property
    def single(self) -> bool:
        return not isinstance(self.argnums, tuple)


@dataclass(frozen=True)
class Request:
    """Equal requests have equal reprs, in every process."""

    mode: Mode
    has_aux: bool = False
    single: bool = False
    """Return the one gradient bare, not in a tuple."""
    checkpoint: bool = False
    inner: tuple[Recipe, ...] = ()
    """The operators to apply to the function first, innermost first."""
    bound: int = 0
    """How many of the function's arguments, such as `self`, those operators do not see."""
