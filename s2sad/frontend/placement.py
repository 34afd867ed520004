"""Whether a program's arrays are on the host or on a GPU."""

from __future__ import annotations

from collections.abc import Iterable

from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import SCALAR, Kind
from s2sad.ir.nodes import Guard, Op, Program
from s2sad.ir.walk import ops
from s2sad.templates import buffers, checks, syntax

ON_GPU = " on a GPU"
"""How `checks.kind_of` ends its description of a device array."""
MIXED_ADVICE = "Move the NumPy array with cupy.asarray, or the CuPy array with cupy.asnumpy."


def is_array_description(description: str) -> bool:
    return description.removesuffix(ON_GPU).endswith("]") and " of " not in description and description[0] not in "'\""


def arrays_by_place(guards: Iterable[Guard]) -> tuple[list[str], list[str]]:
    """The expressions that give host arrays, and those that give device arrays."""
    arrays = [(guard.text, each) for guard in guards for each in guard.descriptions if is_array_description(each)]
    host = [text for text, each in arrays if not each.endswith(ON_GPU)]
    return host, [text for text, each in arrays if each.endswith(ON_GPU)]


def on_device(guard: Guard) -> Guard:
    """The same assumption, for kinds that were declared without saying where the arrays are."""
    plain = (each.removesuffix(ON_GPU) for each in guard.descriptions)
    found = tuple(each + ON_GPU * (each == "array" or is_array_description(each)) for each in plain)
    return Guard(guard.text, found, guard.each)


def place(program: Program, on_gpu: bool | None) -> None:
    """`on_gpu` is where the general path works, if the program is a part of a call there."""
    later = [Guard(op.args[0], op.args[2:]) for op in ops(program.body) if op.function is checks.expect_unchanged]
    host, device = arrays_by_place([*program.guards, *later])
    if on_gpu is None and host and device:
        reason = f"{host[0]} is a NumPy array, but {device[0]} is on a GPU"
    elif host if on_gpu else device and on_gpu is not None:
        reason = "a derivative on a GPU meets a NumPy array" if host else "a derivative on the host meets a CuPy array"
    else:
        program.on_device = bool(device or on_gpu)
        for op in ops(program.body) if program.on_device else ():
            if obstacle := obstacle_on_device(op):
                raise DifferentiationError(obstacle, op.origin.position)
        return
    raise DifferentiationError(reason, program.position, MIXED_ADVICE)


def obstacle_on_device(op: Op) -> str | None:
    kinds = [var.kind for var in op.targets]
    if "raise" in dict(op.origin.errstate).values() and any(kind.numeric for kind in kinds):
        return "CuPy never raises floating-point errors, which np.errstate asks for here"
    lists = [kind.sequence for kind in kinds if kind.sequence and not kind.sequence.fixed]
    if any(0 in ranks(item) for each in lists for item in each.items):
        return "this list holds arrays without axes, which on a GPU cannot be told from scalars"
    if op.function in (syntax.updated, buffers.box) and any({0, SCALAR} <= ranks(kind) for kind in kinds):
        return "this is a scalar or an array without axes, which on a GPU cannot be told apart"
    return None


def ranks(kind: Kind) -> set[int]:
    return {number.rank for number in kind.numbers}
