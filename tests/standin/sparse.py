"""CuPy's own sparse classes, over the stand-in's arrays. What needs cuSPARSE or a kernel of CuPy's cannot run."""

import sys
import types

import scipy.sparse.linalg

from standin.arrays import wrapped


def spsolve(A, b):
    assert A.format == "csr" and A.dtype == b.dtype, "CuPy would warn of the format, and cast b to the dtype of A"
    return wrapped(scipy.sparse.linalg.spsolve(A.get(), b.get()).reshape(b.shape))


def adopt(modules):
    cupy, cupyx = sys.modules["cupy"], sys.modules["cupyx"]
    for module in modules.values():
        vars(module).update(dict.fromkeys(vars(module).keys() & {"cupy", "core", "basic"}, cupy))
    sys.modules.update(modules)
    cupyx.scipy.sparse = modules["cupyx.scipy.sparse"]
    cupyx.cusparse = types.SimpleNamespace(MatDescriptor=types.SimpleNamespace(create=object))
    spsolve.__module__ = cupyx.scipy.sparse.linalg.spsolve.__module__
    cupyx.scipy.sparse.linalg.spsolve = spsolve
