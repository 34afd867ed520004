"""Ask for a shape from an array that is at hand anyway, so that no other is computed or kept for its shape.

t = log1p(e); n = t.size    ->    n = e.size
"""

from __future__ import annotations

import numpy as np

from s2sad.ir.nodes import Op, Phase, Program, Var
from s2sad.ir.walk import ops, reads, statements, vars_in
from s2sad.registry import Aliasing
from s2sad.templates import buffers

SHAPE_QUERIES = (np.shape, np.size, np.ndim, len)
METADATA = (*SHAPE_QUERIES, np.result_type, np.iscomplexobj, np.isscalar)


def is_metadata(op: Op) -> bool:
    """Whether an operation reads only what no write can change."""
    return op.function in METADATA and len(op.args) == 1 and isinstance(op.args[0], Var) and op.args[0].kind.numeric


def is_transpose(op: Op) -> bool:
    """`a.T`, which costs nothing to take again."""
    return (
        op.function in (np.transpose, np.matrix_transpose)
        and len(op.args) == 1
        and op.aliasing is Aliasing.ALWAYS
        and not op.kwargs
    )


def redirect_metadata(program: Program) -> None:
    derivative = [s for s in statements(program.body) if s.origin.phase in (Phase.ADJOINT, Phase.TANGENT)]
    needed = {var for s in derivative if not (isinstance(s, Op) and is_metadata(s)) for var in reads(s)}
    for op in ops(program.body):
        if op.origin.phase is not Phase.PRIMAL and is_metadata(op):
            chain = _same_shapes(op.args[0], op.function in SHAPE_QUERIES)
            preferred = [var for var in chain if var in needed] + [var for var in chain if _is_users(var)]
            op.args = ((*preferred, chain[-1])[0],)


def _is_users(var: Var) -> bool:
    return bool(var.name) and (var.op is None or var.op.origin.phase is Phase.PRIMAL)


def _same_shapes(var: Var, any_dtype: bool) -> list[Var]:
    """The variable, and those that it was computed from without a change of shape. Copies are left out."""
    chain = []
    while True:
        is_copy = var.op is not None and var.op.function is buffers.snapshot
        chain += [] if is_copy else [var]
        sources = vars_in(var.op.args) if var.op and (any_dtype or is_copy) else []
        alike = [s for s in sources if s.extent == var.extent and s.kind.numeric and s.kind.array == var.kind.array]
        if not alike:
            return chain or [var]
        var = alike[0]
