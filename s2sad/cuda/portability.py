"""Whether a module that is printed for NumPy is right on CuPy arrays as it stands.

It is if no scalar shares memory that changes, since on a device `x[i]` is a view, and if it keeps to operations that
CuPy does as NumPy does. The printer then spells `s += e` as `s = s + e`, which on a device would be a write.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.aliases import Aliases
from s2sad.cuda.subscripts import BASIC_WRITES, READS
from s2sad.frontend.externals import library_of
from s2sad.frontend.placement import on_device, ranks
from s2sad.fusion import views
from s2sad.fusion.arguments import arguments
from s2sad.ir.kinds import PYTHON_NUMBERS, SCALAR, Items, Kind, Number
from s2sad.ir.nodes import Guard, Loop, Op, Operand, Program, Statement, Subroutine, Var
from s2sad.ir.walk import flows, leaves, operand_kind, reads, results, statements, vars_in
from s2sad.registry import Aliasing
from s2sad.templates import buffers, checks, products, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.calculus import diff_transpose
from s2sad.templates.complex import real_like
from s2sad.templates.positions import refitted
from s2sad.templates.scans import previous_rows

ALIKE: set[Any] = {*pointwise.POINTWISE, *views.PERMUTATIONS, operator.matmul, np.matmul, np.dot, np.outer, np.roll}
ALIKE |= {np.sum, np.mean, np.max, np.min, np.count_nonzero, np.broadcast_to, np.reshape, np.ravel, np.linalg.inv}
ALIKE |= {np.zeros, np.ones, np.eye, np.zeros_like, np.ones_like, np.shape, np.size, np.result_type, len}
ALIKE |= {unbroadcast, buffers.zeros_for, buffers.direction_like, np.empty, np.empty_like, syntax.throw}
ALIKE |= {checks.check_real_scalar, checks.check_structure, checks.check_casting, products.matmul_left}
ALIKE |= {products.matmul_right, syntax.identity, syntax.element, syntax.new_stack, syntax.push, syntax.fetch}
ALIKE |= {np.radians, np.degrees, np.logaddexp2, np.heaviside, np.ldexp, np.modf, np.frexp, np.fmod}
ALIKE |= {buffers.promoted, products.dot_left, products.dot_right}
ON_ARRAYS: set[Any] = {np.concatenate, np.stack, np.expand_dims, np.squeeze, np.moveaxis, np.flip, np.diff, np.tile}
ON_ARRAYS |= {np.cumsum, np.cumprod, np.prod, np.var, np.std, np.any, np.all, np.amax, np.amin, np.triu, np.tril}
ON_ARRAYS |= {np.einsum, np.tensordot, np.linalg.solve, np.linalg.norm, np.linalg.slogdet, np.array, np.asarray}
ON_ARRAYS |= {refitted, diff_transpose, previous_rows}
ON_ARRAYS |= {np.fft.fft, np.fft.ifft, np.fft.rfft, np.fft.irfft, np.fft.hfft, np.fft.ihfft}
ON_ARRAYS |= {np.fft.fftshift, np.fft.ifftshift}
"""CuPy's do not convert a number or a list."""
ON_WHOLE_AXES: set[Any] = {getattr(np.fft, name) for name in np.fft.__all__ if name.endswith(("2", "n"))}
"""CuPy's misread some lengths, and transform a repeated axis only once."""
FROM_THE_HOST: set[Any] = {np.array, np.asarray, np.arange, np.linspace, np.fft.fftfreq, np.fft.rfftfreq}
FOR_ANY_KIND = {buffers.promoted, buffers.derivative_like, unbroadcast, real_like, np.ndim, np.real}
"""Code for arguments of undeclared kinds has these. It writes in place only to arrays whose rank it knows."""
KEYWORDS = {"axis", "axes", "keepdims", "dtype", "order", "norm"}


def accept_device_arrays(program: Program) -> None:
    """Widen the guards of a portable program."""
    has_arrays = any(each.var.kind.may_be_array for each in program.inputs)
    if has_arrays and all(map(_Judge(program).is_portable, statements(program.body))):
        program.guards, program.portable = list(map(_widened, program.guards)), True


def _widened(guard: Guard) -> Guard:
    descriptions = tuple(dict.fromkeys(guard.descriptions + on_device(guard).descriptions))
    return Guard(guard.text, descriptions, guard.each, anywhere=not descriptions)


def _is_pythons(kind: Kind) -> bool:
    """Whether it is on the host wherever the arrays are."""
    return not kind.unknown and all(
        all(map(_is_pythons, atom.items))
        if isinstance(atom, Items)
        else not isinstance(atom, Number) or atom.type in PYTHON_NUMBERS
        for atom in kind.present
    )


def _possibly_on_device(program: Program) -> set[Var]:
    """CuPy's functions give device arrays whatever they are given. Python's operators do so if they are given one."""
    everything = list(statements(program.body))
    links = [(var, vars_in(source)) for each in everything for var, source in flows(each)]
    found = {var for each in everything for var in results(each) if var.kind.may_be_array or var.kind.sequence}
    for op in (each for each in everything if isinstance(each, Op)):
        if op.function is syntax.identity or library_of(op.function) in ("builtins", "_operator"):
            links += [(var, reads(op)) for var in op.targets]
        else:
            found.update(op.targets)
    count = -1
    while count != len(found):
        count = len(found)
        found.update(var for var, sources in links if not found.isdisjoint(sources) and not _is_pythons(var.kind))
    return {var for var in found if not _is_pythons(var.kind)}


