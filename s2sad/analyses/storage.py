"""The one machine type that holds each kind in native code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.errors import Position
from s2sad.ir.kinds import PYTHON_NUMBERS, SCALAR, Kind
from s2sad.ir.nodes import Operand
from s2sad.ir.walk import operand_kind

ELEMENT_TYPES = (np.bool_, np.int64, np.float32, np.float64, np.complex64, np.complex128)


class NotNative(Exception):
    """Why a program stays on NumPy."""

    def __init__(self, reason: str, position: Position | None = None) -> None:
        super().__init__(reason)
        self.reason, self.position = reason, position


@dataclass(frozen=True)
class Storage:
    type: Any
    rank: int = SCALAR

    @property
    def letter(self) -> str:
        return str(np.dtype(self.type).kind)


def common_type(kinds: list[Kind]) -> Any:
    """The element type in which NumPy would combine these. Python's numbers adapt to the others."""
    types = {number.type for kind in kinds for number in kind.numbers}
    return np.result_type(*(each(1) if each in PYTHON_NUMBERS else each for each in types)).type


def storage(kind: Kind) -> Storage:
    if not kind.numeric or kind.ndim is None:
        raise NotNative(f"a value here is {'of unknown type' if kind.unknown else kind}")
    element = common_type([kind])
    if element not in ELEMENT_TYPES:
        raise NotNative(f"a value here has dtype {np.dtype(element)}")
    return Storage(element, kind.ndim if kind.array else SCALAR)


def storage_of(operand: Operand) -> Storage:
    return storage(operand_kind(operand))


def require_one_meaning(kind: Kind) -> None:
    """A variable of the user's must not compute differently for being widened to its storage."""
    if kind.present and not kind.sequence:
        found = storage(kind)
        strong = {number.type for number in kind.numbers if number.type not in PYTHON_NUMBERS}
        mixed = len(strong) > 1 or (kind.may_be_complex and "f" in kind.letters) or kind.may_be_array != kind.array
        if mixed or (found.letter != "b" and "b" in kind.letters):
            raise NotNative(f"a variable here is {str(kind).replace('|', ' or ')}, depending on the path")
