"""Split a derivative program into the part that Python runs and the kernels that Numba compiles.

Python reads the arguments, checks and copies them, and rebuilds the structure of the results. All between is one
kernel, or two if there is a pullback.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from s2sad.analyses.aliases import Aliases
from s2sad.ir.hints import hint_of
from s2sad.ir.kinds import PYTHON_NUMBERS, UNKNOWN, Items, Kind
from s2sad.ir.nodes import Block, Effect, If, Op, Operand, Origin, Phase, Program, Pullback, Symbol, Var
from s2sad.ir.walk import (
    blocks,
    defined_in,
    free_vars,
    loop_variables,
    map_vars,
    reads,
    results,
    rewrite,
    statements,
    vars_in,
)
from s2sad.native import runtime
from s2sad.native.storage import NotNative, require_one_meaning, storage
from s2sad.templates import buffers, checks, syntax
from s2sad.tidy.dead_code import remove_dead_code

ON_THE_HOST = {syntax.identity, buffers.promoted, buffers.private_copy, buffers.direction_like}
ON_THE_HOST |= {checks.check_separate, checks.check_structure}
SUPPORT = Origin(None, Phase.SUPPORT)


@dataclass
class Kernel:
    program: Program
    may_hand_over: bool


@dataclass
class _Parts:
    before: Block
    native: Block
    after: Block


def _op(function: object, args: tuple[Operand, ...], targets: list[Var], *, unpacks: bool = False) -> Op:
    return Op(tuple(targets), function, args, {}, SUPPORT, effect=Effect.ORDERED, unpacks=unpacks)


def outline(program: Program, name: str) -> list[Kernel]:
    """Leaves in the program only what Python runs, with calls of the kernels."""
    _replace_raising_blocks(program.body)
    # Native code always assigns as if from a copy, so that its value and its derivative agree.
    rewrite(program.body, lambda op: [] if op.function is checks.check_assignment else [op])
    remove_dead_code(program)
    _require_native_meaning(program)
    pullback = next((statement for statement in program.body if isinstance(statement, Pullback)), None)
    first = _partition([statement for statement in program.body if statement is not pullback], set())
    if pullback is None:
        program.body, program.result, kernel = _outlined(program, name, first, program.result, [])
        return [Kernel(kernel, may_hand_over=True)]
    later = _partition(pullback.body, set(free_vars(pullback.body)))
    defined = defined_in(first.native)
    state = [var for var in free_vars(later.native) if var in defined]
    if any(var.kind.optional or _holds_list(var.kind) for var in state):
        handle = Var(UNKNOWN, "saved")
        handle.op = _op(runtime.sealed, (tuple(state),), [handle])
        first.native.append(handle.op)
        later.native.insert(0, _op(syntax.fetch, (handle, 0), state, unpacks=True))
    kept = [*vars_in(pullback.result), *free_vars([*later.before, *later.native, *later.after])]
    program.body, program.result, forward = _outlined(program, f"{name}_forward", first, program.result, kept)
    pullback.body, pullback.result, backward = _outlined(program, f"{name}_backward", later, pullback.result, [])
    program.body.append(pullback)
    return [Kernel(forward, may_hand_over=True), Kernel(backward, may_hand_over=False)]


def _outlined(
    program: Program, name: str, parts: _Parts, result: Operand, kept: list[Var]
) -> tuple[Block, Operand, Program]:
    call, kernel = _kernel(program, name, parts.native, [*vars_in(result), *free_vars(parts.after), *kept])
    body = parts.before + call + parts.after
    return body, _with_plain_scalars(body, result, parts.native), kernel


def _holds_list(kind: Kind) -> bool:
    return any(isinstance(atom, Items) and atom.container is list for atom in kind.present)


def _replace_raising_blocks(block: Block) -> None:
    """The user's own exception is raised by the call on NumPy, so its message need not be native."""
    for statement in block:
        for inner in blocks(statement):
            last = inner[-1] if inner else None
            if isinstance(statement, If) and isinstance(last, Op) and last.function is syntax.throw:
                inner[:] = [dataclasses.replace(_op(runtime.require, (False,), []), origin=last.origin)]
            _replace_raising_blocks(inner)


def _require_native_meaning(program: Program) -> None:
    aliases = Aliases(program)
    for statement in statements(program.body):
        try:
            if "raise" in dict(statement.origin.errstate).values():
                raise NotNative("native code does not raise floating-point errors")
            if isinstance(statement, Op) and statement.effect is Effect.WRITES:
                outside = [each.text for each in program.inputs if aliases[each.var] is aliases[statement.args[0]]]
                if outside:
                    raise NotNative(f"this writes {outside[0]}, which outlives the call")
            merges = statement.origin.phase is Phase.PRIMAL and not isinstance(statement, Op | Pullback)
            for var in (*results(statement), *loop_variables(statement)) if merges else ():
                require_one_meaning(var.kind)
        except NotNative as reason:
            raise NotNative(reason.reason, statement.origin.position) from None


def _partition(block: Block, available: set[Var]) -> _Parts:
    parts = _Parts([], [], [])
    for statement in block:
        function = statement.function if isinstance(statement, Op) else None
        if function in ON_THE_HOST and available.issuperset(reads(statement)):
            parts.before.append(statement)
            available.update(results(statement))
        else:
            (parts.after if function is buffers.derivative_like else parts.native).append(statement)
    return parts


def _kernel(program: Program, name: str, body: Block, wanted: list[Var]) -> tuple[Block, Program]:
    defined = defined_in(body)
    inputs, outputs = free_vars(body), [var for var in dict.fromkeys(wanted) if var in defined]
    parameters: list[str] = []
    for var in inputs:
        parameters.append(hint_of(var))
        while parameters[-1] in parameters[:-1]:
            parameters[-1] += "_"
    conversions: Block = []
    arguments = tuple(_as_machine_type(var, conversions) for var in inputs)
    start = [
        dataclasses.replace(_op(syntax.identity, (Symbol(p),), [v]), effect=Effect.NONE)
        for p, v in zip(parameters, inputs, strict=True)
    ]
    kernel = Program(name, parameters, [], [*start, *body], tuple(outputs), program.position)
    return [*conversions, _op(Symbol(name), arguments, outputs, unpacks=bool(outputs))], kernel


def _as_machine_type(var: Var, block: Block) -> Var:
    """Numba compiles once for each type that it is given, and would take a large int for an unsigned one."""
    is_shape = var.kind.sequence and var.kind.sequence.fixed and not var.kind.inexact
    if is_shape or (var.op and var.op.function is runtime.sealed):
        return var
    if var.kind.optional:
        raise NotNative("a value here may be None")
    found = storage(var.kind)
    if var.kind.array:
        return var
    converted = Var(var.kind)
    block.append(dataclasses.replace(_op(found.type, (var,), [converted]), effect=Effect.NONE))
    return converted


def _with_plain_scalars(block: Block, result: Operand, native: Block) -> Operand:
    """Numba hands every scalar back as a Python number."""
    defined = defined_in(native)

    def restore(var: Var) -> Var:
        if var in defined and var.kind.sequence and var.kind.inexact:
            raise NotNative("the result holds a list whose length is known only at run time")
        if var not in defined or not var.kind.scalar or all(n.type in PYTHON_NUMBERS for n in var.kind.numbers):
            return var
        restored = Var(var.kind)
        block.append(dataclasses.replace(_op(storage(var.kind).type, (var,), [restored]), effect=Effect.NONE))
        return restored

    return map_vars(restore, result)
