"""The order of the finishing passes."""

from __future__ import annotations

from s2sad.finishing.fast_forms import ALL_FORMS, EXACT_FORMS, use_fast_forms
from s2sad.finishing.guards import (
    are_worth_removing,
    arguments_to_repeat,
    needless_guards,
    remove_guards,
    start_again_after_nan,
)
from s2sad.finishing.invariants import hoist_invariants
from s2sad.finishing.inverses import drop_unread_determinants, share_inverses
from s2sad.finishing.pairs import lay_out_pairs
from s2sad.finishing.pullbacks import quicken_pullbacks
from s2sad.finishing.shapes import drop_unread_writes, keep_shapes_apart, replace_values_by_shapes
from s2sad.ir.nodes import Op, Operand, Phase, Program, Symbol
from s2sad.ir.walk import ops, vars_in
from s2sad.request import Mode
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.drafts import draft_of
from s2sad.tidy.harmless import remove_harmless_code

DERIVATIVE = (Phase.ADJOINT, Phase.TANGENT)
MOST_OPERATIONS_TWICE = 5_000
"""A longer program is printed once: a second form would add seconds, and thousands of lines."""


def finished(original: Program) -> Program:
    program = draft_of(original)
    share_inverses(program)
    hoist_invariants(program)
    use_fast_forms(program, DERIVATIVE, ALL_FORMS)
    use_fast_forms(program, (Phase.PRIMAL,), EXACT_FORMS)
    keep_shapes_apart(program)
    remove_dead_code(program)
    return program


def shortcut(original: Program, mode: Mode, guarded: str, parameters: list[str]) -> Program | None:
    """A quicker program with the same results, or None if it would gain nothing.

    When it meets NaN it calls the function `guarded`, unless it is deferred, and so holds its own guarded sweeps.
    """
    if _is_long(original):
        return None
    program = draft_of(original)
    if program.deferred:
        return program if quicken_pullbacks(program) else None
    if not program.repeatable:
        return None
    if mode is Mode.VALUE:
        drop_unread_writes(program)
        _drop_the_value(program)
    value, checked = program.result if mode is Mode.GRADIENT else ((), program.result)
    products = _needless_guards(program, checked, value)
    if not products or (mode is Mode.GRADIENT and not are_worth_removing(products, program.body)):
        return None
    _multiply_plainly(program, products, checked, Symbol(guarded), parameters)
    if mode is Mode.VALUE:
        replace_values_by_shapes(program)
    return program


def gradient_alone(original: Program, guarded: str, parameters: list[str]) -> Program | None:
    """Like the shortcut, but without the value."""
    if not original.repeatable or _is_long(original):
        return None
    program = draft_of(original)
    program.result = program.result[1]
    _drop_the_value(program)
    if products := _needless_guards(program, program.result):
        _multiply_plainly(program, products, program.result, Symbol(guarded), parameters, pair=True)
    return program if products or _work_on_arrays(program) < _work_on_arrays(original) else None


def _is_long(program: Program) -> bool:
    return sum(1 for _ in ops(program.body)) > MOST_OPERATIONS_TWICE


def _drop_the_value(program: Program) -> None:
    remove_harmless_code(program, keep_warnings=True)
    drop_unread_determinants(program)
    replace_values_by_shapes(program)
    lay_out_pairs(program)
    use_fast_forms(program, (Phase.PRIMAL,), ALL_FORMS)


def _needless_guards(program: Program, checked: Operand, unchecked: Operand = ()) -> list[Op]:
    is_checkable = all(var.kind.numeric for var in vars_in(checked))
    return needless_guards(program, program.body, unchecked) if is_checkable else []


def _multiply_plainly(
    program: Program,
    products: list[Op],
    checked: Operand,
    guarded: Symbol,
    parameters: list[str],
    *,
    pair: bool = False,
) -> None:
    remove_guards(program, products)
    variables = arguments_to_repeat(program)
    arguments = tuple(variables.get(name, Symbol(name)) for name in parameters)
    start_again_after_nan(program.body, checked, guarded, arguments, pair=pair)


def _work_on_arrays(program: Program) -> int:
    return sum(any(target.kind.may_be_array for target in op.targets) for op in ops(program.body))
