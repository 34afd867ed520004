"""cuBLAS and cuSOLVER, by SciPy's LAPACK. `t` is the dtype, and matrices lie by columns."""

import functools

import numpy as np
from scipy import linalg

from emulator.memory import at, matrix_at, placed, seen

CUDA_TYPES = {0: "f", 1: "d", 2: "e", 4: "F", 5: "D"}
CHOICES = {"CUBLAS_OP": "N T C", "CUBLAS_FILL_MODE": "LOWER UPPER", "CUBLAS_DIAG": "NON_UNIT UNIT"}
CHOICES |= {"CUSOLVER_EIG_MODE": "NOVECTOR VECTOR", "CUBLAS_COMPUTE": "32F 64F"}
CONSTANTS = {f"{what}_{name}": k for what, names in CHOICES.items() for k, name in enumerate(names.split())}


def _lapack(name, t):
    return linalg.get_lapack_funcs(name, dtype=np.dtype(t))


def _operand(address, t, rows, columns, leading, how):
    if not how:
        return matrix_at(address, t, rows, columns, leading)
    transposed = matrix_at(address, t, columns, rows, leading).T
    return transposed.conj() if how == 2 else transposed


def _each(table, count):
    return enumerate(at(table, np.uintp, count).tolist())


def gemm(t, handle, how_a, how_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
    scale, kept = (at(each, np.promote_types(t, "f"), 1)[0] for each in (alpha, beta))
    out = matrix_at(c, t, m, n, ldc)
    product = _operand(a, t, m, k, lda, how_a) @ _operand(b, t, k, n, ldb, how_b)
    out[...] = (product if scale == 1 else scale * product) + (kept * out if kept else 0)


def gemmEx(handle, how_a, how_b, m, n, k, alpha, a, code, lda, b, _, ldb, beta, c, __, ldc, *hints):
    gemm(CUDA_TYPES[code], handle, how_a, how_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)


def gemmStridedBatchedEx(*given):
    *sizes, a, code, lda, step_a, b, _, ldb, step_b, beta, c, _, ldc, step_c, count, _, _ = given
    t = np.dtype(CUDA_TYPES[code])
    for k in range(0, count * t.itemsize, t.itemsize):
        gemm(t, *sizes, a + k * step_a, lda, b + k * step_b, ldb, beta, c + k * step_c, ldc)


def gemmBatched(t, *given):
    *sizes, a, lda, b, ldb, beta, c, ldc, count = given
    for (_, x), (_, y), (_, z) in zip(_each(a, count), _each(b, count), _each(c, count), strict=True):
        gemm(t, *sizes, x, lda, y, ldb, beta, z, ldc)


def gemv(t, handle, how, m, n, alpha, a, lda, x, step_x, beta, y, step_y):
    m, n = (n, m) if how else (m, n)
    gemm(t, handle, how, 0, m, 1, n, alpha, a, lda, x, n, beta, y, m)


def geam(t, handle, how_a, how_b, m, n, one, a, lda, zero, b, ldb, c, ldc):
    matrix_at(c, t, m, n, ldc)[...] = _operand(a, t, m, n, lda, how_a)


def nrm2(t, handle, n, x, step, result):
    at(result, t.lower(), 1)[0] = np.linalg.norm(at(x, t, n))


def dotc(t, handle, n, x, step_x, y, step_y, result):
    at(result, t, 1)[0] = np.vdot(at(x, t, n), at(y, t, n))


def trsm(t, handle, side, upper, how, unit, m, n, one, a, lda, b, ldb):
    b, solve = matrix_at(b, t, m, n, ldb), linalg.get_blas_funcs("trsm", dtype=np.dtype(t))
    b[...] = solve(1, matrix_at(a, t, m, m, lda), b, lower=not upper, trans_a=how, diag=unit)


def trsmBatched(t, *given):
    *options, a, lda, b, ldb, count = given
    for (_, x), (_, y) in zip(_each(a, count), _each(b, count), strict=True):
        trsm(t, *options, x, lda, y, ldb)


def getrf(t, handle, m, n, a, lda, work, pivots, info):
    a = matrix_at(a, t, m, n, lda)
    a[...], swaps, at(info, "i", 1)[0] = _lapack("getrf", t)(a)
    at(pivots, "i", min(m, n))[...] = swaps + 1


def getrs(t, handle, how, n, count, a, lda, pivots, b, ldb, info):
    b, swaps = matrix_at(b, t, n, count, ldb), at(pivots, "i", n) - 1
    b[...], at(info, "i", 1)[0] = _lapack("getrs", t)(matrix_at(a, t, n, n, lda), swaps, b, trans=how)


def getrfBatched(t, handle, n, a, lda, pivots, info, count):
    for k, each in _each(a, count):
        getrf(t, handle, n, n, each, lda, None, pivots + 4 * n * k, info + 4 * k)


def getrsBatched(t, handle, how, n, columns, a, lda, pivots, b, ldb, info, count):
    for (k, x), (_, y) in zip(_each(a, count), _each(b, count), strict=True):
        getrs(t, handle, how, n, columns, x, lda, pivots + 4 * n * k, y, ldb, info)


def getriBatched(t, handle, n, a, lda, pivots, c, ldc, info, count):
    for _, each in _each(c, count):
        matrix_at(each, t, n, n, ldc)[...] = np.eye(n)
    getrsBatched(t, handle, 0, n, n, a, lda, pivots, c, ldc, info, count)
    at(info, "i", count)[...] = 0


def potrf(t, handle, upper, n, a, lda, work, size, info):
    a = matrix_at(a, t, n, n, lda)
    a[...], at(info, "i", 1)[0] = _lapack("potrf", t)(a, lower=not upper, clean=False)


def potrfBatched(t, handle, upper, n, a, lda, info, count):
    for k, each in _each(a, count):
        potrf(t, handle, upper, n, each, lda, None, 0, info + 4 * k)


def potrs(t, handle, upper, n, count, a, lda, b, ldb, info):
    b = matrix_at(b, t, n, count, ldb)
    b[...], at(info, "i", 1)[0] = _lapack("potrs", t)(matrix_at(a, t, n, n, lda), b, lower=not upper)


def geqrf(t, handle, m, n, a, lda, tau, work, size, info):
    a = matrix_at(a, t, m, n, lda)
    a[...], at(tau, t, min(m, n))[...], _, at(info, "i", 1)[0] = _lapack("geqrf", t)(a)


def orgqr(t, handle, m, n, k, a, lda, tau, work, size, info):
    a = matrix_at(a, t, m, n, lda)
    a[...], _, at(info, "i", 1)[0] = _lapack("orgqr", t)(a, at(tau, t, k))


def _finite(decompose, a, **options):
    """cuSOLVER gives NaN where NumPy raises."""
    spoilt = ~np.isfinite(a).all()
    return [part * np.nan if spoilt else part for part in decompose(np.nan_to_num(a, posinf=0, neginf=0), **options)]


def gesvd(t, handle, job_u, job_vt, m, n, a, lda, s, u, ldu, vt, ldvt, work, size, real_work, info):
    found = _finite(np.linalg.svd, matrix_at(a, t, m, n, lda), full_matrices=job_u == ord("A"))
    at(s, np.dtype(t).char.lower(), n)[...], at(info, "i", 1)[0] = found[1], 0
    for job, address, leading, vectors in ((job_u, u, ldu, found[0]), (job_vt, vt, ldvt, found[2])):
        if job != ord("N"):
            matrix_at(a if job == ord("O") else address, t, *vectors.shape, lda if job == ord("O") else leading)[
                ...
            ] = vectors


def xsyevd(handle, options, job, upper, n, code, a, lda, real_code, w, *rest):
    a = matrix_at(a, CUDA_TYPES[code], n, n, lda)
    at(w, CUDA_TYPES[real_code], n)[...], a[...] = _finite(np.linalg.eigh, a, UPLO="LU"[upper])
    at(rest[-1], "i", 1)[0] = 0


def xgeev(handle, options, left, right, n, code, a, lda, complex_code, w, _, vl, ldvl, __, vr, ldvr, *rest):
    t = CUDA_TYPES[code]
    *values, _, vectors, at(rest[-1], "i", 1)[0] = _lapack("geev", t)(matrix_at(a, t, n, n, lda), compute_vl=False)
    at(w, CUDA_TYPES[complex_code], n)[...] = values[0] + 1j * values[1] if values[1:] else values[0]
    if right:
        matrix_at(vr, t, n, n, ldvr)[...] = vectors


TYPED = [gemm, gemmBatched, gemv, geam, nrm2, dotc, trsm, trsmBatched, getrf, getrs, getrfBatched, getrsBatched]
TYPED += [getriBatched, potrf, potrfBatched, potrs, geqrf, orgqr, gesvd]
ROUTINES = {
    letter + each.__name__: functools.update_wrapper(functools.partial(each, t), each)
    for letter, t in zip("sdcz", "fdFD", strict=True)
    for each in TYPED
}
ROUTINES |= {each.__name__: each for each in (gemmEx, gemmStridedBatchedEx, xsyevd, xgeev)}
ALIASES = {
    "cungqr": "corgqr",
    "zungqr": "zorgqr",
    "scnrm2": "cnrm2",
    "dznrm2": "znrm2",
    "sdot": "sdotc",
    "ddot": "ddotc",
}
ROUTINES |= {name: ROUTINES[same] for name, same in ALIASES.items()} | {"sgemmEx": gemmEx}


def _by_columns(stack):
    return placed(np.ascontiguousarray(stack.mT).mT)


def _inexact(a):
    return seen(a).astype(np.promote_types(a.dtype, "f"))


def _svd_of_stack(a, *options):
    *_, full_matrices, compute_uv, _ = options
    u, s, vh = _finite(np.linalg.svd, _inexact(a), full_matrices=full_matrices)
    return (_by_columns(u), placed(s), _by_columns(vh.mT.conj())) if compute_uv else placed(s)


def _eigh_of_stack(a, triangle, with_vectors):
    w, v = _finite(np.linalg.eigh, _inexact(a), UPLO=triangle)
    return (placed(w), _by_columns(v)) if with_vectors else placed(w)


def _qr_of_stack(a, mode):
    found = np.linalg.qr(_inexact(a), mode)
    return _by_columns(found) if mode == "r" else tuple(map(_by_columns, found))


ON_STACKS = {"_gesvd_batched": _svd_of_stack, "_gesvdj_batched": _svd_of_stack, "syevj": _eigh_of_stack}
ON_STACKS |= {"_geqrf_orgqr_batched": _qr_of_stack}
"""CuPy's wrappers of these are linked to cuSOLVER."""
