"""What to call a variable that the user did not name."""

from __future__ import annotations

from s2sad.ir.kinds import Kind
from s2sad.ir.nodes import Var

RESULT_NAMES = {
    **{"add": "sum", "sub": "difference", "mul": "product", "truediv": "quotient", "pow": "power", "neg": "negative"},
    **dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne", "bool", "not_", "is_"), "test"),
    **{"gather": "item", "identity": "value", "pack": "items", "snapshot": "saved", "len": "length"},
    "chain": "product",
}


def hint_of(var: Var) -> str:
    if var.name or var.hint:
        return var.name or var.hint
    made_by = str(getattr(var.op.function, "__name__", "value")) if var.op else "value"
    if var.op and made_by == "element" and var.kind.integer:
        return "length"
    return RESULT_NAMES.get(made_by, made_by if made_by.isidentifier() else "value")


def call_after(var: Var, prefix: str, namesake: Var) -> Var:
    """The derivative of x is dx. That of a temporary stays a temporary."""
    var.name = var.name or (namesake.name and prefix + namesake.name)
    if var.namesake is None or var.name == prefix + namesake.name:
        var.hint, var.namesake = prefix + hint_of(namesake), (prefix, namesake)
    return var


def like(primal: Var, kind: Kind, prefix: str = "d") -> Var:
    """A new variable with the shape of another, and named after it."""
    var = Var(kind)
    var.extent = primal.extent
    return call_after(var, prefix, primal)
