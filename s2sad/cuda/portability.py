"""Whether a module that is printed for NumPy is right on CuPy arrays as it stands.

It is if no scalar shares memory with anything, since on a device `x[i]` is a view and `s += e` a write, and if it
keeps to operations that CuPy does as NumPy does.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.frontend.placement import on_device, ranks
from s2sad.fusion import views
from s2sad.ir.kinds import PYTHON_NUMBERS, SCALAR
from s2sad.ir.nodes import Guard, Op, Program, Statement, Var
from s2sad.ir.walk import flows, operand_kind, statements, vars_in
from s2sad.registry import Aliasing
from s2sad.templates import buffers, checks, products, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.complex import real_like

ALIKE: set[Any] = {*pointwise.POINTWISE, *views.PERMUTATIONS, operator.matmul, np.matmul, np.dot, np.outer, np.roll}
ALIKE |= {np.sum, np.mean, np.max, np.min, np.count_nonzero, np.broadcast_to, np.reshape, np.ravel, np.linalg.inv}
ALIKE |= {np.zeros, np.ones, np.eye, np.zeros_like, np.ones_like, np.shape, np.size, np.result_type, len}
ALIKE |= {np.fft.fft, np.fft.ifft, np.fft.fft2, np.fft.ifft2, unbroadcast, buffers.zeros_for, buffers.direction_like}
ALIKE |= {checks.check_real_scalar, products.matmul_left, products.matmul_right}
ALIKE |= {syntax.identity, syntax.element, syntax.new_stack, syntax.push, syntax.fetch, checks.check_structure}
FOR_ANY_KIND = {buffers.promoted, buffers.derivative_like, unbroadcast, real_like, np.ndim, np.real}
"""Code for arguments of undeclared kinds has these. It writes in place only to arrays whose rank it knows."""
BY_SLICES = (syntax.item, syntax.store, syntax.increment, syntax.decrement)


def accept_device_arrays(program: Program) -> None:
    """Widen the guards of a portable program."""
    if all(map(_is_portable, statements(program.body))):
        program.guards = list(map(_widened, program.guards))


def _widened(guard: Guard) -> Guard:
    descriptions = tuple(dict.fromkeys(guard.descriptions + on_device(guard).descriptions))
    return Guard(guard.text, descriptions, guard.each, anywhere=not descriptions)


def _may_be_device_scalar(var: Var) -> bool:
    scalars = [number for number in var.kind.numbers if number.rank == SCALAR]
    return any(number.inexact or number.type not in PYTHON_NUMBERS for number in scalars)


def _is_portable(statement: Statement) -> bool:
    if not isinstance(statement, Op):
        return not any(_may_be_device_scalar(var) for var, _ in flows(statement))
    op, function = statement, statement.function
    if isinstance(function, Var) or "raise" in dict(op.origin.errstate).values():
        return False
    if function in BY_SLICES:
        may_overlap = function is syntax.store and not _is_fresh(op.args[2])
        is_basic = all(map(views.is_basic, views.parts_of_index(op.args[1])))
        return is_basic and not may_overlap and all(SCALAR not in ranks(var.kind) for var in op.targets)
    if function in (syntax.push, syntax.element, buffers.snapshot):
        return not any(map(_may_be_device_scalar, (*vars_in(op.args), *op.targets)))
    if function is np.broadcast_to and operand_kind(op.args[0]).may_be_python:
        return False
    if function in FOR_ANY_KIND and operand_kind(op.args[0]).ndim is None:
        return True
    may_alias = op.aliasing is not Aliasing.NEVER or (op.template and op.template.aliasing is not Aliasing.NEVER)
    if may_alias and not operand_kind(op.args[0]).ndim and function is not np.broadcast_to:
        return False
    return function in ALIKE and op.kwargs.keys() <= {"axis", "axes", "keepdims", "dtype", "order", "norm"}


def _is_fresh(value: Any) -> bool:
    made_by = value.op if isinstance(value, Var) else None
    return not isinstance(value, Var) or bool(made_by and made_by.function in pointwise.ARITHMETIC)
