"""The operations that take a container and an index."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.ir.nodes import Op, Symbol, Var
from s2sad.templates import syntax

Functions = tuple[Any, ...]
READS: Functions = (syntax.item, syntax.gather)
BASIC_WRITES: Functions = (syntax.store, syntax.increment, syntax.decrement)
WRITES: Functions = (*BASIC_WRITES, syntax.scatter, np.add.at, np.subtract.at)
SUBSCRIPTS: Functions = (
    *READS,
    *WRITES,
    syntax.element,
    syntax.replace,
    syntax.fetch,
    syntax.surviving,
    operator.getitem,
)


def calls_one_of(statement: object, functions: Functions) -> bool:
    return (
        isinstance(statement, Op)
        and not isinstance(statement.function, Var | Symbol)
        and statement.function in functions
    )
