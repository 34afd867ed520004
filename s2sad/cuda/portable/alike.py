"""The functions that CuPy does as NumPy does, and the arguments with which it does."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.frontend.externals import library_of
from s2sad.ir.nodes import Op, Operand
from s2sad.ir.walk import operand_kind, vars_in
from s2sad.registry import is_template_code
from s2sad.templates import arithmetic, broadcast, buffers, checks, elements, powers, quick, syntax

Arguments = dict[str, Operand]


@dataclass(frozen=True)
class Signature:
    arrays: tuple[str, ...]
    """CuPy converts no number or list that is given for one of these. One named `arrays` is a sequence of them."""
    positional: tuple[str, ...]
    keywords: tuple[str, ...]
    holds: Callable[[Arguments], bool]


SIGNATURES: dict[Any, Signature] = {}


def _alike(text: str, *functions: Any, when: Callable[[Arguments], bool] = lambda given: True) -> None:
    """`text` is "arrays; the parameters that follow them; keywords that do not follow"."""
    arrays, following, keywords = (tuple(part.split()) for part in (text + ";;").split(";")[:3])
    SIGNATURES.update(dict.fromkeys(functions, Signature(arrays, arrays + following, keywords, when)))


def _is_real(given: Arguments) -> bool:
    return not operand_kind(given["a"]).may_be_complex


def _has_fixed_order(given: Arguments) -> bool:
    """CuPy lays elementwise results out otherwise, which "A" and "K" would show."""
    return given.get("order", "C") in ("C", "F")


def _names_whole_axes(given: Arguments) -> bool:
    """CuPy misreads some lengths, and transforms a repeated axis only once."""
    axes, rank = given.get("axes"), operand_kind(given["a"]).ndim
    if given.get("s") is not None or not isinstance(axes, tuple | list | None) or vars_in(axes):
        return False
    if not axes:
        return axes is None
    is_comparable = bool(rank) or len({axis < 0 for axis in axes}) == 1
    return is_comparable and len({axis % rank if rank else axis for axis in axes}) == len(axes)


def _pads_plainly(given: Arguments) -> bool:
    def needs_no_broadcast(pairs: Operand) -> bool:
        if not isinstance(pairs, tuple | list):
            return operand_kind(pairs).scalar
        has_each_axis = len(pairs) > 1 or operand_kind(given["array"]).ndim == 1
        are_pairs = all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs)
        return (has_each_axis and are_pairs) or all(operand_kind(each).scalar for each in pairs)

    values = given.get("constant_values", 0)
    is_simple = given.get("mode", "constant") in ("constant", "edge") and not vars_in(values)
    return is_simple and needs_no_broadcast(given["pad_width"]) and needs_no_broadcast(values)


_alike("; shape dtype order", np.zeros, np.ones, np.empty)
_alike("; shape fill_value dtype", np.full)
_alike("; N M k dtype", np.eye, np.tri)
_alike("; start stop step dtype", np.arange)
_alike(
    "; start stop num endpoint", np.linspace, when=lambda given: operand_kind((*given.values(),)).letters <= set("bif")
)
_alike("; n d", np.fft.fftfreq, np.fft.rfftfreq)
_alike("a; dtype; shape", np.zeros_like, np.ones_like, np.empty_like)
_alike("a; fill_value dtype", np.full_like)
_alike("a; order", np.copy)
_alike("a; dtype", np.ascontiguousarray)

_alike("a; shape order", np.reshape, when=_has_fixed_order)
_alike("a; order", np.ravel, when=_has_fixed_order)
_alike("array; shape", np.broadcast_to)
_alike("a; axes", np.transpose)
_alike("x", np.matrix_transpose)
_alike("a; axis1 axis2", np.swapaxes)
_alike("a; source destination", np.moveaxis)
_alike("a; axis", np.expand_dims, np.squeeze, np.flip)
_alike("a; shift axis", np.roll)
_alike("m; k axes", np.rot90)
_alike("A; reps", np.tile)
_alike("a; new_shape", np.resize)
_alike("a; repeats axis", np.repeat, when=lambda given: operand_kind(given["repeats"]).integer)
_alike("array; pad_width mode; constant_values", np.pad, when=_pads_plainly)
_alike("arrays; axis; dtype", np.concatenate, np.stack)
_alike("m; k", np.triu, np.tril)
_alike("v; k", np.diag, np.diagflat)
_alike("a; offset axis1 axis2", np.diagonal, np.trace)

_alike("a indices; axis", np.take)
_alike("arr indices; axis", np.take_along_axis)
_alike("a; axis kind", np.sort, np.argsort, when=lambda given: given.get("kind") in (None, "stable"))
_alike("a v; side", np.searchsorted)
_alike("a", np.nonzero, np.flatnonzero)
_alike("condition; x y", np.where)
_alike("a; a_min a_max", np.clip, when=lambda given: operand_kind(given["a"]).letters != {"c"})
_alike("a; decimals", np.round)
_alike("x xp fp", np.interp, when=lambda given: operand_kind(given["fp"]).dtype in (np.float64, np.complex128))

_alike("a; axis dtype; keepdims", np.sum, np.prod, np.mean, np.nansum)
_alike("a; axis; keepdims", np.max, np.min, np.amax, np.amin, np.any, np.all, np.argmax, np.argmin)
_alike("a; axis", np.count_nonzero)
_alike("a; axis; ddof keepdims", np.var, np.std)
_alike("a; axis dtype", np.cumsum, np.cumprod)
_alike("a; n axis", np.diff)

_alike("a b", np.dot, np.outer, np.vdot, np.inner, np.kron, np.linalg.solve, np.may_share_memory)
_alike("a b; axes", np.tensordot)
_alike("a b; axisa axisb axisc axis", np.cross)
_alike("a", np.linalg.inv, np.linalg.det, np.linalg.slogdet, np.linalg.cholesky)
_alike("x; ord axis keepdims", np.linalg.norm)
_alike("a; UPLO", np.linalg.eigvalsh)
_alike("a; UPLO", np.linalg.eigh, when=_is_real)
_alike("a; mode", np.linalg.qr)
_alike("a; full_matrices compute_uv", np.linalg.svd, when=_is_real)

_alike("a; n axis norm", np.fft.fft, np.fft.ifft, np.fft.rfft, np.fft.irfft, np.fft.hfft, np.fft.ihfft)
_alike("a; s axes norm", np.fft.fft2, np.fft.ifft2, np.fft.fftn, np.fft.ifftn, when=_names_whole_axes)
_alike("x; axes", np.fft.fftshift, np.fft.ifftshift)

ELEMENTWISE: set[Any] = {*pointwise.POINTWISE, operator.matmul, np.matmul, np.radians, np.degrees, np.logaddexp2}
ELEMENTWISE |= {np.heaviside, np.ldexp, np.modf, np.frexp, np.fmod, np.logical_xor, np.signbit, np.nextafter}
ELEMENTWISE |= {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, operator.lshift, operator.rshift}
ELEMENTWISE |= {np.float_power, powers.repeated_product}
"""These take numbers as they are, wherever they are."""
OF_SCIPY = {"expit", "logit", "log_expit", "erf", "erfc", "erfinv", "ndtr", "log_ndtr", "ndtri", "gamma", "gammaln"}
OF_SCIPY |= {"psi", "xlogy", "xlog1py", "entr"}
"""CuPy's arrays hand these ufuncs to their namesakes. They are alike for real numbers."""

