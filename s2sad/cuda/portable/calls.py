"""Calls of NumPy's functions and of the templates' helpers, with arguments that CuPy takes too.

np.broadcast_to(1.0, shape)    ->    np.broadcast_to(np.asarray(1.0), shape)
"""

from __future__ import annotations

import numpy as np

from s2sad.cuda.portable.alike import Signature
from s2sad.cuda.portable.operands import Operands, require
from s2sad.ir.nodes import Op, Operand
from s2sad.ir.walk import operand_kind
from s2sad.registry import Aliasing
from s2sad.templates import buffers, devices


def adapt_call(op: Op, signature: Signature, operands: Operands) -> None:
    names = signature.positional[: len(op.args)]
    require(len(names) == len(op.args) and op.kwargs.keys() <= {*signature.positional, *signature.keywords})
    given = dict(zip(names, op.args, strict=True)) | op.kwargs
    require(op.kwargs.keys().isdisjoint(signature.arrays) and signature.holds(given))
    for name, operand in given.items():
        if name in signature.arrays:
            given[name] = _each_as_array(operand, operands) if name == "arrays" else _as_array(operand, op, operands)
        elif op.function in (np.where, np.clip, np.full, np.full_like) and name != "shape":
            given[name] = operands.without_list(operand)
        else:
            given[name] = operands.with_host_integers(operand)
    if op.function in (np.fft.irfft, np.fft.hfft):
        lengths = {name: given[name] for name in ("n", "axis") if name in given}
        given["a"] = operands.call(devices.of_real_signal, given["a"], **lengths)
    if op.function is np.linalg.solve and any((operand_kind(each).ndim or 0) > 2 for each in op.args):
        op.function = devices.solve_stacks
    op.args, op.kwargs = tuple(given[name] for name in names), {name: given[name] for name in op.kwargs}


def _as_array(operand: Operand, op: Op, operands: Operands) -> Operand:
    kind = operand_kind(operand)
    if op.function is np.interp:  # CuPy's reads memory as if it were contiguous.
        return operands.call(np.asarray, operands.without_list(operand), order="C")
    if op.function is np.broadcast_to:
        return operands.call(np.asarray, operand) if kind.may_be_python else operands.as_array(operand)
    is_view = op.template is not None and op.template.aliasing is not Aliasing.NEVER
    # A view of a scalar would let a write reach it.
    return operands.call(np.array, operand) if is_view and kind.scalar else operands.as_array(operand)


def _each_as_array(items: Operand, operands: Operands) -> Operand:
    if isinstance(items, list | tuple):
        return type(items)(map(operands.as_array, items))
    held = operand_kind(items).sequence
    require(held and all(item.may_be_array for item in held.items))
    return items


def adapt_conversion(op: Op, operands: Operands) -> None:
    """For `np.array` and its kin."""
    source, kind = op.args[0], operand_kind(op.args[0])
    require(len(op.args) <= 2 and op.kwargs.keys() <= {"dtype", "order"})
    if operands.is_mixed_list(source):
        require("order" not in op.kwargs)
        op.function, op.args = devices.array_of, (np, *op.args)
    elif not kind.array if op.function is buffers.owned else kind.scalar and not operands.are_on_host(source):
        op.function = np.array
