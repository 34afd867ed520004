"""Give a pullback plain products. It can be called again, so after a NaN only its guarded twin runs, not the primal."""

from __future__ import annotations

from s2sad.analyses.aliases import Aliases
from s2sad.finishing.guards import are_worth_removing, needless_guards, remove_guards, start_again_after_nan
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import UNKNOWN
from s2sad.ir.nodes import Effect, Program, Pullback, Subroutine, Symbol, Var
from s2sad.ir.walk import defined_in, ops, vars_in
from s2sad.templates import syntax


def quicken_pullbacks(program: Program) -> bool:
    """Whether any has changed. Pushforwards are treated alike."""
    changed = False
    for sweep in [each for each in program.body if isinstance(each, Pullback)]:
        guards = needless_guards(program, sweep.body)
        is_checkable = all(var.kind.numeric for var in vars_in(sweep.result))
        if are_worth_removing(guards, sweep.body) and is_checkable and _can_run_twice(sweep, program):
            cloner, name = Cloner(), Var(UNKNOWN, f"guarded_{sweep.var.name}")
            twin = Pullback(name, sweep.parameter, cloner.block(sweep.body), cloner.operand(sweep.result), sweep.origin)
            program.body.insert(program.body.index(sweep), twin)
            remove_guards(program, guards)
            start_again_after_nan(sweep.body, sweep.result, name, (Symbol(sweep.parameter),))
            changed = True
    return changed


def _can_run_twice(sweep: Pullback, program: Program) -> bool:
    """It must call no unknown code, and write only memory of its own."""
    aliases = Aliases(program)
    given = {var for op in ops(sweep.body) if op.function is syntax.identity for var in op.targets}
    own = defined_in(sweep.body) - given
    for op in ops(sweep.body):
        if op.observable or op.effect is Effect.ANYTHING or isinstance(op.function, Var | Symbol | Subroutine):
            return False
        if op.effect is Effect.WRITES and not all(own.issuperset(aliases[var].members) for var in vars_in(op.args[0])):
            return False
    return True
