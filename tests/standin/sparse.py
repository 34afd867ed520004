"""CuPy's own sparse classes, over the stand-in's arrays. What needs cuSPARSE or a kernel of CuPy's cannot run."""

import functools
import inspect
import sys
import types

import numpy as np
import scipy.sparse.linalg

from standin.arrays import ndarray, wrapped


def spsolve(A, b):
    assert A.format == "csr" and A.dtype == b.dtype, "CuPy would warn of the format, and cast b to the dtype of A"
    return wrapped(scipy.sparse.linalg.spsolve(A.get(), b.get()).reshape(b.shape))


def spsolve_triangular(A, b, lower=True, overwrite_A=False, overwrite_b=False, unit_diagonal=False):
    assert A.format == "csr" and A.dtype == b.dtype
    x = scipy.sparse.linalg.spsolve_triangular(A.get(), b.get(), lower, unit_diagonal=unit_diagonal)
    return wrapped(x.astype(np.promote_types(x.dtype, float)))


def solve(self, rhs, trans="N"):
    """Of a SuperLU, from the factors and the permutations that CuPy keeps."""
    matrix = (self.L.get() @ self.U.get())[self.perm_r.get()][:, self.perm_c.get()]
    matrix = {"N": matrix, "T": matrix.T, "H": matrix.T.conj()}[trans]
    return wrapped(scipy.sparse.linalg.spsolve(matrix.tocsc(), rhs.astype(matrix.dtype).get()).reshape(rhs.shape))


def iterative(real):
    def solver(*args, **kwargs):
        given = inspect.signature(real).bind(*args, **kwargs).arguments
        given = {"rtol" if key == "tol" else key: on_host(value) for key, value in given.items()}
        if callback := given.get("callback"):
            given["callback"] = lambda x: callback(wrapped(np.array(x)))
        x, info = getattr(scipy.sparse.linalg, real.__name__)(**given)
        return wrapped(x), info

    return functools.wraps(real)(solver)


def on_host(value):
    return value.get() if isinstance(value, ndarray) or sys.modules["cupyx.scipy.sparse"].issparse(value) else value


def looking(real):
    """A comparison or an argmax."""

    def method(self, *args, **kwargs):
        found = getattr(self.get(), real.__name__)(*map(on_host, args), **kwargs)
        return type(self)(found) if scipy.sparse.issparse(found) else wrapped(np.asarray(found))

    return functools.wraps(real)(method)


def adopt(modules):
    cupy, cupyx = sys.modules["cupy"], sys.modules["cupyx"]
    for module in modules.values():
        vars(module).update(dict.fromkeys(vars(module).keys() & {"cupy", "core", "basic"}, cupy))
    sys.modules.update(modules)
    cupyx.scipy.sparse = modules["cupyx.scipy.sparse"]
    cupyx.cusparse = types.SimpleNamespace(MatDescriptor=types.SimpleNamespace(create=object))
    linalg = cupyx.scipy.sparse.linalg
    for owner, function in [(linalg, spsolve), (linalg, spsolve_triangular), (linalg.SuperLU, solve)]:
        setattr(owner, function.__name__, functools.wraps(getattr(owner, function.__name__))(function))
    for name in ("cg", "cgs", "bicgstab", "gmres", "minres"):
        setattr(linalg, name, iterative(getattr(linalg, name)))
    csr = modules["cupyx.scipy.sparse._csr"]._csr_base
    for name in ("argmax", "argmin", "__lt__", "__le__", "__eq__", "__ne__", "__ge__", "__gt__"):
        setattr(csr, name, looking(getattr(csr, name)))
