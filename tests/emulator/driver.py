"""CUDA's runtime and driver over host memory, put in the place of CuPy's bindings before CuPy links to them."""

import collections
import ctypes
import hashlib
import itertools
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path

from emulator import ptx

TRAFFIC, FAULTS = collections.Counter(), []
"""An exception cannot pass through CuPy's C, so it is kept in FAULTS."""
KERNEL_FAULTS = {1: "a misaligned address", 2: "threads that wait for each other for ever", 3: "a trap"}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "s2sad-emulator"
HEADER = Path(__file__).with_name("machine.h")
TO_DEVICE, TO_HOST, DEVICE_MEMORY = 1, 2, 2
ATTRIBUTES = {1: 1024, 8: 49152, 10: 32, 16: 2, 75: 9, 76: 0}
C_TYPES = {"intptr_t": ctypes.c_ssize_t, "size_t": ctypes.c_size_t, "int": ctypes.c_int, "unsigned": ctypes.c_uint}
C_TYPES |= {"PyObject": ctypes.py_object, "struct": ctypes.c_void_p}

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype, _libc.free.argtypes, _libc.free.restype = ctypes.c_ssize_t, [ctypes.c_void_p], None
_handles, _loaded, _callbacks = itertools.count(16), {}, []


def _allocate(size, *flags):
    """Memory that nothing has written reads as NaN."""
    address = _libc.aligned_alloc(512, ctypes.c_size_t(size + 512 - size % 512))
    ctypes.memset(address, 255, size)
    return address


def _require_current(stream):
    """The current one is never the default one here."""
    assert stream == sys.modules["cupy"].cuda.get_current_stream().ptr, "work went to another stream"


def _copy(target, source, size, kind, stream=0):
    TRAFFIC[{TO_DEVICE: "uploads", TO_HOST: "waits"}.get(kind, "copies")] += 1
    _require_current(stream)
    ctypes.memmove(target, source, size)


def _fill(address, byte, size, stream=0):
    _require_current(stream)
    ctypes.memset(address, byte, size)


def _handle_of(thing):
    _loaded[handle := next(_handles)] = thing
    return handle


def _load(code):
    source = HEADER.read_text() + ptx.as_c(code.decode().rstrip("\0"))
    library = CACHE / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        options = ["-shared", "-fPIC", "-w", "-fwrapv", "-frounding-math", "-pipe"]
        subprocess.run(["cc", *options, "-o", draft, "-x", "c", "-", "-lm"], input=source, text=True, check=True)
        draft.replace(library)
    return _handle_of(ctypes.CDLL(library))


def _launch(kernel, *given):
    *sizes, _, stream, arguments, _ = given
    TRAFFIC["launches"] += 1
    _require_current(stream)
    assert all(sizes) and sizes[3] * sizes[4] * sizes[5] <= 1024, f"no kernel can have the sizes {sizes}"
    if fault := _loaded[kernel]((ctypes.c_uint * 6)(*sizes), ctypes.c_void_p(arguments)):
        raise RuntimeError(f"{_loaded[kernel].__name__} met {KERNEL_FAULTS[fault]}")


def _giving(value):
    return lambda *args: value


def _replace(module, name, function):
    """Cython modules find each other's functions in capsules, which are named by their signatures."""
    setattr(module, name, function)
    if name not in module.__pyx_capi__:
        return
    api = ctypes.pythonapi
    api.PyCapsule_GetName.restype, api.PyCapsule_New.restype = ctypes.c_void_p, ctypes.py_object
    signature = api.PyCapsule_GetName(ctypes.py_object(module.__pyx_capi__[name]))
    result, takes = re.fullmatch(r"(\w+).*?\((.*)\)", ctypes.string_at(signature).decode()).groups()
    takes = [each for each in takes.split(", ") if each != "void" and "__pyx_" not in each]
    result = ctypes.py_object if result == "struct" else C_TYPES[result]

    def call(*args):
        try:
            return function(*args)
        except Exception:
            FAULTS.append(traceback.format_exc())
            return None if result is ctypes.py_object else 0

    _callbacks.append(ctypes.PYFUNCTYPE(result, *(C_TYPES[each.split()[0]] for each in takes))(call))
    api.Py_IncRef(ctypes.py_object(_callbacks[-1]))  # CuPy frees memory while Python shuts down.
    module.__pyx_capi__[name] = api.PyCapsule_New(_callbacks[-1], ctypes.c_void_p(signature), None)


def install():
    CACHE.mkdir(parents=True, exist_ok=True)
    os.environ |= {"CUPY_COMPILE_WITH_PTX": "1", "CUPY_ACCELERATORS": "", "CUPY_CACHE_DIR": str(CACHE)}
    from cupy_backends.cuda.api import driver, runtime

    idle = "_ensure_context setDevice deviceSynchronize streamSynchronize streamDestroy streamWaitEvent"
    idle += " eventRecord eventSynchronize eventDestroy"
    functions = {
        **dict.fromkeys(idle.split(), _giving(None)),
        **dict.fromkeys(("getDevice", "streamIsCapturing", "eventQuery", "streamQuery"), _giving(0)),
        **dict.fromkeys(("driverGetVersion", "runtimeGetVersion", "_getLocalRuntimeVersion"), _giving(13000)),
        **dict.fromkeys(("eventCreateWithFlags", "streamCreateWithPriority"), lambda *flags: next(_handles)),
        **dict.fromkeys(("malloc", "hostAlloc"), _allocate),
        **dict.fromkeys(("free", "freeHost"), _libc.free),
        **dict.fromkeys(("memcpy", "memcpyAsync"), _copy),
        **dict.fromkeys(("memset", "memsetAsync"), _fill),
        "_getCUDAMajorVersion": _giving(13),
        "getDeviceCount": _giving(1),
        "getDeviceProperties": _giving({"name": b"an emulated GPU, whose times mean nothing", "warpSize": 32}),
        "deviceGetAttribute": lambda attribute, device: ATTRIBUTES.get(attribute, 0),
        "pointerGetMemoryType": _giving(DEVICE_MEMORY),
        "pointerGetAttributes": lambda address: runtime.PointerAttributes(0, address, 0, DEVICE_MEMORY),
    }
    for name, function in functions.items():
        _replace(runtime, name, function)
    _replace(driver, "moduleLoadData", _load)
    _replace(driver, "moduleUnload", _giving(None))
    _replace(driver, "moduleGetFunction", lambda module, name: _handle_of(_loaded[module][f"launch_{name}"]))
    _replace(driver, "occupancyMaxActiveBlocksPerMultiprocessor", _giving(1))
    _replace(driver, "launchKernel", _launch)
