"""Stand-ins for arguments of which only the kind is known: a Declared, a literal, or a container of these."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.frontend.values import Declared
from s2sad.ir.kinds import ANY_NUMBER, ANY_RANK, NONE, PYTHON_NUMBERS, SCALAR, Kind, Number, is_number, kind_of, union

Declaration = Any

ANY = Declared(ANY_NUMBER, ())
ANY_ARRAY = Declared(Kind.of(*(number for number in ANY_NUMBER.numbers if number.rank != SCALAR)), ("array",))
ONLY_NONE = Declared(NONE, ("None",))
PYTHON_TWINS: dict[type, type] = {np.dtype(python).type: python for python in PYTHON_NUMBERS}


class NotData(Exception):
    """Generated code cannot check that it is given a value like this one."""


def scalar(number_type: type) -> Declared:
    """Python's number and NumPy's scalar of the same dtype are accepted alike."""
    numpy_type: type = np.dtype(number_type).type
    number_types = [PYTHON_TWINS[numpy_type], numpy_type] if numpy_type in PYTHON_TWINS else [numpy_type]
    words = ("True", "False", "bool") if numpy_type is np.bool_ else tuple(each.__name__ for each in number_types)
    return Declared(Kind.of(*map(Number, number_types)), words)


def array(number_type: type, rank: int = ANY_RANK) -> Declared:
    dtype = np.dtype(number_type)
    axes = "..." if rank == ANY_RANK else ",".join(":" * rank)
    return Declared(Kind.of(Number(dtype.type, rank)), (f"{dtype}[{axes}]",))


def either(*alternatives: Declared) -> Declared:
    if not all(each.descriptions for each in alternatives):
        return ANY
    words = dict.fromkeys(word for each in alternatives for word in each.descriptions)
    return Declared(union(each.kind for each in alternatives), tuple(words))


def like(value: Any) -> Declaration:
    if is_number(value):
        (number,) = kind_of(value).numbers
        return scalar(number.type) if number.rank == SCALAR else array(number.type, number.rank)
    if value is None or type(value) is str:
        return value
    if type(value) in (tuple, list):
        return type(value)(map(like, value))
    if type(value) is dict and all(type(key) in (str, int) for key in value):
        return {key: like(item) for key, item in value.items()}
    raise NotData
