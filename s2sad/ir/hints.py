"""What to call a variable that the user did not name."""

from __future__ import annotations

from s2sad.ir.nodes import Var

RESULT_NAMES = {
    **{"add": "sum", "sub": "difference", "mul": "product", "truediv": "quotient", "pow": "power", "neg": "negative"},
    **dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne", "bool", "not_", "is_"), "test"),
    **{"gather": "item", "identity": "value", "pack": "items", "snapshot": "saved", "len": "length"},
}


def hint_of(var: Var) -> str:
    if var.name or var.hint:
        return var.name or var.hint
    made_by = str(getattr(var.op.function, "__name__", "value")) if var.op else "value"
    return RESULT_NAMES.get(made_by, made_by if made_by.isidentifier() else "value")
