"""Kernels are planned for the axes of length 1 that a call has, since those are the ones that may be broadcast."""

from __future__ import annotations

from s2sad.conditions import Conditions
from s2sad.cuda.stretches import Thin
from s2sad.frontend.entry import Call
from s2sad.generated import FUNCTION_PARAMETER
from s2sad.ir.nodes import Program


def assume_thin_axes(call: Call, program: Program, conditions: Conditions) -> Thin:
    """A call that has others then gets a module of its own."""
    names = [*(argument.name for argument in call.arguments), FUNCTION_PARAMETER]
    values = [*(argument.example for argument in call.arguments), call.function]
    thin: Thin = {}
    for text in (each.text for each in program.inputs if each.var.kind.array and not each.shared):
        shape = conditions.function(names, f"{text}.shape")(*values) or ()
        thin[text] = {axis for axis, length in enumerate(shape) if length == 1}
        for axis in range(len(shape)):
            conditions.checks[f"{text}.shape[{axis}] {'==' if axis in thin[text] else '!='} 1"] = None
    return thin
