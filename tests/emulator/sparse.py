"""cuSPARSE, by SciPy. The functions that wrap it in `cupyx.cusparse` are replaced, and CuPy's classes stay."""

import types

import numpy as np
import scipy.sparse.linalg

from emulator.memory import at, placed, seen

OBSOLETE = ("csrmv", "csrmm2", "csrgeam", "csrgemm", "csrgemm2", "csrsm2", "csr2csc", "csc2csr", "spgeam")


def _parts(x):
    return (x.data, x.row, x.col) if x.format == "coo" else (x.data, x.indices, x.indptr)


def _host(x):
    data, *where = map(seen, _parts(x))
    given = (data, tuple(where)) if x.format == "coo" else (data, *where)
    return getattr(scipy.sparse, f"{x.format}_array")(given, x.shape, copy=True)


def _device(x):
    from cupyx.scipy import sparse

    data, *where = (placed(part if k == 0 else part.astype("i")) for k, part in enumerate(_parts(x)))
    return getattr(sparse, f"{x.format}_matrix")._from_parts(data, *where, x.shape)


def _into(out, values):
    if out is None:
        return placed(values)
    seen(out)[...] = values
    return out


def _sort(x):
    for part, ordered in zip(_parts(x), _parts(_host(x).sorted_indices()), strict=True):
        seen(part)[...] = ordered


def coosort(x, sort_by="r"):
    data, rows, columns = map(seen, _parts(x))
    order = np.lexsort((columns, rows) if sort_by == "r" else (rows, columns))
    data[:], rows[:], columns[:] = data[order], rows[order], columns[order]


def spmm(a, b, c=None, alpha=1, beta=0, transa=False, transb=False):
    product = (_host(a).T if transa else _host(a)) @ (seen(b).T if transb else seen(b))
    return _into(c, np.asfortranarray(alpha * product + (beta * seen(c) if beta else 0)))


def spsm(a, b, alpha=1.0, lower=True, unit_diag=False, transa=False):
    a = _host(a).toarray()
    how = {False: "N", True: "T", "H": "C"}.get(transa, transa)
    return placed(scipy.linalg.solve_triangular(a, alpha * seen(b), how, lower, unit_diag).astype(a.dtype))


def csrlsvqr(A, b, tol=0, reorder=1):
    return placed(scipy.sparse.linalg.spsolve(_host(A), seen(b).astype(A.dtype)))


def xcoo2csr(handle, rows, count, length, starts, base):
    at(starts, "i", length + 1)[...] = np.searchsorted(at(rows, "i", count), np.arange(length + 1))


def xcsr2coo(handle, starts, count, length, rows, base):
    at(rows, "i", count)[...] = np.repeat(np.arange(length), np.diff(at(starts, "i", length + 1)))


ROUTINES = {"xcoo2csr": xcoo2csr, "xcsr2coo": xcsr2coo}
WRAPPERS = {
    "check_availability": lambda name: name not in OBSOLETE,
    **dict.fromkeys(("csrsort", "cscsort"), _sort),
    **dict.fromkeys(("spmm", "spmv"), spmm),
    "coosort": coosort,
    "spsm": spsm,
    "_SpSM": lambda a, **options: types.SimpleNamespace(solve=lambda b, alpha=1.0: spsm(a, b, alpha, **options)),
    "spgemm": lambda a, b, alpha=1: _device((alpha * _host(a) @ _host(b)).sorted_indices()),
    "csrgeam2": lambda a, b, alpha=1, beta=1: _device(alpha * _host(a) + beta * _host(b)),
    "csr2cscEx2": lambda x: _device(_host(x).tocsc()),
    "csc2csrEx2": lambda x: _device(_host(x).tocsr()),
    "sparseToDense": lambda x, out=None: _into(out, _host(x).toarray("F")),
    "denseToSparse": lambda x, format="csr": _device(scipy.sparse.coo_array(seen(x)).asformat(format)),
}


def install():
    from cupyx import cusparse
    from cupyx.scipy.sparse.linalg import _iterative

    vars(cusparse).update(WRAPPERS)
    _iterative._make_fast_matvec = lambda matrix: None
