"""Whether a reshape gives a view depends on the order of memory, which CuPy chooses otherwise than NumPy."""

from __future__ import annotations

import numpy as np

from s2sad.analyses.aliases import Aliases
from s2sad.ir.nodes import Op, Phase, Program, Var
from s2sad.ir.walk import ops
from s2sad.registry import Aliasing

IN_C_ORDER = (np.zeros, np.ones, np.empty, np.full, np.eye, np.tri)


def doubtful_reshapes(program: Program, aliases: Aliases) -> set[Op]:
    """Those of the user's for which a write could show the difference."""
    makers = {var: op for op in ops(program.body) for var in op.targets}
    inputs = {each.var for each in program.inputs}

    def is_doubtful(op: Op) -> bool:
        group = aliases[op.args[0]]
        owners = [var for var in group.members if var in makers and makers[var].aliasing is Aliasing.NEVER]
        # CuPy's ravel gives a view of any memory that has even steps.
        is_whole = op.function is not np.ravel or op.args[0] in owners
        is_known = is_whole and inputs.isdisjoint(group.members) and all(_is_in_c_order(makers[x]) for x in owners)
        return (group.written or aliases[op.target].written) and not is_known

    reshapes = [op for op in ops(program.body) if op.template and op.template.by_layout and isinstance(op.args[0], Var)]
    return {op for op in reshapes if op.origin.phase is Phase.PRIMAL and is_doubtful(op)}


def _is_in_c_order(op: Op) -> bool:
    is_copy = op.function is np.copy and op.kwargs == {"order": "C"}
    is_new = op.function in IN_C_ORDER and "order" not in op.kwargs and not op.args[2:]
    is_reshaped = op.function in (np.reshape, np.ravel) and "order" not in op.kwargs and not op.args[2:]
    return is_copy or is_new or is_reshaped or all(var.kind.ndim == 1 for var in op.targets)
