"""NumPy's linear algebra."""

from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.rearranging import sliding_windows
from s2sad.cuda.runtime.replacing import instead_of
from s2sad.cuda.runtime.transfers import NotDifferentiable, on_device

MOST_PRODUCTS = 1 << 24

instead_of("numpy.linalg.svdvals")(lambda x: cupy.linalg.svd(on_device(x), compute_uv=False))
instead_of("numpy.linalg.diagonal")(lambda x, offset=0: cupy.diagonal(x, offset, -2, -1))
instead_of("numpy.linalg.trace")(lambda x, offset=0: cupy.trace(x, offset, -2, -1))


@instead_of("numpy.vecdot")
def _vecdot(x1: Any, x2: Any, *, axis: int = -1) -> Any:
    x1, x2 = (cupy.moveaxis(on_device(x), axis, -1) for x in (x1, x2))
    return cupy.sum(cupy.conjugate(x1) * x2, axis=-1)


@instead_of("numpy.convolve")
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    """CuPy's takes Fourier transforms even of short vectors, which loses small terms and spreads a NaN."""
    short, long = sorted((cupy.atleast_1d(on_device(each)) for each in (v, a)), key=len)
    if not 0 < short.size * long.size <= MOST_PRODUCTS or max(short.ndim, long.ndim) > 1:
        return cupy.convolve(long, short, mode)
    reach = len(short) - 1
    before, after = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}[mode]
    windows = sliding_windows(cupy.pad(long, (before, after)), len(short))
    return windows @ short[::-1]


@instead_of("numpy.linalg.cholesky")
def _cholesky(a: Any, *, upper: bool = False) -> Any:
    return cupy.linalg.cholesky(a.mT.conj()).mT.conj() if upper else cupy.linalg.cholesky(a)


def solved_in_stacks(solve: Any, a: Any, b: Any) -> Any:
    """CuPy's solvers broadcast no stacks, and one casts b to the dtype of a, even if that drops an imaginary part."""
    a, b = on_device(a), on_device(b)
    dtype, columns = numpy.result_type(a.dtype, b.dtype, numpy.float32), b[:, None] if b.ndim == 1 else b
    stack = numpy.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    a, columns = (cupy.broadcast_to(on_device(each, dtype), stack + each.shape[-2:]) for each in (a, columns))
    x = solve(a, columns) if columns.size else columns.copy()
    return x[..., 0] if b.ndim == 1 else x


instead_of("numpy.linalg.solve")(lambda a, b: solved_in_stacks(cupy.linalg.solve, a, b))


def _turn_to_real(anchors: Any) -> Any:
    """The factors that make these entries real, and leave real ones as they are."""
    turns = cupy.where(anchors == 0, 1, anchors.conj() / abs(anchors))
    return cupy.where(anchors.real < 0, -turns, turns)


@instead_of("numpy.linalg.eigh")
def _eigh(a: Any, UPLO: str = "L") -> Any:
    """The derivative of a complex vector depends on its phase, which is LAPACK's here: one entry is real."""
    w, v = cupy.linalg.eigh(on_device(a), UPLO.upper())
    if v.dtype.kind == "c" and v.size:
        v = v * _turn_to_real(v[..., 0 if UPLO in "Ll" else -1, None, :])
    return numpy.linalg._linalg.EighResult(w, v)


@instead_of("numpy.linalg.svd")
def _svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    """With LAPACK's phases, as in `_eigh`."""
    if hermitian:
        raise NotDifferentiable("CuPy's svd has no argument 'hermitian'")
    a = on_device(a)
    if not compute_uv:
        return cupy.linalg.svd(a, compute_uv=False)
    (u, s, vh), count = cupy.linalg.svd(a, full_matrices), min(a.shape[-2:])
    if a.dtype.kind == "c" and a.size:
        turns = _turn_to_real(vh[..., :count, 0].conj() if a.shape[-2] >= a.shape[-1] else u[..., 0, :count])
        u[..., :count] *= turns[..., None, :]
        vh[..., :count, :] *= turns.conj()[..., None]
    return numpy.linalg._linalg.SVDResult(u, s, vh)


def _inverse_above(u: Any, s: Any, vh: Any, cutoff: Any) -> tuple[Any, Any]:
    """CuPy drops the small singular values through a mask, for which the host waits."""
    kept = s > on_device(cutoff)[..., None] * s[..., :1]
    return vh.conj().mT @ (cupy.where(kept, 1 / s, s * 0)[..., None] * u.conj().mT), kept


@instead_of("numpy.linalg.pinv")
def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = 1e-15) -> Any:
    a = on_device(a)
    a = cupy.tril(a) + cupy.tril(a, -1).conj().mT - cupy.eye(a.shape[-1], dtype=bool) * (a - a.real) if hermitian else a
    u, s, vh = cupy.linalg.svd(a, full_matrices=False)
    rtol = max(a.shape[-2:]) * numpy.finfo(s.dtype).eps if rtol is None else rtol
    return _inverse_above(u, s, vh, rtol if rcond is None else rcond)[0]


@instead_of("numpy.linalg.lstsq")
def _lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    """The host waits for the rank of a tall matrix, which decides the shape of the residuals."""
    a, b = on_device(a), on_device(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise numpy.linalg.LinAlgError("Incompatible dimensions")
    u, s, vh = cupy.linalg.svd(on_device(a, numpy.result_type(a.dtype, b.dtype, 1.0)), full_matrices=False)
    least = numpy.finfo(s.dtype).eps
    inverse, kept = _inverse_above(
        u, s, vh, least * max(a.shape) if rcond is None else rcond if 0 < rcond < 1 else least
    )
    x, rank = inverse @ b, cupy.sum(kept, dtype=numpy.int32)
    has_residuals = len(a) > a.shape[1] and rank == a.shape[1]
    return x, cupy.sum(abs(b - a @ x) ** 2, 0).reshape(-1) if has_residuals else s[:0].copy(), rank, s


def _are_real(a: Any, eigenvalues: Any) -> bool:
    """Whether this version of NumPy would give real arrays. CuPy's are always complex."""
    return numpy.linalg.eigvals(numpy.ones((1, 1), a.dtype)).dtype.kind == "f" and not eigenvalues.imag.any()


@instead_of("numpy.linalg.eig")
def _eig(a: Any) -> Any:
    w, v = cupy.linalg.eig(a := on_device(a))
    found = (w.real.copy(), v.real.copy()) if _are_real(a, w) else (w, v)
    return numpy.linalg._linalg.EigResult(*found)


@instead_of("numpy.linalg.eigvals")
def _eigvals(a: Any) -> Any:
    w = cupy.linalg.eigvals(a := on_device(a))
    return w.real.copy() if _are_real(a, w) else w


@instead_of("numpy.roots")
def _roots(p: Any) -> Any:
    """CuPy's takes only a polynomial whose companion matrix is Hermitian."""
    p = on_device(p)
    present = numpy.flatnonzero((p != 0).get()).tolist() or [len(p) - 1]
    core = on_device(p[present[0] : present[-1] + 1], numpy.result_type(p.dtype, 1.0))
    companion = cupy.eye(len(core) - 1, k=-1, dtype=core.dtype)
    companion[:1] = -core[1:] / core[0]
    found = _eigvals(companion)
    return cupy.concatenate([found, cupy.zeros(len(p) - 1 - present[-1], found.dtype)])
