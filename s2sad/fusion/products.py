"""Matrix products and linear algebra. They stay calls, which write their result into memory that the plan makes."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, Storage, storage_of
from s2sad.fusion.builder import Builder, Shape, new_array
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Effect, Op, Operand, Phase, Var
from s2sad.templates import buffers, linalg, syntax

MOST_AXES = 3
DOUBLE = {"f": np.float64, "c": np.complex128}
"""NumPy's linear algebra computes in these, whatever it is given."""


@dataclass(frozen=True)
class Library:
    """The function of an operation whose arguments are the result and then the operands."""

    name: str
    raises: bool = False


MATMUL, DET, SLOGDET, UFUNC = map(Library, ("matmul", "det", "slogdet", "by_numpy"))
INV, SOLVE, CHOLESKY = (Library(name, raises=True) for name in ("inv", "solve", "cholesky"))
COFACTORS = Library("cofactor_matrix")
ON_SQUARES = {np.linalg.inv: INV, linalg.inverse_of_regular: INV, np.linalg.cholesky: CHOLESKY}
ON_SQUARES |= {linalg.cofactors: COFACTORS, np.linalg.det: DET, np.linalg.solve: SOLVE}


def _operands(b: Builder, op: Op, element: Any) -> list[Var]:
    if op.kwargs or storage_of(op.target).letter not in "fc":
        raise NotNative("this is linear algebra on integers, or with options")
    if not all(1 <= storage_of(each).rank <= MOST_AXES for each in op.args):
        raise NotNative(f"this is linear algebra on an array with more than {MOST_AXES} axes, or none")
    return [each if storage_of(each).type is element else b.copy(each, element) for each in op.args]


def _stack(b: Builder, shapes: list[Shape]) -> Shape:
    """Only a matrix that is not in a stack is broadcast over one."""
    lengths = [shape[0] for shape in shapes if len(shape) == MOST_AXES]
    return (b.lengths.equate(lengths[0], lengths[-1]),) if lengths else ()


def _call(b: Builder, op: Op, library: Library, operands: list[Operand], shape: Shape, element: Any) -> bool:
    result = storage_of(op.target)
    direct = result.type is element and result.rank != SCALAR
    out = op.target if direct else new_array(element, len(shape), library.name)
    b.allocate(out, shape)
    b.add(Op((), library, (out, *operands), {}, b.origin, effect=Effect.WRITES))
    if result.rank == SCALAR:
        found, origin = new_array(element, SCALAR, library.name), b.origin.within(Phase.SUPPORT)
        b.add(Op((found,), syntax.item, (out, ()), {}, origin))
        b.add(Op((op.target,), buffers.cast, (found, result.type), {}, origin))
    elif not direct:
        b.define(op.target, shape, lambda positions: b.element(out, positions))
    return True


def _matmul(b: Builder, op: Op) -> bool:
    element = storage_of(op.target).type
    operands = _operands(b, op, element)
    left, right = map(b.shape, operands)
    b.lengths.equate(left[-1], right[-2:][0])
    shape = (*_stack(b, [left, right]), *left[-2:-1], *right[1:][-1:])
    return _call(b, op, MATMUL, operands, shape, element)


def _on_squares(b: Builder, op: Op) -> bool:
    library, element = ON_SQUARES[op.function], DOUBLE.get(storage_of(op.target).letter)
    operands = _operands(b, op, element)
    shapes = [b.shape(each) for each in operands]
    if len(shapes[0]) < 2:
        raise NotNative("this is linear algebra on a vector")
    order, stack = b.lengths.equate(*shapes[0][-2:]), _stack(b, shapes)
    shape: Shape = () if library is DET else (order, order)
    if library is SOLVE:
        shape = (b.lengths.equate(order, shapes[1][-2:][0]), *shapes[1][1:][-1:])
    return _call(b, op, library, operands, (*stack, *shape), element)


def _slogdet(b: Builder, op: Op) -> bool:
    if storage_of(op.args[0]) != Storage(np.float64, 2) or op.kwargs:
        raise NotNative("this is not the determinant of one matrix of float64")
    b.lengths.equate(*b.shape(op.args[0]))
    both = new_array(np.float64, 1, "sign_and_log")
    b.allocate(both, (2,))
    b.add(Op((), SLOGDET, (both, op.args[0]), {}, b.origin, effect=Effect.WRITES))
    for k, target in enumerate(op.targets):
        b.add(Op((target,), syntax.item, (both, k), {}, b.origin.within(Phase.SUPPORT)))
    return True


def by_ufunc(b: Builder, op: Op, ufunc: Any, shape: Shape) -> bool:
    """An elementwise operation as a call. Each operand is first laid out in full, unless it is one number."""
    element, operands = storage_of(op.target).type, []
    for each in op.args:
        own = shape if b.shape(each) else ()
        operands.append(new_array(element, len(own), "operand"))
        b.define(operands[-1], own, lambda at, each=each: b.element(each, at))
    return _call(b, op, UFUNC, [ufunc, *operands], shape, element)


RULES: dict[Any, Any] = {np.matmul: _matmul, operator.matmul: _matmul, **dict.fromkeys(ON_SQUARES, _on_squares)}
RULES[np.linalg.slogdet] = _slogdet
