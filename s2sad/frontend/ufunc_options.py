"""The options that every ufunc takes. No template names them, so those that change nothing are left out."""

from __future__ import annotations

from typing import Any

import numpy as np

from s2sad.frontend.values import Value
from s2sad.ir.kinds import is_number
from s2sad.ir.nodes import Var
from s2sad.ir.walk import operand_kind


def without_idle_options(function: np.ufunc, args: tuple[Value, ...], kwargs: dict[str, Value]) -> dict[str, Value]:
    out = kwargs.get("out")
    operands = args if out is None else (*args, out)
    if not all(each.kind.numeric if isinstance(each, Var) else is_number(each) for each in operands):
        return kwargs
    order, casting = kwargs.get("order"), kwargs.get("casting")
    idle = {
        "subok": type(kwargs.get("subok")) is bool,
        "where": kwargs.get("where") is True,
        "order": type(order) is str and order in (("K",) if out is None else ("K", "C", "F", "A")),
        "casting": type(casting) is str and "dtype" not in kwargs and _allows(function, operands, casting),
    }
    return {name: value for name, value in kwargs.items() if not idle.get(name)}


def _allows(function: np.ufunc, operands: tuple[Value, ...], casting: Any) -> bool:
    """Whether the call is the same under this rule as under the default one."""
    given: list[Any] = [
        type(each) if type(each) in (int, float, complex) else operand_kind(each).dtype for each in operands
    ]
    if any(each is None for each in given):
        return False
    dtypes = (*given, *[None] * (function.nargs - len(given)))
    try:
        return function.resolve_dtypes(dtypes, casting=casting) == function.resolve_dtypes(dtypes)
    except (TypeError, ValueError):
        return False
