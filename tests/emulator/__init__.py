"""The real CuPy without a GPU.

CuPy's Python and Cython run as they are, and NVRTC compiles its kernels and s2sad's to PTX, which is translated to C.
The driver is replaced by host memory, and NVIDIA's libraries by NumPy and SciPy. `install` must precede `import cupy`.
"""

from emulator import driver, libraries


def install():
    driver.install()
    import cupy

    libraries.install()
    cupy.cuda.Stream(non_blocking=True).__enter__()
    cupy.cuda.set_allocator(None)  # A pool would hand out old numbers, where new memory is NaN.
