"""The order of the finishing passes."""

from __future__ import annotations

from s2sad.finishing.fast_forms import use_fast_forms
from s2sad.finishing.guards import remove_guards, start_again_after_nan
from s2sad.finishing.invariants import hoist_invariants
from s2sad.finishing.shapes import keep_shapes_apart, replace_values_by_shapes
from s2sad.ir.nodes import Phase, Program, Symbol
from s2sad.ir.walk import ops, vars_in
from s2sad.request import Mode
from s2sad.tidy.cloning import cloned
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.harmless import remove_harmless_code

DERIVATIVE = (Phase.ADJOINT, Phase.TANGENT)


def finished(original: Program) -> Program:
    program = cloned(original)
    use_fast_forms(program, DERIVATIVE)
    hoist_invariants(program)
    keep_shapes_apart(program)
    remove_dead_code(program)
    return program


def shortcut(original: Program, mode: Mode, guarded: str, parameters: list[str]) -> Program | None:
    """A quicker program, which calls the function `guarded` when it meets NaN. None if it would gain nothing.

    That of a gradient leaves out the value.
    """
    if not original.repeatable:
        return None
    program = cloned(original)
    if mode is Mode.GRADIENT:
        program.result = program.result[1]
    if mode is not Mode.TANGENT:
        remove_harmless_code(program, keep_warnings=True)
        replace_values_by_shapes(program)
        use_fast_forms(program, (Phase.PRIMAL,))
    if all(var.kind.numeric for var in vars_in(program.result)) and remove_guards(program):
        start_again_after_nan(program, Symbol(guarded), parameters, pair=mode is Mode.GRADIENT)
        return program
    return program if mode is Mode.GRADIENT and _work_on_arrays(program) < _work_on_arrays(original) else None


def _work_on_arrays(program: Program) -> int:
    return sum(any(target.kind.may_be_array for target in op.targets) for op in ops(program.body))
