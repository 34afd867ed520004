"""Each function here takes the place of the templates' helper of the same name, which is made for host memory."""

import cmath
import weakref
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.library import np
from s2sad.cuda.runtime.replacing import of_cupyx
from s2sad.cuda.runtime.scatters import add_into
from s2sad.cuda.runtime.special import slope_of_iv
from s2sad.cuda.runtime.transfers import (
    ANSWERS,
    HOST_SCALARS,
    NotDifferentiable,
    is_device_scalar,
    on_device,
    on_host,
    require_device,
)


def chain(a: Any, b: Any) -> Any:
    """Looking for a NaN before repairing it would make the host wait."""
    product = a * b
    if not isinstance(product, cupy.ndarray):
        return product if product == product or (a != 0 and b != 0) else type(product)(0)
    if any(not isinstance(each, cupy.ndarray) and each != 0 and cmath.isfinite(each) for each in (a, b)):
        return product
    return cupy.where((a == 0) | (b == 0), product.dtype.type(0), product)


def chain_matmul(a: Any, b: Any) -> Any:
    product = a @ b
    return cupy.where(a.any() & b.any(), product, product.dtype.type(0))


def part_of(a: Any, mask: Any, harmless: float) -> Any:
    return cupy.where(mask, a, harmless)


def set_part(a: Any, mask: Any, part: Any) -> None:
    cupy.copyto(a, part, "same_kind", mask)


def cutoff_for_rank(a: Any, rank: Any) -> Any:
    if not a.size:
        return 0.0
    s, rank = cupy.linalg.svd(a, compute_uv=False), on_device(rank)
    between = cupy.sum(s * (abs(cupy.arange(len(s)) + 0.5 - rank) < 1)) / (2 * s[0])
    return cupy.where(rank == len(s), 0.0, cupy.where(rank == 0, 1.0, between))


def row_order(pivots: Any, rows: int) -> Any:
    """Each swap is written out as a permutation, and neighbours are composed until one is left."""
    count, places = pivots.shape[-1], cupy.arange(rows)
    own = cupy.arange(1 << max(count - 1, 0).bit_length())[:, None]
    other = cupy.broadcast_to(own, pivots.shape[:-1] + own.shape).copy()
    other[..., :count, 0] = pivots
    orders = cupy.where(places == own, other, cupy.where(places == other, own, places))
    while orders.shape[-2] > 1:
        orders = cupy.take_along_axis(orders[..., ::2, :], orders[..., 1::2, :], -1)
    return orders.mT


def i0_derivative(x: Any, order: int) -> Any:
    """The length of the host's series depends on the data."""
    x = on_device(x, np.result_type(x, 1.0))
    found = of_cupyx("special").i1(x) if order == 1 else slope_of_iv(0, x, order)
    return found.astype(x.dtype, copy=False)


def sum_along(a: Any, axis: Any, keepdims: bool = False) -> Any:
    return a.sum(axis, keepdims=keepdims)


def cast(value: Any, dtype: Any) -> Any:
    return value.astype(dtype) if isinstance(value, cupy.ndarray) else numpy.dtype(dtype).type(value)


def sealed(index: Any) -> Any:
    copy = index.copy()
    ANSWERS[id(copy)] = {}
    weakref.finalize(copy, ANSWERS.pop, id(copy))
    return copy


def distinct(value: Any) -> Any:
    if isinstance(value, numpy.generic):
        return numpy.array(value)[()]
    return complex(value.real, value.imag) if type(value) is complex else value * 1.0 if type(value) is float else value


def axes_in_memory(*arrays: Any) -> tuple[int, ...]:
    """NumPy is asked about arrays with the same strides, whose elements it never reads."""
    outlines = [
        numpy.lib.stride_tricks.as_strided(numpy.empty(1, bool), [min(n, 2) for n in a.shape], a.strides)
        for a in arrays
    ]
    strides = numpy.nditer([*outlines, None], ["zerosize_ok"]).operands[-1].strides
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))


def laid_out_like(result: Any, *operands: Any) -> Any:
    """An elementwise result, with its axes in the order that NumPy would choose."""
    arrays = [each for each in operands if isinstance(each, cupy.ndarray)]
    if all(each.flags.c_contiguous for each in arrays) or len(axes := axes_in_memory(*arrays)) != result.ndim:
        return result
    return cupy.ascontiguousarray(result.transpose(axes)).transpose(numpy.argsort(axes).tolist())


def is_number(value: Any) -> bool:
    return isinstance(value, (cupy.ndarray, *HOST_SCALARS))


