"""Views that rearrange, add, drop or reverse axes."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from s2sad.registry import ATTRIBUTES, METHODS, Aliasing, OneOf, composite, constant, helper, method, view
from s2sad.templates import Array, Axes, Shape
from s2sad.templates.broadcast import example_of_shape, unbroadcast
from s2sad.templates.positions import as_ndarray, example_of_same_rank, positions_in, sent_back, tiny

ATTRIBUTES.update(T=np.transpose, mT=np.matrix_transpose)
METHODS.update(ravel=np.ravel, squeeze=np.squeeze, swapaxes=np.swapaxes)


def in_fixed_order(order: Any = "C", **others: Any) -> bool:
    """The orders A and K depend on the layout, which a tangent need not share."""
    return order in ("C", "F")


MAY_COPY: dict[str, Any] = {"aliasing": Aliasing.SOMETIMES, "by_layout": True, "when": in_fixed_order}


@view(np.reshape, example=lambda a, shape, order="C": example_of_shape(a, shape), **MAY_COPY)
def reshape(a: Array, /, shape: Shape, order: Any = "C", *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a)) if order == "C" else np.reshape(dy, np.shape(a), order=order)


@helper
def is_column_major(a: Array) -> bool:
    return bool(np.ndim(a) and a.flags.f_contiguous and not a.flags.c_contiguous)


@helper
def axes_in_memory(a: Array) -> tuple[int, ...]:
    """The axes from the outermost to the innermost, as the order K visits them."""
    strides = np.nditer([a, None], ["zerosize_ok"]).operands[1].strides
    return tuple(sorted(range(a.ndim), key=lambda axis: -strides[axis]))


constant(is_column_major, axes_in_memory)


@composite(np.reshape, when=lambda order="C", **others: order in ("A", "C", "F", None))
def reshape_with_options(a: Array, /, shape: Shape, order: Any = "C", *, copy: bool | None = None) -> Array:
    a = as_ndarray(a)
    by_columns = is_column_major(a) if order == "A" else order == "F"
    if copy:
        a = np.copy(a, "F") if by_columns else np.copy(a, "C")
    reshaped = np.reshape(a, shape, order="F") if by_columns else np.reshape(a, shape)
    if copy is False and a.size and not np.may_share_memory(reshaped, a):
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return reshaped


@method("reshape")
def reshape_method(a: Array, *shape: Any, order: Any = "C", copy: bool | None = None) -> Array:
    shape = shape[0] if len(shape) == 1 else shape
    if copy is not None:
        return np.reshape(a, shape, order=order, copy=copy)
    return np.reshape(a, shape) if order == "C" else np.reshape(a, shape, order=order)


@view(np.ravel, **MAY_COPY)
def ravel(a: Array, order: Any = "C", *, dy: Array) -> Array:
    return reshape(a, -1, order, dy=dy)


@composite(np.ravel, when=lambda order="C", **others: order in ("A", "K", None))
def ravel_by_layout(a: Array, order: Any = "C") -> Array:
    a = as_ndarray(a)
    if order == "K":
        return np.ravel(np.transpose(a, axes_in_memory(a)))
    return np.ravel(a, "F") if order == "A" and is_column_major(a) else np.ravel(a)


@method("flatten")
def flatten(a: Array, order: Any = "C") -> Array:
    return np.copy(np.ravel(a, order))


@helper
def inverse_permutation(axes: Any) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=lambda i: int(axes[i]) % len(axes)))


constant(inverse_permutation)


@view(np.transpose, example=lambda a, axes=None: np.transpose(a))
def transpose(a: Array, axes: Any = None, *, dy: Array) -> Array:
    return np.transpose(dy) if axes is None else np.transpose(dy, inverse_permutation(tuple(axes)))


@method("transpose")
def transpose_method(a: Array, *axes: Any) -> Array:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes) if axes else np.transpose(a)


@view(np.matrix_transpose)
def matrix_transpose(x: Array, /, *, dy: Array) -> Array:
    return np.matrix_transpose(dy)


@view(np.swapaxes)
def swapaxes(a: Array, axis1: int, axis2: int, *, dy: Array) -> Array:
    return np.swapaxes(dy, axis1, axis2)


@view(np.moveaxis, example=example_of_same_rank)
def moveaxis(a: Array, source: Any, destination: Any, *, dy: Array) -> Array:
    return np.moveaxis(dy, destination, source)


@composite(np.rollaxis)
def rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    start = start + a.ndim if start < 0 else start
    return np.moveaxis(a, axis, start - 1 if axis % a.ndim < start else start)


@view(np.expand_dims, example=lambda a, axis: tiny(a, np.ndim(a) + np.size(axis)))
def expand_dims(a: Array, axis: Any, *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a))


def example_of_squeeze(a: Array, axis: Axes = None) -> Any:
    if np.ndim(a) == 0:
        return np.squeeze(a)
    return OneOf(*(tiny(a, n) for n in range(a.ndim + 1))) if axis is None else tiny(a, a.ndim - np.size(axis))


@view(np.squeeze, example=example_of_squeeze)
def squeeze(a: Array, axis: Axes = None, *, dy: Array) -> Array:
    return np.reshape(dy, np.shape(a))


def at_least_vector(a: Array) -> Array:
    a = as_ndarray(a)
    return a[None] if np.ndim(a) == 0 else a


def at_least_matrix(a: Array) -> Array:
    a = as_ndarray(a)
    return a[None, None] if np.ndim(a) == 0 else a[None] if np.ndim(a) == 1 else a


def at_least_volume(a: Array) -> Array:
    a = at_least_matrix(a)
    return a[..., None] if np.ndim(a) == 2 else a


def with_leading_axes(a: Array, ndim: int) -> Array:
    """A view with at least this rank."""
    if np.ndim(a) >= ndim:
        return a
    return np.expand_dims(a, tuple(range(ndim - np.ndim(a))))


@composite(np.atleast_1d)
def atleast_1d(*arys: Array) -> Any:
    return at_least_vector(arys[0]) if len(arys) == 1 else tuple(at_least_vector(a) for a in arys)


@composite(np.atleast_2d)
def atleast_2d(*arys: Array) -> Any:
    return at_least_matrix(arys[0]) if len(arys) == 1 else tuple(at_least_matrix(a) for a in arys)


@composite(np.atleast_3d)
def atleast_3d(*arys: Array) -> Any:
    return at_least_volume(arys[0]) if len(arys) == 1 else tuple(at_least_volume(a) for a in arys)


@helper
def stretched(a: Array, shape: Shape) -> Array:
    """np.broadcast_to, except that an array of the right shape stays writable."""
    return a if np.shape(a) == shape else np.broadcast_to(a, shape)


@view(stretched, read_only=True, example=example_of_shape)
def stretched_adjoint(a: Array, shape: Shape, *, dy: Array) -> Array:
    return unbroadcast(dy, np.shape(a))


@composite(np.broadcast_to)
def broadcast_subclass_to(array: Array, shape: Shape, subok: bool) -> Array:
    return np.broadcast_to(array, shape)


@composite(np.broadcast_arrays)
def broadcast_arrays(*args: Array, subok: bool = False) -> Any:
    shape = np.broadcast_shapes(*[np.shape(a) for a in args])
    return tuple(stretched(as_ndarray(a), shape) for a in args)


@view(np.flip, example=lambda m, axis=None: np.flip(m))
def flip(m: Array, axis: Axes = None, *, dy: Array) -> Array:
    return np.flip(dy) if axis is None else np.flip(dy, axis)


@composite(np.flipud)
def flipud(m: Array) -> Array:
    return np.flip(m, 0)


@composite(np.fliplr)
def fliplr(m: Array) -> Array:
    return np.flip(m, 1)


@view(np.rot90, example=example_of_same_rank)
def rot90(m: Array, k: int = 1, axes: Any = (0, 1), *, dy: Array) -> Array:
    return np.rot90(dy, -k, axes)


def cannot_be_written(writeable: Any = False, **others: Any) -> bool:
    return writeable is False


def example_of_windows(x: Array, window_shape: Shape, axis: Axes = None, **options: Any) -> Array:
    return tiny(x, np.ndim(x) + np.size(window_shape))


@view(sliding_window_view, read_only=True, example=example_of_windows, when=cannot_be_written)
def windows(
    x: Array, window_shape: Shape, axis: Axes = None, *, subok: bool = False, writeable: bool = False, dy: Array
) -> Array:
    return sent_back(dy, sliding_window_view(positions_in(x.shape), window_shape, axis), x.shape)