WITH_ANY_ARGUMENTS: set[Any] = {len, np.shape, np.size, np.ndim, np.result_type, np.iscomplexobj, print}
WITH_ANY_ARGUMENTS |= {format, str.format, str.join, operator.is_, operator.is_not}
WITH_ANY_ARGUMENTS |= {syntax.identity, syntax.throw, syntax.pack, syntax.append, syntax.new_stack, syntax.push}
WITH_ANY_ARGUMENTS |= {checks.check_real_scalar, checks.check_structure, checks.check_casting, checks.check_inexact}
WITH_ANY_ARGUMENTS |= {checks.check_count, checks.check_same_lengths, checks.check_separate, broadcast.joint_shape}
WITH_ANY_ARGUMENTS |= {broadcast.unbroadcast, buffers.direction_like, buffers.derivative_like, buffers.promoted}
WITH_ANY_ARGUMENTS |= {buffers.zeros_for, buffers.private_copy, buffers.add_to, buffers.box, quick.check_square}
WITH_ANY_ARGUMENTS |= {tuple, np.broadcast_shapes, np.finfo, np.can_cast, syntax.updated}
WITH_ANY_ARGUMENTS |= {arithmetic.exact_sum, elements.python_number}

HELPERS = {
    1: "sum_along rolled stretched refitted diff_transpose previous_rows merge_axes unmerge_axes tile_sum unpadded"
    " section resized scale_paired as_matrix relabelled on_diagonal within_unit lower_half cofactors inverse_of_regular"
    " inverse_of_factor reciprocal_except unread unread_vectors zero_where_tied zero_only_where_tied unmixed",
    2: "dot rows_of sum_of_products pairwise_difference cross_left linear_recurrence enclosing_knots negligible"
    " cofactors_tangent sent_back",
    3: "matmul_left matmul_right dot_left dot_right",
}
"""The templates' helpers that NumPy's dispatch takes to the GPU, by how many of their first arguments are arrays."""


def is_elementwise(op: Op) -> bool:
    if library_of(op.function) == "scipy":
        is_real = all(operand_kind(each).letters == {"f"} for each in op.args)
        return is_real and op.function.__name__ in OF_SCIPY and not op.kwargs
    return op.function in ELEMENTWISE and op.kwargs.keys() <= {"dtype"}


def signature_of(function: Any) -> Signature | None:
    if not is_template_code(function):
        is_method = function in (np.ndarray.sum, np.ndarray.dot)
        return SIGNATURES.get(getattr(np, function.__name__) if is_method else function)
    for count, names in HELPERS.items():
        if function.__name__ in names.split():
            parameters = tuple(inspect.signature(function).parameters)
            return Signature(parameters[:count], parameters, (), lambda given: True)
    return None
