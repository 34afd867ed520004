"""A strict imitation of CuPy on host memory, for proving without a GPU what can be proved.

It offers the names and signatures of the installed CuPy, converts nothing implicitly, and takes the least convenient
reading wherever CuPy leaves behaviour undefined. `install` replaces CuPy for the whole process.
"""

import importlib
import sys
import warnings
from unittest import mock

from standin import arrays, differences, exchange, functions, sparse

NUMPY = ("linalg", "fft", "lib", "lib.stride_tricks", "polynomial", "polynomial.polynomial")
SCIPY = (
    "special",
    "linalg",
    "fft",
    "signal",
    "ndimage",
    "stats",
    "spatial",
    "spatial.distance",
    "interpolate",
)


def install():
    real = importlib.import_module("cupy")
    for name in ("cublas", "cusolver", "cusparse"):
        # cupyx.scipy imports these large libraries, and only its names and signatures are wanted.
        stub = sys.modules[f"cupy_backends.cuda.libs.{name}"] = mock.MagicMock()
        setattr(sys.modules["cupy_backends.cuda.libs"], name, stub)
    importlib.import_module("cupy_backends.cuda.libs.nvrtc").getVersion()  # It loads its library with CuPy's help.
    modules = {"cupy": "numpy", **{f"cupy.{n}": f"numpy.{n}" for n in NUMPY}}
    modules |= {"cupyx": None, "cupyx.scipy": None, **{f"cupyx.scipy.{name}": f"scipy.{name}" for name in SCIPY}}
    warnings.filterwarnings("ignore", "cupyx.jit.rawkernel is experimental")
    made = {name: functions.imitation(importlib.import_module(name), host) for name, host in modules.items()}
    importlib.import_module("cupyx.scipy.sparse.linalg")
    kept = {name: module for name, module in sys.modules.items() if name.startswith("cupyx.scipy.sparse")}
    arrays.restrict_to(real.ndarray)
    for name in [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]:
        del sys.modules[name]
    for name, module in made.items():
        parent, _, child = name.rpartition(".")
        sys.modules[name] = module
        if parent:
            setattr(made[parent], child, module)
    functions.add_own(made["cupy"])
    exchange.add_to(made["cupy"])
    differences.enforce()
    sparse.adopt(kept)
    return made["cupy"]
