"""What a type annotation says about an argument's kind."""

from __future__ import annotations

import types
import typing
from typing import Any

import numpy as np
import numpy.typing as npt

from s2sad.cli.declarations import ANY_ARRAY, ONLY_NONE, Declaration, array, either, scalar
from s2sad.frontend.values import Declared
from s2sad.ir.kinds import PYTHON_NUMBERS

USUAL_NAMES = {**vars(typing), "np": np, "numpy": np, "npt": npt, "NDArray": npt.NDArray, "ndarray": np.ndarray}
"""Modules often import these only while their types are checked."""
NUMPY_NUMBERS = tuple(np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"])


def from_annotation(annotation: Any, namespace: dict[str, Any]) -> Declaration | None:
    """None where the annotation does not settle a kind."""
    holder = types.SimpleNamespace(__annotations__={"argument": annotation})
    try:
        hint = typing.get_type_hints(holder, USUAL_NAMES | namespace)["argument"]
    except Exception:  # Python never evaluates a string annotation, so it may be anything.
        return None
    return _from_hint(hint)


def _from_hint(hint: Any) -> Declaration | None:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint in (*PYTHON_NUMBERS, *NUMPY_NUMBERS):
        return scalar(hint)
    if hint is types.NoneType:
        return ONLY_NONE
    if hint is np.ndarray or hint is npt.NDArray:
        return ANY_ARRAY
    if origin is np.ndarray or origin is npt.NDArray:
        (element,) = typing.get_args(parts[-1]) if typing.get_origin(parts[-1]) is np.dtype else parts[-1:]
        return array(element) if element in NUMPY_NUMBERS else ANY_ARRAY
    if origin in (typing.Union, types.UnionType, tuple):
        items: list[Any] = [*map(_from_hint, parts)]
        if origin is tuple:
            return tuple(items) if items and None not in items else None
        return either(*items) if all(isinstance(item, Declared) for item in items) else None
    return _from_hint(hint.__value__) if type(hint).__name__ == "TypeAliasType" else None
