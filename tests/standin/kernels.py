"""RawKernel: the source is compiled for sm_90 by the real NVRTC, and its own text is then run on the host."""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from cupy_backends.cuda.libs import nvrtc

from standin.arrays import TRAFFIC, ndarray

FAULTS = {1: "the lanes of a warp went separate ways", 2: "the arguments are not those that the kernel declares"}
SOURCES = []


def compiled_by_nvrtc(source, options, architecture="sm_90"):
    """A cubin for an sm_ architecture, and PTX for a compute_ one."""
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"--gpu-architecture={architecture}", "-ftz=true", *options])
        return nvrtc.getCUBIN(program) if architecture.startswith("sm_") else nvrtc.getPTX(program).decode()
    except nvrtc.NVRTCError:
        raise RuntimeError(nvrtc.getProgramLog(program)) from None
    finally:
        nvrtc.destroyProgram(program)


@functools.cache
def _library(source, nvrtc_options):
    assert compiled_by_nvrtc(source, nvrtc_options).startswith(b"\x7fELF")
    SOURCES.append(source)
    launchers = "".join(f"LAUNCHER({name})\n" for name in re.findall(r"__global__ void (\w+)", source))
    with tempfile.TemporaryDirectory() as folder:
        options = ["-std=c++17", "-shared", "-fPIC", "-w", "-include", Path(__file__).with_name("device.hpp")]
        command = ["c++", *options, "-o", f"{folder}/kernels.so", "-x", "c++", "-"]
        subprocess.run(command, input=source + launchers, text=True, check=True)
        return ctypes.CDLL(f"{folder}/kernels.so")


class RawKernel:
    def __init__(self, code, name, options=()):
        self.code, self.name, self.options = code, name, options

    def __call__(self, grid, block, args):
        TRAFFIC["launches"] += 1
        if not all(isinstance(each, ndarray | np.generic) for each in args):
            raise TypeError("a kernel takes CuPy arrays and NumPy scalars")
        values = [np.array(np.uint64(each.data.ptr) if isinstance(each, ndarray) else each) for each in args]
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (ctypes.c_int * len(values))(*(value.itemsize for value in values))
        if fault := _library(self.code, self.options)[f"launch_{self.name}"](
            *grid, *block, pointers, len(values), sizes
        ):
            raise RuntimeError(FAULTS[fault])