def as_array(value: Any) -> Any:
    if isinstance(value, numpy.ndarray):
        raise NotDifferentiable("a derivative on a GPU meets a NumPy array")
    if not is_number(value):
        raise NotDifferentiable(f"a derivative meets a {type(value).__name__}, which is not a plain number or array")
    return value


def check_assignment(a: Any, index: Any, value: Any) -> None:
    """On a device a value that overlaps its target is always copied first."""


def private_copy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(private_copy, value))
    if not isinstance(value, cupy.ndarray):
        return value
    result = zeros_for(value, value.dtype)
    result[...] = value
    return result


def zeros_for(value: Any, dtype: Any = None) -> Any:
    if isinstance(value, list | tuple):
        return [0.0 if np.isscalar(part) else zeros_for(part) for part in value]
    dtype = numpy.dtype(dtype or (found if (found := np.result_type(value)).kind in "fc" else float))
    if not isinstance(value, cupy.ndarray):
        return cupy.zeros((), dtype)
    zeros = cupy.zeros_like(value, dtype)
    if zeros.strides == value.strides or dtype != value.dtype or not value.size or 0 in value.strides:
        return zeros
    reach = [(length - 1) * stride for length, stride in zip(value.shape, value.strides, strict=True)]
    memory = cupy.zeros(sum(map(abs, reach)) + value.itemsize, numpy.uint8)
    return cupy.ndarray(value.shape, dtype, memory.data - sum(r for r in reach if r < 0), value.strides)


def add_to(shadow: Any, d: Any) -> None:
    """In a list, an array without axes may be the shadow of an item whose rank was not known, so it is written."""
    if not isinstance(shadow, list | tuple):
        add_into(shadow, on_device(np.reshape(d if shadow.dtype.kind == "c" else np.real(d), shadow.shape)))
        return
    for i, part in enumerate(d):
        if isinstance(shadow[i], HOST_SCALARS):
            shadow[i] = shadow[i] + np.sum(part)  # type: ignore[index]
        else:
            add_to(shadow[i], part)


def references(shadow: list[Any]) -> list[Any]:
    nested = any(isinstance(part, list | cupy.ndarray) for part in shadow)
    return [references(part) if isinstance(part, list) else part for part in shadow] if nested else shadow


def clear(shadows: list[Any]) -> None:
    for shadow in shadows:
        if isinstance(shadow, list):
            clear([part for part in shadow if is_device_scalar(part)])
            shadow[:] = [0.0 if isinstance(part, HOST_SCALARS) else part for part in shadow]
        else:
            shadow[...] = 0


def derivative_like(d: Any, primal: Any) -> Any:
    if isinstance(primal, list | tuple):
        return type(primal)(derivative_like(None if d is None else d[i], part) for i, part in enumerate(primal))
    if not isinstance(primal, int | float | complex) and getattr(primal, "dtype", numpy.dtype(str)).kind not in "fc":
        return None
    d = d if d is None or np.iscomplexobj(primal) else np.real(d)
    if not isinstance(primal, cupy.ndarray):
        cls = float if isinstance(primal, int) else type(primal)
        return cls(0 if d is None else on_host(np.reshape(d, ()) if isinstance(d, cupy.ndarray) else d))
    result = zeros_for(primal)
    if d is not None:
        result[...] = d
    return result


def direction_like(primal: Any, d: Any, name: str) -> Any:
    if isinstance(primal, list | tuple):
        if d is not None and len(d) != len(primal):
            raise ValueError(f"{name} has {len(d)} items, but its primal has {len(primal)}")
        return [direction_like(part, None if d is None else d[i], f"{name}[{i}]") for i, part in enumerate(primal)]
    if primal is None:
        return numpy.float64(0)
    dtype = np.result_type(primal, 1.0)
    if d is None:
        return zeros_for(primal) if isinstance(primal, cupy.ndarray) else dtype.type(0)
    d = d[()] if isinstance(d, numpy.ndarray) else d
    require_device(name, d)
    d = numpy.asarray(d) if isinstance(d, HOST_SCALARS) else on_device(d)
    if d.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        raise TypeError(f"{name} has dtype {d.dtype}, but its primal has {np.result_type(primal)}")
    if d.shape != np.shape(primal):
        raise ValueError(f"{name} has shape {d.shape}, but its primal has shape {np.shape(primal)}")
    return on_device(d, dtype) if isinstance(primal, cupy.ndarray) or is_device_scalar(d) else d.astype(dtype)[()]
