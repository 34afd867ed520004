"""The NumPy functions that CuPy lacks, or that take fewer arguments there."""

from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.histograms import edges_of_bins
from s2sad.cuda.runtime.scatters import add_at
from s2sad.cuda.runtime.transfers import NotDifferentiable, apart_from, on_device


def _array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0, subok: Any = 0
) -> Any:
    array = on_device(object, dtype)
    array = array.astype(array.dtype, order=order or "K", copy=bool(copy) and array is object)
    return array.reshape((1,) * (ndmin - array.ndim) + array.shape) if ndmin > array.ndim else array


def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return _array(a, dtype, copy=copy, order=order)


def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return cupy.sum(on_device(a) != 0, axis=axis, keepdims=keepdims)


def _take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a, indices = on_device(a), on_device(indices, numpy.int64)
    if mode == "clip":
        indices = cupy.clip(indices, 0, (a.size if axis is None else a.shape[axis]) - 1)
    return cupy.take(a, indices, axis, out)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = on_device(a)
    for bound, pick in ((a_min, cupy.maximum), (min, cupy.maximum), (a_max, cupy.minimum), (max, cupy.minimum)):
        if bound is not None:
            result = pick(result, on_device(bound) if isinstance(bound, list | tuple) else bound)
    if out is not None:
        cupy.copyto(out, result)
    return out if out is not None else result.copy() if result is a else result


def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    src = apart_from(on_device(src) if isinstance(src, list | tuple | numpy.ndarray) else src, dst)
    cupy.copyto(dst, src, casting, None if where is True else on_device(where))


def _vecdot(x1: Any, x2: Any, *, axis: int = -1) -> Any:
    x1, x2 = (cupy.moveaxis(on_device(x), axis, -1) for x in (x1, x2))
    return cupy.sum(cupy.conjugate(x1) * x2, axis=-1)


def _cholesky(a: Any, *, upper: bool = False) -> Any:
    return cupy.linalg.cholesky(a.mT.conj()).mT.conj() if upper else cupy.linalg.cholesky(a)


def _with_initial(reduce: Any, combine: Any) -> Any:
    def reduced(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = 0, initial: Any = None, where: Any = True
    ) -> Any:
        a, keepdims = on_device(a), bool(keepdims)
        initial = None if initial is None else on_device(initial, a.dtype)
        a = a if where is True else cupy.where(on_device(where), a, initial)
        if initial is None:
            return reduce(a, axis=axis, out=out, keepdims=keepdims)
        if a.size:
            return combine(reduce(a, axis=axis, keepdims=keepdims), initial, out=out)
        return cupy.broadcast_to(initial, cupy.sum(a, axis=axis, keepdims=keepdims).shape).copy()

    return reduced


def _sum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = 0, **options: Any) -> Any:
    a = on_device(a)
    if (where := options.pop("where", True)) is not True:
        a = cupy.where(on_device(where), a, a.dtype.type(0))
    total = cupy.sum(a, axis, dtype, out, bool(keepdims))
    if "initial" in options:
        total += on_device(options.pop("initial"), total.dtype)
    return total


def _mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = 0, *, where: Any = True) -> Any:
    a = on_device(a)
    if where is True:
        return cupy.mean(a, axis, dtype, out, bool(keepdims))
    chosen = cupy.broadcast_to(on_device(where), a.shape)
    total = cupy.mean(cupy.where(chosen, a, a.dtype.type(0)), axis, dtype, out, bool(keepdims))
    total /= cupy.mean(chosen, axis, total.real.dtype, keepdims=bool(keepdims))
    return total


def _sharing(test: Any) -> Any:
    return lambda a, b: isinstance(a, cupy.ndarray) and isinstance(b, cupy.ndarray) and bool(test(a, b))


def _unordered_at(name: str) -> Any:
    def at(*args: Any) -> None:
        raise NotDifferentiable(f"CuPy has no {name}.at with NumPy's meaning")

    return at


OWN_FUNCTIONS: dict[str, Any] = {
    "numpy.array": _array,
    "numpy.asarray": _asarray,
    "numpy.asanyarray": _asarray,
    "numpy.count_nonzero": _count_nonzero,
    "numpy.sum": _sum,
    "numpy.mean": _mean,
    "numpy.take": _take,
    "numpy.clip": _clip,
    "numpy.copyto": _copyto,
    "numpy.histogram_bin_edges": edges_of_bins,
    "numpy.vecdot": _vecdot,
    "numpy.linalg.cholesky": _cholesky,
    "numpy.linalg.svdvals": lambda x: cupy.linalg.svd(x, compute_uv=False),
    "numpy.linalg.diagonal": lambda x, offset=0: cupy.diagonal(x, offset, -2, -1),
    "numpy.linalg.trace": lambda x, offset=0: cupy.trace(x, offset, -2, -1),
    "numpy.add.at": add_at,
    "numpy.subtract.at": lambda a, index, value: add_at(a, index, -on_device(value)),
    **{f"numpy.{name}.at": _unordered_at(name) for name in ("maximum", "minimum")},
    **dict.fromkeys(("numpy.max", "numpy.amax"), _with_initial(cupy.max, cupy.maximum)),
    **dict.fromkeys(("numpy.min", "numpy.amin"), _with_initial(cupy.min, cupy.minimum)),
    "numpy.may_share_memory": _sharing(cupy.may_share_memory),
    "numpy.shares_memory": _sharing(lambda a, b: cupy.may_share_memory(a, b) and cupy.shares_memory(a, b)),
}