def _has_axes(operand: Operand) -> bool:
    return bool(operand_kind(operand).ndim)


def _may_have_axes(operand: Operand) -> bool:
    return operand_kind(operand).numeric and operand_kind(operand).ndim != 0


def _names_whole_axes(op: Op) -> bool:
    given, rank = arguments(op, "a", "s", "axes", "norm"), operand_kind(op.args[0]).ndim
    axes = given.get("axes")
    if given.get("s") is not None or not isinstance(axes, tuple | list | None) or vars_in(axes):
        return False
    if not axes:
        return axes is None
    is_comparable = bool(rank) or len({axis < 0 for axis in axes}) == 1
    return is_comparable and len({axis % rank if rank else axis for axis in axes}) == len(axes)


class _Judge:
    def __init__(self, program: Program) -> None:
        self.aliases, self.on_device = Aliases(program), _possibly_on_device(program)
        passed_on = [source for each in statements(program.body) for _, source in flows(each)]
        self.may_be_given_away = set(vars_in((program.result, passed_on)))

    def is_portable(self, statement: Statement) -> bool:
        if not isinstance(statement, Op):
            return not isinstance(statement, Loop) or self._on_host(statement.bounds)
        op, function = statement, statement.function
        if isinstance(function, Var | Subroutine) or (op.refusal and not _is_subclass(function, BaseException)):
            return False
        if "raise" in dict(op.origin.errstate).values():
            return False
        if function in (*READS, *BASIC_WRITES, np.add.at):
            return self._is_alike_subscript(op)
        if self._on_host((op.args, op.kwargs)) and (self._on_host(op.targets) or function in FROM_THE_HOST):
            return True
        if isinstance(function, np.ufunc) and any(operand_kind(arg).sequence for arg in op.args):
            return False
        if function is np.broadcast_to and operand_kind(op.args[0]).may_be_python:
            return False
        if function in FOR_ANY_KIND and operand_kind(op.args[0]).ndim is None:
            return True
        may_alias = op.aliasing is not Aliasing.NEVER or (op.template and op.template.aliasing is not Aliasing.NEVER)
        if function in ON_WHOLE_AXES:
            return self._takes_whole_arrays(op) and _names_whole_axes(op)
        if function in ON_ARRAYS:
            gives_element = may_alias and not all(map(_has_axes, op.targets))
            return self._takes_whole_arrays(op) and not gives_element and op.kwargs.keys() <= KEYWORDS - {"order"}
        if may_alias and not _has_axes(op.args[0]) and function is not np.broadcast_to:
            return _is_subclass(function, BaseException)
        if function in (syntax.element, syntax.fetch) and not self._on_host(op.args[1]):
            return False
        return function in ALIKE and op.kwargs.keys() <= KEYWORDS and not self._converts_scalar(op)

    def _is_alike_subscript(self, op: Op) -> bool:
        array, parts = op.args[0], views.parts_of_index(op.args[1])
        advanced = [part for part in parts if not (views.is_basic(part) and self._on_host(part))]
        if not (_may_have_axes(array) and all(isinstance(part, Var) and _has_axes(part) for part in advanced)):
            return False
        has_mask = any("b" in part.kind.letters for part in advanced)
        if has_mask and (parts[1:] or op.function == np.add.at):
            return False
        if op.function in READS:
            stays = not self.aliases[array].written and op.target not in self.may_be_given_away
            return stays or SCALAR not in ranks(op.target.kind)
        value = op.args[2]
        is_apart = not isinstance(value, Var) or self.aliases[value] is not self.aliases[array]
        if op.function == np.add.at:
            return is_apart and _has_axes(value) and array.kind.letters == {"f"}
        return is_apart or (op.function is not syntax.store and not advanced)

    def _on_host(self, operands: Operand) -> bool:
        return self.on_device.isdisjoint(vars_in(operands))

    def _takes_whole_arrays(self, op: Op) -> bool:
        """The arrays come first, and the options after them are on the host."""
        if op.function is np.einsum:
            return isinstance(op.args[0], str) and all(operand_kind(each).numeric for each in op.args[1:])
        count = 2 if op.function in (np.linalg.solve, np.tensordot) else 1
        arrays = leaves(op.args[0]) if op.function in (np.concatenate, np.stack) else op.args[:count]
        return all(map(_may_have_axes, arrays)) and self._on_host((op.args[count:], op.kwargs))

    def _converts_scalar(self, op: Op) -> bool:
        """`np.float64(s)` cannot read a device array."""
        converts = op.function is buffers.cast or _is_subclass(op.function, np.generic)
        return converts and not _has_axes(op.args[0]) and not self._on_host(op.args[0])


def _is_subclass(function: Any, base: type) -> bool:
    return isinstance(function, type) and issubclass(function, base)
