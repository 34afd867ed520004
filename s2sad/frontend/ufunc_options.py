"""The options that every ufunc takes. No template names them, so they are left out or become casts."""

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


def dtypes_of_inputs(function: np.ufunc, args: tuple[Value, ...], dtype: Value) -> tuple[Value, ...] | None:
    """`dtype=` is that of the result, which for `absolute` or `ldexp` is not that of each input."""
    loops = [loop.replace("->", "") for loop in function.types]
    if all(len(set(loop)) == 1 for loop in loops if set(loop) & set("fdFD") and not set(loop) & set("mM")):
        return (dtype,) * len(args)
    if not (isinstance(dtype, type | np.dtype | str) and (given := _dtypes(function, args))):
        return None
    try:
        signature = (None,) * function.nin + (np.dtype(dtype),) * function.nout
        return function.resolve_dtypes(given, signature=signature)[: function.nin]
    except (TypeError, ValueError):
        return None


def _dtypes(function: np.ufunc, operands: tuple[Value, ...]) -> tuple[Any, ...] | None:
    given = [type(each) if type(each) in (int, float, complex) else operand_kind(each).dtype for each in operands]
    return None if any(each is None for each in given) else (*given, *[None] * (function.nargs - len(given)))


def _allows(function: np.ufunc, operands: tuple[Value, ...], casting: Any) -> bool:
    """Whether the call is the same under this rule as under the default one."""
    if not (dtypes := _dtypes(function, operands)):
        return False
    try:
        return function.resolve_dtypes(dtypes, casting=casting) == function.resolve_dtypes(dtypes)
    except (TypeError, ValueError):
        return False
